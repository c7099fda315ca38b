import { compareByKeys } from "../lib/key-order";
import { batchOf, rowsOf, sliceAt, startOf } from "../lib/refs";

export function compareRows(keys: usize, batchA: usize, rowA: u32, batchB: usize, rowB: u32): i32 {
  return compareByKeys(keys, batchA, rowA, batchB, rowB);
}

/** In sorted rows from `start` to `end`, the first that comes after the bound, or is not before it. */
export function searchRows(
  keys: usize,
  batch: usize,
  start: u32,
  end: u32,
  boundBatch: usize,
  boundRow: u32,
  passEqual: bool,
): u32 {
  const stopAt = <i32>passEqual;
  // Runs that hardly overlap are common, and their searches end here.
  if (start === end || compareByKeys(keys, batch, start, boundBatch, boundRow) >= stopAt) return start;
  start++;
  while (start < end) {
    const middle = (start + end) >> 1;
    if (compareByKeys(keys, batch, middle, boundBatch, boundRow) < stopAt) start = middle + 1;
    else end = middle;
  }
  return start;
}

/** Whether no slice starts with a row that comes before the last of the slice before it. */
export function slicesFollow(keys: usize, slices: usize, sliceCount: u32): bool {
  for (let index: u32 = 1; index < sliceCount; index++) {
    const before = sliceAt(slices, index - 1);
    const after = sliceAt(slices, index);
    const last = startOf(before) + rowsOf(before) - 1;
    if (compareByKeys(keys, batchOf(before), last, batchOf(after), startOf(after)) > 0) return false;
  }
  return true;
}
