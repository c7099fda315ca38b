import {
  BATCH_BYTES,
  BATCH_COLUMN_COUNT,
  BATCH_COLUMNS,
  BATCH_ROWS,
  COLUMN_OFFSETS,
  COLUMN_SIZE,
  COLUMN_VALIDITY,
  COLUMN_VALUES,
} from "../kernels/layout/batch.ts";
import type { Block } from "../memory/block.ts";
import type { Machine } from "../runtime/machine.ts";

/**
 * Rows in Arrow's columnar layout, behind a header at the start of their block. Jobs know a batch by its
 * address alone. Kernels rely on three rules that every maker of batches keeps:
 *
 * - the value of a null is zero, or the empty string;
 * - a string column's first offset is 0;
 * - every buffer is aligned to its values' width, up to 8 bytes.
 */
export interface Batch {
  readonly block: Block;
  /** Never 0. */
  readonly rows: number;
  /** From a scan of several files: the number of the one that its rows are of. */
  readonly input?: number;
}

/** The addresses of a column's buffers. `validity` is 0 without nulls, and `offsets` 0 but for strings. */
export interface ColumnBuffers {
  readonly validity: number;
  readonly offsets: number;
  readonly values: number;
}

/** The header's size is also the position of the entry for column number `columnCount`. */
export function headerBytes(columnCount: number): number {
  return BATCH_COLUMNS + columnCount * COLUMN_SIZE;
}

export function rowsOf(machine: Machine, batch: number): number {
  return machine.getU32(batch + BATCH_ROWS);
}

/** The size of a batch whose columns lie elsewhere, so that it cannot be copied as it is. Their positions may wrap around. */
export const SCATTERED_BATCH = 2 ** 32 - 1;

/** How much of its block the batch uses. */
export function bytesOf(machine: Machine, batch: number): number {
  return machine.getU32(batch + BATCH_BYTES);
}

export function readColumn(machine: Machine, batch: number, column: number): ColumnBuffers {
  const entry = batch + headerBytes(column);
  const validity = machine.getU32(entry + COLUMN_VALIDITY);
  const offsets = machine.getU32(entry + COLUMN_OFFSETS);
  return {
    validity: validity && (batch + validity) >>> 0,
    offsets: offsets && (batch + offsets) >>> 0,
    values: (batch + machine.getU32(entry + COLUMN_VALUES)) >>> 0,
  };
}

export function writeColumn(machine: Machine, batch: number, column: number, buffers: ColumnBuffers): void {
  const entry = batch + headerBytes(column);
  machine.setU32(entry + COLUMN_VALIDITY, buffers.validity && buffers.validity - batch);
  machine.setU32(entry + COLUMN_OFFSETS, buffers.offsets && buffers.offsets - batch);
  machine.setU32(entry + COLUMN_VALUES, buffers.values - batch);
}

export function writeHeader(
  machine: Machine,
  batch: number,
  header: { rows: number; columnCount: number; bytes: number },
): void {
  machine.setU32(batch + BATCH_ROWS, header.rows);
  machine.setU32(batch + BATCH_COLUMN_COUNT, header.columnCount);
  machine.setU32(batch + BATCH_BYTES, header.bytes);
}

/** The offset of the string in `row`; with the row count, the length of all the strings. */
export function offsetAt(machine: Machine, offsets: number, row: number): number {
  return machine.getU32(offsets + 4 * row);
}
