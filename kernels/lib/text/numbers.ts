// Parses decimals, floats, integers and durations.

import { INEXACT, MALFORMED, OUT_OF_RANGE, PARSED, UNDECIDED } from "../../layout/text";
import { fitsOneWord, highAt, isHalfwayBetweenFloat32s, lowAt, storeWide, WIDE_SIZE } from "../wide";
import {
  byteAt,
  COLON,
  digitAt,
  FALSE_WORD,
  hexAt,
  LOWER_CASE,
  MINUS,
  POINT,
  peek,
  SMALL_B,
  SMALL_E,
  SMALL_X,
  skipDigits,
  skipSign,
  TRUE_WORD,
  UNDERSCORE,
  wordAt,
  ZERO,
} from "./characters";

/** Beyond the length of any value, so that capping an exponent here never brings a number into range. */
const HUGE_EXPONENT: i64 = 1 << 29;
const NO_EXPONENT: i32 = i32.MIN_VALUE;
export const NOT_A_NUMBER: i64 = i64.MIN_VALUE;

/** Of what follows a number's digits: nothing, or an exponent such as `e-7`. Otherwise `NO_EXPONENT`. */
function parseExponent(start: usize, end: usize): i32 {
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
function parseRoundedDecimal(start: usize, end: usize, precision: i32, scale: i32, to: usize): u32 {
  return scanDecimal(start, end, precision, scale, true, to);
}

// biome-ignore format: a table
const POWERS_OF_TEN = memory.data<f64>([
  1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12,
  1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24,
]);
/** The last power of ten that a float64 holds exactly. */
export const LAST_EXACT_POWER: i32 = 22;
/** Up to here, the remainders in `divide` fit 64 bits. */
const MOST_PLACES: i32 = 24;
/** Every number below this, whatever its point, comes back from a float as it was. */
const SURE_DIGITS: u64 = 1000000000000000;
/** From here on a number has all the 17 digits that C's `%.17g` prints. */
const ALL_DIGITS: u64 = 10000000000000000;
/** No float needs this many digits. */
const TOO_MANY_DIGITS: u64 = 100000000000000000;
/** Another digit may not fit after this. */
const FULL_DIGITS: u64 = 1000000000000000000;
const HIDDEN_BIT: u64 = (<u64>1) << 52;
const EXPONENT_BIAS: i32 = 1075;

const NAN_WORD: u64 = 0x6e616e;
const INF_WORD: u64 = 0x666e69;
const INFINITY_WORD: u64 = 0x7974696e69666e69;

// @inline
export function powerOfTen(exponent: u32): f64 {
  return load<f64>(POWERS_OF_TEN + (exponent << 3));
}

/**
 * Divides 16 to 19 digits by a power of ten. The quotient of floats is a few steps off at most, so its
 * remainder is small, and arithmetic that wraps around finds it exactly.
 */
function divide(digits: u64, places: i32, isScientific: bool, to: usize): u32 {
  const guess = reinterpret<u64>(<f64>digits / powerOfTen(places));
  let mantissa = (guess & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
  const shift = EXPONENT_BIAS - <i32>(guess >> 52) - places;
  // What one in the last digit, and one in the mantissa's last bit, are worth in the remainder.
  const digitStep = (<i64>1) << (<i64>max(shift, 0));
  let bitStep = (<i64>1) << (<i64>max(-shift, 0));
  for (let place = 0; place < places; place++) bitStep *= 5;
  let remainder = <i64>digits * digitStep - <i64>mantissa * bitStep;
  for (; 2 * remainder > bitStep; remainder -= bitStep) mantissa++;
  for (; 2 * remainder < -bitStep; remainder += bitStep) mantissa--;
  // Ties are rare, and so are powers of two, where the steps change their size.
  if (2 * abs(remainder) === bitStep || mantissa <= HIDDEN_BIT || mantissa >= 2 * HIDDEN_BIT)
    return UNDECIDED;
  store<u64>(to, (guess & ~(HIDDEN_BIT - 1)) | (mantissa - HIDDEN_BIT));
  const hasAllDigits = digits >= ALL_DIGITS && digits < TOO_MANY_DIGITS;
  const isRounded = 2 * abs(remainder) <= digitStep;
  if (isScientific) return isRounded || hasAllDigits ? PARSED : INEXACT;
  if (!isRounded || digits >= TOO_MANY_DIGITS) return INEXACT;
  if (hasAllDigits) return PARSED;
  // Sixteen digits are seventeen that end in a zero, or else must be the fewest that round to the float.
  if (20 * abs(remainder) <= digitStep) return PARSED;
  const below = remainder - <i64>(digits % 10) * digitStep;
  const toShorter = 2 * min(abs(below), abs(below + 10 * digitStep));
  if (toShorter === bitStep || 2 * abs(remainder) === digitStep) return UNDECIDED;
  return toShorter > bitStep ? PARSED : INEXACT;
}

function scaleDigits(digits: u64, exponent: i32, isScientific: bool, to: usize): u32 {
  for (; digits >= SURE_DIGITS && digits % 10 === 0; digits /= 10) exponent++;
  if (digits >= SURE_DIGITS)
    return exponent > 0 || exponent < -MOST_PLACES ? UNDECIDED : divide(digits, -exponent, isScientific, to);
  if (abs(exponent) > LAST_EXACT_POWER) return UNDECIDED;
  // Both operands are exact, so the result is rounded once.
  store<f64>(to, exponent < 0 ? <f64>digits / powerOfTen(-exponent) : <f64>digits * powerOfTen(exponent));
  return PARSED;
}

/**
 * A number as the nearest float64. `PARSED` says that it survives, by the rule of `readFloat`.
 * Otherwise `INEXACT`, `UNDECIDED` or `MALFORMED`.
 */
export function parseFloat64(start: usize, end: usize, to: usize): u32 {
  const first = skipSign(start, end);
  let at = first;
  let digits: u64 = 0;
  let exponent: i32 = 0;
  let hasPoint = false;
  let dropped: u32 = 0;
  for (; at < end; at++) {
    const digit = digitAt(at);
    if (digit > 9) {
      if (hasPoint || byteAt(at) !== POINT) break;
      hasPoint = true;
    } else if (digits < FULL_DIGITS) {
      digits = digits * 10 + digit;
      exponent -= <i32>hasPoint;
    } else {
      dropped |= digit;
      exponent += <i32>!hasPoint;
    }
  }
  const written = parseExponent(at, end);
  if (at - first === <usize>hasPoint || written === NO_EXPONENT) return MALFORMED;
  if (dropped !== 0) return UNDECIDED;
  const status = scaleDigits(digits, digits === 0 ? 0 : exponent + written, at < end, to);
  if (status !== UNDECIDED && byteAt(start) === MINUS) store<f64>(to, -load<f64>(to));
  return status;
}

/** `NaN`, `inf` or `Infinity`, in any case and with any sign. */
export function parseNonFinite(start: usize, end: usize, to: usize): u32 {
  const at = skipSign(start, end);
  if (end - at !== 3 && end - at !== 8) return MALFORMED;
  const word = wordAt(at, end - at);
  if (word !== NAN_WORD && word !== INF_WORD && word !== INFINITY_WORD) return MALFORMED;
  store<f64>(
    to,
    word === NAN_WORD ? f64.NaN : byteAt(start) === MINUS ? f64.NEGATIVE_INFINITY : f64.POSITIVE_INFINITY,
  );
  return PARSED;
}

/** Ten times this, and 5, is the largest 64-bit number. */
const LAST_TENTH: u64 = 1844674407370955161;

/** Digits after an optional sign, as an integer of `width` bytes. Always stores 8 bytes. */
export function parseInteger(start: usize, end: usize, width: u32, isSigned: bool, to: usize): u32 {
  let at = skipSign(start, end);
  if (at === end) return MALFORMED;
  let size: u64 = 0;
  for (; at < end; at++) {
    const digit = digitAt(at);
    if (digit > 9) return MALFORMED;
    if (size >= LAST_TENTH && (size > LAST_TENTH || digit > 5)) {
      return skipDigits(at, end) === end ? OUT_OF_RANGE : MALFORMED;
    }
    size = size * 10 + digit;
  }
  const isNegative = byteAt(start) === MINUS;
  const highest = <u64>-1 >> <u64>(64 - 8 * width + <u32>isSigned);
  const limit: u64 = isNegative ? (isSigned ? highest + 1 : 0) : highest;
  if (size > limit) return OUT_OF_RANGE;
  store<u64>(to, isNegative ? 0 - size : size);
  return PARSED;
}

/** Such as `-100:30:00.25`, in ticks of a second with `digits` decimal places. Stores 16 bytes. */
export function parseDuration(start: usize, end: usize, digits: u32, to: usize): u32 {
  const isNegative = byteAt(start) === MINUS;
  const colon = skipDigits(start + <usize>isNegative, end);
  if (colon + 6 > end || byteAt(colon) !== COLON || byteAt(colon + 3) !== COLON) return MALFORMED;
  if (digitAt(colon + 1) > 5 || digitAt(colon + 2) > 9 || digitAt(colon + 4) > 5) return MALFORMED;
  const point = colon + 6;
  // `parseDecimal` would take more digits, or an exponent, and so more seconds than a minute has.
  if (skipDigits(colon + 4, end) !== point) return MALFORMED;
  if (point < end && (byteAt(point) !== POINT || skipDigits(point + 1, end) !== end)) return MALFORMED;
  if (parseInteger(start + <usize>isNegative, colon, 8, true, to) !== PARSED) return MALFORMED;
  const hours = load<u64>(to);
  if (parseDecimal(colon + 4, end, digits + 2, digits, to) !== PARSED) return MALFORMED;
  // Below this, the sum cannot wrap around.
  if (<f64>hours * 3600 * powerOfTen(digits) > 1e19) return OUT_OF_RANGE;
  const minutes = hours * 60 + <u64>(digitAt(colon + 1) * 10 + digitAt(colon + 2));
  const ticks = minutes * 60 * <u64>powerOfTen(digits) + load<u64>(to);
  store<u64>(to, isNegative ? 0 - ticks : ticks);
  return ticks <= <u64>i64.MAX_VALUE + <u64>isNegative ? PARSED : OUT_OF_RANGE;
}

// Numbers as a cast reads them, which is less strictly than a file's reader does: it rounds.

const MOST_DIGITS = 38;

const YES_WORD: u64 = 0x736579;
const NO_WORD: u64 = 0x6f6e;

/** true, yes, false or no; the first letter of one; 1 or 0. */
export function readBool(start: usize, end: usize, to: usize): u32 {
  const length = end - start;
  if (length === 0 || length > 5) return MALFORMED;
  const word = wordAt(start, length);
  const digit = length === 1 ? digitAt(start) : 2;
  const isTrue =
    digit === 1 || word === TRUE_WORD || word === YES_WORD || word === <u8>TRUE_WORD || word === <u8>YES_WORD;
  const isFalse =
    digit === 0 || word === FALSE_WORD || word === NO_WORD || word === <u8>FALSE_WORD || word === <u8>NO_WORD;
  store<u8>(to, <u8>isTrue);
  return isTrue || isFalse ? PARSED : MALFORMED;
}

/** Copies the text without the underscores that stand between digits, and gives the copy's end. */
export function withoutUnderscores(start: usize, end: usize, to: usize): usize {
  for (let at = start; at < end; at++) {
    const isBetween = at > start && at + 1 < end && digitAt(at - 1) <= 9 && digitAt(at + 1) <= 9;
    if (byteAt(at) !== UNDERSCORE || !isBetween) store<u8>(to++, byteAt(at));
  }
  return to;
}

/** As 0x1F or 0b101. */
function readPrefixed(start: usize, end: usize, to: usize): u32 {
  const letter = end - start > 2 && byteAt(start) === ZERO ? byteAt(start + 1) | LOWER_CASE : 0;
  if (letter !== SMALL_X && letter !== SMALL_B) return MALFORMED;
  const bits: u64 = letter === SMALL_X ? 4 : 1;
  let value: u64 = 0;
  let lost: u64 = 0;
  for (let at = start + 2; at < end; at++) {
    const digit = <u64>hexAt(at, 1);
    if (digit >> bits !== 0) return MALFORMED;
    lost |= value >> (64 - bits);
    value = (value << bits) | digit;
  }
  storeWide(to, value, 0);
  return lost === 0 ? PARSED : OUT_OF_RANGE;
}

/** Stores 16 bytes, of which only `width` may be needed. */
export function readExact(start: usize, end: usize, scale: i32, isInteger: bool, to: usize, width: u32): u32 {
  if (scale === 0 && parseInteger(start, end, 8, true, to) === PARSED) {
    store<i64>(to, load<i64>(to) >> 63, 8);
    return PARSED;
  }
  let status = parseRoundedDecimal(start, end, MOST_DIGITS, scale, to);
  if (status === MALFORMED && isInteger) status = readPrefixed(start, end, to);
  const fits = width === WIDE_SIZE || fitsOneWord(lowAt(to), highAt(to, WIDE_SIZE));
  return status === PARSED && !fits ? OUT_OF_RANGE : status;
}

/** Stores a float64, also for a float32. */
export function readAnyFloat(start: usize, end: usize, isSingle: bool, to: usize): u32 {
  const status = parseFloat64(start, end, to);
  if (status === MALFORMED) return parseNonFinite(start, end, to);
  if (status === UNDECIDED || !isSingle) return status;
  const value = load<f64>(to);
  const isNormal = abs(value) >= f32.MIN_NORMAL_VALUE && abs(value) <= f32.MAX_VALUE;
  if (value !== 0 && (!isNormal || isHalfwayBetweenFloat32s(reinterpret<u64>(value)))) return UNDECIDED;
  store<f64>(to, <f32>value);
  return PARSED;
}
