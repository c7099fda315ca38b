// Checks buffers that come from outside, so that other kernels can trust them: offsets, indices, ranges and UTF-8.

import { lengthAt } from "../lib/batch";
import { isValid } from "../lib/bytes";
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

// Keiser and Lemire's method: three nibbles of each pair of adjacent bytes look up the faults that the pair
// could have, and a fault is real when all three agree.
const CUT_SHORT: i8 = 1;
const STRAY: i8 = 2;
const OVERLONG_2: i8 = 4;
const OVERLONG_3: i8 = 8;
const SURROGATE: i8 = 16;
/** F4 and above, then 90 and above. */
const TOO_HIGH: i8 = 32;
/** F0 (overlong) or F5 and above (too high), then 80 to 8F. */
const BAD_FOUR: i8 = 64;
/** Two continuation bytes, which is right exactly when the second is a character's third or fourth byte. */
const CONTINUED: i8 = -128;

const ANY_LOW: i8 = CUT_SHORT | STRAY | CONTINUED;
const HIGH_LOW: i8 = ANY_LOW | TOO_HIGH | BAD_FOUR;
const ANY_CONTINUATION: i8 = STRAY | OVERLONG_2 | CONTINUED;

// @inline
function faultsByFirstHigh(nibbles: v128): v128 {
  // biome-ignore format: four nibbles a line
  return i8x16.swizzle(i8x16(
    STRAY, STRAY, STRAY, STRAY,
    STRAY, STRAY, STRAY, STRAY,
    CONTINUED, CONTINUED, CONTINUED, CONTINUED,
    CUT_SHORT | OVERLONG_2, CUT_SHORT, CUT_SHORT | OVERLONG_3 | SURROGATE, CUT_SHORT | TOO_HIGH | BAD_FOUR,
  ), nibbles);
}

// @inline
function faultsByFirstLow(nibbles: v128): v128 {
  // biome-ignore format: four nibbles a line
  return i8x16.swizzle(i8x16(
    ANY_LOW | OVERLONG_2 | OVERLONG_3 | BAD_FOUR, ANY_LOW | OVERLONG_2, ANY_LOW, ANY_LOW,
    ANY_LOW | TOO_HIGH, HIGH_LOW, HIGH_LOW, HIGH_LOW,
    HIGH_LOW, HIGH_LOW, HIGH_LOW, HIGH_LOW,
    HIGH_LOW, HIGH_LOW | SURROGATE, HIGH_LOW, HIGH_LOW,
  ), nibbles);
}

// @inline
function faultsBySecondHigh(nibbles: v128): v128 {
  // biome-ignore format: four nibbles a line, where they fit
  return i8x16.swizzle(i8x16(
    CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT,
    CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT,
    ANY_CONTINUATION | OVERLONG_3 | BAD_FOUR, ANY_CONTINUATION | OVERLONG_3 | TOO_HIGH,
    ANY_CONTINUATION | SURROGATE | TOO_HIGH, ANY_CONTINUATION | SURROGATE | TOO_HIGH,
    CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT,
  ), nibbles);
}

/** Not zero where a byte of `next` cannot follow the three bytes before it. */
// @inline
function utf8Faults(last: v128, next: v128): v128 {
  const back1 = i8x16.shuffle(last, next, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30);
  const back2 = i8x16.shuffle(last, next, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29);
  const back3 = i8x16.shuffle(last, next, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28);
  const faults = v128.and(
    v128.and(faultsByFirstHigh(i8x16.shr_u(back1, 4)), faultsByFirstLow(v128.and(back1, i8x16.splat(15)))),
    faultsBySecondHigh(i8x16.shr_u(next, 4)),
  );
  const thirdOrFourth = v128.or(
    i8x16.sub_sat_u(back2, i8x16.splat(<i8>(0xe0 - 0x80))),
    i8x16.sub_sat_u(back3, i8x16.splat(<i8>(0xf0 - 0x80))),
  );
  return v128.xor(faults, v128.and(thirdOrFourth, i8x16.splat(CONTINUED)));
}

export function isUtf8(bytes: usize, length: u32): bool {
  const end = bytes + length;
  let faults = i8x16.splat(0);
  let last = i8x16.splat(0);
  let at = bytes;
  for (; end - at >= 64; at += 64) {
    const a = v128.load(at);
    const b = v128.load(at, 16);
    const c = v128.load(at, 32);
    const d = v128.load(at, 48);
    const isAscii = i8x16.bitmask(v128.or(v128.or(v128.or(a, b), v128.or(c, d)), last)) === 0;
    if (!isAscii) {
      faults = v128.or(faults, v128.or(utf8Faults(last, a), utf8Faults(a, b)));
      faults = v128.or(faults, v128.or(utf8Faults(b, c), utf8Faults(c, d)));
    }
    last = d;
  }
  for (; end - at >= 16; at += 16) {
    faults = v128.or(faults, utf8Faults(last, v128.load(at)));
    last = v128.load(at);
  }
  // The zeros after the last byte show up a character that is cut short.
  const lanes = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const tail = v128.and(v128.load(at), i8x16.lt_s(lanes, i8x16.splat(<i8>(end - at))));
  return !v128.any_true(v128.or(faults, utf8Faults(last, tail)));
}

/**
 * Given that the bytes of `count` strings are UTF-8 as a whole, says whether each string is.
 * The `count + 1` offsets ascend, and count from `bytes`.
 */
export function offsetsOnCharacterBoundaries(offsets: usize, count: u32, bytes: usize): bool {
  let end = offsets + (count << 2);
  // Empty strings at the end point at a byte that belongs to none.
  while (end > offsets && lengthAt(end - 4) === 0) end -= 4;
  // Continuation bytes are the lowest when read as signed.
  let lowest: i32 = 0;
  for (; offsets < end; offsets += 4) lowest = min(lowest, <i32>load<i8>(bytes + load<u32>(offsets)));
  return lowest >= <i32>(<i8>0xc0);
}

/** The slow way, a value at a time, which passes over nulls and takes offsets of either width. */
export function eachValueIsUtf8(offsets: usize, width: u32, count: u32, bytes: usize, validity: usize): bool {
  for (let row: u32 = 0; row < count; row++, offsets += width) {
    const start = load<u32>(offsets);
    if (isValid(validity, row) && !isUtf8(bytes + start, load<u32>(offsets + width) - start)) return false;
  }
  return true;
}
