// A selection is rows that have been chosen and ordered but not copied. Sorts, groupings and joins all give one, and
// gather.ts copies it into the pool or on to a spill file.

import { SLICE_BATCH, SLICE_END, SLICE_SIZE, SLICE_START, SOURCE_SIZE } from "../kernels/layout/batch.ts";
import { type Arena, pieceSize } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import { type ColumnBuffers, headerBytes, writeColumn } from "./batch.ts";
import { type Storage, widthOf } from "./types.ts";

export const REF_BYTES = 4;

export interface Slice {
  readonly batch: number;
  readonly start: number;
  readonly end: number;
}

/** Slices as kernels read them, which is also the cheapest form to send to a worker. */
export type PackedSlices = Uint32Array;

/** Slices in a job's scratch. Refs name their rows: see kernels/layout/batch.ts. */
export interface SliceTable {
  readonly address: number;
  readonly count: number;
  readonly rows: number;
  readonly rowBits: number;
  /** Room for the sources of one column at a time. */
  readonly sources: number;
}

const WORDS = SLICE_SIZE / 4;

export function packSlices(slices: readonly Slice[]): PackedSlices {
  const packed = new Uint32Array(slices.length * WORDS);
  for (let index = 0; index < slices.length; index++) {
    packed[index * WORDS + SLICE_BATCH / 4] = slices[index].batch;
    packed[index * WORDS + SLICE_START / 4] = slices[index].start;
    packed[index * WORDS + SLICE_END / 4] = slices[index].end;
  }
  return packed;
}

export function sliceAt(machine: Machine, table: SliceTable, index: number): Slice {
  const slice = table.address + index * SLICE_SIZE;
  return {
    batch: machine.getU32(slice + SLICE_BATCH),
    start: machine.getU32(slice + SLICE_START),
    end: machine.getU32(slice + SLICE_END),
  };
}

export function sliceTableBytes(count: number): number {
  return pieceSize(count * SLICE_SIZE) + count * SOURCE_SIZE;
}

/** How many bits it takes to tell `count` things apart. */
export function bitsFor(count: number): number {
  return count <= 1 ? 0 : 32 - Math.clz32(count - 1);
}

export function placeSlices(machine: Machine, slices: PackedSlices, scratch: Arena): SliceTable {
  const count = slices.length / WORDS;
  const address = scratch.take(slices.byteLength);
  new Uint32Array(machine.view.buffer, address, slices.length).set(slices);
  let rows = 0;
  let longest = 0;
  for (let word = 0; word < slices.length; word += WORDS) {
    const length = slices[word + SLICE_END / 4] - slices[word + SLICE_START / 4];
    rows += length;
    longest = Math.max(longest, length);
  }
  return { address, count, rows, rowBits: bitsFor(longest), sources: scratch.take(count * SOURCE_SIZE) };
}

export function placeBatch(machine: Machine, batch: number, rows: number, scratch: Arena): SliceTable {
  return placeSlices(machine, packSlices([{ batch, start: 0, end: rows }]), scratch);
}

/** Points the table's sources at a column, and says whether that may hold nulls. */
export function visitColumn(machine: Machine, table: SliceTable, column: number, storage: Storage): boolean {
  return (
    machine.kernels.loadSources(table.sources, table.address, table.count, column, widthOf(storage)) !== 0
  );
}

/** A dictionary that has been stored in the pool. */
export interface StoredDictionary {
  readonly batch: number;
  readonly longestEntry: number;
}

interface ColumnOf {
  readonly column: number;
  readonly storage: Storage;
  /** Set when the column holds codes that are to come out as strings. */
  readonly decode?: StoredDictionary | undefined;
}

/** The rows that an array of refs names. */
export interface PickedColumn extends ColumnOf {
  readonly table: SliceTable;
  readonly refs: number;
  /** One of the constants in kernels/layout/batch.ts. By default nothing is known. */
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

export function selectRange(
  { batch, start, end }: Slice,
  storages: readonly Storage[],
  dictionaries?: readonly (StoredDictionary | undefined)[],
): Selection {
  return {
    rows: end - start,
    columns: storages.map((storage, column) => ({
      column,
      storage,
      batch,
      start,
      decode: dictionaries?.[column],
    })),
  };
}

/** Some rows of one batch, by their numbers in ascending order. Without `refs`, its first `count`. */
export interface Picks {
  readonly refs: number;
  readonly count: number;
}

/** One computed value for each group, laid out in scratch as a batch of one column. */
export class DenseColumn implements ColumnBuffers {
  readonly selected: RangeColumn;
  readonly values: number;
  readonly offsets = 0;
  validity = 0;

  static bytes(storage: Storage, groups: number): number {
    return pieceSize(headerBytes(1)) + pieceSize(groups * widthOf(storage));
  }

  constructor(machine: Machine, scratch: Arena, storage: Storage, groups: number) {
    const batch = scratch.take(headerBytes(1));
    this.selected = { batch, column: 0, start: 0, storage };
    this.values = scratch.take(groups * widthOf(storage));
    writeColumn(machine, batch, 0, this);
  }

  /** The bitmap must lie after the column. */
  setValidity(machine: Machine, validity: number): void {
    this.validity = validity;
    writeColumn(machine, this.selected.batch, 0, this);
  }
}
