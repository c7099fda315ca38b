// Casts that neither read nor write text. See layout/vectors.ts.

import { isUtf8 } from "../batches/utf8";
import {
  FAULT_MALFORMED,
  FAULT_OVERFLOW,
  ROWS_PER_STEP,
  STATE_FAULTS,
  STATE_HAS_FAULTS,
} from "../layout/vectors";
import { fitsFloat, TWO_TO_THE_63, TWO_TO_THE_64 } from "../lib/floats";
import { allTrue } from "../lib/vectors/bools";
import { markFault, spanLength, spanStart } from "../lib/vectors/state";
import { highAt, lowAt, storeWide, WIDE_SIZE } from "../lib/wide";

/** To int64, or to uint64 if `width` is wide. Half-way goes to the even one, unless a fraction is a fault. */
export function floatsToIntegers(
  state: usize,
  to: usize,
  width: u32,
  from: usize,
  mustBeWhole: bool,
  rows: u32,
): void {
  const least = width === WIDE_SIZE ? 0 : -TWO_TO_THE_63;
  for (let row: u32 = 0; row < rows; row++, to += width) {
    const value = load<f64>(from + (row << 3));
    const whole = nearest(value);
    if (!(whole >= least && whole < least + TWO_TO_THE_64)) markFault(state, row, FAULT_OVERFLOW);
    else if (mustBeWhole && whole !== value) markFault(state, row, FAULT_MALFORMED);
    else if (width === WIDE_SIZE) storeWide(to, <u64>whole, 0);
    else store<i64>(to, <i64>whole);
  }
}

export function floatsToSingles(state: usize, to: usize, from: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const value = load<f64>(from + (row << 3));
    const single = <f32>value;
    store<f64>(to + (row << 3), single);
    if (abs(value) <= f64.MAX_VALUE && abs(single) > f32.MAX_VALUE) markFault(state, row, FAULT_OVERFLOW);
  }
}

/** From int64 or uint64. By way of a float64 they would be rounded twice. */
export function integersToSingles(to: usize, from: usize, width: u32, rows: u32): void {
  for (const end = to + (rows << 3); to < end; to += 8, from += width)
    store<f64>(to, highAt(from, width) < 0 ? <f32>load<i64>(from) : <f32>lowAt(from));
}

/** Marks the integers that no float64 is. */
export function checkFitFloats(state: usize, integers: usize, width: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++, integers += width)
    if (!fitsFloat(lowAt(integers), highAt(integers, width))) markFault(state, row, FAULT_OVERFLOW);
}

/** Each must be `length` bytes long, or UTF-8 if that is 0. */
export function checkSpans(state: usize, spans: usize, length: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const found = spanLength(spans, row);
    if (length === 0 ? !isUtf8(spanStart(spans, row), found) : found !== length)
      markFault(state, row, FAULT_MALFORMED);
  }
}

/** The rows with a fault become null, and the evaluator forgets their faults. False if there are none. */
export function faultsToNulls(state: usize, validity: usize, rows: u32): bool {
  if (load<u32>(state, STATE_HAS_FAULTS) === 0) return false;
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP)
    v128.store(validity + row, i8x16.sub_sat_u(allTrue(), v128.load(state + row, STATE_FAULTS)));
  return true;
}
