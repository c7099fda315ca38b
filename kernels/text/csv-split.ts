// Finds where the rows of CSV end, and splits them into a table of fields for each column. See layout/text.ts.

import {
  ESCAPED,
  FIELD_LENGTH,
  FIELD_SIZE,
  FIELD_START,
  LAST_STRUCK,
  LENGTH_MASK,
  MAY_NEVER_QUOTE,
  PADS_ROWS,
  QUOTED,
  RAGGED,
  ROWS_IN_QUOTES,
  SKIPS_ROWS,
  SPLIT,
  TEXT_AFTER_QUOTE,
  UNCLOSED_QUOTE,
  WORK_FAULT,
  WORK_FIELD,
  WORK_LAST_ROW,
  WORK_ROWS,
  WORK_STOP,
} from "../layout/text";
import { compareBytes } from "../lib/bytes";
import { BACKSLASH, byteAt, digitAt, LINE_FEED, RETURN, SPACE, TAB } from "../lib/text/characters";

// @inline
function endsField(byte: u32, delimiter: u32): bool {
  return byte === delimiter || byte === LINE_FEED || byte === RETURN;
}

/** The next such byte, or `end`. */
// @inline
function findMark(at: usize, end: usize, mark: u32): usize {
  for (; at < end; at += 16) {
    const found = i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(<i8>mark)));
    if (found !== 0) return min(at + ctz(found), end);
  }
  return end;
}

/** Escapes come in pairs where they stand for themselves. The opening quote ends the search. */
function isEscaped(at: usize, escapeMark: u32): bool {
  let start = at;
  while (byteAt(start - 1) === escapeMark) start--;
  return ((at - start) & 1) !== 0;
}

/** The quote that closes the one at `open`, or `end`. */
// @inline
function closingQuote(open: usize, end: usize, quote: u32, escapeMark: u32): usize {
  let at = findMark(open + 1, end, quote);
  while (at < end) {
    if (escapeMark === quote || !isEscaped(at, escapeMark)) {
      if (at + 1 === end || byteAt(at + 1) !== quote) break;
      at++;
    }
    at = findMark(at + 1, end, quote);
  }
  return at;
}

/** A quote opens a field if only spaces come before it there. Any other is text, as in `5" disk`. */
// @inline
function opensField(text: usize, quote: usize, delimiter: u32): bool {
  let at = quote;
  while (at > text && byteAt(at - 1) === SPACE && delimiter !== SPACE) at--;
  return at === text || endsField(byteAt(at - 1), delimiter);
}

// @inline
function lineEndsIn(bytes: v128): v128 {
  return v128.or(i8x16.eq(bytes, i8x16.splat(<i8>LINE_FEED)), i8x16.eq(bytes, i8x16.splat(<i8>RETURN)));
}

/** The address after the last line end in a range, or 0. */
// @inline
function lastLineEnd(start: usize, end: usize): usize {
  for (let at = end; at > start; at -= 16) {
    const found = i8x16.bitmask(lineEndsIn(v128.load(at - 16)));
    const after = at + 16 - clz(found);
    if (found !== 0) return after > start ? after : 0;
  }
  return 0;
}

/** `comment` has the bytes that begin one, the first lowest, and is 0 where there are no comments. */
// @inline
function isComment(line: usize, comment: u64): bool {
  return comment !== 0 && (load<u64>(line) & (<u64>-1 >> (clz(comment) & 56))) === comment;
}

function lineEnd(at: usize, end: usize): usize {
  while (at < end && byteAt(at) !== LINE_FEED && byteAt(at) !== RETURN) at++;
  return at;
}

/** A quote that is still open after this much is a stray, if most of those lines are rows. */
const LONGEST_LOOKAHEAD: usize = 128 * 1024;

function areMostlyRows(at: usize, end: usize, delimiter: u32, columns: u32, rules: u32): bool {
  let lead = 0;
  for (let stop = lineEnd(at, end); stop < end; stop = lineEnd(at, end)) {
    const fields = countDelimiters(at, stop, delimiter) + 1;
    const isRow = fields === columns || ((rules & PADS_ROWS) !== 0 && fields > 1 && fields < columns);
    if (stop > at) lead += isRow ? 1 : -1;
    at = stop + 1;
  }
  return lead > 0;
}

/**
 * Where bad rows are skipped: what ends the quote at `open`. That is `close`, or for a stray the last byte of its own
 * line. Gives `end` while more text could tell otherwise, so the answer never depends on where a chunk ends.
 */
function quoteEnd(
  row: usize,
  open: usize,
  close: usize,
  end: usize,
  delimiter: u32,
  columns: u32,
  rules: u32,
  isLast: bool,
): usize {
  if (lastLineEnd(open, close) === 0) return close;
  const own = lineEnd(open, end);
  if (
    close - open > LONGEST_LOOKAHEAD &&
    areMostlyRows(own, open + LONGEST_LOOKAHEAD, delimiter, columns, rules)
  )
    return own - 1;
  const stop = lineEnd(close, end);
  if (stop === end && !isLast) return end;
  if (close === end) return own - 1;
  let after = close + 1;
  while (after < stop && byteAt(after) === SPACE && delimiter !== SPACE) after++;
  if (after < stop && byteAt(after) !== delimiter) return own - 1;
  if (!enclosesRows(row, open + 1, close, end, delimiter, columns)) return close;
  const fields = countDelimiters(row, open, delimiter) + countDelimiters(close, stop, delimiter) + 1;
  // Quotes in its other fields may hold delimiters.
  const isRagged =
    fields !== columns &&
    findMark(row, open, byteAt(open)) === open &&
    findMark(after, stop, byteAt(open)) === stop;
  return isRagged || rules & MAY_NEVER_QUOTE ? own - 1 : close;
}

/** The length of the whole rows that the text begins with. Only its quotes need a close look. */
export function findCsvRowsEnd(
  text: usize,
  length: u32,
  delimiter: u32,
  quote: u32,
  escapeMark: u32,
  comment: u64,
  columns: u32,
  rules: u32,
): u32 {
  const end = text + length;
  let rowsEnd = text;
  for (let outside = text; outside < end; ) {
    const at = findMark(outside, end, quote);
    rowsEnd = max(rowsEnd, lastLineEnd(outside, at));
    if (at === end) break;
    if (isComment(rowsEnd, comment)) outside = lineEnd(at, end);
    else if (opensField(text, at, delimiter)) {
      const close = closingQuote(at, end, quote, escapeMark);
      outside =
        (rules & SKIPS_ROWS ? quoteEnd(rowsEnd, at, close, end, delimiter, columns, rules, false) : close) +
        1;
    } else outside = at + 1;
  }
  return <u32>(rowsEnd - text);
}

/** Of the first of some whole rows, which may be bad, without its line end. */
export function measureCsvRow(
  text: usize,
  length: u32,
  delimiter: u32,
  quote: u32,
  escapeMark: u32,
  comment: u64,
  columns: u32,
  rules: u32,
): u32 {
  const end = text + length;
  const hasFields = !isComment(text, comment);
  let at = text;
  for (; at < end && byteAt(at) !== LINE_FEED && byteAt(at) !== RETURN; at++) {
    if (byteAt(at) === quote && hasFields && opensField(text, at, delimiter))
      at = quoteEnd(text, at, closingQuote(at, end, quote, escapeMark), end, delimiter, columns, rules, true);
  }
  return <u32>(min(at, end) - text);
}

// @inline
function marksIn(at: usize, delimiters: v128, quotes: v128): u64 {
  const bytes = v128.load(at);
  const others = v128.or(i8x16.eq(bytes, delimiters), i8x16.eq(bytes, quotes));
  return <u64>i8x16.bitmask(v128.or(lineEndsIn(bytes), others));
}

/** A bit for each delimiter, line end and quote in 64 bytes. */
// @inline
function marksFrom(at: usize, delimiters: v128, quotes: v128): u64 {
  return (
    marksIn(at, delimiters, quotes) |
    (marksIn(at + 16, delimiters, quotes) << 16) |
    (marksIn(at + 32, delimiters, quotes) << 32) |
    (marksIn(at + 48, delimiters, quotes) << 48)
  );
}

// @inline
function storeField(field: usize, start: usize, length: u32): void {
  store<u32>(field, <u32>start, FIELD_START);
  store<u32>(field, length, FIELD_LENGTH);
}

/** Leaves a field that has a quote in the work area. Gives the address of what ends it, or else a fault. */
function splitQuoted(
  work: usize,
  start: usize,
  open: usize,
  end: usize,
  delimiter: u32,
  escapeMark: u32,
): usize {
  const quote = byteAt(open);
  let close = open;
  if (opensField(start, open, delimiter)) {
    close = closingQuote(open, end, quote, escapeMark);
    store<u32>(work, <u32>open, WORK_FAULT);
    if (close === end) return UNCLOSED_QUOTE;
    let after = close + 1;
    while (byteAt(after) === SPACE && delimiter !== SPACE) after++;
    if (endsField(byteAt(after), delimiter)) {
      const isPlain =
        findMark(open + 1, close, quote) === close &&
        (escapeMark === quote || findMark(open + 1, close, escapeMark) === close);
      storeField(
        work + WORK_FIELD,
        open + 1,
        <u32>(close - open - 1) | (isPlain ? QUOTED : QUOTED | ESCAPED),
      );
      return after;
    }
    // Many writers of tab-separated text never quote, so a field there may well begin with a quotation.
    if ((delimiter !== TAB && open === start) || byteAt(close - 1) === BACKSLASH) return TEXT_AFTER_QUOTE;
  }
  let at = open;
  while (!endsField(byteAt(at), delimiter)) at++;
  storeField(work + WORK_FIELD, start, <u32>(at - start));
  return at < close ? TEXT_AFTER_QUOTE : at;
}

/** How many delimiters a range has, whatever its quotes. */
function countDelimiters(at: usize, end: usize, delimiter: u32): u32 {
  let count: u32 = 0;
  for (; at < end; at++) count += <u32>(byteAt(at) === delimiter);
  return count;
}

/**
 * Whether the quotes around a field of several lines are more likely two strays, as in `"Untitled` and `12"`. Each
 * line is then a whole row. Two lines may be so by chance, so they need one more sign.
 */
function enclosesRows(row: usize, open: usize, close: usize, end: usize, delimiter: u32, columns: u32): bool {
  if (lastLineEnd(open, close) === 0) return false;
  let lines = 0;
  let last = row;
  for (let line = row; line <= close; ) {
    const stop = lineEnd(line, end);
    if (stop > line) {
      if (countDelimiters(line, stop, delimiter) !== columns - 1) return false;
      lines++;
      last = line;
    }
    line = stop + 1;
  }
  const isInchOrDitto = digitAt(close - 1) <= 9 || byteAt(close - 1) === delimiter;
  return lines > 2 || isInchOrDitto || (digitAt(row) <= 9 && digitAt(last) <= 9);
}

function hasStrayQuotes(
  row: usize,
  start: usize,
  size: u32,
  end: usize,
  delimiter: u32,
  columns: u32,
  rules: u32,
): bool {
  if (!(size & QUOTED)) return false;
  const close = start + (size & LENGTH_MASK);
  if (rules & SKIPS_ROWS)
    return quoteEnd(row, start - 1, close, end, delimiter, columns, rules, true) !== close;
  return !(size & ESCAPED) && enclosesRows(row, start, close, end, delimiter, columns);
}

// @inline
function mayBeBlank(at: usize, filler: u32): bool {
  return byteAt(at) === filler || byteAt(at) <= SPACE;
}

/** Whether it has only white space and `filler`. */
function isBlank(at: usize, end: usize, filler: u32): bool {
  while (at < end && mayBeBlank(at, filler)) at++;
  return at === end;
}

/**
 * Fills the tables of fields, whose addresses `tables` lists, with 0 for a column that is not wanted. A row may
 * have up to `spare` more fields if they are empty. Writes a line feed after the text.
 */
export function splitCsvRows(
  work: usize,
  text: usize,
  length: u32,
  delimiter: u32,
  quote: u32,
  escapeMark: u32,
  comment: u64,
  columns: u32,
  rules: u32,
  keepsEmptyRows: bool,
  spare: u32,
  tables: usize,
  maxRows: u32,
): u32 {
  const end = text + length;
  store<u8>(end, LINE_FEED);
  const delimiters = i8x16.splat(<i8>delimiter);
  const quotes = i8x16.splat(<i8>quote);
  let status: u32 = SPLIT;
  let rows: u32 = 0;
  let rowStart = text;
  let base = text;
  let marks = marksFrom(base, delimiters, quotes);
  while (rows < maxRows && rowStart < end) {
    const isStruck = byteAt(rowStart) >= <u32>LAST_STRUCK;
    if (isStruck || isComment(rowStart, comment)) {
      const stop = lineEnd(isStruck ? findMark(rowStart, end, LAST_STRUCK) : rowStart, end);
      rowStart = stop + 1 + <usize>(byteAt(stop) === RETURN && byteAt(stop + 1) === LINE_FEED);
      base = rowStart;
      marks = marksFrom(base, delimiters, quotes);
      continue;
    }
    let at = rowStart;
    let column: u32 = 0;
    let surplus: u32 = 0;
    let byte: u32 = 0;
    do {
      for (; marks === 0; marks = marksFrom(base, delimiters, quotes)) base += 64;
      let stop = base + <usize>ctz(marks);
      marks &= marks - 1;
      let start = at;
      let size = <u32>(stop - at);
      byte = byteAt(stop);
      if (byte === quote) {
        stop = splitQuoted(work, at, stop, end, delimiter, escapeMark);
        if (stop < text) {
          status = <u32>stop;
          break;
        }
        start = load<u32>(work + WORK_FIELD, FIELD_START);
        size = load<u32>(work + WORK_FIELD, FIELD_LENGTH);
        if (
          rules & (MAY_NEVER_QUOTE | SKIPS_ROWS) &&
          hasStrayQuotes(rowStart, start, size, end, delimiter, columns, rules)
        ) {
          status = ROWS_IN_QUOTES;
          break;
        }
        byte = byteAt(stop);
        base = stop + 1;
        marks = marksFrom(base, delimiters, quotes);
      }
      if (column < columns) {
        const table = <usize>load<u32>(tables + (column << 2));
        if (table !== 0) storeField(table + rows * FIELD_SIZE, start, size);
      } else {
        surplus |= size & LENGTH_MASK;
      }
      column++;
      at = stop + 1;
    } while (byte === delimiter);
    if (status !== SPLIT) break;

    if (column - columns <= spare && surplus === 0) {
      // A blank line has one field, which is a null where there is one column.
      if (
        !mayBeBlank(rowStart, delimiter) ||
        keepsEmptyRows ||
        column === 1 ||
        !isBlank(rowStart, at, delimiter)
      ) {
        rows++;
        store<u32>(work, <u32>rowStart, WORK_LAST_ROW);
      }
    } else if (!isBlank(rowStart, at, keepsEmptyRows ? SPACE : delimiter)) {
      if (column >= columns || !(rules & PADS_ROWS)) {
        store<u32>(work, column, WORK_FAULT);
        status = RAGGED;
        break;
      }
      for (; column < columns; column++) {
        const table = <usize>load<u32>(tables + (column << 2));
        if (table !== 0) storeField(table + rows * FIELD_SIZE, at - 1, 0);
      }
      rows++;
      store<u32>(work, <u32>rowStart, WORK_LAST_ROW);
    }
    if (byte === RETURN && byteAt(at) === LINE_FEED) {
      for (; marks === 0; marks = marksFrom(base, delimiters, quotes)) base += 64;
      marks &= marks - 1;
      at++;
    }
    rowStart = at;
  }
  store<u32>(work, rows, WORK_ROWS);
  store<u32>(work, <u32>min(rowStart, end), WORK_STOP);
  return status;
}

/** Drops the space that a field with no quotes begins with. */
export function dropCsvSpaces(fields: usize, rows: u32): void {
  for (const end = fields + rows * FIELD_SIZE; fields < end; fields += FIELD_SIZE) {
    const start = <usize>load<u32>(fields, FIELD_START);
    const length = load<u32>(fields, FIELD_LENGTH);
    if (length !== 0 && (length & QUOTED) === 0 && byteAt(start) === SPACE)
      storeField(fields, start + 1, length - 1);
  }
}

/** Makes null the fields that are this text with no quotes. */
export function nullCsvFields(fields: usize, rows: u32, text: usize, length: u32): void {
  for (const end = fields + rows * FIELD_SIZE; fields < end; fields += FIELD_SIZE) {
    if (load<u32>(fields, FIELD_LENGTH) !== length) continue;
    if (compareBytes(load<u32>(fields, FIELD_START), length, text, length) === 0)
      store<u32>(fields, 0, FIELD_LENGTH);
  }
}

/** A line ends with a line feed, a carriage return, or the two together. */
export function countLineEnds(text: usize, length: u32): u32 {
  const end = text + length;
  const feeds = i8x16.splat(<i8>LINE_FEED);
  const returns = i8x16.splat(<i8>RETURN);
  let count: u32 = 0;
  let at = text;
  for (; end - at > 16; at += 16) {
    const bytes = v128.load(at);
    const loneReturns = v128.andnot(i8x16.eq(bytes, returns), i8x16.eq(v128.load(at, 1), feeds));
    count += popcnt(i8x16.bitmask(v128.or(i8x16.eq(bytes, feeds), loneReturns)));
  }
  for (; at < end; at++) {
    const isLoneReturn = byteAt(at) === RETURN && (at + 1 === end || byteAt(at + 1) !== LINE_FEED);
    count += <u32>(isLoneReturn || byteAt(at) === LINE_FEED);
  }
  return count;
}
