// Prints a value of any type, with nested ones as JSON.

import {
  ABSENT,
  COUNT_SIZE,
  KIND_BOOL,
  KIND_DATE,
  KIND_DECIMAL,
  KIND_DURATION,
  KIND_FLOAT,
  KIND_INT,
  KIND_INTERVAL,
  KIND_LIST,
  KIND_MAP,
  KIND_NULL,
  KIND_STRING,
  KIND_STRUCT,
  KIND_TIME,
  KIND_TIMESTAMP,
  KIND_UNION,
  KIND_UUID,
  KIND_WIDE_DECIMAL,
  NODE_DETAIL,
  NODE_IS_ZONED,
  NODE_NAME,
  NODE_NAME_LENGTH,
  SIGNED,
  WIDTH_MASK,
} from "../../layout/batch";
import { PRINTER_DELIMITER, PRINTER_DROPS_POINT, PRINTER_POWERS, PRINTER_SOURCE } from "../../layout/text";
import { childAt, firstChild, kindOf, nextSibling, storageOf } from "../batch";
import {
  CAPITAL_Z,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  OPEN_BRACE,
  OPEN_BRACKET,
  SPACE,
} from "../text/characters";
import {
  isSafeInteger,
  printByte,
  printClock,
  printDate,
  printFloat,
  printInterval,
  printNarrowDecimal,
  printQuote,
  printSign,
  printSigned,
  printTimestamp,
  printUnsigned,
  printWideDecimal,
  printWord,
} from "./numbers";
import { makeRoom, printBinary, printCsvString, printJsonString, printUuid } from "./strings";

// @inline
function loadSigned(from: usize, width: u32): i64 {
  const unused = <i64>(64 - 8 * width);
  return (load<i64>(from) << unused) >> unused;
}

// @inline
function printInteger(to: usize, from: usize, width: u32, isSigned: bool): usize {
  const value = loadSigned(from, width);
  const size = isSigned ? <u64>abs(value) : <u64>value & (u64.MAX_VALUE >> <u64>(64 - 8 * width));
  return printUnsigned(printSign(to, isSigned && value < 0), size);
}

/** The kinds that are strings in JSON, though not in the column. */
function printAsText(printer: usize, to: usize, node: usize, from: usize, length: u32, quotes: u32): usize {
  const detail = load<u32>(node, NODE_DETAIL);
  switch (kindOf(node)) {
    case KIND_TIMESTAMP: {
      const end = printTimestamp(to, load<i64>(from), detail);
      return load<u32>(node, NODE_IS_ZONED) ? printByte(end, CAPITAL_Z) : end;
    }
    case KIND_TIME:
    case KIND_DURATION:
      return printClock(to, loadSigned(from, length), detail);
    case KIND_UUID:
      return printUuid(to, from);
    case KIND_INTERVAL: {
      const csvQuotes = <u32>(quotes === 0 && load<u32>(printer, PRINTER_DELIMITER) === SPACE);
      return printQuote(printInterval(printQuote(to, csvQuotes), from, detail), csvQuotes);
    }
    default:
      return printBinary(printer, to, from, length, quotes);
  }
}

/** A value that is not nested, from `length` bytes. It is a field of CSV if `quotes` is 0, and else JSON. */
// @inline
export function printLeaf(
  printer: usize,
  to: usize,
  node: usize,
  from: usize,
  length: u32,
  quotes: u32,
): usize {
  switch (kindOf(node)) {
    case KIND_NULL:
      return quotes === 0 ? to : printWord(to, "null");
    case KIND_BOOL:
      return load<u8>(from) ? printWord(to, "true") : printWord(to, "false");
    case KIND_INT:
      return printInteger(to, from, length, (storageOf(node) & SIGNED) !== 0);
    case KIND_FLOAT: {
      const value = length === 4 ? <f64>load<f32>(from) : load<f64>(from);
      if (isSafeInteger(value) && load<u32>(printer, PRINTER_DROPS_POINT)) return printSigned(to, <i64>value);
      return printFloat(to, value, length === 4, quotes, load<u32>(printer, PRINTER_POWERS));
    }
    case KIND_DECIMAL:
    case KIND_WIDE_DECIMAL: {
      const scale = load<i32>(node, NODE_DETAIL);
      return length === 8
        ? printNarrowDecimal(to, load<i64>(from), scale)
        : printWideDecimal(to, from, length, scale);
    }
    case KIND_DATE:
      return printQuote(printDate(printQuote(to, quotes), load<i32>(from)), quotes);
    case KIND_STRING:
      return quotes === 0
        ? printCsvString(printer, to, from, length, false)
        : printJsonString(printer, to, from, length, quotes);
    default:
      return printQuote(printAsText(printer, printQuote(to, quotes), node, from, length, quotes), quotes);
  }
}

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
