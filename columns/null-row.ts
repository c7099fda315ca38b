import { BYTES } from "../kernels/layout/storage.ts";
import { VECTOR_BYTES } from "../memory/arena.ts";
import type { Extent } from "../memory/free-list.ts";
import type { Machine } from "../runtime/machine.ts";
import { BatchBuilder } from "./batch-builder.ts";
import type { Storage } from "./storage.ts";

/** Writes a batch of one row, whose values are zeros or empty. The block has `batchBytesFor(storages, 1)`. */
export function writeNullRow(
  machine: Machine,
  block: Extent,
  storages: readonly Storage[],
  isNull: (column: number) => boolean = () => true,
): void {
  machine.kernels.fillBytes(block.address, 0, block.size);
  const builder = new BatchBuilder(machine, block, storages.length);
  for (const [column, storage] of storages.entries()) {
    const validity = isNull(column) ? builder.take(1) : 0;
    const offsets = storage === BYTES ? builder.take(VECTOR_BYTES) : 0;
    builder.setColumn(column, { validity, offsets, values: builder.take(VECTOR_BYTES) });
  }
  builder.finish(1);
}
