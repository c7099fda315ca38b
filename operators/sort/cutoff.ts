import type { Batch } from "../../columns/batch.ts";
import { maxBatchRows } from "../../columns/batch-size.ts";
import { selectionBytes } from "../../columns/fit-rows.ts";
import { gather } from "../../columns/gather.ts";
import type { Key } from "../../columns/keys.ts";
import type { Selection } from "../../columns/selection.ts";
import { placeBatch, REF_BYTES, sliceTableBytes } from "../../columns/slices.ts";
import { type Storage, storagesOf } from "../../columns/storage.ts";
import type { Schema } from "../../columns/types.ts";
import { Arena, arrayBytes } from "../../memory/arena.ts";
import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { OperatorContext, Sizing } from "../operator.ts";
import { Marks, markSizes } from "./marks.ts";

/** A batch that keeps more of its rows than this goes on whole, which costs less than a copy. */
const WORTH_COPYING = 1 / 2;

export function cutoffBytes(schema: Schema, keys: readonly Key[], { batchBytes }: Sizing): number {
  const { bytes, scratchBytes } = markSizes(keys, batchBytes);
  const siftingBytes =
    arrayBytes(maxBatchRows(storagesOf(schema), batchBytes), REF_BYTES) + sliceTableBytes(1);
  return blockSize(bytes + Math.max(scratchBytes, siftingBytes));
}

/**
 * Turns away the rows that have `count` earlier rows ahead of them or tied with them. It works on the calling
 * thread, since looking at one key of each row of a batch takes less time than a job's round trip.
 */
export class Cutoff {
  readonly #context: OperatorContext;
  readonly #storages: readonly Storage[];
  readonly #keys: readonly Key[];
  readonly #marks: Marks;
  readonly #scratch: Extent;

  /** @param block of `cutoffBytes` */
  constructor(context: OperatorContext, schema: Schema, keys: readonly Key[], count: number, block: Block) {
    const sizes = markSizes(keys, context.sizing.batchBytes);
    const arena = new Arena(block);
    this.#context = context;
    this.#storages = storagesOf(schema);
    this.#keys = keys;
    this.#marks = new Marks(context.scope.machine, keys, count, sizes, arena.take(sizes.bytes));
    this.#scratch = arena.rest;
  }

  learn(run: Selection): void {
    this.#marks.add(run, new Arena(this.#scratch));
  }

  async *sift(input: AsyncIterable<Batch>): AsyncGenerator<Batch> {
    for await (const batch of input) {
      const { cutoffRow } = this.#marks;
      const left = cutoffRow === undefined ? batch : this.#rowsBefore(cutoffRow, batch);
      if (left !== batch) batch.block.release();
      if (left) yield left;
    }
  }

  #rowsBefore(cutoffRow: number, batch: Batch): Batch | undefined {
    const { machine } = this.#context.scope;
    const { address } = batch.block;
    const scratch = new Arena(this.#scratch);
    const refs = scratch.take(arrayBytes(batch.rows, REF_BYTES));
    let { rows } = batch;
    machine.kernels.listAllRows(refs, rows);
    for (const [index, { column, storage, descending, nullsFirst }] of this.#keys.entries()) {
      const key = [column, storage, descending, nullsFirst] as const;
      const isLast = index === this.#keys.length - 1;
      rows = machine.kernels.siftRows(
        refs,
        rows,
        address,
        ...key,
        this.#marks.address,
        index,
        cutoffRow,
        isLast,
      );
      if (rows === 0) return undefined;
    }
    if (rows > batch.rows * WORTH_COPYING) return batch;

    const table = placeBatch(machine, address, batch.rows, scratch);
    const left = {
      rows,
      columns: this.#storages.map((storage, column) => ({ column, storage, table, refs })),
    };
    const block = this.#context.reservation.tryReserve(selectionBytes(machine, left));
    if (block === undefined) return batch;
    gather(machine, left, 0, rows, block);
    return { block, rows };
  }
}
