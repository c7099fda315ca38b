// Arithmetic on sizes in bytes, and the arena that cuts a block into pieces.

import { SpillwayError } from "../errors/spillway-error.ts";
import type { Extent } from "./free-list.ts";

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

/** Blocks start on a cache line and are whole lines long, so two threads never write to one line. */
export const BLOCK_ALIGNMENT = 64;

/** Arithmetic, since bitwise operators would turn addresses above 2 GiB negative. */
export function alignUp(bytes: number, alignment: number): number {
  return Math.ceil(bytes / alignment) * alignment;
}

/** What a request for `bytes` takes out of a reservation. A minimum is a sum of these. */
export function blockSize(bytes: number): number {
  return alignUp(Math.max(bytes, 1), BLOCK_ALIGNMENT);
}

export function clamp(value: number, lowest: number, highest: number): number {
  return Math.max(lowest, Math.min(value, highest));
}

export function total<Item>(items: Iterable<Item>, measure: (item: Item) => number): number {
  let sum = 0;
  // With so many kinds of callers, an iterator would cost an object for each item.
  if (Array.isArray(items)) for (let index = 0; index < items.length; index++) sum += measure(items[index]);
  else for (const item of items) sum += measure(item);
  return sum;
}

export const VECTOR_BYTES = 16;

/** What `Arena.take` uses up for a piece of `bytes`. */
export function pieceSize(bytes: number): number {
  return alignUp(bytes, VECTOR_BYTES);
}

/** What a piece takes for `count` items, with room for a kernel to store a vector over the last. */
export function arrayBytes(count: number, itemBytes: number): number {
  return pieceSize(count * itemBytes) + VECTOR_BYTES;
}

/** Cuts a block into pieces, in order. This is how a job lays out the scratch that it was given. */
export class Arena {
  #next: number;
  readonly #end: number;

  constructor({ address, size }: Extent) {
    this.#next = address;
    this.#end = address + size;
  }

  /** Where the next piece starts. */
  get next(): number {
    return this.#next;
  }

  get room(): number {
    return this.#end - this.#next;
  }

  /** What has not been taken. */
  get rest(): Extent {
    return { address: this.next, size: this.room };
  }

  take(bytes: number): number {
    const address = this.#next;
    this.#next += pieceSize(bytes);
    if (this.#next > this.#end) throw new SpillwayError("INTERNAL", "A job was given too small a block.");
    return address;
  }
}
