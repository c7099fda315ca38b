// Fixed-width columns of a spill. Decoders trust their input, which has passed a checksum.

import { I8, I16, U8, U16, WIDTH_MASK } from "../../layout/batch";
import { CHUNK_BYTES, CHUNK_VALUES, SCRATCH_PLANES } from "../../layout/codecs";
import { evenLanes, oddLanes } from "../bytes";
import { bitsOf, readIntegers, writeIntegers } from "./integers";

// Values of any width are encoded as planes of 32 bits. A higher plane has the sign of the one below it
// added, which leaves it all zero for small numbers, negative ones too.

// @inline
function planeCount(storage: u32): u32 {
  return ((storage & WIDTH_MASK) + 3) >> 2;
}

// @inline
function signOf(plane: v128): v128 {
  return i32x4.shr_u(plane, 31);
}

// @inline
function zipLow(a: v128, b: v128): v128 {
  return i32x4.shuffle(a, b, 0, 4, 1, 5);
}

// @inline
function zipHigh(a: v128, b: v128): v128 {
  return i32x4.shuffle(a, b, 2, 6, 3, 7);
}

// @inline
function widen(from: usize, storage: u32): v128 {
  if (storage === U8) return i32x4.extend_low_i16x8_u(v128.load8x8_u(from));
  if (storage === I8) return i32x4.extend_low_i16x8_s(v128.load8x8_s(from));
  if (storage === U16) return v128.load16x4_u(from);
  return storage === I16 ? v128.load16x4_s(from) : v128.load(from);
}

function splitPlanes(planes: usize, from: usize, storage: u32, count: u32): void {
  const width = storage & WIDTH_MASK;
  const end = planes + (count << 2);
  if (width === 4) {
    memory.copy(planes, from, count << 2);
  } else if (width < 4) {
    for (; planes < end; planes += 16, from += width << 2) v128.store(planes, widen(from, storage));
  } else if (width === 8) {
    for (; planes < end; planes += 16, from += 32) {
      const a = v128.load(from);
      const b = v128.load(from, 16);
      const low = evenLanes(a, b);
      v128.store(planes, low);
      v128.store(planes + CHUNK_BYTES, i32x4.add(oddLanes(a, b), signOf(low)));
    }
  } else {
    for (; planes < end; planes += 16, from += 64) {
      const evenA = evenLanes(v128.load(from), v128.load(from, 16));
      const oddA = oddLanes(v128.load(from), v128.load(from, 16));
      const evenB = evenLanes(v128.load(from, 32), v128.load(from, 48));
      const oddB = oddLanes(v128.load(from, 32), v128.load(from, 48));
      const first = evenLanes(evenA, evenB);
      const second = evenLanes(oddA, oddB);
      const third = oddLanes(evenA, evenB);
      v128.store(planes, first);
      v128.store(planes + CHUNK_BYTES, i32x4.add(second, signOf(first)));
      v128.store(planes + 2 * CHUNK_BYTES, i32x4.add(third, signOf(second)));
      v128.store(planes + 3 * CHUNK_BYTES, i32x4.add(oddLanes(oddA, oddB), signOf(third)));
    }
  }
}

/** Writes up to 48 bytes past the values. */
function joinPlanes(to: usize, planes: usize, width: u32, count: u32): void {
  const end = planes + (count << 2);
  if (width === 4) {
    memory.copy(to, planes, count << 2);
  } else if (width < 4) {
    const mask = i32x4.splat((1 << (width << 3)) - 1);
    for (; planes < end; planes += 32, to += width << 3) {
      const words = i16x8.narrow_i32x4_u(
        v128.and(v128.load(planes), mask),
        v128.and(v128.load(planes, 16), mask),
      );
      v128.store(to, width === 2 ? words : i8x16.narrow_i16x8_u(words, words));
    }
  } else if (width === 8) {
    for (; planes < end; planes += 16, to += 32) {
      const low = v128.load(planes);
      const high = i32x4.sub(v128.load(planes + CHUNK_BYTES), signOf(low));
      v128.store(to, zipLow(low, high));
      v128.store(to, zipHigh(low, high), 16);
    }
  } else {
    for (; planes < end; planes += 16, to += 64) {
      const first = v128.load(planes);
      const second = i32x4.sub(v128.load(planes + CHUNK_BYTES), signOf(first));
      const third = i32x4.sub(v128.load(planes + 2 * CHUNK_BYTES), signOf(second));
      const fourth = i32x4.sub(v128.load(planes + 3 * CHUNK_BYTES), signOf(third));
      v128.store(to, zipLow(zipLow(first, third), zipLow(second, fourth)));
      v128.store(to, zipHigh(zipLow(first, third), zipLow(second, fourth)), 16);
      v128.store(to, zipLow(zipHigh(first, third), zipHigh(second, fourth)), 32);
      v128.store(to, zipHigh(zipHigh(first, third), zipHigh(second, fourth)), 48);
    }
  }
}

/** Adds `sign` times each value of `other` to a plane. */
function addToPlane(plane: usize, other: usize, count: u32, sign: i32): void {
  const signs = i32x4.splat(sign);
  for (let at: u32 = 0; at < count << 2; at += 16) {
    v128.store(plane + at, i32x4.add(v128.load(plane + at), i32x4.mul(v128.load(other + at), signs)));
  }
}

const PLAIN: u8 = 0;
const CHUNKS: u8 = 1;

const SAMPLE_ROWS: u32 = 32;

/** The bits that the first few 32-bit values take, as distances from those of `reference` unless that is 0. */
export function sampleBitsFrom(reference: usize, values: usize, rows: u32): u32 {
  let least = i32.MAX_VALUE;
  let most = i32.MIN_VALUE;
  for (let at: u32 = 0; at < min(rows, SAMPLE_ROWS) << 2; at += 4) {
    const distance = load<i32>(values + at) - (reference === 0 ? 0 : load<i32>(reference + at));
    least = min(least, distance);
    most = max(most, distance);
  }
  return bitsOf(most - least);
}

/** Returns the bytes written: never more than the values and one. A 32-bit column may have a `reference`. */
export function encodeNumbers(
  to: usize,
  values: usize,
  storage: u32,
  rows: u32,
  reference: usize,
  scratch: usize,
): u32 {
  const width = storage & WIDTH_MASK;
  const planes = scratch + SCRATCH_PLANES;
  const plainEnd = to + 1 + rows * width;
  let at = to + 1;
  for (let row: u32 = 0; row < rows && at < plainEnd; row += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - row);
    splitPlanes(planes, values + row * width, storage, count);
    if (reference !== 0) addToPlane(planes, reference + (row << 2), count, -1);
    for (let plane: u32 = 0; plane < planeCount(storage) && at < plainEnd; plane++) {
      at = writeIntegers(at, planes + plane * CHUNK_BYTES, count, scratch);
    }
  }
  store<u8>(to, at < plainEnd ? CHUNKS : PLAIN);
  if (at >= plainEnd) memory.copy(to + 1, values, rows * width);
  return <u32>(min(at, plainEnd) - to);
}

/** Returns the bytes read. */
export function decodeNumbers(
  values: usize,
  from: usize,
  storage: u32,
  rows: u32,
  reference: usize,
  scratch: usize,
): u32 {
  const width = storage & WIDTH_MASK;
  if (load<u8>(from) === PLAIN) {
    memory.copy(values, from + 1, rows * width);
    return 1 + rows * width;
  }
  const planes = scratch + SCRATCH_PLANES;
  let at = from + 1;
  for (let row: u32 = 0; row < rows; row += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - row);
    for (let plane: u32 = 0; plane < planeCount(storage); plane++) {
      at = readIntegers(planes + plane * CHUNK_BYTES, at, count, scratch);
    }
    if (reference !== 0) addToPlane(planes, reference + (row << 2), count, 1);
    joinPlanes(values + row * width, planes, width, count);
  }
  return <u32>(at - from);
}
