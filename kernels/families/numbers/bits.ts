// Integers as bits, hashes, and random numbers. See layout/vectors.ts.
import { BYTES, F64, I128, U8 } from "../../layout/storage";
import { FAULT_MALFORMED, FAULT_OVERFLOW } from "../../layout/vectors";
import { isValidRow } from "../../lib/vectors/bools";
import { heapRoom, keepOnHeap, markFault, spanEnd, spanLength, spanStart } from "../../lib/vectors/state";
import { BIT_AND, BIT_OR, COMMON_DIVISOR, SHIFT_LEFT, SHIFT_RIGHT } from "./layout";

export function combineBits(operator: u32, to: usize, a: usize, b: usize, bytes: u32): void {
  for (let at: u32 = 0; at < bytes; at += 16) {
    const x = v128.load(a + at);
    const y = v128.load(b + at);
    v128.store(
      to + at,
      operator === BIT_AND ? v128.and(x, y) : operator === BIT_OR ? v128.or(x, y) : v128.xor(x, y),
    );
  }
}

function commonDivisor(a: u64, b: u64): u64 {
  while (b !== 0) {
    const rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/** `bits` is the width of the first's type. */
export function combineWords(
  state: usize,
  operator: u32,
  to: usize,
  a: usize,
  b: usize,
  bits: u32,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const x = load<i64>(a + (row << 3));
    const y = load<i64>(b + (row << 3));
    let result: i64;
    if (operator === SHIFT_LEFT) {
      result = x << y;
      if (y < 0) markFault(state, row, FAULT_MALFORMED);
      else if (x !== 0 && (y > 63 || result >> y !== x)) markFault(state, row, FAULT_OVERFLOW);
    } else if (operator === SHIFT_RIGHT) result = <u64>y < <u64>bits ? x >> y : 0;
    else if (operator === COMMON_DIVISOR) {
      result = commonDivisor(abs(x), abs(y));
      if (result < 0) markFault(state, row, FAULT_OVERFLOW);
    } else result = popcnt(x & y);
    store<i64>(to + (row << 3), result);
  }
}

/** SplitMix64: no two words give one result, and those of words in a row pass for random. */
// @inline
function mix(seed: u64, word: u64): u64 {
  let bits = seed + (word + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

function mixSpan(seed: u64, spans: usize, row: u32): u64 {
  let hash = seed + spanLength(spans, row);
  let at = spanStart(spans, row);
  const end = spanEnd(spans, row);
  for (; end - at >= 8; at += 8) hash = rotl((hash ^ load<u64>(at)) * 0x9fb21c651e98df25, 29);
  return mix(hash, load<u64>(at) & (((<u64>1) << (8 * (end - at))) - 1));
}

export function startHashes(hashes: usize, width: u32, seed: i64, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) v128.store(hashes + row * width, i64x2(seed, 0));
}

/** Mixes a vector into hashes that are `width` bytes apart. Values that are equal have one hash. */
export function addToHashes(
  hashes: usize,
  width: u32,
  values: usize,
  form: u32,
  validity: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++, hashes += width) {
    let hash = load<u64>(hashes);
    if (!isValidRow(validity, row)) hash = mix(~hash, 0);
    else if (form === BYTES) hash = mixSpan(hash, values, row);
    else if (form === U8) hash = mix(hash, load<u8>(values + row));
    else if (form === F64) {
      const float = load<f64>(values + (row << 3));
      hash = mix(hash, Number.isNaN(float) ? -1 : reinterpret<u64>(float + 0));
    } else if (form === I128) {
      const low = load<i64>(values + (row << 4));
      hash = mix(hash + mix(0, load<i64>(values + (row << 4), 8) ^ (low >> 63)) - mix(0, 0), low);
    } else hash = mix(hash, load<u64>(values + (row << 3)));
    store<u64>(hashes, hash);
  }
}

/** From 0 up to 1, by the high 53 bits. */
export function fractionsOfWords(to: usize, words: usize, rows: u32): void {
  for (let at: u32 = 0; at < rows << 3; at += 8)
    store<f64>(to + at, <f64>(<i64>(load<u64>(words + at) >> 11)) * (f64.EPSILON / 2));
}

/** RFC 9562. Version 7 starts with 48 bits of `time`. */
export function uuidsOfWords(
  state: usize,
  to: usize,
  highs: usize,
  lows: usize,
  version: u32,
  time: i64,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const next = heapRoom(state, 16);
    if (next === 0) return;
    const high = load<u64>(highs + (row << 3));
    const start = version === 7 ? <u64>time : high >> 16;
    store<u64>(next, bswap((start << 16) | ((<u64>version) << 12) | (high & 0xfff)));
    store<u64>(next, bswap((load<u64>(lows + (row << 3)) >> 2) | ((<u64>1) << 63)), 8);
    keepOnHeap(state, to, row, next + 16);
  }
}
