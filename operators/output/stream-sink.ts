// Writes a result as chunks of bytes outside the pool: to the caller's stream, or through a compressor.

import pLimit from "p-limit";
import { openCompressor, type TextCodec } from "../../formats/text/write/compressors.ts";
import { bytesOfPiece, type Output, type OutputPiece, sizeOf } from "../../io/store.ts";
import { KiB, total } from "../../memory/sizes.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { OperatorContext } from "../operator.ts";
import type { FormatWriter, ResultRows, ResultSink } from "./sink.ts";

/** Copies are outside the pool, so they are small and only one is made at a time. */
const CHUNK_BYTES = 64 * KiB;

/**
 * An output for a receiver that cannot be shown the pool itself. Each chunk is new, so that it may be kept, unless there
 * is a `scratch` of CHUNK_BYTES to fill again: the collector lets tens of MiB of them pile up.
 */
export function copyingOutput(
  scope: TaskScope,
  send: (chunk: Uint8Array) => Promise<void>,
  scratch?: Buffer,
): Output {
  const inTurn = pLimit(1);

  async function sendAll(pieces: readonly OutputPiece[], bytes: number): Promise<void> {
    let index = 0;
    let taken = 0;
    for (let left = bytes; left > 0; left -= CHUNK_BYTES) {
      scope.signal.throwIfAborted();
      const chunk = scratch?.subarray(0, left) ?? Buffer.allocUnsafeSlow(Math.min(left, CHUNK_BYTES));
      for (let filled = 0; filled < chunk.length; ) {
        const part = bytesOfPiece(scope.machine, pieces[index]).subarray(
          taken,
          taken + chunk.length - filled,
        );
        chunk.set(part, filled);
        filled += part.length;
        taken += part.length;
        if (taken === sizeOf(pieces[index])) [index, taken] = [index + 1, 0];
      }
      await send(chunk);
    }
  }

  const output = {
    position: 0,
    write(pieces: readonly OutputPiece[]): Promise<void> {
      const bytes = total(pieces, sizeOf);
      output.position += bytes;
      return inTurn(() => sendAll(pieces, bytes));
    },
  };
  return output;
}

export function streamSink(send: (chunk: Uint8Array) => Promise<void>, writer: FormatWriter): ResultSink {
  const sink = {
    ...writer,
    name: "Write",
    hasShownRows: false,
    consume(context: OperatorContext, rows: ResultRows): Promise<void> {
      const show = (chunk: Uint8Array): Promise<void> => {
        sink.hasShownRows = true;
        return context.waitForCaller(send(chunk));
      };
      return writer.write(context, rows, copyingOutput(context.scope, show));
    },
  };
  return sink;
}

/** What the writer gives, as one gzip member or zstd frame: some readers stop after the first, as node:zlib does. */
export function compressingWriter(writer: FormatWriter, codec: TextCodec): FormatWriter {
  return {
    minimumBytes: (sizing) => writer.minimumBytes(sizing),
    async write(context, rows, output) {
      const { scope } = context;
      const compressor = await openCompressor(codec, CHUNK_BYTES);
      const passOn = async (): Promise<void> => {
        for await (const chunk of compressor) await output.write([chunk]);
      };
      const passed = scope.background(passOn());
      // A failure reaches the query through `passed`.
      const compress = (chunk: Uint8Array): Promise<void> =>
        new Promise((resolve) => compressor.write(chunk, () => resolve()));
      try {
        scope.signal.throwIfAborted();
        await writer.write(
          context,
          rows,
          copyingOutput(scope, compress, Buffer.allocUnsafeSlow(CHUNK_BYTES)),
        );
      } catch (error) {
        // The query must stop with this error, not with that of the stream cut short.
        scope.background(Promise.reject(error));
        compressor.destroy();
        throw error;
      }
      compressor.end();
      await passed;
    },
  };
}
