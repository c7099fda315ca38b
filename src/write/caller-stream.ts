// The caller's own writable stream, Node's or the web's, behind one interface.

import { finished, type Writable } from "node:stream";
import { SpillwayError } from "../../errors/spillway-error.ts";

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
