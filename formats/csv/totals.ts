// Finds a row of totals, which a sum of its column would count a second time. It is the last but for notes. A file
// is added up only once that row proves to have a label such as Total; a one-shot stream is added up as it passes.

import { readColumn } from "../../columns/batch.ts";
import type { DataType } from "../../columns/types.ts";
import {
  DECIMAL_COMMA,
  TALLY_COUNT,
  TALLY_MAGNITUDE,
  TALLY_SUM,
  TALLY_WORDS,
  WORK_TALLIES,
} from "../../kernels/layout/text.ts";
import { COMMA, DECIMAL_MARKS } from "./evidence.ts";
import type { Fields } from "./fields.ts";
import { firstRows } from "./header.ts";

/** The words that spreadsheets label it with, in their commoner languages. The sums decide, so more do no harm. */
const LABEL =
  /(?<!\p{L})(?:(?:sub|grand)?tota+l[eist]?|totaux|sum(?:m?[ae])?|somm[ae]|soma|(?:ins)?gesamt\p{L}*|overall|all|razem|celkem|toplam|yhteensä|összesen|i alt|итого?|всего)(?!\p{L})|[合总總][計计]|합계/iu;
/** As databases end what they print. Below more columns than one it is a ragged row. */
const ROW_COUNT = /^\(\d+ rows?(?: affected)?\)$/;
/** The label of a note that has numbers. */
const STATISTIC = /^(?:average|avg|mean|median|min(?:imum)?|max(?:imum)?|count)\W*$/i;
const NUMBER = /^[-+\u2212]?[.,]?\d[\d.,'\s]*(?:e[-+]?\d+)?$/i;
const LONGEST_LABEL = 48;
const MOST_NOTES = 8;
/** What adding floats in another order may come to, as a part of their sum without signs. */
const SUM_ERROR = { whole: 1e-14, fraction: 1e-11 };
/** The most that rounding its terms is taken to have moved a sum, as a part of it. */
const MOST_ROUNDING = 0.02;
const COLUMN_WORDS = DECIMAL_MARKS.length * TALLY_WORDS;

/** A tally for each column and decimal mark, since which mark it has may show only later. */
export type Tallies = Float64Array;

export interface LabelledRow {
  readonly line: number;
  readonly label: string;
  readonly cells: readonly string[];
  readonly own: Tallies;
  readonly above: Tallies;
}

/** What some rows add up to, and how they end. */
export interface Sums {
  readonly tallies: Tallies;
  /** Unset where all the rows are notes. */
  readonly table: { readonly last: LabelledRow | undefined } | undefined;
  /** How many rows follow the table, and the line of the last. */
  readonly notes: number;
  readonly lastLine: number;
}

export function isRowCount(cell: string): boolean {
  return ROW_COUNT.test(cell);
}

export function isFooterLabel(cell: string): boolean {
  return cell.length <= LONGEST_LABEL && (LABEL.test(cell) || isRowCount(cell));
}

function hasNumbers(cells: readonly string[]): boolean {
  return cells.some((cell) => NUMBER.test(cell));
}

/** Steps back over the notes, to the table's last row and its label. `cells` is unset if no such row comes. */
export function findEnding(lastToFirst: Iterable<readonly string[]>): {
  notes: number;
  cells?: readonly string[];
  label?: string | undefined;
} {
  let notes = 0;
  for (const cells of lastToFirst) {
    if (notes > MOST_NOTES) return { notes, cells };
    if (cells.length === 1 ? isRowCount(cells[0]) : hasNumbers(cells)) {
      const label = cells.find(isFooterLabel);
      if (label !== undefined || !cells.some((cell) => STATISTIC.test(cell))) return { notes, cells, label };
    }
    notes++;
  }
  return { notes };
}

function* cellsOfLines(fields: Fields): Generator<readonly string[]> {
  for (const line of fields.linesFromLast())
    for (const { cells } of firstRows(line, 0, fields.dialect, true)) yield cells;
}

/** Whether the rows are worth adding up. Needs no column to have been split. Unset where all are notes. */
export function mayEndInTotals(fields: Fields): boolean | undefined {
  const { cells, label } = findEnding(cellsOfLines(fields));
  return cells && label !== undefined;
}

/** What has been made of all the rows, for the first of the columns. */
interface Converted {
  readonly batch: number;
  readonly columns: readonly { readonly type: DataType }[];
}

function isWideNumber(type: DataType): boolean {
  return (type.kind === "float" || (type.kind === "int" && type.signed)) && type.bits === 64;
}

function tally(
  fields: Fields,
  columns: number,
  firstRow: number,
  endRow: number,
  converted?: Converted,
): Tallies {
  const { machine, work } = fields;
  const tallies = new Float64Array(columns * COLUMN_WORDS);
  const words = new Float64Array(machine.view.buffer, work + WORK_TALLIES, COLUMN_WORDS);
  for (let column = 0; column < columns; column++) {
    const type = converted?.columns[column]?.type;
    if (type?.kind === "date" || type?.kind === "timestamp") continue;
    // Numbers cost far less to add up than to parse again.
    if (converted && type && isWideNumber(type)) {
      const { validity, values } = readColumn(machine, converted.batch, column);
      machine.kernels.tallyCsvValues(work, validity, values, endRow, type.kind === "float");
    } else machine.kernels.tallyCsvNumbers(work, fields.tableOf(column), firstRow, endRow);
    for (const row of fields.undecidedRows()) {
      // A number with so many digits is well formed under one mark, or the same under both.
      const text = fields.textAt(column, row);
      const marks = DECIMAL_MARKS.filter(
        (mark) =>
          text.lastIndexOf(mark === COMMA ? "." : ",") <= text.lastIndexOf(mark === COMMA ? "," : "."),
      );
      for (const mark of marks) {
        const value = Number(fields.numberAt(column, row, mark * DECIMAL_COMMA));
        words[mark * TALLY_WORDS + TALLY_COUNT]++;
        words[mark * TALLY_WORDS + TALLY_SUM] += value;
        words[mark * TALLY_WORDS + TALLY_MAGNITUDE] += Math.abs(value);
      }
    }
    tallies.set(words, column * COLUMN_WORDS);
  }
  return tallies;
}

function* cellsOfRows(fields: Fields, columns: number): Generator<readonly string[]> {
  for (let row = fields.rows - 1; row >= 0; row--)
    yield Array.from({ length: columns }, (_, column) => fields.textAt(column, row).trim());
}

/** `undefined` where there is no row. */
export function sumsOf(fields: Fields, columns: number, converted?: Converted): Sums | undefined {
  const { rows } = fields;
  if (rows === 0) return undefined;
  const { notes, cells, label } = findEnding(cellsOfRows(fields, columns));
  const row = rows - 1 - notes;
  const last =
    cells && label !== undefined
      ? {
          line: fields.lineOf(0, row),
          label,
          cells,
          own: tally(fields, columns, row, row + 1),
          above: tally(fields, columns, 0, row),
        }
      : undefined;
  const lastLine = fields.lineOf(columns - 1, rows - 1);
  return { tallies: tally(fields, columns, 0, rows, converted), table: cells && { last }, notes, lastLine };
}

export function addSums(earlier: Sums | undefined, later: Sums | undefined): Sums | undefined {
  if (!earlier || !later) return earlier ?? later;
  const withEarlier = (tallies: Tallies): Tallies =>
    tallies.map((word, index) => word + earlier.tallies[index]);
  const both = { ...later, tallies: withEarlier(later.tallies) };
  if (!later.table) return { ...both, table: earlier.table, notes: earlier.notes + later.notes };
  const { last } = later.table;
  return { ...both, table: { last: last && { ...last, above: withEarlier(last.above) } } };
}

/** What a cell is of the numbers above it, as far as it prints them. Unset unless both are numbers under this mark. */
function judgeCell(
  { label, cells, own, above }: LabelledRow,
  column: number,
  mark: number,
): "sum" | "mean" | "other" | undefined {
  const at = column * COLUMN_WORDS + mark * TALLY_WORDS;
  const [count, sum, value] = [above[at + TALLY_COUNT], above[at + TALLY_SUM], own[at + TALLY_SUM]];
  if (own[at + TALLY_COUNT] === 0 || count === 0) return undefined;
  const places = (mark === COMMA ? /,(\d+)/ : /\.(\d+)/).exec(cells[column])?.[1].length ?? 0;
  const unit = 10 ** -places;
  const magnitude = above[at + TALLY_MAGNITUDE] + Math.abs(value);
  // A spreadsheet adds its numbers up before it rounds each for show.
  const rounding = Math.max(unit / 2, Math.min(unit * Math.sqrt(count), Math.abs(value) * MOST_ROUNDING));
  const slack = places === 0 ? magnitude * SUM_ERROR.whole : magnitude * SUM_ERROR.fraction + rounding;
  // Above a grand total, each number may be counted again in a subtotal.
  const times = /grand/i.test(label) ? [1, 2] : [1];
  if (times.some((each) => Math.abs(sum / each - value) <= slack)) return "sum";
  return Math.abs(sum / count - value) <= unit / 2 + slack ? "mean" : "other";
}

/** The table's last row, if it has a label and few notes follow. */
export function labelledRow({ table, notes }: Sums): LabelledRow | undefined {
  return notes > MOST_NOTES ? undefined : table?.last;
}

/** Whether its numbers are the sums of those above. Some may be their means. */
export function hasTotals(row: LabelledRow): boolean {
  const numbers = row.cells
    .map((_, column) => DECIMAL_MARKS.flatMap((mark) => judgeCell(row, column, mark) ?? []))
    .filter((byMark) => byMark.length > 0);
  return numbers.flat().includes("sum") && numbers.every((byMark) => byMark.some((is) => is !== "other"));
}
