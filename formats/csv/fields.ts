// Splits a chunk's rows into fields, and says what is wrong with a row that does not split.

import type { SpillwayError } from "../../errors/spillway-error.ts";
import {
  DECIMAL_COMMA,
  EVIDENCE_WORDS,
  FIELD_LENGTH,
  FIELD_SIZE,
  FIELD_START,
  LAST_STRUCK,
  LENGTH_MASK,
  NOT_FLOAT,
  NOT_NUMBER,
  NUMBER_FLAGS,
  QUOTED,
  RAGGED,
  ROWS_IN_QUOTES,
  SPLIT,
  UNCLOSED_QUOTE,
  WORK_EVIDENCE,
  WORK_FAULT,
  WORK_LAST_ROW,
  WORK_ROWS,
  WORK_SIZE,
  WORK_STOP,
  WORK_TEXT,
  WORK_UNDECIDED,
} from "../../kernels/layout/text.ts";
import { Arena, pieceSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { errorAtLine, SKIP_REMEDY } from "../text/bad-rows.ts";
import { isLineEnd, lineAt, type TextChunk } from "../text/chunk.ts";
import { readFloat } from "../text/floats.ts";
import { addEvidence, DECIMAL_MARKS, type Evidence } from "./evidence.ts";
import { type CsvDialect, type CsvSyntax, rulesOf } from "./settings.ts";

// What is wrong with a row that does not split, and the options that may mend it.

const USUAL_COMMENT = /^(?:#|\/\/|--|%)/;
const BACKSLASH_REMEDY = 'pass { escape: "\\\\" } if a backslash escapes it';

const ROWS_IN_QUOTES_PROBLEM = `a quote is closed only on a later line, and each of those lines would be a whole row. If quotes are only text, pass { quote: "" }. If it is one field, pass { quote: '"' }.`;

function quoteRemedy({ quote, escape: escapeMark }: Pick<CsvSyntax, "quote" | "escape">): string {
  const other = escapeMark === quote ? `, or ${BACKSLASH_REMEDY}` : "";
  return `Write a quote within a field as ${escapeMark}${quote}${other}. If quotes are only text, pass { quote: "" }.`;
}

export function unclosedQuoteProblem(syntax: Pick<CsvSyntax, "quote" | "escape">): string {
  return `a quote is never closed. ${quoteRemedy(syntax)}`;
}

function textAfterQuoteProblem(syntax: CsvSyntax): string {
  return `a quoted field is not closed, or text follows its closing quote. ${quoteRemedy(syntax)}`;
}

export function raggedReason(fields: number, fieldCount: number): string {
  return `the row has ${fields} ${fields === 1 ? "field" : "fields"}, not ${fieldCount}`;
}

/** @param start the first characters of the row */
function raggedRowProblem(dialect: CsvDialect, fields: number, start: string): string {
  const { delimiter, quote, fieldCount } = dialect;
  const [comment] = USUAL_COMMENT.exec(start) ?? [];
  const hasOtherQuotes = quote !== "'" && `${delimiter}${start}`.includes(`${delimiter}'`);
  return [
    `${raggedReason(fields, fieldCount)}.`,
    `Quote any field that holds ${JSON.stringify(delimiter)}, or pass { delimiter } if that is not what parts them.`,
    "Lines below or above the table are passed over with { footerRows } or { skipRows }.",
    comment && `If it is a comment, pass { comment: "${comment}" }.`,
    quote !== "" && start.includes(quote) && quoteRemedy(dialect),
    hasOtherQuotes && `If apostrophes enclose its fields, pass { quote: "'" }.`,
    fields < fieldCount && "To fill short rows with nulls, pass { padRows: true }.",
    SKIP_REMEDY,
  ]
    .filter(Boolean)
    .join(" ");
}

const ADDRESS_BYTES = 4;
/** Each row may have a place in the list of undecided floats. */
const LIST_ENTRY_BYTES = 4;
/** How much of a row is looked at for a label, or for what is wrong with it. */
const GLANCE_BYTES = 1024;

function fixedBytes(fieldCount: number): number {
  return pieceSize(fieldCount * ADDRESS_BYTES) + pieceSize(WORK_SIZE) + pieceSize(1);
}

function rowBytes(columnCount: number): number {
  return columnCount * FIELD_SIZE + LIST_ENTRY_BYTES;
}

/** Scratch for at least one row, and for about `tableBytes` of tables. */
export function fieldScratchBytes(fieldCount: number, columnCount: number, tableBytes: number): number {
  return fixedBytes(fieldCount) + Math.max(rowBytes(columnCount), tableBytes);
}

export function rowsInScratch(fieldCount: number, columnCount: number, scratchBytes: number): number {
  return Math.floor((scratchBytes - fixedBytes(fieldCount)) / rowBytes(columnCount));
}

/** The fields of a chunk's first rows, in a table for each wanted column. */
export class Fields {
  readonly machine: Machine;
  readonly dialect: CsvDialect;
  readonly marks: ReturnType<typeof rulesOf>;
  readonly work: number;
  rows = 0;
  /** What those rows take of the text. */
  bytes = 0;

  readonly #chunk: TextChunk;
  readonly #places: readonly number[];
  readonly #tableList: number;
  readonly #tables: number;
  readonly #capacity: number;
  #firstRow = 0;

  /** @param places where in a row each wanted column is; -1 for one that this input lacks */
  constructor(machine: Machine, chunk: TextChunk, dialect: CsvDialect, places: readonly number[]) {
    const arena = new Arena(chunk.scratch);
    this.machine = machine;
    this.#chunk = chunk;
    this.dialect = dialect;
    this.marks = rulesOf(dialect);
    this.#places = places;
    this.#capacity = Math.min(
      chunk.maxRows,
      rowsInScratch(dialect.fieldCount, places.length, chunk.scratch.size),
    );
    this.#tableList = arena.take(dialect.fieldCount * ADDRESS_BYTES);
    this.work = arena.take(WORK_SIZE + this.#capacity * LIST_ENTRY_BYTES);
    this.#tables = arena.next;
    machine.kernels.fillBytes(this.#tableList, 0, dialect.fieldCount * ADDRESS_BYTES);
    for (const [column, place] of places.entries()) {
      if (place >= 0) machine.setU32(this.#tableList + place * ADDRESS_BYTES, this.tableOf(column));
    }
    this.split(this.#capacity);
  }

  tableOf(column: number): number {
    return this.#tables + (column * this.#capacity + this.#firstRow) * FIELD_SIZE;
  }

  /** From now on it shows only these of the rows that were split. */
  narrow(firstRow: number, rows: number): void {
    [this.#firstRow, this.rows] = [firstRow, rows];
  }

  addressOf(column: number, row: number): number {
    return this.machine.getU32(this.tableOf(column) + row * FIELD_SIZE + FIELD_START);
  }

  /** Stops before a malformed row, which is an error once it comes first. */
  split(maxRows: number): void {
    const { machine, work } = this;
    const { address, size } = this.#chunk.text;
    const { keepEmptyRows, spareFields, isSpaced, nullValues } = this.dialect;
    const status = machine.kernels.splitCsvRows(
      work,
      address,
      size,
      ...this.marks,
      keepEmptyRows,
      spareFields,
      this.#tableList,
      maxRows,
    );
    this.rows = machine.getU32(work + WORK_ROWS);
    this.bytes = machine.getU32(work + WORK_STOP) - address;
    if (status !== SPLIT && this.rows === 0) throw this.#malformed(status);
    for (const [column, place] of this.#places.entries()) {
      if (place < 0) machine.kernels.fillBytes(this.tableOf(column), 0, this.rows * FIELD_SIZE);
      if (place > 0 && isSpaced) machine.kernels.dropCsvSpaces(this.tableOf(column), this.rows);
    }
    for (const text of nullValues.map((value) => Buffer.from(value))) {
      machine.bytes(work + WORK_TEXT, text.length).set(text);
      for (const column of this.#places.keys()) {
        machine.kernels.nullCsvFields(this.tableOf(column), this.rows, work + WORK_TEXT, text.length);
      }
    }
  }

  textAt(column: number, row: number): string {
    const field = this.tableOf(column) + row * FIELD_SIZE;
    const length = this.machine.getU32(field + FIELD_LENGTH) & LENGTH_MASK;
    return Buffer.from(this.machine.view.buffer, this.machine.getU32(field + FIELD_START), length).toString();
  }

  isQuotedAt(column: number, row: number): boolean {
    return (this.machine.getU32(this.tableOf(column) + row * FIELD_SIZE + FIELD_LENGTH) & QUOTED) !== 0;
  }

  lineOf(column: number, row: number): number {
    return this.#lineAt(this.addressOf(column, row));
  }

  /** The last row and then the lines above it, with a character for each byte. */
  *linesFromLast(): Generator<string> {
    const { address } = this.#chunk.text;
    const text = Buffer.from(this.machine.view.buffer, address, this.bytes);
    let start = this.rows === 0 ? 0 : this.machine.getU32(this.work + WORK_LAST_ROW) - address;
    for (let end = text.length; end > 0; ) {
      if (text[start] < LAST_STRUCK)
        yield text.toString("latin1", start, Math.min(end, start + GLANCE_BYTES));
      end = start;
      start = text.subarray(0, end - 1).findLastIndex(isLineEnd) + 1;
    }
  }

  /** A number that the kernels found well formed, as JavaScript spells it. */
  numberAt(column: number, row: number, notation: number): string {
    const text = this.textAt(column, row).replace("\u2212", "-").replace("D", "e");
    return notation & DECIMAL_COMMA
      ? text.replace(/[.'\s]/g, "").replace(",", ".")
      : text.replace(/[,'\s]/g, "");
  }

  errorAt(column: number, row: number, problem: string): SpillwayError {
    return errorAtLine(this.#chunk.label, this.lineOf(column, row), problem);
  }

  /** The rows whose floats the last kernel left to JavaScript. */
  undecidedRows(): Uint32Array {
    return new Uint32Array(
      this.machine.view.buffer,
      this.work + WORK_SIZE,
      this.machine.getU32(this.work + WORK_UNDECIDED),
    );
  }

  /** The evidence, with that of a column's first `rows` rows added. */
  observe(column: number, known: Evidence, dateStyle: number | undefined, rows = this.rows): Evidence {
    const words = new Uint32Array(this.machine.view.buffer, this.work + WORK_EVIDENCE, EVIDENCE_WORDS);
    words.set(known);
    this.machine.kernels.observeCsvValues(this.work, this.tableOf(column), rows, dateStyle ?? -1);
    for (const mark of DECIMAL_MARKS) {
      if (words[NUMBER_FLAGS + mark] & (NOT_NUMBER | NOT_FLOAT)) continue;
      const survives = (row: number): boolean =>
        readFloat(this.numberAt(column, row, mark * DECIMAL_COMMA)).survives;
      if (!this.undecidedRows().every(survives)) words[NUMBER_FLAGS + mark] |= NOT_FLOAT;
    }
    return addEvidence(known, [...words]);
  }

  /** The first row at which the evidence passes a test, given that it does by the last. */
  firstRowWhere(
    column: number,
    known: Evidence,
    dateStyle: number | undefined,
    passes: (evidence: Evidence) => boolean,
  ): number {
    let [row, last] = [0, this.rows - 1];
    while (row < last) {
      const middle = (row + last) >> 1;
      if (passes(this.observe(column, known, dateStyle, middle + 1))) last = middle;
      else row = middle + 1;
    }
    return row;
  }

  #lineAt(address: number): number {
    return lineAt(this.machine, this.#chunk, address);
  }

  /** Up to the end of the line. */
  #glanceAt(address: number): string {
    const { text } = this.#chunk;
    const bytes = Buffer.from(
      this.machine.view.buffer,
      address,
      Math.min(text.address + text.size - address, GLANCE_BYTES),
    );
    return bytes.toString().split(/[\r\n]/, 1)[0];
  }

  #malformed(status: number): SpillwayError {
    const { label, text } = this.#chunk;
    const fault = this.machine.getU32(this.work + WORK_FAULT);
    if (status === RAGGED) {
      const row = text.address + this.bytes;
      return errorAtLine(
        label,
        this.#lineAt(row),
        raggedRowProblem(this.dialect, fault, this.#glanceAt(row)),
      );
    }
    if (status === ROWS_IN_QUOTES) return errorAtLine(label, this.#lineAt(fault), ROWS_IN_QUOTES_PROBLEM);
    const problem = status === UNCLOSED_QUOTE ? unclosedQuoteProblem : textAfterQuoteProblem;
    return errorAtLine(label, this.#lineAt(fault), `${problem(this.dialect)} ${SKIP_REMEDY}`);
  }
}

/** All the rows of a chunk that may be looked at, as many at a time as its scratch holds. */
export function* allFields(
  machine: Machine,
  whole: TextChunk,
  dialect: CsvDialect,
  places: readonly number[],
): Generator<Fields> {
  for (let chunk = whole; chunk.text.size > 0 && chunk.maxRows > 0; ) {
    const fields = new Fields(machine, chunk, dialect, places);
    yield fields;
    const text = { address: chunk.text.address + fields.bytes, size: chunk.text.size - fields.bytes };
    if (text.size === 0) return;
    chunk = {
      ...chunk,
      text,
      line: lineAt(machine, chunk, text.address),
      maxRows: chunk.maxRows - fields.rows,
    };
  }
}
