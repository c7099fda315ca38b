import { lengthAt } from "../lib/batch";
import { isValid } from "../lib/bits";
import { utf8Faults } from "../lib/utf8";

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
