// Quantiles and distinct values have no state that can be added up. So the rows of the frames are held in the pool,
// with some that lie ahead, and a frame slides over them: see kernels/lookup/sliding.ts.

import { readColumn } from "../../columns/batch.ts";
import { ascendingKey } from "../../columns/keys.ts";
import { DenseColumn, type SelectedColumn, type Slice, visitColumn } from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { FoldPlan } from "../../functions/aggregate/folds.ts";
import { type Finisher, type Reducer, statesOf } from "../../functions/aggregate/reducers.ts";
import { BYTES, FLOATING, I64, U32 } from "../../kernels/layout/batch.ts";
import {
  AS_IT_IS,
  SLIDING_FLOAT_SUM_ROW_SIZE,
  SLIDING_ROW_SIZE,
  SLIDING_SIZE,
} from "../../kernels/layout/operators.ts";
import type { Extent } from "../../memory/free-list.ts";
import { KiB } from "../../memory/sizes.ts";
import type { Work } from "../../runtime/task.ts";
import { finish, nullIfFewer } from "../aggregate/reduction.ts";
import { concatenate } from "../batches.ts";
import { sortRows, sortScratchBytes } from "../sort/sort-rows.ts";
import { columnsAt, type FrameAction, type LookupTable, SCRATCH_FULL, Scratch } from "./action.ts";

/** It holds this part more than it has to, so that it loads each row only a few times. */
const AHEAD_PART = 1 / 2;
/** A first guess, and what a task holds besides its rows. */
const STRING_BYTES = 24;
const FIXED_BYTES = 24 * KiB;
/** A frame may differ from the last in all its rows. A kernel is given no more than this at once. */
const MOST_STEP_ROWS = 2 ** 24;

interface Quantile {
  readonly quantile: FoldPlan & { readonly kind: "quantile" };
  /** Of its result. */
  readonly storage: Storage;
}

interface Totals {
  readonly reducers: readonly Reducer[];
  readonly finisher: Finisher;
}

export type SlideSpec = { readonly column: number; readonly distinct: boolean } & (Quantile | Totals);

/** Some neighbouring rows of the table's column, ready for a frame to slide over. */
class HeldRows {
  start = 0;
  end = 0;
  state = 0;
  /** A null, and then the rows. */
  slices: Slice[] = [];
  readonly #table: LookupTable;
  readonly #spec: SlideSpec;
  readonly #storage: Storage;
  /** That of the values, if they are to be added or interpolated. */
  readonly #numbers: Storage;
  readonly #rowBytes: number;
  #room: Extent | undefined;

  constructor(table: LookupTable, spec: SlideSpec) {
    const adds = "reducers" in spec && spec.reducers.some(({ kind }) => kind === "add numbers");
    this.#table = table;
    this.#spec = spec;
    this.#storage = table.storages[spec.column];
    this.#numbers = adds || "quantile" in spec ? this.#storage : BYTES;
    this.#rowBytes = adds && this.#storage & FLOATING ? SLIDING_FLOAT_SUM_ROW_SIZE : SLIDING_ROW_SIZE;
  }

  *cover(start: number, end: number): Work {
    if (start >= this.start && end <= this.end) return;
    const { context } = this.#table;
    const stop = Math.min(end + Math.ceil((end - start) * AHEAD_PART), this.#table.rows);
    const rows = stop - start;
    let bytes =
      FIXED_BYTES +
      sortScratchBytes(rows) +
      rows * (this.#rowBytes + (widthOf(this.#storage) || STRING_BYTES) + 1);
    for ([this.start, this.end] = [0, 0]; ; ) {
      if (this.#room && this.#room.size < bytes) context.release(this.#room);
      if (this.#room === undefined || this.#room.size < bytes)
        this.#room = yield* context.reserve({ bytes, purpose: `a frame of up to ${end - start} rows` });
      try {
        return yield* this.#load(start, stop, new Scratch(context.machine, this.#room));
      } catch (thrown) {
        if (thrown !== SCRATCH_FULL) throw thrown;
      }
      bytes = Math.ceil(this.#room.size * (1 + AHEAD_PART));
    }
  }

  *#load(start: number, end: number, scratch: Scratch): Work {
    const { context, reader } = this.#table;
    const { machine } = context;
    const [storage, rows] = [this.#storage, end - start];
    const work = scratch.borrow();
    const pieces: Slice[] = [];
    for (let row = start; row < end; ) {
      const page = yield* reader.pageWith(row);
      const count = Math.min(end, page.firstRow + page.rows) - row;
      const columns = columnsAt(this.#table, [this.#spec.column], page.batch, row - page.firstRow);
      pieces.push({ batch: work.gather({ rows: count, columns }), start: 0, end: count });
      row += count;
      yield* context.checkpoint();
    }
    const batch = scratch.keep(concatenate(machine, pieces, [storage], work), work);
    this.slices = [scratch.nullRow([storage]), { batch, start: 0, end: rows }];
    const table = scratch.place(this.slices.slice(1));
    const { refs, spare: marks } = sortRows(machine, table, [ascendingKey(0, storage)], scratch);
    machine.kernels.fillBytes(marks, 0, rows);
    visitColumn(machine, table, 0, storage);
    machine.kernels.markValueChanges(marks, table.sources, table.rowBits, refs, rows, storage);
    const { validity, values } = readColumn(machine, batch, 0);
    this.state = scratch.zeros(1, SLIDING_SIZE);
    // biome-ignore format: a line for each of its room, the rows and their values
    machine.kernels.setUpSliding(
      this.state, scratch.array(rows, this.#rowBytes), this.#rowBytes,
      refs, marks, rows, start,
      validity, values, this.#numbers, this.#spec.distinct, "quantile" in this.#spec);
    [this.start, this.end] = [start, end];
  }
}

/** The arguments by which a kernel slides over some of the frames. */
type Sliding = readonly [
  state: number,
  ends: number,
  first: number,
  end: number,
  frames: number,
  ranges: number,
];

interface Results {
  slide(sliding: Sliding): void;
  finish(): SelectedColumn;
}

function zeros(scratch: Scratch, storage: Storage, rows: number): DenseColumn {
  const column = new DenseColumn(scratch.machine, scratch, storage, rows);
  scratch.machine.kernels.fillBytes(column.values, 0, rows * widthOf(storage));
  return column;
}

function totals(spec: Totals, frames: number, scratch: Scratch): Results {
  const { machine } = scratch;
  const counts = zeros(scratch, I64, frames);
  let sums: DenseColumn[] = [];
  const states = spec.reducers.flatMap((reducer) => {
    if (reducer.kind !== "add numbers") return counts.selected;
    sums = statesOf(reducer).map((storage) => zeros(scratch, storage, frames));
    return sums.map(({ selected }) => selected);
  });
  return {
    slide: (sliding) =>
      machine.kernels.slideTotals(
        ...sliding,
        counts.values,
        sums.at(-1)?.values ?? 0,
        sums.at(-2)?.values ?? 0,
      ),
    finish: () => finish({ machine, states, groups: frames, scratch }, spec.finisher),
  };
}

function quantiles(spec: Quantile, held: HeldRows, frames: number, scratch: Scratch): Results {
  const { machine } = scratch;
  const { storage, quantile } = spec;
  const { fraction, denominator, form, unit, overflowMessage } = quantile;
  const counts = zeros(scratch, I64, frames);
  const to = zeros(scratch, form === AS_IT_IS ? U32 : storage, frames);
  const table = scratch.place(held.end > 0 ? held.slices : [scratch.nullRow([storage])]);
  const result = [counts.values, to.values, widthOf(storage), 2 ** table.rowBits] as const;
  return {
    slide(sliding) {
      if (!machine.kernels.slideQuantiles(...sliding, ...result, fraction, denominator, form, unit))
        throw new SpillwayError("OVERFLOW", overflowMessage);
    },
    finish: () =>
      form === AS_IT_IS
        ? { column: 0, storage, table, refs: to.values }
        : nullIfFewer({ machine, states: [], groups: frames, scratch }, to, counts.values, 1),
  };
}

export function sliding(table: LookupTable, spec: SlideSpec): FrameAction {
  const { context } = table;
  const { kernels, view } = context.machine;
  const held = new HeldRows(table, spec);
  return function* (ends, frames, ranges, scratch) {
    const span = scratch.array(2, Float64Array.BYTES_PER_ELEMENT);
    kernels.spanOfFrames(span, ends, ranges * frames);
    const [start, end] = new Float64Array(view.buffer, span, 2);
    if (start < end) yield* held.cover(start, end);
    const results =
      "quantile" in spec ? quantiles(spec, held, frames, scratch) : totals(spec, frames, scratch);
    const step = Math.ceil(MOST_STEP_ROWS / (end - start));
    for (let first = 0; start < end && first < frames; first += step) {
      results.slide([held.state, ends, first, Math.min(first + step, frames), frames, ranges]);
      yield* context.checkpoint();
    }
    return [results.finish()];
  };
}
