// A bitmap of integer keys has a bit for each from `least` to `least + span`, and a clear one for all others.

import { getBit, isValid, setBit } from "../lib/bits";
import { fourDistances } from "../lib/key-distances";

// @inline
function bitOf<T>(at: usize, least: i64, span: u32): u32 {
  return <u32>min<u64>(<u64>(<T>(load<T>(at) - <T>least)), <u64>span + 1);
}

function add<T>(bitmap: usize, least: i64, span: u32, values: usize, validity: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++, values += sizeof<T>())
    if (isValid(validity, row)) setBit(bitmap, bitOf<T>(values, least, span));
}

export function addToKeyBitmap(
  bitmap: usize,
  least: i64,
  span: u32,
  values: usize,
  width: u32,
  validity: usize,
  rows: u32,
): void {
  if (width === 8) add<u64>(bitmap, least, span, values, validity, rows);
  else if (width === 4) add<u32>(bitmap, least, span, values, validity, rows);
  else if (width === 2) add<u16>(bitmap, least, span, values, validity, rows);
  else add<u8>(bitmap, least, span, values, validity, rows);
}

// @inline
function foundAt<T>(bitmap: usize, least: i64, span: u32, values: usize, row: u32): u32 {
  return getBit(bitmap, bitOf<T>(values + row * sizeof<T>(), least, span)) << (row << 3);
}

/** The bytes of the bitmap that have four keys' bits, one to a lane. */
// @inline
function bytesOf(bitmap: usize, distances: v128): v128 {
  const places = i32x4.shr_u(distances, 3);
  const low = <u64>i64x2.extract_lane(places, 0);
  const high = <u64>i64x2.extract_lane(places, 1);
  let bytes = v128.load8_lane(bitmap + <u32>low, i32x4.splat(0), 0);
  bytes = v128.load8_lane(bitmap + <u32>(low >> 32), bytes, 4);
  bytes = v128.load8_lane(bitmap + <u32>high, bytes, 8);
  return v128.load8_lane(bitmap + <u32>(high >> 32), bytes, 12);
}

/** Sixteen lanes that are below 256, as bytes. */
// @inline
function narrowed(a: v128, b: v128, c: v128, d: v128): v128 {
  return i8x16.narrow_i16x8_u(i16x8.narrow_i32x4_u(a, b), i16x8.narrow_i32x4_u(c, d));
}

function keep<T>(bools: usize, bitmap: usize, least: i64, span: u32, values: usize, rows: u32): void {
  const end = bools + rows;
  const beyond = i32x4.splat(span + 1);
  const inByte = i32x4.splat(7);
  const powers = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 0, 0, 0, 0, 0, 0, 0, 0);
  for (; bools + 16 <= end; bools += 16, values += 16 * sizeof<T>()) {
    const a = fourDistances(values, sizeof<T>(), least, beyond);
    const b = fourDistances(values + 4 * sizeof<T>(), sizeof<T>(), least, beyond);
    const c = fourDistances(values + 8 * sizeof<T>(), sizeof<T>(), least, beyond);
    const d = fourDistances(values + 12 * sizeof<T>(), sizeof<T>(), least, beyond);
    const bytes = narrowed(bytesOf(bitmap, a), bytesOf(bitmap, b), bytesOf(bitmap, c), bytesOf(bitmap, d));
    const bits = narrowed(v128.and(a, inByte), v128.and(b, inByte), v128.and(c, inByte), v128.and(d, inByte));
    v128.store(bools, i8x16.min_u(v128.load(bools), v128.and(bytes, i8x16.swizzle(powers, bits))));
  }
  for (; bools < end; bools += 4, values += 4 * sizeof<T>()) {
    const low = foundAt<T>(bitmap, least, span, values, 0) | foundAt<T>(bitmap, least, span, values, 1);
    const high = foundAt<T>(bitmap, least, span, values, 2) | foundAt<T>(bitmap, least, span, values, 3);
    store<u32>(bools, load<u32>(bools) & (low | high));
  }
}

/** Makes false each row whose key is not in the bitmap. */
export function keepInKeyBitmap(
  bools: usize,
  bitmap: usize,
  least: i64,
  span: u32,
  values: usize,
  width: u32,
  rows: u32,
): void {
  if (width === 8) keep<u64>(bools, bitmap, least, span, values, rows);
  else if (width === 4) keep<u32>(bools, bitmap, least, span, values, rows);
  else if (width === 2) keep<u16>(bools, bitmap, least, span, values, rows);
  else keep<u8>(bools, bitmap, least, span, values, rows);
}
