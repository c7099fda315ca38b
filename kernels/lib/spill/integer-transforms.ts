// Ways to turn a chunk of 32-bit values into smaller or fewer ones, each beside its inverse.
import { GOLDEN_32 } from "../multipliers";

/** Writes the `count` differences between `count + 1` values. */
export function takeDeltas(to: usize, values: usize, count: u32): void {
  for (let at: u32 = 0; at < count << 2; at += 16) {
    v128.store(to + at, i32x4.sub(v128.load(values + at, 4), v128.load(values + at)));
  }
}

/** Replaces each value by the sum of `start` and the values up to it. */
export function sumDeltas(values: usize, count: u32, start: u32): void {
  let carried = i32x4.splat(start);
  for (const end = values + (count << 2); values < end; values += 16) {
    let sums = v128.load(values);
    sums = i32x4.add(sums, i64x2.shl(sums, 32));
    sums = i32x4.add(sums, i32x4.shuffle(i32x4.splat(0), sums, 0, 0, 5, 5));
    v128.store(values, i32x4.add(sums, carried));
    carried = i32x4.add(carried, i32x4.shuffle(sums, sums, 3, 3, 3, 3));
  }
}

/** The last value must be repeated for a vector past the end, here and in `splitRuns`. */
export function countRuns(values: usize, count: u32): u32 {
  let changes = i32x4.splat(0);
  for (const end = values + (count << 2); values < end; values += 16) {
    changes = i32x4.sub(changes, i32x4.ne(v128.load(values), v128.load(values, 4)));
  }
  changes = i32x4.add(changes, i32x4.shuffle(changes, changes, 2, 3, 0, 1));
  return 1 + i32x4.extract_lane(changes, 0) + i32x4.extract_lane(changes, 1);
}

// @inline
function changesAt(values: usize): v128 {
  return i32x4.ne(v128.load(values), v128.load(values, 4));
}

/** A bit for each of 16 values that differs from the next. */
// @inline
function lastsOfRuns(values: usize): u64 {
  const low = i16x8.narrow_i32x4_s(changesAt(values), changesAt(values + 16));
  const high = i16x8.narrow_i32x4_s(changesAt(values + 32), changesAt(values + 48));
  return <u64>i8x16.bitmask(i8x16.narrow_i16x8_s(low, high));
}

/** Writes each run's value, and the index of its last row. */
export function splitRuns(toValues: usize, toLasts: usize, values: usize, count: u32): void {
  let run: u32 = 0;
  for (let first: u32 = 0; first < count; first += 64) {
    const at = values + (first << 2);
    let lasts = lastsOfRuns(at) | (lastsOfRuns(at + 64) << 16);
    lasts |= (lastsOfRuns(at + 128) << 32) | (lastsOfRuns(at + 192) << 48);
    if (count - first <= 64) {
      const final = (<u64>1) << (<u64>(count - first - 1));
      lasts = (lasts & (final - 1)) | final;
    }
    for (; lasts !== 0; lasts &= lasts - 1, run += 4) {
      const row = first + <u32>ctz(lasts);
      store<u32>(toValues + run, load<u32>(values + (row << 2)));
      store<u32>(toLasts + run, row);
    }
  }
}

export function expandRuns(to: usize, values: usize, lasts: usize, runs: u32): void {
  let at = to;
  for (let run: u32 = 0; run < runs << 2; run += 4) {
    const value = v128.load32_splat(values + run);
    const end = to + (load<u32>(lasts + run) << 2) + 4;
    do {
      v128.store(at, value);
      v128.store(at, value, 16);
      at += 32;
    } while (at < end);
    at = end;
  }
}

const MAX_ENTRIES: u32 = 256;
const SLOT_BITS: u32 = 10;
/** With this many entries and hardly a repeat, there will be too many. */
const TRIAL_ENTRIES: u32 = 32;

/** Numbers the distinct values, with 2 KiB of `slots`. Returns how many there are, or 0 if too many. */
export function assignCodes(toCodes: usize, toEntries: usize, values: usize, count: u32, slots: usize): u32 {
  memory.fill(slots, 0, 2 << SLOT_BITS);
  const limit = min(MAX_ENTRIES, count >> 2);
  let entries: u32 = 0;
  for (let row: u32 = 0; row < count; row++) {
    const value = load<u32>(values + (row << 2));
    let slot = (value * GOLDEN_32) >> (32 - SLOT_BITS);
    let found = <u32>load<u16>(slots + (slot << 1));
    while (found !== 0 && load<u32>(toEntries + ((found - 1) << 2)) !== value) {
      slot = (slot + 1) & ((1 << SLOT_BITS) - 1);
      found = load<u16>(slots + (slot << 1));
    }
    if (found === 0) {
      if (entries === limit || (entries === TRIAL_ENTRIES && row < TRIAL_ENTRIES + 2)) return 0;
      store<u32>(toEntries + (entries << 2), value);
      found = ++entries;
      store<u16>(slots + (slot << 1), found);
    }
    store<u32>(toCodes + (row << 2), found - 1);
  }
  return entries;
}

export function lookUpCodes(codes: usize, count: u32, entries: usize): void {
  for (const end = codes + (count << 2); codes < end; codes += 4) {
    store<u32>(codes, load<u32>(entries + (load<u32>(codes) << 2)));
  }
}
