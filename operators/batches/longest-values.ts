import { readColumn } from "../../columns/batch.ts";
import type { Storage } from "../../columns/storage.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import type { Machine } from "../../runtime/machine.ts";

/** Raises each column's entry in `longest` to the length of its longest value. Says whether any rose. */
export function noteLongestValues(
  machine: Machine,
  batch: number,
  rows: number,
  storages: readonly Storage[],
  longest: number[],
): boolean {
  let hasRisen = false;
  for (const [column, storage] of storages.entries()) {
    if (storage !== BYTES) continue;
    const length = machine.kernels.longestValue(readColumn(machine, batch, column).offsets, rows);
    hasRisen ||= length > longest[column];
    longest[column] = Math.max(longest[column], length);
  }
  return hasRisen;
}
