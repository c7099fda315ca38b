// Where a quantile lies among sorted values. A fraction with few digits has a `denominator`, and all that follows
// from it is exact.
import { AS_DECIMAL, AS_FLOAT } from "../../layout/fold";
import { fitsDecimal, floatAt, highHalfAt, lowHalfAt } from "./numbers";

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

/** Writes the point in `width` bytes, in one of the forms in layout/fold.ts. False if it does not fit. */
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
