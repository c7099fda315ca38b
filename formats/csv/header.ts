// Tells from an input's first rows which are a title, which is the header, and what the columns are called.

import { MAX_COLUMNS } from "../../columns/types.ts";
import type { CsvSyntax } from "./settings.ts";

/** A row that is looked at to find an input's layout. */
export interface FirstRow {
  /** Without their quotes, or else without the spaces around them. */
  readonly cells: readonly string[];
  readonly areQuoted: readonly boolean[];
  /** Positions in bytes. */
  readonly start: number;
  readonly end: number;
  /** It has a quote that is not closed, or text after one that is. */
  readonly isBroken: boolean;
  /** It begins with a `#` that is not within quotes. */
  readonly isComment: boolean;
  /** A space follows each delimiter. Below the first row, a quoted or empty field need not have one. */
  readonly isSpaced: boolean;
}

const MOST_ROWS = 128;

function filledCells({ cells }: FirstRow): number {
  return cells.filter((cell) => cell !== "").length;
}

export function widthWithoutEmptyEnd({ cells }: FirstRow): number {
  return cells.findLastIndex((cell) => cell !== "") + 1;
}

/** As a regular expression has them, a character for each byte. */
function patternOf(text: string): string {
  return Buffer.from(text).toString("hex").replace(/../g, "\\x$&");
}

/** Gives what a field has within quotes, or else all of it, and what ends it. */
function fieldPattern(syntax: CsvSyntax): RegExp {
  const [mark, quote, other] = [syntax.delimiter, syntax.quote, syntax.escape].map(patternOf);
  const padding = syntax.delimiter === " " ? "" : " *";
  const run = `[^${quote}${other}]*`;
  const pair = other === quote ? quote + quote : `(?:${quote}${quote}|${other}[^])`;
  const quoted =
    quote === "" ? "(?!)()" : `${padding}${quote}(${run}(?:${pair}${run}){0,65536})${quote}${padding}`;
  return new RegExp(`(?:${quoted}|([^${mark}\\r\\n]*))(${mark}|\\r\\n?|\\n|$)`, "y");
}

/**
 * Splits as the kernels do, but takes rows of any width, and leaves out blank lines.
 *
 * @param text a character for each byte of UTF-8
 */
export function firstRows(
  text: string,
  from: number,
  syntax: CsvSyntax,
  isWhole: boolean,
  skipsBroken = false,
): FirstRow[] {
  const { delimiter, quote, comment } = syntax;
  const field = fieldPattern(syntax);
  const [quoteMark, escapeMark] = [quote, syntax.escape].map(patternOf);
  const escaped = new RegExp(
    `${quoteMark}(?=${quoteMark})([^])|${escapeMark}([${quoteMark}${escapeMark}])`,
    "g",
  );
  const spaces = [" ", "\t"].filter((space) => space !== delimiter).join("");
  const blank = `[${patternOf(syntax.keepEmptyRows ? spaces : spaces + delimiter)}]*`;
  const commented = comment === undefined ? "" : `${patternOf(comment)}[^\\r\\n]*|`;
  const passedOver = new RegExp(`(?:${commented}${blank})(?:\\r\\n?|\\n|$)`, "y");
  const rows: FirstRow[] = [];
  field.lastIndex = from;
  while (rows.length < MOST_ROWS && field.lastIndex < text.length) {
    const start = field.lastIndex;
    passedOver.lastIndex = start;
    if (passedOver.test(text)) {
      field.lastIndex = passedOver.lastIndex;
      continue;
    }
    const cells: string[] = [];
    const areQuoted: boolean[] = [];
    let isBroken = false;
    let isSpaced = true;
    let ending = delimiter;
    while (ending === delimiter && cells.length <= MAX_COLUMNS) {
      const next = text.charAt(field.lastIndex);
      isSpaced &&=
        cells.length === 0 || next === " " || (rows.length > 0 && `${quote}\r\n${delimiter}`.includes(next));
      const [, quoted, plain = "", after] = field.exec(text) as (string | undefined)[];
      const cell = Buffer.from(quoted?.replace(escaped, "$1$2") ?? plain, "latin1").toString();
      cells.push(quoted === undefined ? cell.trim() : cell);
      areQuoted.push(quoted !== undefined);
      isBroken ||= plain[0] === quote && (delimiter !== "\t" || !plain.includes(quote, 1));
      ending = after ?? "";
    }
    const end = field.lastIndex;
    const isCut = (end === text.length && ending !== "\n") || (isBroken && rows.length > 0 && !skipsBroken);
    if (isCut && !isWhole) break;
    rows.push({ cells, areQuoted, start, end, isBroken, isComment: text[start] === "#", isSpaced });
  }
  return rows;
}

const NUMBER = /^[-+]?[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?$/i;
const DATE = /^(?:\d{1,4}[-/. ](?:\d{1,2}|[a-z]{3,9})[-/. ]|[a-z]{3,9} \d{1,2}, )\d{1,4}(?:[ T]\d.*)?$/i;
const WORD_VALUE = /^(?:true|false)$/i;
/** What stands among numbers without being one. */
const NO_VALUE = /^(?:|nan|-?inf(?:inity)?|#?n\/a|na|null|none|\\n|-)$/i;
const YEAR = /^(?:19|20)\d\d$/;

export interface HeaderHints {
  readonly nullValues: readonly string[];
  /** From the options, and from the inputs before this one, in lower case. */
  readonly knownNames: ReadonlySet<string>;
  /** Whether a row would be read below that header, and not be skipped. */
  isKept(row: FirstRow, header: FirstRow): boolean;
}

/**
 * What a first row is. Text above text is `"text"`, which is usually names. It is `"gaps"` where it also has nothing
 * above a column of values, as `ann,,oslo` and `name,,city` both may.
 */
export type Verdict = "names" | "values" | "text" | "gaps";

export function isDate(cell: string): boolean {
  return DATE.test(cell);
}

export function isValue(cell: string): boolean {
  return NUMBER.test(cell) || isDate(cell) || WORD_VALUE.test(cell);
}

function isKnownName(cell: string, { knownNames }: HeaderHints): boolean {
  return knownNames.has(cell.toLowerCase());
}

/** As in `country,2024,2025` or `country,2020,2010,2000`. */
function hasYearsForNames({ cells }: FirstRow, below: readonly FirstRow[]): boolean {
  const place = cells.findIndex(isValue);
  if (below.every((row) => YEAR.test(row.cells[place]))) return false;
  const years = cells.filter(isValue);
  if (years.length < 2 || !years.every((cell) => YEAR.test(cell))) return false;
  const steps = years.slice(1).map((year, index) => Number(year) - Number(years[index]));
  const isInOrder = steps.every((step) => step * steps[0] > 0);
  const isUnlikeBelow = years.length > 2 && !below.some((row) => YEAR.test(row.cells[place]));
  return isInOrder && (isUnlikeBelow || steps.every((step) => Math.abs(step) === 1));
}

/** As pandas and R write the index of a table, with no name. */
function beginsWithIndex(first: FirstRow, [second]: readonly FirstRow[]): boolean {
  return first.cells[0] === "" && (first.areQuoted[0] || /^[01]$/.test(second.cells[0]));
}

/** A number is like any value, since 0 may stand for a missing one. */
function isUnlike(cell: string, values: readonly string[]): boolean {
  const isKind = [isDate, (other: string) => WORD_VALUE.test(other)].find((test) => test(cell));
  return isKind ? !values.some(isKind) : !isValue(cell);
}

export function judgeFirstRow([first, ...rest]: readonly FirstRow[], hints: HeaderHints): Verdict {
  const others = rest.filter((row) => hints.isKept(row, first));
  const isFilled = (cell = ""): boolean => !NO_VALUE.test(cell) && !hints.nullValues.includes(cell);
  const known = first.cells.filter((cell) => isKnownName(cell, hints)).length;
  if (known > 0 && known >= Math.min(filledCells(first), hints.knownNames.size)) return "names";
  if (hasYearsForNames(first, others)) return "names";
  let hasValues = false;
  let hasGaps = false;
  for (const [place, cell] of first.cells.entries()) {
    const below = others.map(({ cells }) => cells[place]).filter(isFilled);
    if (!below.every(isValue)) continue;
    if (!isFilled(cell)) hasGaps ||= below.length > 0 && !(place === 0 && beginsWithIndex(first, others));
    else if (below.length > 0 && isUnlike(cell, below)) return "names";
    else hasValues ||= isValue(cell);
  }
  return hasValues ? "values" : hasGaps ? "gaps" : "text";
}

/** R's `write.table` begins each row with its name, and leaves that column out of the header. */
export function hasRowNames(
  [header, ...rows]: readonly FirstRow[],
  delimiter: string,
  hints: HeaderHints,
): boolean {
  const width = header.cells.length + 1;
  const names = rows.map(({ cells }) => cells[0]);
  const hasShape =
    rows.every(({ cells }) => cells.length === width) &&
    rows.some((row) => widthWithoutEmptyEnd(row) === width) &&
    new Set(names).size === rows.length;
  if (!hasShape || header.cells.some((cell, place) => isValue(cell) && !header.areQuoted[place]))
    return false;
  const isCounted = names.every((name, index) => name === String(index + 1));
  const verdict = judgeFirstRow(rows, hints);
  if (!header.areQuoted.every(Boolean) || !rows.every(({ areQuoted }) => areQuoted[0])) {
    // Without quotes it takes more, since a header that lacks its last name looks the same.
    const isMatrix = rows.every(({ cells }) =>
      cells.every((cell, place) => isValue(cell) === place > 0 || cell === "NA"),
    );
    return " \t".includes(delimiter) && width > 2 && rows.length > 1 && (isCounted || isMatrix);
  }
  const quotesValues = rows.some(({ cells, areQuoted }) =>
    cells.some((cell, place) => place > 0 && areQuoted[place] && NUMBER.test(cell)),
  );
  return isCounted || (!quotesValues && (verdict === "values" || (verdict !== "names" && width > 2)));
}

/** An empty name becomes `column` and its place from 0. A repeated one gets `_1`, `_2` and so on. */
export function uniqueNames(cells: readonly string[]): string[] {
  const written = new Set(cells);
  const taken = new Set<string>();
  const suffixes = new Map<string, number>();
  return cells.map((cell, place) => {
    const stem = cell || `column${place}`;
    let name = stem;
    while (taken.has(name) || (name !== cell && written.has(name))) {
      suffixes.set(stem, (suffixes.get(stem) ?? 0) + 1);
      name = `${stem}_${suffixes.get(stem)}`;
    }
    taken.add(name);
    return name;
  });
}

/** How many rows above the header are taken for a title. */
const MOST_TITLE_ROWS = 32;

export function commonestWidth(rows: readonly FirstRow[]): number {
  const widths = rows.map(({ cells }) => cells.length);
  const count = (width: number): number => widths.filter((other) => other === width).length;
  return widths.reduce((best, width) => (count(width) >= count(best) ? width : best));
}

/** As a spreadsheet writes cells that are merged across several columns, above the names of those. */
function isGroupRow([groups, ...others]: readonly FirstRow[], hints: HeaderHints): boolean {
  const width = groups.cells.length;
  if (others.length === 0 || 2 * filledCells(groups) > width || filledCells(others[0]) !== width)
    return false;
  return !others[0].cells.some(isValue) && judgeFirstRow(others, hints) === "names";
}

/** Comments may hold delimiters. But so does a header such as `#id,name` or `# of items,name`. */
function commentRows(rows: readonly FirstRow[], hints: HeaderHints): number {
  const count = rows.findIndex(({ isComment }) => !isComment);
  if (count <= 0) return 0;
  const [last, header] = rows.slice(count - 1);
  const verdict = judgeFirstRow(rows.slice(count), hints);
  const isNamed = verdict === "names" && !header.cells.some(isValue) && filledCells(header) > 1;
  return isNamed && /^#+ (?!of )/.test(last.cells[0]) ? count : 0;
}

/** Whether the rows above are labels with their values, as on a bank statement, and a table follows. */
function isSummary(above: readonly FirstRow[], table: readonly FirstRow[], hints: HeaderHints): boolean {
  const [header, ...rest] = table;
  const rows = rest.filter((row) => hints.isKept(row, header));
  const width = widthWithoutEmptyEnd(header);
  const isApart = above[above.length - 1].end < header.start;
  // With no empty line between them, only values below the labels show that a table has begun.
  if (!isApart && !(rows.length > 0 && rows.every(({ cells }) => isValue(cells[0])))) return false;
  const isHeader = width > 1 && (!header.cells.some(isValue) || hasYearsForNames(header, rows));
  if (!isHeader || (rows.length > 0 && commonestWidth(rows) < width)) return false;
  const firstPair = above.find((row) => filledCells(row) > 1);
  if (firstPair === undefined) return false;
  const isNamed = judgeFirstRow(table, hints) === "names";
  const hasNoHeader = firstPair.cells.some((cell) => isValue(cell) || cell.endsWith(":"));
  const widest = Math.max(...above.map(widthWithoutEmptyEnd));
  if (widest >= width) return isApart && isNamed && hasNoHeader;
  if (!isApart) return isNamed && hasNoHeader;
  return hasNoHeader || (isNamed && (widest === 2 || judgeFirstRow(above, hints) !== "names"));
}

function summaryRows(rows: readonly FirstRow[], hints: HeaderHints): number {
  for (let count = 1; count < rows.length && !isValue(rows[count - 1].cells[0]); count++)
    if (isSummary(rows.slice(0, count), rows.slice(count), hints)) return count;
  return 0;
}

/** How many rows stand above the table. They are passed over only on good signs that a header follows them. */
export function titleRows(rows: readonly FirstRow[], hints: HeaderHints, isUsualDelimiter: boolean): number {
  const preamble = commentRows(rows, hints) || summaryRows(rows, hints);
  if (preamble > 0) return preamble;
  const width = commonestWidth(rows);
  const fillsTable = (row: FirstRow): boolean => row.cells.length >= width - 1 && filledCells(row) > 1;
  const hasTrailing = rows.every(({ cells }) => cells.length !== width || cells.at(-1) === "");
  const isFullWidth = (row: FirstRow): boolean =>
    fillsTable(row) && (row.cells.length >= width || width > 3 || hasTrailing);
  const count = rows.slice(0, MOST_TITLE_ROWS + 1).findIndex(isFullWidth);
  if (count <= 0) return Number(isGroupRow(rows, hints));
  const title = rows.slice(0, count);
  const [above, header] = rows.slice(count - 1);
  const verdict = judgeFirstRow(rows.slice(count), hints);
  if (verdict === "values" || title.some(({ cells }) => cells.some((cell) => isKnownName(cell, hints))))
    return 0;
  const isApart = above.end < header.start || filledCells(above) === 0;
  if (title.every(({ cells }) => cells[0].startsWith("#"))) return count;
  // It is then a row of a single column that happens to hold a delimiter.
  if (width === 1 && (count === rows.length - 1 || commonestWidth(rows.slice(count + 1)) === 1)) return 0;
  const isProse = title.every((row) => filledCells(row) <= 1);
  // A first row of the table's width may be a header that lacks some names, such as that of an index.
  const mayBeNames = verdict !== "names" || header.cells.some(isValue) || title[0].cells.at(-1) !== "";
  if (title[0].cells.length === width && !isApart && mayBeNames) return 0;
  // A narrower one may be a header above ragged rows.
  const isData = header.cells.some(isValue) && !hasYearsForNames(header, rows.slice(count + 1));
  if (isData && !isApart && !isProse) return 0;
  if (verdict === "names") return isApart || isProse || count === 1 ? count : 0;
  return isProse && (isApart || (isUsualDelimiter && width > 2)) ? count : 0;
}
