// Copies, fills and converts the buffers of a column.

import {
  F32,
  I128,
  REPEAT_COPIES,
  REPEAT_ROW,
  SIGNED,
  SPAN_LENGTH,
  SPAN_SIZE,
  U64,
  WIDTH_MASK,
} from "../layout/batch";
import { lengthAt } from "../lib/batch";
import { bitmapBytes, copyWithSlack, extend } from "../lib/bytes";
import { TWO_TO_THE_63 } from "../lib/wide";

/** Many times faster than a typed array's own methods on shared memory. The ranges may overlap. */
export function copyBytes(to: usize, from: usize, length: u32): void {
  memory.copy(to, from, length);
}

export function fillBytes(to: usize, value: u32, length: u32): void {
  memory.fill(to, <u8>value, length);
}

/** Copies `count` bits that begin at bit `start`. Works in place. */
export function copyBits(to: usize, from: usize, start: u32, count: u32): void {
  const first = from + (start >> 3);
  for (let byte: u32 = 0; byte < bitmapBytes(count); byte++) {
    store<u8>(to + byte, <u32>load<u16>(first + byte) >> (start & 7));
  }
}

export function countSetBits(bits: usize, count: u32): u32 {
  let set: u64 = 0;
  let at = bits;
  for (const end = bits + (count >> 6) * 8; at < end; at += 8) set += popcnt(load<u64>(at));
  return <u32>(set + popcnt(load<u64>(at) & (((<u64>1) << (<u64>(count & 63))) - 1)));
}

/** Copies the offsets of `count` values so that they begin at 0. Works in place. */
export function rebaseOffsets(to: usize, from: usize, count: u32): void {
  const base = load<u32>(from);
  const bytes = (count + 1) << 2;
  let at: u32 = 0;
  for (; at + 16 <= bytes; at += 16) v128.store(to + at, i32x4.sub(v128.load(from + at), i32x4.splat(base)));
  for (; at < bytes; at += 4) store<u32>(to + at, load<u32>(from + at) - base);
}

export function longestValue(offsets: usize, count: u32): u32 {
  let lanes = i32x4.splat(0);
  let at = offsets;
  const end = offsets + (count << 2);
  for (; at + 16 <= end; at += 16) lanes = i32x4.max_u(lanes, i32x4.sub(v128.load(at, 4), v128.load(at)));
  lanes = i32x4.max_u(lanes, i32x4.shuffle(lanes, lanes, 2, 3, 0, 1));
  let longest = max(<u32>i32x4.extract_lane(lanes, 0), <u32>i32x4.extract_lane(lanes, 1));
  for (; at < end; at += 4) longest = max(longest, lengthAt(at));
  return longest;
}

/** Makes a string column of the bytes that spans point to, and gives their length in all. */
export function joinSpans(offsets: usize, values: usize, spans: usize, rows: u32): u32 {
  let length: u32 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    const span = spans + row * SPAN_SIZE;
    store<u32>(offsets + (row << 2), length);
    copyWithSlack(values + length, load<u32>(span), load<u32>(span, SPAN_LENGTH));
    length += load<u32>(span, SPAN_LENGTH);
  }
  store<u32>(offsets + (rows << 2), length);
  return length;
}

/** Writes whole vectors. */
// @inline
export function countUpFrom(to: usize, first: i64, count: u32): void {
  let numbers = i64x2.add(i64x2.splat(first), i64x2(0, 1));
  for (const end = to + (count << 3); to < end; to += 16, numbers = i64x2.add(numbers, i64x2.splat(2))) {
    v128.store(to, numbers);
  }
}

/**
 * Lists each row as often as `counts` says, beside the number of each copy, and goes on from where it last
 * stopped. Gives how many it listed, which is `room` until the rows run out. Writes whole vectors.
 */
export function listCopies(
  toRefs: usize,
  toOrdinals: usize,
  room: u32,
  progress: usize,
  counts: usize,
  rows: u32,
): u32 {
  let row = load<u32>(progress, REPEAT_ROW);
  let copies = load<i64>(progress, REPEAT_COPIES);
  let listed: u32 = 0;
  for (; row < rows; row++, copies = 0) {
    const left = max<i64>(load<i64>(counts + (row << 3)), 0) - copies;
    const count = <u32>min<i64>(left, room - listed);
    for (let copy: u32 = 0; copy < count; copy += 4)
      v128.store(toRefs + ((listed + copy) << 2), i32x4.splat(row));
    countUpFrom(toOrdinals + (listed << 3), copies, count);
    listed += count;
    copies += count;
    if (<i64>count < left) break;
  }
  store<u32>(progress, row, REPEAT_ROW);
  store<i64>(progress, copies, REPEAT_COPIES);
  return listed;
}

/**
 * Lists `count` cells of a table that is `width` wide, row by row from cell number `first`: the row of each, its
 * column, and a ref to it among slices that are each a column.
 */
export function listCells(
  toRows: usize,
  toColumns: usize,
  toRefs: usize,
  rowBits: u32,
  width: u32,
  first: u32,
  count: u32,
): void {
  let row = first / width;
  let column = first % width;
  for (let at: u32 = 0; at < count << 2; at += 4) {
    store<u32>(toRows + at, row);
    store<u32>(toColumns + at, column);
    store<u32>(toRefs + at, (column << rowBits) | row);
    if (++column < width) continue;
    column = 0;
    row++;
  }
}

// Conversions between types that hold the same values. Each says whether every value came through unchanged.

/** Between integers of up to 64 bits, each multiplied by `factor`. Writes up to a word past the end. */
export function convertIntegers(
  to: usize,
  toStorage: u32,
  from: usize,
  fromStorage: u32,
  count: u32,
  factor: f64,
): bool {
  const multiplier = <i64>factor;
  const largest = i64.MAX_VALUE / multiplier;
  for (; count > 0; count--, from += fromStorage & WIDTH_MASK, to += toStorage & WIDTH_MASK) {
    const value = extend(load<u64>(from), fromStorage);
    // Such a value is above every i64, and only looks negative.
    const isHuge = fromStorage === U64 && value < 0;
    if (isHuge || (multiplier > 1 && (value > largest || value < -largest))) return false;
    const result = value * multiplier;
    store<i64>(to, result);
    if ((result < 0 && !(toStorage & SIGNED)) || extend(<u64>result, toStorage) !== result) return false;
  }
  return true;
}

/** From integers, or decimals of either width, each multiplied by ten `addedDigits` times. */
export function convertToDecimal128s(
  to: usize,
  from: usize,
  fromStorage: u32,
  count: u32,
  addedDigits: u32,
): bool {
  const largest = i64.MAX_VALUE / 10;
  for (; count > 0; count--, from += fromStorage & WIDTH_MASK, to += 16) {
    let low = fromStorage === I128 ? load<u64>(from) : <u64>extend(load<u64>(from), fromStorage);
    let high = fromStorage === I128 ? load<i64>(from, 8) : fromStorage & SIGNED ? <i64>low >> 63 : 0;
    for (let digit: u32 = 0; digit < addedDigits; digit++) {
      if (high >= largest || high < -largest) return false;
      const carry = ((low >> 32) * 10 + (((low & 0xffffffff) * 10) >> 32)) >> 32;
      high = high * 10 + <i64>carry;
      low *= 10;
    }
    store<u64>(to, low);
    store<i64>(to, high, 8);
  }
  return true;
}

/** From float32, or from integers of up to 64 bits. */
export function convertToFloat64s(to: usize, from: usize, fromStorage: u32, count: u32): bool {
  for (; count > 0; count--, from += fromStorage & WIDTH_MASK, to += 8) {
    if (fromStorage === F32) {
      store<f64>(to, <f64>load<f32>(from));
      continue;
    }
    const value = extend(load<u64>(from), fromStorage);
    const converted = <f64>value;
    if ((fromStorage === U64 && value < 0) || converted >= TWO_TO_THE_63 || <i64>converted !== value)
      return false;
    store<f64>(to, converted);
  }
  return true;
}
