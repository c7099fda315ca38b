import type { Batch } from "../../columns/batch.ts";
import { readColumn } from "../../columns/batch.ts";
import { REF_BYTES } from "../../columns/slices.ts";
import { widthOf } from "../../columns/storage.ts";
import { DENSE_WORD_KEYS, DENSE_WORD_SIZE } from "../../kernels/layout/join.ts";
import { FLOATING, U64 } from "../../kernels/layout/storage.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { JoinKey } from "./shape.ts";

/** Kernels take a key's distance from the least as 32 bits. */
const MOST_KEYS = 2n ** 31n;
const WORD_BYTES = widthOf(U64);

/** The least and the greatest value of a join's one integer key, as ordered words. */
export interface KeyRange {
  readonly least: bigint;
  readonly greatest: bigint;
}

/** The range of no rows, if the keys are such as can have a dense index. */
export function emptyRange(keys: readonly JoinKey[]): KeyRange | undefined {
  if (keys.length !== 1 || keys[0].storage & FLOATING) return undefined;
  const width = widthOf(keys[0].storage);
  return width > 0 && width <= WORD_BYTES ? { least: 2n ** 64n - 1n, greatest: 0n } : undefined;
}

/** Gives nothing once the keys are too far apart. It overwrites two words at `spare`. */
export function widenRange(
  machine: Machine,
  { least, greatest }: KeyRange,
  { column, storage }: JoinKey,
  { block, rows }: Batch,
  spare: number,
): KeyRange | undefined {
  const { validity, values } = readColumn(machine, block.address, column);
  machine.kernels.measureKeyRange(spare, values, storage, validity, rows);
  const [low, high] = [0, WORD_BYTES].map((offset) => machine.view.getBigUint64(spare + offset, true));
  const range = { least: low < least ? low : least, greatest: high > greatest ? high : greatest };
  return range.greatest - range.least < MOST_KEYS ? range : undefined;
}

/** With a bit to spare at the end, which stands for every key outside the range. */
export function denseWords({ least, greatest }: KeyRange): number {
  return Math.ceil((Math.max(Number(greatest - least), 0) + 2) / DENSE_WORD_KEYS);
}

export function denseIndexBytes(range: KeyRange | undefined, rows: number): number {
  return range ? denseWords(range) * DENSE_WORD_SIZE + rows * REF_BYTES : Infinity;
}
