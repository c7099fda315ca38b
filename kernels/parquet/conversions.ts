import {
  FROM_BIG_ENDIAN,
  FROM_FLOAT16,
  FROM_INTERVAL,
  INT96_TO_MICROSECONDS,
  INT96_TO_NANOSECONDS,
} from "../layout/parquet-conversions";
import { widenFloat16 } from "../lib/floats";

const JULIAN_DAY_OF_1970: i64 = 2_440_588;
const MICROSECONDS_PER_DAY: i64 = 86_400_000_000;
const NANOSECONDS_PER_MILLISECOND: i64 = 1_000_000;
/** Far more than a float's error, and far less than what a wrapped sum is off by. */
const HALF_RANGE: f64 = 2.0 ** 62;

/** Whether `major * factor + minor` has 64 bits: a sum that wrapped is far from its estimate. */
// @inline
function sumFits(major: i64, factor: i64, minor: i64): bool {
  return abs(<f64>major * <f64>factor + <f64>minor - <f64>(major * factor + minor)) < HALF_RANGE;
}

/** An INT96 is the nanoseconds into a day, and then its Julian number. */
// @inline
function int96ToNanoseconds(to: usize, from: usize): bool {
  const days = <i64>load<i32>(from, 8) - JULIAN_DAY_OF_1970;
  store<i64>(to, days * 1000 * MICROSECONDS_PER_DAY + load<i64>(from));
  return sumFits(days, 1000 * MICROSECONDS_PER_DAY, load<i64>(from));
}

// @inline
function int96ToMicroseconds(to: usize, from: usize): bool {
  const day = <i64>load<i32>(from, 8);
  const time = load<i64>(from) / 1000;
  store<i64>(to, (day - JULIAN_DAY_OF_1970) * MICROSECONDS_PER_DAY + time);
  // Spark moves its latest times to the Julian epoch with a sum that wraps, and this difference undoes that.
  const fits =
    sumFits(day - JULIAN_DAY_OF_1970, MICROSECONDS_PER_DAY, time) || sumFits(day, MICROSECONDS_PER_DAY, time);
  return fits && time * 1000 === load<i64>(from);
}

/** Unsigned months, days and milliseconds become signed months, days and nanoseconds. */
// @inline
function widenInterval(to: usize, from: usize): bool {
  store<u64>(to, load<u64>(from));
  store<i64>(to, <i64>load<u32>(from, 8) * NANOSECONDS_PER_MILLISECOND, 8);
  return (load<i32>(from) | load<i32>(from, 4)) >= 0;
}

function reverseInteger(to: usize, width: u32, from: usize, size: u32): bool {
  const sign = size === 0 ? 0 : <i32>load<i8>(from) >> 7;
  for (let byte: u32 = 0; byte < width; byte++) {
    store<u8>(to + byte, byte < size ? <i32>load<u8>(from + size - 1 - byte) : sign);
  }
  for (let byte = width; byte < size; byte++) {
    if (<i32>load<i8>(from + size - 1 - byte) !== sign) return false;
  }
  return <i32>load<i8>(to + width - 1) >> 7 === sign;
}

/**
 * The less usual conversions of plain values, which have `size` bytes, or with 0 each follow their length.
 * Each becomes `width` bytes. False if one does not fit.
 */
export function convertPlainValues(
  to: usize,
  width: u32,
  from: usize,
  size: u32,
  count: u32,
  conversion: u32,
): bool {
  let input = from;
  for (let at = to, end = to + count * width; at < end; at += width) {
    let length = size;
    if (size === 0) {
      length = load<u32>(input);
      input += 4;
    }
    let fits = conversion === FROM_FLOAT16;
    if (fits) widenFloat16(at, input);
    else if (conversion === INT96_TO_NANOSECONDS) fits = int96ToNanoseconds(at, input);
    else if (conversion === INT96_TO_MICROSECONDS) fits = int96ToMicroseconds(at, input);
    else if (conversion === FROM_BIG_ENDIAN) fits = reverseInteger(at, width, input, length);
    else if (conversion === FROM_INTERVAL) fits = widenInterval(at, input);
    if (!fits) return false;
    input += length;
  }
  return true;
}
