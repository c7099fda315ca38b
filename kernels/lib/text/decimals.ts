import { INEXACT, MALFORMED, OUT_OF_RANGE, PARSED } from "../../layout/text";
import { LOWER_CASE, MINUS, POINT, SMALL_E, ZERO } from "../ascii";
import { byteAt, digitAt, peek, skipDigits, skipSign } from "./characters";

/** Beyond the length of any value, so that capping an exponent here never brings a number into range. */
const HUGE_EXPONENT: i64 = 1 << 29;
export const NO_EXPONENT: i32 = i32.MIN_VALUE;
export const NOT_A_NUMBER: i64 = i64.MIN_VALUE;

/** Of what follows a number's digits: nothing, or an exponent such as `e-7`. Otherwise `NO_EXPONENT`. */
export function parseExponent(start: usize, end: usize): i32 {
  if (start === end) return 0;
  let at = skipSign(start + 1, end);
  if ((byteAt(start) | LOWER_CASE) !== SMALL_E || at === end || skipDigits(at, end) !== end)
    return NO_EXPONENT;
  let size: i64 = 0;
  for (; at < end; at++) size = min(size * 10 + <i64>digitAt(at), HUGE_EXPONENT);
  return <i32>(byteAt(start + 1) === MINUS ? -size : size);
}

/**
 * The places that a number's digits other than zero span, to be taken apart by `wholeDigitsOf` and
 * `scaleOf`; or `NOT_A_NUMBER`.
 */
export function measureNumber(start: usize, end: usize): i64 {
  let first = skipSign(start, end);
  const point = skipDigits(first, end);
  const hasPoint = peek(point, end) === POINT;
  let last = hasPoint ? skipDigits(point + 1, end) : point;
  const exponent = parseExponent(last, end);
  if (last - first === <usize>hasPoint || exponent === NO_EXPONENT) return NOT_A_NUMBER;
  while (first < last && byteAt(first) <= ZERO) first++;
  if (first === last) return 0;
  while (byteAt(last - 1) <= ZERO) last--;
  const wholeDigits = <i32>(point - first) + <i32>(first > point) + exponent;
  const scale = <i32>(last - point) - <i32>(last > point) - exponent;
  return ((<i64>wholeDigits) << 32) | <i64>(<u32>scale);
}

/** Negative for 0.01. */
// @inline
export function wholeDigitsOf(measure: i64): i32 {
  return <i32>(measure >> 32);
}

/** Negative for 100. */
// @inline
export function scaleOf(measure: i64): i32 {
  return <i32>measure;
}

// @inline
function scanDecimal(start: usize, end: usize, precision: i32, scale: i32, rounds: bool, to: usize): u32 {
  const measure = measureNumber(start, end);
  if (measure === NOT_A_NUMBER) return MALFORMED;
  if (wholeDigitsOf(measure) > precision - scale) return OUT_OF_RANGE;
  if (!rounds && scaleOf(measure) > scale) return INEXACT;
  let low: u64 = 0;
  let high: u64 = 0;
  let at = start;
  let written = wholeDigitsOf(measure) + scaleOf(measure);
  // Signs and the point are below the digits.
  while (written > 0 && byteAt(at) <= ZERO) at++;
  for (let places = wholeDigitsOf(measure) + scale; places > 0; places--, written--) {
    if (written > 0 && byteAt(at) === POINT) at++;
    const lower = (low & 0xffffffff) * 10 + <u64>(written > 0 ? digitAt(at++) : 0);
    const upper = (low >> 32) * 10 + (lower >> 32);
    low = (upper << 32) | (lower & 0xffffffff);
    high = high * 10 + (upper >> 32);
  }
  if (rounds && written > 0 && wholeDigitsOf(measure) + scale >= 0) {
    const goesUp = digitAt(at + <usize>(byteAt(at) === POINT)) >= 5;
    low += <u64>goesUp;
    high += <u64>(goesUp && low === 0);
  }
  const isNegative = byteAt(start) === MINUS;
  store<u64>(to, isNegative ? 0 - low : low);
  store<u64>(to, isNegative ? ~high + <u64>(low === 0) : high, 8);
  return PARSED;
}

/** A number, with or without an exponent, times ten to the `scale`. Always stores 16 bytes. */
export function parseDecimal(start: usize, end: usize, precision: i32, scale: i32, to: usize): u32 {
  return scanDecimal(start, end, precision, scale, false, to);
}

/** The same, but half-way goes away from zero, which may give a digit more than `precision`. */
export function parseRoundedDecimal(start: usize, end: usize, precision: i32, scale: i32, to: usize): u32 {
  return scanDecimal(start, end, precision, scale, true, to);
}
