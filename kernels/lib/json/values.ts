import { IS_GIVEN, JSON_LIMIT, NOTE_SPANS, REPEATED_KEY, TEXT_END, TEXT_SPAN_SIZE } from "../../layout/json";
import { ABSENT, COUNT_SIZE, KIND_LIST, KIND_MAP, PRESENT } from "../../layout/nested";
import { BYTES } from "../../layout/storage";
import { CLOSE_BRACE, CLOSE_BRACKET, COMMA, OPEN_BRACE, OPEN_BRACKET } from "../ascii";
import { areSameBytes } from "../bytes";
import { byteAt } from "../text/characters";
import { childCountOf, firstChild, kindOf, nextSibling, storageOf } from "../type-tree";
import { encodeBytes, encodeFixed } from "./leaves";
import { findMembers, hashKey } from "./members";
import { fail, hasFlag, hasRoom, misfit, notesOf, takeFromTop } from "./parser";
import { isNullAt, skipBlanks, skipColon, skipValue } from "./syntax";

// Writes values in the nested encoding. Their text has been checked, so skipping it cannot fail.

/** Not inlined, to keep the code small. */
function endOf(parser: usize, at: usize): usize {
  return skipValue(parser, at);
}

/** From the end of an item to the next one, or to the end of its container. */
// @inline
function nextItem(parser: usize, end: usize): usize {
  const at = skipBlanks(parser, end);
  return byteAt(at) === COMMA ? skipBlanks(parser, at + 1) : at;
}

function encodeElement(parser: usize, node: usize, start: usize, end: usize, to: usize): usize {
  if (!hasRoom(parser, to, 1)) return 0;
  const isAbsent = start === 0 || isNullAt(start);
  store<u8>(to++, isAbsent ? ABSENT : PRESENT);
  if (isAbsent) return to;
  if (storageOf(node) !== BYTES) return encodeFixed(parser, node, start, end, to, to);
  if (kindOf(node) >= <u32>KIND_LIST) return encodeNested(parser, node, start, to);
  const after = encodeBytes(parser, node, start, end, to + COUNT_SIZE);
  store<u32>(to, after - to - COUNT_SIZE);
  return after;
}

function encodeStruct(parser: usize, node: usize, brace: usize, to: usize): usize {
  let span = load<u32>(notesOf(parser, node), NOTE_SPANS);
  if (findMembers(parser, node, brace, span) === 0) return 0;
  let member = firstChild(node);
  for (let left = childCountOf(node); left > 0 && to !== 0; left--, member = nextSibling(member)) {
    to = encodeElement(parser, member, load<u32>(span), load<u32>(span, TEXT_END), to);
    span += TEXT_SPAN_SIZE;
  }
  return to;
}

/** Also for a map that is written as an array of its entries. */
function encodeList(parser: usize, node: usize, bracket: usize, start: usize): usize {
  let to = start + COUNT_SIZE;
  let count: u32 = 0;
  for (let at = skipBlanks(parser, bracket + 1); byteAt(at) !== CLOSE_BRACKET; count++) {
    const end = endOf(parser, at);
    const item = to;
    to = encodeElement(parser, firstChild(node), at, end, item);
    if (to === 0) return 0;
    const lacksKey = kindOf(node) === KIND_MAP && (byteAt(item) === ABSENT || byteAt(item + 1) === ABSENT);
    if (lacksKey) return misfit(parser, node, at);
    at = nextItem(parser, end);
  }
  store<u32>(start, count);
  return to;
}

/** Adds an encoded key to a table of spans, unless it is there. */
function isNewKey(table: usize, mask: u32, key: usize, length: u32): bool {
  let slot: usize = 0;
  for (let index = hashKey(0, key, length); ; index++) {
    slot = table + (index & mask) * TEXT_SPAN_SIZE;
    const other = load<u32>(slot);
    if (other === 0) break;
    if (load<u32>(slot, TEXT_END) - other === length && areSameBytes(other, key, length)) return false;
  }
  store<u32>(slot, key);
  store<u32>(slot, key + length, TEXT_END);
  return true;
}

function encodeMap(parser: usize, node: usize, brace: usize, start: usize): usize {
  let count: u32 = 0;
  for (let at = skipBlanks(parser, brace + 1); byteAt(at) !== CLOSE_BRACE; count++) {
    at = nextItem(parser, endOf(parser, skipColon(parser, endOf(parser, at))));
  }
  const mask = u32.MAX_VALUE >> clz(count + (count >> 1) + 1);
  const tableBytes = (mask + 1) * TEXT_SPAN_SIZE;
  const table = takeFromTop(parser, start, tableBytes);
  if (table === 0) return 0;
  memory.fill(table, 0, tableBytes);

  const keyNode = firstChild(firstChild(node));
  store<u32>(start, count);
  let to = start + COUNT_SIZE;
  for (let at = skipBlanks(parser, brace + 1); count > 0; count--) {
    const keyEnd = endOf(parser, at);
    const value = skipColon(parser, keyEnd);
    const end = endOf(parser, value);
    const key = to + 1;
    store<u8>(to, PRESENT);
    to = encodeElement(parser, keyNode, at, keyEnd, key);
    if (to === 0) return 0;
    if (!isNewKey(table, mask, key, to - key)) return fail(parser, REPEATED_KEY, at);
    to = encodeElement(parser, nextSibling(keyNode), value, end, to);
    if (to === 0) return 0;
    at = nextItem(parser, end);
  }
  if (load<u32>(parser, JSON_LIMIT) === table) store<u32>(parser, table + tableBytes, JSON_LIMIT);
  return to;
}

export function encodeNested(parser: usize, node: usize, start: usize, to: usize): usize {
  if (!hasRoom(parser, to, COUNT_SIZE)) return 0;
  const kind = kindOf(node);
  const takesArray = kind === KIND_LIST || (kind === KIND_MAP && hasFlag(parser, node, IS_GIVEN));
  if (byteAt(start) === OPEN_BRACKET && takesArray) return encodeList(parser, node, start, to);
  if (byteAt(start) !== OPEN_BRACE || kind === KIND_LIST) return misfit(parser, node, start);
  return kind === KIND_MAP ? encodeMap(parser, node, start, to) : encodeStruct(parser, node, start, to);
}
