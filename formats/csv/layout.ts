// Detects an input's delimiter, header and columns from its head. The delimiter is the one that gives the most rows
// of one width.

import { isUtf8 } from "node:buffer";
import { MAX_COLUMNS } from "../../columns/types.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import { MiB } from "../../memory/sizes.ts";
import { withPlanningMemory } from "../../runtime/machine.ts";
import { errorAtLine } from "../text/bad-rows.ts";
import { undecodable } from "../text/decode.ts";
import { unclosedQuoteProblem } from "./fields.ts";
import {
  commonestWidth,
  type FirstRow,
  firstRows,
  type HeaderHints,
  hasRowNames,
  isValue,
  judgeFirstRow,
  titleRows,
  uniqueNames,
  type Verdict,
  widthWithoutEmptyEnd,
} from "./header.ts";
import type { CsvDialect, CsvSettings } from "./settings.ts";

/** In the order that breaks a tie: commas are the likeliest to be there for another reason. */
const DELIMITERS = ["\t", ";", ",", "|"];
/** The first line that Excel takes the delimiter from. */
const DELIMITER_LINE = /^"?sep=([^"\r\n\x80-\xff])"?(?:\r\n?|\n)/i;
/** Spaces part too much else, so they are tried only below names in quotes, as R writes them. */
const SPACED_NAMES = /^"[^"\r\n]*"(?: "[^"\r\n]*")+[\r\n]/;

export interface Layout {
  readonly dialect: CsvDialect;
  readonly names: readonly string[];
  /** The title and the header. */
  readonly skippedBytes: number;
  /** What the first row looks like, unless the options say what it is. Any but `"values"` is taken for names. */
  readonly verdict: Verdict | undefined;
  /** Of that row. */
  readonly line: number;
}

interface Table {
  readonly delimiter: string;
  /** From the header on, without those that will be skipped. */
  readonly rows: readonly FirstRow[];
  readonly hasRowNames: boolean;
  /** The part of all the first rows that are as wide as it is; 0 with one column. */
  readonly regularity: number;
}

export interface CsvHead {
  readonly label: string;
  /** Without the footer. */
  readonly text: Buffer;
  /** After the lines that `skipRows` passes over. */
  readonly start: number;
  readonly isWhole: boolean;
}

export function lineInHead({ text }: CsvHead, position: number): number {
  return text.toString("latin1", 0, position).split(/\r\n?|\n/).length;
}

export function errorInHead(head: CsvHead, position: number, problem: string): SpillwayError {
  return errorAtLine(head.label, lineInHead(head, position), problem);
}

function fits(row: FirstRow, header: FirstRow, padRows = false): boolean {
  const isFull = padRows || row.cells.length >= widthWithoutEmptyEnd(header);
  return !row.isBroken && isFull && widthWithoutEmptyEnd(row) <= header.cells.length;
}

function ofCommonestWidth(rows: readonly FirstRow[]): FirstRow[] {
  const whole = rows.filter(({ isBroken }) => !isBroken);
  const width = whole.length > 0 ? commonestWidth(whole) : 0;
  return whole.filter(({ cells }) => cells.length === width);
}

/** Without a first row that is itself bad. Only a table with no header can have one. */
function fromFirstGoodRow(
  rows: readonly FirstRow[],
  settings: CsvSettings,
  hints: HeaderHints,
): readonly FirstRow[] {
  const usual = ofCommonestWidth(rows);
  if (settings.header || usual.length < 2 || 2 * usual.length <= rows.length) return rows;
  const above = rows.slice(0, rows.indexOf(usual[0]));
  // One name above values with decimal commas is a header still.
  const isOdd = ({ cells }: FirstRow): boolean =>
    cells.some(isValue) || (cells.length === 1 && usual[0].cells.length > 2);
  const isBare =
    settings.header === false || (above.every(isOdd) && judgeFirstRow(usual, hints) === "values");
  const isPadded = settings.padRows && rows[0].cells.length > usual[0].cells.length;
  return isBare && !isPadded ? rows.slice(above.length) : rows;
}

function tableOf(
  all: readonly FirstRow[],
  delimiter: string,
  settings: CsvSettings,
  hints: HeaderHints,
): Table {
  const mayHaveHeader = all.length > 0 && settings.header !== false;
  const skips = settings.onBadRow !== "error";
  const usual = skips ? [...all.slice(0, 1), ...ofCommonestWidth(all.slice(1))] : all;
  if (
    mayHaveHeader &&
    2 * usual.length > all.length + Number(skips) &&
    hasRowNames(usual, delimiter, hints)
  ) {
    const [header, ...others] = usual;
    const rows = [{ ...header, cells: ["", ...header.cells] }, ...others];
    return { delimiter, rows, hasRowNames: true, regularity: 1 };
  }
  const mayHaveTitle = mayHaveHeader && settings.skipRows === undefined;
  const below = mayHaveTitle ? all.slice(titleRows(all, hints, delimiter === settings.usualDelimiter)) : all;
  const rows = skips ? fromFirstGoodRow(below, settings, hints) : below;
  const width = rows.at(0)?.cells.length ?? 0;
  const regularity = width > 1 ? rows.filter((row) => fits(row, rows[0])).length / all.length : 0;
  return {
    delimiter,
    rows: rows.filter((row, index) => index === 0 || hints.isKept(row, rows[0])),
    hasRowNames: false,
    regularity,
  };
}

function findTable(
  { text, start, isWhole }: CsvHead,
  settings: CsvSettings,
  hints: HeaderHints,
): { table: Table; from: number } {
  const bytes = text.toString("latin1");
  const [line = "", named] = DELIMITER_LINE.exec(bytes.slice(start)) ?? [];
  const from = start + line.length;
  const tableBy = (delimiter: string): Table =>
    tableOf(
      firstRows(bytes, from, { ...settings, delimiter }, isWhole, settings.onBadRow !== "error"),
      delimiter,
      settings,
      hints,
    );
  const known = settings.delimiter ?? named;
  // A single column with decimal commas shows no delimiter.
  const usual = settings.decimalSeparator === settings.usualDelimiter ? ";" : settings.usualDelimiter;
  let table = tableBy(known ?? usual);
  if (known === undefined) {
    const others = DELIMITERS.filter((mark) => mark !== settings.quote && bytes.includes(mark, from));
    if (SPACED_NAMES.test(bytes.slice(from))) others.push(" ");
    const tables = others.map((delimiter) => (delimiter === table.delimiter ? table : tableBy(delimiter)));
    const best = Math.max(...tables.map(({ regularity }) => regularity));
    if (best > 0) table = tables.find(({ regularity }) => regularity === best) ?? table;
  }
  return { table, from };
}

/** Takes off the apostrophe that a writer put before a formula. */
function unescapeFormula(name: string): string {
  if (!name.startsWith("'")) return name;
  const text = Buffer.from(name).subarray(0, MiB);
  return withPlanningMemory((machine, arena) => {
    const address = arena.take(text.length);
    machine.bytes(address, text.length).set(text);
    return machine.kernels.isEscapedCsvFormula(address, text.length) ? name.slice(1) : name;
  });
}

/** Finds the delimiter, the header and the columns. `undefined` if the head has no whole row. */
export function detectLayout(
  head: CsvHead,
  settings: CsvSettings,
  knownNames: ReadonlySet<string>,
): Layout | undefined {
  const { header, columns, nullValues, escapeFormulas } = settings;
  const skips = settings.onBadRow !== "error";
  const hints: HeaderHints = {
    nullValues,
    knownNames,
    isKept: (row, first) => !skips || fits(row, first, settings.padRows),
  };
  const { table, from } = findTable(head, settings, hints);
  const { delimiter, rows } = table;
  if (rows.length === 0) return undefined;
  const [first] = rows;
  const { cells } = first;
  if (cells.length > MAX_COLUMNS)
    throw errorInHead(head, first.start, `it has more than ${MAX_COLUMNS} columns.`);
  const verdict = table.hasRowNames ? "names" : judgeFirstRow(rows, hints);
  const isNamed = header ?? (columns ? verdict === "names" : verdict !== "values");
  if (isNamed && first.isBroken) throw errorInHead(head, first.start, unclosedQuoteProblem(settings));

  // Columns at the end with neither a name nor a value are what a trailing delimiter leaves.
  const used = isNamed ? Math.max(...rows.map(widthWithoutEmptyEnd), 1) : cells.length;
  const widest = settings.padRows && !isNamed ? Math.max(...rows.map((row) => row.cells.length)) : 0;
  const fieldCount = columns?.length ?? Math.max(Math.min(used, cells.length), widest);
  if (isNamed && (fieldCount > cells.length || fieldCount < widthWithoutEmptyEnd(first))) {
    throw errorInHead(
      head,
      first.start,
      `the header has ${cells.length} names, but { columns } has ${fieldCount}.`,
    );
  }
  const hasEmptyEnd = (row: FirstRow): boolean => widthWithoutEmptyEnd(row) <= fieldCount;
  const usual = skips || settings.padRows ? ofCommonestWidth(rows.slice(1)) : rows.slice(1);
  const trailing = usual.every((row) => row.cells.length > fieldCount && hasEmptyEnd(row))
    ? (usual[0] ?? first)
    : first;
  const spareFields = Math.max(cells.length, trailing.cells.length, fieldCount) - fieldCount;
  const written = isNamed ? cells.slice(0, fieldCount) : new Array<string>(fieldCount).fill("");
  if (isNamed && !isUtf8(head.text.subarray(first.start, first.end)))
    throw errorInHead(head, first.start, undecodable("utf-8").message);
  return {
    dialect: {
      delimiter,
      quote: settings.quote,
      escape: settings.escape,
      comment: settings.comment,
      keepEmptyRows: settings.keepEmptyRows,
      escapeFormulas,
      fieldCount,
      spareFields,
      isSpaced: isNamed && rows.every((row) => row.isSpaced),
      mayNeverQuote:
        delimiter === "\t" && fieldCount > 1 && !settings.isQuoteGiven && !first.areQuoted.includes(true),
      nullValues,
      padRows: settings.padRows,
      checks: skips ? [] : undefined,
    },
    names: columns ?? uniqueNames(escapeFormulas ? written.map(unescapeFormula) : written),
    skippedBytes: isNamed ? first.end : from,
    verdict: header === undefined && columns === undefined ? verdict : undefined,
    line: lineInHead(head, first.start),
  };
}
