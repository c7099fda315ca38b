import { getBit, isValid } from "../lib/bits";
import { widenFloat16 } from "../lib/floats";

const MILLISECONDS_PER_DAY: i64 = 86_400_000;

/** Puts `count` bits after the first `start` of `to`; all ones if `from` is 0. Writes a byte too far. */
export function appendValidity(to: usize, start: u32, from: usize, count: u32): void {
  const shift = start & 7;
  let at = to + (start >> 3);
  let carry = <u32>load<u8>(at) & ((1 << shift) - 1);
  for (let bit: u32 = 0; bit < count; bit += 8) {
    carry |= (from === 0 ? <u32>0xff : <u32>load<u8>(from + (bit >> 3))) << shift;
    store<u8>(at++, carry);
    carry >>= 8;
  }
  store<u8>(at, carry);
}

/** Turns the bits from `start` on into bytes of 0 or 1. */
export function bitsToBools(to: usize, bits: usize, start: u32, count: u32): void {
  for (let row: u32 = 0; row < count; row++) store<u8>(to + row, getBit(bits, start + row));
}

function clearNullsOf<T>(values: usize, validity: usize, count: u32, zero: T): void {
  for (let first: u32 = 0; first < count; first += 32) {
    for (let nulls = ~load<u32>(validity + (first >> 3)); nulls !== 0; nulls &= nulls - 1) {
      const row = first + ctz(nulls);
      if (row < count) store<T>(values + row * sizeof<T>(), zero);
    }
  }
}

export function clearNullValues(values: usize, width: u32, validity: usize, count: u32): void {
  if (width === 8) clearNullsOf<u64>(values, validity, count, 0);
  else if (width === 4) clearNullsOf<u32>(values, validity, count, 0);
  else if (width === 2) clearNullsOf<u16>(values, validity, count, 0);
  else if (width === 1) clearNullsOf<u8>(values, validity, count, 0);
  else clearNullsOf<v128>(values, validity, count, i64x2.splat(0));
}

export function widenFloat16s(to: usize, from: usize, count: u32): void {
  for (let row: u32 = 0; row < count; row++) widenFloat16(to + (row << 2), from + (row << 1));
}

export function widenDecimal32s(to: usize, from: usize, count: u32): void {
  for (let row: u32 = 0; row < count; row++) store<i64>(to + (row << 3), load<i32>(from + (row << 2)));
}

/** Says whether every value fits in 64 bits. */
export function narrowDecimal128s(to: usize, from: usize, count: u32): bool {
  let lost: i64 = 0;
  for (const end = from + (count << 4); from < end; from += 16, to += 8) {
    const low = load<i64>(from);
    lost |= load<i64>(from, 8) ^ (low >> 63);
    store<i64>(to, low);
  }
  return lost === 0;
}

/** Says whether every value is a whole number of days that fits in 32 bits. */
export function narrowDate64s(to: usize, from: usize, count: u32): bool {
  for (const end = from + (count << 3); from < end; from += 8, to += 4) {
    const days = <i32>(load<i64>(from) / MILLISECONDS_PER_DAY);
    if (<i64>days * MILLISECONDS_PER_DAY !== load<i64>(from)) return false;
    store<i32>(to, days);
  }
  return true;
}

/** The 32-bit offsets of `count` values of one length. */
export function fillEvenOffsets(to: usize, length: u32, count: u32): void {
  for (let row: u32 = 0; row <= count; row++) store<u32>(to + (row << 2), row * length);
}

/**
 * Continues the offsets at `to`, whose first is set, for `count` strings that have been copied to that
 * place in `bytes`. Their own offsets, of `width` bytes, have been checked. Nulls lose their bytes.
 */
export function appendOffsets(
  to: usize,
  bytes: usize,
  offsets: usize,
  width: u32,
  validity: usize,
  count: u32,
): void {
  let written = load<u32>(to);
  let read = written;
  for (let row: u32 = 0; row < count; row++, offsets += width) {
    const length = load<u32>(offsets + width) - load<u32>(offsets);
    if (isValid(validity, row)) {
      if (written !== read) memory.copy(bytes + written, bytes + read, length);
      written += length;
    }
    read += length;
    store<u32>(to + (row << 2), written, 4);
  }
}

/** Gives signed integers another width. Says whether every one that is not null fits in `fitWidth` bytes. */
export function resizeIntegers(
  to: usize,
  toWidth: u32,
  from: usize,
  fromWidth: u32,
  fitWidth: u32,
  validity: usize,
  count: u32,
): bool {
  const kept = min(fromWidth, fitWidth);
  for (let row: u32 = 0; row < count; row++, to += toWidth, from += fromWidth) {
    const sign = load<i32>(from + kept - 4) >> 31;
    for (let at = kept; at < fromWidth; at += 4) {
      if (load<i32>(from + at) !== sign && isValid(validity, row)) return false;
    }
    for (let at: u32 = 0; at < toWidth; at += 4) store<i32>(to + at, at < kept ? load<i32>(from + at) : sign);
  }
  return true;
}

/** Reverses the bytes of each whole value in place. */
export function swapByteOrder(values: usize, width: u32, length: u32): void {
  for (const end = values + length - (length % width); values < end; values += width) {
    for (let low = values, high = values + width - 1; low < high; low++, high--) {
      const byte = load<u8>(low);
      store<u8>(low, load<u8>(high));
      store<u8>(high, byte);
    }
  }
}
