// The commonest functions of strings; the others are in families/text. See layout/vectors.ts.

import { COUNT_SIZE, F64, WRITE_SLACK } from "../layout/batch";
import {
  CASE_BLOCK_BITS,
  CASE_BLOCK_SIZE,
  CASE_PAGES,
  CASED_CODE_POINTS,
  FAULT_MALFORMED,
  NO_ESCAPE,
  STATE_HEAP_IS_FULL,
} from "../layout/vectors";
import { areSameBytes, copyWithSlack } from "../lib/bytes";
import {
  byteAt,
  CAPITAL_A,
  codePointAt,
  countCodePoints,
  decodeCodePoint,
  LOWER_CASE,
  nextCodePoint,
  PERCENT,
  previousCodePoint,
  SMALL_A,
  skipCodePoints,
  storeCharacter,
  UNDERSCORE,
} from "../lib/text/characters";
import { findPart, findSegment, MOST_COMPARISONS } from "../lib/text/search";
import {
  heapRoom,
  isValidRow,
  keepOnHeap,
  markFault,
  setSpan,
  spanEnd,
  spanLength,
  spanStart,
} from "../lib/vectors";

// New strings, which are put on the heap.

const LETTERS: i8 = 26;

// @inline
function inOtherCase(table: usize, codePoint: u32): u32 {
  if (codePoint >= <u32>CASED_CODE_POINTS) return codePoint;
  const page = byteAt(table + (codePoint >> CASE_BLOCK_BITS));
  const entry = (page << CASE_BLOCK_BITS) + (codePoint & (CASE_BLOCK_SIZE - 1));
  return (codePoint & ~0xffff) | ((codePoint + load<u16>(table + (entry << 1), CASE_PAGES)) & 0xffff);
}

/** `table` is for what is not ASCII: see layout/vectors.ts. */
export function changeCase(
  state: usize,
  to: usize,
  texts: usize,
  table: usize,
  toUpper: bool,
  rows: u32,
): void {
  const firstLetter = i8x16.splat(<i8>(toUpper ? SMALL_A : CAPITAL_A));
  for (let row: u32 = 0; row < rows; row++) {
    // At worst a letter of two bytes becomes one of three.
    let next = heapRoom(state, (<u64>spanLength(texts, row) * 3) >> 1);
    if (next === 0) return;
    for (let at = spanStart(texts, row), end = spanEnd(texts, row); at < end; ) {
      const bytes = v128.load(at);
      const isLetter = i8x16.lt_u(i8x16.sub(bytes, firstLetter), i8x16.splat(LETTERS));
      v128.store(next, v128.xor(bytes, v128.and(isLetter, i8x16.splat(<i8>LOWER_CASE))));
      const ascii = min<u32>(ctz(i8x16.bitmask(bytes) | (1 << 16)), end - at);
      at += ascii;
      next += ascii;
      while (at < end && byteAt(at) >= 0x80) {
        const length = min<u32>(max<u32>(clz(~(byteAt(at) << 24)), 2), 4);
        next = storeCharacter(next, inOtherCase(table, decodeCodePoint(at, length)));
        at += length;
      }
    }
    keepOnHeap(state, to, row, next);
  }
}

function countParts(at: usize, end: usize, part: usize, length: u32): u32 {
  let count: u32 = 0;
  for (at = findPart(at, end, part, length); at !== 0; at = findPart(at + length, end, part, length)) count++;
  return count;
}

export function replaceInTexts(
  state: usize,
  to: usize,
  texts: usize,
  parts: usize,
  replacements: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    let at = spanStart(texts, row);
    const end = spanEnd(texts, row);
    const part = spanStart(parts, row);
    const length = spanLength(parts, row);
    let found = length === 0 ? 0 : findPart(at, end, part, length);
    if (found === 0) {
      setSpan(to, row, at, end - at);
      continue;
    }
    const newLength = spanLength(replacements, row);
    const growth: u64 =
      newLength > length ? <u64>(newLength - length) * countParts(found, end, part, length) : 0;
    let next = heapRoom(state, growth + (end - at));
    if (next === 0) return;
    for (; found !== 0; found = findPart(at, end, part, length)) {
      copyWithSlack(next, at, found - at);
      next += found - at;
      copyWithSlack(next, spanStart(replacements, row), newLength);
      next += newLength;
      at = found + length;
    }
    copyWithSlack(next, at, end - at);
    keepOnHeap(state, to, row, next + (end - at));
  }
}

// Strings are joined an input at a time: their lengths are summed, each sum is given room, and they are copied.

/** `sums` has 64 bits a row. */
export function sumSpanLengths(sums: usize, spans: usize, validity: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++, sums += 8)
    if (isValidRow(validity, row)) store<u64>(sums, load<u64>(sums) + spanLength(spans, row));
}

/** Turns each sum into an empty span with that much room after it. False if the heap is full. */
export function makeRoomForSums(state: usize, sums: usize, rows: u32): bool {
  for (let row: u32 = 0; row < rows; row++) {
    // Each has slack of its own, since the next row is partly written before this one is finished.
    const bytes = load<u64>(sums + (row << 3)) + WRITE_SLACK;
    const start = heapRoom(state, bytes);
    if (start === 0) return false;
    keepOnHeap(state, sums, row, start + <usize>bytes);
    setSpan(sums, row, start, 0);
  }
  return true;
}

export function extendSpans(to: usize, spans: usize, validity: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    if (!isValidRow(validity, row)) continue;
    copyWithSlack(spanEnd(to, row), spanStart(spans, row), spanLength(spans, row));
    setSpan(to, row, spanStart(to, row), spanLength(to, row) + spanLength(spans, row));
  }
}

// Measuring strings and taking parts of them, which copies nothing.

/** Far beyond any string, and small enough that two can be added. */
const FARTHEST: i64 = 1 << 61;
/** A longer set of code points to trim is put in a hash table, so that the time is not the product of two lengths. */
const LONGEST_SEARCHED_SET: u32 = 256;
const CODE_POINT_BITS: u32 = 21;

export function codePointCounts(to: usize, texts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++)
    store<u64>(to + (row << 3), countCodePoints(spanStart(texts, row), spanEnd(texts, row)));
}

export function byteCounts(to: usize, spans: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) store<u64>(to + (row << 3), spanLength(spans, row));
}

// @inline
function wholeNumberAt(state: usize, numbers: usize, form: u32, row: u32): i64 {
  let whole = load<i64>(numbers + (row << 3));
  if (form === F64) {
    const float = reinterpret<f64>(whole);
    if (trunc(float) !== float) markFault(state, row, FAULT_MALFORMED);
    whole = <i64>float;
  }
  return min(max(whole, -FARTHEST), FARTHEST);
}

/** The numbers are I64 or F64. Without `lengths`, each part goes on to the end. */
export function substringsOf(
  state: usize,
  to: usize,
  texts: usize,
  starts: usize,
  startForm: u32,
  lengths: usize,
  lengthForm: u32,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const text = spanStart(texts, row);
    const end = spanEnd(texts, row);
    const start = wholeNumberAt(state, starts, startForm, row);
    const length = lengths === 0 ? 2 * FARTHEST : wholeNumberAt(state, lengths, lengthForm, row);
    const place = start < 0 ? start + <i64>countCodePoints(text, end) : start - 1;
    const first = max<i64>(place + min<i64>(length, 0), 0);
    const last = max<i64>(place + max<i64>(length, 0), 0);
    const from = skipCodePoints(text, end, first);
    setSpan(to, row, from, skipCodePoints(from, end, last - first) - from);
  }
}

/** Where a hash table of `1 << bits` code points, each with 1 added, has this one or would put it. */
function slotOf(table: usize, bits: u32, codePoint: u32): usize {
  let index = (codePoint * 0x9e3779b1) >> (32 - bits);
  while (load<u32>(table + 4 * index) !== 0 && load<u32>(table + 4 * index) !== codePoint + 1)
    index = (index + 1) & ((1 << bits) - 1);
  return table + 4 * index;
}

/** Gives 0 if the heap is full. */
function hashCodePoints(state: usize, bits: u32, at: usize, end: usize): usize {
  const table = heapRoom(state, 4 << bits);
  if (table === 0) return 0;
  memory.fill(table, 0, 4 << bits);
  while (at < end) {
    const next = nextCodePoint(at, end);
    const codePoint = codePointAt(at, next);
    store<u32>(slotOf(table, bits, codePoint), codePoint + 1);
    at = next;
  }
  return table;
}

/** No code point's bytes lie inside or across others, so a search of the set's bytes finds whole ones. */
// @inline
function isInSet(set: usize, setEnd: usize, table: usize, bits: u32, at: usize, next: usize): bool {
  if (setEnd - set <= LONGEST_SEARCHED_SET) return findPart(set, setEnd, at, next - at) !== 0;
  return load<u32>(slotOf(table, bits, codePointAt(at, next))) !== 0;
}

export function trimTexts(
  state: usize,
  to: usize,
  texts: usize,
  sets: usize,
  left: bool,
  right: bool,
  rows: u32,
): void {
  let table: usize = 0;
  let bits: u32 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    const set = spanStart(sets, row);
    const setEnd = spanEnd(sets, row);
    if (
      setEnd - set > LONGEST_SEARCHED_SET &&
      (row === 0 || set !== spanStart(sets, row - 1) || setEnd !== spanEnd(sets, row - 1))
    ) {
      // Twice as many slots as there can be code points, even in the bytes of a null.
      bits = min<u32>(33 - clz(countCodePoints(set, setEnd) + 1), CODE_POINT_BITS + 1);
      table = hashCodePoints(state, bits, set, setEnd);
      if (table === 0) return;
    }
    let start = spanStart(texts, row);
    let end = spanEnd(texts, row);
    while (left && start < end) {
      const next = nextCodePoint(start, end);
      if (!isInSet(set, setEnd, table, bits, start, next)) break;
      start = next;
    }
    while (right && start < end) {
      const last = previousCodePoint(start, end);
      if (!isInSet(set, setEnd, table, bits, last, end)) break;
      end = last;
    }
    setSpan(to, row, start, end - start);
  }
}

// Whether strings have a part, or fit a pattern.

export function textsContain(to: usize, texts: usize, parts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const length = spanLength(parts, row);
    const found = findPart(spanStart(texts, row), spanEnd(texts, row), spanStart(parts, row), length);
    store<bool>(to + row, found !== 0 || length === 0);
  }
}

export function textsHaveAffix(to: usize, texts: usize, affixes: usize, isSuffix: bool, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const length = spanLength(affixes, row);
    const at = isSuffix ? spanEnd(texts, row) - length : spanStart(texts, row);
    const fits = length <= spanLength(texts, row);
    store<bool>(to + row, fits && areSameBytes(at, spanStart(affixes, row), length));
  }
}

/**
 * For a pattern whose only wildcard is `%`. `parts` is the text around those, each piece after its 32-bit
 * length: the prefix, the suffix, and then `innerCount` pieces that must lie in turn between the two.
 */
export function textsHaveParts(to: usize, texts: usize, parts: usize, innerCount: u32, rows: u32): void {
  const prefixLength = load<u32>(parts);
  const prefix = parts + COUNT_SIZE;
  const suffixLength = load<u32>(prefix + prefixLength);
  const suffix = prefix + prefixLength + COUNT_SIZE;
  for (let row: u32 = 0; row < rows; row++) {
    const start = spanStart(texts, row);
    const end = spanEnd(texts, row) - suffixLength;
    let matches =
      spanLength(texts, row) >= prefixLength + suffixLength &&
      areSameBytes(start, prefix, prefixLength) &&
      areSameBytes(end, suffix, suffixLength);
    let at = start + prefixLength;
    let part = suffix + suffixLength;
    for (let left = innerCount; matches && left > 0; left--) {
      const length = load<u32>(part);
      const found = findPart(at, end, part + COUNT_SIZE, length);
      matches = found !== 0;
      at = found + length;
      part += COUNT_SIZE + length;
    }
    store<bool>(to + row, matches);
  }
}

/** How many bytes from `pattern` on stand for themselves. */
// @inline
function plainLength(pattern: usize, patternEnd: usize, escaper: u32): u32 {
  let at = pattern;
  while (at < patternEnd && byteAt(at) !== PERCENT && byteAt(at) !== UNDERSCORE && byteAt(at) !== escaper)
    at++;
  return at - pattern;
}

/**
 * A mismatch goes back only to the last `%`, which then takes more of the text. Whatever an earlier one could
 * take, that one can too. So each segment between two is searched for once, and the work is near linear.
 */
function isLike(state: usize, at: usize, end: usize, pattern: usize, patternEnd: usize, escaper: u32): bool {
  let searchStart: usize = 0;
  let compared: u64 = 0;
  let retryPattern: usize = 0;
  let retryAt: usize = 0;
  let plain: u32 = 0;
  while (at < end || pattern < patternEnd) {
    if (pattern < patternEnd) {
      const isEscaped = byteAt(pattern) === escaper;
      pattern += <usize>isEscaped;
      const wanted = byteAt(pattern++);
      if (wanted === PERCENT && !isEscaped) {
        if (pattern === patternEnd) return true;
        retryPattern = pattern;
        retryAt = at;
        searchStart = at;
        compared = 0;
        plain = plainLength(pattern, pattern + min(patternEnd - pattern, end - at), escaper);
        continue;
      }
      if (at === end) return false;
      if (wanted === UNDERSCORE && !isEscaped) {
        at = nextCodePoint(at, end);
        continue;
      }
      if (wanted === byteAt(at++)) continue;
    } else if (retryPattern !== 0) {
      // The last segment has matched too early. It can only be at the very end.
      let count = countCodePoints(retryAt, at);
      for (at = end; count > 0; count--) at = previousCodePoint(retryAt, at);
      pattern = retryPattern;
      retryPattern = 0;
      continue;
    }
    if (retryPattern === 0) return false;
    compared += at - retryAt;
    retryAt = nextCodePoint(retryAt, end);
    if (compared > MOST_COMPARISONS * (at - searchStart))
      retryAt = findSegment(state, retryAt, end, retryPattern, patternEnd, escaper);
    if (retryAt !== 0) retryAt = findPart(retryAt, end, retryPattern, plain);
    if (retryAt === 0) return false;
    at = retryAt + plain;
    pattern = retryPattern + plain;
  }
  return true;
}

// @inline
function endsInEscape(pattern: usize, patternEnd: usize, escaper: u32): bool {
  let at = patternEnd;
  while (at > pattern && byteAt(at - 1) === escaper) at--;
  return ((patternEnd - at) & 1) !== 0;
}

export function textsAreLike(
  state: usize,
  to: usize,
  texts: usize,
  patterns: usize,
  escaper: u32,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows && load<u32>(state, STATE_HEAP_IS_FULL) === 0; row++) {
    const pattern = spanStart(patterns, row);
    const patternEnd = spanEnd(patterns, row);
    const isMalformed = escaper !== NO_ESCAPE && endsInEscape(pattern, patternEnd, escaper);
    if (isMalformed) markFault(state, row, FAULT_MALFORMED);
    const start = spanStart(texts, row);
    store<bool>(
      to + row,
      !isMalformed && isLike(state, start, spanEnd(texts, row), pattern, patternEnd, escaper),
    );
  }
}
