// What all kinds of lookup share: the table that they read, and a scratch that may turn out too small.

import { batchBytesFor, bytesOf, readColumn, writeNullRow } from "../../columns/batch.ts";
import { gather, selectionBytes } from "../../columns/gather.ts";
import {
  packSlices,
  placeSlices,
  type RangeColumn,
  REF_BYTES,
  type SelectedColumn,
  type Selection,
  type Slice,
  type SliceTable,
} from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import { I64, WRITE_SLACK } from "../../kernels/layout/batch.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, arrayBytes, pieceSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { PartContext, Work } from "../../runtime/task.ts";
import type { PageReader } from "../buffer/page-reader.ts";

/** The rows at hand are too many for the scratch. The task tries again with fewer. */
export const SCRATCH_FULL = Symbol("the scratch is full");

/** An arena for work whose size is not known beforehand. */
export class Scratch extends Arena {
  readonly machine: Machine;

  constructor(machine: Machine, extent: Extent) {
    super(extent);
    this.machine = machine;
  }

  override take(bytes: number): number {
    if (pieceSize(bytes) > this.room) throw SCRATCH_FULL;
    return super.take(bytes);
  }

  array(count: number, itemBytes: number): number {
    return this.take(arrayBytes(count, itemBytes));
  }

  zeros(count: number, itemBytes: number): number {
    const array = this.array(count, itemBytes);
    this.machine.kernels.fillBytes(array, 0, count * itemBytes);
    return array;
  }

  /** Its rest, for use until it next takes something. */
  borrow(): Scratch {
    return new Scratch(this.machine, this.rest);
  }

  /** Gives the address of a batch of these rows. */
  gather(selection: Selection): number {
    const size = selectionBytes(this.machine, selection);
    const address = this.take(size);
    gather(this.machine, selection, 0, selection.rows, { address, size });
    return address;
  }

  /** The same for rows that lie in what it has lent, which is free again afterwards. */
  keep(selection: Selection, borrowed: Scratch): number {
    const copy = borrowed.gather(selection);
    const bytes = bytesOf(this.machine, copy);
    const batch = this.take(bytes + WRITE_SLACK);
    this.machine.kernels.copyBytes(batch, copy, bytes);
    return batch;
  }

  nullRow(storages: readonly Storage[]): Slice {
    const size = batchBytesFor(storages, 1);
    const address = this.take(size);
    writeNullRow(this.machine, { address, size }, storages);
    return { batch: address, start: 0, end: 1 };
  }

  place(slices: readonly Slice[]): SliceTable {
    return placeSlices(this.machine, packSlices(slices), this);
  }
}

export const ROW_NUMBER_BYTES = widthOf(I64);

/** What the lookups of a task have in common. */
export interface LookupTable {
  readonly context: PartContext;
  /** Its first buffer is the table, and the others are its levels of summaries. */
  readonly reader: PageReader;
  readonly rows: number;
  readonly storages: readonly Storage[];
  readonly levels: number;
}

/** Does a lookup for some rows, and gives its results, which may lie in the scratch. */
export type Action = (
  inputs: readonly RangeColumn[],
  rows: number,
  scratch: Scratch,
) => Work<readonly SelectedColumn[]>;

/** The address of the first value of a column of row numbers. */
export function numbersOf(machine: Machine, { batch, column, start }: RangeColumn): number {
  return readColumn(machine, batch, column).values + start * ROW_NUMBER_BYTES;
}

/** Copies columns of row numbers, end to end, and brings them within the table. */
export function copyNumbers(
  table: LookupTable,
  columns: readonly RangeColumn[],
  rows: number,
  to: number,
): number {
  const { machine } = table.context;
  for (const [index, column] of columns.entries())
    machine.kernels.clampRows(
      to + index * rows * ROW_NUMBER_BYTES,
      numbersOf(machine, column),
      rows,
      table.rows,
    );
  return to;
}

export function numberAt({ view }: Machine, numbers: number, index: number): number {
  const at = numbers + index * ROW_NUMBER_BYTES;
  return view.getUint32(at, true) + view.getInt32(at + 4, true) * 2 ** 32;
}

/** Some columns of a page, from its row `start` on. */
export function columnsAt(
  { storages }: LookupTable,
  columns: readonly number[],
  batch: number,
  start: number,
): RangeColumn[] {
  return columns.map((column) => ({ column, storage: storages[column], batch, start }));
}

/** Does a lookup for some frames. `ends` has the starts of each of their ranges in turn, and then the ends. */
export type FrameAction = (
  ends: number,
  frames: number,
  ranges: number,
  scratch: Scratch,
) => Work<readonly SelectedColumn[]>;

/** Peers mostly have one frame, which is then looked up once. */
export function forEachFrame(table: LookupTable, action: FrameAction): Action {
  return function* (inputs, rows, scratch) {
    const ends = copyNumbers(table, inputs, rows, scratch.array(inputs.length * rows, ROW_NUMBER_BYTES));
    const refs = scratch.array(rows, REF_BYTES);
    const frames = scratch.machine.kernels.dropRepeatedFrames(refs, ends, rows, inputs.length);
    const columns = yield* action(ends, frames, inputs.length / 2, scratch);
    if (frames === rows) return columns;
    const results = scratch.place([
      { batch: scratch.gather({ rows: frames, columns }), start: 0, end: frames },
    ]);
    return columns.map(({ storage }, column) => ({ column, storage, table: results, refs }));
  };
}
