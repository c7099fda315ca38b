// Standard input as a table. A pipe is given to the engine as a function that replays a spill file and then pulls more,
// so that it can be read again as a file can.

import { accessSync, constants, fstatSync, readFileSync, readSync } from "node:fs";
import type { Readable } from "node:stream";
import { isatty } from "node:tty";
import { gunzipSync, constants as zlibConstants } from "node:zlib";
import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { isFileMagic } from "../../formats/arrow/message.ts";
import { isPacked, isZstd, PIECE_BYTES, Unzstd } from "../../formats/text/pieces.ts";
import { ZSTD_BLOCK_BYTES } from "../../kernels/layout/codecs.ts";
import { freeBuffer } from "../../memory/shared-memory.ts";
import { KiB } from "../../memory/sizes.ts";
import type { SourceOpener } from "../../operators/scan/source.ts";
import { append, readExactly } from "../../spill/file-io.ts";
import { SpillFile } from "../../spill/spill-file.ts";
import type { SpillSpace } from "../../spill/spill-space.ts";
import { INPUT_FORMATS, type InputFormatName } from "../read/input-formats.ts";
import { dataSource, fileSource, type ReadOptions } from "../read/sources.ts";

export const STDIN_PATHS = ["/dev/stdin", "-"];
const LABEL = "standard input";
const STDIN = 0;

interface InputSettings {
  readonly options: ReadOptions;
  readonly isReadOnce: boolean;
  readonly holdsQuery: boolean;
}

/** Whether opening it anew gives the same bytes: a script may have read some already, and only Linux tells. */
function isUntouchedFile(): boolean {
  try {
    accessSync(STDIN_PATHS[0], constants.R_OK);
    return fstatSync(STDIN).isFile() && /^pos:\s*0$/m.test(readFileSync("/proc/self/fdinfo/0", "latin1"));
  } catch {
    return false;
  }
}

function whyUnreadable(): string | undefined {
  if (isatty(STDIN)) return "it is a terminal. Pipe data into it";
  // Node would pass either off as an empty stream.
  const kind = fstatSync(STDIN);
  if (kind.isDirectory()) return "it is a folder. Name its files in the query, as in 'folder/*.csv'";
  return kind.isBlockDevice() ? "it is a block device. Pipe it through cat" : undefined;
}

function headOfFile(): Buffer {
  const head = Buffer.alloc(LONGEST_HEAD);
  return head.subarray(0, readSync(STDIN, head, 0, head.length, 0));
}

/** Standard input as a table. It is left alone unless the query names it. */
export class StandardInput {
  isUsed = false;
  readonly #space: SpillSpace;
  readonly #settings: InputSettings;
  #pipe: Pipe | undefined;
  #onlyReading: AsyncIterable<Buffer> | undefined;

  constructor(space: SpillSpace, settings: InputSettings) {
    this.#space = space;
    this.#settings = settings;
  }

  /** @param written the query's own options, which come before the flags, unless for the format */
  source(written: ReadOptions = {}): SourceOpener {
    const flags = this.#settings.options;
    // It has no path.
    const { hivePartitioning: _, filename, ...given } = written;
    if (filename)
      throw new SpillwayError("INVALID_QUERY", `filename: ${LABEL} has no name. Leave that option out.`);
    const options = {
      ...flags,
      ...given,
      format: flags.format ?? given.format,
      schema: { ...flags.schema, ...given.schema },
    };
    let opener: Promise<SourceOpener> | undefined;
    return {
      label: LABEL,
      oneShot: this.#settings.isReadOnce ? this : undefined,
      open: async (scope, memo) => {
        this.isUsed = true;
        opener ??= this.#opener(options);
        return (await opener).open(scope, memo);
      },
    };
  }

  /** The readers know it by what they were given. */
  relabel(text: string): string {
    const path = this.#pipe?.path;
    const named = text.replaceAll(/the (?:text|bytes) given to engine\.from/g, LABEL);
    return path ? named.replaceAll(new RegExp(`${path}\\b`, "g"), LABEL) : named;
  }

  async close(): Promise<void> {
    await this.#pipe?.close();
  }

  async #opener(options: ReadOptions): Promise<SourceOpener> {
    const { isReadOnce, holdsQuery } = this.#settings;
    const { format: given } = options;
    const problem = holdsQuery ? "it holds the query. Give that as an argument" : whyUnreadable();
    if (problem) throw new SpillwayError("INVALID_INPUT", `Cannot read a table from ${LABEL}: ${problem}.`);
    if (!this.#pipe && isUntouchedFile())
      return fileSource({ spillSpace: this.#space, s3: {} }, STDIN_PATHS[0], {
        ...options,
        format: given ?? detectFormat(headOfFile(), options.skipRows),
      });

    this.#pipe ??= new Pipe(process.stdin, this.#space);
    const pipe = this.#pipe;
    const head = await pipe.head;
    const format = given ?? detectFormat(head, options.skipRows);
    // Parquet has its index at the end, and an Arrow file's batches need not fit in memory as a stream's must.
    if (format === "parquet" || (format === "arrow" && isFileMagic(head) && !isReadOnce))
      return fileSource({ spillSpace: this.#space, s3: {} }, await pipe.toFile(), { ...options, format });
    if (isReadOnce) this.#onlyReading ??= pipe.once();
    return dataSource({ spillSpace: this.#space }, this.#onlyReading ?? (() => pipe.fromStart()), {
      ...options,
      format,
    });
  }
}

// Telling the format from the first bytes.

const HEAD_BYTES = 4 * KiB;
/** zstd shows nothing until a block is whole. */
const LONGEST_HEAD = 2 * ZSTD_BLOCK_BYTES;

/** An array of other values than objects, which the reader of JSON refuses and that of CSV would not. */
const OTHER_ARRAY = /^\s*\[\s*(?:["[]|(?:-?[\d.]+|null|true|false)\s*(?:,|\]\s*$))/;
/** Lines above the first object, which the reader passes over or names. */
const COMMENTS = /^(?:(?:#|\/\/|```).*\r?\n)+/;

function unpacked(head: Buffer): Buffer {
  const zstd = isZstd(head) ? new Unzstd() : undefined;
  try {
    if (zstd) return Buffer.from(zstd.push(head).next().value ?? []);
    return gunzipSync(head.subarray(0, HEAD_BYTES), { finishFlush: zlibConstants.Z_SYNC_FLUSH });
  } catch {
    // The reader will say what is wrong with it.
    return Buffer.alloc(0);
  } finally {
    zstd?.close();
  }
}

function showsFormat(head: Buffer): boolean {
  return head.length >= (isZstd(head) && unpacked(head).length === 0 ? LONGEST_HEAD : HEAD_BYTES);
}

/** What is nothing else is CSV, whose reader finds the delimiter. */
export function detectFormat(head: Buffer, skipRows = 0): InputFormatName {
  const start = (isPacked(head) ? unpacked(head) : head).toString("latin1", 0, HEAD_BYTES);
  const binary = (["parquet", "arrow"] as const).find((name) => INPUT_FORMATS[name].signature.test(start));
  // A header may well begin with PARENT, but no text has a control character so early.
  if (binary === undefined || !/[^\t\n\r -\xff]/.test(start.slice(0, 32))) {
    const rows = start.split("\n").slice(skipRows).join("\n").replace(COMMENTS, "");
    return INPUT_FORMATS.ndjson.signature.test(rows) || OTHER_ARRAY.test(rows) ? "ndjson" : "csv";
  }
  if (isPacked(head))
    throw new SpillwayError(
      "INVALID_INPUT",
      `Cannot read standard input: it is ${binary} in ${isZstd(head) ? "zstd" : "gzip"}. Unpack it in the pipe.`,
    );
  return binary;
}

// Keeping a copy of a pipe.

function keep({ tail }: SpillFile, bytes: Buffer): void {
  try {
    append(tail, bytes);
  } catch (thrown) {
    // The usual remedies, more memory or compression, would not make this file smaller.
    const { code, cause } = thrown as SpillwayError;
    const [problem, remedy] =
      code === "SPILL_LIMIT"
        ? ["it would pass --spill-limit", "Raise that"]
        : [messageOf(cause), "Choose another --spill-dir"];
    throw new SpillwayError(
      code,
      `Cannot keep a copy of standard input in ${tail.folder}: ${problem}. ${remedy}, or pass --stdin-once to keep none.`,
      { cause },
    );
  }
}

/**
 * A stream that can be read again, since what has come is kept in a spill file. It is pulled only on demand. A chunk
 * that it yields is good until the next is asked for, so that none is left to the collector.
 */
class Pipe {
  /** The first bytes. */
  readonly head: Promise<Buffer>;
  /** Set once all of it is in the copy. */
  path: string | undefined;
  readonly #stream: Readable;
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #space: SpillSpace;
  #copy: SpillFile | undefined;
  #copying: Promise<void> | undefined;
  #hasEnded = false;

  constructor(stream: Readable, space: SpillSpace) {
    this.#stream = stream;
    this.#chunks = stream[Symbol.asyncIterator]();
    this.#space = space;
    this.head = this.#readHead();
  }

  /** All of it, with no copy kept. No other way of reading may be used beside this. */
  async *once(): AsyncGenerator<Buffer> {
    yield await this.head;
    for (let chunk = await this.#next(); chunk; chunk = await this.#next()) {
      yield chunk;
      freeBuffer(chunk);
    }
  }

  async *fromStart(): AsyncGenerator<Buffer> {
    const head = await this.head;
    yield head;
    const room = Buffer.allocUnsafe(PIECE_BYTES);
    for (let position = head.length; ; ) {
      const copy = this.#copy;
      if (copy && position < copy.size) {
        const piece = room.subarray(0, copy.size - position);
        readExactly(copy.tail.fd, copy.tail.folder, position, piece);
        position += piece.length;
        yield piece;
      } else if (this.#hasEnded) return;
      else await this.#copyMore();
    }
  }

  /** Copies the rest. A spill file has no name, but the system has one for its descriptor. */
  async toFile(): Promise<string> {
    const head = await this.head;
    while (!this.#hasEnded) await this.#copyMore();
    this.path = `/dev/fd/${this.#openCopy(head).tail.fd}`;
    return this.path;
  }

  async close(): Promise<void> {
    this.#hasEnded = true;
    this.#stream.destroy();
    await this.#copy?.close();
  }

  async #next(): Promise<Buffer | undefined> {
    const { done, value } = await this.#chunks.next().catch((cause: unknown) => {
      throw new SpillwayError("INVALID_INPUT", `Cannot read standard input: ${messageOf(cause)}`, { cause });
    });
    this.#hasEnded ||= done === true;
    return this.#hasEnded ? undefined : value;
  }

  async #readHead(): Promise<Buffer> {
    let head = Buffer.alloc(0);
    while (!showsFormat(head) && !this.#hasEnded)
      head = Buffer.concat([head, (await this.#next()) ?? Buffer.alloc(0)]);
    return head;
  }

  #openCopy(head: Buffer): SpillFile {
    if (this.#copy) return this.#copy;
    this.#copy = new SpillFile(this.#space);
    keep(this.#copy, head);
    return this.#copy;
  }

  /** Readers share one pull. One that failed stays, so that no reader goes on past the bytes that it lost. */
  #copyMore(): Promise<void> {
    this.#copying ??= Promise.all([this.head, this.#next()]).then(([head, chunk]) => {
      if (chunk) {
        keep(this.#openCopy(head), chunk);
        freeBuffer(chunk);
      }
      this.#copying = undefined;
    });
    return this.#copying;
  }
}
