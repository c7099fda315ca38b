// The kernels of the text family that pad, translate, search and split strings.

import { COUNT_SIZE, PRESENT } from "../../layout/batch";
import { FAULT_MALFORMED } from "../../layout/vectors";
import { copyWithSlack } from "../../lib/bytes";
import {
  byteAt,
  codePointAt,
  countCodePoints,
  MINUS,
  nextCodePoint,
  peek,
  previousCodePoint,
  skipCodePoints,
  storeCharacter,
} from "../../lib/text/characters";
import { findPart } from "../../lib/text/search";
import { heapRoom, keepOnHeap, markFault, setSpan, spanEnd, spanLength, spanStart } from "../../lib/vectors";
import { ALIGN_DIGITS, ALIGN_LEFT, DROPPED, PAD_END } from "./layout";

// New strings, which are put on the heap. The count of a null may be anything, so those that take one skip nulls.

/** No heap has so many bytes, and its product with a length fits 64 bits. */
const MOST_COPIES: i64 = 0xffffffff;

// @inline
function countAt(counts: usize, row: u32): u64 {
  return min(max(load<i64>(counts + (row << 3)), 0), MOST_COPIES);
}

/** Writes `bytes` of a text that is repeated for ever. */
// @inline
function cycle(to: usize, from: usize, length: u32, bytes: u32): void {
  if (length === 1 && bytes <= 16) {
    v128.store(to, v128.load8_splat(from));
    return;
  }
  copyWithSlack(to, from, min(length, bytes));
  for (let done = length; done < bytes; done += min(done, bytes - done))
    copyWithSlack(to + done, to, min(done, bytes - done));
}

export function repeatTexts(
  state: usize,
  to: usize,
  texts: usize,
  counts: usize,
  valid: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const bytes = load<bool>(valid + row) ? countAt(counts, row) * spanLength(texts, row) : 0;
    const next = heapRoom(state, bytes);
    if (next === 0) return;
    cycle(next, spanStart(texts, row), spanLength(texts, row), <u32>bytes);
    keepOnHeap(state, to, row, next + <u32>bytes);
  }
}

/** `how` is in layout.ts. */
export function padTexts(
  state: usize,
  to: usize,
  texts: usize,
  widths: usize,
  fills: usize,
  how: u32,
  valid: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const start = spanStart(texts, row);
    const length = spanLength(texts, row);
    const width = load<bool>(valid + row) ? countAt(widths, row) : 0;
    const count = countCodePoints(start, start + length);
    if (count >= width) {
      setSpan(
        to,
        row,
        start,
        how > <u32>PAD_END ? length : skipCodePoints(start, start + length, width) - start,
      );
      continue;
    }
    const fill = spanStart(fills, row);
    const fillLength = spanLength(fills, row);
    const fillCount = countCodePoints(fill, fill + fillLength);
    let added = width - count;
    if (fillCount === 0) {
      markFault(state, row, FAULT_MALFORMED);
      added = 0;
    } else if (fillCount !== fillLength)
      added =
        (added / fillCount) * fillLength +
        (skipCodePoints(fill, fill + fillLength, added % fillCount) - fill);
    const next = heapRoom(state, added + length);
    if (next === 0) return;
    const isSigned = how === ALIGN_DIGITS && peek(start, start + length) === MINUS;
    const before = how === PAD_END || how === ALIGN_LEFT ? length : <u32>isSigned;
    copyWithSlack(next, start, before);
    cycle(next + before, fill, fillLength, <u32>added);
    copyWithSlack(next + before + <u32>added, start + before, length - before);
    keepOnHeap(state, to, row, next + <u32>added + length);
  }
}

export function reverseCodePoints(state: usize, to: usize, texts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let next = heapRoom(state, spanLength(texts, row));
    if (next === 0) return;
    for (let start = spanStart(texts, row), end = spanEnd(texts, row); end > start; ) {
      if (end - start >= 8 && (load<u64>(end - 8) & 0x8080808080808080) === 0) {
        end -= 8;
        store<u64>(next, bswap(load<u64>(end)));
        next += 8;
        continue;
      }
      const last = previousCodePoint(start, end);
      store<u32>(next, load<u32>(last));
      next += end - last;
      end = last;
    }
    keepOnHeap(state, to, row, next);
  }
}

/** `table` has what each byte becomes. */
export function translateBytes(state: usize, to: usize, texts: usize, table: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let next = heapRoom(state, spanLength(texts, row));
    if (next === 0) return;
    for (let at = spanStart(texts, row), end = spanEnd(texts, row); at < end; at++) {
      const byte = byteAt(table + byteAt(at));
      store<u8>(next, byte);
      next += <usize>(byte !== DROPPED);
    }
    keepOnHeap(state, to, row, next);
  }
}

export function charactersOf(state: usize, to: usize, codes: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const code = load<u64>(codes + (row << 3));
    const isCharacter = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    if (!isCharacter) markFault(state, row, FAULT_MALFORMED);
    const next = heapRoom(state, 4);
    if (next === 0) return;
    keepOnHeap(state, to, row, isCharacter ? storeCharacter(next, <u32>code) : next);
  }
}

// Finding places in strings and taking parts of them. See layout/vectors.ts.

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

/** Gives lists: see layout/batch.ts. Where `splits` is false, the one item is the whole text. */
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
