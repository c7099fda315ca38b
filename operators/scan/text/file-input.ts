import { stat } from "node:fs/promises";
import { unreadableFile } from "../../../errors/unreadable-file.ts";
import { closeInput, InputFile, readRange } from "../../../formats/input-file.ts";
import { encodingOf, type TextEncoding, toUtf8 } from "../../../formats/text/decode.ts";
import { decodeText, isGzip, PIECE_BYTES, type Pieces } from "../../../formats/text/pieces.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { OperatorContext } from "../../operator.ts";
import type { TextFeed, TextInput } from "./inputs.ts";
import { isLineEnd } from "./row-cutter.ts";
import { TextStream } from "./text-stream.ts";

/** A guess, for planning only. */
const GZIP_RATIO = 4;

interface TextFile {
  readonly input: InputFile;
  readonly encoding: TextEncoding | undefined;
  /** The end of the furthest read on this thread. */
  reached: number;
}

async function attempt<Result>(path: string, work: Promise<Result>): Promise<Result> {
  return work.catch((cause: unknown) => Promise.reject(unreadableFile(path, cause)));
}

function readAt({ input }: TextFile, position: number, length: number): Promise<Buffer> {
  return attempt(input.path, readRange(input.handle, position, length));
}

/**
 * Checks bytes that were just read. In a file that has been appended to, gives where among them the query's version
 * ends, if it does: with the line that was being written then.
 */
async function endOfVersion(
  file: TextFile,
  position: number,
  bytes: Uint8Array,
): Promise<number | undefined> {
  const { input } = file;
  await input.checkVersion();
  const left = input.size - position;
  if (!input.hasGrown || bytes.length < left) return undefined;
  const { start } = input;
  const showsLines = !isGzip(start) && !encodingOf(start, file.encoding).encoding.startsWith("utf-16");
  if (!showsLines || input.size === 0) return left;
  if (left <= 0 && isLineEnd((await readAt(file, position - 1, 1))[0])) return 0;
  const from = Math.max(left - 1, 0);
  const lineEnd = bytes.subarray(from).findIndex(isLineEnd);
  return lineEnd < 0 ? undefined : from + lineEnd + 1;
}

async function* piecesOf(file: TextFile, start: number): Pieces {
  for (let position = start; ; position += PIECE_BYTES) {
    const piece = await readAt(file, position, PIECE_BYTES);
    const end = await endOfVersion(file, position, piece);
    file.reached = position + piece.length;
    yield piece.subarray(0, end);
    if (end !== undefined || piece.length < PIECE_BYTES) return;
  }
}

/** Plain UTF-8 is left to the tasks. Where they give up, the decoder finds the line, or `endOfVersion` the end. */
function feedOf(context: OperatorContext, file: TextFile): TextFeed {
  const { path, handle, version, start } = file.input;
  const { encoding, markBytes, problem } = encodingOf(start, file.encoding);
  const isPlain = !isGzip(start) && encoding === "utf-8" && !problem;
  let decoded: TextFeed | undefined;
  context.scope.defer(() => decoded?.close());
  return {
    file: isPlain ? { path, descriptor: handle.fd, version, markBytes } : undefined,
    fill(position, target) {
      decoded ??= new TextStream(
        isPlain
          ? toUtf8(piecesOf(file, markBytes + position), encoding)
          : decodeText(piecesOf(file, 0), () => file.encoding),
      ).feed(context, false, position);
      return decoded.fill(position, target);
    },
    // A file is never late.
    async arrival() {},
    failure: () => decoded?.failure(),
    async close() {
      await decoded?.close();
      decoded = undefined;
      await closeInput(handle);
    },
  };
}

/** The file is open only while its head or its text is read. */
export async function fileInput(
  scope: TaskScope,
  path: string,
  encoding: TextEncoding | undefined,
): Promise<TextInput> {
  const stats = await attempt(path, stat(path));
  // Opening a pipe could wait for ever.
  if (!stats.isFile())
    throw unreadableFile(path, "it is not a regular file (give a pipe to engine.from, as a stream)");
  const open = async (within: TaskScope): Promise<TextFile> => ({
    input: await InputFile.open(within, path),
    encoding,
    reached: 0,
  });
  let bytesRead = (): number => 0;
  return {
    label: path,
    isRepeatable: true,
    estimatedBytes: stats.size * (/\.gz$/i.test(path) ? GZIP_RATIO : 1),
    fractionRead: () => Math.min(bytesRead() / Math.max(stats.size, 1), 1),
    async head(bytes) {
      const file = await open(scope);
      const stream = new TextStream(decodeText(piecesOf(file, 0), () => encoding));
      const head = await scope.track(() => stream.head(bytes)).finally(() => stream.close());
      await closeInput(file.input.handle);
      return head;
    },
    async open(context, reached) {
      const file = await open(context.scope);
      const feed = feedOf(context, file);
      bytesRead = feed.file ? reached : () => file.reached;
      return feed;
    },
  };
}
