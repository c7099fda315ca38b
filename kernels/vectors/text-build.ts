// New strings, which are put on the heap. See layout/vectors.ts.
import { WRITE_SLACK } from "../layout/batch";
import { CASE_BLOCK_BITS, CASE_BLOCK_SIZE, CASE_PAGES, CASED_CODE_POINTS } from "../layout/vector-text";
import { CAPITAL_A, LOWER_CASE, SMALL_A } from "../lib/ascii";
import { copyWithSlack } from "../lib/bytes";
import { byteAt } from "../lib/text/characters";
import { decodeCodePoint, storeCharacter } from "../lib/text/code-points";
import { isValidRow } from "../lib/vectors/bools";
import { findPart } from "../lib/vectors/search";
import { heapRoom, keepOnHeap, setSpan, spanEnd, spanLength, spanStart } from "../lib/vectors/state";

const LETTERS: i8 = 26;

// @inline
function inOtherCase(table: usize, codePoint: u32): u32 {
  if (codePoint >= <u32>CASED_CODE_POINTS) return codePoint;
  const page = byteAt(table + (codePoint >> CASE_BLOCK_BITS));
  const entry = (page << CASE_BLOCK_BITS) + (codePoint & (CASE_BLOCK_SIZE - 1));
  return (codePoint & ~0xffff) | ((codePoint + load<u16>(table + (entry << 1), CASE_PAGES)) & 0xffff);
}

/** `table` is for what is not ASCII: see layout/vector-text.ts. */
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
