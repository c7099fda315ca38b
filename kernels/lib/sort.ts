// A radix sort of 64-bit entries, and the state of a sort that goes key by key. See layout/operators.ts.

import { DIGIT_BITS, DIGIT_COUNTS_SIZE, ENTRY_SIZE } from "../layout/operators";

/** Up to here, comparing every pair with no branches beats a radix pass. */
const FEW_ENTRIES: u32 = 32;

/** An entry's place is the number of smaller ones, since their refs make them all differ. */
function sortByRank(entries: usize, temp: usize, count: u32): void {
  const size = count * ENTRY_SIZE;
  for (let at: u32 = 0; at < size; at += 16) v128.store(temp + at, v128.load(entries + at));
  store<i64>(temp + size, i64.MAX_VALUE);
  for (let at: u32 = 0; at < size; at += ENTRY_SIZE) {
    const entry = v128.load64_splat(temp + at);
    let smaller = i64x2.splat(0);
    for (let other: u32 = 0; other < size; other += 16) {
      smaller = i64x2.sub(smaller, i64x2.gt_s(entry, v128.load(temp + other)));
    }
    const rank = <u32>(i64x2.extract_lane(smaller, 0) + i64x2.extract_lane(smaller, 1));
    v128.store64_lane(entries + rank * ENTRY_SIZE, entry, 0);
  }
}

// @inline
function counterOf(counts: usize, entry: u64, shift: u64, mask: u32): usize {
  return counts + ((<u32>(entry >> shift) & mask) << 2);
}

// @inline
function increment(counter: usize): void {
  store<u32>(counter, load<u32>(counter) + 1);
}

/** Moves the entries, in order, to the places that their digit's counts give them. */
function scatter(to: usize, from: usize, count: u32, counts: usize, shift: u64, mask: u32): void {
  let place = to;
  for (let counter = counts; counter <= counts + (mask << 2); counter += 4) {
    const size = load<u32>(counter) * ENTRY_SIZE;
    store<u32>(counter, place);
    place += size;
  }
  for (const end = from + count * ENTRY_SIZE; from < end; from += ENTRY_SIZE) {
    const entry = load<u64>(from);
    const counter = counterOf(counts, entry, shift, mask);
    const next = load<u32>(counter);
    store<u64>(next, entry);
    store<u32>(counter, next + ENTRY_SIZE);
  }
}

function sortByOneDigit(entries: usize, temp: usize, count: u32, counts: usize, shift: u64, bits: u32): void {
  const mask = (1 << bits) - 1;
  memory.fill(counts, 0, 4 << bits);
  for (let at = entries, end = entries + count * ENTRY_SIZE; at < end; at += ENTRY_SIZE) {
    increment(counterOf(counts, load<u64>(at), shift, mask));
  }
  scatter(temp, entries, count, counts, shift, mask);
  memory.copy(entries, temp, count * ENTRY_SIZE);
}

function sortByTwoDigits(
  entries: usize,
  temp: usize,
  count: u32,
  counts: usize,
  shift: u64,
  bits: u32,
): void {
  const mask = (1 << bits) - 1;
  const highCounts = counts + min<u32>(4 << bits, DIGIT_COUNTS_SIZE / 2);
  const highShift = shift + <u64>bits;
  memory.fill(counts, 0, 8 << bits);
  for (let at = entries, end = entries + count * ENTRY_SIZE; at < end; at += ENTRY_SIZE) {
    const entry = load<u64>(at);
    increment(counterOf(counts, entry, shift, mask));
    increment(counterOf(highCounts, entry, highShift, mask));
  }
  scatter(temp, entries, count, counts, shift, mask);
  scatter(entries, temp, count, highCounts, highShift, mask);
}

/** The end of the range of entries that agree with the one at `start` from bit `shift` up. */
// @inline
export function endOfEqual(start: usize, end: usize, shift: u64): usize {
  const first = load<u64>(start) >> shift;
  let at = start + ENTRY_SIZE;
  while (at < end && load<u64>(at) >> shift === first) at += ENTRY_SIZE;
  return at;
}

/** The first entry that agrees with the next one from bit `shift` up, or `end`. */
// @inline
export function startOfEqual(start: usize, end: usize, shift: u64): usize {
  for (let at = start; at + ENTRY_SIZE < end; at += ENTRY_SIZE) {
    if ((load<u64>(at) ^ load<u64>(at, ENTRY_SIZE)) >> shift === 0) return at;
  }
  return end;
}

// @inline
function eitherLane(lanes: v128): u64 {
  return <u64>(i64x2.extract_lane(lanes, 0) | i64x2.extract_lane(lanes, 1));
}

// @inline
function bitLength(word: u64): u32 {
  return 64 - <u32>clz(word);
}

/**
 * Sorts entries whose low `refBits` are already in order. It sorts by as many of the highest varying bits
 * as the count is worth, and then each range that those leave tied. `temp` holds one entry more.
 */
export function sortEntries(entries: usize, temp: usize, count: u32, refBits: u32, counts: usize): void {
  if (count <= FEW_ENTRIES) {
    sortByRank(entries, temp, count);
    return;
  }

  // Which bits differ between neighbours, and which between neighbours that are out of order.
  const end = entries + count * ENTRY_SIZE;
  let varying = i64x2.splat(0);
  let disordered = varying;
  const lastPairs = end - 3 * ENTRY_SIZE;
  for (let at = entries; at < lastPairs + 16; at += 16) {
    const these = v128.load(min(at, lastPairs));
    const next = v128.load(min(at, lastPairs), ENTRY_SIZE);
    const differing = v128.xor(these, next);
    varying = v128.or(varying, differing);
    disordered = v128.or(disordered, v128.and(differing, i64x2.gt_s(these, next)));
  }
  if (!v128.any_true(disordered)) return;
  const varyingKey = eitherLane(varying) >> <u64>refBits;
  const lowest = refBits + <u32>ctz(varyingKey);
  const highest = refBits + bitLength(varyingKey);

  // Bits above the highest disorder are sorted as they stand.
  let sortedFrom = bitLength(eitherLane(disordered));
  if (sortedFrom >= highest) {
    const widest = min<u32>(DIGIT_BITS, bitLength(count) - 1);
    const bits = min(highest - lowest, 2 * widest);
    sortedFrom = highest - bits;
    if (bits <= widest) sortByOneDigit(entries, temp, count, counts, sortedFrom, bits);
    else sortByTwoDigits(entries, temp, count, counts, sortedFrom, (bits + 1) >> 1);
    if (sortedFrom === lowest) return;
  }

  for (let start = startOfEqual(entries, end, sortedFrom); start < end; ) {
    const stop = endOfEqual(start, end, sortedFrom);
    sortEntries(start, temp, <u32>(stop - start) / ENTRY_SIZE, refBits, counts);
    start = startOfEqual(stop, end, sortedFrom);
  }
}

/** A tie is the addresses of the first entry in a range of equal ones and of the entry after it. */
export const TIE_START = 0;
export const TIE_END = 4;
export const TIE_SIZE = 8;

/**
 * A sort in progress. It goes key by key: each step sorts the ranges that all earlier steps left tied,
 * and lists those that are tied still. At first, all the rows are one tie.
 */
@unmanaged
export class SortState {
  /** The range of the key that was last measured. Packing subtracts the least. */
  least: u64 = 0;
  greatest: u64 = 0;
  slices: usize = 0;
  sliceCount: u32 = 0;
  /** No step has ended, so the entries are still in the order of the slices' rows. */
  isUnsorted: bool = false;
  entries: usize = 0;
  temp: usize = 0;
  counts: usize = 0;
  sources: usize = 0;
  rowBits: u32 = 0;
  refBits: u32 = 0;
  ties: usize = 0;
  tiesEnd: usize = 0;
  nextTies: usize = 0;
  nextTiesEnd: usize = 0;

  @inline
  get refMask(): u64 {
    return ((<u64>1) << (<u64>this.refBits)) - 1;
  }

  @inline
  include(word: u64): void {
    this.least = min(this.least, word);
    this.greatest = max(this.greatest, word);
  }

  /** Lists a range for the next step, and clears its key bits for that step's use. */
  keepTie(start: usize, end: usize): void {
    const refMask = this.refMask;
    for (let at = start; at < end; at += ENTRY_SIZE) store<u64>(at, load<u64>(at) & refMask);
    store<u32>(this.nextTiesEnd, start, TIE_START);
    store<u32>(this.nextTiesEnd, end, TIE_END);
    this.nextTiesEnd += TIE_SIZE;
  }

  /** Says whether anything is tied still. */
  endStep(): bool {
    const done = this.ties;
    this.isUnsorted = false;
    this.ties = this.nextTies;
    this.tiesEnd = this.nextTiesEnd;
    this.nextTies = done;
    this.nextTiesEnd = done;
    return this.tiesEnd > this.ties;
  }
}

// The commonest sort keys, signed integers of 32 and 64 bits, a vector at a time.

// @inline
function loadPair<T>(at: usize): v128 {
  return sizeof<T>() === 8 ? v128.load(at) : v128.load32x2_s(at);
}

/** What `orderedWord` adds to a value. */
// @inline
function biasOf<T>(): u64 {
  return (<u64>1) << (<u64>(8 * sizeof<T>() - 1));
}

// @inline
function lesser<T>(a: v128, b: v128): v128 {
  return sizeof<T>() === 8 ? v128.bitselect(b, a, i64x2.gt_s(a, b)) : i32x4.min_s(a, b);
}

// @inline
function greater<T>(a: v128, b: v128): v128 {
  return sizeof<T>() === 8 ? v128.bitselect(a, b, i64x2.gt_s(a, b)) : i32x4.max_s(a, b);
}

/** Widens the state's range to hold the values from `start` to `end`, which are at least two vectors. */
export function measureIntegers<T>(state: SortState, start: usize, end: usize): void {
  let least = lesser<T>(v128.load(end - 32), v128.load(end - 16));
  let greatest = greater<T>(v128.load(end - 32), v128.load(end - 16));
  for (let at = start; at + 32 < end; at += 32) {
    least = lesser<T>(least, lesser<T>(v128.load(at), v128.load(at, 16)));
    greatest = greater<T>(greatest, greater<T>(v128.load(at), v128.load(at, 16)));
  }
  v128.store(state.counts, least);
  v128.store(state.counts, greatest, 16);
  for (let at = state.counts; at < state.counts + 32; at += sizeof<T>())
    state.include(<u64>(<i64>load<T>(at)) + biasOf<T>());
}

/** As `packKeyPart`, for `count` entries that are still in the order of their values. */
export function packIntegers<T>(
  entries: usize,
  values: usize,
  count: u32,
  least: u64,
  dropped: u32,
  mask: u64,
  flip: u64,
  position: u32,
): void {
  const base = least - biasOf<T>();
  const bases = i64x2.splat(base);
  const masks = i64x2.splat(mask);
  const flips = i64x2.splat(flip);
  for (
    const end = entries + (count & ~1) * ENTRY_SIZE;
    entries < end;
    entries += 16, values += 2 * sizeof<T>()
  ) {
    const bits = v128.xor(
      v128.and(i64x2.shr_u(i64x2.sub(loadPair<T>(values), bases), dropped), masks),
      flips,
    );
    v128.store(entries, v128.or(v128.load(entries), i64x2.shl(bits, position)));
  }
  if ((count & 1) === 0) return;
  const last = (((<u64>(<i64>load<T>(values)) - base) >> <u64>dropped) & mask) ^ flip;
  store<u64>(entries, load<u64>(entries) | (last << (<u64>position)));
}
