import { maxBatchRows } from "../../columns/batch-size.ts";
import type { Key } from "../../columns/keys.ts";
import type { Selection } from "../../columns/selection.ts";
import { placeBatch, REF_BYTES, sliceTableBytes } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import { Arena, arrayBytes } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { CompactCopy } from "../batches/compact-copy.ts";
import { Marks, markSizes } from "./marks.ts";

/** Only the first `count` rows in this order are wanted. */
export interface Top {
  readonly keys: readonly Key[];
  readonly count: number;
}

export function cutoffBytes(storages: readonly Storage[], keys: readonly Key[], batchBytes: number): number {
  const { bytes, scratchBytes } = markSizes(keys, batchBytes);
  const siftingBytes = arrayBytes(maxBatchRows(storages, batchBytes), REF_BYTES) + sliceTableBytes(1);
  return blockSize(bytes + Math.max(scratchBytes, siftingBytes));
}

/** Turns away the rows that have `count` of a task's earlier rows ahead of them or tied with them. */
export class Cutoff {
  readonly #machine: Machine;
  readonly #storages: readonly Storage[];
  readonly #keys: readonly Key[];
  readonly #marks: Marks;
  readonly #scratch: Extent;

  /** @param work its start is taken, for `cutoffBytes` */
  constructor(
    machine: Machine,
    { storages, batchBytes }: { storages: readonly Storage[]; batchBytes: number },
    { keys, count }: Top,
    work: Arena,
  ) {
    const sizes = markSizes(keys, batchBytes);
    const size = cutoffBytes(storages, keys, batchBytes);
    const arena = new Arena({ address: work.take(size), size });
    this.#machine = machine;
    this.#storages = storages;
    this.#keys = keys;
    this.#marks = new Marks(machine, keys, count, sizes, arena.take(sizes.bytes));
    this.#scratch = arena.rest;
  }

  learn(run: Selection): void {
    this.#marks.add(run, new Arena(this.#scratch));
  }

  /** Gives the rows that may be wanted, if there are any. */
  sift(address: number, allRows: number): CompactCopy | undefined {
    const machine = this.#machine;
    const { cutoffRow } = this.#marks;
    const whole = (): CompactCopy => CompactCopy.ofBatch(machine, address, allRows, this.#storages);
    if (cutoffRow === undefined) return whole();
    const scratch = new Arena(this.#scratch);
    const refs = scratch.take(arrayBytes(allRows, REF_BYTES));
    let rows = allRows;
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
    if (rows === allRows) return whole();

    const table = placeBatch(machine, address, allRows, scratch);
    return CompactCopy.ofRows(machine, {
      rows,
      columns: this.#storages.map((storage, column) => ({ column, storage, table, refs })),
    });
  }
}
