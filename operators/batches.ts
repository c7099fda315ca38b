// Makes batches of selections, in a task or on the calling thread, and copies batches that are to be kept.

import {
  type Batch,
  bytesOf,
  maxBatchRows,
  OFFSET_BYTES,
  offsetAt,
  readColumn,
  writeColumn,
  writeHeader,
} from "../columns/batch.ts";
import { type Fit, gather, RowFitter, selectionBytes } from "../columns/gather.ts";
import {
  packSlices,
  placeSlices,
  REF_BYTES,
  type SelectedColumn,
  type Selection,
  type Slice,
  selectRange,
  sliceTableBytes,
} from "../columns/selection.ts";
import { type Storage, widthOf } from "../columns/types.ts";
import { BYTES, UNMOVED } from "../kernels/layout/batch.ts";
import type { Block, Extent } from "../memory/free-list.ts";
import { type Arena, arrayBytes, blockSize, KiB, pieceSize } from "../memory/sizes.ts";
import { defineJob } from "../runtime/job.ts";
import type { Machine } from "../runtime/machine.ts";
import type { Consumer, PartContext, Work } from "../runtime/task.ts";
import type { OperatorContext } from "./operator.ts";

/** The rows from `from` on that make the next batch. It is larger than `batchBytes` only for a single row. */
export function nextBatchOf(machine: Machine, selection: Selection, from: number, batchBytes: number): Fit {
  const fitter = new RowFitter(machine, selection);
  const storages = selection.columns.map(({ storage }) => storage);
  const rows = Math.min(selection.rows - from, maxBatchRows(storages, batchBytes));
  const bytes = fitter.bytesFor(from, rows);
  return bytes <= batchBytes ? { rows, bytes } : fitter.fitOrOne(from, batchBytes, from + rows);
}

/** Where a source or a step copies the rows that it pushes. */
export class BatchOutput {
  readonly #context: PartContext;
  readonly #next: Pick<Consumer, "push">;
  readonly #usual: Extent;
  #room: Extent;

  /** @param room as large as a batch may be */
  constructor(context: PartContext, room: Extent, next: Pick<Consumer, "push">) {
    this.#context = context;
    this.#next = next;
    this.#usual = room;
    this.#room = room;
  }

  *pushAll(selection: Selection): Work {
    for (let from = 0; from < selection.rows; ) from += yield* this.pushSome(selection, from);
  }

  /**
   * Pushes one batch and gives its length, or else gets the room for a huge row and gives 0. Either way it has
   * done with the selection before a notice can come.
   */
  *pushSome(selection: Selection, from = 0): Work<number> {
    const context = this.#context;
    const { rows, bytes } = nextBatchOf(context.machine, selection, from, this.#usual.size);
    if (bytes > this.#room.size) {
      this.#useUsual();
      this.#room = yield* context.reserve({ bytes, purpose: "one row" });
      return 0;
    }
    gather(context.machine, selection, from, rows, this.#room);
    yield* this.#next.push(this.#room.address, rows);
    this.#useUsual();
    yield* context.checkpoint();
    return rows;
  }

  #useUsual(): void {
    if (this.#room !== this.#usual) this.#context.release(this.#room);
    this.#room = this.#usual;
  }
}

/** A batch as it is to be kept: without the columns that were dropped from it, and the room that it did not use. */
export class CompactCopy {
  readonly bytes: number;
  readonly rows: number;
  readonly #machine: Machine;
  readonly #from: Selection | number;

  /** @param from rows to gather, or the address of a batch to copy as it is */
  private constructor(machine: Machine, from: Selection | number, rows: number, bytes: number) {
    this.#machine = machine;
    this.#from = from;
    this.rows = rows;
    this.bytes = blockSize(bytes);
  }

  static ofRows(machine: Machine, selection: Selection): CompactCopy {
    return new CompactCopy(machine, selection, selection.rows, selectionBytes(machine, selection));
  }

  /** It takes no more than the batch does. */
  static ofBatch(machine: Machine, batch: number, rows: number, storages: readonly Storage[]): CompactCopy {
    const gathered = CompactCopy.ofRows(machine, selectRange({ batch, start: 0, end: rows }, storages));
    const bytes = bytesOf(machine, batch);
    return gathered.bytes <= bytes ? gathered : new CompactCopy(machine, batch, rows, bytes);
  }

  writeTo(address: number): Slice {
    const [machine, from] = [this.#machine, this.#from];
    if (typeof from === "number") machine.kernels.copyBytes(address, from, bytesOf(machine, from));
    else gather(machine, from, 0, this.rows, { address, size: this.bytes });
    return { batch: address, start: 0, end: this.rows };
  }
}

/** The scratch for `concatenate`. */
export function concatenatingBytes(rows: number, batches: number): number {
  return pieceSize(sliceTableBytes(batches)) + arrayBytes(rows, REF_BYTES);
}

/** The rows of several whole batches, one after another. */
export function concatenate(
  machine: Machine,
  batches: readonly Slice[],
  storages: readonly Storage[],
  scratch: Arena,
): Selection {
  const table = placeSlices(machine, packSlices(batches), scratch);
  const refs = scratch.take(arrayBytes(table.rows, REF_BYTES));
  let at = refs;
  for (const [index, { end }] of batches.entries()) {
    machine.kernels.listConsecutive(at, index * 2 ** table.rowBits, end);
    at += end * REF_BYTES;
  }
  return {
    rows: table.rows,
    columns: storages.map((storage, column) => ({ column, storage, table, refs, order: UNMOVED })),
  };
}

/** Growth, which the consumer can adopt, or else a block of the minimum. */
export async function reserveOutput(
  { reservation, scope }: OperatorContext,
  bytes: number,
  purpose: string,
): Promise<Block> {
  const block = reservation.tryReserve(bytes) ?? (await reservation.reserve(bytes, purpose));
  scope.signal.throwIfAborted();
  return block;
}

/** Makes batches of consecutive rows of columns. That is too little work for a job. */
export async function* copyRows(
  context: OperatorContext,
  columns: readonly SelectedColumn[],
  count: number,
): AsyncGenerator<Batch> {
  const selection = { rows: count, columns };
  for (let from = 0; from < count; ) {
    const { rows, bytes } = nextBatchOf(context.scope.machine, selection, from, context.sizing.batchBytes);
    const block = await reserveOutput(context, bytes, "one row");
    gather(context.scope.machine, selection, from, rows, block);
    yield { block, rows };
    from += rows;
  }
}

/** Makes a batch part of the operator's growth: as it is, or as a copy if it is on loan or mostly empty. */
export function tryKeepBatch({ scope, reservation }: OperatorContext, batch: Batch): Batch | undefined {
  const bytes = bytesOf(scope.machine, batch.block.address);
  const worthCopying = batch.block.fromMinimum || bytes < batch.block.size / 2;
  const copy = worthCopying ? reservation.tryReserve(bytes) : undefined;
  if (copy === undefined) return reservation.tryAdopt(batch.block) ? batch : undefined;
  scope.machine.kernels.copyBytes(copy.address, batch.block.address, bytes);
  batch.block.release();
  return { block: copy, rows: batch.rows };
}

/** Raises each column's entry in `longest` to the length of its longest value. Says whether any rose. */
export function noteLongestValues(
  machine: Machine,
  batch: number,
  rows: number,
  storages: readonly Storage[],
  longest: number[],
): boolean {
  let hasRisen = false;
  for (const [column, storage] of storages.entries()) {
    if (storage !== BYTES) continue;
    const length = machine.kernels.longestValue(readColumn(machine, batch, column).offsets, rows);
    hasRisen ||= length > longest[column];
    longest[column] = Math.max(longest[column], length);
  }
  return hasRisen;
}

/** Narrows a batch, in place, to `rows` rows from `start` on. */
export function trimBatch(
  machine: Machine,
  address: number,
  storages: readonly Storage[],
  start: number,
  rows: number,
): void {
  for (const [column, storage] of start > 0 ? storages.entries() : []) {
    const { validity, offsets, values } = readColumn(machine, address, column);
    const skippedBytes = offsets ? offsetAt(machine, offsets, start) : start * widthOf(storage);
    if (validity) machine.kernels.copyBits(validity, validity, start, rows);
    if (offsets) machine.kernels.rebaseOffsets(offsets, offsets + start * OFFSET_BYTES, rows);
    writeColumn(machine, address, column, { validity, offsets, values: values + skippedBytes });
  }
  writeHeader(machine, address, { rows, columnCount: storages.length, bytes: bytesOf(machine, address) });
}

/** Copying or merging this much takes less time than a message to a worker. */
export const BYTES_NOT_WORTH_A_JOB = 64 * KiB;

interface Gathering {
  readonly selection: Selection;
  readonly batches: readonly { readonly rows: number; readonly block: Extent }[];
}

export const gatherJob = defineJob("gather", (machine, { selection, batches }: Gathering) => {
  let from = 0;
  for (const { rows, block } of batches) {
    gather(machine, selection, from, rows, block);
    from += rows;
  }
});
