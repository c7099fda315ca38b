// The scratch in which the calling thread shows a batch as Arrow arrays.

import { exportScratchBytes } from "../../columns/arrow-layout.ts";
import type { Schema } from "../../columns/types.ts";
import type { Block, Extent } from "../../memory/free-list.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { OperatorContext, Sizing } from "../operator.ts";

export function exportMinimumBytes(schema: Schema, { batchBytes }: Sizing): number {
  return blockSize(exportScratchBytes(schema, batchBytes));
}

/**
 * Tries `attempt` with the minimum's scratch, and again with a larger one if it answers with a size. The result
 * lies in the scratch, which the caller releases.
 */
export async function exportInScratch<Result extends object>(
  { scope, reservation, sizing }: OperatorContext,
  schema: Schema,
  attempt: (scratch: Extent) => Promise<Result | number> | Result | number,
): Promise<{ result: Result; scratch: Block }> {
  for (let bytes = exportMinimumBytes(schema, sizing); ; ) {
    const scratch = await reservation.reserve(bytes, "converting a batch to Arrow");
    scope.signal.throwIfAborted();
    const result = await attempt(scratch.extent);
    if (typeof result !== "number") return { result, scratch };
    scratch.release();
    bytes = result;
  }
}
