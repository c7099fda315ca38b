// The calling thread's half of the scan of an Arrow file, local or remote. Files are opened one by one.

import pLimit from "p-limit";
import type { ArrowSchema } from "../../../formats/arrow/array-format.ts";
import { selectColumns } from "../../../formats/arrow/arrow-types.ts";
import { decodeMessage } from "../../../formats/arrow/decode-message.ts";
import { decodeFooter, decodeSchema } from "../../../formats/arrow/decode-schema.ts";
import { type IpcFile, WINDOW_BYTES } from "../../../formats/arrow/file-messages.ts";
import { checkSpans, type IpcArray, locateMessage } from "../../../formats/arrow/locate-arrays.ts";
import {
  asInputError,
  type BlockList,
  cutShort,
  DateHasTime,
  FILE_BLOCK_BYTES,
  FILE_MAGIC,
  FILE_START_BYTES,
  FILE_TRAILER_BYTES,
  type FileBlock,
  type FileIndex,
  isFileMagic,
  MAX_METADATA_BYTES,
  MalformedIpc,
  PREFIX_BYTES,
  readFileBlock,
  readFrame,
  type Span,
  viewOf,
} from "../../../formats/arrow/message.ts";
import type { ByteRange, Decoding } from "../../../formats/file-bytes.ts";
import { decodeFile, type InputFile, REQUESTS_AT_ONCE, type ReadableStore } from "../../../io/store.ts";
import { clamp, KiB, MiB, total } from "../../../memory/sizes.ts";
import { runPipeline } from "../../../runtime/driver.ts";
import type { Source as PipelineSource } from "../../../runtime/pipeline.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { Sizing } from "../../operator.ts";
import type { FetchRequest } from "../fetched-files.ts";
import { Prefetcher } from "../prefetcher.ts";
import type { SourceMemo, SourceOpener, TableSource } from "../source.ts";
import { arrowFileReader, type FileSpec } from "./file-task.ts";
import { type ArrowProducer, type ArrowRead, arrowSource, importBytes } from "./scan.ts";

// What a scan fetches of a remote file in the IPC file format. Morsel 0 is the dictionaries, which every task reads.
// Each of the others is some whole record batches.

const MORSEL_BYTES = 4 * MiB;
/** For a smaller batch, a request for its metadata costs more than leaving out some columns saves. */
const LEAST_PICKED_BYTES = 128 * KiB;

interface RemoteMorsels {
  /** Of each morsel's first message, and then the end. See `FileMessages`. */
  readonly places: readonly number[];
  readonly ranges: readonly (readonly ByteRange[])[];
}

function entriesOf({ position }: BlockList, first: number, end: number): ByteRange {
  return { start: position + first * FILE_BLOCK_BYTES, end: position + end * FILE_BLOCK_BYTES };
}

function* readBlocks(list: BlockList, fileBytes: number): Decoding<FileBlock[]> {
  const entries = yield entriesOf(list, 0, list.count);
  return Array.from({ length: list.count }, (_, entry) => {
    const block = readFileBlock(viewOf(entries.subarray(entry * FILE_BLOCK_BYTES)));
    const { position, headBytes, bodyBytes } = block;
    if (Math.min(position, headBytes, bodyBytes) >= 0 && position + headBytes + bodyBytes <= fileBytes)
      return block;
    throw new MalformedIpc("its footer does not match its batches");
  });
}

function spansOf({ validity, offsets, values, data, children }: IpcArray): Span[] {
  return [validity, offsets, values, ...data, ...children.flatMap(spansOf)];
}

/** The parts of a message that a task reads. */
function* rangesOf(
  { position, headBytes, bodyBytes }: FileBlock,
  { columns, size }: IpcFile,
  picks: boolean,
): Decoding<ByteRange[]> {
  const [body, end] = [position + headBytes, position + headBytes + bodyBytes];
  const head = { start: position, end: Math.min(Math.max(body, position + WINDOW_BYTES), size) };
  if (!picks || bodyBytes < LEAST_PICKED_BYTES) return [head, { start: body, end }];
  const view = viewOf(yield { start: position, end: body });
  const frame = readFrame(view, 0, headBytes);
  if (frame?.headBytes !== headBytes) throw new MalformedIpc("its footer does not match its batches");
  const { batch, arrays } = locateMessage(decodeMessage(view, 0, frame), columns);
  checkSpans(batch);
  const spans = arrays.flatMap((array) => (array ? spansOf(array) : []));
  return [
    head,
    ...spans.map(({ offset, length }) => ({
      start: body + offset,
      end: Math.min(body + offset + length, end),
    })),
  ];
}

/** @param picks whether to look for the buffers of the columns that are read, and leave the others */
async function remoteMorsels(
  scope: TaskScope,
  input: InputFile,
  file: IpcFile,
  index: FileIndex,
  picks: boolean,
): Promise<RemoteMorsels> {
  const lists = [index.dictionaries, index.batches];
  const blocks = (
    await Promise.all(lists.map((list) => decodeFile(scope, input, readBlocks(list, file.size))))
  ).flat();
  const wanted = await pLimit(REQUESTS_AT_ONCE).map(blocks, (block) =>
    decodeFile(scope, input, rangesOf(block, file, picks)),
  );
  const places = [0, index.dictionaries.count];
  for (let place = places[1], bytes = 0; place < blocks.length; ) {
    bytes += total(wanted[place++], ({ start, end }) => end - start);
    if (bytes < MORSEL_BYTES && place < blocks.length) continue;
    places.push(place);
    bytes = 0;
  }
  const ranges = places.slice(1).map((end, morsel) => {
    const [list, before] = morsel === 0 ? [lists[0], 0] : [lists[1], places[1]];
    const all = [
      entriesOf(list, places[morsel] - before, end - before),
      ...wanted.slice(places[morsel], end).flat(),
    ];
    return all.filter((range) => range.end > range.start);
  });
  return { places, ranges };
}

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
): ArrowProducer {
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
): Promise<TableSource> {
  const input = await store.open(scope, path, false);
  const start = await decodeFile(scope, input, readStart(await input.measure(scope.signal)));
  const { schema } = start;
  const read = (wanted: ArrowRead): ArrowProducer => readingOf(input, store.isLocal(path), start, wanted);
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
