import { BYTES } from "../kernels/layout/storage.ts";
import type { Machine } from "../runtime/machine.ts";
import { offsetAt, readColumn } from "./batch.ts";
import { batchBytesFor, fixedRowBytes } from "./batch-size.ts";
import { REF_BYTES, type Slice, type SliceTable, visitColumn } from "./slices.ts";
import type { Storage } from "./storage.ts";

/** A dictionary that has been stored in the pool. */
export interface StoredDictionary {
  readonly batch: number;
  readonly longestEntry: number;
}

interface ColumnOf {
  readonly column: number;
  readonly storage: Storage;
  /** Set when the column holds codes that are to come out as strings. */
  readonly decode?: StoredDictionary;
}

/** The rows that an array of refs names. */
export interface PickedColumn extends ColumnOf {
  readonly table: SliceTable;
  readonly refs: number;
  /** One of the constants in kernels/layout/gather.ts. By default nothing is known. */
  readonly order?: number;
}

/** Consecutive rows of one batch. */
export interface RangeColumn extends ColumnOf {
  readonly batch: number;
  readonly start: number;
}

export type SelectedColumn = PickedColumn | RangeColumn;

/**
 * Rows that have been chosen and put in order, but not copied yet. `gather` builds batches of them, in the
 * pool or on the way to a spill file. It is plain data, so one job can make it and another use it.
 */
export interface Selection {
  readonly rows: number;
  readonly columns: readonly SelectedColumn[];
}

export function selectRange({ batch, start, end }: Slice, storages: readonly Storage[]): Selection {
  return {
    rows: end - start,
    columns: storages.map((storage, column) => ({ column, storage, batch, start })),
  };
}

/** The total length of the strings in `count` rows; for codes, the most that it can be. */
export function stringBytes(machine: Machine, { columns }: Selection, from: number, count: number): number {
  let bytes = 0;
  for (const selected of columns) {
    if (selected.decode) bytes += count * selected.decode.longestEntry;
    if (selected.storage !== BYTES) continue;
    if ("refs" in selected) {
      const { table, refs } = selected;
      visitColumn(machine, table, selected.column, BYTES);
      bytes += machine.kernels.measureStrings(table.sources, table.rowBits, refs + from * REF_BYTES, count);
    } else {
      const { offsets } = readColumn(machine, selected.batch, selected.column);
      const first = selected.start + from;
      bytes += offsetAt(machine, offsets, first + count) - offsetAt(machine, offsets, first);
    }
  }
  return bytes;
}

function gatheredStorages({ columns }: Selection): Storage[] {
  return columns.map(({ storage, decode }) => (decode ? BYTES : storage));
}

/** A block of this size holds the whole selection as one batch. */
export function selectionBytes(machine: Machine, selection: Selection): number {
  return batchBytesFor(
    gatheredStorages(selection),
    selection.rows,
    stringBytes(machine, selection, 0, selection.rows),
  );
}

export interface Fit {
  readonly rows: number;
  /** A block of this size holds them. */
  readonly bytes: number;
}

/** The first step of `fitRows`, which shows how long the strings are. */
const SAMPLE_ROWS = 64;
/** Measuring on for less than this part of a block is not worth a step. */
const FULL_ENOUGH = 31 / 32;

/** How many rows, from `from` on, to gather into a block of `capacity` bytes. 0 if the first is too large. */
export function fitRows(machine: Machine, selection: Selection, from: number, capacity: number): Fit {
  const storages = gatheredStorages(selection);
  const empty = batchBytesFor(storages, 0);
  const rowBytes = fixedRowBytes(storages);
  const available = selection.rows - from;
  let fit = { rows: 0, bytes: empty };
  let strings = 0;
  let step = Math.min(SAMPLE_ROWS, available);
  while (step > 0) {
    const more = stringBytes(machine, selection, from + fit.rows, step);
    const bytes = empty + Math.ceil((fit.rows + step) * rowBytes) + strings + more;
    if (bytes > capacity) {
      step = Math.floor(step / 2);
      continue;
    }
    strings += more;
    fit = { rows: fit.rows + step, bytes };
    const likelyToFit = Math.floor(
      ((capacity * FULL_ENOUGH - bytes) * fit.rows) / Math.max(bytes - empty, 1),
    );
    step = Math.min(likelyToFit, available - fit.rows);
  }
  return fit;
}

/** As `fitRows`, but a first row that is too large is given alone, with the size that it needs. */
export function fitRowsOrOne(machine: Machine, selection: Selection, from: number, capacity: number): Fit {
  const fit = fitRows(machine, selection, from, capacity);
  if (fit.rows > 0) return fit;
  const bytes = batchBytesFor(gatheredStorages(selection), 1, stringBytes(machine, selection, from, 1));
  return { rows: 1, bytes };
}
