// Fills a batch's columns from their cursors: one of fixed width for the rows that are picked, and those of strings
// side by side until one is out of room.

import {
  type BatchBuilder,
  bitmapBytes,
  type ColumnBuffers,
  OFFSET_BYTES,
  offsetAt,
} from "../../columns/batch.ts";
import { type Picks, REF_BYTES } from "../../columns/selection.ts";
import { widthOf } from "../../columns/types.ts";
import { WRITE_SLACK } from "../../kernels/layout/batch.ts";
import { DECODE_SLACK } from "../../kernels/layout/parquet.ts";
import { type Arena, pieceSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { ColumnCursor } from "./cursor.ts";
import { bitOfRow } from "./levels.ts";
import {
  canPickValues,
  nextStringLength,
  passStrings,
  peekStrings,
  pickValues,
  rowsLeftInPage,
  seek,
  takeValues,
  valuesIn,
} from "./pages.ts";

/**
 * Reads some rows of a column of fixed width into a batch, which has room for the rows between them too.
 *
 * @param first the row of the chunk that the picks count from
 */
export function readFixedColumn(
  cursor: ColumnCursor,
  builder: Arena,
  first: number,
  { refs, count }: Picks,
): ColumnBuffers {
  const { machine, state } = cursor;
  const { kernels } = machine;
  const width = widthOf(cursor.format.storage);
  const end = refs ? machine.getU32(refs + (count - 1) * REF_BYTES) + 1 : count;
  // The bitmap has a bit for the rows in between too, so it waits at the far end.
  const bitmap = builder.next + builder.room - pieceSize(bitmapBytes(end)) - WRITE_SLACK;
  const values = builder.take(count * width);
  let hasNulls = false;
  for (let done = 0; done < count; ) {
    const rest = { refs: refs + done * REF_BYTES, count: count - done };
    const row = refs ? machine.getU32(rest.refs) : done;
    const to = values + done * width;
    seek(cursor, first + row);
    let length = Math.min(end - row, rowsLeftInPage(cursor));
    const present = valuesIn(cursor, length);
    const isPicking = refs !== 0 && present === length && canPickValues(cursor);
    if (isPicking) length = pickValues(cursor, to, length, row, rest);
    else takeValues(cursor, to, present);
    if (present < length) {
      if (!hasNulls) kernels.fillBytes(bitmap, 0xff, bitmapBytes(end));
      hasNulls = true;
      kernels.spreadValues(to, present, width, state.levels, bitOfRow(cursor), length);
      kernels.markNulls(bitmap, row, state.levels, bitOfRow(cursor), length);
    }
    const picked = refs ? kernels.countRefsBelow(rest.refs, rest.count, row + length) : length;
    if (refs && !isPicking) kernels.pickValues(to, width, to - row * width, rest.refs, picked);
    state.pageRow += length;
    done += picked;
  }
  if (refs && hasNulls) hasNulls = kernels.narrowBits(bitmap, refs, count) < count;
  const validity = hasNulls ? builder.take(bitmapBytes(count)) : 0;
  if (hasNulls) kernels.copyBytes(validity, bitmap, bitmapBytes(count));
  return { validity, offsets: 0, values };
}

/** A bitmap in which every row is valid until it is marked null. */
function startValidity(machine: Machine, builder: BatchBuilder, rows: number): number {
  const validity = builder.take(bitmapBytes(rows));
  machine.kernels.fillBytes(validity, 0xff, bitmapBytes(rows));
  return validity;
}

/** 0 if no row turned out to be null. */
function finishValidity(machine: Machine, validity: number, rows: number): number {
  return validity && machine.kernels.countSetBits(validity, rows) < rows ? validity : 0;
}

/** The rows of a column that is stored as strings are: strings themselves, or nested values. */
export interface StringRows {
  readonly isOptional: boolean;
  /** Writes up to `count` rows from `row` on, and stays where it is. Gives 0 only if the first does not fit. */
  peek(buffers: ColumnBuffers, room: number, row: number, count: number): number;
  /** Moves past some of the rows last peeked at, which are `bytes` long in all. */
  pass(rows: number, bytes: number): void;
  nextLength(): number;
}

export class FlatStrings implements StringRows {
  readonly isOptional: boolean;
  readonly #cursor: ColumnCursor;

  constructor(cursor: ColumnCursor) {
    this.isOptional = cursor.format.isOptional;
    this.#cursor = cursor;
  }

  peek(buffers: ColumnBuffers, room: number, row: number, most: number): number {
    const cursor = this.#cursor;
    const { state } = cursor;
    const { kernels } = cursor.machine;
    const offsets = buffers.offsets + row * OFFSET_BYTES;
    const wanted = Math.min(most, rowsLeftInPage(cursor));
    const count = valuesIn(cursor, wanted);
    const fitted = count && peekStrings(cursor, { offsets, values: buffers.values, room }, count);
    if (count === wanted) return fitted;
    const rows = fitted < count ? kernels.rowsBeforeValue(state.levels, bitOfRow(cursor), fitted) : wanted;
    kernels.spreadOffsets(offsets, fitted, state.levels, bitOfRow(cursor), rows);
    kernels.markNulls(buffers.validity, row, state.levels, bitOfRow(cursor), rows);
    return rows;
  }

  pass(rows: number, bytes: number): void {
    const cursor = this.#cursor;
    passStrings(cursor, valuesIn(cursor, rows), bytes);
    cursor.state.pageRow += rows;
  }

  nextLength(): number {
    const cursor = this.#cursor;
    rowsLeftInPage(cursor);
    return valuesIn(cursor, 1) && nextStringLength(cursor);
  }
}

/**
 * A string column of a batch in the making. The batch ends where any such column runs out of room, so rows
 * are written ahead of their source, which moves past them only when they are known to be kept.
 */
export class StringColumn {
  /** The rows written so far. */
  written = 0;
  /** The rows that the source has moved past. */
  #kept = 0;
  readonly #machine: Machine;
  readonly #source: StringRows;
  readonly #rows: number;
  readonly #room: number;
  readonly #buffers: ColumnBuffers;

  constructor(machine: Machine, source: StringRows, builder: BatchBuilder, rows: number, room: number) {
    this.#machine = machine;
    this.#source = source;
    this.#rows = rows;
    this.#room = room;
    this.#buffers = {
      validity: source.isOptional ? startValidity(machine, builder, rows) : 0,
      offsets: builder.take((rows + 1) * OFFSET_BYTES),
      values: builder.take(room + DECODE_SLACK),
    };
    machine.setU32(this.#buffers.offsets, 0);
  }

  /** The length of the strings that were kept. */
  get keptBytes(): number {
    return offsetAt(this.#machine, this.#buffers.offsets, this.#kept);
  }

  /** Keeps the rows that are written, and writes more unless the next does not fit. */
  writeMore(): void {
    const { written } = this;
    this.#keep(written);
    this.written += this.#source.peek(this.#buffers, this.#room, written, this.#rows - written);
  }

  finish(rows: number): ColumnBuffers {
    this.#keep(rows);
    return { ...this.#buffers, validity: finishValidity(this.#machine, this.#buffers.validity, rows) };
  }

  #keep(rows: number): void {
    const { keptBytes } = this;
    const count = rows - this.#kept;
    this.#kept = rows;
    if (count > 0) this.#source.pass(count, this.keptBytes - keptBytes);
  }
}

/** Writes the columns abreast until one is out of room, and gives the rows that all of them reached. */
export function writeStrings(columns: readonly StringColumn[], rows: number): number {
  let reached = 0;
  while (reached < rows) {
    let least = rows;
    for (const column of columns) {
      if (column.written === reached) column.writeMore();
      least = Math.min(least, column.written);
    }
    if (least === reached) break;
    reached = least;
  }
  return reached;
}
