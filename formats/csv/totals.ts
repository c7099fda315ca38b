import {
  DECIMAL_COMMA,
  TALLY_COUNT,
  TALLY_MAGNITUDE,
  TALLY_SUM,
  TALLY_WORDS,
  WORK_TALLIES,
} from "../../kernels/layout/csv.ts";
import { COMMA, DECIMAL_MARKS } from "./evidence.ts";
import type { Fields } from "./fields.ts";

// A last row of totals, which a sum of its column would count a second time.

/** The words that spreadsheets label it with, in their commoner languages. The sums decide, so more do no harm. */
const LABEL =
  /(?<!\p{L})(?:(?:sub|grand)?tota+l[eist]?|totaux|sum(?:m?[ae])?|somm[ae]|soma|(?:ins)?gesamt\p{L}*|overall|all|razem|celkem|toplam|yhteensä|összesen|i alt|итого?|всего)(?!\p{L})|[合总總][計计]|합계/iu;
/** As databases end what they print. Below more columns than one it is a ragged row. */
const ROW_COUNT = /^\(\d+ rows?(?: affected)?\)$/;
const LONGEST_LABEL = 48;
/** What adding floats in another order may come to, as a part of their sum without signs. */
const SUM_ERROR = { whole: 1e-14, fraction: 1e-11 };
const COLUMN_WORDS = DECIMAL_MARKS.length * TALLY_WORDS;

/** A tally for each column and decimal mark, since which mark it has may show only later. */
export type Tallies = Float64Array;

export interface LabelledRow {
  readonly line: number;
  readonly label: string;
}

/** What some rows add up to, and the last of them if it has a label. */
export interface Sums {
  readonly tallies: Tallies;
  readonly last: (LabelledRow & { readonly cells: readonly string[]; readonly tallies: Tallies }) | undefined;
}

export function isRowCount(cell: string): boolean {
  return ROW_COUNT.test(cell);
}

export function isFooterLabel(cell: string): boolean {
  return cell.length <= LONGEST_LABEL && (LABEL.test(cell) || isRowCount(cell));
}

/** Needs no column to have been split. */
export function labelledLastRow(fields: Fields): LabelledRow | undefined {
  if (fields.rows === 0) return undefined;
  const { start, line } = fields.lastRow();
  const { delimiter, quote } = fields.dialect;
  const label =
    LABEL.test(start) || isRowCount(start) ? start.split(delimiter).find(isFooterLabel) : undefined;
  return label === undefined ? undefined : { line: line(), label: label.replaceAll(quote, "").trim() };
}

function tally(fields: Fields, columns: number, firstRow: number): Tallies {
  const { machine, work } = fields;
  const tallies = new Float64Array(columns * COLUMN_WORDS);
  const words = new Float64Array(machine.view.buffer, work + WORK_TALLIES, COLUMN_WORDS);
  for (let column = 0; column < columns; column++) {
    machine.kernels.tallyCsvNumbers(work, fields.tableOf(column), firstRow, fields.rows);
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

/** `undefined` where there is no row. */
export function sumsOf(fields: Fields, columns: number): Sums | undefined {
  if (fields.rows === 0) return undefined;
  const row = fields.rows - 1;
  const labelled = labelledLastRow(fields);
  const last = labelled && {
    cells: Array.from({ length: columns }, (_, column) => fields.textAt(column, row)),
    tallies: tally(fields, columns, row),
    ...labelled,
  };
  return { tallies: tally(fields, columns, 0), last };
}

export function addSums(earlier: Sums | undefined, later: Sums | undefined): Sums | undefined {
  if (!earlier || !later) return earlier ?? later;
  return { tallies: later.tallies.map((word, index) => word + earlier.tallies[index]), last: later.last };
}

/** The last row, if it has a label and its numbers are the sums of those above, as far as it prints them. */
export function rowOfTotals({ tallies, last }: Sums): LabelledRow | undefined {
  if (last === undefined) return undefined;
  // Above a grand total, each number may be counted again in a subtotal.
  const times = /grand/i.test(last.label) ? [1, 2] : [1];
  const verdicts = last.cells.map((cell, column) =>
    DECIMAL_MARKS.flatMap((mark) => {
      const at = column * COLUMN_WORDS + mark * TALLY_WORDS;
      if (last.tallies[at + TALLY_COUNT] === 0 || tallies[at + TALLY_COUNT] < 2) return [];
      const value = last.tallies[at + TALLY_SUM];
      const places = (mark === COMMA ? /,(\d+)/ : /\.(\d+)/).exec(cell)?.[1].length ?? 0;
      const magnitude = tallies[at + TALLY_MAGNITUDE];
      const slack =
        places === 0 ? magnitude * SUM_ERROR.whole : magnitude * SUM_ERROR.fraction + 10 ** -places / 2;
      return times.some((count) => Math.abs((tallies[at + TALLY_SUM] - value) / count - value) <= slack);
    }),
  );
  const numbers = verdicts.filter((byMark) => byMark.length > 0);
  return numbers.length > 0 && numbers.every((byMark) => byMark.includes(true)) ? last : undefined;
}
