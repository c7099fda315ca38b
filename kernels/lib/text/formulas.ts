import {
  APOSTROPHE,
  AT_SIGN,
  BAR,
  EQUALS,
  LOWER_CASE,
  MINUS,
  OPEN_PARENTHESIS,
  PLUS,
  POINT,
  RETURN,
  SMALL_A,
  SPACE,
  TAB,
  UNDERSCORE,
  ZERO,
} from "../ascii";
import { byteAt } from "./characters";
import { decodeCodePoint, nextCodePoint } from "./code-points";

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
