import { ESCAPED, FIELD_LENGTH, FIELD_SIZE, FIELD_START, LENGTH_MASK } from "../layout/csv";
import { APOSTROPHE } from "../lib/ascii";
import { copyWithSlack } from "../lib/bytes";
import { setNull, startColumn } from "../lib/csv/nulls";
import { trimmedEnd, trimmedStart } from "../lib/csv/values";
import { byteAt } from "../lib/text/characters";
import { isEscapedFormula } from "../lib/text/formulas";
import { parseUuid, unescapeBinary } from "../lib/text/hex";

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
