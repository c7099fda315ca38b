import { readColumn } from "../../../columns/batch.ts";
import { BatchBuilder } from "../../../columns/batch-builder.ts";
import { batchBytesFor, bitmapBytes, maxBatchRows, OFFSET_BYTES } from "../../../columns/batch-size.ts";
import { stringBytes } from "../../../columns/fit-rows.ts";
import { gatherColumn } from "../../../columns/gather.ts";
import { type Storage, storageOf, widthOf } from "../../../columns/storage.ts";
import type { Fold } from "../../../functions/aggregate/folds.ts";
import { BYTES, I64 } from "../../../kernels/layout/storage.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { total } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { Groups } from "../branches/beside-groups.ts";

/** Aims a little low, so that the next try is likely to fit. */
const AIM = 0.95;

/** Lays out a batch for the first of some groups. Their results have been measured, so none has to grow. */
export class FoldOutput {
  readonly #machine: Machine;
  readonly #groups: Groups;
  readonly #folds: readonly Fold[];
  readonly #storages: readonly Storage[];

  constructor(machine: Machine, groups: Groups, folds: readonly Fold[]) {
    this.#machine = machine;
    this.#groups = groups;
    this.#folds = folds;
    this.#storages = [
      ...groups.columns.map(({ storage }) => storage),
      ...folds.map(({ result }) => storageOf(result)),
    ];
  }

  /** How many groups make the next batch: one, if that alone is larger than `batchBytes`. */
  fit(batchBytes: number): { rows: number; bytes: number } {
    const { columns } = this.#groups;
    let rows = Math.min(this.#groups.rows, maxBatchRows(this.#storages, batchBytes));
    for (;;) {
      const strings =
        stringBytes(this.#machine, { rows, columns }, 0, rows) +
        total(this.#folds, (fold) => this.resultBytes(fold, rows));
      const bytes = batchBytesFor(this.#storages, rows, strings);
      if (bytes <= batchBytes || rows === 1) return { rows, bytes };
      rows = Math.floor(rows * Math.max((AIM * batchBytes) / bytes, 1 / 2));
    }
  }

  /** The most that the next groups' results take, if they are of any length. */
  resultBytes({ bytes }: Fold, rows: number, from = 0): number {
    const { kernels } = this.#machine;
    return total(
      bytes,
      ({ column, factor }) =>
        factor *
        (column === undefined ? rows : kernels.sumCounts(this.#valuesOf(column) + from * widthOf(I64), rows)),
    );
  }

  /** Whether one group's results take more than `bytes`. */
  hasResultOver(bytes: number, from = 0, rows = this.#groups.rows): boolean {
    if (total(this.#folds, (fold) => this.resultBytes(fold, rows, from)) <= bytes) return false;
    const half = rows >> 1;
    return (
      rows === 1 ||
      this.hasResultOver(bytes, from, half) ||
      this.hasResultOver(bytes, from + half, rows - half)
    );
  }

  /** Copies the groups' own columns, and makes room for the results, which start out zero or empty. */
  layOut(block: Extent, rows: number): void {
    const machine = this.#machine;
    const builder = new BatchBuilder(machine, block, this.#storages.length);
    for (const selected of this.#groups.columns) {
      gatherColumn(machine, builder, selected.column, selected, 0, rows);
    }
    for (const [index, fold] of this.#folds.entries()) {
      const storage = storageOf(fold.result);
      const nulls = machine.kernels.markCounted(builder.next, this.#valuesOf(fold.counts), rows, 1);
      const validity = nulls > 0 ? builder.take(bitmapBytes(rows)) : 0;
      const fixedBytes = storage === BYTES ? (rows + 1) * OFFSET_BYTES : rows * widthOf(storage);
      const fixed = builder.take(fixedBytes);
      machine.kernels.fillBytes(fixed, 0, fixedBytes);
      builder.setColumn(
        this.#groups.columns.length + index,
        storage === BYTES
          ? { validity, offsets: fixed, values: builder.take(this.resultBytes(fold, rows)) }
          : { validity, offsets: 0, values: fixed },
      );
    }
    builder.finish(rows);
  }

  #valuesOf(column: number): number {
    const { batch, start } = this.#groups.columns[column];
    return readColumn(this.#machine, batch, column).values + start * widthOf(I64);
  }
}
