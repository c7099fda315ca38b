import { LEAST_POWER, POWER_SIZE } from "../../layout/text-write";
import { highOfProduct } from "../wide";
import { printQuote, printWord } from "./characters";
import { placePoint, printExponent, printSign, printUnsigned, printZeros } from "./integers";

// Where the point may lie, counted from the first digit, without an exponent. JavaScript does the same.
const FIRST_PLAIN_POINT = -5;
const LAST_PLAIN_POINT = 21;

const SHORT_PLACES = 4;
const SHORT_SCALE: f64 = 1e4;
/** No two decimals of up to 15 digits are the same double. */
const SHORT_LIMIT: f64 = 1e15;

// Logarithms, as multiples of 2^-22.
const LOG_SHIFT = 22;
const LOG10_OF_2: i64 = 1_262_611;
const LOG10_OF_FOUR_THIRDS: i64 = 524_031;
const LOG2_OF_10: i64 = 13_933_176;

/** `digits` × 10^`exponent`, which is not 0. */
function printDigits(to: usize, digits: u64, exponent: i32): usize {
  for (; digits % 100 === 0; exponent += 2) digits /= 100;
  if (digits % 10 === 0) {
    digits /= 10;
    exponent++;
  }
  const end = printUnsigned(to, digits);
  const count = <i32>(end - to);
  const point = count + exponent;
  if (point < FIRST_PLAIN_POINT || point > LAST_PLAIN_POINT) {
    return printExponent(count > 1 ? placePoint(to, end, count - 1) : end, point - 1);
  }
  return exponent < 0 ? placePoint(to, end, -exponent) : printWord(printZeros(end, exponent), ".0");
}

/** The top 64 bits of `value` × `power`, made odd if any are lost, so that comparisons stay exact. */
// @inline
function scaleToOdd(value: u64, power: usize): u64 {
  const high = load<u64>(power, 8);
  const carried = highOfProduct(load<u64>(power), value);
  const middle = high * value + carried;
  // The power was rounded up, which can leave 1 here when the true product is whole.
  return (highOfProduct(high, value) + <u64>(middle < carried)) | <u64>(middle > 1);
}

/**
 * The shortest decimal that rounds to `significand` × 2^`exponent`, by Giulietti's Schubfach method: the
 * interval that rounds to the float is scaled to be 1 to 10 wide, so it holds at most one multiple of ten,
 * and at least one of the integers on either side of the float. All is counted in quarters.
 */
function printShortest(to: usize, significand: u64, exponent: i32, isLopsided: bool, powers: usize): usize {
  const tens = <i32>((LOG10_OF_2 * exponent - (isLopsided ? LOG10_OF_FOUR_THIRDS : 0)) >> LOG_SHIFT);
  const shift = <u64>(((LOG2_OF_10 * -tens) >> LOG_SHIFT) + exponent + 1);
  const power = powers + <usize>(-tens - LEAST_POWER) * POWER_SIZE;
  const quarters = significand << 2;
  // A tie rounds to the even float, so the interval of an odd one lacks its ends.
  const odd = significand & 1;
  const lowest = scaleToOdd((quarters - 2 + <u64>isLopsided) << shift, power) + odd;
  const highest = scaleToOdd((quarters + 2) << shift, power) - odd;
  const exact = scaleToOdd(quarters << shift, power);

  const below = exact >> 2;
  const tensBelow = below / 10;
  if (tensBelow > 0) {
    if (40 * tensBelow >= lowest) return printDigits(to, tensBelow, tens + 1);
    if (40 * tensBelow + 40 <= highest) return printDigits(to, tensBelow + 1, tens + 1);
  }
  const isAboveNearer = exact + (below & 1) > 4 * below + 2;
  const goesUp = 4 * below < lowest || (isAboveNearer && 4 * below + 4 <= highest);
  return printDigits(to, below + <u64>goesUp, tens);
}

// @inline
function printBits(to: usize, bits: u64, fractionBits: u64, leastExponent: i32, powers: usize): usize {
  const biased = <i32>(bits >> fractionBits);
  const one = (<u64>1) << fractionBits;
  const fraction = bits & (one - 1);
  const significand = biased === 0 ? fraction : fraction | one;
  // Just below a power of two, floats lie twice as close.
  const isLopsided = fraction === 0 && biased > 1;
  return printShortest(to, significand, leastExponent + max(biased - 1, 0), isLopsided, powers);
}

/** JSON has no number for these, so there they are strings. */
function printNotFinite(to: usize, value: f64, quotes: u32): usize {
  const start = printSign(printQuote(to, quotes), value < 0);
  return printQuote(abs(value) > 0 ? printWord(start, "Infinity") : printWord(start, "NaN"), quotes);
}

/** Not -0, whose sign a reader of integers would lose. */
// @inline
export function isSafeInteger(value: f64): bool {
  return (
    trunc(value) === value && abs(value) <= f64.MAX_SAFE_INTEGER && reinterpret<i64>(value) !== i64.MIN_VALUE
  );
}

export function printFloat(to: usize, value: f64, isSingle: bool, quotes: u32, powers: usize): usize {
  const size = abs(value);
  if (!(size <= f64.MAX_VALUE)) return printNotFinite(to, value, quotes);
  const start = printSign(to, reinterpret<i64>(value) < 0);
  if (size === 0) return printWord(start, "0.0");
  if (isSingle) return printBits(start, reinterpret<u32>(<f32>size), 23, -149, powers);
  const scaled = nearest(size * SHORT_SCALE);
  if (scaled < SHORT_LIMIT && scaled / SHORT_SCALE === size) {
    return printDigits(start, <u64>(<i64>scaled), -SHORT_PLACES);
  }
  return printBits(start, reinterpret<u64>(size), 52, -1074, powers);
}
