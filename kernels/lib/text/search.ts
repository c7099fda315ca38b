// Searches text for a part. A kernel cannot be interrupted, so none may take time in the product of two lengths: a
// search counts its comparisons, and past `MOST_COMPARISONS` for each byte turns to two-way search, or for a pattern
// with `_` to a convolution.

import { areSameBytes, commonPrefix } from "../bytes";
import { heapRoom } from "../vectors";
import { byteAt, codePointAt, nextCodePoint, PERCENT, UNDERSCORE } from "./characters";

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

// Finds a segment of a LIKE pattern that has `_` in it, in time n log m, where comparing at each place takes n times m.
// Each code point of the segment gets a random weight, and `_` gets 0. At a match, the weighted sum of the text
// equals that of the segment. The sums for all places are one convolution, done by a number-theoretic transform.

/** 15 * 2^27 + 1, so it has roots of unity for lengths up to 2^27. */
const PRIME: u32 = 2013265921;
const LONGEST_TRANSFORM: u32 = 1 << 27;
const GENERATOR: u64 = 31;
/** Its product with the prime is -1, modulo 2^32. */
const NEGATED_INVERSE: u32 = PRIME - 2;
const ONE: u32 = <u32>(((<u64>1) << 32) % <u64>PRIME);

/** Of a number below twice the prime. */
// @inline
function reduced(value: u32): u32 {
  return min(value, value - PRIME);
}

/** Montgomery's product: it is also divided by 2^32, which needs no division. */
// @inline
function times(a: u32, b: u32): u32 {
  const product = <u64>a * b;
  return reduced(<u32>((product + <u64>(<u32>product * NEGATED_INVERSE) * PRIME) >> 32));
}

/** From index `half` on, the first `half` powers of a root of unity of order 2 * `half`, each times 2^32. */
function listRoots(roots: usize, size: u32): void {
  let root = ONE;
  let square = <u32>((GENERATOR << 32) % PRIME);
  for (let exponent = (PRIME - 1) / size; exponent > 0; exponent >>= 1) {
    if (exponent & 1) root = times(root, square);
    square = times(square, square);
  }
  for (let index = size >> 1, power = ONE; index < size; index++, power = times(power, root))
    store<u32>(roots + 4 * index, power);
  for (let index = (size >> 1) - 1; index > 0; index--)
    store<u32>(roots + 4 * index, load<u32>(roots + 8 * index));
}

/** Leaves the result with the bits of its indexes reversed. */
function transform(values: usize, roots: usize, bytes: u32): void {
  for (let half = bytes >> 1; half >= 4; half >>= 1)
    for (let block = values; block < values + bytes; block += 2 * half)
      for (let at: u32 = 0; at < half; at += 4) {
        const a = load<u32>(block + at);
        const b = load<u32>(block + half + at);
        store<u32>(block + at, reduced(a + b));
        store<u32>(block + half + at, times(a + PRIME - b, load<u32>(roots + half + at)));
      }
}

/** Undoes `transform`, but that indexes are negated and values multiplied by their count. */
function transformBack(values: usize, roots: usize, bytes: u32): void {
  for (let half: u32 = 4; half < bytes; half <<= 1)
    for (let block = values; block < values + bytes; block += 2 * half)
      for (let at: u32 = 0; at < half; at += 4) {
        const a = load<u32>(block + at);
        const b = times(load<u32>(block + half + at), load<u32>(roots + half + at));
        store<u32>(block + at, reduced(a + b));
        store<u32>(block + half + at, reduced(a + PRIME - b));
      }
}

/** The code points before the next `%`, if they are no more than `most`. */
function segmentLength(pattern: usize, patternEnd: usize, escaper: u32, most: u32): u32 {
  let length: u32 = 0;
  for (; pattern < patternEnd && length <= most; length++) {
    if (byteAt(pattern) === escaper) pattern++;
    else if (byteAt(pattern) === PERCENT) break;
    pattern = nextCodePoint(pattern, patternEnd);
  }
  return length;
}

/**
 * The first place from `at` on where the pattern may match up to its next `%`, which the caller must check. Gives 0
 * if there is none, or if the heap is full.
 */
export function findSegment(
  state: usize,
  at: usize,
  end: usize,
  pattern: usize,
  patternEnd: usize,
  escaper: u32,
): usize {
  const length = segmentLength(pattern, patternEnd, escaper, end - at);
  if (length > end - at) return 0;
  const size = (<u32>1) << (32 - clz((min<u32>(length << 1, end - at) - 1) | 1));
  const bytes = size << 2;
  const roots = heapRoom(state, size > LONGEST_TRANSFORM ? u32.MAX_VALUE : <u64>bytes * 3);
  if (roots === 0) return 0;
  const weights = roots + bytes;
  const sums = weights + bytes;
  listRoots(roots, size);

  memory.fill(weights, 0, bytes);
  let wanted: u32 = 0;
  let random = <u64>(end - at);
  for (let index: u32 = 0; index < length; index++) {
    const isEscaped = byteAt(pattern) === escaper;
    const character = pattern + usize(isEscaped);
    pattern = nextCodePoint(character, patternEnd);
    if (byteAt(character) === UNDERSCORE && !isEscaped) continue;
    random = random * 6364136223846793005 + 1442695040888963407;
    const weight = reduced(<u32>(random >> 33));
    store<u32>(weights + (-(index << 2) & (bytes - 1)), weight);
    wanted = reduced(wanted + times(weight, codePointAt(character, pattern)));
  }
  wanted = <u32>((<u64>wanted * size) % PRIME);
  transform(weights, roots, bytes);

  while (true) {
    memory.fill(sums, 0, bytes);
    let count: u32 = 0;
    for (let character = at; character < end && count < size; count++) {
      const next = nextCodePoint(character, end);
      store<u32>(sums + 4 * count, codePointAt(character, next));
      character = next;
    }
    if (count < length) return 0;
    transform(sums, roots, bytes);
    for (let sum = sums; sum < sums + bytes; sum += 4)
      store<u32>(sum, times(load<u32>(sum), load<u32>(sum - bytes)));
    transformBack(sums, roots, bytes);
    for (let place: u32 = 0; place + length <= count; place++, at = nextCodePoint(at, end))
      if (load<u32>(sums + (-(place << 2) & (bytes - 1))) === wanted) return at;
  }
}
