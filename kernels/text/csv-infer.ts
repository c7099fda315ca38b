// Gathers the evidence from which the type of a CSV column is inferred. See layout/text.ts.

import {
  BEYOND_INT64,
  BEYOND_NANOS,
  DAY_FIRST,
  DECIMAL_COMMA,
  FIELD_LENGTH,
  FIELD_SIZE,
  FIELD_START,
  GENERAL_FLAGS,
  GROUPED,
  HAS_TIME,
  HAS_ZONE,
  INEXACT,
  LENGTH_MASK,
  MALFORMED,
  MOMENT_FLAGS,
  MOMENT_NANOS,
  MOMENT_SECONDS,
  MONTH_FIRST,
  NOT_ADDRESS,
  NOT_BOOL,
  NOT_DAY_FIRST,
  NOT_FLOAT,
  NOT_INTEGER,
  NOT_MONTH_FIRST,
  NOT_NUMBER,
  NUMBER_FLAGS,
  ORDER_MATTERS,
  PARSED,
  SCALE,
  SEEN_BLANK,
  SEEN_CODE,
  SEEN_DECIMAL_MARK,
  SEEN_DIGITS,
  SEEN_GROUPS,
  SEEN_NANOS,
  SEEN_NON_FINITE,
  SEEN_PADDED_FRACTION,
  SEEN_RARE_SIGN,
  SEEN_SMALL_INTEGER,
  SEEN_SPACED_GROUPS,
  SEEN_TIME,
  SEEN_UNZONED,
  SEEN_VALUE,
  SEEN_ZONED,
  TALLY_COUNT,
  TALLY_MAGNITUDE,
  TALLY_SUM,
  TALLY_WORDS,
  UNDECIDED,
  WHOLE_DIGITS,
  WORK_EVIDENCE,
  WORK_MOMENT,
  WORK_TALLIES,
  WORK_TEXT,
  WORK_UNDECIDED,
  WORK_VALUE,
} from "../layout/text";
import { isValid } from "../lib/bytes";
import {
  boolOf,
  fortranExponent,
  hasMinusSign,
  leaveUndecided,
  respell,
  trimmedEnd,
  trimmedStart,
  usualFloat,
  usualInteger,
} from "../lib/csv";
import {
  byteAt,
  COLON,
  COMMA,
  LOWER_CASE,
  MINUS,
  PLUS,
  POINT,
  peek,
  SMALL_A,
  skipDigits,
  skipSign,
  ZERO,
} from "../lib/text/characters";
import { parseMoment, storeTicks } from "../lib/text/moments";
import {
  measureNumber,
  NOT_A_NUMBER,
  parseFloat64,
  parseInteger,
  parseNonFinite,
  scaleOf,
  wholeDigitsOf,
} from "../lib/text/numbers";

const ORDERS: u32 = DAY_FIRST | MONTH_FIRST;
const NOT_DATE: u32 = NOT_DAY_FIRST | NOT_MONTH_FIRST;
const NOT_GENERAL: u32 = NOT_BOOL | NOT_DATE;
const GROUP_DIGITS: usize = 3;
const ADDRESS_MARKS: usize = 3;

// @inline
function wordOf(work: usize, index: u32): usize {
  return work + WORK_EVIDENCE + (index << 2);
}

// @inline
function raise(word: usize, value: i32): void {
  store<i32>(word, max(load<i32>(word), value));
}

/** The flags of a number that has been respelled. `comma` is 0 or 1. */
function numberFlags(work: usize, start: usize, end: usize, comma: u32): u32 {
  if (parseNonFinite(start, end, work + WORK_VALUE) === PARSED) return SEEN_NON_FINITE | NOT_INTEGER;
  const first = skipSign(start, end);
  const wholeEnd = skipDigits(first, end);
  const measure = measureNumber(start, end);
  if (measure === NOT_A_NUMBER) return NOT_NUMBER;
  if (byteAt(start) === PLUS || (wholeEnd - first > 1 && byteAt(first) === ZERO))
    return peek(wholeEnd, end) === POINT ? SEEN_CODE | SEEN_DECIMAL_MARK : SEEN_CODE;
  raise(wordOf(work, WHOLE_DIGITS + comma), wholeDigitsOf(measure));
  raise(wordOf(work, SCALE + comma), scaleOf(measure));
  if (peek(wholeEnd, end) === POINT)
    return (
      SEEN_DIGITS | NOT_INTEGER | SEEN_DECIMAL_MARK | (byteAt(end - 1) === ZERO ? SEEN_PADDED_FRACTION : 0)
    );
  if (wholeEnd < end || (measure === 0 && byteAt(start) === MINUS)) return SEEN_DIGITS | NOT_INTEGER;
  if (end - first <= GROUP_DIGITS) return SEEN_DIGITS | SEEN_SMALL_INTEGER;
  return parseInteger(start, end, 8, true, work + WORK_VALUE) === PARSED
    ? SEEN_DIGITS
    : SEEN_DIGITS | BEYOND_INT64;
}

/** Says whether its survival as a float is undecided. */
function observeNumber(work: usize, start: usize, end: usize, comma: u32): bool {
  const word = wordOf(work, NUMBER_FLAGS + comma);
  let flags = load<u32>(word);
  if ((flags & NOT_NUMBER) !== 0) return false;
  const text = work + WORK_TEXT;
  const textEnd = respell(work, start, end, GROUPED | (comma * DECIMAL_COMMA));
  flags |= textEnd === 0 ? NOT_NUMBER : numberFlags(work, text, textEnd, comma);
  const signEnd = hasMinusSign(start) ? start + 3 : skipSign(start, end);
  if (hasMinusSign(start) || fortranExponent(start, end) !== 0) flags |= SEEN_RARE_SIGN;
  const markBytes = end - signEnd - (textEnd - skipSign(text, textEnd));
  if (markBytes !== 0) {
    const mark = byteAt(skipDigits(signEnd, end));
    flags |= mark === POINT || mark === COMMA ? SEEN_GROUPS : SEEN_GROUPS | SEEN_SPACED_GROUPS;
  }
  if (markBytes !== ADDRESS_MARKS) flags |= NOT_ADDRESS;
  const status =
    (flags & (NOT_NUMBER | NOT_FLOAT)) === 0 ? parseFloat64(text, textEnd, work + WORK_VALUE) : <u32>PARSED;
  store<u32>(word, status === INEXACT ? flags | NOT_FLOAT : flags);
  return status === UNDECIDED;
}

function momentFlags(work: usize): u32 {
  const moment = work + WORK_MOMENT;
  const has = load<u32>(moment, MOMENT_FLAGS);
  let flags: u32 = (has & HAS_ZONE) !== 0 ? SEEN_ZONED : SEEN_UNZONED;
  if ((has & HAS_TIME) !== 0) flags |= SEEN_TIME;
  if (load<u32>(moment, MOMENT_NANOS) % 1000 !== 0) flags |= SEEN_NANOS;
  if (storeTicks(moment, 1000000, work + WORK_VALUE) !== PARSED && (flags & SEEN_NANOS) === 0)
    return NOT_DATE;
  return storeTicks(moment, 1000000000, work + WORK_VALUE) === PARSED ? flags : flags | BEYOND_NANOS;
}

/** A date in a format that was given still shows its order, for the sake of other columns. */
function observeGivenDate(work: usize, start: usize, end: usize, known: u32, style: u32): u32 {
  const moment = work + WORK_MOMENT;
  if (!parseMoment(start, end, style, moment)) return NOT_DATE;
  const flags = momentFlags(work);
  if ((style & ORDERS) === 0 || (known & NOT_DATE) !== 0 || parseMoment(start, end, style ^ ORDERS, moment))
    return flags;
  return flags | ((style & DAY_FIRST) !== 0 ? NOT_MONTH_FIRST : NOT_DAY_FIRST);
}

function observeDate(work: usize, start: usize, end: usize, known: u32, givenStyle: i32): u32 {
  const moment = work + WORK_MOMENT;
  if (givenStyle >= 0) return observeGivenDate(work, start, end, known, givenStyle);
  const isDayFirst = (known & NOT_DAY_FIRST) === 0 && parseMoment(start, end, DAY_FIRST, moment);
  const flags = isDayFirst ? momentFlags(work) : <u32>NOT_DAY_FIRST;
  const seconds = load<i64>(moment, MOMENT_SECONDS);
  if ((known & NOT_MONTH_FIRST) !== 0 || !parseMoment(start, end, MONTH_FIRST, moment))
    return flags | NOT_MONTH_FIRST;
  if (!isDayFirst) return flags | momentFlags(work);
  return seconds === load<i64>(moment, MOMENT_SECONDS) ? flags : flags | ORDER_MATTERS;
}

/** Adds a column's values to the evidence in the work area. `dateStyle` is negative unless it was given. */
export function observeCsvValues(work: usize, fields: usize, rows: u32, dateStyle: i32): void {
  store<u32>(work, 0, WORK_UNDECIDED);
  let flags = load<u32>(wordOf(work, GENERAL_FLAGS));
  for (let row: u32 = 0; row < rows; row++, fields += FIELD_SIZE) {
    if (load<u32>(fields, FIELD_LENGTH) === 0) continue;
    const end = trimmedEnd(fields);
    const start = trimmedStart(fields, end);
    flags |= start === end ? SEEN_BLANK : SEEN_VALUE;
    if (start === end) continue;
    if (boolOf(start, end) < 0) flags |= NOT_BOOL;
    if ((flags & NOT_DATE) !== NOT_DATE) flags |= observeDate(work, start, end, flags, dateStyle);
    const isUndecided = observeNumber(work, start, end, 0);
    if (observeNumber(work, start, end, 1) || isUndecided) leaveUndecided(work, row);
    const numbers = load<u32>(wordOf(work, NUMBER_FLAGS)) & load<u32>(wordOf(work, NUMBER_FLAGS + 1));
    if ((flags & NOT_GENERAL) === NOT_GENERAL && (numbers & NOT_NUMBER) !== 0) break;
  }
  store<u32>(wordOf(work, GENERAL_FLAGS), flags);
}

// @inline
function addTo(word: usize, value: f64): void {
  store<f64>(word, load<f64>(word) + value);
}

/** `comma` is 0 or 1. */
// @inline
function addToTally(work: usize, comma: u32, count: f64, sum: f64, magnitude: f64): void {
  const tally = work + WORK_TALLIES + ((comma * TALLY_WORDS) << 3);
  addTo(tally + (TALLY_COUNT << 3), count);
  addTo(tally + (TALLY_SUM << 3), sum);
  addTo(tally + (TALLY_MAGNITUDE << 3), magnitude);
}

function startTallies(work: usize): void {
  memory.fill(work + WORK_TALLIES, 0, (2 * TALLY_WORDS) << 3);
  store<u32>(work, 0, WORK_UNDECIDED);
}

/** Says whether it is left to JavaScript. */
function countRespelled(work: usize, start: usize, end: usize, comma: u32): bool {
  const textEnd = respell(work, start, end, GROUPED | (comma * DECIMAL_COMMA));
  const status = textEnd === 0 ? <u32>MALFORMED : parseFloat64(work + WORK_TEXT, textEnd, work + WORK_VALUE);
  const value = load<f64>(work, WORK_VALUE);
  if (status !== MALFORMED && status !== UNDECIDED) addToTally(work, comma, 1, value, abs(value));
  return status === UNDECIDED;
}

function countUnusual(work: usize, field: usize, row: u32): void {
  const end = trimmedEnd(field);
  const start = trimmedStart(field, end);
  // Most words are told by their last letter.
  if (start === end || (byteAt(end - 1) | LOWER_CASE) - SMALL_A < 26) return;
  const isUndecided = countRespelled(work, start, end, 0);
  if (countRespelled(work, start, end, 1) || isUndecided) leaveUndecided(work, row);
}

/** Adds up a column's numbers under each decimal mark, and passes over its other values. */
export function tallyCsvNumbers(work: usize, fields: usize, firstRow: u32, rows: u32): void {
  const value = work + WORK_VALUE;
  startTallies(work);
  // Of the usual integers, which are the same under both marks.
  let count: u32 = 0;
  let sum: f64 = 0;
  let magnitude: f64 = 0;
  for (let row = firstRow; row < rows; row++) {
    const field = fields + row * FIELD_SIZE;
    const start = <usize>load<u32>(field, FIELD_START);
    const length = load<u32>(field, FIELD_LENGTH) & LENGTH_MASK;
    if (length === 0 || (byteAt(start) >= COLON && !hasMinusSign(start))) continue;
    // Dates are too common to be tried.
    if (length >= 10 && byteAt(start + 4) === MINUS && byteAt(start + 7) === MINUS) continue;
    if (usualInteger(start, length, value)) {
      count++;
      sum += <f64>load<i64>(value);
      magnitude += abs(<f64>load<i64>(value));
    } else if (usualFloat(start, length, value)) {
      addToTally(work, 0, 1, load<f64>(value), abs(load<f64>(value)));
      if (byteAt(start + length - 4) === POINT) countRespelled(work, start, start + length, 1);
    } else {
      countUnusual(work, field, row);
    }
  }
  addToTally(work, 0, count, sum, magnitude);
  addToTally(work, 1, count, sum, magnitude);
}

/** The same for a column that has been read as int64 or float64, and so has one mark for both. */
export function tallyCsvValues(
  work: usize,
  validity: usize,
  values: usize,
  rows: u32,
  areFloats: bool,
): void {
  startTallies(work);
  let count: u32 = 0;
  let sum: f64 = 0;
  let magnitude: f64 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    if (!isValid(validity, row)) continue;
    const value = areFloats ? load<f64>(values + (row << 3)) : <f64>load<i64>(values + (row << 3));
    count++;
    sum += value;
    magnitude += abs(value);
  }
  addToTally(work, 0, count, sum, magnitude);
  addToTally(work, 1, count, sum, magnitude);
}
