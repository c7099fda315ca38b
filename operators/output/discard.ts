import type { Sink } from "./sink.ts";

/** Takes each finished batch, and drops it. */
export const discardSink: Sink = {
  name: "Discard",
  discards: true,
  minimumBytes: () => 0,
  async consume(_context, batches) {
    for await (const { block } of batches) block.release();
  },
};
