// Casts from text and to it. See layout/vectors.ts.

import {
  KIND_BOOL,
  KIND_DATE,
  KIND_DURATION,
  KIND_FLOAT,
  KIND_INT,
  KIND_LIST,
  KIND_TIME,
  KIND_TIMESTAMP,
  KIND_UUID,
  WRITE_SLACK,
} from "../layout/batch";
import {
  FAR_YEARS,
  MALFORMED,
  MOMENT_NANOS,
  MOMENT_SECONDS,
  MOMENT_SIZE,
  NO_DELIMITER,
  OUT_OF_RANGE,
  PARSED,
  PRINT_SLACK,
  PRINTER_DELIMITER,
  PRINTER_END,
  PRINTER_POWERS,
  PRINTER_TEXT,
  UNDECIDED,
} from "../layout/text";
import {
  FAULT_MALFORMED,
  FAULT_OVERFLOW,
  STATE_HEAP_END,
  STATE_HEAP_IS_FULL,
  STATE_HEAP_NEXT,
} from "../layout/vectors";
import { kindOf } from "../lib/batch";
import { floorDivide, SECONDS_PER_DAY } from "../lib/calendar";
import {
  printByte,
  printClock,
  printFloat,
  printNarrowDecimal,
  printSign,
  printSqlDate,
  printUnsigned,
  printWideDecimal,
  printWord,
  ticksPerSecond,
} from "../lib/format/numbers";
import { isFull, makeRoom, printUuid, startPrinting } from "../lib/format/strings";
import { printLeaf, printNested } from "../lib/format/values";
import {
  byteAt,
  CLOSE_BRACE,
  hexAt,
  MINUS,
  OPEN_BRACE,
  POINT,
  peek,
  RETURN,
  SPACE,
  TAB,
  UUID_BYTES,
  ZERO,
} from "../lib/text/characters";
import {
  NANOS_PER_SECOND,
  parseLooseMoment,
  parseMoment,
  parseTime,
  scanDate,
  scanLooseDate,
  scanLooseTime,
  storeTicks,
} from "../lib/text/moments";
import {
  LAST_EXACT_POWER,
  parseDuration,
  powerOfTen,
  readAnyFloat,
  readBool,
  readExact,
  withoutUnderscores,
} from "../lib/text/numbers";
import { heapRoom, isValidRow, keepOnHeap, markFault, setSpan, spanLength, spanStart } from "../lib/vectors";
import { storeWide, TWO_TO_THE_64, WIDE_SIZE } from "../lib/wide";

// Casts from text.

// @inline
function isBlank(at: usize): bool {
  return byteAt(at) === SPACE || byteAt(at) - TAB <= RETURN - TAB;
}

/** The date as it is written, whatever time and offset follow it. */
function readDate(start: usize, end: usize, moment: usize, to: usize): u32 {
  if (scanDate(start, end, FAR_YEARS, moment) !== end) {
    if (parseMoment(start, end, FAR_YEARS, moment)) scanDate(start, end, FAR_YEARS, moment);
    else if (parseLooseMoment(start, end, moment)) scanLooseDate(start, end, moment);
    else return MALFORMED;
  }
  store<i64>(to, load<i64>(moment, MOMENT_SECONDS) / SECONDS_PER_DAY);
  return PARSED;
}

// @inline
function readMoment(start: usize, end: usize, moment: usize): bool {
  return parseMoment(start, end, FAR_YEARS, moment) || parseLooseMoment(start, end, moment);
}

/** As in DuckDB, what is beyond microseconds is cut off, and then seconds and milliseconds are rounded. */
function readTimestamp(start: usize, end: usize, places: u32, moment: usize, to: usize): u32 {
  if (!readMoment(start, end, moment)) return MALFORMED;
  const tick = <u32>powerOfTen(9 - places);
  const seconds = load<i64>(moment, MOMENT_SECONDS);
  let nanos = load<u32>(moment, MOMENT_NANOS);
  if (places < 6) nanos += tick / 2 - (seconds < 0 ? 1000 : 0);
  nanos -= nanos % tick;
  store<i64>(moment, seconds + <i64>(nanos / NANOS_PER_SECOND), MOMENT_SECONDS);
  store<u32>(moment, nanos % NANOS_PER_SECOND, MOMENT_NANOS);
  return storeTicks(moment, <u32>powerOfTen(places), to);
}

/** Alone, or as the time of a timestamp. Further digits are cut off. */
function readTime(start: usize, end: usize, places: u32, moment: usize, to: usize): u32 {
  const isAlone = parseTime(start, end, NANOS_PER_SECOND, moment, to) === PARSED;
  if (!isAlone && !readMoment(start, end, moment)) {
    store<i64>(moment, 0, MOMENT_SECONDS);
    if (scanLooseTime(start, end, <i32>SECONDS_PER_DAY - 1, moment) !== end) return MALFORMED;
  }
  const seconds = load<i64>(moment, MOMENT_SECONDS);
  const ofDay = seconds - floorDivide(seconds, SECONDS_PER_DAY) * SECONDS_PER_DAY;
  const fraction = load<u32>(moment, MOMENT_NANOS) / <u32>powerOfTen(9 - places);
  store<i64>(to, ofDay * <i64>powerOfTen(places) + <i64>fraction);
  return PARSED;
}

function readValue(
  start: usize,
  end: usize,
  kind: u32,
  detail: u32,
  work: usize,
  to: usize,
  width: u32,
): u32 {
  if (start === end) return MALFORMED;
  if (kind === KIND_FLOAT) return readAnyFloat(start, end, detail === 32, to);
  if (kind === KIND_BOOL) return readBool(start, end, to);
  if (kind === KIND_DATE) return readDate(start, end, work, to);
  if (kind === KIND_TIMESTAMP) return readTimestamp(start, end, detail, work, to);
  if (kind === KIND_TIME) return readTime(start, end, detail, work, to);
  if (kind === KIND_DURATION) return parseDuration(start, end, detail, to);
  return readExact(start, end, detail, kind === KIND_INT, to, width);
}

/**
 * `kind` and `detail` are a type's, as in layout/batch.ts; a float's detail is its bits. Marks the floats that
 * it leaves to the caller in the bools at `undecided`, and says whether there are any. Writes a word past the end.
 */
export function parseSpans(
  state: usize,
  to: usize,
  width: u32,
  spans: usize,
  validity: usize,
  kind: u32,
  detail: u32,
  undecided: usize,
  rows: u32,
): bool {
  let anyUndecided = false;
  memory.fill(undecided, 0, rows);
  for (let row: u32 = 0; row < rows; row++, to += width) {
    if (kind === KIND_BOOL) store<u8>(to, 0);
    if (!isValidRow(validity, row)) continue;
    let start = spanStart(spans, row);
    let end = start + spanLength(spans, row);
    while (start < end && isBlank(start)) start++;
    while (start < end && isBlank(end - 1)) end--;
    const work = heapRoom(state, MOMENT_SIZE);
    if (work === 0) return false;
    let status = readValue(start, end, kind, detail, work, to, width);
    if (status === MALFORMED && kind < <u32>KIND_DATE) {
      if (heapRoom(state, end - start) === 0) return false;
      status = readValue(work, withoutUnderscores(start, end, work), kind, detail, 0, to, width);
    }
    if (status === MALFORMED) markFault(state, row, FAULT_MALFORMED);
    else if (status === OUT_OF_RANGE) markFault(state, row, FAULT_OVERFLOW);
    // It must pass a check of bounds, which would hide the reason.
    if (status === MALFORMED && width > 1) memory.fill(to, 0, width);
    if (status !== UNDECIDED) continue;
    store<u8>(undecided + row, 1);
    anyUndecided = true;
  }
  return anyUndecided;
}

/** 32 hexadecimal digits, perhaps in braces, with hyphens between any of their pairs. */
export function parseUuidSpans(state: usize, to: usize, spans: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const bytes = heapRoom(state, UUID_BYTES);
    if (bytes === 0) return;
    let at = spanStart(spans, row);
    let end = at + spanLength(spans, row);
    if (peek(at, end) === OPEN_BRACE && byteAt(end - 1) === CLOSE_BRACE) {
      at++;
      end--;
    }
    let faults = 0;
    for (let index: u32 = 0; index < UUID_BYTES; index++, at += 2) {
      if (index > 0 && peek(at, end) === MINUS) at++;
      const byte = at + 2 <= end ? hexAt(at, 2) : -1;
      store<u8>(bytes + index, byte);
      faults |= byte;
    }
    if (faults < 0 || at !== end) markFault(state, row, FAULT_MALFORMED);
    keepOnHeap(state, to, row, bytes + UUID_BYTES);
  }
}

/** For a fault that the caller has found. */
export function markOverflow(state: usize, row: u32): void {
  markFault(state, row, FAULT_OVERFLOW);
}

// Casts to text, and the one that goes by way of it. `powers` is the table of layout/text.ts.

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

/** `kind` and `detail` are a type's, as in layout/batch.ts; a float's detail is its bits. */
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
