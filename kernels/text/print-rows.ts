// Prints the rows of a batch as CSV or as JSON.

import { KIND_LIST, KIND_NULL, NODE_NAME, NODE_NAME_LENGTH, WIDTH_MASK } from "../layout/batch";
import {
  HEADER_BATCH,
  NO_DELIMITER,
  PRINTER_DELIMITER,
  PRINTER_END,
  PRINTER_MARKED_COLUMN,
  PRINTER_SKIP,
  PRINTER_TEXT,
} from "../layout/text";
import {
  childCountOf,
  firstChild,
  kindOf,
  lengthAt,
  nextSibling,
  offsetsOf,
  storageOf,
  validityOf,
  valuesOf,
} from "../lib/batch";
import { isValid } from "../lib/bytes";
import { printByte, printQuote, printWord } from "../lib/format/numbers";
import { isFull, makeRoom, printCsvString, startPrinting } from "../lib/format/strings";
import { printKey, printLeaf, printNested } from "../lib/format/values";
import { CLOSE_BRACE, COMMA, LINE_FEED, OPEN_BRACE } from "../lib/text/characters";

// @inline
function printCell(
  printer: usize,
  to: usize,
  node: usize,
  batch: usize,
  column: u32,
  row: u32,
  quotes: u32,
): usize {
  if (!isValid(validityOf(batch, column), row)) return quotes === 0 ? to : printWord(to, "null");
  let length = storageOf(node) & WIDTH_MASK;
  let from = valuesOf(batch, column) + row * length;
  if (length === 0) {
    const offset = offsetsOf(batch, column) + 4 * row;
    from += load<u32>(offset);
    length = lengthAt(offset);
    if (kindOf(node) >= <u32>KIND_LIST) return printNested(printer, to, node, from, quotes);
  }
  return printLeaf(printer, to, node, from, length, quotes);
}

// @inline
function isRowOfNulls(tree: usize, batch: usize, row: u32): bool {
  const columns = childCountOf(tree);
  for (let column: u32 = 0, node = firstChild(tree); column < columns; column++, node = nextSibling(node)) {
    if (isValid(validityOf(batch, column), row) && kindOf(node) !== KIND_NULL) return false;
  }
  return true;
}

/** Readers pass over a line that is blank or has only delimiters, so one field is `""`. */
function printRowOfNulls(printer: usize, to: usize, columns: u32): usize {
  for (let column: u32 = 0; column < columns; column++) {
    if (column > 0) to = printByte(to, load<u32>(printer, PRINTER_DELIMITER));
    if (column === load<u32>(printer, PRINTER_MARKED_COLUMN)) to = printQuote(to, 2);
    to = makeRoom(printer, to);
  }
  return to;
}

function printCsvRow(printer: usize, to: usize, tree: usize, batch: usize, row: u32): usize {
  const delimiter = load<u32>(printer, PRINTER_DELIMITER);
  const columns = childCountOf(tree);
  if (batch !== HEADER_BATCH && isRowOfNulls(tree, batch, row)) return printRowOfNulls(printer, to, columns);
  for (let column: u32 = 0, node = firstChild(tree); column < columns; column++, node = nextSibling(node)) {
    if (column > 0) to = printByte(to, delimiter);
    to =
      batch === HEADER_BATCH
        ? printCsvString(printer, to, load<u32>(node, NODE_NAME), load<u32>(node, NODE_NAME_LENGTH), true)
        : printCell(printer, to, node, batch, column, row, 0);
    to = makeRoom(printer, to);
  }
  return to;
}

function printJsonRow(printer: usize, to: usize, tree: usize, batch: usize, row: u32): usize {
  const columns = childCountOf(tree);
  to = printByte(to, OPEN_BRACE);
  for (let column: u32 = 0, node = firstChild(tree); column < columns; column++, node = nextSibling(node)) {
    if (column > 0) to = printByte(to, COMMA);
    to = makeRoom(printer, printCell(printer, printKey(printer, to, node, 1), node, batch, column, row, 1));
  }
  return printByte(to, CLOSE_BRACE);
}

/**
 * Formats rows as lines of text until the printer's block is full, and gives the first that is not
 * complete. See layout/text.ts for what the printer holds before and after.
 */
export function printRows(printer: usize, tree: usize, batch: usize, row: u32, endRow: u32): u32 {
  const isJson = load<u32>(printer, PRINTER_DELIMITER) === NO_DELIMITER;
  let skip = load<f64>(printer, PRINTER_SKIP);
  let rowStart = printer + PRINTER_TEXT;
  let to = startPrinting(printer);
  for (; row < endRow; row++) {
    to = isJson ? printJsonRow(printer, to, tree, batch, row) : printCsvRow(printer, to, tree, batch, row);
    to = makeRoom(printer, to);
    if (isFull(printer)) {
      store<f64>(printer, skip + <f64>(load<u32>(printer, PRINTER_END) - rowStart), PRINTER_SKIP);
      return row;
    }
    rowStart = to = printByte(to, LINE_FEED);
    skip = 0;
  }
  store<u32>(printer, to, PRINTER_END);
  return endRow;
}
