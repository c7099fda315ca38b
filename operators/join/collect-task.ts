// A task's half of the sink that takes rows into a join. It copies them into a chunk, in its own area and then in ever
// larger leases, and has the calling thread store that: as batches, or ordered by partition.

import type { Fit } from "../../columns/fit-rows.ts";
import type { Selection } from "../../columns/selection.ts";
import type { Slice } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { MaybeWork, PartCode, SinkTask, Work } from "../../runtime/task.ts";
import { NO_WORK, type PartContext } from "../../runtime/task.ts";
import { nextBatchOf } from "../batches/batch-output.ts";
import { CompactCopy } from "../batches/compact-copy.ts";
import { concatenate } from "../batches/concatenate.ts";
import type { Partitioned, Partitioner } from "./partitioner.ts";
import { orderByPartition } from "./partitioner.ts";
import { partitioningBytes } from "./sizes.ts";

const MOST_SLICES = 1024;
const LEASE_GROWTH = 4;
/** A lease within this factor of what is wanted is not replaced. */
const CLOSE_ENOUGH = 1.5;

export interface CollectState {
  /** The most that a lease may take. */
  readonly chunkBytes: number;
  readonly isPaused: boolean;
}

export interface CollectSpec {
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
  readonly partitioner: Partitioner | undefined;
  readonly state: CollectState;
}

export type CollectRequest =
  | Partitioned
  | { readonly selection: Selection; readonly batches: readonly Fit[] }
  | { readonly least: number; readonly most: number }
  | "resume";

class CollectTask implements SinkTask {
  readonly #context: PartContext;
  readonly #spec: CollectSpec;
  #partitioner: Partitioner | undefined;
  #state: CollectState;
  #lease: Extent | undefined;
  /** What the chunk has left of its area, which is its scratch in the end. */
  #free: Arena;
  #slices: Slice[] = [];
  #rows = 0;

  constructor(context: PartContext, spec: CollectSpec) {
    this.#context = context;
    this.#spec = spec;
    this.#partitioner = spec.partitioner;
    this.#state = spec.state;
    this.#free = new Arena(context.work);
  }

  *push(batch: number, rows: number): Work {
    const { machine, work } = this.#context;
    const copy = CompactCopy.ofBatch(machine, batch, rows, this.#spec.storages);
    if (!this.#fits(copy)) {
      yield* this.#flush();
      yield* this.#renewLease(copy.bytes + partitioningBytes(rows, 1));
    }
    if (this.#fits(copy)) {
      this.#slices.push(copy.writeTo(this.#free.take(copy.bytes)));
      this.#rows += rows;
    } else {
      yield* this.#store([{ batch, start: 0, end: rows }], new Arena(work));
    }
    yield* this.#pauseIfDue();
  }

  endMorsel(): MaybeWork {
    return NO_WORK;
  }

  *end(): Work {
    yield* this.#flush();
    yield* this.#pauseIfDue();
  }

  /** It is told how to store rows from now on, and gives back its lease. */
  *receive(partitioner: Partitioner | undefined): Work {
    this.#partitioner = partitioner;
    if (this.#lease === undefined) return;
    yield* this.#flush();
    this.#useLease(undefined);
  }

  #fits({ rows, bytes }: CompactCopy): boolean {
    const count = this.#slices.length + 1;
    return count <= MOST_SLICES && bytes + partitioningBytes(this.#rows + rows, count) <= this.#free.room;
  }

  *#pauseIfDue(): Work {
    if (this.#state.isPaused) this.#state = yield* this.#context.wait("resume" satisfies CollectRequest);
  }

  *#renewLease(batchBytes: number): Work {
    const size = this.#lease?.size ?? 0;
    // With room for fewer than two batches, a lease would save no call.
    const least = 2 * Math.max(batchBytes, this.#context.work.size);
    const most = Math.min(LEASE_GROWTH * Math.max(size, least / 2), this.#state.chunkBytes);
    if (most < size * CLOSE_ENOUGH && size < most * CLOSE_ENOUGH) return;
    this.#useLease(undefined);
    if (most >= least) this.#useLease(yield* this.#context.ask({ least, most } satisfies CollectRequest));
  }

  #useLease(lease: Extent | undefined): void {
    if (this.#lease) this.#context.release(this.#lease);
    this.#lease = lease;
    this.#free = new Arena(lease ?? this.#context.work);
  }

  *#flush(): Work {
    if (this.#rows > 0) yield* this.#store(this.#slices, this.#free);
    [this.#slices, this.#rows, this.#free] = [[], 0, new Arena(this.#lease ?? this.#context.work)];
  }

  *#store(slices: readonly Slice[], scratch: Arena): Work {
    const [context, spec] = [this.#context, this.#spec];
    let request: CollectRequest;
    if (this.#partitioner) request = orderByPartition(context.machine, this.#partitioner, slices, scratch);
    else {
      const selection = concatenate(context.machine, slices, spec.storages, scratch);
      const batches: Fit[] = [];
      for (let from = 0; from < selection.rows; from += batches[batches.length - 1].rows)
        batches.push(nextBatchOf(context.machine, selection, from, spec.batchBytes));
      request = { selection, batches };
    }
    this.#state = yield* context.ask(request);
  }
}

export const collectSink: PartCode<CollectSpec> = {
  name: "join collect",
  open: (context, spec) => new CollectTask(context, spec),
};
