// New strings, which are put on the heap. The count of a null may be anything, so those that take one skip nulls.
import { FAULT_MALFORMED } from "../../layout/vectors";
import { MINUS } from "../../lib/ascii";
import { copyWithSlack } from "../../lib/bytes";
import { byteAt, peek } from "../../lib/text/characters";
import {
  countCodePoints,
  previousCodePoint,
  skipCodePoints,
  storeCharacter,
} from "../../lib/text/code-points";
import {
  heapRoom,
  keepOnHeap,
  markFault,
  setSpan,
  spanEnd,
  spanLength,
  spanStart,
} from "../../lib/vectors/state";
import { ALIGN_DIGITS, ALIGN_LEFT, DROPPED, PAD_END } from "./layout";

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
