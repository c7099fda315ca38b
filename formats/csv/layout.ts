import { MAX_COLUMNS } from "../../columns/limits.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import { errorAtLine } from "../text/errors.ts";
import { UNCLOSED_QUOTE_PROBLEM } from "./fields.ts";
import { type FirstRow, firstRows } from "./first-rows.ts";
import { type HeaderHints, judgeFirstRow, uniqueNames } from "./header.ts";
import type { CsvSettings, Dialect } from "./settings.ts";
import { titleRows } from "./title-rows.ts";

/** In the order that breaks a tie: commas are the likeliest to be there for another reason. */
const DELIMITERS = ["\t", ";", ",", "|"];
/** The first line that Excel takes the delimiter from. */
const DELIMITER_LINE = /^"?sep=([^"\r\n\x80-\xff])"?(?:\r\n?|\n)/i;

export interface Layout {
  readonly dialect: Dialect;
  readonly names: readonly string[];
  /** The title and the header. */
  readonly skippedBytes: number;
}

interface Table {
  readonly delimiter: string;
  /** From the header on. */
  readonly rows: readonly FirstRow[];
  /** The part of all the first rows that are as wide as it is; 0 with one column. */
  readonly regularity: number;
}

export interface CsvHead {
  readonly label: string;
  readonly text: Buffer;
  readonly isWhole: boolean;
}

export function errorInHead({ label, text }: CsvHead, position: number, problem: string): SpillwayError {
  return errorAtLine(label, text.toString("latin1", 0, position).split(/\r\n?|\n/).length, problem);
}

function widthWithoutEmptyEnd({ cells }: FirstRow): number {
  return cells.findLastIndex((cell) => cell !== "") + 1;
}

function tableOf(
  all: readonly FirstRow[],
  delimiter: string,
  settings: CsvSettings,
  hints: HeaderHints,
): Table {
  const mayHaveTitle = all.length > 0 && settings.header !== false;
  const rows = mayHaveTitle ? all.slice(titleRows(all, hints, delimiter === settings.usualDelimiter)) : all;
  const width = rows.at(0)?.cells.length ?? 0;
  const fits = (row: FirstRow): boolean =>
    !row.isBroken && row.cells.length >= widthWithoutEmptyEnd(rows[0]) && widthWithoutEmptyEnd(row) <= width;
  return { delimiter, rows, regularity: width > 1 ? rows.filter(fits).length / all.length : 0 };
}

function findTable(
  { text, isWhole }: CsvHead,
  settings: CsvSettings,
  hints: HeaderHints,
): { table: Table; from: number } {
  const bytes = text.toString("latin1");
  const [line = "", named] = DELIMITER_LINE.exec(bytes) ?? [];
  const tableBy = (delimiter: string): Table =>
    tableOf(firstRows(bytes, line.length, delimiter, isWhole), delimiter, settings, hints);
  const known = settings.delimiter ?? named;
  let table = tableBy(known ?? settings.usualDelimiter);
  if (known === undefined) {
    const others = DELIMITERS.filter((delimiter) => bytes.includes(delimiter));
    const tables = others.map((delimiter) => (delimiter === table.delimiter ? table : tableBy(delimiter)));
    const best = Math.max(...tables.map(({ regularity }) => regularity));
    if (best > 0) table = tables.find(({ regularity }) => regularity === best) ?? table;
  }
  return { table, from: line.length };
}

function hasHeader(rows: readonly FirstRow[], { header, columns }: CsvSettings, hints: HeaderHints): boolean {
  if (header !== undefined) return header;
  const verdict = judgeFirstRow(rows, hints);
  return verdict === "names" || (verdict === "either" && columns === undefined);
}

/** Finds the delimiter, the header and the columns. `undefined` if the head has no whole row. */
export function detectLayout(
  head: CsvHead,
  settings: CsvSettings,
  knownNames: ReadonlySet<string>,
): Layout | undefined {
  const { columns, nullValues } = settings;
  const hints = { nullValues, knownNames };
  const { table, from } = findTable(head, settings, hints);
  const { delimiter, rows } = table;
  if (rows.length === 0) return undefined;
  const [first, second = first] = rows;
  const { cells } = first;
  if (cells.length > MAX_COLUMNS)
    throw errorInHead(head, first.start, `it has more than ${MAX_COLUMNS} columns.`);
  const isNamed = hasHeader(rows, settings, hints);
  if (isNamed && first.isBroken) throw errorInHead(head, first.start, UNCLOSED_QUOTE_PROBLEM);

  // Columns at the end with neither a name nor a value are what a trailing delimiter leaves.
  const used = isNamed ? Math.max(...rows.map(widthWithoutEmptyEnd), 1) : cells.length;
  const fieldCount = columns?.length ?? Math.min(used, cells.length);
  if (isNamed && (fieldCount > cells.length || fieldCount < widthWithoutEmptyEnd(first))) {
    throw errorInHead(
      head,
      first.start,
      `the header has ${cells.length} names, but { columns } has ${fieldCount}.`,
    );
  }
  const hasEmptyEnd = (row: FirstRow): boolean => widthWithoutEmptyEnd(row) <= fieldCount;
  const trailing = rows.slice(1).every((row) => row.cells.length > fieldCount && hasEmptyEnd(row))
    ? second
    : first;
  const spareFields = Math.max(cells.length, trailing.cells.length, fieldCount) - fieldCount;
  return {
    dialect: {
      delimiter,
      fieldCount,
      spareFields,
      isSpaced: isNamed && rows.every((row) => row.isSpaced),
      nullValues,
    },
    names: columns ?? uniqueNames(cells.slice(0, fieldCount).map((cell) => (isNamed ? cell : ""))),
    skippedBytes: isNamed ? first.end : from,
  };
}
