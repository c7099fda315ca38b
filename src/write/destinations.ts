// `write`: chooses the format and the codec, and sends the result to a file, a stream or a folder of partitions.

import { finished } from "node:stream/promises";
import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { TextCodec } from "../../formats/text/write/compressors.ts";
import { deviceAt, deviceStream } from "../../io/local/output-file.ts";
import type { Store } from "../../io/store.ts";
import { Stores } from "../../io/stores.ts";
import { onAbort } from "../../memory/on-abort.ts";
import { discardSink } from "../../operators/output/sink.ts";
import { unlessAborted } from "../../runtime/waiting.ts";
import type { EngineCore } from "../execution/engine-core.ts";
import { QueryRun } from "../execution/query-run.ts";
import { runInto } from "../execution/results.ts";
import type { QueryStats } from "../execution/stats.ts";
import type { QueryNode } from "../logical/context.ts";
import { checkChoice, checkObject, toLocation } from "../options/check.ts";
import { checkRunOptions, type RunOptions } from "../options/run-options.ts";
import {
  isPartitioned,
  type OutputFormatName,
  PARTITION_OPTIONS,
  type WriteOptions,
} from "../options/write-options.ts";
import type { Location } from "../read/sources.ts";
import { type AnyWritable, holdStream, isWritable } from "./caller-stream.ts";
import {
  CODEC_EXTENSIONS,
  codecOfPath,
  formatOfPath,
  isBinary,
  type LoadWriter,
  loadWriters,
  OUTPUT_FORMAT_NAMES,
  OUTPUT_FORMATS,
  type OutputFormat,
  TEXT_CODECS,
} from "./output-formats.ts";
import { writePartitions } from "./write-partitions.ts";

export function write(
  core: EngineCore,
  node: QueryNode,
  target: Location | AnyWritable,
  options: WriteOptions,
): Promise<QueryStats> {
  checkObject("The options of write()", options);
  if (!isWritable(target))
    return writeToPath(core, node, toLocation("The destination of write()", target), options);
  checkChoice("end", options.end, [true, false]);
  return writeToStream({
    writable: target,
    load: writerOf(undefined, options, ["end"]).load,
    end: options.end ?? true,
    signal: options.signal,
    newRun: (signal) => new QueryRun(core, node, { signal, onProgress: options.onProgress }),
  });
}

async function writeToPath(
  core: EngineCore,
  node: QueryNode,
  location: string,
  options: WriteOptions,
): Promise<QueryStats> {
  if (core.backEnd) return core.backEnd.write(core, node, location, options);
  const store = new Stores(core.storeSettings);
  const path = store.pathOf(location);
  const { load, extension } = writerOf(path, options, PARTITION_OPTIONS);
  if (!isPartitioned(options)) return writeToFile(core, node, { store, path, load }, options);
  return writePartitions(core, node, { store, path, extension, load }, options);
}

const FORMATS: Record<OutputFormatName, OutputFormat> = OUTPUT_FORMATS;

export function formatOf(path: string | undefined, options: WriteOptions): OutputFormatName {
  checkChoice("format", options.format, OUTPUT_FORMAT_NAMES);
  const format = options.format ?? formatOfPath(path ?? "");
  if (format) return format;
  if (options.partitionBy !== undefined) return "parquet";
  const remedy = `Pass { format }, one of ${OUTPUT_FORMAT_NAMES.join(", ")}.`;
  throw new SpillwayError(
    "INVALID_QUERY",
    `Cannot tell which format to write to ${path ?? "a stream"}. ${remedy}`,
  );
}

/** What compresses the file as a whole. Parquet compresses its pages, and takes the option itself. */
export function codecOf(
  format: OutputFormatName,
  path: string,
  { compression }: WriteOptions,
): TextCodec | undefined {
  const named = codecOfPath(path);
  if (!isBinary(format)) {
    checkChoice("compression", compression, [...TEXT_CODECS, "none"]);
    return TEXT_CODECS.find((codec) => codec === (compression ?? named));
  }
  if (named === undefined) return undefined;
  throw new SpillwayError(
    "INVALID_QUERY",
    `Only text is written as ${CODEC_EXTENSIONS[named]}: no reader would open such a ${format} file.`,
  );
}

/** `own` are the options that this kind of destination takes. The extension is that of a partition's files. */
function writerOf(
  path: string | undefined,
  options: WriteOptions,
  own: readonly string[],
): { load: LoadWriter; extension: string } {
  const format = formatOf(path, options);
  checkRunOptions(`For ${format}, write`, options, ["format", ...own, ...FORMATS[format].options]);
  const load = FORMATS[format].configure(options);
  const [extension] = FORMATS[format].extensions;
  const codec = codecOf(format, path ?? "", options);
  if (codec === undefined) return { load, extension };
  return {
    load: async (schema) => (await loadWriters()).compressingWriter(await load(schema), codec),
    extension: extension + CODEC_EXTENSIONS[codec],
  };
}

/** Throws what `write` would for its options. A stream has no path. */
export function checkWriteOptions(path: string | undefined, options: WriteOptions): void {
  writerOf(path, options, PARTITION_OPTIONS);
  isPartitioned(options);
}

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
async function writeToStream({ writable, load, end, signal, newRun }: StreamWrite): Promise<QueryStats> {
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

/** A regular file is replaced once the result is whole. Anything else is a stream, since nothing can be taken back. */
async function writeToFile(
  core: EngineCore,
  node: QueryNode,
  { store, path, load }: { readonly store: Store; readonly path: string; readonly load: LoadWriter },
  { signal, onProgress }: RunOptions,
): Promise<QueryStats> {
  const newRun = (signal?: AbortSignal): QueryRun => new QueryRun(core, node, { signal, onProgress });
  // The sink looks again, and a failure there also closes the query's sources.
  const device = store.isLocal(path) ? await deviceAt(path).catch(() => undefined) : undefined;
  if (device === undefined) {
    return runInto(newRun(signal), {
      isStream: false,
      sinkFor: async (schema) => (await loadWriters()).fileSink(store, path, await load(schema)),
    });
  }
  const writable = deviceStream(path, device);
  const closed = Promise.allSettled([finished(writable)]);
  try {
    return await writeToStream({ writable, load, end: true, signal, newRun });
  } finally {
    // The reader of a FIFO waits until it is closed, also after a failure.
    writable.destroy();
    await closed;
  }
}
