import type { Fit } from "../../columns/fit-rows.ts";
import type { Selection } from "../../columns/selection.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/reservation.ts";
import { total } from "../../memory/sizes.ts";
import { Conditions } from "../../runtime/conditions.ts";
import type { RunningPipeline, Sink, Target, TaskHandle } from "../../runtime/pipeline.ts";
import { into } from "../../runtime/pipeline.ts";
import { BYTES_NOT_WORTH_A_JOB, gatherRunJob } from "../runs/run-jobs.ts";
import type { CollectRequest, CollectSpec, CollectState } from "./collect-task.ts";
import { collectSink } from "./collect-task.ts";
import type { JoinMemory } from "./memory.ts";
import { type Partitioning, partitionChunkBytes } from "./partitioning.ts";
import type { RowSet } from "./row-set.ts";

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
      if (bytes <= BYTES_NOT_WORTH_A_JOB) gatherRunJob.run(scope.machine, { selection, batches });
      else await scope.run(gatherRunJob, { selection, batches });
      for (const [place, block] of blocks.entries()) rows.keep({ block, rows: fits[place].rows });
    }
    if (this.#phase === "running" && this.#isFull()) this.#enter("paused");
  }
}
