// Keeps the first rows of each group, among rows that are sorted by their group's keys.
import { BYTES, WIDTH_MASK } from "../layout/storage";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { getBit } from "../lib/bits";
import { commonPrefix } from "../lib/bytes";
import { compareFixed } from "../lib/key-order";
import { bytesOfRef, isValidRef, offsetOfRef, valueOfRef } from "../lib/refs";

// `starts` has a byte for each row, which is set where the row differs from the one before it.

// @inline
function markStart(start: usize, differs: bool): void {
  store<u8>(start, load<u8>(start) | <u8>differs);
}

function markStringChanges(starts: usize, sources: usize, rowBits: u32, refs: usize, count: u32): void {
  let lastBytes: usize = 0;
  let lastLength = u32.MAX_VALUE;
  for (let row: u32 = 0; row < count; row++) {
    const ref = load<u32>(refs + (row << 2));
    const offset = offsetOfRef(sources, rowBits, ref);
    const bytes = bytesOfRef(sources, rowBits, ref, offset);
    const length = lengthAt(offset);
    markStart(starts + row, length !== lastLength || commonPrefix(lastBytes, bytes, length) < length);
    lastBytes = bytes;
    lastLength = length;
  }
}

/** Marks the rows where the visited column's value changes. */
export function markValueChanges(
  starts: usize,
  sources: usize,
  rowBits: u32,
  refs: usize,
  count: u32,
  storage: u32,
): void {
  if (storage === BYTES) {
    markStringChanges(starts, sources, rowBits, refs, count);
    return;
  }
  const width = storage & WIDTH_MASK;
  let last = valueOfRef(sources, rowBits, load<u32>(refs), width);
  for (let row: u32 = 1; row < count; row++) {
    const value = valueOfRef(sources, rowBits, load<u32>(refs + (row << 2)), width);
    markStart(starts + row, compareFixed(storage, last, value) !== 0);
    last = value;
  }
}

/** Marks the rows where the visited column's nulls begin or end. */
export function markNullChanges(starts: usize, sources: usize, rowBits: u32, refs: usize, count: u32): void {
  let wasValid = false;
  for (let row: u32 = 0; row < count; row++) {
    const valid = isValidRef(sources, rowBits, load<u32>(refs + (row << 2)));
    markStart(starts + row, valid !== wasValid);
    wasValid = valid;
  }
}

/** Moves the refs of each group's first `quota` rows to the front, and says how many those are. */
export function keepGroupHeads(refs: usize, starts: usize, count: u32, quota: u32): u32 {
  let kept: u32 = 0;
  let place: u32 = 0;
  for (let row: u32 = 0; row < count; row++, place++) {
    place = select<u32>(0, place, load<u8>(starts + row));
    store<u32>(refs + (kept << 2), load<u32>(refs + (row << 2)));
    kept += <u32>(place < quota);
  }
  return kept;
}

/** Closes a column of `rows` rows up over those from `start` to `end`. Its `width` is 0 for strings. */
export function closeUpRows(batch: usize, column: u32, width: u32, start: u32, end: u32, rows: u32): void {
  const validity = validityOf(batch, column);
  for (let to = start, from = end; validity !== 0 && from < rows; to++, from++) {
    const byte = validity + (to >> 3);
    store<u8>(byte, (<u32>load<u8>(byte) & ~(1 << (to & 7))) | (getBit(validity, from) << (to & 7)));
  }
  const values = valuesOf(batch, column);
  if (width !== 0) {
    memory.copy(values + start * width, values + end * width, (rows - end) * width);
    return;
  }
  const offsets = offsetsOf(batch, column);
  const gapStart = load<u32>(offsets + (start << 2));
  const gapEnd = load<u32>(offsets + (end << 2));
  memory.copy(values + gapStart, values + gapEnd, load<u32>(offsets + (rows << 2)) - gapEnd);
  for (let to = start, from = end; from <= rows; to++, from++) {
    store<u32>(offsets + (to << 2), load<u32>(offsets + (from << 2)) - (gapEnd - gapStart));
  }
}
