// Each kernel adds the visited column into one state per group. `groups` has an item per row. Nulls are
// passed over, since most of a conditional sum's values are nulls.
//
// An addition has to wait for the one before it to the same state. So row after row may go to another copy of
// the states, `stride` bytes on; with a stride of 0 there is only the one.
import { STATE_COPIES } from "../layout/reduce";
import { SOURCE_FIRST_BIT, SOURCE_SIZE, SOURCE_VALIDITY, SOURCE_VALUES } from "../layout/slices";
import { F32, F64, I8, I16, I32, I64, U8, U16, U32, U64 } from "../layout/storage";
import { BITS_PER_LOAD, validBits } from "../lib/aggregate/numbers";
import { rowsOf, sliceAt } from "../lib/refs";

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
