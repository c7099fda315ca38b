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
import { bitmapBytes, getBit } from "../lib/bytes";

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

// @inline
function packedValue(from: usize, start: u32, width: u32): u32 {
  return <u32>((load<u64>(from + (start >> 3)) >> <u64>(start & 7)) & (((<u64>1) << (<u64>width)) - 1));
}

/** Gives the bytes that come before the run's packed values, if it has any, or 0 if the input does not hold those. */
// @inline
function startRun(runs: usize, input: usize, inputEnd: usize): u32 {
  const valueBytes = (load<u32>(runs, RUNS_BIT_WIDTH) + 7) >> 3;
  let header: u64 = 0;
  let size: u32 = 0;
  do {
    header |= (<u64>(load<u8>(input + size) & 127)) << (<u64>(7 * size));
  } while (load<i8>(input + size++) < 0 && size < LONGEST_HEADER);
  const isPacked = <u32>header & 1;
  store<u32>(runs, isPacked, RUNS_IS_PACKED);
  store<u32>(runs, packedValue(input + size, 0, valueBytes << 3), RUNS_VALUE);
  size += select<u32>(0, valueBytes, isPacked);
  if (size > <u32>(inputEnd - input)) return 0;
  store<u32>(runs, <u32>min<u64>((header >> 1) << (<u64>(3 * isPacked)), u32.MAX_VALUE), RUNS_LEFT);
  return size;
}

/** Inlined, so that unpacking all values and picking a few are loops of their own. */
// @inline
function walkRuns(
  runs: usize,
  from: usize,
  fromEnd: usize,
  to: usize,
  count: u32,
  isPicking: bool,
  row: u32,
  refs: usize,
  refsEnd: usize,
): u32 {
  const width = load<u32>(runs, RUNS_BIT_WIDTH);
  let bit = load<u32>(runs, RUNS_BIT);
  let input = from;
  let done: u32 = 0;

  while (done < count) {
    if (load<u32>(runs, RUNS_LEFT) === 0) {
      const size = startRun(runs, input, fromEnd);
      if (size === 0) break;
      input += size;
    }
    const packedWidth = width * load<u32>(runs, RUNS_IS_PACKED);
    const value = select<u32>(0, load<u32>(runs, RUNS_VALUE), packedWidth);
    const bytes = <u32>(fromEnd - input);
    let length = min(load<u32>(runs, RUNS_LEFT), count - done);
    if ((bit + length * packedWidth + 7) >> 3 > bytes) {
      length = bytes === 0 ? 0 : ((bytes << 3) - bit) / width;
      if (length === 0) break;
    }

    const output = to + (done << 2);
    if (isPicking) {
      for (; refs < refsEnd; refs += 4, to += 4) {
        const place = load<u32>(refs) - row - done;
        if (place >= length) break;
        store<u32>(to, value | packedValue(input, bit + place * packedWidth, packedWidth));
      }
    } else if (packedWidth === 0) {
      const repeated = i32x4.splat(value);
      for (let at = output, end = output + (length << 2); at < end; at += 64) {
        v128.store(at, repeated);
        v128.store(at, repeated, 16);
        v128.store(at, repeated, 32);
        v128.store(at, repeated, 48);
      }
    } else if (width <= WIDEST_IN_LANE) unpackNarrow(output, input, bit, width, length);
    else {
      for (let place: u32 = 0; place < length; place++)
        store<u32>(output + (place << 2), packedValue(input, bit + place * width, width));
    }
    bit += length * packedWidth;
    input += bit >> 3;
    bit &= 7;
    store<u32>(runs, load<u32>(runs, RUNS_LEFT) - length, RUNS_LEFT);
    done += length;
  }

  store<u32>(runs, bit, RUNS_BIT);
  store<u32>(runs, <u32>(input - from), RUNS_READ);
  return done;
}

/** Unpacks up to `count` values to 32 bits each, and says how many the input held. */
export function unpackRuns(runs: usize, from: usize, fromEnd: usize, to: usize, count: u32): u32 {
  return walkRuns(runs, from, fromEnd, to, count, false, 0, 0, 0);
}

/** The same, but it writes only the rows that `refs` name, where the first value is that of `row`. */
export function pickRuns(
  runs: usize,
  from: usize,
  fromEnd: usize,
  to: usize,
  count: u32,
  row: u32,
  refs: usize,
  refCount: u32,
): u32 {
  return walkRuns(runs, from, fromEnd, to, count, true, row, refs, refs + (refCount << 2));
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
function unpackHighBitsFirst(to: usize, from: usize, firstBit: u32, width: u32, count: u32): void {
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

// @inline
function clearBits(bitmap: usize, first: u32, bits: u64): void {
  const at = bitmap + (first >> 3);
  store<u64>(at, load<u64>(at) & ~(bits << (<u64>(first & 7))));
}

/** Clears the bits of the null rows in a batch's bitmap, from its row `start` on. */
export function markNulls(validity: usize, start: u32, levels: usize, first: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += WORD_BITS)
    clearBits(validity, start + row, ~wordAt(levels, first + row) & lowBits(rows - row));
}

/**
 * Clears the bits of a bitmap from `row` up to `end` whose levels, in runs of one bit, are 0. Gives the row at which the
 * input ends, or -1 if a level is out of range.
 */
export function markNullRuns(
  runs: usize,
  from: usize,
  fromEnd: usize,
  bitmap: usize,
  row: u32,
  end: u32,
): i32 {
  let input = from;
  while (row < end) {
    if (load<u32>(runs, RUNS_LEFT) === 0) {
      const size = startRun(runs, input, fromEnd);
      if (size === 0) break;
      input += size;
    }
    let length = min(load<u32>(runs, RUNS_LEFT), end - row);
    if (load<u32>(runs, RUNS_IS_PACKED)) {
      length = min(length, min<u32>(fromEnd - input, length) << 3);
      if (length === 0 && input === fromEnd) break;
      markNulls(bitmap, row, input, 0, length);
      input += bitmapBytes(length);
    } else if (load<u32>(runs, RUNS_VALUE) === 0) {
      for (let done: u32 = 0; done < length; done += WORD_BITS)
        clearBits(bitmap, row + done, lowBits(length - done));
    } else if (load<u32>(runs, RUNS_VALUE) > 1) return -1;
    store<u32>(runs, load<u32>(runs, RUNS_LEFT) - length, RUNS_LEFT);
    row += length;
  }
  store<u32>(runs, <u32>(input - from), RUNS_READ);
  return row;
}

const ZEROS = memory.data(16);
// The shuffles that spread a vector's values, by the bits of its rows: sixteen for four rows, and then four for two.
const A = 0x03020100;
const B = 0x07060504;
const C = 0x0b0a0908;
const D = 0x0f0e0d0c;
const _ = -1;
// biome-ignore format: a table
const SPREADS = memory.data<i32>([
  _, _, _, _,   A, _, _, _,   _, A, _, _,   A, B, _, _,   _, _, A, _,   A, _, B, _,   _, A, B, _,   A, B, C, _,
  _, _, _, A,   A, _, _, B,   _, A, _, B,   A, B, _, C,   _, _, A, B,   A, _, B, C,   _, A, B, C,   A, B, C, D,
  _, _, _, _,   A, B, _, _,   _, _, A, B,   A, B, C, D,
]);

/** Fills the vector at `to` with the values that end at `from`, and gives where those start. */
// @inline
function spreadVector(to: usize, from: usize, width: u32, bits: u32): usize {
  const present = bits & (width === 4 ? 15 : 3);
  const start = from - popcnt(present) * width;
  v128.store(
    to,
    i8x16.swizzle(v128.load(start), v128.load(SPREADS + (width === 4 ? 0 : 256) + (present << 4))),
  );
  return start;
}

/** From the last row back, until no null is left. */
function spread<T>(values: usize, count: u32, levels: usize, first: u32, rows: u32): void {
  const width = <u32>sizeof<T>();
  let from = values + count * width;
  let to = values + rows * width;
  let row = first + rows;
  if (width === 4 || width === 8) {
    const inVector = 16 / width;
    for (; to > from && to >= values + 64; to -= 64) {
      row -= 4 * inVector;
      const bits = <u32>wordAt(levels, row);
      from = spreadVector(to - 16, from, width, bits >> (3 * inVector));
      from = spreadVector(to - 32, from, width, bits >> (2 * inVector));
      from = spreadVector(to - 48, from, width, bits >> inVector);
      from = spreadVector(to - 64, from, width, bits);
    }
  }
  while (to > from) {
    const isValid = getBit(levels, --row);
    from -= isValid * width;
    to -= width;
    store<T>(to, load<T>(select<usize>(from, ZEROS, isValid)));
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
  if (width === 8) spread<u64>(values, count, levels, first, rows);
  else if (width === 4) spread<u32>(values, count, levels, first, rows);
  else if (width === 16) spread<v128>(values, count, levels, first, rows);
  else if (width === 2) spread<u16>(values, count, levels, first, rows);
  else spread<u8>(values, count, levels, first, rows);
}

/** Moves the offsets of `count` strings to their rows, in place, with empty strings between. */
export function spreadOffsets(offsets: usize, count: u32, levels: usize, first: u32, rows: u32): void {
  let source = count;
  for (let row = rows; row > source; row--) {
    store<u32>(offsets + (row << 2), load<u32>(offsets + (source << 2)));
    source -= getBit(levels, first + row - 1);
  }
}
