import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { onAbort } from "../../memory/on-abort.ts";
import { type AnyWritable, holdStream } from "../../operators/output/caller-stream.ts";
import { discardSink } from "../../operators/output/sink.ts";
import { unlessAborted } from "../../runtime/unless-aborted.ts";
import type { QueryRun } from "../execution/query-run.ts";
import { runInto } from "../execution/results.ts";
import type { QueryStats } from "../execution/stats.ts";
import { type LoadWriter, loadWriters } from "./output-formats.ts";

interface StreamWrite {
  readonly writable: AnyWritable;
  readonly load: LoadWriter;
  readonly end: boolean;
  readonly signal: AbortSignal | undefined;
  newRun(signal: AbortSignal): QueryRun;
}

function streamFailure(cause: unknown): SpillwayError {
  if (cause instanceof SpillwayError && cause.code === "OUTPUT_IO") return cause;
  const reason = cause === undefined ? "it was ended" : messageOf(cause);
  return new SpillwayError("OUTPUT_IO", `The stream closed before the whole result was written: ${reason}`, {
    cause,
  });
}

/** A failure before the first byte leaves the stream as it was. A later one destroys it. */
export async function writeToStream({
  writable,
  load,
  end,
  signal,
  newRun,
}: StreamWrite): Promise<QueryStats> {
  // The run fails at once, and closes its sources, with the stream never taken hold of.
  if (signal?.aborted) return runInto(newRun(signal), { isStream: true, sinkFor: async () => discardSink });
  const stream = holdStream(writable);
  const control = new AbortController();
  const onClosed = (cause?: unknown): void => control.abort(streamFailure(cause));
  const stopListening = onAbort(signal, () => control.abort(signal?.reason));
  stream.closed.then(onClosed, onClosed);

  let isTouched = false;
  const touch = (action: Promise<void>): Promise<void> => {
    isTouched = true;
    return action.catch((cause: unknown) => Promise.reject(streamFailure(cause)));
  };
  try {
    const stats = await runInto(newRun(control.signal), {
      isStream: true,
      sinkFor: async (schema) =>
        (await loadWriters()).streamSink((chunk) => touch(stream.write(chunk)), await load(schema)),
    });
    if (end) await unlessAborted(signal, touch(stream.end()));
    stream.release();
    return stats;
  } catch (error) {
    if (isTouched) stream.destroy(error);
    else stream.release();
    throw error;
  } finally {
    stopListening();
  }
}
