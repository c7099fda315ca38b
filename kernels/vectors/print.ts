// Casts to text, and the one that goes by way of it. `powers` is the table of layout/text-write.ts.

import { WRITE_SLACK } from "../layout/batch";
import {
  KIND_BOOL,
  KIND_DATE,
  KIND_DURATION,
  KIND_FLOAT,
  KIND_LIST,
  KIND_TIME,
  KIND_TIMESTAMP,
  KIND_UUID,
} from "../layout/nested";
import { PARSED } from "../layout/text";
import {
  NO_DELIMITER,
  PRINT_SLACK,
  PRINTER_DELIMITER,
  PRINTER_END,
  PRINTER_POWERS,
  PRINTER_TEXT,
} from "../layout/text-write";
import { FAULT_OVERFLOW, STATE_HEAP_END, STATE_HEAP_IS_FULL, STATE_HEAP_NEXT } from "../layout/vectors";
import { POINT, SPACE, ZERO } from "../lib/ascii";
import { floorDivide, SECONDS_PER_DAY } from "../lib/calendar";
import { TWO_TO_THE_64 } from "../lib/floats";
import { printByte, printWord } from "../lib/format/characters";
import { printFloat } from "../lib/format/floats";
import { printNarrowDecimal, printSign, printUnsigned, printWideDecimal } from "../lib/format/integers";
import { printLeaf } from "../lib/format/leaves";
import { printNested } from "../lib/format/nested";
import { isFull, makeRoom, startPrinting } from "../lib/format/printer";
import { printUuid } from "../lib/format/strings";
import { printClock, printSqlDate, ticksPerSecond } from "../lib/format/times";
import { byteAt } from "../lib/text/characters";
import { LAST_EXACT_POWER, powerOfTen } from "../lib/text/floats";
import { kindOf } from "../lib/type-tree";
import { isValidRow } from "../lib/vectors/bools";
import { readExact } from "../lib/vectors/parse-numbers";
import { heapRoom, keepOnHeap, markFault, setSpan, spanLength, spanStart } from "../lib/vectors/state";
import { storeWide, WIDE_SIZE } from "../lib/wide";

/** The digits that every float has. */
const SURE_DOUBLE: f64 = 1e15;
const SURE_SINGLE: f64 = 1e6;

/** Drops the zeros that end a fraction of `places` digits, and its point if they are all. */
function trimFraction(end: usize, places: u32): usize {
  if (places === 0) return end;
  while (byteAt(end - 1) === ZERO) end--;
  return end - <usize>(byteAt(end - 1) === POINT);
}

/** As SQL has it, with a space before the time. */
function printSqlTimestamp(to: usize, ticks: i64, places: u32, isZoned: bool): usize {
  const ticksPerDay = SECONDS_PER_DAY * ticksPerSecond(places);
  const days = floorDivide(ticks, ticksPerDay);
  const clock = printByte(printSqlDate(to, days), SPACE);
  const end = trimFraction(printClock(clock, ticks - days * ticksPerDay, places), places);
  return isZoned ? printWord(end, "+00") : end;
}

function printSqlFloat(to: usize, value: f64, isSingle: bool, powers: usize): usize {
  if (abs(value) <= f64.MAX_VALUE) return printFloat(to, value, isSingle, 0, powers);
  return abs(value) > 0 ? printWord(printSign(to, value < 0), "inf") : printWord(to, "nan");
}

// @inline
function printFixed(
  to: usize,
  from: usize,
  width: u32,
  kind: u32,
  detail: u32,
  isZoned: bool,
  powers: usize,
): usize {
  if (kind === KIND_FLOAT) return printSqlFloat(to, load<f64>(from), detail === 32, powers);
  if (kind === KIND_BOOL) return load<u8>(from) ? printWord(to, "true") : printWord(to, "false");
  if (kind === KIND_UUID) return printUuid(to, spanStart(from, 0));
  if (width === WIDE_SIZE) return printWideDecimal(to, from, width, detail);
  const value = load<i64>(from);
  if (kind === KIND_DATE) return printSqlDate(to, value);
  if (kind === KIND_TIMESTAMP) return printSqlTimestamp(to, value, detail, isZoned);
  if (kind === KIND_TIME || kind === KIND_DURATION)
    return trimFraction(printClock(to, value, detail), detail);
  return printNarrowDecimal(to, value, detail);
}

/** `kind` and `detail` are a type's, as in layout/nested.ts; a float's detail is its bits. */
export function printToSpans(
  state: usize,
  to: usize,
  from: usize,
  width: u32,
  validity: usize,
  kind: u32,
  detail: u32,
  isZoned: bool,
  powers: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++, from += width) {
    const start = heapRoom(state, PRINT_SLACK);
    if (start === 0) return;
    const end = isValidRow(validity, row)
      ? printFixed(start, from, width, kind, detail, isZoned, powers)
      : start;
    keepOnHeap(state, to, row, end);
  }
}

/** Keeps `bytes` of the heap for the caller, and gives their address, or 0 if it is full. */
export function takeFromHeap(state: usize, bytes: u32): usize {
  const start = heapRoom(state, bytes);
  if (start !== 0) store<u32>(state, start + bytes, STATE_HEAP_NEXT);
  return start;
}

/** For the values that travel as bytes which their type's `tree` explains. Nested ones become JSON. */
export function printTreeToSpans(
  state: usize,
  to: usize,
  spans: usize,
  validity: usize,
  tree: usize,
  powers: usize,
  rows: u32,
): void {
  const printer = heapRoom(state, PRINTER_TEXT + PRINT_SLACK);
  if (printer === 0) return;
  memory.fill(printer, 0, PRINTER_TEXT);
  store<u32>(printer, load<u32>(state, STATE_HEAP_END) - WRITE_SLACK, PRINTER_END);
  store<u32>(printer, powers, PRINTER_POWERS);
  store<u32>(printer, NO_DELIMITER, PRINTER_DELIMITER);
  let end = startPrinting(printer);
  for (let row: u32 = 0; row < rows && !isFull(printer); row++) {
    const start = end;
    const from = spanStart(spans, row);
    if (isValidRow(validity, row)) {
      end =
        kindOf(tree) >= <u32>KIND_LIST
          ? printNested(printer, start, tree, from, 1)
          : printLeaf(printer, start, tree, from, spanLength(spans, row), 0);
    }
    setSpan(to, row, start, end - start);
    end = makeRoom(printer, end);
  }
  if (isFull(printer)) store<u32>(state, 1, STATE_HEAP_IS_FULL);
  else store<u32>(state, end, STATE_HEAP_NEXT);
}

/**
 * Scales and rounds in floats, as DuckDB does, while that makes up no digit. Beyond, a float stands for its
 * shortest text, or for the 64-bit integer that it is. Writes a word past the end.
 */
export function floatsToDecimals(
  state: usize,
  to: usize,
  width: u32,
  from: usize,
  isSingle: bool,
  scale: u32,
  powers: usize,
  rows: u32,
): void {
  const text = heapRoom(state, PRINT_SLACK);
  if (text === 0) return;
  const factor = scale <= <u32>LAST_EXACT_POWER ? powerOfTen(scale) : f64.NaN;
  for (let row: u32 = 0; row < rows; row++, to += width) {
    const value = load<f64>(from + (row << 3));
    const scaled = value * factor;
    if (abs(scaled) < (isSingle ? SURE_SINGLE : SURE_DOUBLE)) {
      const rounded = <i64>scaled + <i64>((scaled - trunc(scaled)) * 2);
      storeWide(to, rounded, rounded >> 63);
      continue;
    }
    const end =
      abs(value) < TWO_TO_THE_64 && value === trunc(value)
        ? printUnsigned(printSign(text, value < 0), <u64>abs(value))
        : printFloat(text, value, isSingle, 0, powers);
    if (readExact(text, end, scale, false, to, width) !== PARSED) markFault(state, row, FAULT_OVERFLOW);
  }
}
