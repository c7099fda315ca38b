// Finds a stretch of a LIKE pattern that has `_` in it, in time n log m, where comparing at each place takes n times m.
// Each code point of the stretch gets a random weight, and `_` gets 0. At a match, the weighted sum of the text
// equals that of the stretch. The sums for all places are one convolution, done by a number-theoretic transform.
import { PERCENT, UNDERSCORE } from "../ascii";
import { byteAt } from "../text/characters";
import { codePointAt, nextCodePoint } from "../text/code-points";
import { heapRoom } from "./state";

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
function stretchLength(pattern: usize, patternEnd: usize, escaper: u32, most: u32): u32 {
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
export function findStretch(
  state: usize,
  at: usize,
  end: usize,
  pattern: usize,
  patternEnd: usize,
  escaper: u32,
): usize {
  const length = stretchLength(pattern, patternEnd, escaper, end - at);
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
