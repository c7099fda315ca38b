import { type ColumnBuffers, offsetAt } from "../../columns/batch.ts";
import type { BatchBuilder } from "../../columns/batch-builder.ts";
import { OFFSET_BYTES } from "../../columns/batch-size.ts";
import { DECODE_SLACK } from "../../kernels/layout/runs.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Cursor } from "./cursor.ts";
import { valuesIn } from "./data-page.ts";
import { bitOfRow } from "./levels.ts";
import { rowsLeftInPage } from "./pages.ts";
import { finishValidity, startValidity } from "./validity.ts";
import { nextStringLength, passStrings, peekStrings } from "./values.ts";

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
  readonly #cursor: Cursor;

  constructor(cursor: Cursor) {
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
