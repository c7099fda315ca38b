import type { Readable } from "node:stream";
import { messageOf } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { PIECE_BYTES } from "../../../formats/text/pieces.ts";
import { freeBuffer } from "../../../memory/free-buffer.ts";
import { append, readExactly } from "../../../spill/file-io.ts";
import { SpillFile } from "../../../spill/spill-file.ts";
import type { SpillSpace } from "../../../spill/spill-space.ts";
import { showsFormat } from "./detect-format.ts";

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
export class Pipe {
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
