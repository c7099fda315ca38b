// Batches: their header, their sizes, and the ways to build one. A null's value is always zero or empty, so that
// hashing, comparing and adding need not look at validity.

import {
  BATCH_BYTES,
  BATCH_COLUMN_COUNT,
  BATCH_COLUMNS,
  BATCH_ROWS,
  BYTES,
  COLUMN_OFFSETS,
  COLUMN_SIZE,
  COLUMN_VALIDITY,
  COLUMN_VALUES,
  SPAN_SIZE,
  WRITE_SLACK,
} from "../kernels/layout/batch.ts";
import type { Block, Extent } from "../memory/free-list.ts";
import { Arena, pieceSize, total, VECTOR_BYTES } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import type { Dictionary } from "./dictionary.ts";
import { type Storage, widthOf } from "./types.ts";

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

export const OFFSET_BYTES = 4;
/** The most that a column loses to its last offset and to the padding of its three buffers. */
const COLUMN_PADDING = 3 * VECTOR_BYTES + OFFSET_BYTES;
/** Narrower rows count as this wide, which keeps the operators' scratch for a batch near the batch's size. */
const LEAST_ROW_BYTES = 32;

export function bitmapBytes(rows: number): number {
  return Math.ceil(rows / 8);
}

/** What a row takes besides the bytes of its strings. Validity bits make it a fraction. */
export function fixedRowBytes(storages: readonly Storage[]): number {
  let bytes = storages.length / 8;
  for (let column = 0; column < storages.length; column++) bytes += widthOf(storages[column]) || OFFSET_BYTES;
  return bytes;
}

/** A block of this size holds any batch of `rows` rows whose strings are `stringBytes` long in all. */
export function batchBytesFor(storages: readonly Storage[], rows: number, stringBytes = 0): number {
  const overhead = pieceSize(headerBytes(storages.length)) + storages.length * COLUMN_PADDING + WRITE_SLACK;
  return overhead + Math.ceil(rows * fixedRowBytes(storages)) + stringBytes;
}

/** No operator hands on a longer batch, so the next one can size its minimum by this. */
export function maxBatchRows(storages: readonly Storage[], batchBytes: number): number {
  return Math.max(Math.floor(batchBytes / Math.max(fixedRowBytes(storages), LEAST_ROW_BYTES)), 1);
}

/**
 * Lays a batch out in a block. Fill buffers in address order, since a kernel may write past their end.
 * Strings are written first, at `next`, and taken afterwards.
 */
export class BatchBuilder extends Arena {
  readonly batch: number;
  readonly #machine: Machine;
  readonly #columnCount: number;

  constructor(machine: Machine, { address, size }: Extent, columnCount: number) {
    super({ address, size: size - WRITE_SLACK });
    this.batch = address;
    this.#machine = machine;
    this.#columnCount = columnCount;
    this.take(headerBytes(columnCount));
  }

  setColumn(column: number, buffers: ColumnBuffers): void {
    writeColumn(this.#machine, this.batch, column, buffers);
  }

  finish(rows: number): void {
    writeHeader(this.#machine, this.batch, {
      rows,
      columnCount: this.#columnCount,
      bytes: this.next - this.batch,
    });
  }
}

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

/** Where one column's values wait until a batch is made of them. See kernels/layout/batch.ts. */
export interface ColumnCells {
  readonly storage: Storage;
  readonly validity: number;
  readonly values: number;
}

export function cellWidth(storage: Storage): number {
  return widthOf(storage) || SPAN_SIZE;
}

export function cellBytesFor(storages: readonly Storage[], rows: number): number {
  return total(storages, (storage) => pieceSize(bitmapBytes(rows)) + pieceSize(rows * cellWidth(storage)));
}

/** Lays out cells for `rows` rows, all of them null. */
export function emptyCells(
  machine: Machine,
  extent: Extent,
  storages: readonly Storage[],
  rows: number,
): ColumnCells[] {
  const arena = new Arena(extent);
  machine.kernels.fillBytes(extent.address, 0, cellBytesFor(storages, rows));
  return storages.map((storage) => ({
    storage,
    validity: arena.take(bitmapBytes(rows)),
    values: arena.take(rows * cellWidth(storage)),
  }));
}

/** Makes a batch of the first `rows` cells, in a block of `batchBytesFor` them. */
export function batchFromCells(
  machine: Machine,
  cells: readonly ColumnCells[],
  rows: number,
  block: Extent,
): void {
  const { kernels } = machine;
  const builder = new BatchBuilder(machine, block, cells.length);
  const copy = (from: number, bytes: number): number => {
    const to = builder.take(bytes);
    kernels.copyBytes(to, from, bytes);
    return to;
  };
  for (const [column, { storage, ...cell }] of cells.entries()) {
    const hasNulls = kernels.countSetBits(cell.validity, rows) < rows;
    const validity = hasNulls ? copy(cell.validity, bitmapBytes(rows)) : 0;
    const width = widthOf(storage);
    const offsets = width > 0 ? 0 : builder.take((rows + 1) * OFFSET_BYTES);
    const values =
      width > 0
        ? copy(cell.values, rows * width)
        : builder.take(kernels.joinSpans(offsets, builder.next, cell.values, rows));
    builder.setColumn(column, { validity, offsets, values });
  }
  builder.finish(rows);
}

/** The size of block that `writeDictionary` needs. */
export function dictionaryBatchBytes({ entries }: Dictionary): number {
  return batchBytesFor(
    [BYTES],
    entries.length,
    total(entries, (entry) => entry.length),
  );
}

/** Writes the entries as a batch of one string column, for kernels to read. */
export function writeDictionary(machine: Machine, { entries }: Dictionary, block: Extent): void {
  const builder = new BatchBuilder(machine, block, 1);
  const offsets = builder.take((entries.length + 1) * OFFSET_BYTES);
  const values = builder.next;
  let length = 0;
  machine.setU32(offsets, 0);
  for (const [code, entry] of entries.entries()) {
    machine.bytes(values + length, entry.length).set(entry);
    length += entry.length;
    machine.setU32(offsets + (code + 1) * OFFSET_BYTES, length);
  }
  builder.take(length);
  builder.setColumn(0, { validity: 0, offsets, values });
  builder.finish(entries.length);
}
