export const TAB: u32 = 9;
export const LINE_FEED: u32 = 10;
export const RETURN: u32 = 13;
export const SPACE: u32 = 32;
export const QUOTE: u32 = 34;
export const PLUS: u32 = 43;
export const COMMA: u32 = 44;
export const MINUS: u32 = 45;
export const POINT: u32 = 46;
export const SLASH: u32 = 47;
export const ZERO: u32 = 48;
export const COLON: u32 = 58;
export const UNDERSCORE: u32 = 95;
export const LETTER_A: u32 = 97;
export const LETTER_B: u32 = 98;
export const LETTER_E: u32 = 101;
export const LETTER_F: u32 = 102;
export const LETTER_N: u32 = 110;
export const LETTER_R: u32 = 114;
export const LETTER_T: u32 = 116;
export const LETTER_U: u32 = 117;
export const LETTER_X: u32 = 120;
export const LETTER_Z: u32 = 122;
/** Set in a small letter, and clear in its capital. */
export const LOWER_CASE: u32 = 32;
/** As `wordAt` gives them. */
export const TRUE_WORD: u32 = 0x65757274;
export const FALSE_WORD: u64 = 0x65736c6166;

// @inline
export function byteAt(at: usize): u32 {
  return <u32>load<u8>(at);
}

/** 0 at the end. */
// @inline
export function peek(at: usize, end: usize): u32 {
  return at < end ? byteAt(at) : 0;
}

/** Above 9 for any other character. */
// @inline
export function digitAt(at: usize): u32 {
  return byteAt(at) - ZERO;
}

// @inline
export function skipDigits(at: usize, end: usize): usize {
  while (at < end && digitAt(at) <= 9) at++;
  return at;
}

// @inline
export function skipSign(at: usize, end: usize): usize {
  const first = peek(at, end);
  return at + <usize>(first === MINUS || first === PLUS);
}

/** Up to eight letters in lower case, the first in the lowest byte. */
// @inline
export function wordAt(at: usize, length: usize): u64 {
  return (load<u64>(at) | 0x2020202020202020) & (<u64>-1 >> <u64>(64 - 8 * length));
}
