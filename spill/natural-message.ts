import { bytesOf, offsetAt, readColumn, rowsOf } from "../columns/batch.ts";
import { bitmapBytes, OFFSET_BYTES } from "../columns/batch-size.ts";
import { type Storage, widthOf } from "../columns/storage.ts";
import { NO_BUFFER } from "../formats/arrow/locate-arrays.ts";
import type { BatchMessage, FieldNode, Span } from "../formats/arrow/message.ts";
import { BYTES } from "../kernels/layout/storage.ts";
import type { Machine } from "../runtime/machine.ts";

/** Describes a pool batch as a record batch whose body starts at `body`, at or before its first buffer. */
export function describeBatch(
  machine: Machine,
  storages: readonly Storage[],
  batch: number,
  body: number,
): BatchMessage {
  const rows = rowsOf(machine, batch);
  const nodes: FieldNode[] = [];
  const buffers: Span[] = [];
  for (let column = 0; column < storages.length; column++) {
    const { validity, offsets, values } = readColumn(machine, batch, column);
    const isString = storages[column] === BYTES;
    nodes.push({ rows, nullCount: validity && rows - machine.kernels.countSetBits(validity, rows) });
    buffers.push(validity ? { offset: validity - body, length: bitmapBytes(rows) } : NO_BUFFER);
    if (isString) buffers.push({ offset: offsets - body, length: (rows + 1) * OFFSET_BYTES });
    const length = isString ? offsetAt(machine, offsets, rows) : rows * widthOf(storages[column]);
    buffers.push({ offset: values - body, length });
  }
  return { kind: "batch", rows, nodes, buffers, bodyBytes: batch + bytesOf(machine, batch) - body };
}
