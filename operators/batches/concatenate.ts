import type { Selection } from "../../columns/selection.ts";
import type { Slice } from "../../columns/slices.ts";
import { packSlices, placeSlices, REF_BYTES, sliceTableBytes } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import { UNMOVED } from "../../kernels/layout/gather.ts";
import { type Arena, arrayBytes, pieceSize } from "../../memory/arena.ts";
import type { Machine } from "../../runtime/machine.ts";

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
