import {
  KIND_BOOL,
  KIND_DATE,
  KIND_DECIMAL,
  KIND_DURATION,
  KIND_FLOAT,
  KIND_INT,
  KIND_INTERVAL,
  KIND_NULL,
  KIND_STRING,
  KIND_TIME,
  KIND_TIMESTAMP,
  KIND_UUID,
  KIND_WIDE_DECIMAL,
  NODE_DETAIL,
  NODE_IS_ZONED,
} from "../../layout/nested";
import { SIGNED } from "../../layout/storage";
import { PRINTER_DELIMITER, PRINTER_DROPS_POINT, PRINTER_POWERS } from "../../layout/text-write";
import { CAPITAL_Z, SPACE } from "../ascii";
import { kindOf, storageOf } from "../type-tree";
import { printByte, printQuote, printWord } from "./characters";
import { isSafeInteger, printFloat } from "./floats";
import { printNarrowDecimal, printSign, printSigned, printUnsigned, printWideDecimal } from "./integers";
import { printBinary, printCsvString, printJsonString, printUuid } from "./strings";
import { printClock, printDate, printInterval, printTimestamp } from "./times";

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
