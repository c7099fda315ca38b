import { type FileHandle, open, stat } from "node:fs/promises";
import { unreadableFile } from "../../../errors/unreadable-file.ts";
import { closeInput, readRange } from "../../../formats/input-file.ts";
import { SNIFF_BYTES, sniffEncoding, type TextEncoding } from "../../../formats/text/decode.ts";
import { convertToUtf8, decodeText, isGzip, PIECE_BYTES, type Pieces } from "../../../formats/text/pieces.ts";
import { readTextJob } from "../../../formats/text/read-job.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { OperatorContext } from "../../operator.ts";
import type { Filled, TextFeed } from "./feed.ts";
import type { TextInput } from "./inputs.ts";
import { TextStream } from "./text-stream.ts";

/** A guess, for planning only. */
const GZIP_RATIO = 4;

interface OpenFile {
  readonly path: string;
  readonly handle: FileHandle;
  /** The end of the furthest read. */
  reached: number;
}

async function attempt<Result>(path: string, work: Promise<Result>): Promise<Result> {
  return work.catch((cause: unknown) => Promise.reject(unreadableFile(path, cause)));
}

function openFile(scope: TaskScope, path: string): Promise<OpenFile> {
  return scope.track(async () => {
    const handle = await attempt(path, open(path, "r"));
    scope.defer(() => handle.close());
    return { path, handle, reached: 0 };
  });
}

function readAt({ path, handle }: OpenFile, position: number, length: number): Promise<Buffer> {
  return attempt(path, readRange(handle, position, length));
}

async function* piecesOf(file: OpenFile, start: number): Pieces {
  for (let position = start; ; ) {
    const piece = await readAt(file, position, PIECE_BYTES);
    if (piece.length === 0) return;
    position += piece.length;
    file.reached = position;
    yield piece;
    if (piece.length < PIECE_BYTES) return;
  }
}

/** Reads straight into the pool, in jobs, for as long as the bytes need no decoding. */
class FileFeed implements TextFeed {
  readonly #context: OperatorContext;
  readonly #file: OpenFile;
  #encoding: TextEncoding | undefined;
  #position: number;
  #endPosition: number | undefined;
  #decoded: TextFeed | undefined;

  constructor(context: OperatorContext, file: OpenFile, start: Buffer, given: TextEncoding | undefined) {
    const { encoding, markBytes } = sniffEncoding(start, given);
    this.#context = context;
    this.#file = file;
    this.#encoding = encoding;
    this.#position = markBytes;
    if (isGzip(start) || (encoding ?? "utf-8") !== "utf-8")
      this.#decode(decodeText(piecesOf(file, 0), () => given));
  }

  async fill(target: Extent): Promise<Filled> {
    if (this.#decoded) return this.#decoded.fill(target);
    const position = this.#position;
    if (position === this.#endPosition) return { length: 0, next: "end" };
    const { path, handle } = this.#file;
    const read = await this.#context.scope.run(readTextJob, {
      path,
      descriptor: handle.fd,
      position,
      target,
    });
    if (!read.isUtf8)
      return this.#decode(convertToUtf8(piecesOf(this.#file, position), this.#encoding)).fill(target);
    if (!read.isAscii) this.#encoding = "utf-8";
    this.#position += read.length;
    this.#file.reached = Math.max(this.#file.reached, this.#position);
    if (read.isEnd) this.#endPosition = this.#position;
    return { length: read.length, next: read.isEnd ? "end" : "more" };
  }

  unread(text: Extent): void {
    if (this.#decoded) this.#decoded.unread(text);
    else this.#position -= text.size;
  }

  /** A file is never late. */
  async arrival(): Promise<void> {}

  async close(): Promise<void> {
    await this.#decoded?.close();
    await closeInput(this.#file.handle);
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
  let scanned: OpenFile | undefined;
  return {
    label: path,
    isRepeatable: true,
    estimatedBytes: stats.size * (/\.gz$/i.test(path) ? GZIP_RATIO : 1),
    fractionRead: () => (scanned?.reached ?? 0) / Math.max(stats.size, 1),
    async head(bytes) {
      const file = await openFile(scope, path);
      const stream = new TextStream(decodeText(piecesOf(file, 0), () => encoding));
      const head = await scope.track(() => stream.head(bytes)).finally(() => stream.close());
      await closeInput(file.handle);
      return head;
    },
    async open(context) {
      const file = await openFile(context.scope, path);
      scanned = file;
      return new FileFeed(context, file, await readAt(file, 0, SNIFF_BYTES), encoding);
    },
  };
}
