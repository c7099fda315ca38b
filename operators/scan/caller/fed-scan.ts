import type { Batch } from "../../../columns/batch.ts";
import type { Block } from "../../../memory/block.ts";
import { FEED_BYTES, pushBatches } from "../../feed.ts";
import type { OperatorContext } from "../../operator.ts";
import type { Scan } from "../source.ts";

/** For a scan whose batches only the calling thread can make. */
export function fedBy(
  batchesOf: (context: OperatorContext) => AsyncIterable<Batch>,
): Pick<Scan, "sourceBytes" | "produce"> {
  return {
    sourceBytes: () => FEED_BYTES,
    produce: (context, _, target) => pushBatches(context, batchesOf(context), target),
  };
}

/** Growth, which the consumer can adopt, or else the minimum's block. The last batch must have been handed on. */
export async function reserveBatch({ reservation, sizing }: OperatorContext, bytes: number): Promise<Block> {
  if (bytes > sizing.batchBytes) return reservation.reserve(bytes, "one row of the input");
  // A block that is mostly empty is better copied than adopted.
  const growth = bytes > sizing.batchBytes / 2 ? reservation.tryReserve(sizing.batchBytes) : undefined;
  return growth ?? reservation.reserve(sizing.batchBytes, "a batch of the input");
}
