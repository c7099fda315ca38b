// Passes over the visited column in the order in which it lies.
import {
  SOURCE_FIRST_BIT,
  SOURCE_OFFSETS,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
} from "../../layout/slices";
import { rowsOf, sliceAt } from "../refs";

const CACHE_LINE = 64;
/** Reading a whole column first pays once a gather takes one row in this many, and so touches most lines. */
const ROWS_PER_GATHERED: u32 = 8;

// @inline
function touchLines(start: usize, end: usize): u32 {
  let sum: u32 = 0;
  for (let at = start; at < end; at += CACHE_LINE) sum += load<u8>(at);
  return sum;
}

/**
 * Brings the column into the cache for a gather of `gathered` rows. WebAssembly cannot prefetch, but loads in
 * order overlap where those of a gather mostly wait.
 */
export function warmSources(sources: usize, slices: usize, sliceCount: u32, width: u32, gathered: u32): void {
  let allRows: u32 = 0;
  for (let index: u32 = 0; index < sliceCount; index++) allRows += rowsOf(sliceAt(slices, index));
  if (gathered <= allRows / ROWS_PER_GATHERED) return;

  let sum: u32 = 0;
  for (let index: u32 = 0; index < sliceCount; index++) {
    const rows = rowsOf(sliceAt(slices, index));
    const values = load<u32>(sources + index * SOURCE_SIZE, SOURCE_VALUES);
    const offsets = load<u32>(sources + index * SOURCE_SIZE, SOURCE_OFFSETS);
    if (width === 0) {
      sum += touchLines(offsets, offsets + (rows << 2));
      sum += touchLines(values + load<u32>(offsets), values + load<u32>(offsets + (rows << 2)));
    } else {
      sum += touchLines(values, values + rows * width);
    }
  }
  // Keeps the loads from being optimized away, in a field that a column of its kind does not use.
  if (width !== 0) store<u32>(sources, sum, SOURCE_OFFSETS);
  else if (load<u32>(sources, SOURCE_VALIDITY) === 0) store<u32>(sources, sum, SOURCE_FIRST_BIT);
}

/** Copies `count` values between an array and the slices' rows from `first` on, taken end to end. */
export function copyAcrossSlices(
  array: usize,
  intoSlices: bool,
  width: u32,
  sources: usize,
  slices: usize,
  first: u32,
  count: u32,
): void {
  for (let index: u32 = 0; count > 0; index++) {
    const rows = rowsOf(sliceAt(slices, index));
    const skipped = min(first, rows);
    const copied = min(count, rows - skipped);
    const values = load<u32>(sources + index * SOURCE_SIZE, SOURCE_VALUES) + skipped * width;
    if (copied > 0) memory.copy(intoSlices ? values : array, intoSlices ? array : values, copied * width);
    array += copied * width;
    first -= skipped;
    count -= copied;
  }
}

/** As `copyAcrossSlices`, for strings. */
export function copyStringsOfSlices(
  toOffsets: usize,
  toBytes: usize,
  sources: usize,
  slices: usize,
  first: u32,
  count: u32,
): void {
  let written: u32 = 0;
  for (let index: u32 = 0; count > 0; index++) {
    const rows = rowsOf(sliceAt(slices, index));
    const skipped = min(first, rows);
    const copied = min(count, rows - skipped);
    first -= skipped;
    if (copied === 0) continue;
    const source = sources + index * SOURCE_SIZE;
    const offsets = load<u32>(source, SOURCE_OFFSETS) + (skipped << 2);
    const base = load<u32>(offsets);
    const shift = written - base;
    let at: u32 = 0;
    for (; at + 16 <= copied << 2; at += 16)
      v128.store(toOffsets + at, i32x4.add(v128.load(offsets + at), i32x4.splat(shift)));
    for (; at < copied << 2; at += 4) store<u32>(toOffsets + at, load<u32>(offsets + at) + shift);
    const length = load<u32>(offsets + at) - base;
    memory.copy(toBytes + written, load<u32>(source, SOURCE_VALUES) + base, length);
    toOffsets += at;
    written += length;
    count -= copied;
  }
  store<u32>(toOffsets, written);
}
