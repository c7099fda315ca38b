import { finished, type Writable } from "node:stream";
import pLimit from "p-limit";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { openCompressor, type TextCodec } from "../../formats/text/write/compressors.ts";
import { bytesOfPiece, type Output, type OutputPiece, sizeOf } from "../../io/store.ts";
import { KiB, total } from "../../memory/sizes.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { OperatorContext } from "../operator.ts";
import type { FormatWriter, Rows, Sink } from "./sink.ts";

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

export type AnyWritable = NodeJS.WritableStream | WritableStream<Uint8Array>;

/** A Node or web stream of the caller's. */
interface CallerStream {
  /** Settles when the stream takes no more, for whatever reason. */
  readonly closed: Promise<void>;
  /** Resolves once the stream has taken the chunk, which is the back-pressure. */
  write(chunk: Uint8Array): Promise<void>;
  end(): Promise<void>;
  destroy(reason: unknown): void;
  /** Leaves it as it was found, for the caller to go on with. */
  release(): void;
}

export function isWritable(value: unknown): value is AnyWritable {
  return (
    typeof value === "object" &&
    value !== null &&
    ("getWriter" in value || ("write" in value && "on" in value))
  );
}

function nodeStream(stream: NodeJS.WritableStream): CallerStream {
  let stopListening = (): void => {};
  const closed = new Promise<void>((resolve, reject) => {
    stopListening = finished(stream, { readable: false }, (error) => (error ? reject(error) : resolve()));
  });
  // As with `pipe`, the process's own streams stay open.
  const staysOpen = stream === process.stdout || stream === process.stderr;
  // Middleware, such as one that compresses a response, puts in a `write` that may never call back.
  const callsBack = !Object.hasOwn(stream, "write");
  let resume = (): void => {};
  const onDrain = (): void => resume();
  if (!callsBack) stream.on("drain", onDrain);
  return {
    closed,
    write: (chunk) =>
      new Promise((resolve, reject) => {
        resume = resolve;
        if (callsBack) stream.write(chunk, (error) => (error ? reject(error) : resolve()));
        else if (stream.write(chunk) !== false) resolve();
      }),
    async end() {
      if (staysOpen) return;
      stream.end();
      await closed;
    },
    // The listeners stay, or the error that this raises would be thrown at the process.
    destroy(reason) {
      if (!staysOpen) (stream as Writable).destroy(reason instanceof Error ? reason : undefined);
    },
    release() {
      stopListening();
      stream.removeListener("drain", onDrain);
    },
  };
}

function webStream(stream: WritableStream<Uint8Array>): CallerStream {
  if (stream.locked) {
    throw new SpillwayError("OUTPUT_IO", "The stream is locked to another writer. Release that one first.");
  }
  const writer = stream.getWriter();
  return {
    closed: writer.closed,
    write: (chunk) => writer.write(chunk),
    end: () => writer.close(),
    destroy: (reason) => void Promise.allSettled([writer.abort(reason)]),
    release: () => writer.releaseLock(),
  };
}

/** Begins to listen at once, since a stream may fail before the query has a byte for it. */
export function holdStream(stream: AnyWritable): CallerStream {
  return "getWriter" in stream ? webStream(stream) : nodeStream(stream);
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
