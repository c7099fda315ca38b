// Comparisons of vectors, in the order of lib/key-order.ts. See layout/vectors.ts.

import { BYTES, F64, I64, I128, SPAN_SIZE, WIDTH_MASK } from "../layout/batch";
import { ROWS_PER_STEP } from "../layout/vectors";
import { areSameBytes, compareBytes } from "../lib/bytes";
import { compareFixed } from "../lib/key-order";
import { allTrue, spanLength, spanStart } from "../lib/vectors";
import { lowAt, TWO_TO_THE_63, TWO_TO_THE_64 } from "../lib/wide";

/** Two rows of 64 bits. NaN equals itself, and is greater than every number. */
// @inline
function comparePair(a: usize, b: usize, isFloat: bool, asksLess: bool): v128 {
  const left = v128.load(a);
  const right = v128.load(b);
  if (!isFloat) return asksLess ? i64x2.lt_s(left, right) : i64x2.eq(left, right);
  if (asksLess) return v128.andnot(f64x2.eq(left, left), f64x2.ge(left, right));
  return v128.or(f64x2.eq(left, right), v128.and(f64x2.ne(left, left), f64x2.ne(right, right)));
}

// @inline
function compareFour(a: usize, b: usize, isFloat: bool, asksLess: bool): v128 {
  return i16x8.narrow_i32x4_s(
    comparePair(a, b, isFloat, asksLess),
    comparePair(a + 16, b + 16, isFloat, asksLess),
  );
}

// @inline
function compareEight(a: usize, b: usize, isFloat: bool, asksLess: bool): v128 {
  return i16x8.narrow_i32x4_s(
    compareFour(a, b, isFloat, asksLess),
    compareFour(a + 32, b + 32, isFloat, asksLess),
  );
}

/** Inlined with constant flags, so that each use is a loop of its own. */
// @inline
function compareWords(
  to: usize,
  a: usize,
  b: usize,
  isFloat: bool,
  asksLess: bool,
  flip: v128,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const at = row << 3;
    const first = compareEight(a + at, b + at, isFloat, asksLess);
    const masks = i8x16.narrow_i16x8_s(first, compareEight(a + at + 64, b + at + 64, isFloat, asksLess));
    v128.store(to + row, v128.xor(v128.and(masks, allTrue()), flip));
  }
}

// @inline
function orderOf(form: u32, a: usize, b: usize): i32 {
  if (form === I64) return <i32>(load<i64>(a) > load<i64>(b)) - <i32>(load<i64>(a) < load<i64>(b));
  if (form !== BYTES) return compareFixed(form, a, b);
  return compareBytes(spanStart(a, 0), spanLength(a, 0), spanStart(b, 0), spanLength(b, 0));
}

function equalSpans(to: usize, a: usize, b: usize, negates: bool, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const length = spanLength(a, row);
    const isEqual =
      length === spanLength(b, row) && areSameBytes(spanStart(a, row), spanStart(b, row), length);
    store<u8>(to + row, <u32>(isEqual !== negates));
  }
}

/** Whether `a` is less than `b`, or else equal to it. With `negates`, whether it is not. */
export function compareVectors(
  to: usize,
  a: usize,
  b: usize,
  form: u32,
  asksLess: bool,
  negates: bool,
  rows: u32,
): void {
  const flip = i8x16.splat(<i8>negates);
  if (form === I64 && asksLess) compareWords(to, a, b, false, true, flip, rows);
  else if (form === I64) compareWords(to, a, b, false, false, flip, rows);
  else if (form === F64 && asksLess) compareWords(to, a, b, true, true, flip, rows);
  else if (form === F64) compareWords(to, a, b, true, false, flip, rows);
  else if (form === BYTES && !asksLess) equalSpans(to, a, b, negates, rows);
  else {
    const width = form === BYTES ? SPAN_SIZE : form & WIDTH_MASK;
    for (let row: u32 = 0; row < rows; row++) {
      const order = orderOf(form, a + row * width, b + row * width);
      store<u8>(to + row, <u32>((asksLess ? order < 0 : order === 0) !== negates));
    }
  }
}

/** Whether each value is among `count` sorted ones, of which there is at least one. `places`, unless 0, takes where. */
export function findInSorted(
  to: usize,
  places: usize,
  from: usize,
  form: u32,
  sorted: usize,
  count: u32,
  rows: u32,
): void {
  const width = form & WIDTH_MASK;
  for (let row: u32 = 0; row < rows; row++, from += width) {
    let first = sorted;
    for (let left = count; left > 1; left -= left >> 1) {
      const middle = first + (left >> 1) * width;
      first = select<usize>(first, middle, orderOf(form, from, middle) < 0);
    }
    store<u8>(to + row, <u32>(orderOf(form, from, first) === 0));
    if (places !== 0) store<u64>(places + (row << 3), <u32>(first - sorted) >> ctz<u32>(width));
  }
}

/** As `findInSorted`, for strings that lie end to end after their `count + 1` offsets. */
export function findInSortedStrings(
  to: usize,
  places: usize,
  spans: usize,
  offsets: usize,
  count: u32,
  rows: u32,
): void {
  const bytes = offsets + ((count + 1) << 2);
  for (let row: u32 = 0; row < rows; row++) {
    let order: i32 = 1;
    let middle: u32 = 0;
    for (let low: u32 = 0, high = count; low < high && order !== 0; ) {
      middle = (low + high) >> 1;
      const start = load<u32>(offsets + (middle << 2));
      const length = load<u32>(offsets + (middle << 2), 4) - start;
      order = compareBytes(spanStart(spans, row), spanLength(spans, row), bytes + start, length);
      if (order < 0) high = middle;
      else low = middle + 1;
    }
    store<u8>(to + row, <u32>(order === 0));
    if (places !== 0) store<u64>(places + (row << 3), middle);
  }
}

/** -1, 0 or 1 as each int64 or uint64 is below, at or above its float. Rounding the integer would not tell. */
export function orderAgainstFloats(to: usize, integers: usize, form: u32, floats: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++, integers += form & WIDTH_MASK) {
    const word = lowAt(integers);
    const float = load<f64>(floats + (row << 3));
    const rounded = form === I128 ? <f64>word : <f64>(<i64>word);
    let order: i64 = rounded > float ? 1 : -1;
    if (rounded === float && float < (form === I128 ? TWO_TO_THE_64 : TWO_TO_THE_63)) {
      // They are so near that the difference of their words has the right sign.
      const difference = <i64>(word - (form === I128 ? <u64>float : <u64>(<i64>float)));
      order = <i64>(difference > 0) - <i64>(difference < 0);
    }
    store<i64>(to + (row << 3), order);
  }
}

// Bounds on a column of integers, which are checked as it is stored, with no vector in between.

/** Whether each of four values is outside the range. Below `least` it wraps around, and so is above `span` too. */
// @inline
function fourOutside(at: usize, width: u32, least: i64, span: u64): v128 {
  if (width === 4)
    return i32x4.gt_u(i32x4.sub(v128.load(at), i32x4.splat(<i32>least)), i32x4.splat(<i32>span));
  // There is no unsigned comparison of 64 bits, so both sides are moved by half their range.
  const start = i64x2.splat(least + i64.MIN_VALUE);
  const end = i64x2.splat(<i64>span + i64.MIN_VALUE);
  const first = i64x2.gt_s(i64x2.sub(v128.load(at), start), end);
  return i16x8.narrow_i32x4_s(first, i64x2.gt_s(i64x2.sub(v128.load(at, 16), start), end));
}

// @inline
function eightOutside(at: usize, width: u32, least: i64, span: u64): v128 {
  return i16x8.narrow_i32x4_s(
    fourOutside(at, width, least, span),
    fourOutside(at + 4 * width, width, least, span),
  );
}

// @inline
function clearOutside(bools: usize, values: usize, width: u32, least: i64, span: u64, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP, values += ROWS_PER_STEP * width) {
    const first = eightOutside(values, width, least, span);
    const outside = i8x16.narrow_i16x8_s(first, eightOutside(values + 8 * width, width, least, span));
    v128.store(bools + row, v128.andnot(v128.load(bools + row), outside));
  }
}

/** Makes false each row whose integer, of 4 or 8 bytes, is not from `least` to `least + span`. */
export function keepInRange(bools: usize, values: usize, width: u32, least: i64, span: u64, rows: u32): void {
  if (width === 4) clearOutside(bools, values, 4, least, span, rows);
  else clearOutside(bools, values, 8, least, span, rows);
}
