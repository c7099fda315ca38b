import { type ColumnBuffers, offsetAt } from "../../columns/batch.ts";
import type { BatchBuilder } from "../../columns/batch-builder.ts";
import { bitmapBytes, OFFSET_BYTES } from "../../columns/batch-size.ts";
import { type Storage, widthOf } from "../../columns/storage.ts";
import { total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { importFixed, importStrings, type Piece } from "./import-values.ts";

function mayHoldNulls({ array: { nullCount, format } }: Piece): boolean {
  return nullCount > 0 || format.kind === "indices" || format.kind === "null";
}

/** Reads, checks and converts the pieces, one after another, into the next column of a batch. */
export function importColumn(
  machine: Machine,
  builder: BatchBuilder,
  storage: Storage,
  pieces: readonly Piece[],
): ColumnBuffers {
  const rows = total(pieces, (piece) => piece.rows);
  const width = widthOf(storage);
  // Appending to a bitmap writes a byte too far.
  const validity = pieces.some(mayHoldNulls) ? builder.take(bitmapBytes(rows) + 1) : 0;
  const offsets = width === 0 ? builder.take((rows + 1) * OFFSET_BYTES) : 0;
  const { address: values, size: room } = builder.rest;
  if (offsets) machine.setU32(offsets, 0);
  else builder.take(rows * width);

  let row = 0;
  for (const piece of pieces) {
    const bits = offsets
      ? importStrings(machine, piece, { offsets: offsets + row * OFFSET_BYTES, values, room })
      : importFixed(machine, piece, values + row * width, width);
    if (validity) machine.kernels.appendValidity(validity, row, bits, piece.rows);
    row += piece.rows;
  }
  if (offsets) builder.take(offsetAt(machine, offsets, row));
  const hasNulls = validity !== 0 && machine.kernels.countSetBits(validity, row) < row;
  return { validity: hasNulls ? validity : 0, offsets, values };
}
