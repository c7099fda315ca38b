import type { Batch } from "../../columns/batch.ts";
import { maxBatchRows } from "../../columns/batch-size.ts";
import { type Fit, RowFitter } from "../../columns/fit-rows.ts";
import { gather } from "../../columns/gather.ts";
import type { SelectedColumn, Selection } from "../../columns/selection.ts";
import type { OperatorContext } from "../operator.ts";
import { reserveOutput } from "./reserve-output.ts";

/** Columns that are set side by side may be too much for one batch. Gives the rows of each batch in turn. */
export function* cutIntoBatches(
  { scope, sizing: { batchBytes } }: OperatorContext,
  selection: Selection,
): Generator<Fit & { readonly from: number }> {
  const fitter = new RowFitter(scope.machine, selection);
  const storages = selection.columns.map(({ storage }) => storage);
  const mostRows = maxBatchRows(storages, batchBytes);
  for (let from = 0; from < selection.rows; ) {
    const rows = Math.min(selection.rows - from, mostRows);
    const bytes = fitter.bytesFor(from, rows);
    const fit = bytes <= batchBytes ? { rows, bytes } : fitter.fitOrOne(from, batchBytes, from + rows);
    yield { from, ...fit };
    from += fit.rows;
  }
}

/** Makes batches of whole stretches of columns. That is too little work for a job. */
export async function* copyRows(
  context: OperatorContext,
  columns: readonly SelectedColumn[],
  count: number,
): AsyncGenerator<Batch> {
  const selection = { rows: count, columns };
  for (const { from, rows, bytes } of cutIntoBatches(context, selection)) {
    const block = await reserveOutput(context, bytes, "one row");
    gather(context.scope.machine, selection, from, rows, block);
    yield { block, rows };
  }
}
