import { batchBytesFor, maxBatchRows } from "../../columns/batch-size.ts";
import { fitRows, stringBytes } from "../../columns/fit-rows.ts";
import type { Selection } from "../../columns/selection.ts";
import type { Block } from "../../memory/block.ts";
import type { OperatorContext } from "../operator.ts";

interface Piece {
  readonly from: number;
  readonly rows: number;
  readonly block: Block;
}

/** A batch that gains columns may no longer be one. Reserves a block for each piece in turn, to gather it into. */
export async function* piecesOf(context: OperatorContext, selection: Selection): AsyncGenerator<Piece> {
  const { scope, reservation, sizing } = context;
  const storages = selection.columns.map(({ storage }) => storage);
  for (let from = 0; from < selection.rows; ) {
    const fitting = Math.max(fitRows(scope.machine, selection, from, sizing.batchBytes).rows, 1);
    const rows = Math.min(fitting, maxBatchRows(storages, sizing.batchBytes));
    const bytes = batchBytesFor(storages, rows, stringBytes(scope.machine, selection, from, rows));
    yield { from, rows, block: reservation.tryReserve(bytes) ?? (await reservation.reserve(bytes, "a row")) };
    from += rows;
  }
}
