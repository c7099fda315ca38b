import {
  MALFORMED,
  MAX_INLINE_BYTES,
  VIEW_BUFFER,
  VIEW_INLINE,
  VIEW_LENGTH,
  VIEW_OFFSET,
  VIEW_SIZE,
} from "../layout/arrow-import";
import { isValid } from "../lib/bits";

/** After this many views in a row that lie elsewhere, the rest most likely do too. */
const MOST_MISSES: u32 = 256;

/** The total length of the strings, or `MALFORMED` if one is negative. Empties the views of nulls. */
export function measureViews(views: usize, validity: usize, rows: u32): f64 {
  let bytes: i64 = 0;
  for (let row: u32 = 0; row < rows; row++, views += VIEW_SIZE) {
    if (!isValid(validity, row)) store<u32>(views, 0, VIEW_LENGTH);
    const length = load<i32>(views, VIEW_LENGTH);
    if (length < 0) return MALFORMED;
    bytes += length;
  }
  return <f64>bytes;
}

/** Fills in the offsets, whose first is set, and copies the strings that lie in their views. */
export function placeViews(toOffsets: usize, toBytes: usize, views: usize, rows: u32): void {
  let end: u32 = 0;
  for (let row: u32 = 0; row < rows; row++, views += VIEW_SIZE) {
    v128.store(toBytes + end, v128.load(views, VIEW_INLINE));
    end += load<u32>(views, VIEW_LENGTH);
    store<u32>(toOffsets + (row << 2), end, 4);
  }
}

/** The first row from `row` on whose string has yet to be copied, or `rows`. */
export function nextLongView(views: usize, row: u32, rows: u32): u32 {
  while (row < rows && load<i32>(views + row * VIEW_SIZE, VIEW_LENGTH) <= MAX_INLINE_BYTES) row++;
  return row;
}

/** Writes no byte too many, since the next string may be there already. */
// @inline
function copyLong(to: usize, from: usize, length: u32): void {
  if (length > 128) {
    memory.copy(to, from, length);
    return;
  }
  for (let done: u32 = 0; done + 8 < length; done += 8) store<u64>(to + done, load<u64>(from + done));
  store<u64>(to + length - 8, load<u64>(from + length - 8));
}

/**
 * Copies the strings that lie in `window`, which holds `size` bytes from `start` on of one data buffer, and empties
 * their views. Returns how many.
 */
export function copyViewsFrom(
  toOffsets: usize,
  toBytes: usize,
  views: usize,
  rows: u32,
  buffer: u32,
  window: usize,
  start: u32,
  size: u32,
): u32 {
  let copied: u32 = 0;
  for (let row: u32 = 0, misses: u32 = 0; row < rows && misses < MOST_MISSES; row++, views += VIEW_SIZE) {
    const length = load<u32>(views, VIEW_LENGTH);
    if (length <= <u32>MAX_INLINE_BYTES) continue;
    const place = load<u32>(views, VIEW_OFFSET) - start;
    if (load<u32>(views, VIEW_BUFFER) !== buffer || <u64>place + length > size) {
      misses++;
      continue;
    }
    copyLong(toBytes + load<u32>(toOffsets + (row << 2)), window + place, length);
    store<u32>(views, 0, VIEW_LENGTH);
    copied++;
    misses = 0;
  }
  return copied;
}
