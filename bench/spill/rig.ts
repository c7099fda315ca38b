import { rowsOf } from "../../columns/batch.ts";
import { type Selection, selectRange } from "../../columns/selection.ts";
import type { Schema } from "../../columns/types.ts";
import { storagesOf } from "../../columns/types.ts";
import type { Extent } from "../../memory/free-list.ts";
import { acquireMemory, poolExtent } from "../../memory/shared-memory.ts";
import { Arena, MiB } from "../../memory/sizes.ts";
import { kernelModule, Machine } from "../../runtime/machine.ts";
import { Scheduler } from "../../runtime/scheduler.ts";
import { TaskScope } from "../../runtime/task-scope.ts";
import type { SpillFormat } from "../../spill/spill-format.ts";
import { workspaceBytesFor } from "../../spill/spill-format.ts";
import { readSpilledBatch } from "../../spill/spill-reader.ts";
import { type SpillCompression, SpillSpace } from "../../spill/spill-space.ts";
import type { SpilledRun } from "../../spill/spill-writer.ts";
import { SpillStore } from "../../spill/spill-writer.ts";
import { placeSample, type Sample } from "./sample.ts";

export const SETTINGS: readonly SpillCompression[] = ["none", "auto", "lz4", "zstd"];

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

  createStore(compression: SpillCompression, changes: Partial<SpillFormat> = {}): SpillStore {
    const space = new SpillSpace({ directory: undefined, compression, limit: Infinity, validate: false });
    const store = new SpillStore(this.#scope, space, this.counters, this.#schema);
    Object.assign(store.format, changes);
    return store;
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
