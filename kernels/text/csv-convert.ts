// Converts a column of CSV fields to its type. See layout/text.ts.

import {
  ESCAPED,
  FIELD_LENGTH,
  FIELD_SIZE,
  FIELD_START,
  HAS_ZONE,
  INEXACT,
  LENGTH_MASK,
  MALFORMED,
  MOMENT_FLAGS,
  PARSED,
  TO_BOOL,
  TO_DATE,
  TO_DECIMAL,
  TO_FLOAT,
  TO_NULL,
  TO_SIGNED,
  TO_TIME,
  TO_TIMESTAMP,
  TO_ZONED_TIMESTAMP,
  UNDECIDED,
  WORK_MOMENT,
  WORK_TEXT,
  WORK_UNUSUAL,
  WORK_VALUE,
} from "../layout/text";
import { copyWithSlack } from "../lib/bytes";
import {
  boolOf,
  leaveUndecided,
  respell,
  setNull,
  startColumn,
  trimmedEnd,
  trimmedStart,
  usualDate,
  usualDecimal,
  usualFloat,
  usualInteger,
} from "../lib/csv";
import {
  APOSTROPHE,
  byteAt,
  digitAt,
  isEscapedFormula,
  POINT,
  parseUuid,
  skipDigits,
  skipSign,
  unescapeBinary,
} from "../lib/text/characters";
import { parseDate, parseTime, parseTimestamp } from "../lib/text/moments";
import { parseDecimal, parseFloat64, parseInteger, parseNonFinite } from "../lib/text/numbers";
import { isHalfwayBetweenFloat32s } from "../lib/wide";

function convertFloat(start: usize, end: usize, width: u32, to: usize): u32 {
  let status = parseFloat64(start, end, to);
  if (status === MALFORMED) status = parseNonFinite(start, end, to);
  if (status === MALFORMED || status === UNDECIDED) return status;
  const value = load<f64>(to);
  const isChanged = status === INEXACT || (width === 4 && <f64>(<f32>value) !== value);
  // Whether a float holds an integer exactly is for the caller to find.
  if (isChanged && skipDigits(skipSign(start, end), end) === end) return UNDECIDED;
  if (width === 8) return PARSED;
  store<f32>(to, <f32>value);
  const isTooLarge = abs(value) > <f64>f32.MAX_VALUE && abs(value) <= f64.MAX_VALUE;
  return isTooLarge || isHalfwayBetweenFloat32s(reinterpret<u64>(value)) ? UNDECIDED : PARSED;
}

function convertNumber(
  work: usize,
  start: usize,
  end: usize,
  kind: u32,
  width: u32,
  notation: u32,
  precision: u32,
  scale: u32,
): u32 {
  const to = work + WORK_VALUE;
  if (notation !== 0) {
    end = respell(work, start, end, notation);
    start = work + WORK_TEXT;
    if (end === 0) return MALFORMED;
  }
  if (kind === TO_FLOAT) return convertFloat(start, end, width, to);
  if (kind === TO_DECIMAL) return parseDecimal(start, end, precision, scale, to);
  // Some writers give the integers of a column with nulls as 7.0.
  const digitsEnd = skipDigits(skipSign(start, end), end);
  const isWhole = digitsEnd < end && byteAt(digitsEnd) === POINT && skipZeros(digitsEnd + 1, end) === end;
  return parseInteger(start, isWhole ? digitsEnd : end, width, kind === TO_SIGNED, to);
}

function skipZeros(at: usize, end: usize): usize {
  while (at < end && digitAt(at) === 0) at++;
  return at;
}

/** Leaves the value in the work area, and notes there whether it is unusual. */
function convertValue(
  work: usize,
  start: usize,
  end: usize,
  kind: u32,
  width: u32,
  style: u32,
  precision: u32,
  scale: u32,
): u32 {
  const to = work + WORK_VALUE;
  const moment = work + WORK_MOMENT;
  if (kind === TO_NULL) return MALFORMED;
  if (kind === TO_BOOL) {
    const value = end - start === 1 ? digitAt(start) : <u32>boolOf(start, end);
    if (end - start === 1) store<u32>(work, 1, WORK_UNUSUAL);
    store<u8>(to, value);
    return value <= 1 ? PARSED : MALFORMED;
  }
  if (kind === TO_TIMESTAMP || kind === TO_ZONED_TIMESTAMP) {
    const status = parseTimestamp(start, end, style, scale, moment, to);
    const isZoned = (load<u32>(moment, MOMENT_FLAGS) & HAS_ZONE) !== 0;
    const isYearFirst = skipDigits(start, end) === start + 4;
    if (!isYearFirst || isZoned !== (kind === TO_ZONED_TIMESTAMP)) store<u32>(work, 1, WORK_UNUSUAL);
    return status;
  }
  store<u32>(work, 1, WORK_UNUSUAL);
  if (kind === TO_DATE) return parseDate(start, end, style, moment, to);
  if (kind === TO_TIME) return parseTime(start, end, scale, moment, to);
  return convertNumber(work, start, end, kind, width, style, precision, scale);
}

/**
 * Converts a column of a fixed width, and gives the first row that does not fit, or else `rows`. `style` is
 * how its numbers or dates are spelled. The `scale` of a time is its ticks in a second.
 */
export function convertCsvValues(
  work: usize,
  fields: usize,
  rows: u32,
  kind: u32,
  width: u32,
  style: u32,
  precision: u32,
  scale: u32,
  validity: usize,
  values: usize,
): u32 {
  startColumn(work, validity, rows);
  // A usual integer is the same in any notation.
  const isPlain = (style === 0 || kind === TO_SIGNED) && width === 8;
  const usual = kind === TO_DATE || isPlain ? kind : TO_NULL;
  for (let row: u32 = 0; row < rows; row++, fields += FIELD_SIZE, values += width) {
    const text = <usize>load<u32>(fields, FIELD_START);
    const length = load<u32>(fields, FIELD_LENGTH) & LENGTH_MASK;
    if (length !== 0) {
      if (usual === TO_SIGNED && usualInteger(text, length, values)) continue;
      if (usual === TO_FLOAT && usualFloat(text, length, values)) continue;
      if (usual === TO_DATE && usualDate(text, length, values)) continue;
      if (usual === TO_DECIMAL && usualDecimal(text, length, precision, scale, values)) continue;
    }
    const end = trimmedEnd(fields);
    const start = trimmedStart(fields, end);
    if (start === end) {
      setNull(work, validity, row);
      v128.store(values, i8x16.splat(0));
      if (kind === TO_NULL && load<u32>(fields, FIELD_LENGTH) !== 0) store<u32>(work, 1, WORK_UNUSUAL);
      continue;
    }
    const status = convertValue(work, start, end, kind, width, style, precision, scale);
    if (status === UNDECIDED) leaveUndecided(work, row);
    else if (status !== PARSED) return row;
    v128.store(values, v128.load(work, WORK_VALUE));
  }
  return rows;
}

/** At least the bytes that a column's strings take. */
export function sumCsvLengths(fields: usize, rows: u32): u32 {
  let sum: u32 = 0;
  for (let row: u32 = 0; row < rows; row++)
    sum += load<u32>(fields + row * FIELD_SIZE, FIELD_LENGTH) & LENGTH_MASK;
  return sum;
}

/** An escape before anything but a quote or itself is text, as in a Windows path. */
function copyUnescaped(to: usize, from: usize, length: u32, quote: u32, escapeMark: u32): u32 {
  let copied: u32 = 0;
  for (const end = from + length; from < end; from++) {
    const byte = byteAt(from);
    if ((byte === quote || byte === escapeMark) && (byteAt(from + 1) === quote || byteAt(from + 1) === byte))
      from++;
    store<u8>(to + copied++, byteAt(from));
  }
  return copied;
}

/** For the names in a header. */
export function isEscapedCsvFormula(text: usize, length: u32): bool {
  return isEscapedFormula(text, text + length);
}

export function convertCsvStrings(
  work: usize,
  fields: usize,
  rows: u32,
  quote: u32,
  escapeMark: u32,
  unescapesFormulas: bool,
  validity: usize,
  offsets: usize,
  values: usize,
): void {
  startColumn(work, validity, rows);
  let offset: u32 = 0;
  store<u32>(offsets, 0);
  for (let row: u32 = 0; row < rows; row++, fields += FIELD_SIZE) {
    let text = <usize>load<u32>(fields, FIELD_START);
    const flagged = load<u32>(fields, FIELD_LENGTH);
    let length = flagged & LENGTH_MASK;
    if (isEscapedFormula(text, text + length) && unescapesFormulas) {
      const taken: u32 = flagged !== length && quote === APOSTROPHE ? 2 : 1;
      text += taken;
      length -= taken;
    }
    if (flagged === 0) {
      setNull(work, validity, row);
    } else if ((flagged & ESCAPED) === 0) {
      copyWithSlack(values + offset, text, length);
      offset += length;
    } else {
      offset += copyUnescaped(values + offset, text, length, quote, escapeMark);
    }
    store<u32>(offsets + (row << 2), offset, 4);
  }
}

/** Turns each `\xNN` of a column of strings into its byte, in place. */
export function unescapeCsvBytes(rows: u32, offsets: usize, values: usize): void {
  let from = values;
  let to = values;
  for (let row: u32 = 0; row < rows; row++, offsets += 4) {
    const end = values + load<u32>(offsets, 4);
    to = unescapeBinary(from, end, to);
    from = end;
    store<u32>(offsets, <u32>(to - values), 4);
  }
}

/** Gives the first row that is not a UUID, or else `rows`. */
export function convertCsvUuids(
  work: usize,
  fields: usize,
  rows: u32,
  validity: usize,
  offsets: usize,
  values: usize,
): u32 {
  startColumn(work, validity, rows);
  let to = values;
  store<u32>(offsets, 0);
  for (let row: u32 = 0; row < rows; row++, fields += FIELD_SIZE) {
    const end = trimmedEnd(fields);
    const start = trimmedStart(fields, end);
    if (start === end) setNull(work, validity, row);
    else to = parseUuid(start, end, to);
    if (to === 0) return row;
    store<u32>(offsets + (row << 2), <u32>(to - values), 4);
  }
  return rows;
}
