// Aggregates over many frames at once, by the same reducers as a GROUP BY, in time that does not depend on their width.
//
// The ends of the frames cut the table into segments, and each of those is reduced once. Cuts are then chosen among
// their bounds so that each frame has one, and states are added up from each cut, forwards and backwards:
//
//     segments   | a | b | c | d | e | f |
//     cut                    ^
//     sums        abc  bc   c   d   de  def        the frame from b to e is bc + de
//
// Nothing is ever subtracted, so this serves a maximum or a sum of floats as well as a count. Frames that only move
// forwards take one round of this, and others a round for each power of two that their cuts are a multiple of.

import { headerBytes, readColumn, writeColumn } from "../../columns/batch.ts";
import {
  REF_BYTES,
  type SelectedColumn,
  type Slice,
  type SliceTable,
  sliceAt,
  visitColumn,
} from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import { type Finisher, type Reducer, statesOf } from "../../functions/aggregate/reducers.ts";
import { SLICE_END } from "../../kernels/layout/batch.ts";
import { BY_WHOLE, DIGIT_COUNTS_SIZE, ENTRY_SIZE } from "../../kernels/layout/operators.ts";
import type { Work } from "../../runtime/task.ts";
import { SPARE_ROW_BYTES } from "../aggregate/find-groups.ts";
import { accumulate, finish, Reduction } from "../aggregate/reduction.ts";
import type { FrameAction, LookupTable, Scratch } from "./action.ts";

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
interface SegmentSlice extends Slice {
  readonly firstSegment: number;
}

/**
 * Reduces neighbouring segments of a table to a state each. Short ones are read row by row, many at once. A long one
 * is read only up to the ends of blocks, and between those from summaries: a state for each block, a state for each
 * block of those, and so on. So it takes time in the logarithm of its length.
 */
class SegmentStates {
  readonly #table: LookupTable;
  readonly #spec: ReduceSpec;
  readonly #bounds: number;
  /** Lends the room for the parts. */
  readonly #scratch: Scratch;
  readonly #empty: Slice;
  #room: Scratch;
  #parts: SegmentSlice[] = [];

  /** @param bounds where each segment begins and the last ends, as float64s */
  constructor(table: LookupTable, spec: ReduceSpec, bounds: number, scratch: Scratch) {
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
  #add(part: SegmentSlice): void {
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

/** A state for each of some segments or frames. All have a fixed width, since a pick's is a ref. */
class States {
  readonly #spec: ReduceSpec;
  readonly #picked: SliceTable;
  readonly #scratch: Scratch;
  readonly #count: number;
  readonly #table: SliceTable;
  /** For each column. */
  readonly #arrays: readonly number[];
  readonly #widths: readonly number[];

  /** @param given the arrays, unless they are to be new */
  constructor(
    spec: ReduceSpec,
    picked: SliceTable,
    scratch: Scratch,
    count: number,
    given?: readonly number[],
  ) {
    const { combiners, storages } = spec;
    const widths = storages.map(widthOf);
    for (const combiner of combiners) if (combiner.kind === "pick") widths[combiner.column] = REF_BYTES;
    const batch = scratch.take(headerBytes(storages.length));
    this.#spec = spec;
    this.#picked = picked;
    this.#scratch = scratch;
    this.#count = count;
    this.#table = scratch.place([{ batch, start: 0, end: count }]);
    this.#widths = widths;
    this.#arrays = given ?? widths.map((width) => scratch.array(count, width));
    for (const [column, values] of this.#arrays.entries())
      writeColumn(scratch.machine, batch, column, { validity: 0, offsets: 0, values });
  }

  get columns(): SelectedColumn[] {
    const { batch } = sliceAt(this.#scratch.machine, this.#table, 0);
    const columns = this.#spec.storages.map(
      (storage, column): SelectedColumn => ({ column, storage, batch, start: 0 }),
    );
    for (const combiner of this.#spec.combiners) {
      if (combiner.kind !== "pick") continue;
      const { column, storage } = combiner;
      columns[column] = { column, storage, table: this.#picked, refs: this.#arrays[column] };
    }
    return columns;
  }

  /** Copies of the states that `refs` name. */
  select(refs: number, count: number, scratch: Scratch): States {
    const { kernels } = scratch.machine;
    const { address, sources, rowBits } = this.#table;
    const selected = new States(this.#spec, this.#picked, scratch, count);
    for (const [column, width] of this.#widths.entries()) {
      kernels.loadSources(sources, address, 1, column, width);
      kernels.gatherFixed(selected.#arrays[column], width, sources, rowBits, refs, count);
    }
    return selected;
  }

  /** Adds each of the first `rows` states of `from`, in turn, to the one that `targets` names. `from` may be these. */
  add(from: States, targets: number, rows: number, scratch: Scratch): void {
    const { machine } = scratch;
    const table = { ...from.#table, rows };
    machine.setU32(table.address + SLICE_END, rows);
    for (const combiner of this.#spec.combiners) {
      if (combiner.kind === "count rows") continue;
      const { column, storage } = combiner;
      visitColumn(machine, combiner.kind === "pick" ? this.#picked : table, column, storage);
      if (combiner.kind === "pick") {
        const { sources, rowBits } = this.#picked;
        const [to, refs] = [this.#arrays[column], from.#arrays[column]];
        machine.kernels.combinePicks(
          to,
          refs,
          targets,
          rows,
          sources,
          rowBits,
          combiner.direction,
          combiner.by ?? BY_WHOLE,
          storage,
        );
      } else {
        const grouped = { table, count: this.#count, groups: targets, spare: 0 };
        accumulate(
          machine,
          grouped,
          combiner,
          this.#arrays.slice(column, column + statesOf(combiner).length),
          scratch.borrow(),
        );
      }
    }
  }
}

/** The levels of the rounds that some frames take: see `planScans`. */
function roundsOf(levels: number): number[] {
  if (levels === 0) return [-1];
  return Array.from({ length: 32 - Math.clz32(levels) }, (_, level) => level).filter(
    (level) => (levels >> level) & 1,
  );
}

export function reducing(table: LookupTable, spec: ReduceSpec, finishers: readonly Finisher[]): FrameAction {
  const { machine } = table.context;
  const { kernels } = machine;
  return function* (ends, frames, ranges, scratch) {
    const count = 2 * ranges * frames;
    const bounds = scratch.array(count + 1, ENTRY_SIZE);
    const places = scratch.array(count, REF_BYTES);
    const cutting = scratch.borrow();
    const entries = cutting.array(count + 1, ENTRY_SIZE);
    const cut = kernels.cutSegments(
      bounds,
      places,
      ends,
      count / 2,
      entries,
      cutting.take(DIGIT_COUNTS_SIZE),
    );
    const segments = Math.max(cut - 1, 0);

    const { states, picked } = yield* new SegmentStates(table, spec, bounds, scratch).reduce(segments);
    const arrays = states.map((state) =>
      "refs" in state ? state.refs : readColumn(machine, state.batch, state.column).values,
    );
    const ofSegments = new States(spec, picked, scratch, segments + 1, arrays);
    const inTurn = scratch.array(frames, REF_BYTES);
    const halves = scratch.array(2 * frames, REF_BYTES);
    kernels.repeatRef(halves, segments, frames);
    const ofFrames = ofSegments.select(halves, frames, scratch);
    kernels.listConsecutive(inTurn, 0, frames);
    for (let range = 0; segments > 0 && range < ranges; range++) {
      const starts = places + range * frames * REF_BYTES;
      const stops = starts + (count / 2) * REF_BYTES;
      for (const level of roundsOf(kernels.levelsOfFrames(starts, stops, frames))) {
        const round = scratch.borrow();
        const [copies, targets] = [0, 1].map(() => round.array(2 * segments + 2, REF_BYTES));
        kernels.planScans(copies, targets, halves, starts, stops, frames, segments, level);
        const sums = ofSegments.select(copies, 2 * segments + 2, round);
        sums.add(sums, targets, 2 * segments, round);
        for (const half of [halves, halves + frames * REF_BYTES]) {
          const work = round.borrow();
          ofFrames.add(sums.select(half, frames, work), inTurn, frames, work);
        }
      }
    }
    const finishing = { machine, states: ofFrames.columns, groups: frames, scratch };
    return finishers.map((finisher) => finish(finishing, finisher));
  };
}
