import type { CsvDialect } from "../../formats/text/write/dialect.ts";
import { checkChoice, invalid } from "./check.ts";

/** For CSV and TSV. */
export interface CsvWriteOptions {
  /** One ASCII character. By default a comma, or a tab for TSV. */
  readonly delimiter?: string;
  /** Whether the first line names the columns. By default it does. */
  readonly header?: boolean;
  /**
   * By default, text that a spreadsheet would run as a formula gets a leading apostrophe, which `read` takes off again.
   * `true` gives one to all text that begins with `=`, `+`, `-`, `@`, a tab or a carriage return, and `false` to none.
   */
  readonly escapeFormulas?: boolean;
  /** Begins with a byte-order mark, without which Excel does not take the file for UTF-8. Off by default. */
  readonly bom?: boolean;
}

export const CSV_WRITE_OPTIONS = ["delimiter", "header", "escapeFormulas", "bom"];

/** Numbers, times and binary values are never quoted, so the delimiter is none of their characters. */
const DELIMITER = /^(?![A-Za-z\d"+\-.:\\\r\n])\p{ASCII}$/u;

export function csvDialect(options: CsvWriteOptions, usualDelimiter: string): CsvDialect {
  const { delimiter = usualDelimiter, header = true, escapeFormulas, bom = false } = options;
  if (typeof delimiter !== "string" || !DELIMITER.test(delimiter)) {
    const expected = 'one ASCII character other than a letter, a digit, a line break or one of " + - . : \\';
    throw invalid("delimiter", expected, delimiter);
  }
  checkChoice("header", header, [true, false]);
  checkChoice("escapeFormulas", escapeFormulas, [true, false]);
  checkChoice("bom", bom, [true, false]);
  return { delimiter, header, escapeFormulas, bom };
}
