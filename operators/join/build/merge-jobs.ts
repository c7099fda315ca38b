import { rowsOf } from "../../../columns/batch.ts";
import { gather } from "../../../columns/gather.ts";
import { packSlices, placeSlices } from "../../../columns/slices.ts";
import { UNMOVED } from "../../../kernels/layout/gather.ts";

import { Arena } from "../../../memory/arena.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { defineJob } from "../../../runtime/job.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { spillCorruptError } from "../../../spill/spill-errors.ts";
import type { SpillFormat } from "../../../spill/spill-format.ts";
import { type RunPosition, readSpilledBatch } from "../../../spill/spill-reader.ts";
import { forEachBatch } from "../keys.ts";
import { type Layout, type PackedRows, pickRows } from "../rows.ts";

import { itemBytes } from "../sizes.ts";

interface Merge {
  readonly layout: Layout;
  readonly rows: PackedRows;
  readonly scratch: Extent;
  readonly to: Extent;
}

function merge(machine: Machine, { layout, rows, scratch, to }: Merge): void {
  const arena = new Arena(scratch);
  const table = placeSlices(machine, rows.batches, arena);
  const refs = arena.take(itemBytes(table.rows));
  forEachBatch(machine, table, refs, (_, count, items, firstRef) =>
    machine.kernels.listConsecutive(items, firstRef, count),
  );
  const picked = pickRows(layout, table, placeSlices(machine, rows.marks, arena), refs);
  const columns = picked.map((column) => ({ order: UNMOVED, ...column }));
  gather(machine, { rows: table.rows, columns }, 0, table.rows, to);
}

/** Makes one batch of several. */
export const mergeJob = defineJob("join merge", merge);

interface Read {
  readonly format: SpillFormat;
  readonly pieces: readonly (RunPosition & { readonly rows: number; readonly windowBytes: number })[];
  /** Holds all the windows and what merging needs. Without it there is one piece, and `to` is its window. */
  readonly staging: Extent | undefined;
  readonly workspace: Extent;
  readonly to: Extent;
}

/** Reads pieces back as one batch. */
export const readJob = defineJob("join read", (machine, { format, pieces, staging, workspace, to }: Read) => {
  const arena = new Arena(staging ?? to);
  const slices = pieces.map((piece) => {
    const window = { address: arena.take(piece.windowBytes), size: piece.windowBytes };
    readSpilledBatch(machine, format, piece, window, workspace);
    if (rowsOf(machine, window.address) === piece.rows)
      return { batch: window.address, start: 0, end: piece.rows };
    throw spillCorruptError(format.folder, piece.position, `a batch does not have its ${piece.rows} rows`);
  });
  if (staging === undefined) return;
  const batches = packSlices(slices);
  const layout = { storages: format.storages, singles: undefined };
  merge(machine, { layout, rows: { batches, marks: batches }, scratch: arena.rest, to });
});
