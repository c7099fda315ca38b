// Copies a selection's rows into batches, and works out how many fit.
//
// A column takes one kernel call. JavaScript that runs for each column of each batch is costly under a small limit,
// where batches are many, since V8 optimizes it anew on every thread.

import { BYTES, SCATTERED, VALUES_MOVED } from "../kernels/layout/batch.ts";
import type { Extent } from "../memory/free-list.ts";
import { total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import { BatchBuilder, batchBytesFor, fixedRowBytes, offsetAt, readColumn } from "./batch.ts";
import {
  REF_BYTES,
  type SelectedColumn,
  type Selection,
  type StoredDictionary,
  visitColumn,
} from "./selection.ts";
import { widthOf } from "./types.ts";

/** Copies `rows` rows of a column, from `from` on, into the builder's column `place`. */
export function gatherColumn(
  { kernels }: Machine,
  builder: BatchBuilder,
  place: number,
  selected: SelectedColumn,
  from: number,
  rows: number,
  decode: StoredDictionary | undefined = selected.decode,
): void {
  const { batch, next, room } = builder;
  const { column } = selected;
  const width = widthOf(selected.storage);
  const dictionary = decode?.batch ?? 0;
  // biome-ignore format: both kernels begin with the same arguments, which stand on a line of their own
  const bytes = "refs" in selected
    ? kernels.gatherPicked(
        batch, place, next, room, rows, column, width, dictionary,
        from, selected.refs, selected.order ?? SCATTERED,
        selected.table.address, selected.table.count, selected.table.sources, selected.table.rowBits)
    : kernels.gatherRange(
        batch, place, next, room, rows, column, width, dictionary,
        selected.start + from, selected.batch);
  builder.take(bytes >>> 0);
}

/**
 * Builds a batch of `rows` rows of the selection, from `from` on. They must fit: see `RowFitter`.
 *
 * @param dictionaries for each column, what turns its codes into strings, in place of its own `decode`
 */
export function gather(
  machine: Machine,
  { columns }: Selection,
  from: number,
  rows: number,
  to: Extent,
  dictionaries?: readonly (StoredDictionary | undefined)[],
): void {
  const builder = new BatchBuilder(machine, to, columns.length);
  for (let place = 0; place < columns.length; place++)
    gatherColumn(machine, builder, place, columns[place], from, rows, dictionaries?.[place]);
  builder.finish(rows);
}

/** What `orderValuesInPlace` needs for each row. Wider values stay where they are. */
const SPARE_ROW_BYTES = 8;

/**
 * Moves the values of fixed width into the selection's order, within the batches that hold them, which are
 * of no other use afterwards. Gathering a chunk a small batch at a time would miss the cache on every
 * value; this misses it once a cache line, and leaves those batches only a copy to make.
 *
 * @param staying columns of the table that must be left as they are
 */
export function orderValuesInPlace(
  { kernels }: Machine,
  { rows, columns }: Selection,
  spare: number,
  staying: readonly number[] = [],
): Selection {
  const uses = new Map(staying.map((column) => [column, 1]));
  for (const selected of columns) {
    if ("refs" in selected) uses.set(selected.column, (uses.get(selected.column) ?? 0) + 1);
  }
  const ordered = columns.map((selected): SelectedColumn => {
    const width = widthOf(selected.storage);
    if (!("refs" in selected) || selected.order || width === 0 || width > SPARE_ROW_BYTES) return selected;
    const { column, table, refs } = selected;
    if (uses.get(column) !== 1) return selected;
    kernels.orderInPlace(
      spare,
      rows,
      column,
      width,
      refs,
      table.address,
      table.count,
      table.sources,
      table.rowBits,
    );
    return { ...selected, order: VALUES_MOVED };
  });
  return { rows, columns: ordered };
}

export interface Fit {
  readonly rows: number;
  /** A block of this size holds them. */
  readonly bytes: number;
}

/** The first step of a fit, which shows how long the strings are. */
const SAMPLE_ROWS = 64;
/** Measuring on for less than this part of a block is not worth a step. */
const FULL_ENOUGH = 31 / 32;

function stringBytesOf(machine: Machine, selected: SelectedColumn, from: number, count: number): number {
  if ("refs" in selected) {
    const { table, refs } = selected;
    visitColumn(machine, table, selected.column, BYTES);
    return machine.kernels.measureStrings(table.sources, table.rowBits, refs + from * REF_BYTES, count);
  }
  const { offsets } = readColumn(machine, selected.batch, selected.column);
  const first = selected.start + from;
  return offsetAt(machine, offsets, first + count) - offsetAt(machine, offsets, first);
}

/** Works out how large the batches of a selection are, before they are gathered. */
export class RowFitter {
  readonly #machine: Machine;
  readonly #rows: number;
  readonly #strings: readonly SelectedColumn[];
  readonly #emptyBytes: number;
  /** Besides its strings. A code counts as its longest entry. */
  readonly #rowBytes: number;
  /** What a row took in the last fit, strings and all. */
  #lastRowBytes: number | undefined;

  constructor(machine: Machine, { rows, columns }: Selection) {
    const storages = columns.map(({ storage, decode }) => (decode ? BYTES : storage));
    this.#machine = machine;
    this.#rows = rows;
    this.#strings = columns.filter(({ storage }) => storage === BYTES);
    this.#emptyBytes = batchBytesFor(storages, 0);
    this.#rowBytes = fixedRowBytes(storages) + total(columns, ({ decode }) => decode?.longestEntry ?? 0);
  }

  /** A block of this size holds `count` rows from `from` on. */
  bytesFor(from: number, count: number): number {
    return this.#emptyBytes + Math.ceil(count * this.#rowBytes) + this.#stringBytes(from, count);
  }

  /** How many of the rows from `from` up to `end` go into a block of `capacity` bytes. 0 if the first is too large. */
  fit(from: number, capacity: number, end = this.#rows): Fit {
    const empty = this.#emptyBytes;
    const available = end - from;
    const likelyToFit = (room: number, rowBytes: number): number => Math.floor(room / Math.max(rowBytes, 1));
    let rows = 0;
    let bytes = empty;
    let strings = 0;
    let step = SAMPLE_ROWS;
    if (this.#strings.length === 0) step = likelyToFit(capacity - empty, this.#rowBytes);
    else if (this.#lastRowBytes) step = likelyToFit(capacity * FULL_ENOUGH - empty, this.#lastRowBytes);
    for (step = Math.min(Math.max(step, 1), available); step > 0; ) {
      const more = this.#stringBytes(from + rows, step);
      const trial = empty + Math.ceil((rows + step) * this.#rowBytes) + strings + more;
      if (trial > capacity) {
        step = Math.floor(step / 2);
        continue;
      }
      strings += more;
      rows += step;
      bytes = trial;
      this.#lastRowBytes = (bytes - empty) / rows;
      step = Math.min(likelyToFit(capacity * FULL_ENOUGH - bytes, this.#lastRowBytes), available - rows);
    }
    return { rows, bytes };
  }

  /** As `fit`, but a first row that is too large is given alone, with the size that it needs. */
  fitOrOne(from: number, capacity: number, end = this.#rows): Fit {
    const fit = this.fit(from, capacity, end);
    return fit.rows > 0 ? fit : { rows: 1, bytes: this.bytesFor(from, 1) };
  }

  #stringBytes(from: number, count: number): number {
    let bytes = 0;
    for (let index = 0; index < this.#strings.length; index++)
      bytes += stringBytesOf(this.#machine, this.#strings[index], from, count);
    return bytes;
  }
}

/** The total length of the strings in `count` rows; for codes, the most that it can be. */
export function stringBytes(machine: Machine, { columns }: Selection, from: number, count: number): number {
  return total(columns, (selected) => {
    if (selected.decode) return count * selected.decode.longestEntry;
    return selected.storage === BYTES ? stringBytesOf(machine, selected, from, count) : 0;
  });
}

/** A block of this size holds the whole selection as one batch. */
export function selectionBytes(machine: Machine, selection: Selection): number {
  return new RowFitter(machine, selection).bytesFor(0, selection.rows);
}

/** For a single batch. */
export function fitRows(machine: Machine, selection: Selection, from: number, capacity: number): Fit {
  return new RowFitter(machine, selection).fit(from, capacity);
}
