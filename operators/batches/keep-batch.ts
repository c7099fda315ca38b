import { type Batch, bytesOf } from "../../columns/batch.ts";
import type { OperatorContext } from "../operator.ts";

/** Makes a batch part of the operator's growth: as it is, or as a copy if it is on loan or mostly empty. */
export function tryKeepBatch({ scope, reservation }: OperatorContext, batch: Batch): Batch | undefined {
  const bytes = bytesOf(scope.machine, batch.block.address);
  const worthCopying = batch.block.fromMinimum || bytes < batch.block.size / 2;
  const copy = worthCopying ? reservation.tryReserve(bytes) : undefined;
  if (copy === undefined) return reservation.tryAdopt(batch.block) ? batch : undefined;
  scope.machine.kernels.copyBytes(copy.address, batch.block.address, bytes);
  batch.block.release();
  return { block: copy, rows: batch.rows };
}
