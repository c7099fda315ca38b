// Unpacks Parquet's runs of levels and indexes, and spreads a page's values over its rows.

import {
  LEVELS_ARE_BITS,
  QUEUE_DEFINITIONS,
  QUEUE_REPETITIONS,
  QUEUE_SLOT,
  QUEUE_SLOT_COUNT,
  QUEUE_VALUE,
  RUNS_BIT,
  RUNS_BIT_WIDTH,
  RUNS_IS_PACKED,
  RUNS_LEFT,
  RUNS_READ,
  RUNS_VALUE,
} from "../layout/parquet";
import { getBit } from "../lib/bytes";

/** A value this wide fits in a 32-bit lane wherever in a byte it starts. */
const WIDEST_IN_LANE: u32 = 25;
const LONGEST_HEADER: u32 = 5;

/** For each lane, the four bytes from the one that holds bit `starts`. */
// @inline
function bytesAt(starts: v128): v128 {
  const first = i32x4.shr_u(starts, 3);
  const inEveryByte = i8x16.shuffle(first, first, 0, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12);
  return i8x16.add(inEveryByte, i32x4.splat(0x03020100));
}

/** Lanes cannot be shifted by different amounts, but a multiplication moves each one's value to bit 7. */
// @inline
function factorsAt(starts: v128): v128 {
  const powers = i8x16(-128, 64, 32, 16, 8, 4, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0);
  return v128.and(i8x16.swizzle(powers, v128.and(starts, i32x4.splat(7))), i32x4.splat(255));
}

// @inline
function fourValues(from: usize, bytes: v128, factors: v128, mask: v128): v128 {
  return v128.and(i32x4.shr_u(i32x4.mul(i8x16.swizzle(v128.load(from), bytes), factors), 7), mask);
}

/** Eight values take `width` whole bytes, so one pair of shuffles serves the whole run. */
// @inline
function unpackNarrow(to: usize, from: usize, bit: u32, width: u32, count: u32): void {
  const steps = i32x4.mul(i32x4(0, 1, 2, 3), i32x4.splat(width));
  const middle = bit + 4 * width;
  const lowStarts = i32x4.add(steps, i32x4.splat(bit));
  const highStarts = i32x4.add(steps, i32x4.splat(middle & 7));
  const lowBytes = bytesAt(lowStarts);
  const highBytes = bytesAt(highStarts);
  const lowFactors = factorsAt(lowStarts);
  const highFactors = factorsAt(highStarts);
  const mask = i32x4.splat((1 << width) - 1);
  let low = from;
  let high = from + (middle >> 3);
  for (let at = to, end = to + (count << 2); at < end; at += 64) {
    v128.store(at, fourValues(low, lowBytes, lowFactors, mask));
    v128.store(at, fourValues(high, highBytes, highFactors, mask), 16);
    v128.store(at, fourValues(low + width, lowBytes, lowFactors, mask), 32);
    v128.store(at, fourValues(high + width, highBytes, highFactors, mask), 48);
    low += width << 1;
    high += width << 1;
  }
}

function unpackWide(to: usize, from: usize, bit: u32, width: u32, count: u32): void {
  const mask = ((<u64>1) << (<u64>width)) - 1;
  for (let index: u32 = 0; index < count; index++) {
    const start = bit + index * width;
    store<u32>(to + (index << 2), <u32>((load<u64>(from + (start >> 3)) >> <u64>(start & 7)) & mask));
  }
}

/** Unpacks up to `count` values to 32 bits each, and says how many the input held. */
export function unpackRuns(runs: usize, from: usize, fromEnd: usize, to: usize, count: u32): u32 {
  const width = load<u32>(runs, RUNS_BIT_WIDTH);
  const valueBytes = (width + 7) >> 3;
  let left = load<u32>(runs, RUNS_LEFT);
  let isPacked = load<u32>(runs, RUNS_IS_PACKED);
  let value = load<u32>(runs, RUNS_VALUE);
  let bit = load<u32>(runs, RUNS_BIT);
  let input = from;
  let done: u32 = 0;

  while (done < count) {
    if (left === 0) {
      let header: u64 = 0;
      let size: u32 = 0;
      do {
        header |= (<u64>(load<u8>(input + size) & 127)) << (<u64>(7 * size));
      } while (load<i8>(input + size++) < 0 && size < LONGEST_HEADER);
      isPacked = <u32>header & 1;
      value = <u32>(load<u64>(input + size) & (((<u64>1) << (<u64>(valueBytes << 3))) - 1));
      size += select<u32>(0, valueBytes, isPacked);
      if (size > <u32>(fromEnd - input)) break;
      input += size;
      left = <u32>min<u64>((header >> 1) << (<u64>(3 * isPacked)), u32.MAX_VALUE);
    }

    let length = min(left, count - done);
    const output = to + (done << 2);
    if (isPacked) {
      const bytes = <u32>(fromEnd - input);
      if ((bit + length * width + 7) >> 3 > bytes) {
        length = bytes === 0 ? 0 : ((bytes << 3) - bit) / width;
        if (length === 0) break;
      }
      if (width <= WIDEST_IN_LANE) unpackNarrow(output, input, bit, width, length);
      else unpackWide(output, input, bit, width, length);
      bit += length * width;
      input += bit >> 3;
      bit &= 7;
    } else {
      const repeated = i32x4.splat(value);
      for (let at = output, end = output + (length << 2); at < end; at += 64) {
        v128.store(at, repeated);
        v128.store(at, repeated, 16);
        v128.store(at, repeated, 32);
        v128.store(at, repeated, 48);
      }
    }
    left -= length;
    done += length;
  }

  store<u32>(runs, left, RUNS_LEFT);
  store<u32>(runs, isPacked, RUNS_IS_PACKED);
  store<u32>(runs, value, RUNS_VALUE);
  store<u32>(runs, bit, RUNS_BIT);
  store<u32>(runs, <u32>(input - from), RUNS_READ);
  return done;
}

export function indexesAreBelow(indexes: usize, count: u32, limit: u32): bool {
  let lanes = i32x4.splat(0);
  let at = indexes;
  const end = indexes + (count << 2);
  for (; at + 64 <= end; at += 64) {
    const low = i32x4.max_u(v128.load(at), v128.load(at, 16));
    lanes = i32x4.max_u(lanes, i32x4.max_u(low, i32x4.max_u(v128.load(at, 32), v128.load(at, 48))));
  }
  for (; at < end; at += 4) lanes = i32x4.max_u(lanes, v128.load32_splat(at));
  return i32x4.all_true(i32x4.lt_u(lanes, i32x4.splat(limit)));
}

/** The deprecated BIT_PACKED fills each byte from its highest bit. Levels have at most 8 bits. */
export function unpackHighBitsFirst(to: usize, from: usize, firstBit: u32, width: u32, count: u32): void {
  for (let index: u32 = 0; index < count; index++) {
    const bit = firstBit + index * width;
    const pair = <u32>bswap<u16>(load<u16>(from + (bit >> 3)));
    store<u32>(to + (index << 2), (pair >> (16 - width - (bit & 7))) & ((1 << width) - 1));
  }
}

/** Unpacks `count` levels to 32 bits each. False if one is missing, or above `highest`. */
export function unpackLevels(
  levels: usize,
  from: usize,
  fromEnd: usize,
  to: usize,
  count: u32,
  highest: u32,
): bool {
  if (highest === 0) {
    memory.fill(to, 0, count << 2);
    return true;
  }
  if (load<u32>(levels, LEVELS_ARE_BITS) !== 0) {
    const width = load<u32>(levels, RUNS_BIT_WIDTH);
    const bit = load<u32>(levels, RUNS_BIT);
    unpackHighBitsFirst(to, from, bit, width, count);
    store<u32>(levels, (bit + count * width) & 7, RUNS_BIT);
    store<u32>(levels, (bit + count * width) >> 3, RUNS_READ);
  } else if (unpackRuns(levels, from, fromEnd, to, count) < count) return false;
  return indexesAreBelow(to, count, highest + 1);
}

/** Narrows levels to a byte each, and says how many are `highest`. */
export function narrowLevels(to: usize, from: usize, count: u32, highest: u32): u32 {
  let defined: u32 = 0;
  let done: u32 = 0;
  for (; done + 16 <= count; done += 16) {
    const at = from + (done << 2);
    const low = i16x8.narrow_i32x4_u(v128.load(at), v128.load(at, 16));
    const high = i16x8.narrow_i32x4_u(v128.load(at, 32), v128.load(at, 48));
    const levels = i8x16.narrow_i16x8_u(low, high);
    v128.store(to + done, levels);
    defined += popcnt(i8x16.bitmask(i8x16.eq(levels, i8x16.splat(<i8>highest))));
  }
  for (; done < count; done++) {
    const level = load<u32>(from + (done << 2));
    store<u8>(to + done, level);
    defined += <u32>(level === highest);
  }
  return defined;
}

/** Moves a queue on to where a row starts, past `rows` such places, or else to its end. Says how many. */
export function passQueuedRows(queue: usize, rows: u32, defined: u32): u32 {
  const repetitions = <usize>load<u32>(queue, QUEUE_REPETITIONS);
  const definitions = <usize>load<u32>(queue, QUEUE_DEFINITIONS);
  const end = load<u32>(queue, QUEUE_SLOT_COUNT);
  let slot = load<u32>(queue, QUEUE_SLOT);
  let value = load<u32>(queue, QUEUE_VALUE);
  let passed: u32 = 0;
  for (; slot < end; slot++) {
    const starts = <u32>(load<u8>(repetitions + slot) === 0);
    if (passed + starts > rows) break;
    passed += starts;
    value += <u32>(<u32>load<u8>(definitions + slot) === defined);
  }
  store<u32>(queue, slot, QUEUE_SLOT);
  store<u32>(queue, value, QUEUE_VALUE);
  return passed;
}

// A page stores only the values that are not null. Its `levels` are a bitmap of the rows that have one,
// and `first` is the row of the page that a call begins at.

/** What one load gives, wherever in a byte it starts. */
const WORD_BITS: u32 = 56;

// @inline
function lowBits(count: u32): u64 {
  return ((<u64>1) << (<u64>min(count, WORD_BITS))) - 1;
}

// @inline
function wordAt(bits: usize, first: u32): u64 {
  return load<u64>(bits + (first >> 3)) >> <u64>(first & 7);
}

/** Packs 32-bit levels of 0 or 1 into a bitmap. */
export function packLevels(to: usize, from: usize, count: u32): void {
  for (let done: u32 = 0; done < count; done += 8) {
    const at = from + (done << 2);
    const levels = i16x8.narrow_i32x4_u(v128.load(at), v128.load(at, 16));
    store<u8>(to + (done >> 3), i16x8.bitmask(i16x8.shl(levels, 15)));
  }
}

export function countLevels(levels: usize, first: u32, rows: u32): u32 {
  let count: u64 = 0;
  for (let row: u32 = 0; row < rows; row += WORD_BITS) {
    count += popcnt(wordAt(levels, first + row) & lowBits(rows - row));
  }
  return <u32>count;
}

/** How many rows come before the value numbered `value`, which must exist. */
export function rowsBeforeValue(levels: usize, first: u32, value: u32): u32 {
  let row = first;
  for (let seen = getBit(levels, row); seen <= value; seen += getBit(levels, row)) row++;
  return row - first;
}

/** Clears the bits of the null rows in a batch's bitmap, from its row `start` on. */
export function markNulls(validity: usize, start: u32, levels: usize, first: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += WORD_BITS) {
    const nulls = ~wordAt(levels, first + row) & lowBits(rows - row);
    const at = validity + ((start + row) >> 3);
    store<u64>(at, load<u64>(at) & ~(nulls << (<u64>((start + row) & 7))));
  }
}

function spread<Word>(values: usize, count: u32, words: u32, levels: usize, first: u32, rows: u32): void {
  const width = words * <u32>sizeof<Word>();
  let source = count;
  for (let row = rows; row > source; ) {
    const isValid = getBit(levels, first + --row);
    source -= isValid;
    for (let at: u32 = 0; at < width; at += <u32>sizeof<Word>()) {
      store<Word>(
        values + row * width + at,
        select<Word>(load<Word>(values + source * width + at), 0, isValid),
      );
    }
  }
}

/** Moves `count` values to their rows, in place, with zeros between. */
export function spreadValues(
  values: usize,
  count: u32,
  width: u32,
  levels: usize,
  first: u32,
  rows: u32,
): void {
  if (width >= 8) spread<u64>(values, count, width >> 3, levels, first, rows);
  else if (width === 4) spread<u32>(values, count, 1, levels, first, rows);
  else if (width === 2) spread<u16>(values, count, 1, levels, first, rows);
  else spread<u8>(values, count, 1, levels, first, rows);
}

/** Moves the offsets of `count` strings to their rows, in place, with empty strings between. */
export function spreadOffsets(offsets: usize, count: u32, levels: usize, first: u32, rows: u32): void {
  let source = count;
  for (let row = rows; row > source; row--) {
    store<u32>(offsets + (row << 2), load<u32>(offsets + (source << 2)));
    source -= getBit(levels, first + row - 1);
  }
}
