import type { Fit } from "../../columns/gather.ts";
import type { Selection } from "../../columns/selection.ts";
import type { Block, Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import { clamp, KiB, MiB, total } from "../../memory/sizes.ts";
import {
  into,
  type RunningPipeline,
  type Sink,
  type Target,
  type TaskHandle,
} from "../../runtime/pipeline.ts";
import { Conditions } from "../../runtime/waiting.ts";
import { BYTES_NOT_WORTH_A_JOB, gatherRunJob } from "../runs/run-tasks.ts";
import { type CollectRequest, type CollectSpec, type CollectState, collectSink } from "./collect-task.ts";
import { type JoinMemory, MOST_PARTITIONS, PIECES_PER_BATCH } from "./memory.ts";
import type { Partitioned, Partitioner } from "./partitioner.ts";
import { RowSet } from "./row-set.ts";
import { givesMatched, givesUnmatched, otherSide, type Side } from "./shape.ts";
import { isUnread, type Pairing, roomFor, tableBytes } from "./table.ts";

// Breaks up a pairing by hash. One side is cut into many partitions first. Those are put together in groups that each
// make a table, and the other side is then cut straight into the same groups.

/** Larger chunks fall out of the cache while they are gathered. */
const MOST_CHUNK_BYTES = 6 * MiB;
/** Smaller pieces cost too much each, on disk and in the lists of them. */
const LEAST_PIECE_BYTES = 24 * KiB;
const LEAST_PARTITIONS = 4;
/** Partitions are meant to be this much smaller than would just fit. A guess at the size gets more leeway. */
const LEEWAY = { known: 2, guessed: 6 };
const FILTER_LIMITS = { least: 4 * KiB, most: 4 * MiB, partOfBudget: 1 / 8 };
/** Small partitions are joined together, for as long as their table stays in the cache. */
const GROUP_LIMITS = { bytes: 8 * MiB, partOfRoom: 1 / 2 };

function partitionChunkBytes({ budget, sizes }: JoinMemory): number {
  return Math.min(MOST_CHUNK_BYTES, budget / (sizes.tasks + 1));
}

export function countPartitions(memory: JoinMemory, pairing: Pairing, side: Side): number {
  const { budget, sizes } = memory;
  const live = pairing.live[side];
  const guessed = live ? Math.max(live.estimatedBytes, 2 * budget) : 0;
  const bytes = tableBytes(memory, side, pairing[side]) * LEEWAY.known + guessed * LEEWAY.guessed;
  const most = Math.min(
    Math.max(partitionChunkBytes(memory), sizes.batchBytes) / LEAST_PIECE_BYTES,
    MOST_PARTITIONS,
  );
  return Math.ceil(clamp(bytes / roomFor(memory, pairing), LEAST_PARTITIONS, most));
}

/** An empty Bloom filter, as large as the pool allows. */
export function tryCreateFilter({ reservation, budget, context }: JoinMemory): Block | undefined {
  const { least, most, partOfBudget } = FILTER_LIMITS;
  for (let bytes = Math.min(most, budget * partOfBudget); bytes >= least; bytes /= 2) {
    const block = reservation.tryReserve(bytes);
    if (block === undefined) continue;
    context.scope.machine.kernels.fillBytes(block.address, 0, block.size);
    return block;
  }
  return undefined;
}

/** One side's partitions. A chunk is written as one run, so they have no files or buffers of their own. */
export class Partitioning {
  /** The first has the rows that cannot match. */
  readonly partitions: readonly RowSet[];
  readonly #memory: JoinMemory;
  readonly #partitioner: Omit<Partitioner, "filter">;

  constructor(memory: JoinMemory, pairing: Pairing, side: Side, count: number, places?: readonly number[]) {
    const shape = memory.shape[side];
    const keepsMatchless = givesUnmatched(shape) || (givesMatched(shape) && pairing.hasMatches);
    const length = (places ? Math.max(...places) : count) + 1;
    this.partitions = Array.from({ length }, () => new RowSet(pairing[side].store));
    this.#memory = memory;
    this.#partitioner = { shape, count, places, depth: pairing.depth, keepsMatchless };
  }

  get partitioner(): Partitioner {
    return { filter: this.#memory.bloomFilter?.extent, ...this.#partitioner };
  }

  write({ selection, ends }: Partitioned): Promise<void> {
    return this.partitions[0].store.write(selection, ends, this.partitions);
  }
}

interface Groups {
  /** The first has the rows that cannot match. */
  readonly groups: readonly RowSet[];
  /** For each partition, its group. */
  readonly places: readonly number[];
  /** The last group is to be loaded at once, so that the other side's rows for it need not be spilled. */
  readonly isHybrid: boolean;
}

export function groupPartitions(
  memory: JoinMemory,
  pairing: Pairing,
  side: Side,
  partitions: readonly RowSet[],
): Groups {
  const { sizes, shape, bloomFilter } = memory;
  const bytesOf = (sets: readonly RowSet[]): number =>
    tableBytes(memory, side, {
      rows: total(sets, ({ rows }) => rows),
      bytes: total(sets, ({ bytes }) => bytes),
    });
  let rest = partitions.slice(1).sort((a, b) => b.bytes - a.bytes);
  const takeGroup = (room: number, group: RowSet[]): RowSet[] => {
    for (const partition of rest) if (bytesOf([...group, partition]) <= room) group.push(partition);
    rest = rest.filter((partition) => !group.includes(partition));
    return group;
  };
  const room = roomFor(memory, pairing) - (bloomFilter?.size ?? 0);
  const [other, allBytes] = [otherSide(side), bytesOf(rest)];
  // A probe spills each batch as it comes, in a piece for each group.
  const isHybrid =
    isUnread(pairing, other) &&
    allBytes <= PIECES_PER_BATCH * room &&
    rest.some((partition) => partition.rows > 0 && bytesOf([partition]) <= room);
  const forPieces = isHybrid ? Math.min((2 * allBytes * LEAST_PIECE_BYTES) / sizes.batchBytes, room) : 0;
  const groupBytes = Math.max(Math.min(GROUP_LIMITS.bytes, room * GROUP_LIMITS.partOfRoom), forPieces);
  const loaded = isHybrid ? [takeGroup(room, [])] : [];
  const groups = [[partitions[0]]];
  while (rest.length > 0) groups.push(takeGroup(groupBytes, rest.splice(0, 1)));
  groups.push(...loaded);
  const places = partitions.map((partition) => groups.findIndex((group) => group.includes(partition)));
  // Rows that cannot match may pass any table to come out alone.
  if (isHybrid && givesUnmatched(shape[other])) places[0] = groups.length - 1;
  return { groups: groups.map((group) => group.reduce((all, each) => all.absorb(each))), places, isHybrid };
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
      if (bytes <= BYTES_NOT_WORTH_A_JOB) gatherRunJob.run(scope.machine, { selection, batches });
      else await scope.run(gatherRunJob, { selection, batches });
      for (const [place, block] of blocks.entries()) rows.keep({ block, rows: fits[place].rows });
    }
    if (this.#phase === "running" && this.#isFull()) this.#enter("paused");
  }
}
