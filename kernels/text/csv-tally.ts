import {
  DECIMAL_COMMA,
  FIELD_LENGTH,
  FIELD_SIZE,
  FIELD_START,
  GROUPED,
  LENGTH_MASK,
  TALLY_COUNT,
  TALLY_MAGNITUDE,
  TALLY_SUM,
  TALLY_WORDS,
  WORK_TALLIES,
  WORK_TEXT,
  WORK_UNDECIDED,
  WORK_VALUE,
} from "../layout/csv";
import { MALFORMED, UNDECIDED } from "../layout/text";
import { COLON, LOWER_CASE, MINUS, POINT, SMALL_A } from "../lib/ascii";
import { isValid } from "../lib/bits";
import { usualFloat, usualInteger } from "../lib/csv/usual-values";
import { hasMinusSign, leaveUndecided, respell, trimmedEnd, trimmedStart } from "../lib/csv/values";
import { byteAt } from "../lib/text/characters";
import { parseFloat64 } from "../lib/text/floats";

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
