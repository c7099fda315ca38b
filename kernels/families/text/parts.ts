// Finding places in strings and taking parts of them. See layout/vectors.ts.
import { COUNT_SIZE, PRESENT } from "../../layout/nested";
import { copyWithSlack } from "../../lib/bytes";
import { codePointAt, countCodePoints, nextCodePoint, skipCodePoints } from "../../lib/text/code-points";
import { findPart } from "../../lib/vectors/search";
import { heapRoom, keepOnHeap, setSpan, spanEnd, spanLength, spanStart } from "../../lib/vectors/state";

export function firstCodePoints(to: usize, texts: usize, ifEmpty: i32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const at = spanStart(texts, row);
    const end = spanEnd(texts, row);
    store<i64>(to + (row << 3), at === end ? ifEmpty : <i32>codePointAt(at, nextCodePoint(at, end)));
  }
}

export function markNonAscii(to: usize, texts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let high: u32 = 0;
    for (let at = spanStart(texts, row), end = spanEnd(texts, row); at < end; at += 16)
      high |= i8x16.bitmask(v128.load(at)) & ((1 << min<u32>(end - at, 16)) - 1);
    store<bool>(to + row, high !== 0);
  }
}

/** The address that is `count` code points or bytes from one end, or else the other end. */
// @inline
function placeIn(start: usize, end: usize, count: u64, isFromEnd: bool, inBytes: bool): usize {
  if (isFromEnd) {
    const all: u64 = inBytes ? end - start : countCodePoints(start, end);
    count = all - min(count, all);
  }
  return inBytes ? start + <usize>min<u64>(count, end - start) : skipCodePoints(start, end, count);
}

export function endsOfTexts(to: usize, texts: usize, counts: usize, isRight: bool, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const start = spanStart(texts, row);
    const end = spanEnd(texts, row);
    const count = load<i64>(counts + (row << 3));
    const cut = placeIn(start, end, abs(count), count < 0 !== isRight, false);
    setSpan(to, row, isRight ? cut : start, isRight ? end - cut : cut - start);
  }
}

export function sliceTexts(
  to: usize,
  texts: usize,
  firsts: usize,
  lasts: usize,
  inBytes: bool,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const start = spanStart(texts, row);
    const end = spanEnd(texts, row);
    const first = load<i64>(firsts + (row << 3));
    const last = load<i64>(lasts + (row << 3));
    const from = placeIn(start, end, first > 0 ? first - 1 : -first, first < 0, inBytes);
    const until = placeIn(start, end, last < 0 ? ~last : last, last < 0, inBytes);
    setSpan(to, row, from, max(until, from) - from);
  }
}

export function positionsInTexts(to: usize, texts: usize, parts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const start = spanStart(texts, row);
    const found = findPart(start, spanEnd(texts, row), spanStart(parts, row), spanLength(parts, row));
    store<u64>(to + (row << 3), found === 0 ? 0 : countCodePoints(start, found) + 1);
  }
}

/** Where the next separator is, or 0. An empty one lies between any two code points. */
// @inline
function findSeparator(at: usize, end: usize, separator: usize, length: u32): usize {
  if (length !== 0) return findPart(at, end, separator, length);
  const next = nextCodePoint(at, end);
  return next < end ? next : 0;
}

function countFields(at: usize, end: usize, separator: usize, length: u32): u32 {
  let count: u32 = 1;
  for (at = findSeparator(at, end, separator, length); at !== 0; count++)
    at = findSeparator(at + length, end, separator, length);
  return count;
}

export function fieldsOfTexts(to: usize, texts: usize, separators: usize, places: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let at = spanStart(texts, row);
    const end = spanEnd(texts, row);
    const separator = spanStart(separators, row);
    const length = spanLength(separators, row);
    let place = load<i64>(places + (row << 3));
    if (place < 0) place += <i64>countFields(at, end, separator, length) + 1;
    setSpan(to, row, at, 0);
    for (; place > 0; place--) {
      const found = findSeparator(at, end, separator, length);
      if (place === 1) setSpan(to, row, at, (found === 0 ? end : found) - at);
      if (found === 0) break;
      at = found + length;
    }
  }
}

/** Gives lists: see layout/nested.ts. Where `splits` is false, the one item is the whole text. */
export function splitTexts(
  state: usize,
  to: usize,
  texts: usize,
  separators: usize,
  splits: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const end = spanEnd(texts, row);
    const length = spanLength(separators, row);
    const isWhole = splits !== 0 && !load<bool>(splits + row);
    let size: u32 = COUNT_SIZE;
    for (let at = spanStart(texts, row), count: u32 = 1; ; count++) {
      const found = isWhole ? 0 : findSeparator(at, end, spanStart(separators, row), length);
      const bytes = (found === 0 ? end : found) - at;
      const list = heapRoom(state, <u64>size + 1 + COUNT_SIZE + bytes);
      if (list === 0) return;
      store<u8>(list + size, PRESENT);
      store<u32>(list + size + 1, bytes);
      copyWithSlack(list + size + 1 + COUNT_SIZE, at, bytes);
      size += 1 + COUNT_SIZE + bytes;
      at = found + length;
      if (found !== 0) continue;
      store<u32>(list, count);
      keepOnHeap(state, to, row, list + size);
      break;
    }
  }
}

/** Takes as many bytes off the start of each span as its prefix has, if it has any. */
export function dropPrefixes(spans: usize, prefixes: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const dropped = min(spanLength(prefixes, row), spanLength(spans, row));
    setSpan(spans, row, spanStart(spans, row) + dropped, spanLength(spans, row) - dropped);
  }
}
