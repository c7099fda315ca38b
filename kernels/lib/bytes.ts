// Bytes, bits and words: copying, comparing, loading and hashing them.

import { SIGNED, WIDTH_MASK } from "../layout/batch";

const LONG_COPY: u32 = 256;

/** For short strings, where `memory.copy` costs more than the copy. Writes up to `WRITE_SLACK` too far. */
// @inline
export function copyWithSlack(to: usize, from: usize, length: u32): void {
  v128.store(to, v128.load(from));
  v128.store(to, v128.load(from, 16), 16);
  if (length > LONG_COPY) {
    memory.copy(to, from, length);
  } else {
    for (let done: u32 = 32; done < length; done += 32) {
      v128.store(to + done, v128.load(from + done));
      v128.store(to + done, v128.load(from + done, 16), 16);
    }
  }
}

/** How many of the first `length` bytes are the same. */
// @inline
export function commonPrefix(a: usize, b: usize, length: u32): u32 {
  let same: u32 = 0;
  while (same < length) {
    const differing = i8x16.bitmask(i8x16.ne(v128.load(a + same), v128.load(b + same)));
    if (differing !== 0) {
      same += ctz(differing);
      break;
    }
    same += 16;
  }
  return min(same, length);
}

// @inline
export function areSameBytes(a: usize, b: usize, length: u32): bool {
  return commonPrefix(a, b, length) === length;
}

/** Negative, zero or positive as `a` sorts before, with or after `b`. */
// @inline
export function compareBytes(a: usize, aLength: u32, b: usize, bLength: u32): i32 {
  const shorter = min(aLength, bLength);
  const same = commonPrefix(a, b, shorter);
  if (same < shorter) return <i32>load<u8>(a + same) - <i32>load<u8>(b + same);
  return <i32>(aLength > bLength) - <i32>(aLength < bLength);
}

// @inline
export function getBit(bits: usize, index: u32): u32 {
  return (<u32>load<u8>(bits + (index >> 3)) >> (index & 7)) & 1;
}

// @inline
export function setBit(bits: usize, index: u32): void {
  const at = bits + (index >> 3);
  store<u8>(at, <u32>load<u8>(at) | (1 << (index & 7)));
}

// @inline
export function clearBit(bits: usize, index: u32): void {
  const at = bits + (index >> 3);
  store<u8>(at, <u32>load<u8>(at) & ~(1 << (index & 7)));
}

/** A column with no nulls has no validity bitmap, and 0 for its address. */
// @inline
export function isValid(validity: usize, index: u32): bool {
  return validity === 0 || getBit(validity, index) !== 0;
}

// @inline
export function bitmapBytes(count: u32): u32 {
  return (count + 7) >> 3;
}

// Values of up to 8 bytes are loaded as a whole 64-bit word, whose spare bits are then shifted out.

/** How far a value must move to reach the top of a 64-bit word. */
// @inline
export function spareBits(storage: u32): u64 {
  return <u64>(64 - ((storage & WIDTH_MASK) << 3));
}

/** The integer in the low bytes of a word, with its sign if its storage has one. */
// @inline
export function extend(word: u64, storage: u32): i64 {
  const spare = spareBits(storage);
  const raised = word << spare;
  return storage & SIGNED ? <i64>raised >> <i64>spare : <i64>(raised >> spare);
}

/** Seven bits a byte, the lowest first. Returns the address after it. */
export function writeVarint(to: usize, value: u32): usize {
  for (; value >= 128; value >>= 7) store<u8>(to++, value | 128);
  store<u8>(to, value);
  return to + 1;
}

// Odd numbers with no pattern in their bits. Multiplying by one spreads a word over the high bits of a hash.

/** 2^32 and 2^64 over the golden ratio. */
export const GOLDEN_32: u32 = 0x9e3779b1;
export const GOLDEN_64: u64 = 0x9e3779b97f4a7c15;
/** A large prime, for a second round. */
export const SCRAMBLER: u32 = 0x85ebca77;

// @inline
export function evenLanes(a: v128, b: v128): v128 {
  return i32x4.shuffle(a, b, 0, 2, 4, 6);
}

// @inline
export function oddLanes(a: v128, b: v128): v128 {
  return i32x4.shuffle(a, b, 1, 3, 5, 7);
}

/** Four values of up to 4 bytes, one to a lane. */
// @inline
export function loadNarrow(at: usize, width: u32): v128 {
  if (width === 1) return i32x4.extend_low_i16x8_u(v128.load8x8_u(at));
  return width === 2 ? v128.load16x4_u(at) : v128.load(at);
}

/**
 * How far each of four integer keys is above `least`, or `beyond` if that is less. A key below `least` wraps round, within
 * its width, to more than any key that is not.
 */
// @inline
export function fourDistances(keys: usize, width: u32, least: i64, beyond: v128): v128 {
  if (width < 8) {
    const distances = i32x4.sub(loadNarrow(keys, width), i32x4.splat(<i32>least));
    return i32x4.min_u(v128.and(distances, i32x4.splat(u32.MAX_VALUE >> (32 - (width << 3)))), beyond);
  }
  const first = i64x2.sub(v128.load(keys), i64x2.splat(least));
  const second = i64x2.sub(v128.load(keys, 16), i64x2.splat(least));
  const areNear = i32x4.eq(oddLanes(first, second), i32x4.splat(0));
  return v128.bitselect(i32x4.min_u(evenLanes(first, second), beyond), beyond, areNear);
}

// Arrays of 32-bit items.

// @inline
export function item(array: usize, index: u32): u32 {
  return load<u32>(array + (index << 2));
}

// @inline
export function setItem(array: usize, index: u32, value: u32): void {
  store<u32>(array + (index << 2), value);
}
