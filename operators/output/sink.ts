// The ends of plans that write a result, and the writers of formats that they use. It is part of the package's import,
// so it imports no writer.

import type { Batch } from "../../columns/batch.ts";
import type { Output } from "../../io/store.ts";
import { blockSize } from "../../memory/sizes.ts";
import { into, type Sink, type Target } from "../../runtime/pipeline.ts";
import { FEED_BYTES, pushBatches } from "../feed.ts";
import { type OperatorContext, type Sizing, takeFromMinimum } from "../operator.ts";
import { intoNothing } from "../queue.ts";

/** A result. Where it has `pushTo`, that is the only way to take it. */
export interface ResultRows extends AsyncIterable<Batch> {
  readonly pushTo?: ((target: Target) => Promise<void>) | undefined;
}

interface RowTaker {
  minimumBytes(sizing: Sizing): number;
  /** Set if rows may be pushed to it: the part of its minimum that a task works in, which the plan then holds instead. */
  readonly taskBytes?: ((sizing: Sizing) => number) | undefined;
  /** Its tasks work side by side however many rows a morsel gives. */
  readonly takesLongMorsels?: boolean;
}

/** The end of a plan that writes its result somewhere. It releases each batch, like an operator. */
export interface ResultSink extends RowTaker {
  readonly name: string;
  /** Its tasks need not wait for one another. */
  readonly isUnordered?: boolean;
  /** What it has written can be written over. */
  readonly canRewind?: boolean;
  /** For one that holds rows back: whether the caller has seen any. */
  readonly hasShownRows?: boolean;
  consume(context: OperatorContext, rows: ResultRows): Promise<void>;
}

/** Has the rows pushed into a writer's sink, or else feeds them to it. */
export async function pushRows(context: OperatorContext, rows: ResultRows, sink: Sink): Promise<void> {
  if (rows.pushTo) return rows.pushTo(into(sink));
  const work = takeFromMinimum(context, FEED_BYTES + sink.workBytes);
  await pushBatches({ ...context, work: work.extent }, rows, into(sink));
  work.release();
}

export const discardSink: ResultSink = {
  name: "Discard",
  isUnordered: true,
  minimumBytes: () => blockSize(0),
  taskBytes: () => blockSize(0),
  async consume(context, rows) {
    if (rows.pushTo) await rows.pushTo(intoNothing(context));
    else for await (const { block } of rows) block.release();
  },
};

/** Turns rows of one schema into the bytes of a format. */
export interface FormatWriter extends RowTaker {
  /**
   * Writes one whole file, and nothing before it has rows: most failures then leave a stream untouched. A partitioned
   * result calls it for one file after another, so when it resolves its writes have ended and its blocks are released.
   */
  write(context: OperatorContext, rows: ResultRows, output: Output): Promise<void>;
}
