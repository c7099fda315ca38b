import {
  DECIMAL_COMMA,
  FIELD_LENGTH,
  FIELD_START,
  GROUPED,
  LENGTH_MASK,
  WORK_SIZE,
  WORK_TEXT,
  WORK_TEXT_SIZE,
  WORK_UNDECIDED,
} from "../../layout/csv";
import { APOSTROPHE, COMMA, MINUS, POINT, SMALL_E, SPACE, TAB, ZERO } from "../ascii";
import { byteAt, FALSE_WORD, skipDigits, skipSign, TRUE_WORD, wordAt } from "../text/characters";

const CAPITAL_D: u32 = 0x44;

// In UTF-8.
const NO_BREAK_SPACE: u32 = 0xa0c2;
const MINUS_SIGN: u32 = 0x9288e2;
const NARROW_SPACE: u32 = 0xaf80e2;

// @inline
function isPadding(at: usize): bool {
  return byteAt(at) === SPACE || byteAt(at) === TAB;
}

// @inline
export function trimmedEnd(field: usize): usize {
  const start = <usize>load<u32>(field, FIELD_START);
  let end = start + (load<u32>(field, FIELD_LENGTH) & LENGTH_MASK);
  while (end > start && isPadding(end - 1)) end--;
  return end;
}

// @inline
export function trimmedStart(field: usize, end: usize): usize {
  let start = <usize>load<u32>(field, FIELD_START);
  while (start < end && isPadding(start)) start++;
  return start;
}

/** 0, 1, or else -1. */
export function boolOf(start: usize, end: usize): i32 {
  if (end - start > 5) return -1;
  const word = wordAt(start, end - start);
  return word === TRUE_WORD ? 1 : word === FALSE_WORD ? 0 : -1;
}

export function leaveUndecided(work: usize, row: u32): void {
  const count = load<u32>(work, WORK_UNDECIDED);
  store<u32>(work + (count << 2), row, WORK_SIZE);
  store<u32>(work, count + 1, WORK_UNDECIDED);
}

function groupMarkLength(at: usize, notation: u32): usize {
  const byte = byteAt(at);
  if (byte === SPACE || byte === APOSTROPHE || byte === ((notation & DECIMAL_COMMA) !== 0 ? POINT : COMMA))
    return 1;
  return <u32>load<u16>(at) === NO_BREAK_SPACE ? 2 : (load<u32>(at) & 0xffffff) === NARROW_SPACE ? 3 : 0;
}

/** The one that typography has, in place of a hyphen. */
// @inline
export function hasMinusSign(start: usize): bool {
  return (load<u32>(start) & 0xffffff) === MINUS_SIGN;
}

/** Where the `D` of an exponent is, as Fortran writes it in `0.15D+03`, or 0. */
// @inline
export function fortranExponent(start: usize, end: usize): usize {
  if (end - start < 8) return 0;
  const at = byteAt(end - 4) === CAPITAL_D ? end - 4 : end - 5;
  const hasPoint = byteAt(skipDigits(skipSign(start, end), end)) === POINT;
  return byteAt(at) === CAPITAL_D && hasPoint && skipSign(at + 1, end) === at + 2 ? at : 0;
}

/** Copies a number to the work area's text, with a decimal point and no groups. Gives its end there, or 0. */
export function respell(work: usize, start: usize, end: usize, notation: u32): usize {
  if (end - start > <usize>WORK_TEXT_SIZE) return 0;
  let to = work + WORK_TEXT;
  let at = start;
  if (hasMinusSign(start)) {
    store<u8>(to++, MINUS);
    at += 3;
  }
  const first = skipSign(at, end);
  let runEnd = skipDigits(first, end);
  const mayGroup = (notation & GROUPED) !== 0 && runEnd - first - 1 < 3 && byteAt(first) !== ZERO;
  for (;;) {
    while (at < runEnd) store<u8>(to++, byteAt(at++));
    const markLength = mayGroup && at < end ? groupMarkLength(at, notation) : 0;
    if (markLength === 0) break;
    at += markLength;
    runEnd = skipDigits(at, end);
    if (runEnd - at !== 3) return 0;
  }
  for (const hasComma = (notation & DECIMAL_COMMA) !== 0; at < end; at++) {
    if (hasComma && byteAt(at) === POINT) return 0;
    store<u8>(to++, hasComma && byteAt(at) === COMMA ? POINT : byteAt(at));
  }
  const exponent = fortranExponent(start, end);
  if (exponent !== 0) store<u8>(to - (end - exponent), SMALL_E);
  return to;
}
