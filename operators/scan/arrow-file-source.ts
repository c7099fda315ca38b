import type { ArrowSchema } from "../../formats/arrow/arrow-schema.ts";
import { decodeFooter, decodeSchema } from "../../formats/arrow/decode-schema.ts";
import {
  FILE_MAGIC,
  FILE_START_BYTES,
  FILE_TRAILER_BYTES,
  type FileIndex,
  isFileMagic,
} from "../../formats/arrow/file-layout.ts";
import { MAX_METADATA_BYTES, PREFIX_BYTES, readFrame, viewOf } from "../../formats/arrow/framing.ts";
import { asInputError, cutShort, DateHasTime, MalformedIpc } from "../../formats/arrow/malformed.ts";
import { selectColumns } from "../../formats/arrow/select-columns.ts";
import type { ByteRange, Decoding } from "../../formats/file-bytes.ts";
import type { InputFile, ReadableStore } from "../../io/store.ts";
import { decodeFile } from "../../io/store.ts";
import { clamp, MiB } from "../../memory/sizes.ts";
import { runPipeline } from "../../runtime/driver.ts";
import type { Source as PipelineSource } from "../../runtime/pipeline.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { Sizing } from "../operator.ts";
import { arrowFileReader, type FileSpec } from "./arrow/file-task.ts";
import { importBytes } from "./arrow/importer.ts";
import { remoteMorsels } from "./arrow/remote-morsels.ts";
import { type ArrowRead, arrowSource, type Reading } from "./arrow/scan.ts";
import type { FetchRequest } from "./fetched-files.ts";
import { Prefetcher } from "./prefetcher.ts";
import type { Source, SourceMemo, SourceOpener } from "./source.ts";

/** A morsel is large, since a sort may have to end a run with it, but leaves no thread alone with much of the work. */
const MORSELS = { leastBatches: 4, mostBytes: 32 * MiB, perThread: 4 };

interface FileStart {
  readonly schema: ArrowSchema;
  readonly index: FileIndex | undefined;
  readonly firstPlace: number;
}

function* readStart(size: number): Decoding<FileStart> {
  const read = (start: number, length: number): ByteRange => ({ start, end: start + length });
  const start = yield read(0, Math.min(PREFIX_BYTES, size));
  if (!isFileMagic(start)) {
    const frame = readFrame(viewOf(start), 0, start.length);
    if (frame === undefined || frame.headBytes > size) throw cutShort();
    return {
      schema: decodeSchema(yield read(0, frame.headBytes), frame),
      index: undefined,
      firstPlace: frame.headBytes,
    };
  }

  const footerEnd = size - FILE_TRAILER_BYTES;
  if (footerEnd < FILE_START_BYTES) throw cutShort();
  const trailer = yield read(footerEnd, FILE_TRAILER_BYTES);
  if (!isFileMagic(trailer.subarray(-FILE_MAGIC.length))) throw cutShort();
  const footerBytes = viewOf(trailer).getUint32(0, true);
  if (footerBytes > Math.min(footerEnd - FILE_START_BYTES, MAX_METADATA_BYTES)) {
    throw new MalformedIpc(`it claims a footer of ${footerBytes} bytes`);
  }
  const position = footerEnd - footerBytes;
  return { ...decodeFooter(yield read(position, footerBytes), position), firstPlace: 0 };
}

function morselsIn(bytes: number, { batchBytes, tasks }: Sizing): number {
  const even = bytes / (tasks * MORSELS.perThread);
  return Math.ceil(bytes / clamp(even, MORSELS.leastBatches * batchBytes, MORSELS.mostBytes));
}

function readingOf(
  input: InputFile,
  isLocal: boolean,
  { schema, ...start }: FileStart,
  read: ArrowRead,
): Reading {
  const { path: label, size } = input;
  const { request, specFor } = read;
  const columns = selectColumns(schema, read.columns, request.columns);
  const file = {
    ...start,
    size,
    columns,
    isBigEndian: Boolean(schema.ipc?.isBigEndian),
  };
  let reached: Float64Array | undefined;
  return {
    fractionRead: () => Math.min((reached?.[0] ?? 0) / size, 1),
    minimumBytes: () => 0,
    sourceBytes: (sizing) => importBytes(specFor(sizing)),
    async produce(context, _, target) {
      const { scope, reservation, sizing } = context;
      const hasLimit = request.rowLimit < Infinity;
      const picks = !hasLimit && request.columns.length < columns.length;
      // The stream format has no index to go by, so all of it is downloaded first.
      const remote =
        isLocal || !start.index
          ? undefined
          : await remoteMorsels(scope, input, file, start.index, picks).catch((thrown: unknown) =>
              Promise.reject(asInputError(label, thrown)),
            );
      const content = remote ? { places: remote.places } : await scope.track(() => input.share(scope.signal));
      const morsels = remote?.ranges.length ?? (hasLimit ? 1 : morselsIn(size, sizing));
      reached = new Float64Array(new SharedArrayBuffer(Float64Array.BYTES_PER_ELEMENT));
      const spec: FileSpec = {
        ...specFor(sizing),
        label,
        file,
        content,
        input: request.input ?? 0,
        requested: request.columns,
        morsels,
        reached,
      };
      const source: PipelineSource = {
        code: arrowFileReader,
        reservation,
        workBytes: importBytes(spec),
        morsels,
        spec: () => spec,
        answer: (asked: string | FetchRequest, task) =>
          typeof asked === "string"
            ? Promise.reject(new DateHasTime(asked))
            : prefetcher?.take(asked.fetch, task),
        verify: () => input.checkVersion(),
      };
      const prefetcher =
        remote &&
        new Prefetcher(context, source, target, {
          count: morsels,
          wantedBy: (morsel) => [{ file: input, input: spec.input, ranges: remote.ranges[morsel] }],
          continues: () => false,
        });
      // Only the task that has read the rows before knows where a limit falls.
      const setting = hasLimit ? { ...context, sizing: { tasks: 1 } } : context;
      await runPipeline(setting, source, target).finally(() => prefetcher?.close());
    },
  };
}

async function openSource(
  scope: TaskScope,
  store: ReadableStore,
  path: string,
  memo: SourceMemo,
): Promise<Source> {
  const input = await store.open(scope, path, false);
  const start = await decodeFile(scope, input, readStart(await input.measure(scope.signal)));
  const { schema } = start;
  const read = (wanted: ArrowRead): Reading => readingOf(input, store.isLocal(path), start, wanted);
  const source = arrowSource({ label: path, schema, memo, canBeReadAgain: true, bytes: input.size, read });
  return { ...source, metadata: schema.metadata };
}

/** A file in the IPC file format or the IPC stream format, whichever its first bytes say. */
export function arrowFileSource(store: ReadableStore, path: string): SourceOpener {
  return {
    label: path,
    open: (scope, memo) =>
      openSource(scope, store, path, memo).catch((thrown: unknown) =>
        Promise.reject(asInputError(path, thrown)),
      ),
  };
}
