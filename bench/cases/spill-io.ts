// The spill layer alone, beside apache-arrow's writer and reader.

import { readFileSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RecordBatchReader, RecordBatchStreamWriter } from "apache-arrow";
import { exportArrays } from "../../columns/arrow-layout.ts";
import { BatchBuilder, bitmapBytes, bytesOf, OFFSET_BYTES, rowsOf } from "../../columns/batch.ts";
import { gather } from "../../columns/gather.ts";
import { type Selection, selectRange } from "../../columns/selection.ts";
import { toRecordBatch } from "../../columns/to-arrow.ts";
import { type DataType, type Schema, type Storage, storagesOf, widthOf } from "../../columns/types.ts";
import { BYTES, F32, F64 } from "../../kernels/layout/batch.ts";
import type { Extent } from "../../memory/free-list.ts";
import { acquireMemory, poolExtent } from "../../memory/shared-memory.ts";
import { Arena, alignUp, MiB, VECTOR_BYTES } from "../../memory/sizes.ts";
import { kernelModule, Machine } from "../../runtime/machine.ts";
import { Scheduler } from "../../runtime/scheduler.ts";
import { TaskScope } from "../../runtime/task-scope.ts";
import { workspaceBytesFor } from "../../spill/spill-format.ts";
import { readSpilledBatch } from "../../spill/spill-reader.ts";
import { type SpillCompression, SpillSpace } from "../../spill/spill-space.ts";
import { type SpilledRun, SpillStore } from "../../spill/spill-writer.ts";
import type { Run } from "../case.ts";
import { SEED } from "../data/files.ts";
import { Random } from "../data/random.ts";

/** As it is stored: a decimal without its point, a date as days, a dictionary's entry as its code. */
export type Value = number | bigint | string | null;

export interface Sample {
  readonly schema: Schema;
  readonly columns: readonly (readonly Value[])[];
}

function placeValidity(machine: Machine, builder: BatchBuilder, values: readonly Value[]): number {
  if (!values.includes(null)) return 0;
  const validity = builder.take(bitmapBytes(values.length));
  const bits = machine.bytes(validity, bitmapBytes(values.length)).fill(0);
  for (const [row, value] of values.entries()) bits[row >> 3] |= Number(value !== null) << (row & 7);
  return validity;
}

function placeStrings(
  machine: Machine,
  builder: BatchBuilder,
  offsets: number,
  values: readonly Value[],
): number {
  const { address, size } = builder.rest;
  const text = Buffer.from(machine.view.buffer, address, size);
  let length = 0;
  machine.setU32(offsets, 0);
  for (const [row, value] of values.entries()) {
    length += text.write(String(value ?? ""), length);
    machine.setU32(offsets + (row + 1) * OFFSET_BYTES, length);
  }
  return builder.take(length);
}

function placeNumbers(
  { view }: Machine,
  builder: BatchBuilder,
  storage: Storage,
  values: readonly Value[],
): number {
  const width = widthOf(storage);
  const address = builder.take(values.length * width);
  for (const [row, value] of values.entries()) {
    const at = address + row * width;
    if (storage === F32) view.setFloat32(at, Number(value), true);
    else if (storage === F64) view.setFloat64(at, Number(value), true);
    // A narrow value spills into the next one's place, or the builder's slack, before that is written.
    else view.setBigInt64(at, BigInt(value ?? 0), true);
    if (width > 8) view.setBigInt64(at + 8, BigInt(value ?? 0) >> 64n, true);
  }
  return address;
}

/** Lays the whole sample out as one batch. */
function placeSample(machine: Machine, { schema, columns }: Sample, block: Extent): void {
  const builder = new BatchBuilder(machine, block, schema.length);
  const rows = columns[0].length;
  for (const [column, storage] of storagesOf(schema).entries()) {
    const validity = placeValidity(machine, builder, columns[column]);
    const offsets = storage === BYTES ? builder.take((rows + 1) * OFFSET_BYTES) : 0;
    const values = offsets
      ? placeStrings(machine, builder, offsets, columns[column])
      : placeNumbers(machine, builder, storage, columns[column]);
    builder.setColumn(column, { validity, offsets, values });
  }
  builder.finish(rows);
}

const MEMORY_BYTES = 256 * MiB;
/** Larger than any batch here, so that each one that is handed in is written as one. */
const WINDOW_BYTES = 2 * MiB;

/** The spill layer alone, on the calling thread, with one sample in memory at a time. */
export class SpillRig {
  readonly machine = new Machine(kernelModule(), acquireMemory(MEMORY_BYTES));
  readonly window: Extent;
  readonly counters = { spillCount: 0, spilledRows: 0, spilledBytes: 0 };

  readonly #scope = new TaskScope(new Scheduler(this.machine, 0, async () => ""), new AbortController());
  readonly #workspace: Extent;
  readonly #sample: Extent;
  #schema: Schema = [];

  constructor() {
    const arena = new Arena(poolExtent(MEMORY_BYTES));
    const take = (size: number): Extent => ({ address: arena.take(size), size });
    this.window = take(WINDOW_BYTES);
    this.#workspace = take(workspaceBytesFor([], WINDOW_BYTES));
    this.#sample = arena.rest;
  }

  load(sample: Sample): void {
    placeSample(this.machine, sample, this.#sample);
    this.#schema = sample.schema;
  }

  /** The first `count` batches of the sample. */
  batches(count: number, rows: number): Selection[] {
    const batch = this.#sample.address;
    return Array.from({ length: count }, (_, index) =>
      selectRange({ batch, start: index * rows, end: (index + 1) * rows }, storagesOf(this.#schema)),
    );
  }

  createStore(compression: SpillCompression): SpillStore {
    const space = new SpillSpace({ directory: undefined, compression, limit: Infinity, validate: false });
    return new SpillStore(this.#scope, space, this.counters, this.#schema);
  }

  async write(store: SpillStore, batches: readonly Selection[]): Promise<SpilledRun> {
    const writer = store.createWriter();
    for (const batch of batches) await writer.write(batch, WINDOW_BYTES, this.#workspace);
    return writer.finish();
  }

  read({ format }: SpillStore, run: SpilledRun): void {
    const { end } = run;
    const fd = run.startReading();
    let rows = 0;
    for (let position = run.start; position < end; rows += rowsOf(this.machine, this.window.address)) {
      position = readSpilledBatch(this.machine, format, { fd, position, end }, this.window, this.#workspace);
    }
    if (rows !== run.rows) throw new Error(`Wrote ${run.rows} rows and read back ${rows}.`);
  }

  close(): Promise<void> {
    return this.#scope.close(new Error("The rig was closed."));
  }
}

const BATCHES = 100;

/** The column types of DataFusion's spill_io benchmark. The values are this project's own, after TPC-H's. */
function mixedSample(rows: number): Sample {
  const random = new Random(SEED, "spill-io");
  const columns: [DataType, (row: number) => Value][] = [
    [{ kind: "int", bits: 32, signed: true }, (row) => (row % 3 ? row : null)],
    [{ kind: "string" }, (row) => (row % 5 ? `Customer#${random.integer(1, 150_000)}` : null)],
    [{ kind: "date" }, () => random.integer(8035, 10_591)],
    [{ kind: "decimal", precision: 15, scale: 2 }, () => random.integer(90_000, 10_000_000)],
  ];
  return {
    schema: columns.map(([type], index) => ({ name: `c${index}`, type })),
    columns: columns.map(([, valueAt]) => Array.from({ length: rows }, (_, row) => valueAt(row))),
  };
}

/** Each run writes the batches to a file and reads them back. */
export function roundTrips(writer: SpillCompression | "apache-arrow", rows: number, folder: string): Run {
  const [rig, sample] = [new SpillRig(), mixedSample(BATCHES * rows)];
  rig.load(sample);
  const batches = rig.batches(BATCHES, rows);
  if (writer !== "apache-arrow") {
    const store = rig.createStore(writer);
    return async () => {
      const before = rig.counters.spilledBytes;
      const run = await rig.write(store, batches);
      rig.read(store, run);
      run.release();
      return { rows: run.rows, spilledBytes: rig.counters.spilledBytes - before };
    };
  }
  const recordBatches = batches.map((batch) => {
    gather(rig.machine, batch, 0, rows, rig.window);
    const { address, size } = rig.window;
    const used = alignUp(bytesOf(rig.machine, address), VECTOR_BYTES);
    const arrays = exportArrays(rig.machine, sample.schema, address, {
      address: address + used,
      size: size - used,
    });
    if (typeof arrays === "number") throw new Error("The window has no room to convert a batch.");
    return toRecordBatch(sample.schema, rows, arrays);
  });
  return async () => {
    const path = join(folder, "batches.arrows");
    writeFileSync(path, RecordBatchStreamWriter.writeAll(recordBatches).toUint8Array(true));
    const bytes = readFileSync(path);
    unlinkSync(path);
    return { rows: rows * RecordBatchReader.from(bytes).readAll().length, spilledBytes: bytes.length };
  };
}
