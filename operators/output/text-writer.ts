// The writer of text formats. Tasks format their own morsels, and write them in turn.

import type { Schema } from "../../columns/types.ts";
import {
  formatText,
  type OutputDialect,
  type RowsLeft,
  storeTextPlan,
  type TextPlan,
  textPlanBytes,
} from "../../formats/text/write/format-text.ts";
import { HEADER_BATCH } from "../../kernels/layout/text.ts";
import { splitExtent } from "../../memory/free-list.ts";
import { blockSize, KiB } from "../../memory/sizes.ts";
import type { PartCode, PartContext, SinkTask, Work } from "../../runtime/task.ts";
import { FEED_BYTES } from "../feed.ts";
import type { Sizing } from "../operator.ts";
import { TaskOutput, writeInTurns } from "./in-turn.ts";
import type { FormatWriter } from "./sink.ts";

const BYTE_ORDER_MARK = Uint8Array.of(0xef, 0xbb, 0xbf);

function openTextSink(context: PartContext, plan: TextPlan): SinkTask {
  const { machine, work } = context;
  const output = new TaskOutput(context, work);

  function* push(batch: number, endRow: number): Work {
    for (let rows: RowsLeft = { batch, row: 0, endRow, skip: 0 }; rows.row < endRow; ) {
      // A row is formatted from its start each time, so room that doubles keeps the work on a long one linear.
      const least = Math.max(work.size / 4, Math.ceil(rows.skip / 2));
      if (output.room.size < least) yield* output.makeRoom(least, least > work.size);
      const { text, left } = formatText(machine, plan, rows, output.room);
      output.add(text);
      rows = left;
    }
  }

  return { push, endMorsel: () => output.flush(), end: () => output.flush() };
}

export const textSink: PartCode<TextPlan> = { name: "write text", open: openTextSink };

/** Writes CSV, TSV or NDJSON. */
export function textWriter(schema: Schema, dialect: OutputDialect): FormatWriter {
  const planBytes = blockSize(textPlanBytes(schema));
  const headerBytes = blockSize(2 * KiB + planBytes / 8);
  const taskBytes = ({ batchBytes }: Sizing): number => FEED_BYTES + blockSize(batchBytes);
  return {
    minimumBytes: (sizing) => planBytes + headerBytes + taskBytes(sizing),
    taskBytes,
    async write(context, rows, output) {
      const { machine, signal } = context.scope;
      const block = await context.reservation.reserve(planBytes + headerBytes, "describing the columns");
      const [plan, header] = splitExtent(block, planBytes);
      signal.throwIfAborted();
      const spec = storeTextPlan(machine, schema, dialect, plan.address);

      async function begin(): Promise<void> {
        if (dialect === "ndjson") return;
        if (dialect.bom) await output.write([BYTE_ORDER_MARK]);
        if (!dialect.header || schema.length === 0) return;
        for (let names: RowsLeft = { batch: HEADER_BATCH, row: 0, endRow: 1, skip: 0 }; names.row === 0; ) {
          signal.throwIfAborted();
          const { text, left } = formatText(machine, spec, names, header);
          await output.write([text]);
          names = left;
        }
      }

      await writeInTurns(context, rows, output, {
        code: textSink,
        spec,
        taskBytes: taskBytes(context.sizing),
        begin,
      });
      block.release();
    },
  };
}
