import { CHILD_BATCH, CHILD_FIRST, CHILD_PREFIX, CHILD_SIZE, CHILD_WIDTH } from "../layout/arrow-import";
import { ABSENT, COUNT_SIZE, PRESENT } from "../layout/nested";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bits";
import { copyWithSlack } from "../lib/bytes";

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
