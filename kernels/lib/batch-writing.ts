// Lays out a batch's columns as `BatchBuilder` does.
import { COLUMN_OFFSETS, COLUMN_VALIDITY, COLUMN_VALUES } from "../layout/batch";
import { entryOf, offsetsOf, valuesOf } from "./batch";
import { bitmapBytes } from "./bits";

// @inline
export function pieceSize(bytes: u32): u32 {
  return (bytes + 15) & ~15;
}

/** Enters a column whose buffers start at `at`. Its `width` is 0 for strings. */
export function placeColumn(
  batch: usize,
  column: u32,
  at: usize,
  rows: u32,
  width: u32,
  hasNulls: bool,
): void {
  const entry = entryOf(batch, column);
  const validity = <u32>(at - batch);
  const offsets = validity + (hasNulls ? pieceSize(bitmapBytes(rows)) : 0);
  store<u32>(entry, hasNulls ? validity : 0, COLUMN_VALIDITY);
  store<u32>(entry, width === 0 ? offsets : 0, COLUMN_OFFSETS);
  store<u32>(entry, offsets + (width === 0 ? pieceSize((rows + 1) << 2) : 0), COLUMN_VALUES);
}

/** Where the next column starts. A column of strings must have its offsets. */
export function endOfColumn(batch: usize, column: u32, rows: u32, width: u32): usize {
  const bytes = width === 0 ? load<u32>(offsetsOf(batch, column) + (rows << 2)) : rows * width;
  return valuesOf(batch, column) + pieceSize(bytes);
}
