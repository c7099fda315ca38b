import type { SelectedColumn } from "../../columns/selection.ts";
import { REF_BYTES, visitColumn } from "../../columns/slices.ts";
import { type Storage, widthOf } from "../../columns/storage.ts";
import {
  type Picker,
  type Reads,
  type Reducer,
  statesOf,
  type Tally,
} from "../../functions/aggregate/reducers.ts";
import {
  STATE_COPIES,
  TALLY_COUNTS,
  TALLY_LENGTHS,
  TALLY_LONGEST,
  TALLY_VALID,
} from "../../kernels/layout/reduce.ts";
import { BYTES, F64, I64, I128 } from "../../kernels/layout/storage.ts";
import { type Arena, pieceSize } from "../../memory/arena.ts";
import { KiB, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { DenseColumn } from "./dense-column.ts";
import { type Groups, SPARE_ROW_BYTES } from "./find-groups.ts";

const TALLIES: Record<Tally, number> = {
  "count values": TALLY_VALID,
  "add counts": TALLY_COUNTS,
  "add lengths": TALLY_LENGTHS,
  "longest length": TALLY_LONGEST,
};

/** Copies of the states pay while they all fit the first-level cache. */
const MOST_COPIED_BYTES = 16 * KiB;

export function reducerBytes(reducer: Reducer, groups: number, mayHoldNulls: boolean): number {
  // Without nulls, any value is that of the group's first row, which is known already.
  if (reducer.kind === "pick")
    return reducer.direction === 0 && !mayHoldNulls ? 0 : pieceSize(groups * REF_BYTES);
  const table = "lengths" in reducer ? pieceSize(reducer.lengths.length) : 0;
  return table + total(statesOf(reducer), (storage) => DenseColumn.bytes(storage, groups));
}

/** Whether it must see every row. If not, each group's first row will do. */
export function readsEveryRow(machine: Machine, reducer: Reducer, { table, count }: Groups): boolean {
  if (reducer.kind !== "pick") return true;
  return (
    count < table.rows &&
    (reducer.direction !== 0 || visitColumn(machine, table, reducer.column, reducer.storage))
  );
}

/** Runs reducers over rows whose groups are known. */
export class Reduction {
  readonly #machine: Machine;
  readonly #found: Groups;
  readonly #scratch: Arena;
  /** The arguments by which a kernel walks the visited column. */
  readonly #rows: readonly [slices: number, sliceCount: number, sources: number, groups: number];
  /** These also count the values of every column that has no nulls. */
  #rowCounts: DenseColumn | undefined;

  constructor(machine: Machine, found: Groups, scratch: Arena) {
    this.#machine = machine;
    this.#found = found;
    this.#scratch = scratch;
    this.#rows = [found.table.address, found.table.count, found.table.sources, found.groups];
  }

  states(reducer: Reducer): SelectedColumn[] {
    if (reducer.kind === "pick") {
      const { column, storage } = reducer;
      return [{ column, storage, table: this.#found.table, refs: this.#pick(reducer) }];
    }
    if (reducer.kind === "count rows") return [this.#countRows().selected];
    const { kind, column, storage } = reducer;
    if (!this.#visit(reducer) && kind === "count values") return [this.#countRows().selected];

    const { kernels } = this.#machine;
    const states = statesOf(reducer).map((state) => this.#zeros(state));
    const [first, ...others] = states.map(({ values }) => values);
    if (kind === "add numbers") {
      this.#addNumbers(states, storage);
    } else if (kind === "add lengths of codes") {
      const lengths = this.#scratch.take(reducer.lengths.length);
      this.#machine.bytes(lengths, reducer.lengths.length).set(reducer.lengths);
      kernels.addCodeLengths(first, ...this.#rows, widthOf(storage), lengths);
    } else if (kind === "add sums") {
      kernels.addSums(first, ...this.#rows);
    } else if (kind === "moments" || kind === "add moments") {
      const { table, groups, count, spare } = this.#found;
      const [origins, means, squares] = others;
      const rows = [spare, table.address, table.count, groups, column, kind === "add moments"] as const;
      kernels.findMeans(first, origins, means, count, ...rows, storage);
      kernels.addSquares(squares, means, ...rows);
    } else {
      kernels.tallyRows(first, ...this.#rows, TALLIES[kind]);
    }
    return states.map(({ selected }) => selected);
  }

  #visit({ column, storage }: Reads): boolean {
    return visitColumn(this.#machine, this.#found.table, column, storage);
  }

  #zeros(storage: Storage): DenseColumn {
    const { count } = this.#found;
    const column = new DenseColumn(this.#machine, this.#scratch, storage, count);
    this.#machine.kernels.fillBytes(column.values, 0, count * widthOf(storage));
    return column;
  }

  #countRows(): DenseColumn {
    if (this.#rowCounts) return this.#rowCounts;
    const { table, groups, count } = this.#found;
    const { kernels } = this.#machine;
    const counts = this.#zeros(I64);
    if (count === 1) this.#machine.setU32(counts.values, table.rows);
    else this.#inCopies([counts], ([to], stride) => kernels.countRows(to, stride, groups, table.rows));
    this.#rowCounts = counts;
    return counts;
  }

  #addNumbers(sums: readonly DenseColumn[], storage: Storage): void {
    const { kernels } = this.#machine;
    this.#inCopies(sums, (to, stride) =>
      kernels.addNumbers(to[to.length - 1], to[0], stride, ...this.#rows, storage),
    );
    for (const { selected, values } of sums) {
      if (selected.storage === I128) kernels.joinHalves(values, this.#found.count);
    }
  }

  /** Has `add` work in several copies of states of one storage, if the groups are few: see kernels/aggregate/sums.ts. */
  #inCopies(states: readonly DenseColumn[], add: (to: readonly number[], stride: number) => void): void {
    const { kernels } = this.#machine;
    const { table, spare, count } = this.#found;
    const { storage } = states[0].selected;
    const stride = count * widthOf(storage);
    const bytes = states.length * STATE_COPIES * stride;
    const values = states.map((state) => state.values);
    if (bytes > Math.min(MOST_COPIED_BYTES, table.rows * SPARE_ROW_BYTES)) {
      add(values, 0);
      return;
    }
    const copies = states.map((_, index) => spare + index * STATE_COPIES * stride);
    kernels.fillBytes(spare, 0, bytes);
    add(copies, stride);
    for (const [index, to] of values.entries()) kernels.addCopies(to, copies[index], stride, storage === F64);
  }

  #pick(picker: Picker): number {
    const { table, firstRefs, count, spare } = this.#found;
    if (!readsEveryRow(this.#machine, picker, this.#found)) return firstRefs;
    const { kernels } = this.#machine;
    const { storage, direction } = picker;
    const picked = this.#scratch.take(count * REF_BYTES);
    kernels.copyBytes(picked, firstRefs, count * REF_BYTES);
    const mayHoldNulls = this.#visit(picker);
    if (direction === 0 || storage === BYTES || storage === I128) {
      kernels.pickRows(picked, ...this.#rows, table.rowBits, storage, direction, mayHoldNulls);
    } else {
      kernels.fillBytes(spare, 0, count * widthOf(I64));
      kernels.pickExtremes(picked, ...this.#rows, table.rowBits, storage, direction, spare);
    }
    return picked;
  }
}
