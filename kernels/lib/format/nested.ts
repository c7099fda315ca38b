import {
  ABSENT,
  COUNT_SIZE,
  KIND_LIST,
  KIND_MAP,
  KIND_STRING,
  KIND_STRUCT,
  KIND_UNION,
  NODE_NAME,
  NODE_NAME_LENGTH,
} from "../../layout/nested";
import { WIDTH_MASK } from "../../layout/storage";
import { PRINTER_SOURCE } from "../../layout/text-write";
import { CLOSE_BRACE, CLOSE_BRACKET, COLON, COMMA, OPEN_BRACE, OPEN_BRACKET } from "../ascii";
import { childAt, firstChild, kindOf, nextSibling, storageOf } from "../type-tree";
import { printByte, printQuote, printWord } from "./characters";
import { printLeaf } from "./leaves";
import { makeRoom } from "./printer";
import { printJsonString } from "./strings";

/** The address of the next `bytes` of the value that is being read. */
// @inline
function take(printer: usize, bytes: u32): usize {
  const from = load<u32>(printer, PRINTER_SOURCE);
  store<u32>(printer, from + bytes, PRINTER_SOURCE);
  return from;
}

// @inline
export function printKey(printer: usize, to: usize, member: usize, quotes: u32): usize {
  const name = load<u32>(member, NODE_NAME);
  return printByte(printJsonString(printer, to, name, load<u32>(member, NODE_NAME_LENGTH), quotes), COLON);
}

function printElement(printer: usize, to: usize, node: usize, quotes: u32): usize {
  const start = makeRoom(printer, to);
  const isNull = load<u8>(take(printer, 1)) === ABSENT;
  return makeRoom(printer, isNull ? printWord(start, "null") : printValue(printer, start, node, quotes));
}

function printStruct(printer: usize, to: usize, node: usize, quotes: u32): usize {
  to = printByte(to, OPEN_BRACE);
  for (let member = firstChild(node); member < nextSibling(node); member = nextSibling(member)) {
    if (member > firstChild(node)) to = printByte(to, COMMA);
    to = printElement(printer, printKey(printer, to, member, quotes), member, quotes);
  }
  return printByte(to, CLOSE_BRACE);
}

function printProperty(printer: usize, to: usize, entry: usize, quotes: u32): usize {
  const key = firstChild(entry);
  take(printer, 1);
  // JSON has no key but a string.
  const keyQuotes = load<u8>(load<u32>(printer, PRINTER_SOURCE)) === ABSENT ? quotes : 0;
  const end = printQuote(printElement(printer, printQuote(to, keyQuotes), key, quotes), keyQuotes);
  return printElement(printer, printByte(end, COLON), nextSibling(key), quotes);
}

/** A map is an object if its keys are strings, and else a list of its entries. */
function printItems(printer: usize, to: usize, node: usize, quotes: u32): usize {
  const item = firstChild(node);
  const isObject = kindOf(node) === KIND_MAP && kindOf(firstChild(item)) === KIND_STRING;
  const count = load<u32>(take(printer, COUNT_SIZE));
  to = printByte(to, isObject ? OPEN_BRACE : OPEN_BRACKET);
  for (let index: u32 = 0; index < count; index++) {
    if (index > 0) to = printByte(to, COMMA);
    to = isObject ? printProperty(printer, to, item, quotes) : printElement(printer, to, item, quotes);
  }
  return printByte(to, isObject ? CLOSE_BRACE : CLOSE_BRACKET);
}

function printValue(printer: usize, to: usize, node: usize, quotes: u32): usize {
  const kind = kindOf(node);
  if (kind === KIND_STRUCT) return printStruct(printer, to, node, quotes);
  if (kind === KIND_UNION)
    return printElement(printer, to, childAt(node, load<u8>(take(printer, 1))), quotes);
  if (kind >= <u32>KIND_LIST) return printItems(printer, to, node, quotes);
  let length = storageOf(node) & WIDTH_MASK;
  if (length === 0) length = load<u32>(take(printer, COUNT_SIZE));
  return printLeaf(printer, to, node, take(printer, length), length, quotes);
}

/** As JSON, which is quoted as a field of CSV if `quotes` is 0. */
export function printNested(printer: usize, to: usize, node: usize, from: usize, quotes: u32): usize {
  store<u32>(printer, from, PRINTER_SOURCE);
  if (quotes !== 0) return printValue(printer, to, node, quotes);
  return printQuote(printValue(printer, printQuote(to, 1), node, 2), 1);
}
