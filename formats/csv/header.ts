import { type FirstRow, filledCells } from "./first-rows.ts";

const NUMBER = /^[-+]?[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?$/i;
const DATE = /^(?:\d{1,4}[-/. ](?:\d{1,2}|[a-z]{3,9})[-/. ]|[a-z]{3,9} \d{1,2}, )\d{1,4}(?:[ T]\d.*)?$/i;
const WORD_VALUE = /^(?:true|false)$/i;
const NO_VALUE = /^(?:|nan|-?inf(?:inity)?)$/i;
const YEAR = /^(?:19|20)\d\d$/;

export interface HeaderHints {
  readonly nullValues: readonly string[];
  /** From the options, and from the inputs before this one. */
  readonly knownNames: ReadonlySet<string>;
}

export function isValue(cell: string): boolean {
  return NUMBER.test(cell) || DATE.test(cell) || WORD_VALUE.test(cell);
}

/** As in `country,2024,2025`. */
export function hasYearsForNames({ cells }: FirstRow, below: readonly FirstRow[]): boolean {
  const place = cells.findIndex(isValue);
  if (below.every((row) => YEAR.test(row.cells[place]))) return false;
  const values = cells.filter(isValue);
  return (
    values.length > 1 &&
    values.every((cell, index) => YEAR.test(cell) && Number(cell) === Number(values[0]) + index)
  );
}

/** What the first of these rows is. Text above text could be either. */
export function judgeFirstRow(
  [first, ...others]: readonly FirstRow[],
  hints: HeaderHints,
): "names" | "values" | "either" {
  const isFilled = (cell = ""): boolean => !NO_VALUE.test(cell) && !hints.nullValues.includes(cell);
  const known = first.cells.filter((cell) => hints.knownNames.has(cell)).length;
  if (known > 0 && known >= Math.min(filledCells(first), hints.knownNames.size)) return "names";
  if (hasYearsForNames(first, others)) return "names";
  let hasValues = false;
  for (const [place, cell] of first.cells.entries()) {
    const below = others.map(({ cells }) => cells[place]).filter(isFilled);
    if (!isFilled(cell) || !below.every(isValue)) continue;
    if (isValue(cell)) hasValues = true;
    else if (below.length > 0) return "names";
  }
  return hasValues ? "values" : "either";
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
