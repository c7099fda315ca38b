// Frame-of-reference bit-packing: each value is `base + factor * n`, and only the bits of `n` are kept.
// Value i goes to lane i % 4 of a row of vectors, so that one shift packs four values.

import { CHUNK_BYTES, SCRATCH_DELTAS, SCRATCH_REDUCED } from "../../layout/codecs";
import { GOLDEN_32 } from "../bytes";

/** The least of some signed values in the high half, and the distance to the greatest in the low half. */
type Span = u64;

// @inline
function baseOf(span: Span): u32 {
  return <u32>(span >> 32);
}

// @inline
function rangeOf(span: Span): u32 {
  return <u32>span;
}

// @inline
export function bitsOf(range: u32): u32 {
  return 32 - clz(range);
}

// @inline
function packedBytes(count: u32, bits: u32): u32 {
  return ((((count + 3) >> 2) * bits + 31) >> 5) << 4;
}

/** Also repeats the last value to fill its vector, which the other functions here rely on. */
function measureSpan(values: usize, count: u32): Span {
  const end = values + (count << 2);
  let least = v128.load32_splat(end - 4);
  let most = least;
  v128.store(end, least);
  for (let at = values; at < end; at += 16) {
    least = i32x4.min_s(least, v128.load(at));
    most = i32x4.max_s(most, v128.load(at));
  }
  least = i32x4.min_s(least, i32x4.shuffle(least, least, 2, 3, 0, 1));
  most = i32x4.max_s(most, i32x4.shuffle(most, most, 2, 3, 0, 1));
  const base = <u32>min(i32x4.extract_lane(least, 0), i32x4.extract_lane(least, 1));
  const top = <u32>max(i32x4.extract_lane(most, 0), i32x4.extract_lane(most, 1));
  return ((<u64>base) << 32) | <u64>(top - base);
}

/** SIMD has no division, but a multiple of an odd number times this inverse is its exact quotient. */
function inverseOfOddPart(factor: u32): u32 {
  const odd = factor >> ctz(factor);
  let inverse = odd;
  for (let step = 0; step < 4; step++) inverse *= 2 - odd * inverse;
  return inverse;
}

function dividesAll(factor: u32, values: usize, count: u32, span: Span): bool {
  const base = i32x4.splat(baseOf(span));
  const inverse = i32x4.splat(inverseOfOddPart(factor));
  const shift = ctz(factor);
  let allBits = i32x4.splat(0);
  let largest = i32x4.splat(0);
  for (const end = values + (count << 2); values < end; values += 16) {
    const distance = i32x4.sub(v128.load(values), base);
    allBits = v128.or(allBits, distance);
    largest = i32x4.max_u(largest, i32x4.mul(i32x4.shr_u(distance, shift), inverse));
  }
  const remainders = v128.and(allBits, i32x4.splat((1 << shift) - 1));
  return !v128.any_true(v128.or(remainders, i32x4.gt_u(largest, i32x4.splat(rangeOf(span) / factor))));
}

const FACTOR_SAMPLES: u32 = 12;

/** The step between the values, as in whole amounts kept in cents. A sample proposes it; 1 if there is none. */
function commonFactor(values: usize, count: u32, span: Span): u32 {
  let factor = rangeOf(span);
  for (let sample: u32 = 0; sample < FACTOR_SAMPLES && factor > 1; sample++) {
    let rest = load<u32>(values + (((sample * count) / FACTOR_SAMPLES) << 2)) - baseOf(span);
    while (rest !== 0) {
      const next = factor % rest;
      factor = rest;
      rest = next;
    }
  }
  return factor > 1 && dividesAll(factor, values, count, span) ? factor : 1;
}

function pack(to: usize, values: usize, count: u32, bits: u32, base: u32, factor: u32): void {
  const bases = i32x4.splat(base);
  const inverse = i32x4.splat(inverseOfOddPart(factor));
  const shift = ctz(factor);
  let word = i32x4.splat(0);
  let filled: u32 = 0;
  for (const end = values + (count << 2); values < end; values += 16) {
    let steps = i32x4.sub(v128.load(values), bases);
    if (factor !== 1) steps = i32x4.mul(i32x4.shr_u(steps, shift), inverse);
    word = v128.or(word, i32x4.shl(steps, filled));
    filled += bits;
    if (filled >= 32) {
      v128.store(to, word);
      to += 16;
      filled -= 32;
      // Two shifts, since one of 32 would count as 0.
      word = i32x4.shr_u(i32x4.shr_u(steps, 1), bits - filled - 1);
    }
  }
  v128.store(to, word);
}

function unpack(to: usize, from: usize, count: u32, bits: u32, base: u32, factor: u32): void {
  const bases = i32x4.splat(base);
  const factors = i32x4.splat(factor);
  const mask = i32x4.splat(<u32>(((<u64>1) << bits) - 1));
  let used: u32 = 0;
  for (const end = to + (count << 2); to < end; to += 16) {
    let steps = i32x4.shr_u(v128.load(from), used);
    used += bits;
    if (used >= 32) {
      from += 16;
      used -= 32;
      steps = v128.or(steps, i32x4.shl(i32x4.shl(v128.load(from), 1), bits - used - 1));
    }
    v128.store(to, i32x4.add(i32x4.mul(v128.and(steps, mask), factors), bases));
  }
}

// Ways to turn a chunk of 32-bit values into smaller or fewer ones, each beside its inverse.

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
function countRuns(values: usize, count: u32): u32 {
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
function splitRuns(toValues: usize, toLasts: usize, values: usize, count: u32): void {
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

function expandRuns(to: usize, values: usize, lasts: usize, runs: u32): void {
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
function assignCodes(toCodes: usize, toEntries: usize, values: usize, count: u32, slots: usize): u32 {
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

function lookUpCodes(codes: usize, count: u32, entries: usize): void {
  for (const end = codes + (count << 2); codes < end; codes += 4) {
    store<u32>(codes, load<u32>(entries + (load<u32>(codes) << 2)));
  }
}

// A chunk of 32-bit values, stored in the form that looks smallest. Arithmetic wraps, so every form is exact.
// Each function returns the address past what it wrote or read.

// The first byte names the form. Up to 32 it is a number of bits, followed by the base and the packed values.
const ZEROS: u8 = 33;
/** The factor, then packed values. */
const SCALED: u8 = 34;
/** The first value, then the differences. */
const DELTAS: u8 = 35;
/** The number of runs, then their values, then their last rows. */
const RUNS: u8 = 36;
/** The number of distinct values, then those, then a code for each row. */
const CODES: u8 = 37;

const HALF_CHUNK: u32 = CHUNK_BYTES / 2;
/** Codes are slow to assign, so values that pack into this many bits do without. */
const FEW_BITS: u32 = 12;

function writePacked(to: usize, values: usize, count: u32, span: Span, factor: u32): usize {
  if (span === 0) {
    store<u8>(to, ZEROS);
    return to + 1;
  }
  if (factor !== 1) {
    store<u8>(to, SCALED);
    store<u32>(to, factor, 1);
    to += 5;
  }
  const bits = bitsOf(rangeOf(span) / factor);
  store<u8>(to, bits);
  store<u32>(to, baseOf(span), 1);
  if (bits > 0) pack(to + 5, values, count, bits, baseOf(span), factor);
  return to + 5 + packedBytes(count, bits);
}

function writeUnordered(to: usize, values: usize, count: u32): usize {
  const span = measureSpan(values, count);
  return writePacked(to, values, count, span, commonFactor(values, count, span));
}

/** Packs the values or their differences. */
function writeOrdered(to: usize, values: usize, count: u32, scratch: usize): usize {
  const span = measureSpan(values, count);
  if (rangeOf(span) === 0) return writePacked(to, values, count, span, 1);
  const factor = commonFactor(values, count, span);
  const deltas = scratch + SCRATCH_DELTAS;
  takeDeltas(deltas, values, count - 1);
  const deltaSpan = measureSpan(deltas, count - 1);
  if (bitsOf(rangeOf(deltaSpan) / factor) >= bitsOf(rangeOf(span) / factor)) {
    return writePacked(to, values, count, span, factor);
  }
  store<u8>(to, DELTAS);
  store<u32>(to, load<u32>(values), 1);
  return writePacked(to + 5, deltas, count - 1, deltaSpan, commonFactor(deltas, count - 1, deltaSpan));
}

function writeRuns(to: usize, values: usize, count: u32, runs: u32, scratch: usize): usize {
  const runValues = scratch + SCRATCH_REDUCED;
  splitRuns(runValues, runValues + HALF_CHUNK, values, count);
  store<u8>(to, RUNS);
  store<u16>(to, runs, 1);
  return writeOrdered(writeOrdered(to + 3, runValues, runs, scratch), runValues + HALF_CHUNK, runs, scratch);
}

/** Returns 0 if there are too many distinct values. */
function writeCodes(to: usize, values: usize, count: u32, scratch: usize): usize {
  const codes = scratch + SCRATCH_REDUCED;
  const entries = scratch + SCRATCH_DELTAS;
  const entryCount = assignCodes(codes, entries, values, count, entries + HALF_CHUNK);
  if (entryCount === 0) return 0;
  store<u8>(to, CODES);
  store<u16>(to, entryCount, 1);
  return writeUnordered(writeUnordered(to + 3, entries, entryCount), codes, count);
}

/** `values` is a chunk of scratch. Up to another chunk past the result is used for trying a second form. */
export function writeIntegers(to: usize, values: usize, count: u32, scratch: usize): usize {
  const end = writeOrdered(to, values, count, scratch);
  const bytes = <u32>(end - to);
  if (bytes <= count >> 2 || bytes <= 32) return end;

  const bits = (bytes << 3) / count;
  const runs = countRuns(values, count);
  const bitsPerRun = bits + bitsOf((count << 1) / runs);
  let otherEnd: usize = 0;
  if (runs <= count >> 1 && runs * bitsPerRun < bytes * 6)
    otherEnd = writeRuns(end, values, count, runs, scratch);
  else if (bits > FEW_BITS) otherEnd = writeCodes(end, values, count, scratch);
  if (otherEnd === 0 || otherEnd - end >= bytes) return end;
  memory.copy(to, end, otherEnd - end);
  return to + (otherEnd - end);
}

/** Writes up to 32 bytes past the values. */
export function readIntegers(to: usize, from: usize, count: u32, scratch: usize): usize {
  const form = load<u8>(from);
  if (form === ZEROS) {
    memory.fill(to, 0, count << 2);
    return from + 1;
  }
  if (form === DELTAS) {
    const first = load<u32>(from, 1);
    const end = readIntegers(to + 4, from + 5, count - 1, scratch);
    store<u32>(to, first);
    sumDeltas(to + 4, count - 1, first);
    return end;
  }
  if (form === RUNS || form === CODES) {
    const reduced = scratch + SCRATCH_REDUCED;
    const reducedCount = <u32>load<u16>(from, 1);
    from = readIntegers(reduced, from + 3, reducedCount, scratch);
    if (form === RUNS) {
      from = readIntegers(reduced + HALF_CHUNK, from, reducedCount, scratch);
      expandRuns(to, reduced, reduced + HALF_CHUNK, reducedCount);
    } else {
      from = readIntegers(to, from, count, scratch);
      lookUpCodes(to, count, reduced);
    }
    return from;
  }
  let factor: u32 = 1;
  if (form === SCALED) {
    factor = load<u32>(from, 1);
    from += 5;
  }
  const bits = <u32>load<u8>(from);
  unpack(to, from + 5, count, bits, load<u32>(from, 1), factor);
  return from + 5 + packedBytes(count, bits);
}

/** A bit for each of 16 bytes that differs. */
// @inline
export function differences(a: usize, b: usize): u64 {
  return <u64>i8x16.bitmask(i8x16.ne(v128.load(a), v128.load(b)));
}

/** The 16 numbers from `first` on. They pass through memory, as V8 rebuilds a constant vector at every use. */
export function bytePlaces(first: u32, scratch: usize): v128 {
  for (let place: u32 = 0; place < 16; place++) store<u8>(scratch + place, first + place);
  return v128.load(scratch);
}
