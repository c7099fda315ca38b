// Reads the value of one CSV field, for both inference and conversion.

import {
  DECIMAL_COMMA,
  FIELD_LENGTH,
  FIELD_START,
  GROUPED,
  LENGTH_MASK,
  WORK_NULLS,
  WORK_SIZE,
  WORK_TEXT,
  WORK_TEXT_SIZE,
  WORK_UNDECIDED,
  WORK_UNUSUAL,
} from "../layout/text";
import { bitmapBytes, clearBit } from "./bytes";
import {
  APOSTROPHE,
  byteAt,
  COMMA,
  FALSE_WORD,
  MINUS,
  POINT,
  SMALL_E,
  SPACE,
  skipDigits,
  skipSign,
  TAB,
  TRUE_WORD,
  wordAt,
  ZERO,
} from "./text/characters";
import { daysOf, NO_DATE } from "./text/moments";
import { powerOfTen } from "./text/numbers";

export function startColumn(work: usize, validity: usize, rows: u32): void {
  memory.fill(validity, 0xff, bitmapBytes(rows));
  store<u32>(work, 0, WORK_NULLS);
  store<u32>(work, 0, WORK_UNUSUAL);
  store<u32>(work, 0, WORK_UNDECIDED);
}

// @inline
export function setNull(work: usize, validity: usize, row: u32): void {
  clearBit(validity, row);
  store<u32>(work, 1, WORK_NULLS);
}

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

// The spellings that nearly all values have, read eight digits at a time. None of them can change what was
// inferred of a column that has their type. Each function stores its value, or says that the text is not usual.

const ZEROS: u64 = 0x3030303030303030;
const DATE_LENGTH: u32 = 10;

// @inline
function areDigits(digits: u64): bool {
  return (((digits + 0x7676767676767676) | digits) & 0x8080808080808080) === 0;
}

/** One to eight digits; negative for any other text. */
// @inline
function shortNumber(at: usize, length: u32): i64 {
  const digits = (load<u64>(at) ^ ZEROS) << (<u64>(64 - 8 * length));
  const pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
  const fours = (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffff;
  return areDigits(digits) && length - 1 < 8 ? <i64>((fours * 10000 + (fours >> 32)) & 0xffffffff) : -1;
}

/** Up to sixteen digits with no zero in front; negative for any other text. */
// @inline
function wholeNumber(at: usize, length: u32): i64 {
  if (byteAt(at) === ZERO && length > 1) return -1;
  if (length <= 8) return shortNumber(at, length);
  const high = shortNumber(at, length - 8);
  const low = shortNumber(at + length - 8, 8);
  return (high | low) < 0 ? -1 : high * 100000000 + low;
}

// @inline
export function usualInteger(start: usize, length: u32, to: usize): bool {
  const sign = <u32>(byteAt(start) === MINUS);
  const size = wholeNumber(start + sign, length - sign);
  store<i64>(to, sign !== 0 ? -size : size);
  return size >= <i64>sign;
}

// @inline
function wholeLengthOf(at: usize, length: u32): u32 {
  return min<u32>(ctz(i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(<i8>POINT)))), length);
}

/** Up to fifteen digits around a point, as an integer; negative for any other text. */
// @inline
function digitsOf(at: usize, length: u32, wholeLength: u32): i64 {
  const whole = wholeNumber(at, wholeLength);
  if (wholeLength === length) return length < 16 ? whole : -1;
  const places = length - wholeLength - 1;
  const fraction = shortNumber(at + wholeLength + 1, places);
  return (whole | fraction) < 0 || length > 16 ? -1 : whole * <i64>powerOfTen(places) + fraction;
}

// @inline
export function usualFloat(start: usize, length: u32, to: usize): bool {
  const sign = <u32>(byteAt(start) === MINUS);
  const wholeLength = wholeLengthOf(start + sign, length - sign);
  const digits = digitsOf(start + sign, length - sign, wholeLength);
  if (digits < 0) return false;
  const size = <f64>digits / powerOfTen(max<i32>(length - sign - wholeLength - 1, 0));
  store<f64>(to, sign !== 0 ? -size : size);
  return true;
}

/** For decimals of 64 bits. */
// @inline
export function usualDecimal(start: usize, length: u32, precision: u32, scale: u32, to: usize): bool {
  const sign = <u32>(byteAt(start) === MINUS);
  const wholeLength = wholeLengthOf(start + sign, length - sign);
  const digits = digitsOf(start + sign, length - sign, wholeLength);
  const places = <u32>max<i32>(length - sign - wholeLength - 1, 0);
  if (digits < 0 || places > scale || wholeLength > precision - scale) return false;
  store<i64>(to, (sign !== 0 ? -digits : digits) * <i64>powerOfTen(scale - places));
  return true;
}

/** As 2026-03-04. */
// @inline
export function usualDate(at: usize, length: u32, to: usize): bool {
  const head = load<u64>(at);
  const digits =
    ((head & 0xffffffff) | ((head >> 8) & 0xffff00000000) | ((<u64>load<u16>(at, 8)) << 48)) ^ ZEROS;
  if (length !== DATE_LENGTH || (head & 0xff0000ff00000000) !== 0x2d00002d00000000 || !areDigits(digits))
    return false;
  const pairs = digits * 10 + (digits >> 8);
  const year = <i32>(pairs & 0xff) * 100 + <i32>((pairs >> 16) & 0xff);
  const days = daysOf(year, <i32>((pairs >> 32) & 0xff), <i32>((pairs >> 48) & 0xff));
  store<i32>(to, days);
  return days !== NO_DATE;
}
