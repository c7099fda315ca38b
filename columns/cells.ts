import { SPAN_SIZE } from "../kernels/layout/cells.ts";
import { Arena, pieceSize } from "../memory/arena.ts";
import type { Extent } from "../memory/free-list.ts";
import { total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import { BatchBuilder } from "./batch-builder.ts";
import { bitmapBytes, OFFSET_BYTES } from "./batch-size.ts";
import { type Storage, widthOf } from "./storage.ts";

/** Where one column's values wait until a batch is made of them. See kernels/layout/cells.ts. */
export interface ColumnCells {
  readonly storage: Storage;
  readonly validity: number;
  readonly values: number;
}

export function cellWidth(storage: Storage): number {
  return widthOf(storage) || SPAN_SIZE;
}

export function cellBytesFor(storages: readonly Storage[], rows: number): number {
  return total(storages, (storage) => pieceSize(bitmapBytes(rows)) + pieceSize(rows * cellWidth(storage)));
}

/** Lays out cells for `rows` rows, all of them null. */
export function emptyCells(
  machine: Machine,
  extent: Extent,
  storages: readonly Storage[],
  rows: number,
): ColumnCells[] {
  const arena = new Arena(extent);
  machine.kernels.fillBytes(extent.address, 0, cellBytesFor(storages, rows));
  return storages.map((storage) => ({
    storage,
    validity: arena.take(bitmapBytes(rows)),
    values: arena.take(rows * cellWidth(storage)),
  }));
}

/** Makes a batch of the first `rows` cells, in a block of `batchBytesFor` them. */
export function batchFromCells(
  machine: Machine,
  cells: readonly ColumnCells[],
  rows: number,
  block: Extent,
): void {
  const { kernels } = machine;
  const builder = new BatchBuilder(machine, block, cells.length);
  const copy = (from: number, bytes: number): number => {
    const to = builder.take(bytes);
    kernels.copyBytes(to, from, bytes);
    return to;
  };
  for (const [column, { storage, ...cell }] of cells.entries()) {
    const hasNulls = kernels.countSetBits(cell.validity, rows) < rows;
    const validity = hasNulls ? copy(cell.validity, bitmapBytes(rows)) : 0;
    const width = widthOf(storage);
    const offsets = width > 0 ? 0 : builder.take((rows + 1) * OFFSET_BYTES);
    const values =
      width > 0
        ? copy(cell.values, rows * width)
        : builder.take(kernels.joinSpans(offsets, builder.next, cell.values, rows));
    builder.setColumn(column, { validity, offsets, values });
  }
  builder.finish(rows);
}
