import { type FirstRow, filledCells, widthWithoutEmptyEnd } from "./first-rows.ts";
import { type HeaderHints, hasYearsForNames, isKnownName, isValue, judgeFirstRow } from "./header.ts";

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
