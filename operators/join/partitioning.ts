import type { Batch } from "../../columns/batch.ts";
import { packSlices } from "../../columns/slices.ts";
import type { Block } from "../../memory/block.ts";
import { clamp, KiB, MiB, total } from "../../memory/sizes.ts";
import { CompactCopy } from "../batches/compact-copy.ts";
import type { JoinMemory } from "./memory.ts";
import type { Pairing } from "./pairing.ts";
import type { Partitioner } from "./partition-job.ts";
import { FilterUse, partitionJob } from "./partition-job.ts";
import type { Side } from "./shape.ts";
import { MOST_PARTITIONS, partitioningBytes } from "./sizes.ts";
import { type PieceStore, SpilledRows } from "./spilled-rows.ts";
import { keepBatch, tableBytes } from "./table.ts";

/** Larger chunks fall out of the cache while they are gathered. */
const CHUNK_LIMITS = { bytes: 6 * MiB, batches: 1024 };
/** Smaller pieces cost too much each, on disk and in the lists of them. */
const LEAST_PIECE_BYTES = 24 * KiB;
const LEAST_PARTITIONS = 4;
/** Partitions are meant to be this much smaller than would just fit. A guess at the size gets more leeway. */
const LEEWAY = { known: 2, guessed: 6 };
const FILTER_LIMITS = { least: 4 * KiB, most: 4 * MiB, partOfBudget: 1 / 8 };

function chunkBytes({ budget, context }: JoinMemory): number {
  return Math.min(CHUNK_LIMITS.bytes, budget / (context.sizing.tasks + 1));
}

export function countPartitions(memory: JoinMemory, pairing: Pairing, side: Side): number {
  const { budget, sizes } = memory;
  const live = pairing.live[side];
  const bytes =
    tableBytes(pairing[side]) * LEEWAY.known +
    (live ? Math.max(live.estimatedBytes, 2 * budget) : 0) * LEEWAY.guessed;
  const most = Math.min(Math.max(chunkBytes(memory), sizes.batchBytes) / LEAST_PIECE_BYTES, MOST_PARTITIONS);
  return Math.ceil(clamp(bytes / Math.max(budget * pairing.budgetPart, 1), LEAST_PARTITIONS, most));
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

/**
 * Spills rows in partitions by hash. A chunk is ordered by partition and written as one run, so a partition has
 * no file or buffer of its own. Its async methods are called within exclusive steps.
 */
export class PartitionWriter {
  readonly partitions: readonly SpilledRows[];
  partitioner: Partitioner;
  readonly #memory: JoinMemory;
  readonly #filterUse = new FilterUse();
  readonly #writes: Promise<void>[] = [];
  #chunk: Batch[] = [];

  constructor(memory: JoinMemory, store: PieceStore, partitioner: Partitioner) {
    this.partitions = Array.from({ length: partitioner.count + 1 }, () => new SpilledRows(store));
    this.partitioner = partitioner;
    this.#memory = memory;
  }

  async add(batch: Batch): Promise<void> {
    const memory = this.#memory;
    const { scope, sizing } = memory.context;
    const copy = CompactCopy.ofBatch(
      scope.machine,
      batch.block.address,
      batch.rows,
      this.partitioner.shape.storages,
    );
    const rows = batch.rows + total(this.#chunk, ({ rows }) => rows);
    const bytes = copy.bytes + total(this.#chunk, ({ block }) => block.size) + partitioningBytes(rows, 0);
    if (bytes > chunkBytes(memory) || this.#chunk.length === CHUNK_LIMITS.batches) {
      await this.#start(this.#chunk.splice(0));
      await this.#settle(sizing.tasks);
    }
    const kept = keepBatch(memory, batch, copy);
    this.#chunk.push(kept ?? batch);
    // A batch on loan must go back before the next is taken.
    if (kept === undefined) await this.flush();
  }

  async flush(): Promise<void> {
    await this.#start(this.#chunk.splice(0));
    await this.#settle(0);
  }

  async #settle(mostLeft: number): Promise<void> {
    while (this.#writes.length > mostLeft) await this.#writes.shift();
  }

  /** Without room for its scratch a chunk is halved, down to the one batch that the minimum provides for. */
  async #start(chunk: readonly Batch[]): Promise<void> {
    if (chunk.length === 0) return;
    const { scratch, context } = this.#memory;
    const bytes = partitioningBytes(
      total(chunk, ({ rows }) => rows),
      chunk.length,
    );
    let block = scratch.tryBorrow(bytes);
    if (block === undefined) await this.#settle(0);
    block ??= chunk.length === 1 ? await scratch.borrow() : scratch.tryBorrow(bytes);
    if (block) return void this.#writes.push(context.scope.background(this.#write(chunk, block)));
    await this.#start(chunk.slice(0, chunk.length >> 1));
    await this.#start(chunk.slice(chunk.length >> 1));
  }

  async #write(chunk: readonly Batch[], scratch: Block): Promise<void> {
    const partitioner = this.#filterUse.of(this.partitioner);
    const batches = packSlices(
      chunk.map(({ block, rows }) => ({ batch: block.address, start: 0, end: rows })),
    );
    const partitioned = await this.#memory.context.scope.run(partitionJob, {
      partitioner,
      batches,
      scratch: scratch.extent,
    });
    this.#filterUse.note(partitioner, partitioned);
    await this.partitions[0].store.write(partitioned.selection, partitioned.ends, this.partitions);
    for (const { block } of chunk) block.release();
    this.#memory.scratch.giveBack(scratch);
  }
}
