import { areSameBytes } from "../bytes";

// @inline
function candidatesAt(at: usize, lastOffset: u32, first: v128, last: v128): u32 {
  const both = v128.and(i8x16.eq(v128.load(at), first), i8x16.eq(v128.load(at + lastOffset), last));
  return <u32>i8x16.bitmask(both);
}

/**
 * Where `part` first lies between `at` and `end`, or 0. It tries 32 places at a time, and compares in full
 * only where the first and last bytes agree.
 */
// @inline
export function findPart(at: usize, end: usize, part: usize, length: u32): usize {
  if (length === 0) return at;
  const lastOffset = length - 1;
  const first = v128.load8_splat(part);
  const last = v128.load8_splat(part + lastOffset);
  for (let places = <i64>(end - at) - <i64>lastOffset; places > 0; places -= 32, at += 32) {
    let candidates = candidatesAt(at, lastOffset, first, last);
    candidates |= candidatesAt(at + 16, lastOffset, first, last) << 16;
    candidates &= <u32>(((<u64>1) << (<u64>min<i64>(places, 32))) - 1);
    for (; candidates !== 0; candidates &= candidates - 1) {
      const found = at + ctz(candidates);
      if (areSameBytes(found, part, lastOffset)) return found;
    }
  }
  return 0;
}
