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
import { cutShort, MalformedIpc } from "../../formats/ipc/malformed.ts";
import { selectColumns } from "../../formats/ipc/select-columns.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { asInputError } from "./arrow/errors.ts";
import { FileReader } from "./arrow/file-reader.ts";
import { arrowSource } from "./arrow/scan.ts";
import { heldToVersion } from "./one-version.ts";
import type { Source, SourceMemo, SourceOpener } from "./source.ts";

interface FileStart {
  readonly schema: ArrowSchema;
  readonly index: FileIndex | undefined;
  /** The place of the first batch. */
  readonly place: number;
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
      place: frame.headBytes,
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
  return { ...decodeFooter(read(position, footerBytes), position), place: 0 };
}

async function openSource(scope: TaskScope, path: string, memo: SourceMemo): Promise<Source> {
  const input = await InputFile.open(scope, path);
  const [descriptor, size] = [input.handle.fd, input.size];
  const { schema, index, place } = await scope.track(async () => readStart(descriptor, size));
  let reader: FileReader | undefined;
  const source = arrowSource({
    label: path,
    schema,
    memo,
    canBeReadAgain: true,
    bytes: size,
    fractionRead: () => reader?.fractionRead ?? 0,
    read(read) {
      const columns = selectColumns(schema, read.columns, read.requested);
      const file = { descriptor, size, index, columns, isBigEndian: Boolean(schema.ipc?.isBigEndian) };
      reader = new FileReader(read, path, file);
      return reader.batches({ place, row: 0 });
    },
  });
  return {
    ...source,
    metadata: schema.metadata,
    scan: async (request) => heldToVersion(input, await source.scan(request)),
  };
}

/** A file in the IPC file format or the IPC stream format, whichever its first bytes say. */
export function arrowFileSource(path: string): SourceOpener {
  return {
    label: path,
    open: (scope, memo) =>
      openSource(scope, path, memo).catch((thrown: unknown) => Promise.reject(asInputError(path, thrown))),
  };
}
