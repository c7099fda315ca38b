// Turns an input's bytes into text, a piece at a time: unpacks gzip or zstd, and then decodes.

import { formatBytes, messageOf } from "../../errors/messages.ts";
import { ENDED, PAUSED, STREAM_SLACK } from "../../kernels/layout/codecs.ts";
import { poolExtent, retireMemory } from "../../memory/shared-memory.ts";
import { Arena, KiB, MiB } from "../../memory/sizes.ts";
import { borrowMachine } from "../../runtime/machine.ts";
import { decodePiece, reachOf, startDecoder, ZSTD } from "../codecs/decoders.ts";
import { zlib } from "../codecs/zlib.ts";
import { UndecodableText } from "./bad-rows.ts";
import { encodingOf, MARK_BYTES, type TextEncoding, toUtf8 } from "./decode.ts";

/** What RFC 8878 asks every decoder to take, and what level 19 uses. It lies beside the pool, as a file's head is read first. */
const LARGEST_WINDOW = 8 * MiB;
/** The window is moved back to the start of its room after this much output. */
const SLIDE_BYTES = 2 * MiB;
const OUTPUT_BYTES = 256 * KiB;
const MEMORY_BYTES = LARGEST_WINDOW + SLIDE_BYTES + MiB;

/** A frame, or a skippable one, as pzstd begins with. */
export function isZstd(start: Buffer): boolean {
  return /^(?:28b52ffd|5.2a4d18)/.test(start.toString("hex", 0, 4));
}

/** Unpacks frames that are cut anywhere. Only the pages that their window needs are touched. */
export class Unzstd {
  readonly #machine = borrowMachine(MEMORY_BYTES);
  readonly #state: number;
  readonly #input: number;
  readonly #history: number;
  #inputBytes = 0;
  #historyBytes = 0;

  constructor() {
    const arena = new Arena(poolExtent(MEMORY_BYTES));
    this.#state = arena.take(ZSTD.stateBytes);
    this.#input = arena.take(ZSTD.inputBytes + STREAM_SLACK);
    this.#history = arena.next;
    startDecoder(this.#machine, this.#state);
  }

  /** Each piece is good until the next is asked for. Without bytes, the input has ended. */
  *push(bytes?: Buffer): Generator<Buffer> {
    const machine = this.#machine;
    for (let at = 0; ; ) {
      const more = bytes?.subarray(at, at + ZSTD.inputBytes - this.#inputBytes) ?? [];
      machine.bytes(this.#input + this.#inputBytes, more.length).set(more);
      at += more.length;
      const input = { address: this.#input, size: this.#inputBytes + more.length };
      const room = { address: this.#history + this.#historyBytes, size: OUTPUT_BYTES };
      const piece = { input, isLast: !bytes, history: this.#history, room, pendingBytes: MEMORY_BYTES };
      const { status, read, written } = decodePiece(machine, ZSTD, this.#state, piece);
      const window = reachOf(machine, ZSTD, this.#state);
      if (window > LARGEST_WINDOW) {
        throw new UndecodableText(
          `its zstd data needs a window of ${formatBytes(window)}, and ${formatBytes(LARGEST_WINDOW)} is the most. Unpack it, or pack it without --long and --ultra.`,
        );
      }
      if (written > 0) yield Buffer.from(machine.view.buffer, room.address, written);
      const isStuck = status === PAUSED && read + written === 0;
      if (status > ENDED || (isStuck && !bytes))
        throw new UndecodableText(
          "its zstd data is damaged or cut short, or needs a dictionary. Check that it is whole.",
        );
      this.#inputBytes = this.#keepLast(input.address, input.size, input.size - read);
      this.#historyBytes += written;
      if (this.#historyBytes > window + Math.min(window, SLIDE_BYTES))
        this.#historyBytes = this.#keepLast(this.#history, this.#historyBytes, window);
      if (status === ENDED || (isStuck && at === bytes?.length)) return;
    }
  }

  close(): void {
    retireMemory(this.#machine.memory);
  }

  #keepLast(address: number, size: number, kept: number): number {
    if (kept < size) this.#machine.bytes(address, size).copyWithin(0, size - kept);
    return kept;
  }
}

/** Bytes that are cut anywhere. A piece is good until the next is asked for. */
export type Pieces = AsyncGenerator<Buffer, void>;

export const PIECE_BYTES = 256 * KiB;

function isGzip(start: Buffer): boolean {
  return start[0] === 0x1f && start[1] === 0x8b;
}

export function isPacked(start: Buffer): boolean {
  return isGzip(start) || isZstd(start);
}

/** Takes the first pieces, as many as show a mark. */
async function firstBytes(pieces: Pieces): Promise<Buffer> {
  let start = Buffer.alloc(0);
  while (start.length < MARK_BYTES) {
    const { done, value } = await pieces.next();
    if (done) break;
    start = Buffer.concat([start, value]);
  }
  return start;
}

async function* joined(start: Buffer, rest: Pieces): Pieces {
  try {
    yield start;
    yield* rest;
  } finally {
    await rest.return();
  }
}

async function* gunzip(pieces: Pieces): Pieces {
  let endOfData = 0;
  async function* measured(): Pieces {
    let position = 0;
    for await (const piece of pieces) {
      const last = piece.findLastIndex((byte) => byte !== 0);
      if (last >= 0) endOfData = position + last + 1;
      position += piece.length;
      // The stream reads ahead.
      yield Buffer.from(piece);
    }
  }
  const source = process.getBuiltinModule("node:stream").Readable.from(measured(), { objectMode: false });
  const inflater = zlib().createGunzip({ chunkSize: PIECE_BYTES });
  source.on("error", (error) => inflater.destroy(error));
  try {
    yield* source.pipe(inflater);
    // zlib stops in silence at a zero after a member, as if all the rest were padding.
    await source.unpipe(inflater).forEach(() => {});
    if (endOfData > inflater.bytesWritten) throw new Error("more data follows its padding");
  } catch (thrown) {
    if (source.errored) throw thrown;
    throw new UndecodableText(
      `its gzip data is damaged or cut short (${messageOf(thrown)}). Check that it is whole.`,
    );
  } finally {
    source.destroy();
  }
}

async function* unzstd(pieces: Pieces): Pieces {
  const decoder = new Unzstd();
  try {
    for await (const piece of pieces) yield* decoder.push(piece);
    yield* decoder.push();
  } finally {
    decoder.close();
  }
}

/** A whole input as valid UTF-8 with no byte-order mark. `given` is asked once the first bytes have come. */
export async function* decodeText(pieces: Pieces, given: () => TextEncoding | undefined): Pieces {
  const first = await firstBytes(pieces);
  const rest = isPacked(first) ? (isGzip(first) ? gunzip : unzstd)(joined(first, pieces)) : pieces;
  const start = rest === pieces ? first : await firstBytes(rest);
  const { encoding, markBytes, problem } = encodingOf(start, given());
  if (problem) throw new UndecodableText(problem);
  yield* toUtf8(joined(start.subarray(markBytes), rest), encoding, given());
}
