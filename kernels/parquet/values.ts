// Turns Parquet's PLAIN values and dictionary indexes into what a column stores.

import { pickValues } from "../batches/gather";
import { SIGNED, WIDTH_MASK } from "../layout/batch";
import {
  FROM_BIG_ENDIAN,
  FROM_FLOAT16,
  FROM_INTERVAL,
  INT96_TO_MICROSECONDS,
  INT96_TO_NANOSECONDS,
  RUNS_READ,
  STEP_VALUES,
} from "../layout/parquet";
import { lengthAt } from "../lib/batch";
import { copyWithSlack } from "../lib/bytes";
import { widenFloat16 } from "../lib/wide";
import { countRefsBelow } from "../vectors/masks";
import { indexesAreBelow, pickRuns, unpackRuns } from "./levels";

// @inline
function entryAt<Value>(dictionary: usize, index: usize): Value {
  return load<Value>(dictionary + <usize>load<u32>(index) * sizeof<Value>());
}

function lookUp<Value>(to: usize, dictionary: usize, indexes: usize, count: u32): void {
  let output = to;
  let at = indexes;
  const end = indexes + (count << 2);
  for (; at + 16 <= end; at += 16) {
    store<Value>(output, entryAt<Value>(dictionary, at));
    store<Value>(output, entryAt<Value>(dictionary, at + 4), sizeof<Value>());
    store<Value>(output, entryAt<Value>(dictionary, at + 8), 2 * sizeof<Value>());
    store<Value>(output, entryAt<Value>(dictionary, at + 12), 3 * sizeof<Value>());
    output += 4 * sizeof<Value>();
  }
  for (; at < end; at += 4) {
    store<Value>(output, entryAt<Value>(dictionary, at));
    output += sizeof<Value>();
  }
}

/** Up to sixteen entries of one byte fit in a vector, and a shuffle is their look-up. */
function lookUpInVector(to: usize, dictionary: usize, indexes: usize, count: u32): void {
  const entries = v128.load(dictionary);
  for (let done: u32 = 0; done < count; done += 16) {
    const at = indexes + (done << 2);
    const low = i16x8.narrow_i32x4_u(v128.load(at), v128.load(at, 16));
    const high = i16x8.narrow_i32x4_u(v128.load(at, 32), v128.load(at, 48));
    v128.store(to + done, i8x16.swizzle(entries, i8x16.narrow_i16x8_u(low, high)));
  }
}

/** Every index must be below `entries`. */
function lookUpValues(
  to: usize,
  dictionary: usize,
  entries: u32,
  width: u32,
  indexes: usize,
  count: u32,
): void {
  if (width === 8) lookUp<u64>(to, dictionary, indexes, count);
  else if (width === 4) lookUp<u32>(to, dictionary, indexes, count);
  else if (width === 16) lookUp<v128>(to, dictionary, indexes, count);
  else if (width === 2) lookUp<u16>(to, dictionary, indexes, count);
  else if (entries > 16) lookUp<u8>(to, dictionary, indexes, count);
  else lookUpInVector(to, dictionary, indexes, count);
}

/** With fewer picks than one in so many rows, unpacking them alone costs less than unpacking all. */
const SPARSE_ROWS: u32 = 8;

/**
 * Unpacks up to `count` indexes, by way of `unpacked`, and writes the entries that they stand for. Says how
 * many the input held, or -1 if one that is wanted is out of range. With `refs`, which ascend, it writes only the rows that
 * those name, where the first index is that of `row`.
 */
export function lookUpRuns(
  runs: usize,
  from: usize,
  fromEnd: usize,
  unpacked: usize,
  dictionary: usize,
  entries: u32,
  width: u32,
  to: usize,
  count: u32,
  row: u32,
  refs: usize,
  refCount: u32,
): i32 {
  let input = from;
  let done: u32 = 0;
  const isSparse = refs !== 0 && countRefsBelow(refs, refCount, row + count) < count / SPARSE_ROWS;
  while (done < count) {
    const most = min<u32>(count - done, STEP_VALUES);
    const step = isSparse
      ? pickRuns(runs, input, fromEnd, unpacked, most, row + done, refs, refCount)
      : unpackRuns(runs, input, fromEnd, unpacked, most);
    input += load<u32>(runs, RUNS_READ);
    if (step === 0) break;
    let picked = step;
    if (refs !== 0) {
      picked = countRefsBelow(refs, min(refCount, step), row + done + step);
      if (!isSparse) pickValues(unpacked, 4, unpacked - ((row + done) << 2), refs, picked);
      refs += picked << 2;
      refCount -= picked;
    }
    if (picked > 0 && !indexesAreBelow(unpacked, picked, entries)) return -1;
    lookUpValues(to, dictionary, entries, width, unpacked, picked);
    to += picked * width;
    done += step;
  }
  store<u32>(runs, <u32>(input - from), RUNS_READ);
  return done;
}

function resize<Value>(to: usize, from: usize, count: u32): bool {
  let changed: i32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const value = load<i32>(from + (index << 2));
    store<Value>(to + index * sizeof<Value>(), <Value>value);
    changed |= value ^ <i32>(<Value>value);
  }
  return changed === 0;
}

/** Parquet keeps small integers and short decimals in 32 bits. False if one does not fit `storage`. */
export function resizeInt32s(to: usize, from: usize, count: u32, storage: u32): bool {
  const width = storage & WIDTH_MASK;
  if (width === 8) return resize<i64>(to, from, count);
  if (storage & SIGNED) return width === 1 ? resize<i8>(to, from, count) : resize<i16>(to, from, count);
  return width === 1 ? resize<u8>(to, from, count) : resize<u16>(to, from, count);
}

/** Signed big-endian integers of `size` bytes, at most 16, to `width` 8 or 16. False if one does not fit. */
export function readBigEndian(to: usize, from: usize, count: u32, size: u32, width: u32): bool {
  // Bytes beyond the value's own get a negative place, which the shuffle turns into 0.
  const places = i8x16.sub(
    i8x16.splat(<i8>(size - 1)),
    i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
  );
  const beyond = i8x16.shr_s(places, 7);
  let lost: i64 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const at = from + index * size;
    const sign = v128.and(beyond, i8x16.splat(load<i8>(at) >> 7));
    const value = v128.or(i8x16.swizzle(v128.load(at), places), sign);
    if (width === 16) {
      v128.store(to + (index << 4), value);
    } else {
      const low = i64x2.extract_lane(value, 0);
      store<i64>(to + (index << 3), low);
      lost |= i64x2.extract_lane(value, 1) ^ (low >> 63);
    }
  }
  return lost === 0;
}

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

// The first two kernels append to a string column whose last offset lies at `offsets`, while its values stay within
// `room` bytes. They return how many strings they appended.

/** Each string in the input follows its 32-bit length. One that the input holds only part of is left. */
export function appendPlainStrings(
  offsets: usize,
  values: usize,
  room: u32,
  from: usize,
  fromEnd: usize,
  count: u32,
): u32 {
  let used = load<u32>(offsets);
  let input = from + 4;
  let at = offsets;
  for (const end = offsets + (count << 2); at < end && input <= fromEnd; at += 4) {
    const length = load<u32>(input - 4);
    if (length > min(<u32>(fromEnd - input), room - used)) break;
    // Most text is shorter than this, and a branch on its length would often be mispredicted.
    const output = values + used;
    v128.store(output, v128.load(input));
    v128.store(output, v128.load(input, 16), 16);
    v128.store(output, v128.load(input, 32), 32);
    if (length > 48) copyWithSlack(output + 48, input + 48, length - 48);
    input += length + 4;
    used += length;
    store<u32>(at, used, 4);
  }
  return <u32>(at - offsets) >> 2;
}

/** Every index must name an entry. */
export function appendDictionaryStrings(
  offsets: usize,
  values: usize,
  room: u32,
  entryOffsets: usize,
  entryValues: usize,
  indexes: usize,
  count: u32,
): u32 {
  let used = load<u32>(offsets);
  let done: u32 = 0;
  for (; done < count; done++) {
    const entry = entryOffsets + (load<u32>(indexes + (done << 2)) << 2);
    const length = lengthAt(entry);
    if (length > room - used) break;
    copyWithSlack(values + used, entryValues + load<u32>(entry), length);
    used += length;
    store<u32>(offsets + (done << 2), used, 4);
  }
  return done;
}

/** How many strings, up to `count`, are whole in the input. */
export function countPlainStrings(from: usize, fromEnd: usize, count: u32): u32 {
  let done: u32 = 0;
  for (let input = from + 4; done < count && input <= fromEnd; done++) {
    const length = load<u32>(input - 4);
    if (length > <u32>(fromEnd - input)) break;
    input += length + 4;
  }
  return done;
}

/** What `count` whole strings take in the input, with their lengths. */
export function plainStringsBytes(from: usize, count: u32): u32 {
  let input = from;
  for (let left = count; left > 0; left--) input += 4 + load<u32>(input);
  return <u32>(input - from);
}

/** Appends the offsets of `count` values that all have `width` bytes. */
export function appendEvenOffsets(offsets: usize, count: u32, width: u32): void {
  for (let at = offsets, end = offsets + (count << 2); at < end; at += 4)
    store<u32>(at, load<u32>(at) + width, 4);
}
