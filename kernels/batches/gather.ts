// Gathers a column's values by refs into a table of slices. See layout/batch.ts.

import {
  BATCH_ROWS,
  FILTERED,
  SCATTERED,
  SOURCE_FIRST_BIT,
  SOURCE_OFFSETS,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
  UNMOVED,
  VALUES_MOVED,
} from "../layout/batch";
import { endOfColumn, lengthAt, offsetsOf, placeColumn, validityOf, valuesOf } from "../lib/batch";
import { copyWithSlack, isValid } from "../lib/bytes";
import {
  batchOf,
  bytesOfRef,
  isValidRef,
  offsetOfRef,
  rowsOf,
  sliceAt,
  startOf,
  valueOfRef,
} from "../lib/key-order";
import { copyBits, countSetBits, rebaseOffsets } from "./buffers";

/** Fills the table of sources for one column, whose `width` is 0 for strings. Says if it may hold nulls. */
export function loadSources(sources: usize, slices: usize, sliceCount: u32, column: u32, width: u32): bool {
  let anyValidity: usize = 0;
  for (let index: u32 = 0; index < sliceCount; index++) {
    const batch = batchOf(sliceAt(slices, index));
    const start = startOf(sliceAt(slices, index));
    const source = sources + index * SOURCE_SIZE;
    const validity = validityOf(batch, column);
    store<u32>(source, valuesOf(batch, column) + start * width, SOURCE_VALUES);
    store<u32>(source, offsetsOf(batch, column) + (start << 2), SOURCE_OFFSETS);
    store<u32>(source, validity, SOURCE_VALIDITY);
    store<u32>(source, start, SOURCE_FIRST_BIT);
    anyValidity |= validity;
  }
  return anyValidity !== 0;
}

// @inline
function gatherOne<T>(to: usize, sources: usize, rowBits: u32, ref: usize): void {
  store<T>(to, load<T>(valueOfRef(sources, rowBits, load<u32>(ref), sizeof<T>())));
}

function gatherOf<T>(to: usize, sources: usize, rowBits: u32, refs: usize, count: u32): void {
  const end = refs + (count << 2);
  for (; refs + 16 <= end; refs += 16, to += 4 * sizeof<T>()) {
    gatherOne<T>(to, sources, rowBits, refs);
    gatherOne<T>(to + sizeof<T>(), sources, rowBits, refs + 4);
    gatherOne<T>(to + 2 * sizeof<T>(), sources, rowBits, refs + 8);
    gatherOne<T>(to + 3 * sizeof<T>(), sources, rowBits, refs + 12);
  }
  for (; refs < end; refs += 4, to += sizeof<T>()) gatherOne<T>(to, sources, rowBits, refs);
}

export function gatherFixed(
  to: usize,
  width: u32,
  sources: usize,
  rowBits: u32,
  refs: usize,
  count: u32,
): void {
  if (width === 8) gatherOf<u64>(to, sources, rowBits, refs, count);
  else if (width === 4) gatherOf<u32>(to, sources, rowBits, refs, count);
  else if (width === 1) gatherOf<u8>(to, sources, rowBits, refs, count);
  else if (width === 2) gatherOf<u16>(to, sources, rowBits, refs, count);
  else gatherOf<v128>(to, sources, rowBits, refs, count);
}

/** Eight refs that follow one another are one copy, and most do after a filter that drops few rows. */
function gatherAscending<T>(to: usize, values: usize, refs: usize, count: u32): void {
  const end = refs + (count << 2);
  const step: u32 = 8;
  for (; refs + (step << 2) <= end; refs += step << 2, to += step * sizeof<T>()) {
    const first = load<u32>(refs);
    if (load<u32>(refs + ((step - 1) << 2)) - first === step - 1) {
      const from = values + first * sizeof<T>();
      if (sizeof<T>() === 1) store<u64>(to, load<u64>(from));
      else for (let at: u32 = 0; at < step * sizeof<T>(); at += 16) v128.store(to + at, v128.load(from + at));
      continue;
    }
    for (let row: u32 = 0; row < step; row++)
      store<T>(to + row * sizeof<T>(), load<T>(values + load<u32>(refs + (row << 2)) * sizeof<T>()));
  }
  for (; refs < end; refs += 4, to += sizeof<T>())
    store<T>(to, load<T>(values + load<u32>(refs) * sizeof<T>()));
}

/** For ascending refs. Works in place. */
export function pickValues(to: usize, width: u32, values: usize, refs: usize, count: u32): void {
  if (width === 8) gatherAscending<u64>(to, values, refs, count);
  else if (width === 4) gatherAscending<u32>(to, values, refs, count);
  else if (width === 1) gatherAscending<u8>(to, values, refs, count);
  else if (width === 2) gatherAscending<u16>(to, values, refs, count);
  else gatherAscending<v128>(to, values, refs, count);
}

/** For ascending refs into one source. */
export function gatherFiltered(to: usize, width: u32, source: usize, refs: usize, count: u32): void {
  pickValues(to, width, load<u32>(source, SOURCE_VALUES), refs, count);
}

// @inline
function bitOfRef(sources: usize, rowBits: u32, refs: usize, place: u32): u32 {
  return (<u32>isValidRef(sources, rowBits, load<u32>(refs + (place << 2)))) << place;
}

// @inline
function fourBitsOfRefs(sources: usize, rowBits: u32, refs: usize): u32 {
  const low = bitOfRef(sources, rowBits, refs, 0) | bitOfRef(sources, rowBits, refs, 1);
  return low | bitOfRef(sources, rowBits, refs, 2) | bitOfRef(sources, rowBits, refs, 3);
}

/** Returns the number of nulls. */
export function gatherValidity(to: usize, sources: usize, rowBits: u32, refs: usize, count: u32): u32 {
  let at = to;
  for (const end = to + (count >> 3); at < end; at++, refs += 32)
    store<u8>(
      at,
      fourBitsOfRefs(sources, rowBits, refs) | (fourBitsOfRefs(sources, rowBits, refs + 16) << 4),
    );
  for (let place: u32 = 0, byte: u32 = 0; place < (count & 7); place++) {
    byte |= bitOfRef(sources, rowBits, refs, place);
    store<u8>(at, byte);
  }
  return count - countSetBits(to, count);
}

/** The total length of the strings, as a float so that it is never negative in JavaScript. */
export function measureStrings(sources: usize, rowBits: u32, refs: usize, count: u32): f64 {
  let bytes: u64 = 0;
  for (const end = refs + (count << 2); refs < end; refs += 4) {
    bytes += lengthAt(offsetOfRef(sources, rowBits, load<u32>(refs)));
  }
  return <f64>bytes;
}

// Passes over the visited column in the order in which it lies.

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
function warmSources(sources: usize, slices: usize, sliceCount: u32, width: u32, gathered: u32): void {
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
function copyAcrossSlices(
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
function copyStringsOfSlices(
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

const VECTOR: u32 = 16;

function gatherStrings(
  toOffsets: usize,
  toBytes: usize,
  sources: usize,
  rowBits: u32,
  refs: usize,
  count: u32,
): void {
  let written: u32 = 0;
  for (const end = refs + (count << 2); refs < end; refs += 4, toOffsets += 4) {
    const ref = load<u32>(refs);
    const offset = offsetOfRef(sources, rowBits, ref);
    const length = lengthAt(offset);
    store<u32>(toOffsets, written);
    copyWithSlack(toBytes + written, bytesOfRef(sources, rowBits, ref, offset), length);
    written += length;
  }
  store<u32>(toOffsets, written);
}

/** Whether a dictionary is at most a vector of single bytes, as flags and grades are. */
function isOfLetters(dictionary: usize): bool {
  const entries = load<u32>(dictionary, BATCH_ROWS);
  const offsets = offsetsOf(dictionary, 0);
  if (entries > VECTOR) return false;
  for (let entry: u32 = 0; entry < entries; entry++) if (lengthAt(offsets + (entry << 2)) !== 1) return false;
  return true;
}

function expandLetters(toOffsets: usize, toBytes: usize, codes: usize, count: u32, letters: v128): void {
  for (let row: u32 = 0; row < count; row += VECTOR)
    v128.store(toBytes + row, i8x16.swizzle(letters, v128.load(codes + row)));
  let next = i32x4(0, 1, 2, 3);
  for (let row: u32 = 0; row <= count; row += 4, next = i32x4.add(next, i32x4.splat(4)))
    v128.store(toOffsets + (row << 2), next);
}

/**
 * Turns codes of `width` bytes into the strings that they stand for in `dictionary`, a batch of one column.
 * The codes may lie at the very end of `toOffsets`, since each is read before its place is written. The
 * offsets have room up to a whole vector.
 */
function expandCodes(
  toOffsets: usize,
  toBytes: usize,
  codes: usize,
  width: u32,
  validity: usize,
  count: u32,
  dictionary: usize,
): void {
  const offsets = offsetsOf(dictionary, 0);
  const bytes = valuesOf(dictionary, 0);
  if (validity === 0 && width === 1 && isOfLetters(dictionary)) {
    expandLetters(toOffsets, toBytes, codes, count, v128.load(bytes));
    return;
  }
  const codeMask: u32 = (1 << (width << 3)) - 1;
  let written: u32 = 0;
  for (let row: u32 = 0; row < count; row++) {
    const offset = offsets + ((load<u32>(codes + row * width) & codeMask) << 2);
    store<u32>(toOffsets + (row << 2), written);
    if (!isValid(validity, row)) continue;
    const length = lengthAt(offset);
    copyWithSlack(toBytes + written, bytes + load<u32>(offset), length);
    written += length;
  }
  store<u32>(toOffsets + (count << 2), written);
}

// Copies one column of a selection into a batch, in one call: JavaScript between the steps would cost more
// than they do in a small batch. Both kernels give the bytes that the column takes from `at` on, and stop
// early if its part of fixed size is more than `room`. With a `dictionary`, codes come out as strings.

/** Enters the column, and gives the bytes of all but its strings. */
function start(batch: usize, place: u32, at: usize, rows: u32, width: u32, hasNulls: bool): u32 {
  placeColumn(batch, place, at, rows, width, hasNulls);
  return <u32>(valuesOf(batch, place) - at) + rows * width;
}

/** Codes wait at the very end of the offsets that they will become. */
function targetOfFixed(batch: usize, place: u32, rows: u32, width: u32, dictionary: usize): usize {
  return dictionary === 0
    ? valuesOf(batch, place)
    : offsetsOf(batch, place) + ((rows + 1) << 2) - rows * width;
}

function finish(batch: usize, place: u32, rows: u32, width: u32, dictionary: usize): usize {
  if (dictionary === 0) return endOfColumn(batch, place, rows, width);
  const codes = targetOfFixed(batch, place, rows, width, dictionary);
  const validity = validityOf(batch, place);
  expandCodes(offsetsOf(batch, place), valuesOf(batch, place), codes, width, validity, rows, dictionary);
  return endOfColumn(batch, place, rows, 0);
}

/** The rows that `refs` name from `first` on, in one of the orders of layout/batch.ts. */
export function gatherPicked(
  batch: usize,
  place: u32,
  at: usize,
  room: u32,
  rows: u32,
  column: u32,
  width: u32,
  dictionary: usize,
  first: u32,
  refs: usize,
  order: u32,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  rowBits: u32,
): u32 {
  refs += first << 2;
  const mayHoldNulls = loadSources(sources, slices, sliceCount, column, width);
  if (order === SCATTERED) warmSources(sources, slices, sliceCount, width, rows);
  const hasNulls = mayHoldNulls && gatherValidity(at, sources, rowBits, refs, rows) > 0;
  const fixedBytes = start(batch, place, at, rows, dictionary === 0 ? width : 0, hasNulls);
  if (fixedBytes > room) return fixedBytes;

  const to = targetOfFixed(batch, place, rows, width, dictionary);
  if (width === 0) {
    if (order === UNMOVED) copyStringsOfSlices(offsetsOf(batch, place), to, sources, slices, first, rows);
    else gatherStrings(offsetsOf(batch, place), to, sources, rowBits, refs, rows);
  } else if (order === UNMOVED || order === VALUES_MOVED) {
    copyAcrossSlices(to, false, width, sources, slices, first, rows);
  } else if (order === FILTERED) {
    gatherFiltered(to, width, sources, refs, rows);
  } else {
    gatherFixed(to, width, sources, rowBits, refs, rows);
  }
  return <u32>(finish(batch, place, rows, width, dictionary) - at);
}

/** The rows of the batch `source` from `first` on. */
export function gatherRange(
  batch: usize,
  place: u32,
  at: usize,
  room: u32,
  rows: u32,
  column: u32,
  width: u32,
  dictionary: usize,
  first: u32,
  source: usize,
): u32 {
  const validity = validityOf(source, column);
  if (validity !== 0) copyBits(at, validity, first, rows);
  const hasNulls = validity !== 0 && countSetBits(at, rows) < rows;
  const fixedBytes = start(batch, place, at, rows, dictionary === 0 ? width : 0, hasNulls);
  if (fixedBytes > room) return fixedBytes;

  const to = targetOfFixed(batch, place, rows, width, dictionary);
  if (width === 0) {
    const offsets = offsetsOf(source, column) + (first << 2);
    const base = load<u32>(offsets);
    rebaseOffsets(offsetsOf(batch, place), offsets, rows);
    memory.copy(to, valuesOf(source, column) + base, load<u32>(offsets + (rows << 2)) - base);
  } else {
    memory.copy(to, valuesOf(source, column) + first * width, rows * width);
  }
  return <u32>(finish(batch, place, rows, width, dictionary) - at);
}

/** Moves a column's values into the order of `refs`, within their own slices, by way of `spare`. */
export function orderInPlace(
  spare: usize,
  rows: u32,
  column: u32,
  width: u32,
  refs: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  rowBits: u32,
): void {
  loadSources(sources, slices, sliceCount, column, width);
  warmSources(sources, slices, sliceCount, width, rows);
  gatherFixed(spare, width, sources, rowBits, refs, rows);
  copyAcrossSlices(spare, true, width, sources, slices, 0, rows);
}
