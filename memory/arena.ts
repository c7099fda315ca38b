import { SpillwayError } from "../errors/spillway-error.ts";
import type { Extent } from "./free-list.ts";
import { alignUp } from "./sizes.ts";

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
