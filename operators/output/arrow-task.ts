// A task's half of the Arrow writer, which makes a message of each batch.

import { exportArrays } from "../../columns/arrow-layout.ts";
import type { Schema } from "../../columns/types.ts";
import { exportBatch } from "../../formats/arrow/encode-batch.ts";
import type { OutputPiece } from "../../io/store.ts";
import type { Extent } from "../../memory/free-list.ts";
import { NO_WORK, type PartCode, type PartContext, type SinkTask, type Work } from "../../runtime/task.ts";
import { TaskOutput } from "./in-turn.ts";

interface ArrowSpec {
  readonly schema: Schema;
  /** A message up to this size is copied, so that its task can go on to the next of its morsel. */
  readonly mostCopiedBytes: number;
}

/** Notes the sizes of each message's head and body. */
function openArrowSink(context: PartContext, { schema, mostCopiedBytes }: ArrowSpec): SinkTask {
  const { machine, work } = context;
  const output = new TaskOutput(context, { address: 0, size: 0 });
  const toPiece = (bytes: Uint8Array): OutputPiece =>
    bytes.buffer === machine.view.buffer ? { address: bytes.byteOffset, size: bytes.length } : bytes;

  function* push(batch: number, rows: number, scratch: Extent): Work {
    const arrays = exportArrays(machine, schema, batch, scratch);
    if (typeof arrays === "number") {
      if (scratch !== work) context.release(scratch);
      return yield* push(
        batch,
        rows,
        yield* context.reserve({ bytes: arrays, purpose: "converting a batch to Arrow" }),
      );
    }
    const { head, body, bodyBytes } = exportBatch(schema, rows, arrays);
    const [parts, size] = [[head, ...body], head.length + bodyBytes];
    output.notes.push(head.length, bodyBytes);
    if (size > mostCopiedBytes) {
      yield* output.flush(parts.map(toPiece));
    } else if (size <= output.room.size || (yield* output.makeRoom(size, false, parts.map(toPiece)))) {
      const { address } = output.room;
      let at = address;
      for (const part of parts) {
        // Typed arrays copy shared memory a word at a time.
        if (part.buffer === machine.view.buffer) machine.kernels.copyBytes(at, part.byteOffset, part.length);
        else machine.bytes(at, part.length).set(part);
        at += part.length;
      }
      output.add({ address, size });
    }
    if (scratch !== work) context.release(scratch);
  }

  return {
    push: (batch, rows) => (rows > 0 ? push(batch, rows, work) : NO_WORK),
    endMorsel: () => output.flush(),
    end: () => output.flush(),
  };
}

/** The task half. Its calling half is in arrow-writer.ts. */
export const arrowSink: PartCode<ArrowSpec> = { name: "write Arrow", open: openArrowSink };
