// Prints integers, decimals, floats, dates and times.

import { LEAST_POWER, LONGEST_SCALE, POWER_SIZE } from "../../layout/text";
import { civilDate, dayIn, floorDivide, monthIn, SECONDS_PER_DAY, yearIn } from "../calendar";
import { CAPITAL_T, COLON, MINUS, PLUS, POINT, QUOTE, SPACE, ZERO } from "../text/characters";
import { highOfProduct } from "../wide";

// Like every function here that is named `print`, these give the address after what they wrote.

// @inline
export function printByte(to: usize, byte: u32): usize {
  store<u8>(to, byte);
  return to + 1;
}

/** For a literal of up to eight ASCII characters, which lies in memory as UTF-16. */
// @inline
export function printWord(to: usize, word: string): usize {
  const units = v128.load(changetype<usize>(word));
  v128.store64_lane(to, i8x16.narrow_i16x8_u(units, units), 0);
  return to + word.length;
}

/** A quote is `quotes` long: nothing in CSV, one in JSON, and two in JSON that is a field of CSV. */
// @inline
export function printQuote(to: usize, quotes: u32): usize {
  store<u16>(to, QUOTE | (QUOTE << 8));
  return to + quotes;
}

/** `ten` is the letter that follows 9, which sets the case. */
// @inline
export function printHexByte(to: usize, byte: u32, ten: u32): usize {
  const high = byte >> 4;
  const low = byte & 15;
  store<u8>(to, high + (high < 10 ? ZERO : ten - 10));
  return printByte(to + 1, low + (low < 10 ? ZERO : ten - 10));
}

const GROUP: u64 = 100_000_000;
const EIGHT_ZEROS: u64 = 0x3030303030303030;
/** Past the longest integer, and within the printer's slack. */
const LIMBS_OFFSET: usize = 128;

/** The eight digits of a number below 10^8, one in each byte, by halving it in all lanes at once. */
// @inline
function spreadDigits(value: u32): u64 {
  const upper = value / 10_000;
  const fours = <u64>upper | ((<u64>(value - upper * 10_000)) << 32);
  const hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
  const twos = hundreds | ((fours - hundreds * 100) << 16);
  const tens = ((twos * 103) >> 10) & 0xf_000f_000f_000f;
  return tens | ((twos - tens * 10) << 8);
}

/** The last `count` digits, from 1 to 8, with leading zeros. */
// @inline
export function printPadded(to: usize, value: u32, count: u32): usize {
  store<u64>(to, (spreadDigits(value) | EIGHT_ZEROS) >> <u64>(64 - 8 * count));
  return to + count;
}

// @inline
export function printTwoDigits(to: usize, value: u32): usize {
  const tens = (value * 103) >> 10;
  store<u16>(to, (ZERO + tens) | ((ZERO + value - tens * 10) << 8));
  return to + 2;
}

function printLong(to: usize, value: u64): usize {
  const upper = value / GROUP;
  const end = upper < GROUP ? printShort(to, <u32>upper) : printLong(to, upper);
  return printPadded(end, <u32>(value - upper * GROUP), 8);
}

// @inline
function printShort(to: usize, value: u32): usize {
  const digits = spreadDigits(value);
  const zeroBits = ctz(digits | ((<u64>1) << 56)) & 56;
  store<u64>(to, (digits | EIGHT_ZEROS) >> zeroBits);
  return to + 8 - <usize>(zeroBits >> 3);
}

// @inline
export function printUnsigned(to: usize, value: u64): usize {
  return value < GROUP ? printShort(to, <u32>value) : printLong(to, value);
}

// @inline
export function printSign(to: usize, isNegative: bool): usize {
  store<u8>(to, MINUS);
  return to + <usize>isNegative;
}

export function printSigned(to: usize, value: i64): usize {
  return printUnsigned(printSign(to, value < 0), <u64>abs(value));
}

function printExponent(to: usize, exponent: i64): usize {
  const end = printWord(to, "e");
  return printSigned(exponent < 0 ? end : printByte(end, PLUS), exponent);
}

function printZeros(to: usize, count: u32): usize {
  for (let done: u32 = 0; done < count; done += 8) store<u64>(to + done, EIGHT_ZEROS);
  return to + count;
}

/** Makes the last `scale` of the digits from `start` to `end` a fraction, and gives their new end. */
// @inline
function placePoint(start: usize, end: usize, scale: u32): usize {
  const count = <u32>(end - start);
  if (count > scale) {
    for (let at = end; at > end - scale; at--) store<u8>(at, load<u8>(at - 1));
    store<u8>(end - scale, POINT);
    return end + 1;
  }
  const shift = 2 + scale - count;
  for (let at = end; at > start; at--) store<u8>(at - 1 + shift, load<u8>(at - 1));
  for (let at = start; at < start + shift; at++) store<u8>(at, ZERO);
  store<u8>(start + 1, POINT);
  return end + shift;
}

/** An unsigned number of `count` 32-bit limbs, which are used up. */
function printLimbs(to: usize, limbs: usize, count: u32): usize {
  while (count > 2 && load<u32>(limbs + 4 * (count - 1)) === 0) count--;
  if (count === 2) return printUnsigned(to, load<u64>(limbs));
  let remainder: u64 = 0;
  for (let at = limbs + 4 * count; at > limbs; at -= 4) {
    const part = (remainder << 32) | <u64>load<u32>(at - 4);
    store<u32>(at - 4, <u32>(part / GROUP));
    remainder = part % GROUP;
  }
  return printPadded(printLimbs(to, limbs, count), <u32>remainder, 8);
}

// @inline
export function printNarrowDecimal(to: usize, unscaled: i64, scale: u32): usize {
  const start = printSign(to, unscaled < 0);
  const end = printUnsigned(start, <u64>abs(unscaled));
  return scale === 0 ? end : placePoint(start, end, scale);
}

/** From 16 or 32 bytes in two's complement. */
export function printWideDecimal(to: usize, from: usize, bytes: u32, scale: i32): usize {
  const isNegative = load<i8>(from + bytes - 1) < 0;
  const limbs = to + LIMBS_OFFSET;
  let carry = <u64>isNegative;
  for (let at: u32 = 0; at < bytes; at += 4) {
    const limb = load<u32>(from + at);
    carry += <u64>(isNegative ? ~limb : limb);
    store<u32>(limbs + at, <u32>carry);
    carry >>= 32;
  }
  const start = printSign(to, isNegative);
  const end = printLimbs(start, limbs, bytes >> 2);
  if (scale > LONGEST_SCALE || scale < -LONGEST_SCALE) return printExponent(end, -(<i64>scale));
  if (scale > 0) return placePoint(start, end, scale);
  return <u32>load<u8>(start) === ZERO ? end : printZeros(end, -scale);
}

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

/** A year after 9999 has no plus sign, which DuckDB would refuse. */
// @inline
function printYear(to: usize, year: i64): usize {
  const start = printSign(to, year < 0);
  const size = <u64>abs(year);
  if (size > 9999) return printUnsigned(start, size);
  return printTwoDigits(printTwoDigits(start, <u32>size / 100), <u32>size % 100);
}

// @inline
function printDayOf(to: usize, year: i64, date: i64): usize {
  const end = printTwoDigits(printByte(printYear(to, year), MINUS), monthIn(date));
  return printTwoDigits(printByte(end, MINUS), dayIn(date));
}

export function printDate(to: usize, daysSince1970: i64): usize {
  const date = civilDate(daysSince1970);
  return printDayOf(to, yearIn(date), date);
}

/** As SQL has it, where the year 0 is 1 BC. */
export function printSqlDate(to: usize, daysSince1970: i64): usize {
  const date = civilDate(daysSince1970);
  const year = yearIn(date);
  const end = printDayOf(to, year > 0 ? year : 1 - year, date);
  return year > 0 ? end : printWord(end, " (BC)");
}

// @inline
export function ticksPerSecond(places: u32): i64 {
  return places === 6 ? 1_000_000 : places === 9 ? 1_000_000_000 : places === 3 ? 1000 : 1;
}

/** As `13:45:00.250`, with `places` digits after the second. A duration may have a sign and more hours. */
export function printClock(to: usize, ticks: i64, places: u32): usize {
  const size = <u64>abs(ticks);
  const seconds = size / <u64>ticksPerSecond(places);
  const hours = seconds / 3600;
  const rest = <u32>(seconds - hours * 3600);
  let end = printSign(to, ticks < 0);
  end = hours < 100 ? printTwoDigits(end, <u32>hours) : printUnsigned(end, hours);
  end = printTwoDigits(printByte(end, COLON), rest / 60);
  end = printTwoDigits(printByte(end, COLON), rest % 60);
  if (places === 0) return end;
  const fraction = <u32>(size - seconds * <u64>ticksPerSecond(places));
  return printByte(printPadded(printByte(end, POINT), fraction / 10, places - 1), ZERO + (fraction % 10));
}

export function printTimestamp(to: usize, ticks: i64, places: u32): usize {
  const ticksPerDay = SECONDS_PER_DAY * ticksPerSecond(places);
  const days = floorDivide(ticks, ticksPerDay);
  return printClock(printByte(printDate(to, days), CAPITAL_T), ticks - days * ticksPerDay, places);
}

/** As `14 months 3 days 04:05:06.789`, with the parts that Arrow's interval of that many bytes has. */
export function printInterval(to: usize, from: usize, bytes: u32): usize {
  let end = printSigned(to, load<i32>(from));
  if (bytes === 8) return printClock(printWord(end, " days "), load<i32>(from, 4), 3);
  end = printWord(end, " months");
  if (bytes === 4) return end;
  end = printWord(printSigned(printByte(end, SPACE), load<i32>(from, 4)), " days ");
  return printClock(end, load<i64>(from, 8), 9);
}
