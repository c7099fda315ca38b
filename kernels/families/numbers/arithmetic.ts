// The kernels of the numbers family: bits, hashes, random numbers, logarithms and powers.

import { BYTES, F64, I128, U8 } from "../../layout/batch";
import { FAULT_MALFORMED, FAULT_OVERFLOW } from "../../layout/vectors";
import {
  heapRoom,
  isValidRow,
  keepOnHeap,
  markFault,
  spanEnd,
  spanLength,
  spanStart,
} from "../../lib/vectors";
import {
  BIT_AND,
  BIT_OR,
  COMMON_DIVISOR,
  FIRST_STEP,
  SHIFT_LEFT,
  SHIFT_RIGHT,
  TABLE_LN2,
  TABLE_LOGS,
  TABLE_POWERS,
  TABLE_STEPS,
} from "./layout";

// Integers as bits, hashes, and random numbers. See layout/vectors.ts.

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

// Logarithms and powers by a table and a short series, several times as fast as the runtime's. They work in pairs of
// floats, so a result is within a little over half a unit of its last place, and exact if it can be.
// Each gives NaN where it leaves a row to its caller, and returns whether there is any.

/** e to a power within this is far from both ends of the floats. */
const MOST_EXPONENT: f64 = 690;

/** 1.5 * 2^52. Adding it leaves the nearest whole number in a float's low bits. */
const ROUNDER: f64 = 6755399441055744;

/** What `logarithm` and `times` had to round away. */
let rest: f64 = 0;

/** Rounded to 21 bits, so that the product of two is exact. */
// @inline
function shortened(x: f64): f64 {
  return reinterpret<f64>((reinterpret<u64>(x) + 0x80000000) & 0xffffffff00000000);
}

// @inline
function logarithm(x: f64, table: usize): f64 {
  if (!(x >= f64.MIN_NORMAL_VALUE && x <= f64.MAX_VALUE)) return f64.NaN;
  // x is 2^k times z, which is from 0.75 up to 1.5; and z times the table's inverse is 1 + r.
  const k = (reinterpret<i64>(x) - reinterpret<i64>(<f64>FIRST_STEP / TABLE_STEPS)) >> 52;
  const z = reinterpret<f64>(reinterpret<i64>(x) - (k << 52));
  const entry = table + TABLE_LOGS + 24 * (<u32>reinterpret<u64>(z * TABLE_STEPS + ROUNDER) - FIRST_STEP);
  const high = shortened(z) * load<f64>(entry) - 1;
  const low = (z - shortened(z)) * load<f64>(entry);
  const r = high + low;
  const square = r * r;
  const series =
    square *
    r *
    (1 / 3.0 - r / 4 + square * (0.2 - r * (1 / 6.0) + square * (1 / 7.0 - r / 8 + square * (1 / 9.0))));
  // Neither of these two is rounded.
  const large = <f64>k * load<f64>(table, TABLE_LN2) + load<f64>(entry, 8) + high;
  const small = low - (high * high) / 2;
  const sum = large + small;
  const tails = <f64>k * load<f64>(table, TABLE_LN2 + 8) + load<f64>(entry, 16);
  const correction = large - sum + small + (tails - (low * (high + r)) / 2 + series);
  const result = sum + correction;
  rest = sum - result + correction;
  return result;
}

/** The product of the pair that `x` and `rest` are with another. */
// @inline
function times(x: f64, y: f64, yRest: f64): f64 {
  const high = shortened(x) * shortened(y);
  const low = shortened(x) * (y - shortened(y) + yRest) + (x - shortened(x) + rest) * y;
  const result = high + low;
  rest = high - result + low;
  return result;
}

// @inline
function exponential(x: f64, xRest: f64, table: usize): f64 {
  if (!(abs(x) < MOST_EXPONENT)) return f64.NaN;
  const shifted = x * (TABLE_STEPS / Math.LN2) + ROUNDER;
  const steps = <i32>reinterpret<i64>(shifted);
  const twos = (shifted - ROUNDER) / TABLE_STEPS;
  const r = x - twos * load<f64>(table, TABLE_LN2) - twos * load<f64>(table, TABLE_LN2 + 8) + xRest;
  const square = r * r;
  const series = r + square * (0.5 + r * (1 / 6.0) + square * (1 / 24.0 + r * (1 / 120.0)));
  const entry = table + TABLE_POWERS + 16 * (steps & (TABLE_STEPS - 1));
  const power = load<f64>(entry) + (load<f64>(entry, 8) + load<f64>(entry) * series);
  return reinterpret<f64>(reinterpret<i64>(power) + ((<i64>(steps >> ctz(TABLE_STEPS))) << 52));
}

/** Each is multiplied by a pair, for another base than e. */
export function logarithms(
  to: usize,
  from: usize,
  table: usize,
  factor: f64,
  factorRest: f64,
  rows: u32,
): bool {
  let leavesAny = false;
  for (let at: u32 = 0; at < rows << 3; at += 8) {
    let result = logarithm(load<f64>(from + at), table);
    if (factor !== 1) result = times(result, factor, factorRest);
    if (Number.isNaN(result)) leavesAny = true;
    store<f64>(to + at, result);
  }
  return leavesAny;
}

/** Without `bases`, they are those of e. */
export function powers(to: usize, bases: usize, exponents: usize, table: usize, rows: u32): bool {
  let leavesAny = false;
  for (let at: u32 = 0; at < rows << 3; at += 8) {
    let exponent = load<f64>(exponents + at);
    rest = 0;
    if (bases !== 0) exponent = times(logarithm(load<f64>(bases + at), table), exponent, 0);
    const result = exponential(exponent, rest, table);
    if (Number.isNaN(result)) leavesAny = true;
    store<f64>(to + at, result);
  }
  return leavesAny;
}

export function squareRoots(to: usize, from: usize, rows: u32): void {
  for (let at: u32 = 0; at < rows << 3; at += 16) v128.store(to + at, f64x2.sqrt(v128.load(from + at)));
}
