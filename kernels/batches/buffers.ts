import { lengthAt } from "../lib/batch";
import { bitmapBytes } from "../lib/bits";

/** Many times faster than a typed array's own methods on shared memory. The ranges may overlap. */
export function copyBytes(to: usize, from: usize, length: u32): void {
  memory.copy(to, from, length);
}

export function fillBytes(to: usize, value: u32, length: u32): void {
  memory.fill(to, <u8>value, length);
}

/** Copies `count` bits that begin at bit `start`. Works in place. */
export function copyBits(to: usize, from: usize, start: u32, count: u32): void {
  const first = from + (start >> 3);
  for (let byte: u32 = 0; byte < bitmapBytes(count); byte++) {
    store<u8>(to + byte, <u32>load<u16>(first + byte) >> (start & 7));
  }
}

export function countSetBits(bits: usize, count: u32): u32 {
  let set: u64 = 0;
  let at = bits;
  for (const end = bits + (count >> 6) * 8; at < end; at += 8) set += popcnt(load<u64>(at));
  return <u32>(set + popcnt(load<u64>(at) & (((<u64>1) << (<u64>(count & 63))) - 1)));
}

/** Copies the offsets of `count` values so that they begin at 0. Works in place. */
export function rebaseOffsets(to: usize, from: usize, count: u32): void {
  const base = load<u32>(from);
  const bytes = (count + 1) << 2;
  let at: u32 = 0;
  for (; at + 16 <= bytes; at += 16) v128.store(to + at, i32x4.sub(v128.load(from + at), i32x4.splat(base)));
  for (; at < bytes; at += 4) store<u32>(to + at, load<u32>(from + at) - base);
}

export function longestValue(offsets: usize, count: u32): u32 {
  let lanes = i32x4.splat(0);
  let at = offsets;
  const end = offsets + (count << 2);
  for (; at + 16 <= end; at += 16) lanes = i32x4.max_u(lanes, i32x4.sub(v128.load(at, 4), v128.load(at)));
  lanes = i32x4.max_u(lanes, i32x4.shuffle(lanes, lanes, 2, 3, 0, 1));
  let longest = max(<u32>i32x4.extract_lane(lanes, 0), <u32>i32x4.extract_lane(lanes, 1));
  for (; at < end; at += 4) longest = max(longest, lengthAt(at));
  return longest;
}
