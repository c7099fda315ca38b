// Hashes a join's keys, and measures their ranges. The slices of a join are whole batches, and its arrays have a
// 32-bit item for each of their rows.

import { readColumn } from "../../columns/batch.ts";
import { REF_BYTES, type SliceTable, sliceAt, visitColumn } from "../../columns/selection.ts";
import { widthOf } from "../../columns/types.ts";
import { FLOATING, U64 } from "../../kernels/layout/batch.ts";
import { total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { JoinKeyColumn } from "./shape.ts";

/** Such keys are their own hash, stirred, so rows with equal hashes need no further look. */
export function hashIsExact(keys: readonly JoinKeyColumn[]): boolean {
  const width = total(keys, ({ storage }) => (storage & FLOATING ? 0 : widthOf(storage)) || Infinity);
  return width <= REF_BYTES;
}

export function forEachBatch(
  machine: Machine,
  table: SliceTable,
  items: number,
  visit: (batch: number, rows: number, items: number, firstRef: number) => void,
): void {
  for (let index = 0, at = items; index < table.count; index++) {
    const { batch, end } = sliceAt(machine, table, index);
    visit(batch, end, at, index * 2 ** table.rowBits);
    at += end * REF_BYTES;
  }
}

export function hashKeys(
  machine: Machine,
  keys: readonly JoinKeyColumn[],
  table: SliceTable,
  hashes: number,
): void {
  const { kernels } = machine;
  const packs = hashIsExact(keys);
  kernels.fillBytes(hashes, 0, table.rows * REF_BYTES);
  for (const { column, storage, tree } of keys) {
    if (tree || storage & FLOATING) {
      forEachBatch(machine, table, hashes, (batch, rows, items) => {
        const { offsets, values } = readColumn(machine, batch, column);
        if (tree) kernels.hashNestedKeys(items, tree, offsets, values, rows);
        else kernels.hashFloatKeys(items, values, storage, rows);
      });
    } else {
      visitColumn(machine, table, column, storage);
      kernels.hashColumn(hashes, table.address, table.count, table.sources, widthOf(storage), packs);
    }
  }
  if (packs) kernels.mixPacked(hashes, table.rows);
}

/** Sets the item of each row with a null key to 0, which keeps it from ever being paired. */
export function clearNullKeys(
  machine: Machine,
  keys: readonly JoinKeyColumn[],
  table: SliceTable,
  items: number,
): void {
  forEachBatch(machine, table, items, (batch, rows, at) => {
    for (const { column } of keys) {
      const { validity } = readColumn(machine, batch, column);
      if (validity) machine.kernels.clearNullRows(at, validity, rows);
    }
  });
}

/** The least and the greatest value of an integer key, as ordered words. With no values, the least is greater. */
interface KeyRange {
  readonly least: bigint;
  readonly greatest: bigint;
}

export const KEY_RANGE_BYTES = 2 * BigUint64Array.BYTES_PER_ELEMENT;
const LAST_WORD = 2n ** 64n - 1n;

export function isIntegerKey({ storage }: JoinKeyColumn): boolean {
  return !(storage & FLOATING) && widthOf(storage) > 0 && widthOf(storage) <= widthOf(U64);
}

/** The ranges of one side's keys. They lie in the pool, where tasks widen them as its rows come. */
export class KeyRanges {
  readonly address: number;
  readonly #keys: readonly JoinKeyColumn[];
  readonly #words: BigUint64Array;

  constructor(machine: Machine, keys: readonly JoinKeyColumn[], address: number) {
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
