import type { Batch } from "../../../../columns/batch.ts";
import { selectionBytes } from "../../../../columns/fit-rows.ts";
import { selectRange } from "../../../../columns/selection.ts";
import { SpillwayError } from "../../../../errors/spillway-error.ts";
import type { Machine } from "../../../../runtime/machine.ts";
import type { SpillFormat } from "../../../../spill/spill-format.ts";
import { windowBytesFor, workspaceBytesFor } from "../../../../spill/spill-sizes.ts";
import type { SpillStore } from "../../../../spill/spill-store.ts";
import type { SpilledRun } from "../../../../spill/spill-writer.ts";
import type { OperatorContext } from "../../../operator.ts";
import type { PieceSizes } from "./stripe.ts";

export interface SpilledStripe {
  readonly sizes: PieceSizes;
  readonly format: SpillFormat;
  readonly run: SpilledRun;
  /** By their positions, the windows for pieces that the usual one does not hold. */
  readonly largeWindows: ReadonlyMap<number, number>;
  /** What is wrong with the row after the run's last. */
  readonly failure: SpillwayError | undefined;
}

/**
 * Pieces end on multiples of a power of two, and so mostly where those of other stripes do. The end of
 * any piece is the end of a zipped batch.
 */
function cutPieces(
  machine: Machine,
  { block, rows }: Batch,
  rowsBefore: number,
  sizes: PieceSizes,
): { ends: number[]; largestBytes: number } {
  const ends: number[] = [];
  let largestBytes = 0;
  for (let start = 0, step = sizes.rows; start < rows; ) {
    const end = Math.min(start + step - ((rowsBefore + start) % step), rows);
    const bytes = selectionBytes(machine, selectRange({ batch: block.address, start, end }, sizes.storages));
    if (bytes > sizes.bytes && end - start > 1) step /= 2;
    else {
      ends.push(end);
      largestBytes = Math.max(largestBytes, bytes);
      [start, step] = [end, sizes.rows];
    }
  }
  return { ends, largestBytes };
}

/** Writes a stripe of one row group as a run, as far as it can be read. */
export async function spillStripe(
  { scope, reservation }: OperatorContext,
  batches: AsyncIterable<Batch>,
  store: SpillStore,
  sizes: PieceSizes,
): Promise<SpilledStripe> {
  const { storages } = sizes;
  const writer = store.createWriter();
  const largeWindows = new Map<number, number>();
  const workspace = await reservation.reserve(sizes.workspaceBytes, "spilling some columns");
  let rows = 0;

  async function write(batch: Batch): Promise<void> {
    const { ends, largestBytes } = cutPieces(scope.machine, batch, rows, sizes);
    const wanted = workspaceBytesFor(storages, windowBytesFor(storages, largestBytes));
    const larger =
      wanted > workspace.size
        ? await reservation.reserve(wanted, "one long row", { valueBytes: wanted / 3 })
        : undefined;
    const selection = selectRange({ batch: batch.block.address, start: 0, end: batch.rows }, storages);
    const parts = { selection, ends, batchBytes: Infinity, batchRows: sizes.rows };
    for (const { position, bytes } of await writer.writeParts(parts, (larger ?? workspace).extent))
      if (bytes > sizes.bytes) largeWindows.set(position, windowBytesFor(storages, bytes));
    larger?.release();
    rows += batch.rows;
  }

  let failure: SpillwayError | undefined;
  try {
    for await (const batch of batches) await write(batch).finally(() => batch.block.release());
  } catch (error) {
    if (!(error instanceof SpillwayError && ["INVALID_INPUT", "MEMORY_LIMIT"].includes(error.code)))
      throw error;
    failure = error;
  }
  workspace.release();
  return { sizes, format: store.format, run: await writer.finish(), largeWindows, failure };
}
