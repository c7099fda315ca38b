// The one order of values. Sorting, merging, minimum and maximum all go through it, and it agrees with hashing on
// what is equal.

import {
  BYTES,
  F32,
  FLOATING,
  I64,
  I128,
  KEY_COLUMN,
  KEY_COUNT,
  KEY_DESCENDING,
  KEY_ENTRIES,
  KEY_NULLS_FIRST,
  KEY_SIZE,
  KEY_STORAGE,
  SIGNED,
  SLICE_BATCH,
  SLICE_END,
  SLICE_SIZE,
  SLICE_START,
  SOURCE_FIRST_BIT,
  SOURCE_OFFSETS,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
  U64,
  WIDTH_MASK,
} from "../layout/batch";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "./batch";
import { compareBytes, isValid, spareBits } from "./bytes";

const SIGN: u64 = 0x8000000000000000;
/** Infinity's bits, moved to the top of a word. Every NaN's magnitude is above them. */
const F32_INFINITY: u64 = 0x7f80000000000000;
const F64_INFINITY: u64 = 0x7ff0000000000000;

// @inline
function orderedFloat(bits: u64, infinity: u64): u64 {
  const magnitude = bits & ~SIGN;
  if (magnitude > infinity) return u64.MAX_VALUE;
  return magnitude === 0 || bits === magnitude ? magnitude | SIGN : ~bits;
}

/** An unsigned number that orders as the value of up to 8 bytes does. -0 is 0, and NaN is greatest. */
// @inline
export function orderedWord(storage: u32, value: usize): u64 {
  const spare = spareBits(storage);
  const bits = load<u64>(value) << spare;
  if (storage & FLOATING) return orderedFloat(bits, storage === F32 ? F32_INFINITY : F64_INFINITY) >> spare;
  return (bits ^ (storage & SIGNED ? SIGN : 0)) >> spare;
}

/** Makes -0 into 0 and every NaN the same, so that equal floats have equal bits. */
// @inline
export function canonicalizeFloat(at: usize, width: u32): void {
  const value = width === 4 ? <f64>load<f32>(at) : load<f64>(at);
  if (value !== 0 && value === value) return;
  if (width === 4) store<f32>(at, value === 0 ? 0 : f32.NaN);
  else store<f64>(at, value === 0 ? 0 : f64.NaN);
}

// @inline
function compareWords(storage: u32, a: usize, b: usize): i32 {
  const left = orderedWord(storage, a);
  const right = orderedWord(storage, b);
  return <i32>(left > right) - <i32>(left < right);
}

// @inline
export function compareFixed(storage: u32, a: usize, b: usize): i32 {
  if (storage !== I128) return compareWords(storage, a, b);
  const high = compareWords(I64, a + 8, b + 8);
  return high !== 0 ? high : compareWords(U64, a, b);
}

// @inline
function compareCells(storage: u32, column: u32, batchA: usize, rowA: u32, batchB: usize, rowB: u32): i32 {
  const valuesA = valuesOf(batchA, column);
  const valuesB = valuesOf(batchB, column);
  const width = storage & WIDTH_MASK;
  if (storage !== BYTES) return compareFixed(storage, valuesA + rowA * width, valuesB + rowB * width);
  const a = offsetsOf(batchA, column) + (rowA << 2);
  const b = offsetsOf(batchB, column) + (rowB << 2);
  return compareBytes(valuesA + load<u32>(a), lengthAt(a), valuesB + load<u32>(b), lengthAt(b));
}

/** Negative, zero or positive as the first row sorts before, with or after the second. */
export function compareByKeys(keys: usize, batchA: usize, rowA: u32, batchB: usize, rowB: u32): i32 {
  let key = keys + KEY_ENTRIES;
  for (const end = key + load<u32>(keys, KEY_COUNT) * KEY_SIZE; key < end; key += KEY_SIZE) {
    const column = load<u32>(key, KEY_COLUMN);
    const nullOrder =
      <i32>isValid(validityOf(batchB, column), rowB) - <i32>isValid(validityOf(batchA, column), rowA);
    if (nullOrder !== 0) return load<u32>(key, KEY_NULLS_FIRST) ? -nullOrder : nullOrder;
    const order = compareCells(load<u32>(key, KEY_STORAGE), column, batchA, rowA, batchB, rowB);
    if (order !== 0) return load<u32>(key, KEY_DESCENDING) ? -order : order;
  }
  return 0;
}

/** Whether the row before `endA` sorts before the row before `endB`. */
// @inline
export function endsEarlier(keys: usize, batchA: usize, endA: u32, batchB: usize, endB: u32): bool {
  return compareByKeys(keys, batchA, endA - 1, batchB, endB - 1) < 0;
}

// @inline
export function sliceAt(slices: usize, index: u32): usize {
  return slices + index * SLICE_SIZE;
}

// @inline
export function batchOf(slice: usize): usize {
  return load<u32>(slice, SLICE_BATCH);
}

// @inline
export function startOf(slice: usize): u32 {
  return load<u32>(slice, SLICE_START);
}

// @inline
export function rowsOf(slice: usize): u32 {
  return load<u32>(slice, SLICE_END) - startOf(slice);
}

// @inline
export function rowOfRef(ref: u32, rowBits: u32): u32 {
  return ref & ((1 << rowBits) - 1);
}

// @inline
function sourceOfRef(sources: usize, rowBits: u32, ref: u32): usize {
  return sources + (ref >> rowBits) * SOURCE_SIZE;
}

/** The address of a fixed-width value. */
// @inline
export function valueOfRef(sources: usize, rowBits: u32, ref: u32, width: u32): usize {
  return load<u32>(sourceOfRef(sources, rowBits, ref), SOURCE_VALUES) + rowOfRef(ref, rowBits) * width;
}

/** The address of a string's offset. */
// @inline
export function offsetOfRef(sources: usize, rowBits: u32, ref: u32): usize {
  return load<u32>(sourceOfRef(sources, rowBits, ref), SOURCE_OFFSETS) + (rowOfRef(ref, rowBits) << 2);
}

/** The address of a string's first byte, given that of its offset. */
// @inline
export function bytesOfRef(sources: usize, rowBits: u32, ref: u32, offset: usize): usize {
  return load<u32>(sourceOfRef(sources, rowBits, ref), SOURCE_VALUES) + load<u32>(offset);
}

// @inline
export function isValidRef(sources: usize, rowBits: u32, ref: u32): bool {
  const source = sourceOfRef(sources, rowBits, ref);
  const bit = load<u32>(source, SOURCE_FIRST_BIT) + rowOfRef(ref, rowBits);
  return isValid(load<u32>(source, SOURCE_VALIDITY), bit);
}

// @inline
export function compareRefs(sources: usize, rowBits: u32, storage: u32, a: u32, b: u32): i32 {
  const width = storage & WIDTH_MASK;
  if (storage !== BYTES) {
    return compareFixed(
      storage,
      valueOfRef(sources, rowBits, a, width),
      valueOfRef(sources, rowBits, b, width),
    );
  }
  const offsetA = offsetOfRef(sources, rowBits, a);
  const offsetB = offsetOfRef(sources, rowBits, b);
  const bytesA = bytesOfRef(sources, rowBits, a, offsetA);
  return compareBytes(bytesA, lengthAt(offsetA), bytesOfRef(sources, rowBits, b, offsetB), lengthAt(offsetB));
}
