import { batchBytesFor } from "../../../columns/batch-size.ts";
import { stringBytes } from "../../../columns/fit-rows.ts";
import type { Storage } from "../../../columns/storage.ts";
import { total } from "../../../memory/sizes.ts";
import { packRows, Rows } from "../rows.ts";
import { MOST_MERGED } from "../sizes.ts";
import type { Workshop } from "../workshop.ts";
import { mergeJob } from "./merge-jobs.ts";
import type { Table } from "./table.ts";

/** As parts of a full batch: what counts as small, and how much of that is worth a merge. */
const SMALL = 1 / 16;
const WORTH_MERGING = 1 / 2;

/** Keeps a table's batches few, however small they come. `stored` is its side's layout, with the marks. */
export async function mergeSmallBatches(
  shop: Workshop,
  table: Table,
  stored: readonly Storage[],
): Promise<void> {
  const { scope, reservation, sizes } = shop;
  const partOf = ({ bytes, count }: Rows): number =>
    Math.max(bytes / sizes.batchBytes, count / sizes.batchRows);
  const last = table.batches.slice(-MOST_MERGED);
  const small = last.slice(last.findLastIndex((rows) => partOf(rows) > SMALL) + 1);
  if (small.length < MOST_MERGED && total(small, partOf) < WORTH_MERGING) return;

  const rows = total(small, ({ count }) => count);
  const strings = total(small, (each) => stringBytes(scope.machine, each.select(table.shape), 0, each.count));
  const block =
    rows <= sizes.batchRows ? reservation.tryReserve(batchBytesFor(stored, rows, strings)) : undefined;
  if (block === undefined) return;
  const scratch = await shop.scratch.borrow();
  await scope.run(mergeJob, {
    layout: table.shape,
    rows: packRows(small),
    scratch: scratch.extent,
    to: block.extent,
  });
  shop.scratch.giveBack(scratch);
  if (!table.tryReplaceLast(small.length, new Rows({ block, rows }, false))) block.release();
}
