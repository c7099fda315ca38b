import type { CsvSettings } from "../../formats/csv/settings.ts";
import { WORK_TEXT_SIZE } from "../../kernels/layout/csv.ts";
import { COMPACT, DAY_FIRST, MONTH_FIRST, SHORT_YEARS } from "../../kernels/layout/text.ts";
import { checkChoice, invalid } from "./check.ts";
import { type EncodingOptions, textEncoding } from "./encoding.ts";

export interface CsvReadOptions extends EncodingOptions {
  /** One ASCII character. By default a comma, tab, semicolon or bar is detected. */
  readonly delimiter?: string;
  /** Whether the first row names the columns. By default that is detected. */
  readonly header?: boolean;
  /** Names for all the columns, in their order. They replace those of a header. */
  readonly columns?: readonly string[];
  /** What else, beside an empty field, is null when it has no quotes, such as `["NA"]`. */
  readonly nullValues?: readonly string[];
  /** The order of day, month and year, such as `"DD/MM/YYYY"` or `"%m/%d/%y"`. */
  readonly dateFormat?: string;
}

export const CSV_READ_OPTIONS = ["delimiter", "header", "columns", "nullValues", "dateFormat", "encoding"];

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

function dateStyle(format: unknown): number | undefined {
  if (format === undefined) return undefined;
  const [, first = "", separator, ...others] = DATE_FORMAT.exec(String(format)) ?? [];
  const parts = [first, ...others];
  const letters = parts.map((part) => part.slice(-1).toLowerCase().replace("e", "d").replace("b", "m"));
  const order = DATE_ORDERS.get(letters.join(""));
  if (order === undefined)
    throw invalid("dateFormat", 'a pattern such as "DD/MM/YYYY" or "%m/%d/%y"', format);
  const hasShortYears = parts.some((part) => part === "%y" || part.toLowerCase() === "yy");
  return order | (hasShortYears ? SHORT_YEARS : 0) | (separator === "" ? COMPACT : 0);
}

function isStringList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

export function csvSettings(options: CsvReadOptions, usualDelimiter: string): CsvSettings {
  const { delimiter, header, columns, nullValues = [] } = options;
  const isOneByte = typeof delimiter === "string" && Buffer.byteLength(delimiter) === 1;
  if (delimiter !== undefined && (!isOneByte || '"\r\n'.includes(delimiter))) {
    throw invalid("delimiter", "one ASCII character other than a quote or a line end", delimiter);
  }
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
  return {
    usualDelimiter,
    delimiter,
    header,
    columns: columns && [...columns],
    nullValues: [...nullValues],
    dateStyle: dateStyle(options.dateFormat),
    encoding: textEncoding(options.encoding),
  };
}
