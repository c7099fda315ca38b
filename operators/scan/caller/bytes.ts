import { isAnyArrayBuffer } from "node:util/types";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { MiB } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { unlessAborted } from "../../../runtime/unless-aborted.ts";
import type { InputKind } from "./input.ts";
import { openCallerInput } from "./input.ts";
import type { CallerItems, Sequence } from "./items.ts";
import { isSequence } from "./items.ts";

export function asBytes(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return isAnyArrayBuffer(value) ? new Uint8Array(value) : undefined;
}

/** The caller's chunks as one run of bytes. A chunk is used up before the next is asked for, so it may be reused. */
export class CallerBytes {
  readonly #items: CallerItems;
  #chunk: Uint8Array = new Uint8Array(0);

  constructor(items: CallerItems) {
    this.#items = items;
  }

  /** Whether `take` has anything to give. */
  get hasBytes(): boolean {
    return this.#chunk.length > 0;
  }

  /** Waits until there is something to take. False at the end. */
  async more(): Promise<boolean> {
    while (!this.hasBytes) {
      const { done, value } = await this.#items.next();
      if (done) return false;
      const chunk = asBytes(value);
      if (chunk === undefined) {
        throw new SpillwayError(
          "INVALID_QUERY",
          `With a format, engine.from takes chunks of bytes, such as Buffers, and was given a chunk of type ${typeof value}.`,
        );
      }
      this.#chunk = chunk;
    }
    return true;
  }

  /** A view of up to `most` bytes, good until the next `more`. */
  take(most: number): Uint8Array {
    const taken = this.#chunk.subarray(0, most);
    this.#chunk = this.#chunk.subarray(taken.length);
    return taken;
  }

  /** A copy of the next `length` bytes; of fewer at the end. */
  async read(length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(length);
    let filled = 0;
    while (filled < length && (await this.more())) {
      const taken = this.take(length - filled);
      bytes.set(taken, filled);
      filled += taken.length;
    }
    return bytes.subarray(0, filled);
  }
}

export function toChunks(data: unknown): Sequence {
  const bytes = asBytes(data);
  if (bytes) return [bytes];
  if (isSequence(data)) return data;
  throw new SpillwayError(
    "INVALID_QUERY",
    "With a binary format, engine.from takes bytes; an array, iterable, async iterable or stream of " +
      "chunks of bytes; or a function that returns any of these.",
  );
}

const CHUNKS: InputKind<undefined> = { toSequence: toChunks, readStart: async () => undefined };

/** All the bytes of what was handed to `engine.from`, which this uses up. */
export async function* callerChunks(scope: TaskScope, data: unknown): AsyncGenerator<Uint8Array> {
  const bytes = new CallerBytes((await openCallerInput(scope, data, CHUNKS)).claim(scope));
  while (await unlessAborted(scope.signal, bytes.more())) yield bytes.take(MiB);
}
