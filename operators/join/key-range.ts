import { widthOf } from "../../columns/storage.ts";
import { FLOATING, U64 } from "../../kernels/layout/storage.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { JoinKey } from "./shape.ts";

/** The least and the greatest value of an integer key, as ordered words. With no values, the least is greater. */
export interface KeyRange {
  readonly least: bigint;
  readonly greatest: bigint;
}

export const KEY_RANGE_BYTES = 2 * BigUint64Array.BYTES_PER_ELEMENT;
const LAST_WORD = 2n ** 64n - 1n;

export function isIntegerKey({ storage }: JoinKey): boolean {
  return !(storage & FLOATING) && widthOf(storage) > 0 && widthOf(storage) <= widthOf(U64);
}

/** The ranges of one side's keys. They lie in the pool, where tasks widen them as its rows come. */
export class KeyRanges {
  readonly address: number;
  readonly #keys: readonly JoinKey[];
  readonly #words: BigUint64Array;

  constructor(machine: Machine, keys: readonly JoinKey[], address: number) {
    this.address = address;
    this.#keys = keys;
    this.#words = new BigUint64Array(machine.view.buffer, address, 2 * keys.length);
    this.#setAll(LAST_WORD, 0n);
  }

  of(key: number): KeyRange | undefined {
    const [least, greatest] = [this.#words[2 * key], this.#words[2 * key + 1]];
    return isIntegerKey(this.#keys[key]) ? { least, greatest } : undefined;
  }

  /** For a side whose keys are not measured. */
  allowAny(): void {
    this.#setAll(0n, LAST_WORD);
  }

  #setAll(least: bigint, greatest: bigint): void {
    for (const key of this.#keys.keys()) this.#words.set([least, greatest], 2 * key);
  }
}
