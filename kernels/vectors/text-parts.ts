// Measuring strings and taking parts of them, which copies nothing. See layout/vectors.ts.
import { F64 } from "../layout/storage";
import { FAULT_MALFORMED } from "../layout/vectors";
import {
  codePointAt,
  countCodePoints,
  nextCodePoint,
  previousCodePoint,
  skipCodePoints,
} from "../lib/text/code-points";
import { findPart } from "../lib/vectors/search";
import { heapRoom, markFault, setSpan, spanEnd, spanLength, spanStart } from "../lib/vectors/state";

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
