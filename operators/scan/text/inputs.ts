// The inputs of a text source: files, or the caller's chunks. A file is opened anew for its sample and for each
// pass, and `LocalFile` holds all of a query's opens to one version.

import { statSync } from "node:fs";
import { unreadableFile } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { UndecodableText } from "../../../formats/text/bad-rows.ts";
import { isLineEnd } from "../../../formats/text/chunk.ts";
import { encodingOf, LONE_SURROGATE, type TextEncoding, toUtf8 } from "../../../formats/text/decode.ts";
import { decodeText, isPacked, PIECE_BYTES, type Pieces } from "../../../formats/text/pieces.ts";
import { withoutQuery } from "../../../io/addresses.ts";
import { LazyList } from "../../../io/compact-lists.ts";
import { LocalFile } from "../../../io/local/local-file.ts";
import { type InputFile, REQUESTS_AT_ONCE, type ReadableStore } from "../../../io/store.ts";
import { MiB, total } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { Pace } from "../../../runtime/waiting.ts";
import type { OperatorContext } from "../../operator.ts";
import {
  asBytes,
  type CallerInput,
  type CallerItems,
  type InputKind,
  isSequence,
  openCallerInput,
} from "../caller/input.ts";
import type { InputFiles } from "../source.ts";
import type { TextFeed } from "./text-stream.ts";
import { type HasRows, hasTwoLines, type PlainFile, type TextHead, TextStream } from "./text-stream.ts";

/** Generous, since a one-shot stream cannot be read again when its sample misleads. */
const HEAD_BYTES = MiB;
const OPEN_PAIR = /[\ud800-\udbff]$/;

interface Start {
  readonly stream: TextStream;
  readonly head: TextHead;
}

function isWhole(data: unknown): boolean {
  return typeof data === "string" || asBytes(data) !== undefined;
}

function wrongData(found: string): SpillwayError {
  return new SpillwayError(
    "INVALID_QUERY",
    "With a text format, engine.from takes bytes or a string; an array, iterable, async iterable or stream " +
      `of chunks of those; or a function that returns any of these. It was given ${found}.`,
  );
}

function encode(text: string): Buffer {
  if (LONE_SURROGATE.test(text))
    throw new UndecodableText("a string from here on has half of a surrogate pair.");
  return Buffer.from(text);
}

/** A piece at a time, since a chunk may be huge. */
async function* piecesOfItems(items: CallerItems, onString: () => void): Pieces {
  let half = "";
  for (let item = await items.next(); !item.done; item = await items.next()) {
    const chunk = typeof item.value === "string" ? item.value : asBytes(item.value);
    if (chunk === undefined) throw wrongData(`a chunk of type ${typeof item.value}`);
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      if (typeof chunk === "string") {
        onString();
        const text = half + chunk.slice(at, at + PIECE_BYTES);
        half = OPEN_PAIR.test(text.slice(-1)) ? text.slice(-1) : "";
        yield encode(text.slice(0, text.length - half.length));
      } else {
        if (half) yield encode(half);
        yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).subarray(at, at + PIECE_BYTES);
      }
    }
  }
  yield encode(half);
}

/** A one-shot source is known again by its kind, so there is one for each sort of rows and each encoding. */
const allKinds = new Map<HasRows, Map<TextEncoding | undefined, InputKind<Start>>>();

function kindOf(given: TextEncoding | undefined, hasRows: HasRows): InputKind<Start> {
  const kinds = allKinds.get(hasRows) ?? new Map<TextEncoding | undefined, InputKind<Start>>();
  allKinds.set(hasRows, kinds);
  const kind = kinds.get(given) ?? {
    toSequence(data) {
      if (isWhole(data)) return [data];
      if (isSequence(data)) return data;
      throw wrongData(`a value of type ${typeof data}`);
    },
    async readStart(items) {
      let encoding = given;
      const pieces = piecesOfItems(items, () => {
        encoding = "utf-8";
      });
      const stream = new TextStream(decodeText(pieces, () => encoding));
      return { stream, head: await stream.head(HEAD_BYTES, hasRows) };
    },
  };
  kinds.set(given, kind);
  return kind;
}

async function callerInput(
  scope: TaskScope,
  data: unknown,
  encoding: TextEncoding | undefined,
  hasRows: HasRows,
): Promise<TextInput> {
  const kind = kindOf(encoding, hasRows);
  let unused: CallerInput<Start> | undefined = await openCallerInput(scope, data, kind);
  const { head } = unused.start;
  return {
    number: 0,
    label: "the text given to engine.from",
    isRepeatable: typeof data === "function" || Array.isArray(data) || isWhole(data),
    estimatedBytes: head.isWhole ? head.text.length : undefined,
    head: async () => head,
    async open(context) {
      const { start, claim } =
        unused ?? (await context.waitForCaller(openCallerInput(context.scope, data, kind)));
      unused = undefined;
      const items = claim(context.scope);
      context.scope.defer(() => start.stream.close());
      const close = (): Promise<void> => {
        start.stream.close();
        return items.close();
      };
      return { ...start.stream.feed(context, "caller"), close };
    },
  };
}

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

async function* piecesOfFile(file: TextFile, start: number): Pieces {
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
  const { path, descriptor, version, start } = input;
  const { encoding, markBytes, problem } = encodingOf(start, given);
  const isPlain = !isPacked(start) && encoding === "utf-8" && !problem;
  return isPlain ? { path, descriptor, version, markBytes } : undefined;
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
          ? toUtf8(piecesOfFile(file, plain.markBytes + position), "utf-8", file.encoding)
          : decodeText(piecesOfFile(file, 0), () => file.encoding),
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

function localSize(path: string): number {
  try {
    const stats = statSync(path);
    if (stats.isFile()) return stats.size;
  } catch (cause) {
    throw unreadableFile(path, cause);
  }
  // Opening a pipe could wait for ever.
  throw unreadableFile(path, "it is not a regular file (give a pipe to engine.from, as a stream)");
}

/** What the files of one source share. */
interface TextFiles {
  readonly scope: TaskScope;
  readonly store: ReadableStore;
  readonly encoding: TextEncoding | undefined;
  readonly hasRows: HasRows;
  /** Of each, and `Infinity` where a server has not told it. */
  readonly sizes: Float64Array;
  /** For each, and then for the end, the part of all their text that comes before it. */
  readonly starts: Float32Array;
  /** The file that was opened last. */
  latest: { readonly number: number; bytesRead(): number } | undefined;
}

/** It is open only while its head or its text is read, since a query may have very many. Its own scope then stops its reads. */
class FileInput implements TextInput {
  readonly number: number;
  readonly label: string;
  readonly isRepeatable = true;
  readonly #files: TextFiles;
  readonly #size: number;

  constructor(files: TextFiles, number: number, path: string) {
    this.number = number;
    this.label = path;
    this.#files = files;
    this.#size = files.sizes[number];
  }

  get estimatedBytes(): number | undefined {
    const path = this.label;
    return this.#size === Infinity
      ? undefined
      : this.#size * (/\.(gz|zst)$/i.test(withoutQuery(path)) ? PACKED_RATIO : 1);
  }

  fractionRead(): number {
    const { latest, starts, sizes } = this.#files;
    if (latest === undefined) return 0;
    const [start, end] = starts.subarray(latest.number, latest.number + 2);
    return start + (end - start) * Math.min(latest.bytesRead() / Math.max(sizes[latest.number], 1), 1);
  }

  async head(bytes: number): Promise<TextHead> {
    const { scope, encoding, hasRows } = this.#files;
    const part = scope.openPart();
    const file = await this.#openIn(part);
    const stream = new TextStream(decodeText(piecesOfFile(file, 0), () => encoding));
    const head = await part.track(() => stream.head(bytes, hasRows)).finally(() => stream.close());
    await part.stop();
    return head;
  }

  async open(context: OperatorContext, reached: () => number): Promise<TextFeed> {
    const scope = context.scope.openPart();
    const file = await this.#openIn(scope);
    const feed = feedOf({ ...context, scope }, file);
    this.#files.latest = { number: this.number, bytesRead: feed.file ? reached : () => file.reached };
    return {
      ...feed,
      close: async () => {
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

export type TextOrigin = InputFiles | { readonly data: unknown };

/** A file, or the caller's chunks. Compression and encoding do not show. */
export interface TextInput {
  /** Among those of its source. */
  readonly number: number;
  readonly label: string;
  /** Whether `open` may be called again, and a query may start over. */
  readonly isRepeatable: boolean;
  readonly estimatedBytes: number | undefined;
  /** Of a file: how far into all those of its source the latest `open` has come, from 0 to 1. */
  fractionRead?(): number;
  /** About `bytes` of a file. The head of the caller's chunks has a size of its own. */
  head(bytes: number): Promise<TextHead>;
  /** From the first byte. `reached` tells how far into its text the scan has come. */
  open(context: OperatorContext, reached: () => number): Promise<TextFeed>;
}

export async function openTextInputs(
  scope: TaskScope,
  origin: TextOrigin,
  encoding: TextEncoding | undefined,
  hasRows: HasRows = hasTwoLines,
): Promise<LazyList<TextInput>> {
  if ("data" in origin) return LazyList.of([await callerInput(scope, origin.data, encoding, hasRows)]);
  const { store, paths } = origin;
  const [sizes, starts] = [new Float64Array(paths.length), new Float32Array(paths.length + 1)];
  const sizeOf = async (path: string): Promise<number> =>
    store.isLocal(path) ? localSize(path) : (await store.open(scope, path, true)).size;
  const pace = new Pace(scope.signal);
  for (let next = 0; next < paths.length; await pace.giveTurnIfOwed()) {
    // The error is that of the first in order.
    for (const size of await Promise.allSettled(paths.slice(next, next + REQUESTS_AT_ONCE).map(sizeOf))) {
      if (size.status === "rejected") throw size.reason;
      sizes[next++] = size.value;
    }
  }
  const files = { scope, store, encoding, hasRows, sizes, starts, latest: undefined };
  const inputs = paths.map((path, number): TextInput => new FileInput(files, number, path));
  const weights = inputs.map(({ estimatedBytes }) => estimatedBytes || 1);
  const all = total(weights, Number);
  let before = 0;
  for (const [number, weight] of weights.entries()) {
    before += weight;
    starts[number + 1] = before / all;
  }
  return inputs;
}
