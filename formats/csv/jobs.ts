import { BatchBuilder } from "../../columns/batch-builder.ts";
import { batchBytesFor } from "../../columns/batch-size.ts";
import { storageOf, widthOf } from "../../columns/storage.ts";
import { exactTypeName } from "../../columns/type-names.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import { WORK_UNUSUAL } from "../../kernels/layout/csv.ts";
import { total } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { ParsedChunk, TextChunk } from "../text/chunk.ts";
import { convertColumn } from "./convert.ts";
import {
  type Conventions,
  type Evidence,
  givenReading,
  inferReading,
  NO_EVIDENCE,
  type Reading,
  readsAlike,
} from "./evidence.ts";
import { Fields } from "./fields.ts";
import type { Dialect } from "./settings.ts";

const SHOWN_CHARACTERS = 60;

export interface CsvColumn extends Reading {
  readonly name: string;
  /** What its reading was inferred from, for as long as a later value may change that. */
  readonly evidence: Evidence | undefined;
}

export interface CsvChunk {
  readonly chunk: TextChunk;
  readonly dialect: Dialect;
  /** Where in a row each wanted column is; -1 for one that this input lacks. */
  readonly places: readonly number[];
  readonly conventions: Conventions;
}

interface CsvBatchChunk extends CsvChunk {
  readonly columns: readonly CsvColumn[];
  readonly isRepeatable: boolean;
}

function describe(fields: Fields, index: number, row: number, { name, type }: CsvColumn): string {
  const text = fields.textAt(index, row);
  const shown = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
  return `${JSON.stringify(shown)} in column ${JSON.stringify(name)} does not fit ${exactTypeName(type)}`;
}

function misfit(fields: Fields, index: number, row: number, column: CsvColumn): SpillwayError {
  const isDate = column.type.kind === "date" || column.type.kind === "timestamp";
  const spelling = isDate ? ' say how dates are spelled, as in { dateFormat: "DD/MM/YYYY" },' : "";
  const remedy = `Give the column another type in { schema },${spelling} or list the value in { nullValues }.`;
  return fields.errorAt(index, row, `${describe(fields, index, row, column)}. ${remedy}`);
}

/** The first row whose value changes the column's reading, given that one does. */
function firstContradiction(
  fields: Fields,
  index: number,
  known: Evidence,
  conventions: Conventions,
): number {
  let [row, last] = [0, fields.rows - 1];
  while (row < last) {
    const middle = (row + last) >> 1;
    if (readsAlike(known, fields.observe(index, known, conventions.dateStyle, middle + 1), conventions))
      row = middle + 1;
    else last = middle;
  }
  return row;
}

/** Names the first value that changes the column's reading, and the type that suits all those seen. */
function contradiction(
  fields: Fields,
  index: number,
  column: CsvColumn,
  known: Evidence,
  conventions: Conventions,
): SpillwayError {
  const row = firstContradiction(fields, index, known, conventions);
  const { type, style } = inferReading(fields.observe(index, known, conventions.dateStyle), conventions);
  const wider = exactTypeName(type);
  // A type that is given is still spelled as the first rows have it.
  const isNumber = ["int", "float", "decimal"].includes(type.kind);
  const isRespelled = isNumber
    ? (style & ~givenReading(type, known, conventions).style) !== 0
    : wider === exactTypeName(column.type);
  const entry = `${JSON.stringify(column.name)}: "${isRespelled ? "string" : wider}"`;
  return fields.errorAt(
    index,
    row,
    `${describe(fields, index, row, column)} as its first rows have it, and a stream cannot be read again. ` +
      `Pass { schema: { ${entry} } }.`,
  );
}

/** Splits fewer rows until their batch fits. Gives what the first row needs if even that is too much. */
function fitRows(fields: Fields, columns: readonly CsvColumn[], room: number): number | undefined {
  const storages = columns.map(storageOf);
  for (;;) {
    const stringBytes = total(storages.entries(), ([index, storage]) =>
      widthOf(storage) === 0 ? fields.machine.kernels.sumCsvLengths(fields.tableOf(index), fields.rows) : 0,
    );
    const bytes = batchBytesFor(storages, fields.rows, stringBytes);
    if (bytes <= room) return undefined;
    if (fields.rows === 1) return bytes;
    const overhead = batchBytesFor(storages, 0);
    fields.split(Math.max(Math.floor((0.95 * fields.rows * (room - overhead)) / (bytes - overhead)), 1));
  }
}

function parse(machine: Machine, input: CsvBatchChunk): ParsedChunk & { isContradicted?: boolean } {
  const { chunk, columns, conventions } = input;
  const fields = new Fields(machine, chunk, input.dialect, input.places);
  const neededBytes = fitRows(fields, columns, chunk.output.size);
  if (neededBytes !== undefined) return { rows: 0, bytes: 0, neededBytes };

  const { rows, bytes } = fields;
  const batch = new BatchBuilder(machine, chunk.output, columns.length);
  for (const [index, column] of columns.entries()) {
    const { evidence, type } = column;
    const fitting = convertColumn(fields, index, column, batch);
    const isInDoubt =
      fitting < rows || type.kind === "string" || machine.getU32(fields.work + WORK_UNUSUAL) !== 0;
    if (
      evidence &&
      isInDoubt &&
      !readsAlike(evidence, fields.observe(index, evidence, conventions.dateStyle), conventions)
    ) {
      if (!input.isRepeatable) throw contradiction(fields, index, column, evidence, conventions);
      // The rows before it come first, since a limit may want no more, wherever the chunks happen to end.
      const maxRows = firstContradiction(fields, index, evidence, conventions);
      return maxRows > 0
        ? parse(machine, { ...input, chunk: { ...chunk, maxRows } })
        : { rows: 0, bytes, isContradicted: true };
    }
    if (fitting < rows) throw misfit(fields, index, fitting, column);
  }
  batch.finish(rows);
  return { rows, bytes };
}

export const parseCsvJob = defineJob("parseCsv", parse);

export const inferCsvJob = defineJob(
  "inferCsv",
  (machine, { chunk, dialect, places, conventions }: CsvChunk): ParsedChunk & { evidence: Evidence[] } => {
    const fields = new Fields(machine, chunk, dialect, places);
    const evidence = places.map((_, index) => fields.observe(index, NO_EVIDENCE, conventions.dateStyle));
    return { rows: fields.rows, bytes: fields.bytes, evidence };
  },
);
