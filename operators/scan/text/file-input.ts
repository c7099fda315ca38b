import { stat } from "node:fs/promises";
import { unreadableFile } from "../../../errors/unreadable-file.ts";
import { closeInput, InputFile, readRange } from "../../../formats/input-file.ts";
import { encodingOf, type TextEncoding, toUtf8 } from "../../../formats/text/decode.ts";
import { decodeText, isGzip, PIECE_BYTES, type Pieces } from "../../../formats/text/pieces.ts";
import { readTextJob } from "../../../formats/text/read-job.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { OperatorContext } from "../../operator.ts";
import type { TextInput } from "./inputs.ts";
import type { Filled, TextFeed } from "./row-cutter.ts";
import { isLineEnd } from "./row-cutter.ts";
import { TextStream } from "./text-stream.ts";

/** A guess, for planning only. */
const GZIP_RATIO = 4;

interface TextFile {
  readonly input: InputFile;
  readonly encoding: TextEncoding | undefined;
  /** The end of the furthest read. */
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

/** Reads straight into the pool, in jobs, for as long as the bytes need no decoding. */
class FileFeed implements TextFeed {
  readonly #context: OperatorContext;
  readonly #file: TextFile;
  #position: number;
  #endPosition: number | undefined;
  #decoded: TextFeed | undefined;

  constructor(context: OperatorContext, file: TextFile) {
    const { start } = file.input;
    const { encoding, markBytes, problem } = encodingOf(start, file.encoding);
    this.#context = context;
    this.#file = file;
    this.#position = markBytes;
    if (isGzip(start) || encoding !== "utf-8" || problem)
      this.#decode(decodeText(piecesOf(file, 0), () => file.encoding));
  }

  async fill(target: Extent): Promise<Filled> {
    if (this.#decoded) return this.#decoded.fill(target);
    const [file, position] = [this.#file, this.#position];
    if (position === this.#endPosition) return { length: 0, next: "end" };
    const { scope } = this.#context;
    const { path, handle } = file.input;
    const read = await scope.run(readTextJob, { path, descriptor: handle.fd, position, target });
    // The decoder finds the line.
    if (!read.isUtf8) return this.#decode(toUtf8(piecesOf(file, position), "utf-8")).fill(target);
    const bytes = scope.machine.bytes(target.address, read.length);
    const end = await scope.track(() => endOfVersion(file, position, bytes));
    const [length, isEnd] = [end ?? read.length, read.isEnd || end !== undefined];
    this.#position += length;
    file.reached = Math.max(file.reached, this.#position);
    if (isEnd) this.#endPosition = this.#position;
    return { length, next: isEnd ? "end" : "more" };
  }

  unread(text: Extent): void {
    if (this.#decoded) this.#decoded.unread(text);
    else this.#position -= text.size;
  }

  /** A file is never late. */
  async arrival(): Promise<void> {}

  async close(): Promise<void> {
    await this.#decoded?.close();
    await closeInput(this.#file.input.handle);
  }

  #decode(pieces: Pieces): TextFeed {
    const feed = new TextStream(pieces).feed(this.#context, false);
    this.#context.scope.defer(() => feed.close());
    this.#decoded = feed;
    return feed;
  }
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
  let scanned: TextFile | undefined;
  return {
    label: path,
    isRepeatable: true,
    estimatedBytes: stats.size * (/\.gz$/i.test(path) ? GZIP_RATIO : 1),
    fractionRead: () => Math.min((scanned?.reached ?? 0) / Math.max(stats.size, 1), 1),
    async head(bytes) {
      const file = await open(scope);
      const stream = new TextStream(decodeText(piecesOf(file, 0), () => encoding));
      const head = await scope.track(() => stream.head(bytes)).finally(() => stream.close());
      await closeInput(file.input.handle);
      return head;
    },
    async open(context) {
      const file = await open(context.scope);
      scanned = file;
      return new FileFeed(context, file);
    },
  };
}
