import { InputFile } from "../../formats/input-file.ts";
import type { ArrowSchema } from "../../formats/ipc/arrow-schema.ts";
import { decodeFooter, decodeSchema } from "../../formats/ipc/decode-schema.ts";
import {
  FILE_MAGIC,
  FILE_START_BYTES,
  FILE_TRAILER_BYTES,
  type FileIndex,
  isFileMagic,
} from "../../formats/ipc/file-layout.ts";
import { readExactly } from "../../formats/ipc/file-messages.ts";
import { MAX_METADATA_BYTES, PREFIX_BYTES, readFrame, viewOf } from "../../formats/ipc/framing.ts";
import { asInputError, cutShort, DateHasTime, MalformedIpc } from "../../formats/ipc/malformed.ts";
import { selectColumns } from "../../formats/ipc/select-columns.ts";
import { clamp, MiB } from "../../memory/sizes.ts";
import { runPipeline } from "../../runtime/driver.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { Sizing } from "../operator.ts";
import { arrowFileReader, type FileSpec } from "./arrow/file-task.ts";
import { importBytes } from "./arrow/importer.ts";
import { type ArrowRead, arrowSource, type Reading } from "./arrow/scan.ts";
import type { Source, SourceMemo, SourceOpener } from "./source.ts";

/** A morsel is large, since a sort may have to end a run with it, but leaves no thread alone with much of the work. */
const MORSELS = { leastBatches: 4, mostBytes: 32 * MiB, perThread: 4 };

interface FileStart {
  readonly schema: ArrowSchema;
  readonly index: FileIndex | undefined;
  readonly firstPlace: number;
}

function readStart(descriptor: number, size: number): FileStart {
  const read = (position: number, length: number): Uint8Array =>
    readExactly(descriptor, position, new Uint8Array(length));
  const start = read(0, Math.min(PREFIX_BYTES, size));
  if (!isFileMagic(start)) {
    const frame = readFrame(viewOf(start), 0, start.length);
    if (frame === undefined || frame.headBytes > size) throw cutShort();
    return {
      schema: decodeSchema(read(0, frame.headBytes), frame),
      index: undefined,
      firstPlace: frame.headBytes,
    };
  }

  const footerEnd = size - FILE_TRAILER_BYTES;
  if (footerEnd < FILE_START_BYTES) throw cutShort();
  const trailer = read(footerEnd, FILE_TRAILER_BYTES);
  if (!isFileMagic(trailer.subarray(-FILE_MAGIC.length))) throw cutShort();
  const footerBytes = viewOf(trailer).getUint32(0, true);
  if (footerBytes > Math.min(footerEnd - FILE_START_BYTES, MAX_METADATA_BYTES)) {
    throw new MalformedIpc(`it claims a footer of ${footerBytes} bytes`);
  }
  const position = footerEnd - footerBytes;
  return { ...decodeFooter(read(position, footerBytes), position), firstPlace: 0 };
}

function morselsIn(bytes: number, { batchBytes, tasks }: Sizing): number {
  const even = bytes / (tasks * MORSELS.perThread);
  return Math.ceil(bytes / clamp(even, MORSELS.leastBatches * batchBytes, MORSELS.mostBytes));
}

function readingOf(input: InputFile, { schema, ...start }: FileStart, read: ArrowRead): Reading {
  const { path: label, size, handle } = input;
  const { request, specFor } = read;
  const columns = selectColumns(schema, read.columns, request.columns);
  const file = {
    ...start,
    descriptor: handle.fd,
    size,
    columns,
    isBigEndian: Boolean(schema.ipc?.isBigEndian),
  };
  let reached: Float64Array | undefined;
  return {
    fractionRead: () => Math.min((reached?.[0] ?? 0) / size, 1),
    minimumBytes: () => 0,
    sourceBytes: (sizing) => importBytes(specFor(sizing)),
    produce(context, _, target) {
      const { reservation, sizing } = context;
      // Only the task that has read the rows before knows where a limit falls.
      const morsels = request.rowLimit < Infinity ? 1 : morselsIn(size, sizing);
      reached = new Float64Array(new SharedArrayBuffer(Float64Array.BYTES_PER_ELEMENT));
      const spec: FileSpec = {
        ...specFor(sizing),
        label,
        file,
        input: request.input ?? 0,
        requested: request.columns,
        morsels,
        reached,
      };
      const source = {
        code: arrowFileReader,
        reservation,
        workBytes: importBytes(spec),
        morsels,
        spec: () => spec,
        answer: (column: string) => Promise.reject(new DateHasTime(column)),
        verify: () => input.checkVersion(),
      };
      return runPipeline(context, source, target);
    },
  };
}

async function openSource(scope: TaskScope, path: string, memo: SourceMemo): Promise<Source> {
  const input = await InputFile.open(scope, path);
  const start = await scope.track(async () => readStart(input.handle.fd, input.size));
  const { schema } = start;
  const read = (wanted: ArrowRead): Reading => readingOf(input, start, wanted);
  const source = arrowSource({ label: path, schema, memo, canBeReadAgain: true, bytes: input.size, read });
  return { ...source, metadata: schema.metadata };
}

/** A file in the IPC file format or the IPC stream format, whichever its first bytes say. */
export function arrowFileSource(path: string): SourceOpener {
  return {
    label: path,
    open: (scope, memo) =>
      openSource(scope, path, memo).catch((thrown: unknown) => Promise.reject(asInputError(path, thrown))),
  };
}
