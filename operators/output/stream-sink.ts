import pLimit from "p-limit";
import { bytesOfPiece, type Output, type Piece, sizeOf } from "../../io/output.ts";
import { KiB, total } from "../../memory/sizes.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { OperatorContext } from "../operator.ts";
import type { FormatWriter, Rows, Sink } from "./sink.ts";

/** Copies are outside the pool, so they are small and only one is made at a time. */
export const CHUNK_BYTES = 64 * KiB;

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

  async function sendAll(pieces: readonly Piece[], bytes: number): Promise<void> {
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
    write(pieces: readonly Piece[]): Promise<void> {
      const bytes = total(pieces, sizeOf);
      output.position += bytes;
      return inTurn(() => sendAll(pieces, bytes));
    },
  };
  return output;
}

export function streamSink(send: (chunk: Uint8Array) => Promise<void>, writer: FormatWriter): Sink {
  const sink = {
    ...writer,
    name: "Write",
    hasShownRows: false,
    consume(context: OperatorContext, rows: Rows): Promise<void> {
      const show = (chunk: Uint8Array): Promise<void> => {
        sink.hasShownRows = true;
        return context.waitForCaller(send(chunk));
      };
      return writer.write(context, rows, copyingOutput(context.scope, show));
    },
  };
  return sink;
}
