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
import type { SelectedColumn } from "../../columns/selection.ts";
import type { SliceTable } from "../../columns/slices.ts";
import { REF_BYTES, sliceAt, visitColumn } from "../../columns/slices.ts";
import { widthOf } from "../../columns/storage.ts";
import type { Finisher } from "../../functions/aggregate/reducers.ts";
import { statesOf } from "../../functions/aggregate/reducers.ts";
import { BY_WHOLE } from "../../kernels/layout/reduce.ts";
import { SLICE_END } from "../../kernels/layout/slices.ts";
import { DIGIT_COUNTS_SIZE, ENTRY_SIZE } from "../../kernels/layout/sort.ts";
import { finish } from "../aggregate/finishers.ts";
import { accumulate } from "../aggregate/reduction.ts";
import type { FrameAction, Table } from "./action.ts";
import type { Scratch } from "./scratch.ts";
import type { ReduceSpec } from "./segment-states.ts";
import { SegmentStates } from "./segment-states.ts";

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

export function reducing(table: Table, spec: ReduceSpec, finishers: readonly Finisher[]): FrameAction {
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
