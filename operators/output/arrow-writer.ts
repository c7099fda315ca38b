// The calling thread's half of the Arrow writer: the start and the end of the file, around the tasks' messages.

import { type Metadata, type Schema, withoutCodes } from "../../columns/types.ts";
import { encodeFileStart, FileEnd } from "../../formats/arrow/encode-schema.ts";
import { FEED_BYTES } from "../feed.ts";
import type { Sizing } from "../operator.ts";
import { exportMinimumBytes } from "./arrow-export.ts";
import { arrowSink } from "./arrow-task.ts";
import { writeInTurns } from "./in-turn.ts";
import type { FormatWriter } from "./sink.ts";

/** Writes the IPC file format, a record batch for each batch. */
export function arrowWriter(fields: Schema, metadata?: Metadata): FormatWriter {
  const schema = withoutCodes(fields);
  const taskBytes = (sizing: Sizing): number => FEED_BYTES + exportMinimumBytes(schema, sizing);
  return {
    minimumBytes: taskBytes,
    taskBytes,
    async write(context, rows, output) {
      const { sizing } = context;
      const start = encodeFileStart(schema, metadata);
      const end = new FileEnd(schema, start.length, metadata);
      const sizes = await writeInTurns(context, rows, output, {
        code: arrowSink,
        // A feed's morsel is one batch.
        spec: { schema, mostCopiedBytes: rows.pushTo ? 2 * sizing.batchBytes : 0 },
        taskBytes: taskBytes(sizing),
        begin: () => output.write([start]),
      });
      for (let at = 0; at < sizes.length; at += 2) end.addBatch(sizes[at], sizes[at + 1]);
      for (const piece of end.pieces()) await output.write([piece]);
    },
  };
}
