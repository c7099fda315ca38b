import { MINUS, POINT, ZERO } from "../ascii";
import { byteAt } from "../text/characters";
import { daysOf, NO_DATE } from "../text/dates";
import { powerOfTen } from "../text/floats";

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
