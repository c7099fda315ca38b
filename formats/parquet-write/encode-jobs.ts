import { SpillwayError } from "../../errors/spillway-error.ts";
import {
  FAULT_INTERVAL,
  FAULT_NULL_IN_VARIANT,
  FAULT_NULL_KEY,
  FAULT_OVERFLOW,
  SINK_FAULT,
} from "../../kernels/layout/parquet-write.ts";
import { SNAPPY_TABLE_BYTES } from "../../kernels/layout/snappy.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Compression, Compressor } from "./compression.ts";
import {
  type Amount,
  amountIn,
  type DataPage,
  giveBuffers,
  type LeafState,
  resetSink,
  writeDataPage,
} from "./data-page.ts";
import { writeDictionaryPage } from "./dictionary.ts";
import type { Page } from "./page.ts";

/** Neighbouring rows of one batch. */
export interface Stretch {
  readonly batch: number;
  readonly start: number;
  readonly rows: number;
}

/** A column as a job knows it, with the addresses of its type tree and its sinks. */
export interface ColumnState {
  readonly name: string;
  readonly index: number;
  readonly tree: number;
  readonly sinks: number;
  readonly leaves: readonly LeafState[];
}

interface ColumnTask {
  readonly column: ColumnState;
  /** For each leaf. `dictionary` is 0 for none. */
  readonly pages: readonly { readonly most: Amount; readonly dictionary: number; readonly room: number }[];
}

interface Measure {
  readonly stretches: readonly Stretch[];
  readonly columns: readonly ColumnState[];
}

interface Encode {
  readonly stretches: readonly Stretch[];
  readonly tasks: readonly ColumnTask[];
  readonly compression: Compression;
  /** The compressor's table, and then enough for any one of the columns. */
  readonly scratch: Extent;
}

function shred(machine: Machine, { tree, sinks, index }: ColumnState, stretches: readonly Stretch[]): void {
  for (const { batch, start, rows } of stretches)
    machine.kernels.parquetShred(tree, sinks, batch, index, start, rows);
}

function checkFault(column: string, fault: number): void {
  const remedy = "Leave the column out, or write Arrow.";
  if (fault === FAULT_OVERFLOW) {
    const problem = "has more digits than its decimal type, or more seconds than Parquet's milliseconds hold";
    throw new SpillwayError("OVERFLOW", `A value in column "${column}" ${problem}. ${remedy}`);
  }
  if (fault === FAULT_INTERVAL) {
    const problem = "is negative, finer than a millisecond or over 1,193 hours, which Parquet cannot hold";
    throw new SpillwayError("OVERFLOW", `An interval in column "${column}" ${problem}. ${remedy}`);
  }
  if (fault === FAULT_NULL_IN_VARIANT)
    throw new SpillwayError(
      "INVALID_INPUT",
      `A variant in column "${column}" lacks its metadata or value. ${remedy}`,
    );
  if (fault === FAULT_NULL_KEY) {
    const problem = "has a null key, which Parquet cannot hold";
    throw new SpillwayError("INVALID_INPUT", `A map in column "${column}" ${problem}. ${remedy}`);
  }
}

/** The most that these rows put in each leaf of each column. It takes time only for nested columns. */
export const measureParquetPages = defineJob(
  "measureParquetPages",
  (machine, { stretches, columns }: Measure) =>
    columns.map((column): Amount[] => {
      for (const leaf of column.leaves) resetSink(machine, leaf);
      shred(machine, column, stretches);
      return column.leaves.map(({ sink }) => amountIn(machine, sink));
    }),
);

/** Makes one page of these rows for each leaf of each column. */
export const encodeParquetPages = defineJob("encodeParquetPages", (machine, input: Encode) =>
  input.tasks.map(({ column, pages }): DataPage[] => {
    const scratch = new Arena(input.scratch);
    const compressor = { compression: input.compression, table: scratch.take(SNAPPY_TABLE_BYTES) };
    for (const [index, leaf] of column.leaves.entries()) {
      resetSink(machine, leaf);
      giveBuffers(machine, leaf, pages[index].most, scratch);
    }
    shred(machine, column, input.stretches);
    for (const { sink } of column.leaves) checkFault(column.name, machine.getU32(sink + SINK_FAULT));
    return column.leaves.map((leaf, index) => writeDataPage(machine, compressor, leaf, pages[index]));
  }),
);

/** A dictionary whose address is 0 gives no page. */
export const encodeParquetDictionaries = defineJob(
  "encodeParquetDictionaries",
  (machine, { compressor, dictionaries }: { compressor: Compressor; dictionaries: readonly number[] }) =>
    dictionaries.map((address): Page | undefined =>
      address ? writeDictionaryPage(machine, compressor, address) : undefined,
    ),
);
