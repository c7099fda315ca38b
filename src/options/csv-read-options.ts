// The options for reading text, and their checks.

import type { CsvSettings } from "../../formats/csv/settings.ts";
import type { OnBadRow } from "../../formats/text/bad-rows.ts";
import { type TextEncoding, UNCHECKED_UTF8 } from "../../formats/text/decode.ts";
import {
  COMPACT,
  DAY_FIRST,
  MONTH_FIRST,
  MOST_COMMENT_BYTES,
  SHORT_YEARS,
  WORK_TEXT_SIZE,
} from "../../kernels/layout/text.ts";
import { checkChoice, checkCount, invalid } from "./check.ts";

interface EncodingOptions {
  /** Any label of `TextDecoder`, such as `"windows-1252"`. By default UTF-8. A byte-order mark overrules it. */
  readonly encoding?: string;
}

function textEncoding(label: unknown): TextEncoding | undefined {
  if (label === undefined) return undefined;
  try {
    // `Buffer` has a spelling of its own, which is no label.
    return new TextDecoder(label === "utf16le" ? "utf-16le" : String(label)).encoding;
  } catch {
    throw invalid(
      "encoding",
      'a label of TextDecoder, such as "windows-1252", "shift_jis" or "utf-16le"',
      label,
    );
  }
}

export interface CsvReadOptions extends EncodingOptions {
  /**
   * One ASCII character. By default a comma, tab, semicolon or bar is detected. Excel's `sep=` line is heeded. A
   * trailing delimiter, or a space after each, is dropped if the first rows all have it.
   */
  readonly delimiter?: string;
  /**
   * Whether the first row names the columns. By default that is detected. `false` also keeps a title as data.
   *
   * The first row is names if it has text above numbers, dates or booleans, dates above numbers, or years in order; or
   * if it is text above text and `columns` is not given. It may lack the name of an index, as pandas and R write it.
   * It is data if it is like the rows below. It must end within the first 16 MiB.
   */
  readonly header?: boolean;
  /** Names for all the columns, in their order. They replace those of a header. */
  readonly columns?: readonly string[];
  /** What else, beside an empty field, is null when it has no quotes, such as `["NA"]`. */
  readonly nullValues?: readonly string[];
  /** The order of day, month and year, such as `"DD/MM/YYYY"` or `"%m/%d/%y"`: for all columns, or for each by name. */
  readonly dateFormat?: string | Readonly<Record<string, string>>;
  /**
   * By default it is detected for each file. Where nothing shows a decimal comma, `1.250` is a fraction, unless the
   * delimiter is a semicolon, or is no comma and the column mixes `1.250` with `7`. Separators of thousands are read
   * where the column has a fraction or the file shows what they are. A spelling that stays in doubt is text, or is
   * refused if `schema` gives its type.
   */
  readonly decimalSeparator?: "." | ",";
  /**
   * Lines to pass over at the start of each file. By default a title or a summary above the table is detected. In a
   * stream, they must lie within the first MiB.
   */
  readonly skipRows?: number;
  /**
   * Lines to pass over at the end of each file. `0` reads a last row of totals as data. Empty lines at the very end do
   * not count.
   *
   * Without it, a last row with a label such as Total is `INVALID_INPUT` if its numbers are the sums of those above.
   * Some may be means, and up to 8 notes may follow it.
   */
  readonly footerRows?: number;
  /** Lines that begin with this, such as `"#"`, are passed over. It may have up to 8 bytes. */
  readonly comment?: string;
  /**
   * The ASCII character that encloses a field: `"` by default. The empty string turns quoting off. A quote inside an
   * unquoted field is text.
   *
   * Between tabs, quotes around lines that would each be a whole row are `INVALID_INPUT`, unless the first row has a
   * quoted field. `""` reads those as rows, and `'"'` as one field.
   */
  readonly quote?: string;
  /** The ASCII character before a quote within quotes, such as a backslash. By default the quote is doubled. */
  readonly escape?: string;
  /** Reads a line of only delimiters as a row of nulls. By default it is passed over, like a blank one. */
  readonly keepEmptyRows?: boolean;
  /** `false` keeps the apostrophe that guards text which a spreadsheet would run, as in `'=1+2`. */
  readonly escapeFormulas?: boolean;
  /**
   * `"error"` by default. A function is given each row that is skipped, in order, and is awaited.
   *
   * It gets each row once in a run, with up to 64 KiB of its text, and its error fails the query. A `limit` straight
   * above the source ends the reports at its last row; behind a filter, the scan may have read further. A bad row has
   * no part in the inferred types, and a value that only widens one is not bad.
   *
   * These are still errors: damaged gzip or zstd, bad bytes in a header or in an encoding other than UTF-8, a repeated
   * JSON key outside `schema`, dates or numbers whose spelling is in doubt, and a last row labelled Total, whose sums
   * can no longer be checked.
   */
  readonly onBadRow?: OnBadRow;
  /** Fills a short row with nulls. By default it is a bad row. */
  readonly padRows?: boolean;
}

/** A key of the options that only SQL sets, for `all_varchar`. */
export const ALL_TEXT = Symbol("all text");

export const CSV_READ_OPTIONS = [
  "delimiter",
  "header",
  "columns",
  "nullValues",
  "dateFormat",
  "decimalSeparator",
  "skipRows",
  "footerRows",
  "comment",
  "quote",
  "escape",
  "keepEmptyRows",
  "escapeFormulas",
  "encoding",
  "onBadRow",
  "padRows",
];

const DATE_PART = "(%-?[demb]|%y|d{1,2}|m{1,4}|yyyy|yy)";
/** A time of day may follow, and is read however it is spelled. */
const DATE_FORMAT = new RegExp(
  `^${DATE_PART}([-/., ]*)${DATE_PART}[-/., ]*${DATE_PART}(?:(?:,? |'?T'?)%?-?[HIT].*)?$`,
  "i",
);
const DATE_ORDERS = new Map([
  ["ymd", 0],
  ["dmy", DAY_FIRST],
  ["mdy", MONTH_FIRST],
]);

function dateStyle(what: string, format: unknown): number {
  const [, first = "", separator, ...others] = DATE_FORMAT.exec(String(format)) ?? [];
  const parts = [first, ...others];
  const letters = parts.map((part) => part.slice(-1).toLowerCase().replace("e", "d").replace("b", "m"));
  const order = DATE_ORDERS.get(letters.join(""));
  if (order === undefined) throw invalid(what, 'a pattern such as "DD/MM/YYYY" or "%m/%d/%y"', format);
  const hasShortYears = parts.some((part) => part === "%y" || part.toLowerCase() === "yy");
  return order | (hasShortYears ? SHORT_YEARS : 0) | (separator === "" ? COMPACT : 0);
}

function isStringList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

function dateStyles(format: unknown): Pick<CsvSettings, "dateStyle" | "dateStyles"> {
  if (typeof format !== "object" || format === null || Array.isArray(format)) {
    const style = format === undefined ? undefined : dateStyle("dateFormat", format);
    return { dateStyle: style, dateStyles: new Map() };
  }
  const styles = Object.entries(format).map(
    ([name, pattern]) => [name, dateStyle(`The dateFormat of "${name}"`, pattern)] as const,
  );
  return { dateStyle: undefined, dateStyles: new Map(styles) };
}

/** Whether it is one ASCII character, other than a line end and those that are taken. */
function isMark(value: unknown, taken: string): boolean {
  return typeof value === "string" && Buffer.byteLength(value) === 1 && !`${taken}\r\n`.includes(value);
}

function marks(options: CsvReadOptions): Pick<CsvSettings, "delimiter" | "quote" | "escape" | "comment"> {
  const { delimiter, quote = '"', comment } = options;
  if (quote !== "" && !isMark(quote, " \t"))
    throw invalid("quote", 'one ASCII character other than white space, or "" for none', quote);
  if (delimiter !== undefined && !isMark(delimiter, quote))
    throw invalid("delimiter", "one ASCII character other than a quote or a line end", delimiter);
  if (
    options.escape !== undefined &&
    options.escape !== "" &&
    !isMark(options.escape, ` \t${delimiter ?? ""}`)
  )
    throw invalid("escape", "one ASCII character other than white space or the delimiter", options.escape);
  if (options.escape && quote === "")
    throw invalid("escape", "left out where there is no quote", options.escape);
  const isComment = (text: unknown): boolean =>
    typeof text === "string" && /^[^\r\n\0]+$/.test(text) && Buffer.byteLength(text) <= MOST_COMMENT_BYTES;
  if (comment !== undefined && (!isComment(comment) || comment[0] === quote)) {
    const expected = `text of 1 to ${MOST_COMMENT_BYTES} bytes, with no line end, that does not begin with a quote`;
    throw invalid("comment", expected, comment);
  }
  return { delimiter, quote, escape: options.escape || quote, comment };
}

export function csvSettings(options: CsvReadOptions, usualDelimiter: string): CsvSettings {
  const { header, columns, nullValues = [], decimalSeparator, skipRows, footerRows } = options;
  const { keepEmptyRows = false, escapeFormulas = true, onBadRow = "error", padRows = false } = options;
  if (onBadRow !== "error" && onBadRow !== "skip" && typeof onBadRow !== "function")
    throw invalid("onBadRow", '"error", "skip" or a function', onBadRow);
  checkChoice("padRows", padRows, [true, false]);
  if (skipRows !== undefined) checkCount("skipRows", skipRows);
  if (footerRows !== undefined) checkCount("footerRows", footerRows);
  checkChoice("decimalSeparator", decimalSeparator, [".", ","]);
  checkChoice("keepEmptyRows", keepEmptyRows, [true, false]);
  checkChoice("escapeFormulas", escapeFormulas, [true, false]);
  checkChoice("header", header, [true, false]);
  if (
    columns !== undefined &&
    (!isStringList(columns) || columns.length === 0 || new Set(columns).size < columns.length)
  ) {
    throw invalid("columns", "a list of names that differ", columns);
  }
  if (!isStringList(nullValues) || nullValues.some((value) => Buffer.byteLength(value) > WORK_TEXT_SIZE)) {
    throw invalid("nullValues", `a list of strings of up to ${WORK_TEXT_SIZE} bytes`, nullValues);
  }
  const encoding = textEncoding(options.encoding);
  return {
    usualDelimiter,
    ...marks(options),
    isQuoteGiven: options.quote !== undefined || options.escape !== undefined,
    header,
    columns: columns && [...columns],
    nullValues: [...nullValues],
    ...dateStyles(options.dateFormat),
    decimalSeparator,
    skipRows,
    footerRows,
    keepEmptyRows,
    escapeFormulas,
    onBadRow,
    padRows,
    isAllText: ALL_TEXT in options,
    identity: options,
    encoding: onBadRow !== "error" && (encoding ?? "utf-8") === "utf-8" ? UNCHECKED_UTF8 : encoding,
  };
}
