import { pieceSize } from "../memory/arena.ts";
import type { Machine } from "../runtime/machine.ts";
import { bytesOf, headerBytes, offsetAt, readColumn, writeColumn, writeHeader } from "./batch.ts";
import { bitmapBytes, OFFSET_BYTES } from "./batch-size.ts";
import type { Storage } from "./storage.ts";
import { widthOf } from "./storage.ts";

const BUFFERS = ["validity", "offsets", "values"] as const;

/** Closes the gaps around the first `rows` rows of some columns, since a batch is kept and spilled by its bytes. */
export function packColumns(
  machine: Machine,
  batch: number,
  storages: readonly Storage[],
  columns: readonly number[],
  rows: number,
): void {
  const entries = columns.map((column) => ({ ...readColumn(machine, batch, column) }));
  const buffers = entries.flatMap((entry, index) => {
    const width = widthOf(storages[columns[index]]);
    const values = width > 0 ? rows * width : offsetAt(machine, entry.offsets, rows);
    const sizes = { validity: bitmapBytes(rows), offsets: (rows + 1) * OFFSET_BYTES, values };
    return BUFFERS.filter((name) => entry[name] !== 0).map((name) => ({ entry, name, bytes: sizes[name] }));
  });
  buffers.sort((a, b) => a.entry[a.name] - b.entry[b.name] || a.bytes - b.bytes);
  let end = batch + headerBytes(storages.length);
  for (const { entry, name, bytes } of buffers) {
    const to = Math.min(batch + pieceSize(end - batch), entry[name]);
    if (to < entry[name]) machine.kernels.copyBytes(to, entry[name], bytes);
    entry[name] = to;
    end = Math.max(end, to + bytes);
  }
  for (const [index, column] of columns.entries()) writeColumn(machine, batch, column, entries[index]);
  const bytes = Math.min(pieceSize(end - batch), bytesOf(machine, batch));
  writeHeader(machine, batch, { rows, columnCount: storages.length, bytes });
}
