import { BatchBuilder } from "../../columns/batch-builder.ts";
import { batchBytesFor } from "../../columns/batch-size.ts";
import { storageOf, widthOf } from "../../columns/storage.ts";
import { WORK_UNUSUAL } from "../../kernels/layout/csv.ts";
import { total } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { ParsedChunk, TextChunk } from "../text/chunk.ts";
import { convertColumn } from "./convert.ts";
import { type Conventions, type Evidence, NO_EVIDENCE, type Reading, readsAlike } from "./evidence.ts";
import { Fields } from "./fields.ts";
import { contradiction, firstContradiction, misfit } from "./misfits.ts";
import type { Dialect } from "./settings.ts";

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

function parse(machine: Machine, input: CsvBatchChunk): ParsedChunk & { isContradicted?: boolean } {
  const { chunk, columns, conventions } = input;
  const fields = new Fields(machine, chunk, input.dialect, input.places);
  const neededBytes = splitToFit(fields, columns, chunk.output.size);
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
