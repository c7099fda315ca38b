// A group's values come sorted, with the nulls last, and their count is known. So a quantile only has to wait
// for one or two of them. A fraction with few digits has a `denominator`, and all that follows from it is exact.
import { AS_DECIMAL, AS_FLOAT, AS_IT_IS } from "../layout/fold";
import { BYTES, WIDTH_MASK } from "../layout/storage";
import { fitsDecimal, floatAt, highHalfAt, lowHalfAt } from "../lib/aggregate/numbers";
import { append, countAt, pauseResult, resumeResult, Stretch } from "../lib/aggregate/stretch";
import { lengthAt } from "../lib/batch";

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

/** The first value that has at least the fraction of all at or before it. A negative fraction counts from the top. */
function pickValues(stretch: Stretch, signed: f64, numerator: u64, denominator: u64): void {
  const fraction = abs(signed);
  const width = stretch.storage & WIDTH_MASK;
  let begin = stretch.begin;
  for (let group = stretch.firstGroup; group < stretch.endGroup; group++) {
    const count = <u64>countAt(stretch.counts, group);
    const covered =
      denominator === 0
        ? <u64>ceil(<f64>count * fraction)
        : timesFraction(count, numerator, denominator) + <u64>(leftOver(count, numerator, denominator) > 0);
    const place = <i64>max<u64>(covered, 1);
    const row = begin + (signed < 0 && count > 0 ? <i64>count - place : place - 1);
    const isHere = row >= 0 && row < stretch.rows;
    if (stretch.storage === BYTES) {
      const at = resumeResult(stretch, group, begin);
      const offset = stretch.offsets + ((<u32>row) << 2);
      pauseResult(
        stretch,
        group,
        isHere ? append(at, stretch.values + load<u32>(offset), lengthAt(offset)) : at,
      );
    } else if (isHere) {
      append(stretch.toValues + group * width, stretch.values + <u32>row * width, width);
    }
    begin += countAt(stretch.sizes, group);
  }
}

/** Writes results of `width` bytes in one of the forms in layout/fold.ts. False if one does not fit. */
export function foldQuantiles(
  address: usize,
  lower: usize,
  fraction: f64,
  denominator: u32,
  form: u32,
  unit: f64,
  width: u32,
): bool {
  const stretch = changetype<Stretch>(address);
  const numerator = <u64>nearest(abs(fraction) * <f64>denominator);
  if (form === AS_IT_IS) {
    pickValues(stretch, fraction, numerator, denominator);
    return true;
  }
  const storage = stretch.storage;
  let end = stretch.begin;
  for (let group = stretch.firstGroup; group < stretch.endGroup; group++) {
    const begin = end;
    end += countAt(stretch.sizes, group);
    if (countAt(stretch.counts, group) === 0) continue;
    const last = <u64>countAt(stretch.counts, group) - 1;
    const isExact = denominator !== 0;
    const rank = isExact ? timesFraction(last, numerator, denominator) : <u64>(<f64>last * fraction);
    const parts = isExact ? leftOver(last, numerator, denominator) : 0;
    const weight = isExact ? <f64>parts / <f64>denominator : <f64>last * fraction - <f64>rank;

    let row = begin + <i64>rank;
    if (<u64>row < <u64>stretch.rows)
      v128.store(lower, v128.load(stretch.values + <u32>row * (storage & WIDTH_MASK)));
    row += <i64>(weight > 0);
    if (<u64>row >= <u64>stretch.rows) continue;
    const upper = stretch.values + <u32>row * (storage & WIDTH_MASK);
    const to = stretch.toValues + group * width;
    if (form === AS_FLOAT) {
      const a = floatAt(storage, lower);
      const b = floatAt(storage, upper);
      // Adding 0 makes -0 into 0, or the order of the rows would show.
      store<f64>(to, (a === b ? a : a * (1 - weight) + b * weight) / unit + 0);
    } else if (form === AS_DECIMAL) {
      if (!weighDecimals(to, width, storage, lower, <u64>denominator - parts, upper, parts)) return false;
    } else {
      const a = <i64>lowHalfAt(storage, lower);
      if (!weighTicks(to, a, <i64>lowHalfAt(storage, upper), <i64>unit, weight, parts, denominator))
        return false;
    }
  }
  return true;
}
