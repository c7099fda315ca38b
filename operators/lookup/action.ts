import { readColumn } from "../../columns/batch.ts";
import type { RangeColumn, SelectedColumn } from "../../columns/selection.ts";
import { REF_BYTES } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import { widthOf } from "../../columns/storage.ts";
import { I64 } from "../../kernels/layout/storage.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { PartContext, Work } from "../../runtime/task.ts";
import type { PageReader } from "../buffer/page-reader.ts";
import type { Scratch } from "./scratch.ts";

export const ROW_NUMBER_BYTES = widthOf(I64);

/** What the lookups of a task have in common. */
export interface Table {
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
export function copyNumbers(table: Table, columns: readonly RangeColumn[], rows: number, to: number): number {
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
  { storages }: Table,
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
export function forEachFrame(table: Table, action: FrameAction): Action {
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
