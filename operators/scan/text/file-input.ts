import { stat } from "node:fs/promises";
import { unreadableFile } from "../../../errors/unreadable-file.ts";
import { encodingOf, type TextEncoding, toUtf8 } from "../../../formats/text/decode.ts";
import { decodeText, isPacked, type Pieces } from "../../../formats/text/pieces.ts";
import { withoutQuery } from "../../../io/addresses.ts";
import { LocalFile } from "../../../io/local/local-file.ts";
import type { InputFile, ReadableStore } from "../../../io/store.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { OperatorContext } from "../../operator.ts";
import type { TextFeed, TextInput } from "./inputs.ts";
import type { PlainFile } from "./plain-file.ts";
import { isLineEnd } from "./row-cutter.ts";
import type { HasRows, TextHead } from "./text-stream.ts";
import { TextStream } from "./text-stream.ts";

/** A guess, for planning only. */
const PACKED_RATIO = 4;

interface TextFile {
  readonly input: InputFile;
  readonly signal: AbortSignal;
  readonly encoding: TextEncoding | undefined;
  /** The end of the furthest read on this thread. */
  reached: number;
}

/** In a file that has been appended to: where among these bytes the query's version ends, with the line that was being written. */
function endOfVersion(
  { size, start }: LocalFile,
  encoding: TextEncoding | undefined,
  { position, bytes, lastByte }: { position: number; bytes: Uint8Array; lastByte: number },
): number | undefined {
  const left = size - position;
  if (bytes.length < left) return undefined;
  const showsLines = !isPacked(start) && !encodingOf(start, encoding).encoding.startsWith("utf-16");
  if (!showsLines || size === 0) return left;
  if (left <= 0 && isLineEnd(lastByte)) return 0;
  const from = Math.max(left - 1, 0);
  const lineEnd = bytes.subarray(from).findIndex(isLineEnd);
  return lineEnd < 0 ? undefined : from + lineEnd + 1;
}

async function* piecesOf(file: TextFile, start: number): Pieces {
  const { input, encoding, signal } = file;
  // The byte before tells whether a line has just ended.
  let [position, lastByte] = [Math.max(start - 1, 0), 0];
  for await (const piece of input.stream(position, signal)) {
    const skipped = Math.max(start - position, 0);
    const bytes = piece.subarray(skipped);
    if (skipped > 0) [position, lastByte] = [start, piece[0]];
    const hasGrown = input instanceof LocalFile && input.hasGrown;
    const end = hasGrown ? endOfVersion(input, encoding, { position, bytes, lastByte }) : undefined;
    [position, lastByte] = [position + bytes.length, bytes.at(-1) ?? lastByte];
    file.reached = position;
    yield bytes.subarray(0, end);
    if (end !== undefined) return;
  }
}

function plainFileOf({ input, encoding: given }: TextFile): PlainFile | undefined {
  if (!(input instanceof LocalFile)) return undefined;
  const { path, handle, version, start } = input;
  const { encoding, markBytes, problem } = encodingOf(start, given);
  const isPlain = !isPacked(start) && encoding === "utf-8" && !problem;
  return isPlain ? { path, descriptor: handle.fd, version, markBytes } : undefined;
}

/** Plain UTF-8 is left to the tasks. Where they give up, the decoder finds the line, or `endOfVersion` the end. */
function feedOf(context: OperatorContext, file: TextFile): TextFeed {
  const plain = plainFileOf(file);
  let decoded: TextFeed | undefined;
  context.scope.defer(() => decoded?.close());
  return {
    file: plain,
    fill(position, target) {
      decoded ??= new TextStream(
        plain
          ? toUtf8(piecesOf(file, plain.markBytes + position), "utf-8", file.encoding)
          : decodeText(piecesOf(file, 0), () => file.encoding),
      ).feed(context, file.input instanceof LocalFile ? "disk" : "server", position);
      return decoded.fill(position, target);
    },
    arrival: async () => decoded?.arrival(),
    failure: () => decoded?.failure(),
    async close() {
      await decoded?.close();
      decoded = undefined;
      await file.input.close();
    },
  };
}

async function localSize(path: string): Promise<number> {
  const stats = await stat(path).catch((cause: unknown) => Promise.reject(unreadableFile(path, cause)));
  // Opening a pipe could wait for ever.
  if (!stats.isFile())
    throw unreadableFile(path, "it is not a regular file (give a pipe to engine.from, as a stream)");
  return stats.size;
}

/** What the files of one source share. */
export interface TextFiles {
  readonly scope: TaskScope;
  readonly store: ReadableStore;
  readonly encoding: TextEncoding | undefined;
  readonly hasRows: HasRows;
}

/** It is open only while its head or its text is read, since a query may have very many. Its own scope then stops its reads. */
class FileInput implements TextInput {
  readonly label: string;
  readonly isRepeatable = true;
  readonly #files: TextFiles;
  readonly #size: number;
  #bytesRead: number | (() => number) = 0;

  constructor(files: TextFiles, path: string, size: number) {
    this.label = path;
    this.#files = files;
    this.#size = size;
  }

  get estimatedBytes(): number | undefined {
    const path = this.label;
    return this.#size === Infinity
      ? undefined
      : this.#size * (/\.(gz|zst)$/i.test(withoutQuery(path)) ? PACKED_RATIO : 1);
  }

  fractionRead(): number {
    const bytes = typeof this.#bytesRead === "number" ? this.#bytesRead : this.#bytesRead();
    return Math.min(bytes / Math.max(this.#size, 1), 1);
  }

  async head(bytes: number): Promise<TextHead> {
    const { scope, encoding, hasRows } = this.#files;
    const part = scope.openPart();
    const file = await this.#openIn(part);
    const stream = new TextStream(decodeText(piecesOf(file, 0), () => encoding));
    const head = await part.track(() => stream.head(bytes, hasRows)).finally(() => stream.close());
    await part.stop();
    return head;
  }

  async open(context: OperatorContext, reached: () => number): Promise<TextFeed> {
    const scope = context.scope.openPart();
    const file = await this.#openIn(scope);
    const feed = feedOf({ ...context, scope }, file);
    const bytesRead = feed.file ? reached : () => file.reached;
    this.#bytesRead = bytesRead;
    return {
      ...feed,
      close: async () => {
        this.#bytesRead = Math.min(bytesRead(), this.#size);
        await feed.close();
        await scope.stop();
      },
    };
  }

  async #openIn(scope: TaskScope): Promise<TextFile> {
    const { store, encoding } = this.#files;
    return { input: await store.open(scope, this.label, true), signal: scope.signal, encoding, reached: 0 };
  }
}

export async function fileInput(files: TextFiles, path: string): Promise<TextInput> {
  const { scope, store } = files;
  const size = store.isLocal(path) ? await localSize(path) : (await store.open(scope, path, true)).size;
  return new FileInput(files, path, size);
}
