import { isValid } from "../lib/bits";
import { highOfProduct } from "../lib/wide.ts";

/** Whether none of `count + 1` signed offsets of `width` bytes is less than the one before it. */
export function offsetsAscend(offsets: usize, width: u32, count: u32): bool {
  const end = offsets + count * width;
  let at = offsets;
  if (width === 8) {
    for (; at < end; at += 8) if (load<i64>(at, 8) < load<i64>(at)) return false;
    return true;
  }
  let falls = i32x4.splat(0);
  for (; at + 16 <= end; at += 16) falls = v128.or(falls, i32x4.lt_s(v128.load(at, 4), v128.load(at)));
  for (; at < end; at += 4) if (load<i32>(at, 4) < load<i32>(at)) return false;
  return !v128.any_true(falls);
}

function allBelow<T>(indices: usize, count: u32, validity: usize, limit: u64): bool {
  for (let row: u32 = 0; row < count; row++) {
    if (<u64>load<T>(indices + row * sizeof<T>()) >= limit && isValid(validity, row)) return false;
  }
  return true;
}

/** Whether every index that is not null is below `limit`, when read as unsigned. */
export function indicesBelow(indices: usize, width: u32, count: u32, validity: usize, limit: u32): bool {
  if (width === 1) return allBelow<u8>(indices, count, validity, limit);
  if (width === 2) return allBelow<u16>(indices, count, validity, limit);
  if (width === 4) return allBelow<u32>(indices, count, validity, limit);
  return allBelow<u64>(indices, count, validity, limit);
}

/** Neither bound is further than 2^62 from 0, so a value beyond one leaves a sign bit in a difference. */
function wordsAreWithin(values: usize, count: u32, least: i64, greatest: i64): bool {
  const end = values + (count << 3);
  const lows = i64x2.splat(least);
  const highs = i64x2.splat(greatest);
  let signs = i64x2.splat(0);
  for (; values + 16 <= end; values += 16) {
    const pair = v128.load(values);
    signs = v128.or(signs, v128.or(i64x2.sub(pair, lows), i64x2.sub(highs, pair)));
  }
  if (values < end && (load<i64>(values) < least || load<i64>(values) > greatest)) return false;
  return i64x2.bitmask(signs) === 0;
}

/** The end of the day counts, which SQL writes as 24:00:00. */
export function areTimesOfDay(values: usize, width: u32, count: u32, ticksPerDay: f64): bool {
  if (width === 8) return wordsAreWithin(values, count, 0, <i64>ticksPerDay);
  return allBelow<u32>(values, count, 0, <u64>ticksPerDay + 1);
}

// @inline
function isBelowOr(word: u64, bound: u64, ifEqual: bool): bool {
  return word === bound ? ifEqual : word < bound;
}

/** Of signed integers of 8, 16 or 32 bytes. */
export function haveAtMostDigits(values: usize, width: u32, count: u32, digits: u32): bool {
  // The greatest value is all nines, in four words from the lowest up.
  let first: u64 = 1;
  let second: u64 = 0;
  let third: u64 = 0;
  let fourth: u64 = 0;
  for (; digits > 0; digits--) {
    const nextSecond = second * 10 + highOfProduct(first, 10);
    const nextThird = third * 10 + highOfProduct(second, 10) + <u64>(nextSecond < second * 10);
    fourth = fourth * 10 + highOfProduct(third, 10) + <u64>(nextThird < third * 10);
    third = nextThird;
    second = nextSecond;
    first *= 10;
  }
  // A power of ten ends in as many zero bits as it has zeros, so only the first word can be 0.
  second -= <u64>(first === 0);
  first--;
  if (width === 8) return wordsAreWithin(values, count, -(<i64>first), <i64>first);

  for (const end = values + count * width; values < end; values += width) {
    // A negative value is compared by its complement, which is one less than its magnitude.
    const sign = <u64>(load<i64>(values + width - 8) >> 63);
    let fits = (load<u64>(values) ^ sign) < first || (sign === 0 && load<u64>(values) === first);
    fits = isBelowOr(load<u64>(values, 8) ^ sign, second, fits);
    if (width === 32)
      fits = isBelowOr(
        load<u64>(values, 24) ^ sign,
        fourth,
        isBelowOr(load<u64>(values, 16) ^ sign, third, fits),
      );
    if (!fits) return false;
  }
  return true;
}
