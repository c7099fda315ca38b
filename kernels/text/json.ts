import { BAD_SYNTAX, NOTE_SPANS, TEXT_END, TEXT_SPAN_SIZE } from "../layout/json";
import { KIND_LIST, KIND_STRUCT, NODE_END, NODE_NAME, NODE_SIZE } from "../layout/nested";
import { WIDTH_MASK } from "../layout/storage";
import { LINE_FEED, OPEN_BRACE, RETURN, SPACE, TAB } from "../lib/ascii";
import { encodeBytes, encodeFixed } from "../lib/json/leaves";
import { findMembers, listMembers } from "../lib/json/members";
import { fail, notesOf } from "../lib/json/parser";
import { isNullAt, isWordAt, skipBlanks } from "../lib/json/syntax";
import { encodeNested } from "../lib/json/values";
import { BYTE_ORDER_MARK, byteAt } from "../lib/text/characters";
import { childCountOf, kindOf, nextSibling, storageOf } from "../lib/type-tree";

// A chunk of NDJSON is parsed in two steps. The first checks each line and makes an index of it: the span of
// the line, and then that of each column's value. The second converts a column at a time.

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

/**
 * Gives the number of rows before the end or a fault. The index has room for one more than `maxRows`, whose
 * start is where the rest of the text begins.
 */
export function indexJsonLines(
  parser: usize,
  root: usize,
  text: usize,
  end: usize,
  index: usize,
  maxRows: u32,
): u32 {
  // Every loop stops at a line end, so none needs to know where the text ends.
  store<u8>(end, LINE_FEED);
  const stride = (childCountOf(root) + 1) * TEXT_SPAN_SIZE;
  let rows: u32 = 0;
  for (let at = text; ; rows++, index += stride) {
    at = skipToRow(at, end);
    store<u32>(index, at);
    if (at === end || rows === maxRows) break;
    at =
      byteAt(at) === OPEN_BRACE
        ? findMembers(parser, root, at, index + TEXT_SPAN_SIZE)
        : fail(parser, BAD_SYNTAX, at);
    if (at === 0) break;
    at = skipBlanks(at);
    if (byteAt(at) !== LINE_FEED && byteAt(at) !== RETURN) {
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
