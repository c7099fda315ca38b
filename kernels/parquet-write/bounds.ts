import {
  BOUND_KEPT_BYTES,
  BOUND_VALUE,
  BOUNDS_EMPTY,
  BOUNDS_GREATEST,
  BOUNDS_HAVE_NAN,
  BOUNDS_KNOWN,
  BOUNDS_LEAST,
  BOUNDS_STATE,
  ORDER_BYTES,
  ORDER_FLOAT,
  ORDER_SIGNED,
  ORDER_SIGNED_BYTES,
} from "../layout/parquet-write";
import { compareBytes } from "../lib/bytes";

// @inline
function keep(bound: usize, value: usize, length: u32): void {
  const kept = min<u32>(length, BOUND_KEPT_BYTES);
  store<u32>(bound, kept);
  memory.copy(bound + BOUND_VALUE, value, kept);
}

function widenNumbers<T extends number>(bounds: usize, at: usize, end: usize): void {
  let least = load<T>(bounds, BOUNDS_LEAST + BOUND_VALUE);
  let greatest = load<T>(bounds, BOUNDS_GREATEST + BOUND_VALUE);
  for (; at < end; at += sizeof<T>()) {
    const value = load<T>(at);
    if (isFloat<T>()) {
      if (Number.isNaN(<f64>value)) store<u32>(bounds, BOUNDS_HAVE_NAN, BOUNDS_STATE);
    }
    least = select<T>(value, least, value < least);
    greatest = select<T>(value, greatest, value > greatest);
  }
  store<T>(bounds, least, BOUNDS_LEAST + BOUND_VALUE);
  store<T>(bounds, greatest, BOUNDS_GREATEST + BOUND_VALUE);
}

// @inline
function compareWith(bound: usize, value: usize, length: u32, signBit: u32): i32 {
  const boundLength = load<u32>(bound);
  const first = <i32>(<u32>load<u8>(value) ^ signBit) - <i32>(<u32>load<u8>(bound, BOUND_VALUE) ^ signBit);
  if (first !== 0 && length !== 0 && boundLength !== 0) return first;
  return compareBytes(value, length, bound + BOUND_VALUE, boundLength);
}

function widenBytes(bounds: usize, at: usize, end: usize, width: u32, signBit: u32): void {
  while (at < end) {
    const length = width !== 0 ? width : load<u32>(at);
    if (width === 0) at += 4;
    if (compareWith(bounds + BOUNDS_LEAST, at, length, signBit) < 0) keep(bounds + BOUNDS_LEAST, at, length);
    if (compareWith(bounds + BOUNDS_GREATEST, at, length, signBit) > 0)
      keep(bounds + BOUNDS_GREATEST, at, length);
    at += length;
  }
}

/** Widens the bounds to hold the PLAIN values in `bytes` bytes. A boolean is still a byte here. */
export function parquetWidenBounds(bounds: usize, values: usize, bytes: u32, width: u32, order: u32): void {
  if (bytes === 0) return;
  if (load<u32>(bounds, BOUNDS_STATE) === BOUNDS_EMPTY) {
    const first = width !== 0 ? values : values + 4;
    const length = width !== 0 ? width : load<u32>(values);
    keep(bounds + BOUNDS_LEAST, first, length);
    keep(bounds + BOUNDS_GREATEST, first, length);
    store<u32>(bounds, BOUNDS_KNOWN, BOUNDS_STATE);
  }
  const end = values + bytes;
  if (order === ORDER_BYTES) widenBytes(bounds, values, end, width, 0);
  else if (order === ORDER_SIGNED_BYTES) widenBytes(bounds, values, end, width, 128);
  else if (width === 4) {
    if (order === ORDER_FLOAT) widenNumbers<f32>(bounds, values, end);
    else if (order === ORDER_SIGNED) widenNumbers<i32>(bounds, values, end);
    else widenNumbers<u32>(bounds, values, end);
  } else if (order === ORDER_FLOAT) widenNumbers<f64>(bounds, values, end);
  else if (order === ORDER_SIGNED) widenNumbers<i64>(bounds, values, end);
  else widenNumbers<u64>(bounds, values, end);
}
