// Reduces neighbouring segments of a table to a state each. Short ones are read row by row, many at once. A long one
// is read only up to the ends of blocks, and between those from summaries: a state for each block, a state for each
// block of those, and so on. So it takes time in the logarithm of its length.

import type { SelectedColumn } from "../../columns/selection.ts";
import type { Slice, SliceTable } from "../../columns/slices.ts";
import { REF_BYTES } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import type { Reducer } from "../../functions/aggregate/reducers.ts";
import type { Work } from "../../runtime/task.ts";
import { SPARE_ROW_BYTES } from "../aggregate/find-groups.ts";
import { Reduction } from "../aggregate/reduction.ts";
import type { Table } from "./action.ts";
import type { Scratch } from "./scratch.ts";

/** How many rows, or states, one summary stands for. */
export const BLOCK_ROWS = 256;
/** Reading this many rows takes about as long as turning to the summaries does. */
export const SHORT_ROWS = 1024;

const BOUND_BYTES = Float64Array.BYTES_PER_ELEMENT;
const MOST_PARTS = 32;
/** The rows of one step take no more than this part of the scratch. */
const STEP_PART = 1 / 8;

export interface ReduceSpec {
  /** The reducers that make the states: of the table's rows, of states, and of summaries if there are any. */
  readonly reducers: readonly Reducer[];
  readonly combiners: readonly Reducer[];
  readonly ofSummaries: readonly Reducer[] | undefined;
  /** Of the states. */
  readonly storages: readonly Storage[];
}

/** States of neighbouring segments, of which the first and the last may have further rows. */
interface Part extends Slice {
  readonly firstSegment: number;
}

export class SegmentStates {
  readonly #table: Table;
  readonly #spec: ReduceSpec;
  readonly #bounds: number;
  /** Lends the room for the parts. */
  readonly #scratch: Scratch;
  readonly #empty: Slice;
  #room: Scratch;
  #parts: Part[] = [];

  /** @param bounds where each segment begins and the last ends, as float64s */
  constructor(table: Table, spec: ReduceSpec, bounds: number, scratch: Scratch) {
    this.#table = table;
    this.#spec = spec;
    this.#bounds = bounds;
    this.#scratch = scratch;
    this.#empty = scratch.nullRow(spec.storages);
    this.#room = scratch.borrow();
  }

  /** Gives the states of the segments, and after them an empty one. A pick's is a ref into `picked`. */
  *reduce(segments: number): Work<{ states: SelectedColumn[]; picked: SliceTable }> {
    const { kernels } = this.#scratch.machine;
    for (let first = 0; first < segments; ) {
      const long = kernels.nextLongSegment(this.#bounds, first, segments, SHORT_ROWS);
      if (long > first) yield* this.#addRows(0, this.#boundAt(first), this.#boundAt(long), first, true);
      if (long < segments) yield* this.#addLong(0, this.#boundAt(long), this.#boundAt(long + 1), long);
      first = long + 1;
    }
    this.#scratch.take(this.#room.next - this.#scratch.next);
    return this.#combine(segments, this.#scratch);
  }

  #boundAt(segment: number): number {
    return this.#scratch.machine.view.getFloat64(this.#bounds + segment * BOUND_BYTES, true);
  }

  *#addLong(level: number, start: number, end: number, segment: number): Work {
    if (end - start <= SHORT_ROWS || level === this.#table.levels || this.#spec.ofSummaries === undefined)
      return yield* this.#addRows(level, start, end, segment, false);
    const [first, last] = [Math.ceil(start / BLOCK_ROWS), Math.floor(end / BLOCK_ROWS)];
    yield* this.#addRows(level, start, first * BLOCK_ROWS, segment, false);
    yield* this.#addLong(level + 1, first, last, segment);
    yield* this.#addRows(level, last * BLOCK_ROWS, end, segment, false);
  }

  /** @param areSeveral the rows are of the segments from this one on, and not all of this one */
  *#addRows(level: number, start: number, end: number, segment: number, areSeveral: boolean): Work {
    const { context, reader } = this.#table;
    const { machine } = context;
    const reducers = (level > 0 && this.#spec.ofSummaries) || this.#spec.reducers;
    const mostRows = Math.ceil((this.#scratch.room * STEP_PART) / (REF_BYTES + SPARE_ROW_BYTES));
    for (let row = start, firstSegment = segment; row < end; ) {
      const { batch, firstRow, rows: pageRows } = yield* reader.pageWith(row, level);
      const stop = Math.min(end, firstRow + pageRows, row + mostRows);
      const rows = stop - row;
      const work = this.#room.borrow();
      const table = work.place([{ batch, start: row - firstRow, end: stop - firstRow }]);
      const groups = work.zeros(rows, REF_BYTES);
      const firstRefs = work.zeros(areSeveral ? rows : 1, REF_BYTES);
      const bounds = this.#bounds + firstSegment * BOUND_BYTES;
      const count = areSeveral ? machine.kernels.groupBySegment(groups, firstRefs, bounds, row, stop) : 1;
      const spare = work.array(rows, SPARE_ROW_BYTES);
      const reduction = new Reduction(machine, { table, count, groups, firstRefs, spare }, work);
      const columns = reducers.flatMap((reducer) => reduction.states(reducer));
      this.#add({
        batch: this.#room.keep({ rows: count, columns }, work),
        start: 0,
        end: count,
        firstSegment,
      });
      if (areSeveral) firstSegment += count - Number(this.#boundAt(firstSegment + count) > stop);
      row = stop;
      yield* context.checkpoint();
    }
  }

  /** Parts are joined before they are many, since each may hold a long string. */
  #add(part: Part): void {
    const count = this.#parts.push(part);
    if (count < MOST_PARTS && (count === 1 || this.#room.room > (2 / 3) * this.#scratch.room)) return;
    const rows = part.firstSegment + part.end;
    const work = this.#room;
    const { states: columns } = this.#combine(rows, work);
    this.#room = this.#scratch.borrow();
    this.#parts = [{ batch: this.#room.keep({ rows, columns }, work), start: 0, end: rows, firstSegment: 0 }];
  }

  #combine(segments: number, work: Scratch): { states: SelectedColumn[]; picked: SliceTable } {
    const { machine } = work;
    const parts = [{ firstSegment: segments, ...this.#empty }, ...this.#parts];
    const table = work.place(parts);
    const groups = work.array(table.rows, REF_BYTES);
    const firstRefs = work.array(segments + 1, REF_BYTES);
    for (let index = parts.length - 1, row = table.rows; index >= 0; index--) {
      const { firstSegment, end } = parts[index];
      row -= end;
      machine.kernels.listConsecutive(groups + row * REF_BYTES, firstSegment, end);
      machine.kernels.listConsecutive(firstRefs + firstSegment * REF_BYTES, index << table.rowBits, end);
    }
    const spare = work.array(table.rows, SPARE_ROW_BYTES);
    const reduction = new Reduction(machine, { table, count: segments + 1, groups, firstRefs, spare }, work);
    return { states: this.#spec.combiners.flatMap((combiner) => reduction.states(combiner)), picked: table };
  }
}
