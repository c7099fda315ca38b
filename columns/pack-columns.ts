import { COLUMN_OFFSETS, COLUMN_VALIDITY, COLUMN_VALUES } from "../kernels/layout/batch.ts";
import { pieceSize } from "../memory/arena.ts";
import type { Machine } from "../runtime/machine.ts";
import { bytesOf, headerBytes, offsetAt, writeHeader } from "./batch.ts";
import { bitmapBytes, OFFSET_BYTES } from "./batch-size.ts";
import type { Storage } from "./storage.ts";
import { widthOf } from "./storage.ts";

/** Closes the gaps around the first `rows` rows of some columns, since a batch is kept and spilled by its bytes. */
export function packColumns(
  machine: Machine,
  batch: number,
  storages: readonly Storage[],
  columns: readonly number[],
  rows: number,
): void {
  const buffers: { entry: number; position: number; bytes: number }[] = [];
  const note = (entry: number, bytes: number): number => {
    const position = machine.getU32(entry);
    if (position !== 0) buffers.push({ entry, position, bytes });
    return position;
  };
  for (let index = 0; index < columns.length; index++) {
    const entry = batch + headerBytes(columns[index]);
    const width = widthOf(storages[columns[index]]);
    note(entry + COLUMN_VALIDITY, bitmapBytes(rows));
    const offsets = width > 0 ? 0 : batch + note(entry + COLUMN_OFFSETS, (rows + 1) * OFFSET_BYTES);
    note(entry + COLUMN_VALUES, width > 0 ? rows * width : offsetAt(machine, offsets, rows));
  }
  buffers.sort(byPosition);
  let end = headerBytes(storages.length);
  for (let index = 0; index < buffers.length; index++) {
    const { entry, position, bytes } = buffers[index];
    const to = Math.min(pieceSize(end), position);
    if (to < position) machine.kernels.copyBytes(batch + to, batch + position, bytes);
    machine.setU32(entry, to);
    end = Math.max(end, to + bytes);
  }
  writeHeader(machine, batch, {
    rows,
    columnCount: storages.length,
    bytes: Math.min(pieceSize(end), bytesOf(machine, batch)),
  });
}

function byPosition(a: { position: number }, b: { position: number }): number {
  return a.position - b.position;
}
