// Leaves some rows of a column where it lies. Refs are the numbers of those rows, in ascending order.

import { pickValues } from "../batches/gather";
import { COLUMN_VALIDITY } from "../layout/batch";
import { ROWS_PER_STEP } from "../layout/vectors";
import { entryOf, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { fourDistances, getBit, isValid, setBit } from "../lib/bytes";
import { bitsOfBools } from "../lib/vectors";

export function countTrueRows(bools: usize, rows: u32): u32 {
  let count: u32 = 0;
  let row: u32 = 0;
  for (; row + ROWS_PER_STEP <= rows; row += ROWS_PER_STEP)
    count += popcnt(bitsOfBools(v128.load(bools + row)));
  return count + popcnt(bitsOfBools(v128.load(bools + row)) & ((1 << (rows - row)) - 1));
}

export function countRefsBelow(refs: usize, count: u32, row: u32): u32 {
  let low: u32 = 0;
  for (let high = count; low < high; ) {
    const middle = (low + high) >> 1;
    if (load<u32>(refs + (middle << 2)) < row) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Returns how many of the bits that are left are set. */
export function narrowBits(bits: usize, refs: usize, count: u32): u32 {
  let set: u32 = 0;
  for (let first: u32 = 0; first < count; first += 8) {
    let byte: u32 = 0;
    for (let bit: u32 = 0; bit < min<u32>(8, count - first); bit++)
      byte |= getBit(bits, load<u32>(refs + ((first + bit) << 2))) << bit;
    store<u8>(bits + (first >> 3), byte);
    set += popcnt(byte);
  }
  return set;
}

/** Strings that follow one another move together. */
function narrowStrings(offsets: usize, bytes: usize, refs: usize, count: u32): void {
  let used: u32 = 0;
  for (let row: u32 = 0; row < count; ) {
    let ref = load<u32>(refs + (row << 2));
    const from = load<u32>(offsets + (ref << 2));
    const start = used;
    do {
      used = start + load<u32>(offsets + (++ref << 2)) - from;
      store<u32>(offsets + (++row << 2), used);
    } while (row < count && load<u32>(refs + (row << 2)) === ref);
    memory.copy(bytes + start, bytes + from, used - start);
  }
}

/** `width` is 0 for strings. */
export function narrowColumn(batch: usize, column: u32, width: u32, refs: usize, count: u32): void {
  const validity = validityOf(batch, column);
  const values = valuesOf(batch, column);
  if (validity !== 0 && narrowBits(validity, refs, count) === count)
    store<u32>(entryOf(batch, column), 0, COLUMN_VALIDITY);
  if (width === 0) narrowStrings(offsetsOf(batch, column), values, refs, count);
  else pickValues(values, width, values, refs, count);
}

// A bitmap of integer keys has a bit for each from `least` to `least + span`, and a clear one for all others.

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
