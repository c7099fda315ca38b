// Turns Arrow's lists, structs, unions and run ends into columns, in the nested encoding of layout/batch.ts.

import {
  CHILD_BATCH,
  CHILD_END,
  CHILD_FIRST,
  CHILD_PREFIX,
  CHILD_SIZE,
  CHILD_WIDTH,
  NO_CHILD,
} from "../layout/arrow";
import { ABSENT, COUNT_SIZE, PRESENT } from "../layout/batch";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { copyWithSlack, isValid } from "../lib/bytes";

// @inline
function loadOffset(offsets: usize, width: u32, row: u32): i64 {
  const at = offsets + row * width;
  return width === 4 ? <i64>load<i32>(at) : width === 8 ? load<i64>(at) : <i64>load<i16>(at);
}

/**
 * Says whether all the lists lie within `items` rows of their child. Leaves the first row that they use, and the
 * row after the last, as two floats at `range`. Only list views have `sizes`.
 */
export function findListRange(
  range: usize,
  offsets: usize,
  sizes: usize,
  width: u32,
  validity: usize,
  rows: u32,
  items: f64,
): bool {
  let first = <i64>items;
  let end: i64 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    const start = loadOffset(offsets, width, row);
    const count = sizes === 0 ? loadOffset(offsets, width, row + 1) - start : loadOffset(sizes, width, row);
    if (start < 0 || count < 0 || count > <i64>items - start) return false;
    if (count === 0 || !isValid(validity, row)) continue;
    first = min(first, start);
    end = max(end, start + count);
  }
  store<f64>(range, <f64>min(first, end));
  store<f64>(range, <f64>end, 8);
  return true;
}

/**
 * Turns type ids into the numbers of children, in place, and widens each child's range to the rows that are used.
 * Only dense unions have `offsets`. Says whether every id is known, and no offset negative.
 */
export function resolveUnionChoices(
  ids: usize,
  childOfId: usize,
  children: usize,
  validity: usize,
  rows: u32,
  offsets: usize,
): bool {
  for (let row: u32 = 0; row < rows; row++) {
    if (!isValid(validity, row)) continue;
    const index = <u32>load<u8>(childOfId + load<u8>(ids + row));
    const place = offsets === 0 ? row : load<u32>(offsets + (row << 2));
    if (index === NO_CHILD || <i32>place < 0) return false;
    store<u8>(ids + row, index);
    const child = children + index * CHILD_SIZE;
    store<u32>(child, min(load<u32>(child, CHILD_FIRST), place), CHILD_FIRST);
    store<u32>(child, max(load<u32>(child, CHILD_END), place + 1), CHILD_END);
  }
  return true;
}

/**
 * Gives each row from `start` on the number of its run, among `runs` whose ends are at `ends`. Returns how many
 * runs that takes, or 0 if their ends do not ascend or stop short.
 */
export function expandRunEnds(to: usize, ends: usize, width: u32, runs: u32, start: f64, rows: u32): u32 {
  let row: u32 = 0;
  for (let run: u32 = 0; run < runs; run++) {
    const end = loadOffset(ends, width, run);
    if (end <= <i64>start + row) return 0;
    for (const last = <u32>min(end - <i64>start, <i64>rows); row < last; row++)
      store<u32>(to + (row << 2), run);
    if (row === rows) return run + 1;
  }
  return 0;
}

// Each encoder fills the offsets and the bytes of a column of nested values. Given 0 for both, it only counts, and
// returns the most that the bytes take. Places in the output are 64-bit, since a count may pass what memory holds.

/** Adds `count` elements, from a child's row `start` on. Counting takes no time for each, and so ignores nulls. */
// @inline
function addElements(toOffsets: usize, end: u64, child: usize, start: u32, count: u32): u64 {
  const batch = load<u32>(child, CHILD_BATCH);
  const width = load<u32>(child, CHILD_WIDTH);
  const prefix = load<u32>(child, CHILD_PREFIX);
  const offsets = offsetsOf(batch, 0);
  const first = start - load<u32>(child, CHILD_FIRST);
  if (toOffsets === 0) {
    const offset = offsets + (first << 2);
    const bytes = width === 0 ? load<u32>(offset + (count << 2)) - load<u32>(offset) : 0;
    return end + <u64>count * (1 + width + prefix) + bytes;
  }
  const validity = validityOf(batch, 0);
  const values = valuesOf(batch, 0);
  let at = <usize>end;
  for (let row = first; row < first + count; row++) {
    if (!isValid(validity, row)) {
      store<u8>(at++, ABSENT);
      continue;
    }
    store<u8>(at++, PRESENT);
    if (width !== 0) {
      v128.store(at, v128.load(values + row * width));
      at += width;
      continue;
    }
    const length = lengthAt(offsets + (row << 2));
    store<u32>(at, length);
    copyWithSlack(at + prefix, values + load<u32>(offsets + (row << 2)), length);
    at += prefix + length;
  }
  return <u64>at;
}

// @inline
function endRow(toOffsets: usize, toBytes: usize, row: u32, end: u64): void {
  if (toOffsets !== 0) store<u32>(toOffsets + (row << 2), <u32>(end - toBytes), 4);
}

export function encodeArrowLists(
  toOffsets: usize,
  toBytes: usize,
  child: usize,
  validity: usize,
  rows: u32,
  offsets: usize,
  sizes: usize,
  width: u32,
): f64 {
  let end = <u64>toBytes;
  // The child's rows are few enough for the low halves of 64-bit offsets to tell them apart.
  for (let row: u32 = 0; row < rows; row++, offsets += width) {
    if (isValid(validity, row)) {
      const start = load<u32>(offsets);
      const count = sizes === 0 ? load<u32>(offsets + width) - start : load<u32>(sizes + row * width);
      if (toOffsets !== 0) store<u32>(<usize>end, count);
      end += COUNT_SIZE;
      if (count > 0) end = addElements(toOffsets, end, child, start, count);
    }
    endRow(toOffsets, toBytes, row, end);
  }
  return <f64>(end - toBytes);
}

export function encodeArrowStructs(
  toOffsets: usize,
  toBytes: usize,
  children: usize,
  validity: usize,
  rows: u32,
  childCount: u32,
): f64 {
  const last = children + childCount * CHILD_SIZE;
  let end = <u64>toBytes;
  if (toOffsets === 0) {
    for (let child = children; child < last; child += CHILD_SIZE)
      end = addElements(toOffsets, end, child, 0, rows);
    return <f64>end;
  }
  for (let row: u32 = 0; row < rows; row++) {
    if (isValid(validity, row)) {
      for (let child = children; child < last; child += CHILD_SIZE)
        end = addElements(toOffsets, end, child, row, 1);
    }
    endRow(toOffsets, toBytes, row, end);
  }
  return <f64>(end - toBytes);
}

export function encodeArrowUnions(
  toOffsets: usize,
  toBytes: usize,
  children: usize,
  validity: usize,
  rows: u32,
  choices: usize,
  offsets: usize,
): f64 {
  let end = <u64>toBytes;
  for (let row: u32 = 0; row < rows; row++) {
    if (isValid(validity, row)) {
      const index = <u32>load<u8>(choices + row);
      const place = offsets === 0 ? row : load<u32>(offsets + (row << 2));
      if (toOffsets !== 0) store<u8>(<usize>end, index);
      end = addElements(toOffsets, end + 1, children + index * CHILD_SIZE, place, 1);
    }
    endRow(toOffsets, toBytes, row, end);
  }
  return <f64>(end - toBytes);
}
