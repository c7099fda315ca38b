// Reduces rows to the states of their groups, a pass for each column, and finishes those into results. Exact sums are
// kept in 128 bits, or 192 for wide decimals, and checked once at the end. With few groups, rows take turns among
// several copies of the sums, so that no addition waits for the last.

import { bitmapBytes, readColumn } from "../../columns/batch.ts";
import type { FloatKey, Key } from "../../columns/keys.ts";
import { DenseColumn, REF_BYTES, type SelectedColumn, visitColumn } from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import {
  type Finisher,
  type Folder,
  PAIR_MOMENTS,
  type Picker,
  type Reads,
  type Reducer,
  statesOf,
  type Tally,
  type Totals,
  type Variance,
} from "../../functions/aggregate/reducers.ts";
import { BYTES, F64, FLOATING, I64, I128 } from "../../kernels/layout/batch.ts";
import {
  BY_WHOLE,
  STATE_COPIES,
  TALLY_COUNTS,
  TALLY_LENGTHS,
  TALLY_LONGEST,
} from "../../kernels/layout/operators.ts";
import { type Arena, KiB, pieceSize, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { RunOrder } from "./find-groups.ts";
import { type RowGrouping, type RowsByGroup, SPARE_ROW_BYTES } from "./find-groups.ts";

export interface AggregateStage {
  readonly keys: readonly Key[];
  readonly reducers: readonly Reducer[];
}

export interface AggregateSpec {
  readonly floatKeys: readonly FloatKey[];
  readonly input: AggregateStage;
  /** The same keys and states, as the columns of runs. */
  readonly runs: AggregateStage;
  readonly order: RunOrder;
  readonly finishers: readonly Finisher[];
}

const TALLIES: Record<Exclude<Tally, "count values">, number> = {
  "add counts": TALLY_COUNTS,
  "add lengths": TALLY_LENGTHS,
  "longest length": TALLY_LONGEST,
};

/** Copies of the states pay while they all fit the first-level cache. */
const MOST_COPIED_BYTES = 16 * KiB;

/** The scratch that `accumulate` takes. */
export function tableBytes(reducer: Reducer): number {
  if (reducer.kind === "pair moments") return pieceSize(PAIR_MOMENTS.length * REF_BYTES);
  return "lengths" in reducer ? pieceSize(reducer.lengths.length) : 0;
}

export function reducerBytes(reducer: Reducer, groups: number): number {
  if (reducer.kind === "pick") return pieceSize(groups * REF_BYTES);
  return tableBytes(reducer) + total(statesOf(reducer), (storage) => DenseColumn.bytes(storage, groups));
}

/** Whether it must see every row. If not, each group's first row will do. */
export function readsEveryRow(machine: Machine, reducer: Reducer, { table, count }: RowsByGroup): boolean {
  if (reducer.kind !== "pick") return true;
  return (
    count < table.rows &&
    (reducer.direction !== 0 || visitColumn(machine, table, reducer.column, reducer.storage))
  );
}

/** Has `add` work in several copies of states of one storage, if the groups are few: see kernels/aggregate/reduce.ts. */
function inCopies(
  { kernels }: Machine,
  { table, spare, count }: RowsByGroup,
  states: readonly number[],
  storage: Storage,
  add: (to: readonly number[], stride: number) => void,
): void {
  const stride = count * widthOf(storage);
  const bytes = states.length * STATE_COPIES * stride;
  if (bytes > Math.min(MOST_COPIED_BYTES, table.rows * SPARE_ROW_BYTES)) {
    add(states, 0);
    return;
  }
  const copies = states.map((_, index) => spare + index * STATE_COPIES * stride);
  kernels.fillBytes(spare, 0, bytes);
  add(copies, stride);
  for (let index = 0; index < states.length; index++)
    kernels.addCopies(states[index], copies[index], stride, storage === F64);
}

/** The counts must stay below 2^32. */
export function countRows(machine: Machine, rows: RowsByGroup, counts: number): void {
  const { table, groups, count } = rows;
  if (count === 1) machine.setU32(counts, machine.getU32(counts) + table.rows);
  else
    inCopies(machine, rows, [counts], I64, (to, stride) =>
      machine.kernels.countRows(to[0], stride, groups, table.rows),
    );
}

/** Folds the reducer's column, which has been visited, into its states. `settleSums` must follow the last rows. */
export function accumulate(
  machine: Machine,
  rows: RowsByGroup,
  reducer: Folder,
  states: readonly number[],
  scratch: Arena,
): void {
  const { kernels } = machine;
  const { groups } = rows;
  const { address, count, sources } = rows.table;
  const { kind, column, storage } = reducer;
  const first = states[0];
  if (kind === "add numbers") {
    inCopies(machine, rows, states, storage & FLOATING ? F64 : I128, (to, stride) =>
      kernels.addNumbers(to[to.length - 1], to[0], stride, address, count, sources, groups, storage),
    );
  } else if (kind === "count values") {
    kernels.countValues(first, address, count, sources, groups);
  } else if (kind === "add lengths of codes") {
    const lengths = scratch.take(reducer.lengths.length);
    machine.bytes(lengths, reducer.lengths.length).set(reducer.lengths);
    kernels.addCodeLengths(first, address, count, sources, groups, widthOf(storage), lengths);
  } else if (kind === "add sums") {
    kernels.addSums(first, address, count, sources, groups);
  } else if (kind === "combine") {
    const { areStates, numbers, how } = reducer;
    kernels.combineValues(
      first,
      states[1],
      states[2] ?? 0,
      address,
      count,
      groups,
      column,
      areStates,
      numbers[0],
      how,
    );
  } else if (kind === "pair moments") {
    const list = scratch.take(tableBytes(reducer));
    for (const [index, state] of states.entries()) machine.setU32(list + index * REF_BYTES, state);
    kernels.addPairMoments(
      list,
      address,
      count,
      groups,
      column,
      reducer.areStates,
      reducer.numbers[0],
      reducer.numbers[1],
    );
  } else if (kind === "moments" || kind === "higher moments") {
    const [, origins, means, squares, cubes = 0, fourths = 0] = states;
    const { areStates, numbers } = reducer;
    kernels.addMoments(
      first,
      origins,
      means,
      squares,
      cubes,
      fourths,
      address,
      count,
      groups,
      column,
      areStates,
      numbers[0],
    );
  } else {
    kernels.tallyRows(first, address, count, sources, groups, TALLIES[kind]);
  }
}

/** Exact sums grow in a form of their own, which holds those of up to 2^31 rows. */
export function settleSums(
  machine: Machine,
  reducer: Reducer,
  states: readonly number[],
  count: number,
): void {
  if (reducer.kind !== "add numbers" || reducer.storage & FLOATING) return;
  for (const sums of states) machine.kernels.joinHalves(sums, count);
}

type FoundGroups = RowsByGroup & Pick<RowGrouping, "firstRefs">;

/** Runs reducers over all the rows of some groups. */
export class Reduction {
  readonly #machine: Machine;
  readonly #found: FoundGroups;
  readonly #scratch: Arena;
  /** The arguments by which a kernel walks the visited column. */
  readonly #rows: readonly [slices: number, sliceCount: number, sources: number, groups: number];
  /** These also count the values of every column that has no nulls. */
  #rowCounts: DenseColumn | undefined;

  constructor(machine: Machine, found: FoundGroups, scratch: Arena) {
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
    if (reducer.kind === "count rows" || (!this.#visit(reducer) && reducer.kind === "count values"))
      return [this.#countRows().selected];
    const states = statesOf(reducer).map((state) => this.#zeros(state));
    const addresses = states.map(({ values }) => values);
    accumulate(this.#machine, this.#found, reducer, addresses, this.#scratch);
    settleSums(this.#machine, reducer, addresses, this.#found.count);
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
    this.#rowCounts = this.#zeros(I64);
    countRows(this.#machine, this.#found, this.#rowCounts.values);
    return this.#rowCounts;
  }

  #pick(picker: Picker): number {
    const { table, firstRefs, count, spare } = this.#found;
    if (!readsEveryRow(this.#machine, picker, this.#found)) return firstRefs;
    const { kernels } = this.#machine;
    const { storage, direction, by = BY_WHOLE } = picker;
    const picked = this.#scratch.take(count * REF_BYTES);
    kernels.copyBytes(picked, firstRefs, count * REF_BYTES);
    const mayHoldNulls = this.#visit(picker);
    if (direction === 0 || storage === BYTES || storage === I128) {
      kernels.pickRows(picked, ...this.#rows, table.rowBits, storage, direction, by, mayHoldNulls);
    } else {
      kernels.fillBytes(spare, 0, count * widthOf(I64));
      kernels.pickExtremes(picked, ...this.#rows, table.rowBits, storage, direction, spare);
    }
    return picked;
  }
}

export function finisherBytes({ kind }: Finisher, groups: number): number {
  return kind === "as it is" ? 0 : DenseColumn.bytes(I128, groups) + pieceSize(bitmapBytes(groups));
}

interface Finishing {
  readonly machine: Machine;
  readonly states: readonly SelectedColumn[];
  readonly groups: number;
  readonly scratch: Arena;
}

function valuesOf({ machine, states }: Finishing, state: number | undefined): number {
  const selected = state === undefined ? undefined : states[state];
  return selected && "batch" in selected ? readColumn(machine, selected.batch, selected.column).values : 0;
}

/** Whether -0 or 0 was picked depends on the order of the rows, and the result must not. */
function extreme({ machine, groups, scratch }: Finishing, picked: SelectedColumn): SelectedColumn {
  if (!(picked.storage & FLOATING && "refs" in picked)) return picked;
  const { kernels } = machine;
  const { table, refs, storage } = picked;
  const result = new DenseColumn(machine, scratch, storage, groups);
  if (visitColumn(machine, table, picked.column, storage)) {
    result.setValidity(machine, scratch.take(bitmapBytes(groups)));
    kernels.gatherValidity(result.validity, table.sources, table.rowBits, refs, groups);
  }
  kernels.gatherFixed(result.values, widthOf(storage), table.sources, table.rowBits, refs, groups);
  kernels.canonicalizeFloats(result.values, groups, widthOf(storage));
  return result.selected;
}

export function nullIfFewer(
  { machine, groups, scratch }: Finishing,
  result: DenseColumn,
  counts: number,
  least: number,
): SelectedColumn {
  const validity = scratch.take(bitmapBytes(groups));
  if (machine.kernels.markCounted(validity, counts, groups, least) > 0) result.setValidity(machine, validity);
  return result.selected;
}

function variance(finishing: Finishing, { count, squares, scale, takesRoot }: Variance): SelectedColumn {
  const { machine, groups, scratch } = finishing;
  const result = new DenseColumn(machine, scratch, F64, groups);
  const counts = valuesOf(finishing, count);
  machine.kernels.finishVariances(
    result.values,
    valuesOf(finishing, squares),
    counts,
    groups,
    10 ** scale,
    takesRoot,
  );
  return nullIfFewer(finishing, result, counts, 2);
}

function fromTotals(finishing: Finishing, finisher: Finisher & Totals): SelectedColumn {
  const { machine, states, groups, scratch } = finishing;
  const { kernels } = machine;
  const result = new DenseColumn(machine, scratch, finisher.kind === "sum" ? finisher.storage : F64, groups);
  const counts = valuesOf(finishing, finisher.count);
  const sums = valuesOf(finishing, finisher.sums.at(-1));
  const highSums = valuesOf(finishing, finisher.sums.at(-2));
  const isExact = states[finisher.sums[0]].storage === I128;

  if (finisher.kind === "average") {
    if (isExact) kernels.sumsToFloats(result.values, sums, highSums, groups);
    kernels.divideByCounts(
      result.values,
      isExact ? result.values : sums,
      counts,
      groups,
      10 ** finisher.scale,
    );
  } else if (finisher.kind === "sum") {
    if (!isExact) kernels.copyBytes(result.values, sums, groups * widthOf(F64));
    else if (!kernels.finishSums(result.values, finisher.storage, sums, highSums, groups)) {
      throw new SpillwayError("OVERFLOW", finisher.overflowMessage);
    }
  }
  return nullIfFewer(finishing, result, counts, 1);
}

export function finish(finishing: Finishing, finisher: Finisher): SelectedColumn {
  if ("sums" in finisher) return fromTotals(finishing, finisher);
  if (finisher.kind === "variance") return variance(finishing, finisher);
  const state = finishing.states[finisher.state];
  return finisher.kind === "extreme" ? extreme(finishing, state) : state;
}
