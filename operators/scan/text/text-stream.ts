// The two ways for text to reach the pool: decoded on the calling thread, or read by a task straight from a file of
// plain UTF-8. Each such read is checked against the file's version before its bytes are used.

import { isAscii } from "node:buffer";
import { fstatSync } from "node:fs";
import { unreadableFile } from "../../../errors/messages.ts";
import type { Filled } from "../../../formats/text/chunk.ts";
import { wholeCharacters } from "../../../formats/text/decode.ts";
import type { Pieces } from "../../../formats/text/pieces.ts";
import { type FileVersion, startIfHeld } from "../../../io/local/file-version.ts";
import { copyBytes } from "../../../io/task-file.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { MiB } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { readInto } from "../../../spill/file-io.ts";
import type { OperatorContext } from "../../operator.ts";

/** Bytes that wait their turn, in one buffer that is used again, so that a long stream leaves nothing to the collector. */
class ByteQueue {
  #room = Buffer.alloc(0);
  #start = 0;
  #length = 0;

  get length(): number {
    return this.#length;
  }

  /** The first bytes, good until more are added. */
  peek(most: number): Buffer {
    return this.#room.subarray(this.#start, this.#start + Math.min(most, this.#length));
  }

  drop(bytes: number): void {
    this.#start += bytes;
    this.#length -= bytes;
  }

  push(bytes: Uint8Array): void {
    const size = this.#length + bytes.length;
    if (this.#start + size > this.#room.length) {
      const room = size <= this.#room.length ? this.#room : Buffer.allocUnsafe(2 * size);
      room.set(this.peek(this.#length));
      [this.#room, this.#start] = [room, 0];
    }
    this.#room.set(bytes, this.#start + this.#length);
    this.#length = size;
  }
}

/** A head is held outside the pool, and grows up to this in search of its first rows. */
export const LONGEST_HEAD = 16 * MiB;
/** How long a task waits for the caller or a server. Until it is answered, its query can give no memory back. */
const PATIENCE_MS = 20;

/** The first bytes of an input as UTF-8, however it was cut. Unless it is whole, it may end within a row. */
export interface TextHead {
  readonly text: Buffer;
  readonly isWhole: boolean;
  /** What ended it early. A scan that gets that far throws it. */
  readonly failure?: { readonly thrown: unknown };
}

/** Whether the start of an input has its first rows. */
export type HasRows = (text: Buffer) => boolean;

export function hasTwoLines(text: Buffer): boolean {
  return ["\n", "\r"].some((end) => text.indexOf(end) !== text.lastIndexOf(end));
}

/** One input's text, as valid UTF-8, on its way into the pool. One call at a time. */
export interface TextFeed {
  /** Set if tasks can read it themselves. They turn to `fill` for the rest once `readPlain` gives up. */
  readonly file?: PlainFile | undefined;
  /**
   * Never waits long for the caller or a server, so that the target can soon be given back.
   * @param position after the first time, within or just after the text that it last gave
   */
  fill(position: number, target: Extent): Promise<Filled>;
  /** After "late", waits until more has arrived. */
  arrival(): Promise<void>;
  /** After "failure", what was thrown. */
  failure(): unknown;
  close(): Promise<void>;
}

/** Text that is decoded on the calling thread. It holds about one chunk outside the pool. */
export class TextStream {
  readonly #pieces: Pieces;
  readonly #queue = new ByteQueue();
  #wantedBytes = 0;
  #pulling: Promise<void> | undefined;
  #ending: "end" | TextHead["failure"];

  constructor(pieces: Pieces) {
    this.#pieces = pieces;
  }

  /** Uses nothing up. It is longer than `bytes` only where the first rows are. */
  async head(bytes: number, hasRows: HasRows): Promise<TextHead> {
    await this.#pull(bytes + 1);
    const text = Buffer.from(this.#queue.peek(bytes));
    if (this.#queue.length > bytes) {
      return bytes >= LONGEST_HEAD || hasRows(text)
        ? { text, isWhole: false }
        : this.head(2 * bytes, hasRows);
    }
    return this.#ending === "end" ? { text, isWhole: true } : { text, isWhole: false, failure: this.#ending };
  }

  /** @param start the position of its first byte in the input's text */
  feed({ scope, waitForCaller }: OperatorContext, origin: "disk" | "server" | "caller", start = 0): TextFeed {
    const { machine } = scope;
    let [lastPosition, lastLength] = [start, 0];
    return {
      fill: async (position, target) => {
        this.#queue.drop(position - lastPosition);
        lastPosition = position;
        const pulled = this.#pull(target.size);
        await (origin === "disk" ? pulled : withinPatience(pulled));
        scope.signal.throwIfAborted();
        // A file's chunks do not depend on how fast it comes.
        if (origin === "server" && this.#isWanting) return { length: 0, next: "late" };
        const filled = this.#copyTo(machine.bytes(target.address, target.size));
        lastLength = filled.length;
        return filled;
      },
      failure: () => (this.#ending === "end" ? undefined : this.#ending?.thrown),
      arrival: () =>
        origin === "caller" ? waitForCaller(this.#pull(lastLength + 1)) : this.#pull(this.#wantedBytes),
      close: async () => this.close(),
    };
  }

  /** Does not wait, since a pull may be stuck in the caller's code. */
  close(): void {
    this.#ending ??= "end";
    void Promise.allSettled([this.#pieces.return()]);
  }

  #copyTo(target: Uint8Array): Filled {
    const taken = this.#queue.peek(target.length);
    const { length } = taken;
    copyBytes(taken, target);
    if (this.#queue.length > length) return { length, next: "more" };
    if (typeof this.#ending === "object") return { length, next: "failure" };
    return { length, next: this.#ending ?? (length < target.length ? "late" : "more") };
  }

  /** Never rejects. A pull that is under way takes on the new goal. */
  async #pull(bytes: number): Promise<void> {
    this.#wantedBytes = bytes;
    if (this.#isWanting) await (this.#pulling ?? this.#startPulling());
  }

  get #isWanting(): boolean {
    return this.#ending === undefined && this.#queue.length < this.#wantedBytes;
  }

  #startPulling(): Promise<void> {
    const pullAll = async (): Promise<void> => {
      try {
        while (this.#isWanting) {
          const { done, value } = await this.#pieces.next();
          if (done) this.#ending = "end";
          else this.#queue.push(value);
        }
      } catch (thrown) {
        this.#ending = { thrown };
      }
      this.#pulling = undefined;
    };
    this.#pulling = pullAll();
    return this.#pulling;
  }
}

function withinPatience(work: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, PATIENCE_MS);
    void work.then(resolve).finally(() => clearTimeout(timer));
  });
}

/** An open file that begins as UTF-8, which any thread can read. */
export interface PlainFile {
  readonly path: string;
  readonly descriptor: number;
  readonly version: FileVersion;
  readonly markBytes: number;
}

/** Whether the bytes before `end` are those of its version. Where one that has been appended to ends is not decided here. */
function holdsVersion({ path, descriptor, version }: PlainFile, end: number): boolean {
  try {
    const now = fstatSync(descriptor, { bigint: true });
    if (now.ctimeNs === version.changedAt && Number(now.size) === version.size) return true;
    return end < version.size && startIfHeld(descriptor, version, now) !== undefined;
  } catch (cause) {
    throw unreadableFile(path, cause);
  }
}

/** Fills the target with whole characters, from a position in the text. Gives nothing if they are not UTF-8, or the file has changed. */
export function readPlain(
  machine: Machine,
  file: PlainFile,
  position: number,
  target: Extent,
): Filled | undefined {
  const [start, bytes] = [file.markBytes + position, machine.bytes(target.address, target.size)];
  const filled = readInto(file.descriptor, start, bytes, (cause) => unreadableFile(file.path, cause));
  const isEnd = filled < bytes.length;
  const length = isEnd ? filled : wholeCharacters(bytes);
  const isUtf8 = isAscii(bytes.subarray(0, length)) || machine.kernels.isUtf8(target.address, length) !== 0;
  const isSound = isUtf8 && holdsVersion(file, isEnd ? Infinity : start + length);
  return isSound ? { length, next: isEnd ? "end" : "more" } : undefined;
}
