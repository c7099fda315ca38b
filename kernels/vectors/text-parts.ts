// Measuring strings and taking parts of them, which copies nothing. See layout/vectors.ts.
import { F64 } from "../layout/storage";
import { FAULT_MALFORMED } from "../layout/vectors";
import { countCodePoints, nextCodePoint, previousCodePoint, skipCodePoints } from "../lib/text/code-points";
import { findPart } from "../lib/vectors/search";
import { markFault, setSpan, spanEnd, spanLength, spanStart } from "../lib/vectors/state";

/** Far beyond any string, and small enough that two can be added. */
const FARTHEST: i64 = 1 << 61;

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

/** No code point's bytes lie inside or across others, so a search of the set's bytes finds whole ones. */
export function trimTexts(to: usize, texts: usize, sets: usize, left: bool, right: bool, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const set = spanStart(sets, row);
    const setEnd = spanEnd(sets, row);
    let start = spanStart(texts, row);
    let end = spanEnd(texts, row);
    while (left && start < end) {
      const next = nextCodePoint(start, end);
      if (findPart(set, setEnd, start, next - start) === 0) break;
      start = next;
    }
    while (right && start < end) {
      const last = previousCodePoint(start, end);
      if (findPart(set, setEnd, last, end - last) === 0) break;
      end = last;
    }
    setSpan(to, row, start, end - start);
  }
}
