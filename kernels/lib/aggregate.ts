// What the kernels of aggregates and windows share: reading numbers of any storage, folds, and quantiles.

import { ABSENT, BYTES, COUNT_SIZE, F32, FLOATING, I64, I128, SIGNED, WIDTH_MASK } from "../layout/batch";
import { AS_DECIMAL, AS_FLOAT, BY_WHOLE } from "../layout/operators";
import { lengthAt } from "./batch";
import { compareBytes, spareBits } from "./bytes";
import { bytesOfRef, compareFixed, compareRefs, offsetOfRef } from "./key-order";
import { TWO_TO_THE_64 } from "./wide";

// An integer of any storage, read as the two halves of a signed 128-bit number.

/** The two halves of 10^38, the first number that 38 digits cannot hold. */
const DECIMAL_LIMIT_HIGH: u64 = 0x4b3b4ca85a86c47a;
const DECIMAL_LIMIT_LOW: u64 = 0x098a224000000000;

// @inline
export function lowHalfAt(storage: u32, value: usize): u64 {
  const spare = storage === I128 ? 0 : spareBits(storage);
  const raised = load<u64>(value) << spare;
  return storage & SIGNED ? <u64>(<i64>raised >> <i64>spare) : raised >> spare;
}

// @inline
export function highHalfAt(storage: u32, value: usize): i64 {
  if (storage === I128) return load<i64>(value, 8);
  return storage & SIGNED ? <i64>lowHalfAt(storage, value) >> 63 : 0;
}

/** The low half is taken as signed and lends its sign, or a small negative number would be lost. */
// @inline
function halvesToFloat(high: i64, low: u64): f64 {
  return <f64>(high + <i64>(low >> 63)) * TWO_TO_THE_64 + <f64>(<i64>low);
}

/** Any number, as the nearest float. */
// @inline
export function floatAt(storage: u32, value: usize): f64 {
  if (storage & FLOATING) return storage === F32 ? <f64>load<f32>(value) : load<f64>(value);
  const high = highHalfAt(storage, value);
  const low = lowHalfAt(storage, value);
  return high === 0 ? <f64>low : halvesToFloat(high, low);
}

// @inline
export function fitsDecimal(high: u64, low: u64): bool {
  const negative = <i64>high < 0;
  const magnitudeLow = negative ? 0 - low : low;
  const magnitudeHigh = negative ? ~high + <u64>(low === 0) : high;
  return magnitudeHigh === DECIMAL_LIMIT_HIGH
    ? magnitudeLow < DECIMAL_LIMIT_LOW
    : magnitudeHigh < DECIMAL_LIMIT_HIGH;
}

/** This many bits of a bitmap can be read as one word, wherever they begin. */
export const BITS_PER_LOAD: u32 = 56;

/** The first of the `count` bits from `bit` on. Without a bitmap, all are set. */
// @inline
export function validBits(validity: usize, bit: u32, count: u32): u64 {
  const word = validity === 0 ? u64.MAX_VALUE : load<u64>(validity + (bit >> 3)) >> <u64>(bit & 7);
  return word & (((<u64>1) << (<u64>min(count, BITS_PER_LOAD))) - 1);
}

/** An origin is a float64 or a 128-bit integer. */
// @inline
export function originAt(origins: usize, storage: u32, group: u32): usize {
  return origins + (group << (storage & FLOATING ? 3 : 4));
}

// @inline
export function setOrigin(origin: usize, storage: u32, value: usize): void {
  if (storage & FLOATING) {
    store<f64>(origin, floatAt(storage, value));
  } else {
    store<u64>(origin, lowHalfAt(storage, value));
    store<i64>(origin, highHalfAt(storage, value), 8);
  }
}

// @inline
export function distanceFrom(origin: usize, storage: u32, value: usize): f64 {
  if (storage & FLOATING) return floatAt(storage, value) - load<f64>(origin);
  const low = lowHalfAt(storage, value);
  const lowDistance = <i64>(low - load<u64>(origin));
  if ((storage & WIDTH_MASK) < 8) return <f64>lowDistance;
  // The low half is taken as signed, and lends its sign.
  const high = highHalfAt(storage, value) - <i64>(low < load<u64>(origin)) + <i64>(lowDistance < 0);
  const originHigh = load<i64>(origin, 8);
  if (high === originHigh) return <f64>lowDistance;
  // Across zero the difference may not fit, but then no digits cancel.
  const highDistance = (high ^ originHigh) < 0 ? <f64>high - <f64>originHigh : <f64>(high - originHigh);
  return highDistance * TWO_TO_THE_64 + <f64>lowDistance;
}

/** Above 0 if a pick prefers the first string. A struct whose first member is null is the last choice. */
// @inline
export function preference(a: usize, aLength: u32, b: usize, bLength: u32, direction: i32, by: i32): i32 {
  if (by === BY_WHOLE) return compareBytes(a, aLength, b, bLength) * direction;
  if (load<u8>(a) === ABSENT || load<u8>(b) === ABSENT) return <i32>load<u8>(a) - <i32>load<u8>(b);
  if (by === I64) return compareFixed(I64, a + 1, b + 1) * direction;
  if (by !== BYTES) return compareFixed(by, a + 1, b + 1) * direction;
  return compareBytes(a + 1 + COUNT_SIZE, load<u32>(a, 1), b + 1 + COUNT_SIZE, load<u32>(b, 1)) * direction;
}

/** The same for two rows of any storage. */
// @inline
export function preferenceOfRefs(
  sources: usize,
  rowBits: u32,
  storage: u32,
  a: u32,
  b: u32,
  direction: i32,
  by: i32,
): i32 {
  if (storage !== BYTES) return compareRefs(sources, rowBits, storage, a, b) * direction;
  const offsetA = offsetOfRef(sources, rowBits, a);
  const offsetB = offsetOfRef(sources, rowBits, b);
  const bytesA = bytesOfRef(sources, rowBits, a, offsetA);
  const bytesB = bytesOfRef(sources, rowBits, b, offsetB);
  return preference(bytesA, lengthAt(offsetA), bytesB, lengthAt(offsetB), direction, by);
}

/**
 * The groups that have rows in one batch of values. A group's rows are counted from the start of that batch,
 * so the first group may begin below 0 and the last may end beyond `rows`.
 */
@unmanaged
export class FoldCursor {
  begin: i64 = 0;
  rows: i64 = 0;
  firstGroup: u32 = 0;
  endGroup: u32 = 0;
  /** 64 bits for each group: the number of its rows, and of the values among them that matter. */
  sizes: usize = 0;
  counts: usize = 0;

  /** The column that is folded. */
  storage: u32 = 0;
  validity: usize = 0;
  offsets: usize = 0;
  values: usize = 0;

  /** The results. While one of any length is being written, the next group's offset is its end so far. */
  toOffsets: usize = 0;
  toValues: usize = 0;
}

// @inline
export function countAt(counts: usize, group: u32): i64 {
  return load<i64>(counts + (group << 3));
}

/** Where the group's result goes on. */
// @inline
export function resumeResult(cursor: FoldCursor, group: u32, begin: i64): usize {
  return cursor.toValues + load<u32>(cursor.toOffsets + ((group + <u32>(begin < 0)) << 2));
}

// @inline
export function pauseResult(cursor: FoldCursor, group: u32, at: usize): void {
  store<u32>(cursor.toOffsets + (group << 2), at - cursor.toValues, 4);
}

/** Copies no byte too many, since other results lie close behind. Gives the address after the copy. */
// @inline
export function append(to: usize, from: usize, length: u32): usize {
  if (length > 32) {
    memory.copy(to, from, length);
  } else if (length >= 16) {
    v128.store(to, v128.load(from));
    v128.store(to + length - 16, v128.load(from + length - 16));
  } else if (length >= 8) {
    store<u64>(to, load<u64>(from));
    store<u64>(to + length - 8, load<u64>(from + length - 8));
  } else if (length >= 4) {
    store<u32>(to, load<u32>(from));
    store<u32>(to + length - 4, load<u32>(from + length - 4));
  } else {
    for (let at: u32 = 0; at < length; at++) store<u8>(to + at, load<u8>(from + at));
  }
  return to + length;
}

// Where a quantile lies among sorted values. A fraction with few digits has a `denominator`, and all that follows
// from it is exact.

/** Above every decimal and below 2^127, by far more than a float can be off. */
const BEYOND_DECIMALS: f64 = 1.5e38;

/** `number` times the fraction, rounded down. `numerator` and `denominator` fit 32 bits. */
// @inline
function timesFraction(number: u64, numerator: u64, denominator: u64): u64 {
  return (number / denominator) * numerator + ((number % denominator) * numerator) / denominator;
}

/** What that rounding left over, in parts of the denominator. */
// @inline
function leftOver(number: u64, numerator: u64, denominator: u64): u64 {
  return ((number % denominator) * numerator) % denominator;
}

// @inline
function highHalfOfProduct(storage: u32, value: usize, factor: u64): u64 {
  const low = lowHalfAt(storage, value);
  const carried = ((low >> 32) * factor + (((low & 0xffffffff) * factor) >> 32)) >> 32;
  return <u64>highHalfAt(storage, value) * factor + carried;
}

/** The products may wrap around, since a float tells whether their sum does. */
function weighDecimals(
  to: usize,
  width: u32,
  storage: u32,
  a: usize,
  partsA: u64,
  b: usize,
  partsB: u64,
): bool {
  const lowA = lowHalfAt(storage, a) * partsA;
  const low = lowA + lowHalfAt(storage, b) * partsB;
  store<u64>(to, low);
  if (width === 8) return true;
  const high =
    highHalfOfProduct(storage, a, partsA) + highHalfOfProduct(storage, b, partsB) + <u64>(low < lowA);
  store<u64>(to, high, 8);
  const estimate = floatAt(storage, a) * <f64>partsA + floatAt(storage, b) * <f64>partsB;
  return abs(estimate) < BEYOND_DECIMALS && fitsDecimal(high, low);
}

function weighTicks(to: usize, a: i64, b: i64, unit: i64, weight: f64, parts: u64, denominator: u64): bool {
  if (unit > 1 && (a < i64.MIN_VALUE / unit || b > i64.MAX_VALUE / unit)) return false;
  const gap = <u64>(b * unit - a * unit);
  const step =
    denominator === 0
      ? min(<u64>nearest(<f64>gap * weight), gap)
      : timesFraction(gap, parts, denominator) + <u64>(2 * leftOver(gap, parts, denominator) >= denominator);
  store<i64>(to, a * unit + <i64>step);
  return true;
}

// @inline
function numeratorOf(fraction: f64, denominator: u64): u64 {
  return <u64>nearest(abs(fraction) * <f64>denominator);
}

/** The first value that has at least the fraction of all at or before it. A negative fraction counts from the top. */
export function discreteRank(count: u64, fraction: f64, denominator: u64): i64 {
  const numerator = numeratorOf(fraction, denominator);
  const covered =
    denominator === 0
      ? <u64>ceil(<f64>count * abs(fraction))
      : timesFraction(count, numerator, denominator) + <u64>(leftOver(count, numerator, denominator) > 0);
  const place = <i64>max<u64>(covered, 1);
  return fraction < 0 && count > 0 ? <i64>count - place : place - 1;
}

/** The rank of the value at or before the point. `last` is that of the greatest. */
export function lowerRank(last: u64, fraction: f64, denominator: u64): u64 {
  if (denominator === 0) return <u64>(<f64>last * fraction);
  return timesFraction(last, numeratorOf(fraction, denominator), denominator);
}

/** How far the point lies from there towards the next value. */
export function upperWeight(last: u64, fraction: f64, denominator: u64): f64 {
  if (denominator === 0) return <f64>last * fraction - floor(<f64>last * fraction);
  return <f64>leftOver(last, numeratorOf(fraction, denominator), denominator) / <f64>denominator;
}

/** Writes the point in `width` bytes, in one of the forms in layout/operators.ts. False if it does not fit. */
export function interpolate(
  to: usize,
  width: u32,
  storage: u32,
  lower: usize,
  upper: usize,
  weight: f64,
  denominator: u64,
  form: u32,
  unit: f64,
): bool {
  if (form === AS_FLOAT) {
    const a = floatAt(storage, lower);
    const b = floatAt(storage, upper);
    // Adding 0 makes -0 into 0, or the order of the rows would show.
    store<f64>(to, (a === b ? a : a * (1 - weight) + b * weight) / unit + 0);
    return true;
  }
  const parts = numeratorOf(weight, denominator);
  if (form === AS_DECIMAL) return weighDecimals(to, width, storage, lower, denominator - parts, upper, parts);
  const a = <i64>lowHalfAt(storage, lower);
  return weighTicks(to, a, <i64>lowHalfAt(storage, upper), <i64>unit, weight, parts, denominator);
}
