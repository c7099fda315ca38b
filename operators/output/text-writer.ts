// Text is written by a pipeline of its own, so that batches are formatted side by side. Each task formats a batch
// into its memory, and waits while that is written in its turn.

import type { Batch } from "../../columns/batch.ts";
import { bytesOf } from "../../columns/batch.ts";
import type { Schema } from "../../columns/types.ts";
import type { Dialect } from "../../formats/text-write/dialect.ts";
import type { RowsLeft, TextPlan } from "../../formats/text-write/format-text.ts";
import { formatTextJob } from "../../formats/text-write/format-text.ts";
import { storeTextPlan, textPlanBytes } from "../../formats/text-write/text-plan.ts";
import { HEADER_BATCH } from "../../kernels/layout/text-write.ts";
import type { Extent } from "../../memory/free-list.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { TaskHandle } from "../../runtime/pipeline.ts";
import { into } from "../../runtime/pipeline.ts";
import type { PartCode, SinkTask, Work } from "../../runtime/task.ts";
import { NO_WORK, type PartContext } from "../../runtime/task.ts";
import { FEED_BYTES, pushBatches } from "../feed.ts";
import type { OperatorContext, Sizing } from "../operator.ts";
import type { FormatWriter, Output } from "./output.ts";

const BYTE_ORDER_MARK = Uint8Array.of(0xef, 0xbb, 0xbf);
/** A task that has room for all of a batch's text need not wait for its turn halfway. */
const TEXT_PER_STORED_BYTE = 3;

type TextRequest = { readonly text: Extent } | { readonly lease: number };

function openTextSink(context: PartContext, plan: TextPlan): SinkTask {
  const { machine, work } = context;
  let lease: Extent | undefined;

  function* tryEnlarge(bytes: number): Work {
    if (bytes <= (lease ?? work).size) return;
    const larger = yield* context.ask<Extent | undefined>({ lease: 2 * bytes } satisfies TextRequest);
    if (larger && lease) context.release(lease);
    lease = larger ?? lease;
  }

  function* push(batch: number, endRow: number): Work {
    let rows: RowsLeft = { batch, row: 0, endRow, skip: 0 };
    yield* tryEnlarge((TEXT_PER_STORED_BYTE / 2) * Math.min(bytesOf(machine, batch), work.size));
    while (rows.row < endRow) {
      // A row is formatted from its start each time, so room that doubles keeps the work on a long one linear.
      yield* tryEnlarge(rows.skip / 2);
      const { text, left } = formatTextJob.run(machine, { plan, rows, block: lease ?? work });
      yield* context.wait({ text } satisfies TextRequest);
      rows = left;
    }
  }

  return { push, endMorsel: () => NO_WORK, end: () => NO_WORK };
}

export const textSink: PartCode<TextPlan> = { name: "write text", open: openTextSink };

async function writeHeader({ scope, work }: OperatorContext, plan: TextPlan, output: Output): Promise<void> {
  for (let rows: RowsLeft = { batch: HEADER_BATCH, row: 0, endRow: 1, skip: 0 }; rows.row === 0; ) {
    const { text, left } = await scope.run(formatTextJob, { plan, rows, block: work });
    await output.write([text]);
    rows = left;
  }
}

/** Writes CSV, TSV or NDJSON. */
export function textWriter(schema: Schema, dialect: Dialect): FormatWriter {
  const planBytes = blockSize(textPlanBytes(schema));
  const workBytesFor = ({ batchBytes }: Sizing): number => FEED_BYTES + blockSize(batchBytes);
  return {
    minimumBytes: (sizing) => planBytes + workBytesFor(sizing),
    async write(outer, batches, output) {
      const { scope, reservation, sizing, mayStall = true } = outer;
      const planBlock = await reservation.reserve(planBytes, "the types of the columns");
      const plan = storeTextPlan(scope.machine, schema, dialect, planBlock.address);
      const work = await reservation.reserve(workBytesFor(sizing), "formatting text");
      const context = { ...outer, work: work.extent };

      // The header waits for the first batch, so that a query which fails early has written nothing.
      let hasBegun = false;
      async function begin(): Promise<void> {
        hasBegun = true;
        if (dialect === "ndjson") return;
        if (dialect.bom) await output.write([BYTE_ORDER_MARK]);
        if (dialect.header && schema.length > 0) await writeHeader(context, plan, output);
      }
      async function* afterHeader(): AsyncGenerator<Batch> {
        for await (const batch of batches) {
          if (!hasBegun) await begin();
          yield batch;
        }
        if (!hasBegun) await begin();
      }

      async function answer(request: TextRequest, task: TaskHandle): Promise<Extent | undefined> {
        if ("lease" in request) return task.tryLease(request.lease);
        await task.blockUntil(() => task.isFirst);
        await task.blockOn(output.write([request.text]));
        return undefined;
      }

      const sink = {
        code: textSink,
        reservation,
        workBytes: sizing.batchBytes,
        mayStall,
        spec: () => plan,
        answer,
      };
      await pushBatches(context, afterHeader(), into(sink));
      for (const block of [planBlock, work]) block.release();
    },
  };
}
