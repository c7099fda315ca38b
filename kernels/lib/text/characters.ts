// Characters: the names of ASCII's, steps through UTF-8, escapes, and what a spreadsheet takes for a formula.

export const BACKSPACE: u32 = 0x08;
export const TAB: u32 = 0x09;
export const LINE_FEED: u32 = 0x0a;
export const FORM_FEED: u32 = 0x0c;
export const RETURN: u32 = 0x0d;
export const SPACE: u32 = 0x20;
export const QUOTE: u32 = 0x22;
export const HASH: u32 = 0x23;
export const PERCENT: u32 = 0x25;
export const APOSTROPHE: u32 = 0x27;
const OPEN_PARENTHESIS: u32 = 0x28;
export const PLUS: u32 = 0x2b;
export const COMMA: u32 = 0x2c;
export const MINUS: u32 = 0x2d;
export const POINT: u32 = 0x2e;
export const SLASH: u32 = 0x2f;
export const ZERO: u32 = 0x30;
export const COLON: u32 = 0x3a;
export const SEMICOLON: u32 = 0x3b;
export const EQUALS: u32 = 0x3d;
export const AT_SIGN: u32 = 0x40;
export const CAPITAL_A: u32 = 0x41;
export const CAPITAL_T: u32 = 0x54;
export const CAPITAL_Z: u32 = 0x5a;
export const OPEN_BRACKET: u32 = 0x5b;
export const BACKSLASH: u32 = 0x5c;
export const CLOSE_BRACKET: u32 = 0x5d;
export const UNDERSCORE: u32 = 0x5f;
export const SMALL_A: u32 = 0x61;
export const SMALL_B: u32 = 0x62;
export const SMALL_E: u32 = 0x65;
export const SMALL_F: u32 = 0x66;
export const SMALL_N: u32 = 0x6e;
export const SMALL_R: u32 = 0x72;
export const SMALL_T: u32 = 0x74;
export const SMALL_U: u32 = 0x75;
export const SMALL_X: u32 = 0x78;
export const SMALL_Z: u32 = 0x7a;
export const OPEN_BRACE: u32 = 0x7b;
export const BAR: u32 = 0x7c;
export const CLOSE_BRACE: u32 = 0x7d;
export const TILDE: u32 = 0x7e;

/** Set in a small letter, and clear in its capital. */
export const LOWER_CASE: u32 = 0x20;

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

// Steps through UTF-8. A null's bytes may be anything, so nothing here counts on their being valid.

// @inline
function isContinuation(at: usize): bool {
  return (byteAt(at) & 0xc0) === 0x80;
}

/** A bit for each of up to 16 bytes that starts a code point. */
// @inline
function startsAt(at: usize, end: usize): u32 {
  const starts = <u32>i8x16.bitmask(i8x16.gt_s(v128.load(at), i8x16.splat(<i8>0xbf)));
  return starts & ((1 << min<u32>(end - at, 16)) - 1);
}

// @inline
export function countCodePoints(at: usize, end: usize): u32 {
  let count: u32 = 0;
  for (; at < end; at += 16) count += popcnt(startsAt(at, end));
  return count;
}

/** The address after `count` code points, or `end` if there are no more. */
// @inline
export function skipCodePoints(at: usize, end: usize, count: u64): usize {
  if (count >= <u64>(end - at)) return end;
  for (let left = <u32>count; at < end; at += 16) {
    let starts = startsAt(at, end);
    if (left < popcnt(starts)) {
      if ((starts & (starts + 1)) === 0) return at + left;
      for (; left > 0; left--) starts &= starts - 1;
      return at + ctz(starts);
    }
    left -= popcnt(starts);
  }
  return end;
}

// @inline
export function nextCodePoint(at: usize, end: usize): usize {
  do at++;
  while (at < end && isContinuation(at));
  return at;
}

// @inline
export function previousCodePoint(start: usize, at: usize): usize {
  do at--;
  while (at > start && isContinuation(at));
  return at;
}

/** Of a sequence of two to four bytes. */
// @inline
export function decodeCodePoint(at: usize, length: u32): u32 {
  let codePoint = byteAt(at) & (0x7f >> length);
  for (let index: u32 = 1; index < length; index++) codePoint = (codePoint << 6) | (byteAt(at + index) & 63);
  return codePoint;
}

// @inline
export function storeCharacter(to: usize, code: u32): usize {
  const following: u32 = <u32>(code >= 0x80) + <u32>(code >= 0x800) + <u32>(code >= 0x10000);
  store<u8>(to, following === 0 ? code : (0xff80 >> following) | (code >> (6 * following)));
  for (let index: u32 = 1; index <= following; index++) {
    store<u8>(to + index, 0x80 | ((code >> (6 * (following - index))) & 63));
  }
  return to + following + 1;
}

/** The one that `nextCodePoint` steps over. */
// @inline
export function codePointAt(at: usize, next: usize): u32 {
  return next - at === 1 ? byteAt(at) : decodeCodePoint(at, min<u32>(next - at, 4));
}

/** A backslash and an x. */
const BYTE_ESCAPE: u32 = 0x785c;
export const UUID_BYTES: u32 = 16;
const UUID_CHARACTERS: usize = 36;
/** A bit for each byte of a UUID that follows a hyphen. */
export const UUID_HYPHENS: u32 = (1 << 4) | (1 << 6) | (1 << 8) | (1 << 10);

/** Negative if they are not all hexadecimal digits. */
export function hexAt(at: usize, digits: u32): i32 {
  let value: i32 = 0;
  for (const end = at + digits; at < end; at++) {
    const letter = (byteAt(at) | LOWER_CASE) - SMALL_A;
    if (digitAt(at) > 9 && letter > 5) return -1;
    value = (value << 4) | (digitAt(at) <= 9 ? digitAt(at) : letter + 10);
  }
  return value;
}

// These give the end of what they write, and may write over the text itself.

/** `\xNN` is a byte, and any other character its UTF-8. */
export function unescapeBinary(at: usize, end: usize, to: usize): usize {
  for (; at < end; to++) {
    const escaped = end - at >= 4 && <u32>load<u16>(at) === BYTE_ESCAPE ? hexAt(at + 2, 2) : -1;
    store<u8>(to, escaped < 0 ? byteAt(at) : escaped);
    at += escaped < 0 ? 1 : 4;
  }
  return to;
}

/** 0 for anything else. */
export function parseUuid(at: usize, end: usize, to: usize): usize {
  if (end - at !== UUID_CHARACTERS) return 0;
  for (let index: u32 = 0; index < UUID_BYTES; index++, at += 2) {
    if (((UUID_HYPHENS >> index) & 1) !== 0 && byteAt(at++) !== MINUS) return 0;
    const byte = hexAt(at, 2);
    if (byte < 0) return 0;
    store<u8>(to++, byte);
  }
  return to;
}

// @inline
function codePointOf(at: usize, next: usize): u32 {
  return next - at === 1 ? byteAt(at) : decodeCodePoint(at, <u32>(next - at));
}

/** What JavaScript's `trim` takes off. */
function isWhiteSpace(code: u32): bool {
  if (code < 0xa0) return code === SPACE || code - TAB <= RETURN - TAB;
  if (code < 0x2000) return code === 0xa0 || code === 0x1680;
  if (code < 0x2030) return code <= 0x200a || code === 0x2028 || code === 0x2029 || code === 0x202f;
  return code === 0x205f || code === 0x3000 || code === 0xfeff;
}

/** Whether `trim` would shorten this UTF-8, which is not empty. */
export function hasWhiteEnd(at: usize, end: usize): bool {
  let last = end - 1;
  while (last > at && (byteAt(last) & 0xc0) === 0x80) last--;
  return isWhiteSpace(codePointOf(at, nextCodePoint(at, end))) || isWhiteSpace(codePointOf(last, end));
}

/** Functions have names in many scripts. The blocks of spaces, dashes and signs, as in phone numbers, are left out. */
function isLetter(code: u32): bool {
  if (code < 0xc0) return (code | LOWER_CASE) - SMALL_A < 26 || code === UNDERSCORE;
  return code < 0x2000 || (code >= 0x3040 && code < 0xd800);
}

/** Whether it calls a function, as `SUM(` does, or another program, as `cmd|` does. */
function holdsCall(at: usize, end: usize): bool {
  for (let isInName = false; at < end; ) {
    const next = nextCodePoint(at, end);
    const code = codePointOf(at, next);
    if (code === BAR || (code === OPEN_PARENTHESIS && isInName)) return true;
    isInName = isLetter(code) || (isInName && (code - ZERO <= 9 || code === POINT));
    at = next;
  }
  return false;
}

function findFormula(at: usize, end: usize): bool {
  while (at < end) {
    const next = nextCodePoint(at, end);
    const code = codePointOf(at, next);
    if (code === PLUS || code === MINUS || code === AT_SIGN) return holdsCall(next, end);
    if (code !== APOSTROPHE && !isWhiteSpace(code)) return code === EQUALS;
    at = next;
  }
  return false;
}

/**
 * Whether a spreadsheet would run this UTF-8, perhaps behind apostrophes or white space. A writer puts an apostrophe
 * before such text. That leaves the answer as it was, so a reader knows just which apostrophes to take off again.
 */
// @inline
export function isFormula(at: usize, end: usize): bool {
  const first = byteAt(at);
  return (first | LOWER_CASE) - SMALL_A >= 26 && first - ZERO > 9 && findFormula(at, end);
}

/** Whether it begins with an apostrophe that a writer put there. Doubled quotes make no difference. */
// @inline
export function isEscapedFormula(at: usize, end: usize): bool {
  return byteAt(at) === APOSTROPHE && findFormula(at, end);
}
