import { MINUS, PLUS, ZERO } from "../ascii";

/** As `wordAt` gives them. */
export const TRUE_WORD: u32 = 0x65757274;
export const FALSE_WORD: u64 = 0x65736c6166;
/** In UTF-8, with the first byte lowest. */
export const BYTE_ORDER_MARK: u32 = 0xbfbbef;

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
