// The kernels of top-k, and of each group's first rows.

import { BYTES, F64, I32, I64, I128, WIDTH_MASK } from "../layout/batch";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { commonPrefix, compareBytes, getBit, isValid } from "../lib/bytes";
import { bytesOfRef, compareFixed, isValidRef, offsetOfRef, orderedWord, valueOfRef } from "../lib/key-order";

// Finds the rows of a batch that sort before one row, the cutoff, a key at a time.

/** Marks a listed row that an earlier key has put before the cutoff. The others are tied with it. */
const AHEAD: u32 = 1 << 31;

/** Lists every row. The list has a vector to spare. */
export function listAllRows(list: usize, count: u32): void {
  let rows = i32x4(0, 1, 2, 3);
  for (const end = list + (count << 2); list < end; list += 16, rows = i32x4.add(rows, i32x4.splat(4))) {
    v128.store(list, rows);
  }
}

/** The usual first key, with no nulls and at most 8 bytes, which turns most rows away in one comparison. */
// @inline
function siftWords(
  list: usize,
  count: u32,
  values: usize,
  storage: u32,
  flip: u64,
  at: usize,
  isLast: bool,
): u32 {
  const width = storage & WIDTH_MASK;
  const cutoff = orderedWord(storage, at) ^ flip;
  let to = list;
  for (let row: u32 = 0; row < count; row++, values += width) {
    const word = orderedWord(storage, values) ^ flip;
    if (word > cutoff || (isLast && word === cutoff)) continue;
    store<u32>(to, word === cutoff || isLast ? row : row | AHEAD);
    to += 4;
  }
  return <u32>(to - list) >> 2;
}

/**
 * Takes the rows that key number `key` puts after the cutoff off the list, and says how many are left. The
 * last key takes off those still tied too, and leaves plain row numbers. `marks` has a column for each key.
 */
export function siftRows(
  list: usize,
  count: u32,
  batch: usize,
  column: u32,
  storage: u32,
  descending: bool,
  nullsFirst: bool,
  marks: usize,
  key: u32,
  cutoffRow: u32,
  isLast: bool,
): u32 {
  const width = storage & WIDTH_MASK;
  const validity = validityOf(batch, column);
  const values = valuesOf(batch, column);
  const offsets = offsetsOf(batch, column);
  const cutoffIsValid = isValid(validityOf(marks, key), cutoffRow);
  const cutoffOffset = offsetsOf(marks, key) + (cutoffRow << 2);
  const cutoff = valuesOf(marks, key) + (storage === BYTES ? load<u32>(cutoffOffset) : cutoffRow * width);
  if (key === 0 && validity === 0 && cutoffIsValid && storage !== BYTES && storage !== I128) {
    const flip = descending ? u64.MAX_VALUE : 0;
    // The commonest storages each get a loop that is compiled for them.
    if (storage === I64) return siftWords(list, count, values, I64, flip, cutoff, isLast);
    if (storage === I32) return siftWords(list, count, values, I32, flip, cutoff, isLast);
    if (storage === F64) return siftWords(list, count, values, F64, flip, cutoff, isLast);
    return siftWords(list, count, values, storage, flip, cutoff, isLast);
  }

  const cutoffLength = storage === BYTES ? lengthAt(cutoffOffset) : 0;
  let to = list;
  for (let at = list, end = list + (count << 2); at < end; at += 4) {
    const row = load<u32>(at);
    let order = -1;
    if ((row & AHEAD) === 0) {
      const offset = offsets + (row << 2);
      order = <i32>cutoffIsValid - <i32>isValid(validity, row);
      const flips = order === 0 ? descending : nullsFirst;
      if (order === 0) {
        order =
          storage === BYTES
            ? compareBytes(values + load<u32>(offset), lengthAt(offset), cutoff, cutoffLength)
            : compareFixed(storage, values + row * width, cutoff);
      }
      if (flips) order = -order;
    }
    if (order > 0 || (isLast && order === 0)) continue;
    store<u32>(to, order === 0 || isLast ? row & ~AHEAD : row | AHEAD);
    to += 4;
  }
  return <u32>(to - list) >> 2;
}

/** Copies the last ref of each of `count` ranges of `step`. Works in place. */
export function thinRefs(to: usize, refs: usize, step: u32, count: u32): void {
  for (let index: u32 = 0; index < count; index++) {
    store<u32>(to + (index << 2), load<u32>(refs + (((index + 1) * step - 1) << 2)));
  }
}

// Keeps the first rows of each group, among rows that are sorted by their group's keys.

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
