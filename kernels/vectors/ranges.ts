// Bounds on a column of integers, which are checked as it is stored, with no vector in between.
import { ROWS_PER_STEP } from "../layout/vectors";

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
