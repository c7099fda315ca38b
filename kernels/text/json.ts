// A chunk of JSON is parsed in two steps. The first checks each row and makes an index of it: the span of the row,
// and then that of each column's value. The second converts a column at a time. In an array, a row begins with the
// bracket or the comma before its object.

import { KIND_LIST, KIND_STRUCT, NODE_END, NODE_NAME, NODE_SIZE, WIDTH_MASK } from "../layout/batch";
import {
  BAD_SYNTAX,
  JSON_ARRAY,
  JSON_FAULT_AT,
  JSON_LINES,
  NOTE_SPANS,
  TEXT_END,
  TEXT_SPAN_SIZE,
} from "../layout/text";
import { childCountOf, kindOf, nextSibling, storageOf } from "../lib/batch";
import { beginText, fail, isNullAt, isWordAt, notesOf, skipBlanks, skipValue } from "../lib/json/syntax";
import { encodeBytes, encodeFixed, encodeNested, findMembers, listMembers } from "../lib/json/values";
import {
  BACKSLASH,
  BYTE_ORDER_MARK,
  byteAt,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COMMA,
  LINE_FEED,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  RETURN,
  SPACE,
  TAB,
} from "../lib/text/characters";

/** A fault this near the end of a text may be only a word or an escape that is cut. */
const LONGEST_WORD: usize = 16;

/**
 * Takes a tree that was copied from address 0. The table of members must be zero, and `spans` has room for a
 * span for each node.
 */
export function prepareJsonParser(parser: usize, root: usize, spans: usize): void {
  const end = root + nextSibling(root);
  for (let node = root; node < end; node += NODE_SIZE) {
    store<u32>(node, root + nextSibling(node), NODE_END);
    store<u32>(node, root + load<u32>(node, NODE_NAME), NODE_NAME);
  }
  for (let node = root; node < end; node += NODE_SIZE) {
    if (kindOf(node) !== KIND_STRUCT) continue;
    listMembers(parser, node);
    store<u32>(notesOf(parser, node), spans, NOTE_SPANS);
    spans += childCountOf(node) * TEXT_SPAN_SIZE;
  }
}

/** Files that were joined may each have had a byte-order mark. */
// @inline
function skipToRow(at: usize, end: usize): usize {
  while (at < end) {
    const byte = byteAt(at);
    if (byte === LINE_FEED || byte === RETURN || byte === SPACE || byte === TAB) at++;
    else if (isWordAt(at, BYTE_ORDER_MARK, 3)) at += 3;
    else break;
  }
  return at;
}

// @inline
function equalIn(at: usize, one: u32, other: u32): u64 {
  const bytes = v128.load(at);
  const ones = i8x16.eq(bytes, i8x16.splat(<i8>one));
  return <u64>i8x16.bitmask(one === other ? ones : v128.or(ones, i8x16.eq(bytes, i8x16.splat(<i8>other))));
}

/** A bit for each of 64 bytes that is one of the two. */
// @inline
function equalFrom(at: usize, one: u32, other: u32): u64 {
  return (
    equalIn(at, one, other) |
    (equalIn(at + 16, one, other) << 16) |
    (equalIn(at + 32, one, other) << 32) |
    (equalIn(at + 48, one, other) << 48)
  );
}

/** Whether the first row has a fault that no more text could mend. Leaves the text and what follows it as they were. */
function beginsMalformed(text: usize, end: usize): bool {
  let at = skipToRow(text, end);
  while (at < end && (byteAt(at) === COMMA || byteAt(at) === OPEN_BRACKET || byteAt(at) === CLOSE_BRACKET))
    at = skipToRow(at + 1, end);
  if (at + LONGEST_WORD >= end) return false;
  if (byteAt(at) !== OPEN_BRACE) return true;
  // Skipping needs only the first vector of a parser.
  const parser = end + 1;
  const next = byteAt(end);
  const kept = v128.load(parser);
  beginText(parser, end, true);
  const isMalformed = skipValue(parser, at) === 0 && load<u32>(parser, JSON_FAULT_AT) + LONGEST_WORD < end;
  store<u8>(end, next);
  v128.store(parser, kept);
  return isMalformed;
}

/**
 * The length up to the last brace that closes a row. A row that has lost a quote or a brace may never close, so it is
 * given whole for the parser to refuse.
 */
export function findJsonRowsEnd(text: usize, length: u32): u32 {
  const end = text + length;
  let rowsEnd = text;
  let depth: i32 = 0;
  let inString: u64 = 0;
  let nextEscaped: u64 = 0;
  for (let at = text; at < end; at += 64) {
    let escaped = nextEscaped;
    nextEscaped = 0;
    for (
      let left = equalFrom(at, BACKSLASH, BACKSLASH) & ~escaped;
      left !== 0;
      left &= (left - 1) & ~escaped
    ) {
      const backslash = left & (0 - left);
      escaped |= backslash << 1;
      nextEscaped = backslash >> 63;
    }
    // Each bit becomes the parity of the quotes up to it.
    let quoted = equalFrom(at, QUOTE, QUOTE) & ~escaped;
    quoted ^= quoted << 1;
    quoted ^= quoted << 2;
    quoted ^= quoted << 4;
    quoted ^= quoted << 8;
    quoted ^= quoted << 16;
    quoted ^= (quoted << 32) ^ inString;
    inString = 0 - (quoted >> 63);
    for (let braces = equalFrom(at, OPEN_BRACE, CLOSE_BRACE) & ~quoted; braces !== 0; braces &= braces - 1) {
      const brace = at + <usize>ctz(braces);
      if (brace >= end) break;
      depth += byteAt(brace) === OPEN_BRACE ? 1 : -1;
      if (depth <= 0) rowsEnd = brace + 1;
    }
  }
  return rowsEnd === text && beginsMalformed(text, end) ? length : <u32>(rowsEnd - text);
}

/** From the start of a row of an array to its object. Gives the end where the array closes the text. */
function skipToElement(parser: usize, start: usize, end: usize, isFirst: bool): usize {
  let at = skipToRow(start, end);
  const hasMark = byteAt(at) === <u32>(isFirst ? OPEN_BRACKET : COMMA);
  if (hasMark) at = skipBlanks(parser, at + 1);
  if (byteAt(at) !== CLOSE_BRACKET || hasMark !== isFirst)
    return hasMark && at !== end ? at : fail(parser, BAD_SYNTAX, at);
  at = skipToRow(at + 1, end);
  return at === end ? end : fail(parser, BAD_SYNTAX, at);
}

/**
 * Gives the number of rows before the end or a fault. The index has room for one more than `maxRows`, whose
 * start is where the rest of the text begins. `isFirst` and `isLast` say whether the text begins and ends its input.
 */
export function indexJsonRows(
  parser: usize,
  root: usize,
  text: usize,
  end: usize,
  index: usize,
  maxRows: u32,
  layout: u32,
  isFirst: bool,
  isLast: bool,
): u32 {
  beginText(parser, end, layout !== JSON_LINES);
  const stride = (childCountOf(root) + 1) * TEXT_SPAN_SIZE;
  let rows: u32 = 0;
  for (let at = text; ; rows++, index += stride) {
    if (layout !== JSON_ARRAY) at = skipToRow(at, end);
    store<u32>(index, at);
    if (at === end || rows === maxRows) break;
    if (layout === JSON_ARRAY) {
      at = skipToElement(parser, at, end, isFirst && rows === 0);
      if (at === end) store<u32>(index, end);
      if (at === end || at === 0) break;
    }
    at =
      byteAt(at) === OPEN_BRACE
        ? findMembers(parser, root, at, index + TEXT_SPAN_SIZE)
        : fail(parser, BAD_SYNTAX, at);
    if (at === 0) break;
    if (layout === JSON_LINES) at = skipBlanks(parser, at);
    const endsWell =
      layout === JSON_LINES
        ? byteAt(at) === LINE_FEED || byteAt(at) === RETURN
        : layout !== JSON_ARRAY || !isLast || at !== end;
    if (!endsWell) {
      fail(parser, BAD_SYNTAX, at);
      break;
    }
  }
  return rows;
}

/** Converts the values whose spans lie `stride` apart. Gives the end of what it wrote, or 0 after a fault. */
export function convertJsonColumn(
  parser: usize,
  node: usize,
  span: usize,
  stride: u32,
  rows: u32,
  validity: usize,
  offsets: usize,
  values: usize,
): usize {
  const width = storageOf(node) & WIDTH_MASK;
  const valuesEnd = values + rows * width;
  let to = values;
  let bits: u32 = 0;
  for (let row: u32 = 0; row < rows; row++, span += stride) {
    const start = load<u32>(span);
    const end = load<u32>(span, TEXT_END);
    const isPresent = start !== 0 && !isNullAt(start);
    bits = ((row & 7) === 0 ? 0 : bits) | ((<u32>isPresent) << (row & 7));
    store<u8>(validity + (row >> 3), bits);
    if (width === 0) store<u32>(offsets + (row << 2), to - values);
    if (!isPresent) {
      v128.store(to, i8x16.splat(0));
      to += width;
    } else if (width > 0) to = encodeFixed(parser, node, start, end, to, valuesEnd);
    else if (kindOf(node) >= <u32>KIND_LIST) to = encodeNested(parser, node, start, to);
    else to = encodeBytes(parser, node, start, end, to);
    if (to === 0) return 0;
  }
  if (width === 0) store<u32>(offsets + (rows << 2), to - values);
  return to;
}
