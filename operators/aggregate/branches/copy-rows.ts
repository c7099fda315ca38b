import type { Batch } from "../../../columns/batch.ts";
import { maxBatchRows } from "../../../columns/batch-size.ts";
import { fitRows, selectionBytes } from "../../../columns/fit-rows.ts";
import { gather } from "../../../columns/gather.ts";
import type { RangeColumn } from "../../../columns/selection.ts";
import type { Block } from "../../../memory/block.ts";
import type { OperatorContext } from "../../operator.ts";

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

/** Makes batches of whole stretches of columns. That is too little work for a job. */
export async function* copyRows(
  context: OperatorContext,
  columns: readonly RangeColumn[],
  count: number,
): AsyncGenerator<Batch> {
  const { machine } = context.scope;
  const { batchBytes } = context.sizing;
  const mostRows = maxBatchRows(
    columns.map(({ storage }) => storage),
    batchBytes,
  );
  for (let from = 0; from < count; ) {
    const rest = columns.map((column) => ({ ...column, start: column.start + from }));
    let rows = Math.min(count - from, mostRows);
    const bytesOfRows = (): number => selectionBytes(machine, { rows, columns: rest });
    if (bytesOfRows() > batchBytes) rows = fitRows(machine, { rows, columns: rest }, 0, batchBytes).rows || 1;
    const block = await reserveOutput(context, bytesOfRows(), "one row");
    gather(machine, { rows, columns: rest }, 0, rows, block);
    from += rows;
    yield { block, rows };
  }
}
