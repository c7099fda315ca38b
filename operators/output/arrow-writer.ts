import { type Metadata, type Schema, withoutCodes } from "../../columns/types.ts";
import { encodeFileStart, FileEnd } from "../../formats/ipc/encode-file.ts";
import type { Block } from "../../memory/block.ts";
import { exportInScratch, exportMinimumBytes } from "./arrow-export.ts";
import { encodeArrowBatch } from "./arrow-jobs.ts";
import type { FormatWriter } from "./output.ts";

/** Writes the IPC file format, a record batch for each batch. */
export function arrowWriter(fields: Schema, metadata?: Metadata): FormatWriter {
  const schema = withoutCodes(fields);
  return {
    minimumBytes: (sizing) => exportMinimumBytes(schema, sizing),
    async write(context, batches, output) {
      const { scope, reservation } = context;
      await output.write([encodeFileStart(schema, metadata)]);

      const end = new FileEnd(schema, output.position, metadata);
      const write = async (batch: Block): Promise<void> => {
        const { result, scratch } = await exportInScratch(context, schema, (extent) =>
          scope.run(encodeArrowBatch, { batch: batch.address, schema, scratch: extent }),
        );
        end.addBatch(result.head.length, result.bodyBytes);
        await output.write([result.head, ...result.body]);
        scratch.release();
        batch.release();
      };

      let writing: Promise<void> | undefined;
      for await (const { block } of batches) {
        await writing;
        // A batch that can be kept is written while the next is made.
        if (reservation.tryAdopt(block)) writing = scope.background(write(block));
        else await write(block);
      }
      await writing;
      for (const piece of end.pieces()) await output.write([piece]);
    },
  };
}
