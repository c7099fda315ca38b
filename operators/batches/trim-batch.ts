import { bytesOf, offsetAt, readColumn, writeColumn, writeHeader } from "../../columns/batch.ts";
import { OFFSET_BYTES } from "../../columns/batch-size.ts";
import type { Storage } from "../../columns/storage.ts";
import { widthOf } from "../../columns/storage.ts";
import type { Machine } from "../../runtime/machine.ts";

/** Narrows a batch, in place, to `rows` rows from `start` on. */
export function trimBatch(
  machine: Machine,
  address: number,
  storages: readonly Storage[],
  start: number,
  rows: number,
): void {
  for (const [column, storage] of start > 0 ? storages.entries() : []) {
    const { validity, offsets, values } = readColumn(machine, address, column);
    const skippedBytes = offsets ? offsetAt(machine, offsets, start) : start * widthOf(storage);
    if (validity) machine.kernels.copyBits(validity, validity, start, rows);
    if (offsets) machine.kernels.rebaseOffsets(offsets, offsets + start * OFFSET_BYTES, rows);
    writeColumn(machine, address, column, { validity, offsets, values: values + skippedBytes });
  }
  writeHeader(machine, address, { rows, columnCount: storages.length, bytes: bytesOf(machine, address) });
}
