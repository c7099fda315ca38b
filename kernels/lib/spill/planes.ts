// Values of any width are encoded as planes of 32 bits. A higher plane has the sign of the one below it
// added, which leaves it all zero for small numbers, negative ones too.

import { CHUNK_BYTES } from "../../layout/spill";
import { I8, I16, U8, U16, WIDTH_MASK } from "../../layout/storage";
import { evenLanes, oddLanes } from "../lanes";

// @inline
export function planeCount(storage: u32): u32 {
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

export function splitPlanes(planes: usize, from: usize, storage: u32, count: u32): void {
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
export function joinPlanes(to: usize, planes: usize, width: u32, count: u32): void {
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
export function addToPlane(plane: usize, other: usize, count: u32, sign: i32): void {
  const signs = i32x4.splat(sign);
  for (let at: u32 = 0; at < count << 2; at += 16) {
    v128.store(plane + at, i32x4.add(v128.load(plane + at), i32x4.mul(v128.load(other + at), signs)));
  }
}
