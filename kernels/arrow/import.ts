// Turns the buffers of flat Arrow arrays into columns: validity, values, offsets, dictionaries and string views.

import {
  MALFORMED,
  MAX_INLINE_BYTES,
  VIEW_BUFFER,
  VIEW_INLINE,
  VIEW_LENGTH,
  VIEW_OFFSET,
  VIEW_SIZE,
} from "../layout/arrow";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { clearBit, copyWithSlack, getBit, isValid } from "../lib/bytes";
import { widenFloat16 } from "../lib/wide";

const MILLISECONDS_PER_DAY: i64 = 86_400_000;

/** Puts `count` bits after the first `start` of `to`; all ones if `from` is 0. Writes a byte too far. */
export function appendValidity(to: usize, start: u32, from: usize, count: u32): void {
  const shift = start & 7;
  let at = to + (start >> 3);
  let carry = <u32>load<u8>(at) & ((1 << shift) - 1);
  for (let bit: u32 = 0; bit < count; bit += 8) {
    carry |= (from === 0 ? <u32>0xff : <u32>load<u8>(from + (bit >> 3))) << shift;
    store<u8>(at++, carry);
    carry >>= 8;
  }
  store<u8>(at, carry);
}

/** Turns the bits from `start` on into bytes of 0 or 1. */
export function bitsToBools(to: usize, bits: usize, start: u32, count: u32): void {
  for (let row: u32 = 0; row < count; row++) store<u8>(to + row, getBit(bits, start + row));
}

function clearNullsOf<T>(values: usize, validity: usize, count: u32, zero: T): void {
  for (let first: u32 = 0; first < count; first += 32) {
    for (let nulls = ~load<u32>(validity + (first >> 3)); nulls !== 0; nulls &= nulls - 1) {
      const row = first + ctz(nulls);
      if (row < count) store<T>(values + row * sizeof<T>(), zero);
    }
  }
}

export function clearNullValues(values: usize, width: u32, validity: usize, count: u32): void {
  if (width === 8) clearNullsOf<u64>(values, validity, count, 0);
  else if (width === 4) clearNullsOf<u32>(values, validity, count, 0);
  else if (width === 2) clearNullsOf<u16>(values, validity, count, 0);
  else if (width === 1) clearNullsOf<u8>(values, validity, count, 0);
  else clearNullsOf<v128>(values, validity, count, i64x2.splat(0));
}

export function widenFloat16s(to: usize, from: usize, count: u32): void {
  for (let row: u32 = 0; row < count; row++) widenFloat16(to + (row << 2), from + (row << 1));
}

export function widenDecimal32s(to: usize, from: usize, count: u32): void {
  for (let row: u32 = 0; row < count; row++) store<i64>(to + (row << 3), load<i32>(from + (row << 2)));
}

/** Says whether every value fits in 64 bits. */
export function narrowDecimal128s(to: usize, from: usize, count: u32): bool {
  let lost: i64 = 0;
  for (const end = from + (count << 4); from < end; from += 16, to += 8) {
    const low = load<i64>(from);
    lost |= load<i64>(from, 8) ^ (low >> 63);
    store<i64>(to, low);
  }
  return lost === 0;
}

/** Says whether every value is a whole number of days that fits in 32 bits. */
export function narrowDate64s(to: usize, from: usize, count: u32): bool {
  for (const end = from + (count << 3); from < end; from += 8, to += 4) {
    const days = <i32>(load<i64>(from) / MILLISECONDS_PER_DAY);
    if (<i64>days * MILLISECONDS_PER_DAY !== load<i64>(from)) return false;
    store<i32>(to, days);
  }
  return true;
}

/** The 32-bit offsets of `count` values of one length. */
export function fillEvenOffsets(to: usize, length: u32, count: u32): void {
  for (let row: u32 = 0; row <= count; row++) store<u32>(to + (row << 2), row * length);
}

/**
 * Continues the offsets at `to`, whose first is set, for `count` strings that have been copied to that
 * place in `bytes`. Their own offsets, of `width` bytes, have been checked. Nulls lose their bytes.
 */
export function appendOffsets(
  to: usize,
  bytes: usize,
  offsets: usize,
  width: u32,
  validity: usize,
  count: u32,
): void {
  let written = load<u32>(to);
  let read = written;
  for (let row: u32 = 0; row < count; row++, offsets += width) {
    const length = load<u32>(offsets + width) - load<u32>(offsets);
    if (isValid(validity, row)) {
      if (written !== read) memory.copy(bytes + written, bytes + read, length);
      written += length;
    }
    read += length;
    store<u32>(to + (row << 2), written, 4);
  }
}

/** Gives signed integers another width. Says whether every one that is not null fits in `fitWidth` bytes. */
export function resizeIntegers(
  to: usize,
  toWidth: u32,
  from: usize,
  fromWidth: u32,
  fitWidth: u32,
  validity: usize,
  count: u32,
): bool {
  const kept = min(fromWidth, fitWidth);
  for (let row: u32 = 0; row < count; row++, to += toWidth, from += fromWidth) {
    const sign = load<i32>(from + kept - 4) >> 31;
    for (let at = kept; at < fromWidth; at += 4) {
      if (load<i32>(from + at) !== sign && isValid(validity, row)) return false;
    }
    for (let at: u32 = 0; at < toWidth; at += 4) store<i32>(to + at, at < kept ? load<i32>(from + at) : sign);
  }
  return true;
}

/** Reverses the bytes of each whole value in place. */
export function swapByteOrder(values: usize, width: u32, length: u32): void {
  for (const end = values + length - (length % width); values < end; values += width) {
    for (let low = values, high = values + width - 1; low < high; low++, high--) {
      const byte = load<u8>(low);
      store<u8>(low, load<u8>(high));
      store<u8>(high, byte);
    }
  }
}

// A dictionary is a batch of one column, of any storage. The indices have been checked, but for those of nulls.

/** Makes the indices 32-bit in place, and clears the validity of those whose entry is null. */
export function resolveIndices(
  indices: usize,
  width: u32,
  validity: usize,
  count: u32,
  dictionary: usize,
): void {
  const mask: u32 = width < 4 ? (1 << (width << 3)) - 1 : u32.MAX_VALUE;
  for (let step: u32 = 0; step < count; step++) {
    // Narrow indices grow, so they are moved from the last.
    const row = width < 4 ? count - 1 - step : step;
    store<u32>(indices + (row << 2), load<u32>(indices + row * width) & mask);
  }
  const entries = validityOf(dictionary, 0);
  if (entries === 0) return;
  for (let row: u32 = 0; row < count; row++) {
    if (getBit(validity, row) === 0 || getBit(entries, load<u32>(indices + (row << 2))) !== 0) continue;
    clearBit(validity, row);
  }
}

function lookUpOf<T>(to: usize, indices: usize, validity: usize, count: u32, values: usize): void {
  for (let row: u32 = 0; row < count; row++) {
    if (getBit(validity, row) === 0) continue;
    store<T>(to + row * sizeof<T>(), load<T>(values + load<u32>(indices + (row << 2)) * sizeof<T>()));
  }
}

/** Leaves the places of nulls as they were. */
export function lookUpFixedEntries(
  to: usize,
  width: u32,
  indices: usize,
  validity: usize,
  count: u32,
  dictionary: usize,
): void {
  const values = valuesOf(dictionary, 0);
  if (width === 8) lookUpOf<u64>(to, indices, validity, count, values);
  else if (width === 4) lookUpOf<u32>(to, indices, validity, count, values);
  else if (width === 2) lookUpOf<u16>(to, indices, validity, count, values);
  else if (width === 1) lookUpOf<u8>(to, indices, validity, count, values);
  else lookUpOf<v128>(to, indices, validity, count, values);
}

/** The total length of the strings, as a float since it may pass 32 bits. */
export function measureStringEntries(indices: usize, validity: usize, count: u32, dictionary: usize): f64 {
  const offsets = offsetsOf(dictionary, 0);
  let bytes: u64 = 0;
  for (let row: u32 = 0; row < count; row++) {
    if (getBit(validity, row) !== 0) bytes += lengthAt(offsets + (load<u32>(indices + (row << 2)) << 2));
  }
  return <f64>bytes;
}

/** Continues the offsets at `toOffsets`, whose first is set, and the bytes that they point into. */
export function lookUpStringEntries(
  toOffsets: usize,
  toBytes: usize,
  indices: usize,
  validity: usize,
  count: u32,
  dictionary: usize,
): void {
  const offsets = offsetsOf(dictionary, 0);
  const bytes = valuesOf(dictionary, 0);
  let written = load<u32>(toOffsets);
  for (let row: u32 = 0; row < count; row++) {
    if (getBit(validity, row) !== 0) {
      const offset = offsets + (load<u32>(indices + (row << 2)) << 2);
      copyWithSlack(toBytes + written, bytes + load<u32>(offset), lengthAt(offset));
      written += lengthAt(offset);
    }
    store<u32>(toOffsets + (row << 2), written, 4);
  }
}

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
