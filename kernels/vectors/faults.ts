// Telling which faults count. See `MARK_REACHED` in layout/vectors.ts.
import {
  MARK_REACHED,
  ROWS_PER_STEP,
  STATE_FAULTS,
  WHERE_ANY,
  WHERE_NOT_FALSE,
  WHERE_NULL,
  WHERE_TRUE,
} from "../layout/vectors";
import { allTrue, validAt } from "../lib/vectors/bools";

/** Makes a step's marks of the faults that it left in the state. A null has none. False if there are none at all. */
export function markValidFaults(marks: usize, state: usize, validity: usize, rows: u32): bool {
  let any = i8x16.splat(0);
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const faults = v128.and(v128.load(state + row, STATE_FAULTS), i8x16.neg(validAt(validity, row)));
    v128.store(marks + row, faults);
    any = v128.or(any, faults);
  }
  return v128.any_true(any);
}

/** `MARK_REACHED` for each of sixteen rows that is as a `WHERE_` says. */
// @inline
function reachedWhere(where: u32, values: usize, validity: usize, row: u32): v128 {
  let bools = allTrue();
  if (where !== WHERE_ANY) {
    bools = validAt(validity, row);
    if (where === WHERE_NOT_FALSE) bools = v128.andnot(bools, v128.load(values + row));
    else if (where !== WHERE_NULL) bools = v128.and(bools, v128.load(values + row));
    if (where !== WHERE_TRUE) bools = v128.xor(bools, allTrue());
  }
  return v128.and(i8x16.neg(bools), i8x16.splat(<i8>MARK_REACHED));
}

/** Adds to `marks` the rows that are reached in `from`, and are as `where` says. */
export function addReached(
  marks: usize,
  from: usize,
  where: u32,
  values: usize,
  validity: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const reached = v128.and(v128.load(from + row), reachedWhere(where, values, validity, row));
    v128.store(marks + row, v128.or(v128.load(marks + row), reached));
  }
}

/** Leaves reached only the rows that are as `where` says. */
export function keepReached(marks: usize, where: u32, values: usize, validity: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP)
    v128.store(marks + row, v128.and(v128.load(marks + row), reachedWhere(where, values, validity, row)));
}

/** The first row that has a fault and is reached; otherwise at least `rows`. */
export function firstReachedFault(marks: usize, rows: u32): u32 {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const found = i8x16.bitmask(i8x16.gt_u(v128.load(marks + row), i8x16.splat(<i8>MARK_REACHED)));
    if (found !== 0) return row + ctz(found);
  }
  return rows;
}
