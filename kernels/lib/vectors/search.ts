import { areSameBytes, commonPrefix } from "../bytes";
import { byteAt } from "../text/characters";

/** A simple search gives way to a linear one once it has compared this many bytes for each that it has reached. */
export const MOST_COMPARISONS: u64 = 32;

/** Where the greatest suffix starts, with its period in the high half. A `flip` of 255 reverses the order of bytes. */
function greatestSuffix(part: usize, length: u32, flip: u32): u64 {
  let best: u32 = 0;
  let period: u32 = 1;
  for (let rival: u32 = 1, same: u32 = 0; rival + same < length; ) {
    const order = <i32>(byteAt(part + rival + same) ^ flip) - <i32>(byteAt(part + best + same) ^ flip);
    if (order === 0 && ++same < period) continue;
    if (order > 0) best = rival++;
    else rival += order === 0 ? period : same + 1;
    if (order !== 0) period = rival - best;
    same = 0;
  }
  return ((<u64>period) << 32) | best;
}

/** Crochemore and Perrin's two-way search, which takes linear time and no memory. */
function searchTwoWay(at: usize, end: usize, part: usize, length: u32): usize {
  const forward = greatestSuffix(part, length, 0);
  const backward = greatestSuffix(part, length, 255);
  const critical = <u32>forward > <u32>backward ? forward : backward;
  const split = <u32>critical;
  const isPeriodic = areSameBytes(part, part + <u32>(critical >> 32), split);
  const shift = isPeriodic ? <u32>(critical >> 32) : max(split, length - split) + 1;
  // After a shift by the period, this much of the start is known to match.
  for (let known: u32 = 0; at <= end - length; ) {
    const right = max(split, known);
    const same = right + commonPrefix(at + right, part + right, length - right);
    if (same === length && areSameBytes(at + known, part + known, right - known)) return at;
    at += same === length ? shift : same - split + 1;
    known = same === length && isPeriodic ? length - shift : 0;
  }
  return 0;
}

// @inline
function candidatesAt(at: usize, lastOffset: u32, first: v128, last: v128): u32 {
  const both = v128.and(i8x16.eq(v128.load(at), first), i8x16.eq(v128.load(at + lastOffset), last));
  return <u32>i8x16.bitmask(both);
}

/** Tries 32 places at a time, and compares in full only where the first and last bytes agree. */
// @inline
function searchSimply(at: usize, end: usize, part: usize, length: u32, isLong: bool): usize {
  const start = at;
  let compared: u64 = 0;
  const lastOffset = length - 1;
  const first = v128.load8_splat(part);
  const last = v128.load8_splat(part + lastOffset);
  for (let places = <i64>(end - at) - <i64>lastOffset; places > 0; places -= 32, at += 32) {
    let candidates = candidatesAt(at, lastOffset, first, last);
    candidates |= candidatesAt(at + 16, lastOffset, first, last) << 16;
    candidates &= <u32>(((<u64>1) << (<u64>min<i64>(places, 32))) - 1);
    for (; candidates !== 0; candidates &= candidates - 1) {
      const found = at + ctz(candidates);
      const same = commonPrefix(found, part, lastOffset);
      if (same === lastOffset) return found;
      if (!isLong) continue;
      compared += same;
      if (compared > MOST_COMPARISONS * (found - start + length))
        return searchTwoWay(found, end, part, length);
    }
  }
  return 0;
}

function findLongPart(at: usize, end: usize, part: usize, length: u32): usize {
  return searchSimply(at, end, part, length, true);
}

/** Where `part` first lies between `at` and `end`, or 0. */
// @inline
export function findPart(at: usize, end: usize, part: usize, length: u32): usize {
  if (length > <u32>MOST_COMPARISONS) return findLongPart(at, end, part, length);
  return length === 0 ? at : searchSimply(at, end, part, length, false);
}
