// Reduces the visited column to one state per group. In every kernel, `groups` has an item per row.

import {
  F32,
  F64,
  I8,
  I16,
  I32,
  I64,
  SOURCE_FIRST_BIT,
  SOURCE_OFFSETS,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
  U8,
  U16,
  U32,
  U64,
  WIDTH_MASK,
} from "../layout/batch";
import {
  COMBINE_AND,
  COMBINE_OR,
  COMBINE_PRODUCT,
  COMBINE_SUM,
  STATE_COPIES,
  TALLY_COUNTS,
  TALLY_LENGTHS,
} from "../layout/operators";
import { BITS_PER_LOAD, floatAt, highHalfAt, lowHalfAt, preferenceOfRefs, validBits } from "../lib/aggregate";
import { lengthAt, validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bytes";
import { batchOf, isValidRef, orderedWord, rowsOf, sliceAt, startOf } from "../lib/key-order";

/** Tallies into 64 bits: see layout/operators.ts. */
export function tallyRows(
  to: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  groups: usize,
  what: u32,
): void {
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    const values = load<u32>(sources, SOURCE_VALUES);
    const offsets = load<u32>(sources, SOURCE_OFFSETS);
    for (let row: u32 = 0, rows = rowsOf(sliceAt(slices, index)); row < rows; row++, groups += 4) {
      const state = to + (load<u32>(groups) << 3);
      let tally = load<u64>(state);
      if (what === TALLY_COUNTS) tally += load<u64>(values + (row << 3));
      else if (what === TALLY_LENGTHS) tally += lengthAt(offsets + (row << 2));
      else tally = max<u64>(tally, lengthAt(offsets + (row << 2)));
      store<u64>(state, tally);
    }
  }
}

/** Adds up the lengths of the strings that codes of `width` bytes stand for. `lengths` has a byte for each. */
export function addCodeLengths(
  to: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  groups: usize,
  width: u32,
  lengths: usize,
): void {
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    const codes = load<u32>(sources, SOURCE_VALUES);
    for (let row: u32 = 0, rows = rowsOf(sliceAt(slices, index)); row < rows; row++, groups += 4) {
      if (!isValid(load<u32>(sources, SOURCE_VALIDITY), load<u32>(sources, SOURCE_FIRST_BIT) + row)) continue;
      const code = width === 1 ? <u32>load<u8>(codes + row) : <u32>load<u16>(codes + (row << 1));
      const state = to + (load<u32>(groups) << 3);
      store<u64>(state, load<u64>(state) + <u64>load<u8>(lengths + code));
    }
  }
}

/** Adds sums of 128 bits. */
export function addSums(to: usize, slices: usize, sliceCount: u32, sources: usize, groups: usize): void {
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    let value = load<u32>(sources, SOURCE_VALUES);
    for (const end = groups + (rowsOf(sliceAt(slices, index)) << 2); groups < end; groups += 4, value += 16) {
      const sum = to + (load<u32>(groups) << 4);
      const low = load<u64>(sum) + load<u64>(value);
      store<u64>(sum, low);
      store<i64>(sum, load<i64>(sum, 8) + load<i64>(value, 8) + <i64>(low < load<u64>(value)), 8);
    }
  }
}

/** Knuth's two-sum. The sum stays the nearest float to itself and its rest together. */
// @inline
function addExactly(sum: usize, rest: usize, value: f64, valueRest: f64): void {
  const old = load<f64>(sum);
  const rounded = old + value;
  const taken = rounded - old;
  const lost = old - (rounded - taken) + (value - taken) + load<f64>(rest) + valueRest;
  // Not once an infinity has come.
  const isExact = abs(lost) <= f64.MAX_VALUE;
  const total = isExact ? rounded + lost : rounded;
  store<f64>(sum, total);
  store<f64>(rest, isExact ? lost - (total - rounded) : 0);
}

/**
 * Combines each group's values as layout/operators.ts lists. A state is a count, and a result of 128 bits or a float64;
 * a sum also has its rest. With `areStates`, those are the columns from `column` on.
 */
export function combineValues(
  counts: usize,
  results: usize,
  rests: usize,
  slices: usize,
  sliceCount: u32,
  groups: usize,
  column: u32,
  areStates: bool,
  storage: u32,
  how: u32,
): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const slice = sliceAt(slices, index);
    const batch = batchOf(slice);
    const validity = validityOf(batch, column);
    const values = valuesOf(batch, column + <u32>areStates);
    for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4) {
      const weight = areStates
        ? load<i64>(valuesOf(batch, column) + (row << 3))
        : <i64>isValid(validity, row);
      if (weight === 0) continue;
      const at = load<u32>(groups) << 3;
      const before = load<i64>(counts + at);
      const value = values + row * (storage & WIDTH_MASK);
      store<i64>(counts + at, before + weight);
      if (how === COMBINE_SUM) {
        const rest = areStates ? load<f64>(valuesOf(batch, column + 2) + (row << 3)) : 0;
        addExactly(results + at, rests + at, floatAt(storage, value), rest);
      } else if (how === COMBINE_PRODUCT) {
        store<f64>(results + at, floatAt(storage, value) * (before === 0 ? 1 : load<f64>(results + at)));
      } else {
        const old = v128.load(results + (at << 1));
        const bits = i64x2.replace_lane(
          i64x2.splat(lowHalfAt(storage, value)),
          1,
          highHalfAt(storage, value),
        );
        if (how === COMBINE_OR || before === 0) v128.store(results + (at << 1), v128.or(old, bits));
        else v128.store(results + (at << 1), how === COMBINE_AND ? v128.and(old, bits) : v128.xor(old, bits));
      }
    }
  }
}

// Sums and counts. Nulls are passed over, since most of a conditional sum's values are nulls.
//
// An addition has to wait for the one before it to the same state. So row after row may go to another copy of
// the states, `stride` bytes on; with a stride of 0 there is only the one.

/** An integer's two halves of 32 bits are summed apart, which needs no carry: see `joinHalves`. */
// @inline
function addHalves(sum: usize, value: usize, isSigned: bool): void {
  const halves = isSigned ? v128.and(v128.load32x2_s(value), i32x4(-1, 0, -1, -1)) : v128.load32x2_u(value);
  v128.store(sum, i64x2.add(v128.load(sum), halves));
}

// @inline
function addValue<T>(to: usize, toHigh: usize, group: u32, value: usize): void {
  if (isFloat<T>()) {
    store<f64>(to + (group << 3), load<f64>(to + (group << 3)) + <f64>load<T>(value));
  } else if (sizeof<T>() === 16) {
    addHalves(to + (group << 4), value, false);
    addHalves(toHigh + (group << 4), value + 8, true);
  } else if (sizeof<T>() === 8) {
    addHalves(to + (group << 4), value, isSigned<T>());
  } else {
    store<i64>(to + (group << 4), load<i64>(to + (group << 4)) + <i64>load<T>(value));
  }
}

// @inline
function validIn(source: usize, row: u32, rows: u32): u64 {
  return validBits(load<u32>(source, SOURCE_VALIDITY), load<u32>(source, SOURCE_FIRST_BIT) + row, rows - row);
}

function addSlice<T>(to: usize, toHigh: usize, stride: u32, source: usize, groups: usize, end: usize): void {
  let values = load<u32>(source, SOURCE_VALUES);
  if (load<u32>(source, SOURCE_VALIDITY) !== 0) {
    for (let first: u32 = 0, rows = <u32>(end - groups) >> 2; first < rows; first += BITS_PER_LOAD) {
      for (let bits = validIn(source, first, rows); bits !== 0; bits &= bits - 1) {
        const row = first + <u32>ctz(bits);
        addValue<T>(to, toHigh, load<u32>(groups + (row << 2)), values + row * sizeof<T>());
      }
    }
    return;
  }
  for (; groups + 16 <= end; groups += 16, values += 4 * sizeof<T>()) {
    addValue<T>(to, toHigh, load<u32>(groups), values);
    addValue<T>(to + stride, toHigh + stride, load<u32>(groups, 4), values + sizeof<T>());
    addValue<T>(to + 2 * stride, toHigh + 2 * stride, load<u32>(groups, 8), values + 2 * sizeof<T>());
    addValue<T>(to + 3 * stride, toHigh + 3 * stride, load<u32>(groups, 12), values + 3 * sizeof<T>());
  }
  for (; groups < end; groups += 4, values += sizeof<T>()) addValue<T>(to, toHigh, load<u32>(groups), values);
}

/** Floats add into 64 bits and integers into 128. Of a 128-bit value, the high 64 bits go to `toHigh`. */
export function addNumbers(
  to: usize,
  toHigh: usize,
  stride: u32,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  groups: usize,
  storage: u32,
): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const source = sources + index * SOURCE_SIZE;
    const end = groups + (rowsOf(sliceAt(slices, index)) << 2);
    if (storage === I64) addSlice<i64>(to, toHigh, stride, source, groups, end);
    else if (storage === F64) addSlice<f64>(to, toHigh, stride, source, groups, end);
    else if (storage === I32) addSlice<i32>(to, toHigh, stride, source, groups, end);
    else if (storage === F32) addSlice<f32>(to, toHigh, stride, source, groups, end);
    else if (storage === U64) addSlice<u64>(to, toHigh, stride, source, groups, end);
    else if (storage === U32) addSlice<u32>(to, toHigh, stride, source, groups, end);
    else if (storage === I16) addSlice<i16>(to, toHigh, stride, source, groups, end);
    else if (storage === U16) addSlice<u16>(to, toHigh, stride, source, groups, end);
    else if (storage === I8) addSlice<i8>(to, toHigh, stride, source, groups, end);
    else if (storage === U8) addSlice<u8>(to, toHigh, stride, source, groups, end);
    else addSlice<v128>(to, toHigh, stride, source, groups, end);
    groups = end;
  }
}

/** Turns the sums of low and high halves into 128-bit sums, which no count of 64-bit values can overflow. */
export function joinHalves(sums: usize, count: u32): void {
  for (const end = sums + (count << 4); sums < end; sums += 16) {
    const lows = load<i64>(sums);
    const highs = load<i64>(sums, 8);
    const low = <u64>(lows + (highs << 32));
    store<u64>(sums, low);
    store<i64>(sums, (lows >> 63) + (highs >> 32) + <i64>(low < <u64>lows), 8);
  }
}

// @inline
function addOne(counts: usize, group: u32): void {
  store<u64>(counts + (group << 3), load<u64>(counts + (group << 3)) + 1);
}

export function countRows(to: usize, stride: u32, groups: usize, rows: u32): void {
  const end = groups + (rows << 2);
  for (; groups + 16 <= end; groups += 16) {
    addOne(to, load<u32>(groups));
    addOne(to + stride, load<u32>(groups, 4));
    addOne(to + 2 * stride, load<u32>(groups, 8));
    addOne(to + 3 * stride, load<u32>(groups, 12));
  }
  for (; groups < end; groups += 4) addOne(to, load<u32>(groups));
}

/** Counts the visited column's values that are not null. */
export function countValues(to: usize, slices: usize, sliceCount: u32, sources: usize, groups: usize): void {
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    const rows = rowsOf(sliceAt(slices, index));
    for (let first: u32 = 0; first < rows; first += BITS_PER_LOAD) {
      for (let bits = validIn(sources, first, rows); bits !== 0; bits &= bits - 1)
        addOne(to, load<u32>(groups + ((first + <u32>ctz(bits)) << 2)));
    }
    groups += rows << 2;
  }
}

/** Adds up copies of `bytes` each, which lie end to end, 64 bits at a time. */
export function addCopies(to: usize, copies: usize, bytes: u32, areFloats: bool): void {
  for (let copy: u32 = 0; copy < <u32>STATE_COPIES; copy++, copies += bytes) {
    for (let at: u32 = 0; at < bytes; at += 8) {
      if (areFloats) store<f64>(to + at, load<f64>(to + at) + load<f64>(copies + at));
      else store<u64>(to + at, load<u64>(to + at) + load<u64>(copies + at));
    }
  }
}

// `min`, `max` and `anyValue` pick a row of the visited column for each group.

/**
 * Improves on the row picked for each group. Any value beats a null; beyond that, a `direction` of 1
 * prefers the greater, -1 the lesser, and 0 neither. The state is a ref, so strings need no room.
 */
export function pickRows(
  picked: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  groups: usize,
  rowBits: u32,
  storage: u32,
  direction: i32,
  by: i32,
  mayHoldNulls: bool,
): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const end = groups + (rowsOf(sliceAt(slices, index)) << 2);
    for (let ref = index << rowBits; groups < end; groups += 4, ref++) {
      if (mayHoldNulls && !isValidRef(sources, rowBits, ref)) continue;
      const pick = picked + (load<u32>(groups) << 2);
      const best = load<u32>(pick);
      const isBetter =
        (mayHoldNulls && !isValidRef(sources, rowBits, best)) ||
        (direction !== 0 && preferenceOfRefs(sources, rowBits, storage, ref, best, direction, by) > 0);
      store<u32>(pick, isBetter ? ref : best);
    }
  }
}

// @inline
function rankSlice(
  picked: usize,
  bests: usize,
  source: usize,
  groups: usize,
  rows: u32,
  firstRef: u32,
  flip: u64,
  storage: u32,
): void {
  const values = load<u32>(source, SOURCE_VALUES);
  for (let row: u32 = 0; row < rows; row++) {
    const group = load<u32>(groups + (row << 2));
    const rank = orderedWord(storage, values + row * (storage & WIDTH_MASK)) ^ flip;
    const best = load<u64>(bests + (group << 3));
    if (rank <= best && best !== 0) continue;
    if (!isValid(load<u32>(source, SOURCE_VALIDITY), load<u32>(source, SOURCE_FIRST_BIT) + row)) continue;
    store<u64>(bests + (group << 3), rank);
    store<u32>(picked + (group << 2), firstRef + row);
  }
}

/** The same for the extremes of values of up to 8 bytes. `bests`, zero at first, ranks each group's pick. */
export function pickExtremes(
  picked: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  groups: usize,
  rowBits: u32,
  storage: u32,
  direction: i32,
  bests: usize,
): void {
  const flip = <u64>(<i64>direction >> 1);
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    const rows = rowsOf(sliceAt(slices, index));
    const first = index << rowBits;
    // The usual storages each get a loop of their own.
    if (storage === I64) rankSlice(picked, bests, sources, groups, rows, first, flip, I64);
    else if (storage === I32) rankSlice(picked, bests, sources, groups, rows, first, flip, I32);
    else if (storage === F64) rankSlice(picked, bests, sources, groups, rows, first, flip, F64);
    else rankSlice(picked, bests, sources, groups, rows, first, flip, storage);
    groups += rows << 2;
  }
}
