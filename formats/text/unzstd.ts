import { formatBytes } from "../../errors/messages.ts";
import { ENDED, PAUSED, STREAM_SLACK } from "../../kernels/layout/stream.ts";
import { Arena } from "../../memory/arena.ts";
import { poolExtent, retireMemory } from "../../memory/shared-memory.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { borrowMachine } from "../../runtime/planning-memory.ts";
import { decodePiece, reachOf, startDecoder, ZSTD } from "../codecs/decoders.ts";
import { UndecodableText } from "./errors.ts";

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
