import { isValid } from "../lib/bits";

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
