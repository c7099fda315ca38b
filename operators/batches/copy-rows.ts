import type { Batch } from "../../columns/batch.ts";
import { gather } from "../../columns/gather.ts";
import type { SelectedColumn } from "../../columns/selection.ts";
import type { OperatorContext } from "../operator.ts";
import { nextBatchOf } from "./batch-output.ts";
import { reserveOutput } from "./reserve-output.ts";

/** Makes batches of whole stretches of columns. That is too little work for a job. */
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
