// The sink that takes rows into a join. A task copies them into a chunk, in its own area and then in ever larger
// leases, and has the calling thread store that: as batches while they fit, and else ordered by partition.

import type { Fit } from "../../columns/gather.ts";
import type { Selection, Slice } from "../../columns/selection.ts";
import type { Storage } from "../../columns/types.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import { Arena, MiB, total } from "../../memory/sizes.ts";
import {
  into,
  type RunningPipeline,
  type Sink,
  type Target,
  type TaskHandle,
} from "../../runtime/pipeline.ts";
import {
  type MaybeWork,
  NO_WORK,
  type PartCode,
  type PartContext,
  type SinkTask,
  type Work,
} from "../../runtime/task.ts";
import { Conditions } from "../../runtime/waiting.ts";
import { BYTES_NOT_WORTH_A_JOB, CompactCopy, concatenate, gatherJob, nextBatchOf } from "../batches.ts";
import { type JoinMemory, partitioningBytes } from "./memory.ts";
import { orderByPartition, type Partitioned, type Partitioner } from "./partitioner.ts";
import { type PieceStore, RowSet } from "./row-set.ts";

const MOST_SLICES = 1024;

const LEASE_GROWTH = 4;

/** A lease within this factor of what is wanted is not replaced. */
const CLOSE_ENOUGH = 1.5;

interface CollectState {
  /** The most that a lease may take. */
  readonly chunkBytes: number;
  readonly isPaused: boolean;
}

interface CollectSpec {
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
  readonly partitioner: Partitioner | undefined;
  readonly state: CollectState;
}

type CollectRequest =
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

/** Larger chunks fall out of the cache while they are gathered. */
const MOST_CHUNK_BYTES = 6 * MiB;

export function partitionChunkBytes({ budget, sizes }: JoinMemory): number {
  return Math.min(MOST_CHUNK_BYTES, budget / (sizes.tasks + 1));
}

/** One side's partitions. A chunk is written as one run, so they have no files or buffers of their own. */
export class Partitioning {
  /** The first has the rows that cannot match. */
  readonly partitions: readonly RowSet[];
  readonly #memory: JoinMemory;
  readonly #partitioner: Omit<Partitioner, "filter">;

  constructor(memory: JoinMemory, store: PieceStore, partitioner: Omit<Partitioner, "filter">) {
    const { places, count } = partitioner;
    const length = (places ? Math.max(...places) : count) + 1;
    this.partitions = Array.from({ length }, () => new RowSet(store));
    this.#memory = memory;
    this.#partitioner = partitioner;
  }

  get partitioner(): Partitioner {
    return { filter: this.#memory.bloomFilter?.extent, ...this.#partitioner };
  }

  write({ selection, ends }: Partitioned): Promise<void> {
    return this.partitions[0].store.write(selection, ends, this.partitions);
  }
}

/** Rows that stay in memory are there twice while they are in a chunk, so those chunks are small. */
const KEPT_CHUNKS = { batches: 4, partOfBudget: 1 / 8 };

/** The sink that takes rows into a set, in memory while the pool has room, or into partitions. It can pause its input. */
export class Collector implements Sink {
  readonly code = collectSink;
  readonly reservation: Reservation;
  readonly workBytes: number;
  pipeline: RunningPipeline | undefined;
  partitioning: Partitioning | undefined;
  readonly #memory: JoinMemory;
  readonly #rows: RowSet;
  readonly #push: (target: Target) => Promise<void>;
  readonly #conditions = new Conditions();
  #running: Promise<void> | undefined;
  #isFull = (): boolean => false;
  #phase: "running" | "paused" | "ended" = "running";
  /** Once it has paused, the minimum may be needed for a table of the other side. */
  #usesMinimum = true;

  /** @param push gives it all its rows */
  constructor(
    memory: JoinMemory,
    rows: RowSet,
    push: (target: Target) => Promise<void>,
    partitioning?: Partitioning,
  ) {
    this.reservation = memory.reservation;
    this.workBytes = memory.sizes.collectBytes;
    this.partitioning = partitioning;
    this.#memory = memory;
    this.#rows = rows;
    this.#push = push;
  }

  /** Starts or resumes the input, and pauses it if the set gets full. Says whether it has ended. */
  async fill(isFull = (): boolean => false): Promise<boolean> {
    this.reservation.wantsShare = true;
    this.#isFull = isFull;
    if (this.#phase === "paused") this.#phase = "running";
    this.pipeline?.review();
    if (this.#running === undefined) {
      this.#memory.collectors.add(this);
      this.#running = this.#push(into(this));
      void Promise.allSettled([this.#running]).then(() => {
        this.#memory.collectors.delete(this);
        this.#enter("ended");
      });
    }
    await this.#conditions.until(() => this.#phase !== "running");
    if (this.#phase !== "ended") return false;
    await this.#running;
    return true;
  }

  /** Resolves once every task goes by the present partitioner, and has given back its lease. */
  async update(): Promise<void> {
    await this.pipeline?.notify(this, this.partitioning?.partitioner);
  }

  spec(): CollectSpec {
    const { batchBytes } = this.#memory.sizes;
    const { storages } = this.#rows.store;
    return { storages, batchBytes, partitioner: this.partitioning?.partitioner, state: this.#state };
  }

  async answer(request: CollectRequest, task: TaskHandle): Promise<CollectState | Extent | undefined> {
    if (request === "resume") await task.blockUntil(() => this.#phase !== "paused");
    else if ("most" in request) return this.#tryLease(request.least, request.most, task);
    else if ("ends" in request) await this.partitioning?.write(request);
    else await this.#keep(request.selection, request.batches);
    return this.#state;
  }

  get #state(): CollectState {
    const { budget, sizes } = this.#memory;
    const forKept = Math.min(
      KEPT_CHUNKS.batches * sizes.batchBytes,
      (budget * KEPT_CHUNKS.partOfBudget) / sizes.tasks,
    );
    const chunkBytes = this.partitioning ? partitionChunkBytes(this.#memory) : forKept;
    return { chunkBytes, isPaused: this.#phase === "paused" };
  }

  #enter(phase: "paused" | "ended"): void {
    this.#phase = phase;
    this.#usesMinimum = false;
    this.#conditions.review();
  }

  #tryLease(least: number, most: number, task: TaskHandle): Extent | undefined {
    for (let bytes = most; bytes >= least; bytes /= 2) {
      const block = this.reservation.tryReserve(Math.floor(bytes));
      if (block) return task.hold(block);
    }
    return undefined;
  }

  /** A first piece goes into the minimum, so that a small table is never evicted. */
  async #keep(selection: Selection, fits: readonly Fit[]): Promise<void> {
    const [memory, rows] = [this.#memory, this.#rows];
    const { scope } = memory.context;
    const sizes = fits.map(({ bytes }) => bytes);
    const bytes = total(sizes, Number);
    const isPiece = selection.rows <= memory.sizes.pieceRows && bytes <= memory.sizes.windowBytes();
    const blocks = memory.tryReserveAll(sizes, this.#usesMinimum && rows.rows === 0 && isPiece);
    if (blocks === undefined) await rows.write(selection);
    else {
      const batches = blocks.map((block, place) => ({ block: block.extent, rows: fits[place].rows }));
      if (bytes <= BYTES_NOT_WORTH_A_JOB) gatherJob.run(scope.machine, { selection, batches });
      else await scope.run(gatherJob, { selection, batches });
      for (const [place, block] of blocks.entries()) rows.keep({ block, rows: fits[place].rows });
    }
    if (this.#phase === "running" && this.#isFull()) this.#enter("paused");
  }
}
