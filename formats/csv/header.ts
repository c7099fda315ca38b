import { type FirstRow, filledCells, widthWithoutEmptyEnd } from "./first-rows.ts";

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

export function isKnownName(cell: string, { knownNames }: HeaderHints): boolean {
  return knownNames.has(cell.toLowerCase());
}

/** As in `country,2024,2025` or `country,2020,2010,2000`. */
export function hasYearsForNames({ cells }: FirstRow, below: readonly FirstRow[]): boolean {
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
