// What a task does with a chunk of CSV: parses it into a batch, infers its types, or adds it up. A scan that reads a
// column by the signs of others (evidence.ts) watches all of those, so that its result does not depend on the
// projection.

import { BatchBuilder, batchBytesFor } from "../../columns/batch.ts";
import { storageOf, widthOf } from "../../columns/types.ts";
import { WORK_UNUSUAL } from "../../kernels/layout/text.ts";
import { total } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { ParsedChunk, TextChunk } from "../text/chunk.ts";
import { convertColumn } from "./convert.ts";
import { type Basis, type CellFormat, type Evidence, neededSigns, readsAlike, signsOf } from "./evidence.ts";
import { allFields, Fields } from "./fields.ts";
import {
  addFinding,
  type ColumnFinding,
  contradiction,
  lateSign,
  misfit,
  observeWithCulprit,
} from "./misfits.ts";
import type { CsvDialect } from "./settings.ts";
import { addSums, mayEndInTotals, type Sums, sumsOf } from "./totals.ts";

/** A column as one file spells it. */
export interface CsvColumn extends CellFormat {
  readonly name: string;
  /** What its reading was inferred from, for as long as a later value may change that. */
  readonly basis: Basis | undefined;
  /** Its type was given, and a value that does not fit may yet do so by the signs in later rows. */
  readonly awaitsSigns: boolean;
}

/** Where a wanted column is read by the signs of others, those are watched, whether or not they are wanted. */
export interface Watch {
  readonly watched: readonly {
    readonly place: number;
    readonly evidence: Evidence;
    readonly dateStyle: number | undefined;
  }[];
  /** The signs that matter, and those among them that agree with how the columns are read. */
  readonly needed: number;
  readonly assumed: number;
  /** Where only a decimal comma could tell otherwise: a chunk without this character has none. */
  readonly onlyWith: string | undefined;
}

export interface CsvChunk {
  readonly chunk: TextChunk;
  readonly dialect: CsvDialect;
  /** Where in a row each wanted column is; -1 for one that this input lacks. */
  readonly places: readonly number[];
}

interface CsvBatchChunk extends CsvChunk {
  readonly columns: readonly CsvColumn[];
  readonly watch: Watch | undefined;
  readonly isRepeatable: boolean;
  /** A stream's numbers are added up on the way, since it cannot be read again if its last row looks like totals. */
  readonly addsUp: boolean;
}

export interface CsvBatch extends ParsedChunk {
  readonly isContradicted?: boolean;
  /** Unset where the rows leave that to those before them. */
  readonly mayEndInTotals?: boolean | undefined;
  readonly sums?: Sums | undefined;
}

/** Splits fewer rows until their batch fits. Gives what the first row needs if even that is too much. */
function splitToFit(fields: Fields, columns: readonly CsvColumn[], room: number): number | undefined {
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

function watchFor(machine: Machine, { watch, chunk: { text } }: CsvBatchChunk): Watch | undefined {
  const bytes = Buffer.from(machine.view.buffer, text.address, text.size);
  return watch?.onlyWith === undefined || bytes.includes(watch.onlyWith) ? watch : undefined;
}

/** The first row at which a watched column changes its signs. Throws where that belies a stream. */
function findLateSign(
  fields: Fields,
  places: readonly number[],
  { watched, needed, assumed }: Watch,
  isRepeatable: boolean,
): number | undefined {
  const indexOf = new Map(places.map((place, index) => [place, index]));
  for (const { place, evidence, dateStyle } of watched) {
    const index = indexOf.get(place) ?? -1;
    const old = signsOf(evidence);
    const change = (after: Evidence): number =>
      needed & (isRepeatable ? signsOf(after) ^ old : signsOf(after) & ~old & ~assumed);
    const signs = change(fields.observe(index, evidence, dateStyle));
    if (signs === 0) continue;
    const row = fields.firstRowWhere(index, evidence, dateStyle, (after) => change(after) !== 0);
    if (isRepeatable) return row;
    throw lateSign(fields, index, row, signs);
  }
  return undefined;
}

/** The first row that changes how a column is read. Throws where there is no second reading. */
function findContradiction(
  fields: Fields,
  index: number,
  column: CsvColumn,
  basis: Basis,
  isRepeatable: boolean,
): number | undefined {
  const { evidence, conventions } = basis;
  // A column that comes to need the signs of others has to have those watched.
  const differs = (after: Evidence): boolean =>
    !readsAlike(basis, after) ||
    (isRepeatable && (neededSigns(after, conventions) & ~neededSigns(evidence, conventions)) !== 0);
  if (!differs(fields.observe(index, evidence, conventions.dateStyle))) return undefined;
  const row = fields.firstRowWhere(index, evidence, conventions.dateStyle, differs);
  if (isRepeatable) return row;
  throw contradiction(fields, index, row, column, basis);
}

/** The wanted places, and then all the others. */
function withOtherPlaces({ places, dialect }: CsvChunk): number[] {
  const wanted = new Set(places);
  return [
    ...places,
    ...Array.from({ length: dialect.fieldCount }, (_, place) => place).filter((place) => !wanted.has(place)),
  ];
}

function parse(machine: Machine, input: CsvBatchChunk): CsvBatch {
  const { chunk, columns, isRepeatable } = input;
  const watch = watchFor(machine, input);
  const places = watch || input.addsUp ? withOtherPlaces(input) : input.places;
  const fields = new Fields(machine, chunk, input.dialect, places);
  const neededBytes = splitToFit(fields, columns, chunk.output.size);
  if (neededBytes !== undefined) return { rows: 0, bytes: 0, neededBytes };

  const { rows, bytes } = fields;
  // The rows before a contradiction come first, since a limit may want no more, wherever the chunks happen to end.
  const stopAt = (maxRows: number): CsvBatch =>
    maxRows > 0
      ? parse(machine, { ...input, chunk: { ...chunk, maxRows } })
      : { rows: 0, bytes, isContradicted: true, mayEndInTotals: false };
  const batch = new BatchBuilder(machine, chunk.output, columns.length);
  for (const [index, column] of columns.entries()) {
    const { basis, type } = column;
    const fitting = convertColumn(fields, index, column, batch);
    const isUnusual = type.kind === "string" || machine.getU32(fields.work + WORK_UNUSUAL) !== 0;
    if (basis && (fitting < rows || isUnusual || watch)) {
      const row = findContradiction(fields, index, column, basis, isRepeatable);
      if (row !== undefined) return stopAt(row);
    }
    if (fitting < rows) {
      if (column.awaitsSigns) return stopAt(fitting);
      throw misfit(fields, index, fitting, column);
    }
  }
  const row = watch && findLateSign(fields, places, watch, isRepeatable);
  if (row !== undefined) return stopAt(row);
  batch.finish(rows);
  return input.addsUp
    ? { rows, bytes, sums: sumsOf(fields, places.length, { batch: chunk.output.address, columns }) }
    : { rows, bytes, mayEndInTotals: mayEndInTotals(fields) };
}

export const parseCsvJob = defineJob("parseCsv", parse);

/** Adds the rows to what was known of each column. */
export function inferFrom(
  all: Iterable<Fields>,
  bases: readonly Basis[],
): ParsedChunk & { findings: ColumnFinding[] } {
  const findings: ColumnFinding[] = bases.map(({ evidence }) => ({ evidence, culprit: undefined }));
  let [rows, bytes] = [0, 0];
  for (const fields of all) {
    for (const [index, { conventions, shared }] of bases.entries()) {
      const known = findings[index];
      findings[index] = addFinding(
        known,
        observeWithCulprit(fields, index, { evidence: known.evidence, conventions, shared }),
      );
    }
    rows += fields.rows;
    bytes += fields.bytes;
  }
  return { rows, bytes, findings };
}

export const inferCsvJob = defineJob(
  "inferCsv",
  (machine, { chunk, dialect, places, bases }: CsvChunk & { readonly bases: readonly Basis[] }) =>
    inferFrom(allFields(machine, chunk, dialect, places), bases),
);

export const sumCsvJob = defineJob("sumCsv", (machine, { chunk, dialect, places }: CsvChunk): CsvBatch => {
  let sums: Sums | undefined;
  let [rows, bytes] = [0, 0];
  for (const fields of allFields(machine, chunk, dialect, places)) {
    sums = addSums(sums, sumsOf(fields, places.length));
    rows += fields.rows;
    bytes += fields.bytes;
  }
  return { rows, bytes, sums };
});
