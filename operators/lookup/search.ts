// The lookups that find or fetch single rows: the first that is not before a value, the ends of a run of equal keys,
// and the values at a row's number.

import { bitsFor, DenseColumn, type RangeColumn, REF_BYTES } from "../../columns/selection.ts";
import type { Direction } from "../../functions/types/order.ts";
import { I64 } from "../../kernels/layout/batch.ts";
import {
  SEARCH_DESCENDING,
  SEARCH_NULLS_FIRST,
  SEARCH_PASSES_EQUAL,
} from "../../kernels/layout/operators.ts";
import { clamp } from "../../memory/sizes.ts";
import type { Work } from "../../runtime/task.ts";
import {
  type Action,
  copyNumbers,
  type LookupTable,
  numberAt,
  numbersOf,
  ROW_NUMBER_BYTES,
  type Scratch,
} from "./action.ts";

export interface SortedColumn extends Direction {
  readonly column: number;
}

/** Searches of one column. They go from page to page, all at once, and begin where the last ones ended. */
class Search {
  readonly #table: LookupTable;
  readonly #column: number;
  readonly #how: number;
  #lastRow = 0;

  constructor(table: LookupTable, { column, descending, nullsFirst }: SortedColumn, passesEqual: boolean) {
    this.#table = table;
    this.#column = column;
    this.#how =
      (descending ? SEARCH_DESCENDING : 0) |
      (nullsFirst ? SEARCH_NULLS_FIRST : 0) |
      (passesEqual ? SEARCH_PASSES_EQUAL : 0);
  }

  /** Moves each range's start up to the row that it seeks. The ends are used up. */
  *narrow(starts: number, ends: number, targets: RangeColumn, count: number): Work {
    const { context, reader } = this.#table;
    const { machine } = context;
    const { kernels } = machine;
    for (let open = 0, step = 0; ; ) {
      const next = kernels.nextOpenSearch(starts, ends, open, count);
      if (next === count) return;
      if (next > open) [open, step] = [next, 0];
      const [start, end] = [numberAt(machine, starts, open), numberAt(machine, ends, open)];
      const reach = Math.min(step, Math.floor((end - start) / 2));
      const row = clamp(this.#lastRow, start, end - 1);
      this.#lastRow = row + Math.sign(row - this.#lastRow) * reach;
      const { batch, firstRow, rows } = yield* reader.pageWith(this.#lastRow);
      // biome-ignore format: a line for each of the searches, their targets and the page
      kernels.narrowSearches(
        starts, ends, open, count,
        targets.batch, targets.column, targets.start,
        batch, this.#column, firstRow, rows, this.#how, targets.storage);
      step = 2 * step + rows;
      yield* context.checkpoint();
    }
  }

  /** One search, which begins near a row. */
  *find(start: number, end: number, target: RangeColumn, near: number, scratch: Scratch): Work<number> {
    const { machine } = scratch;
    const range = scratch.borrow().array(2, ROW_NUMBER_BYTES);
    machine.view.setBigInt64(range, BigInt(start), true);
    machine.view.setBigInt64(range + ROW_NUMBER_BYTES, BigInt(end), true);
    this.#lastRow = near;
    yield* this.narrow(range, range + ROW_NUMBER_BYTES, target, 1);
    return numberAt(machine, range, 0);
  }
}

export function searching(table: LookupTable, key: SortedColumn, passesEqual: boolean): Action {
  const search = new Search(table, key, passesEqual);
  return function* ([start, end, target], rows, scratch) {
    const found = new DenseColumn(scratch.machine, scratch, I64, 2 * rows);
    copyNumbers(table, [start, end], rows, found.values);
    yield* search.narrow(found.values, found.values + rows * ROW_NUMBER_BYTES, target, rows);
    return [found.selected];
  };
}

/** Neighbours among the rows at hand are compared. Only the runs of the first and the last are searched for. */
export function findingRuns(table: LookupTable, keys: readonly SortedColumn[]): Action {
  const { machine } = table.context;
  const { kernels } = machine;
  const searches = keys.map((key) => [false, true].map((passesEqual) => new Search(table, key, passesEqual)));
  let known = { start: 0, end: 0 };

  function* runOf(inputs: readonly RangeColumn[], index: number, scratch: Scratch): Work<typeof known> {
    const [low, high, row] = inputs
      .slice(0, 3)
      .map((input) => numberAt(machine, numbersOf(machine, input), index));
    if (row >= known.start && row < known.end) return known;
    let [start, end] = [low, Math.min(high, table.rows)];
    for (const [key, [down, up]] of searches.entries()) {
      const target = { ...inputs[3 + key], start: inputs[3 + key].start + index };
      start = yield* down.find(start, row, target, row, scratch);
      end = yield* up.find(row + 1, end, target, row, scratch);
    }
    known = { start, end };
    return known;
  }

  return function* (inputs, rows, scratch) {
    const [low, , position, ...values] = inputs;
    const { start } = yield* runOf(inputs, 0, scratch);
    const { end } = yield* runOf(inputs, rows - 1, scratch);
    const [starts, ends] = [0, 1].map(() => new DenseColumn(machine, scratch, I64, rows));
    const marks = scratch.zeros(rows, 1);
    const firstRow = numberAt(machine, numbersOf(machine, position), 0);
    for (const { batch, column, start: from, storage } of known.start > firstRow ? [low, ...values] : [])
      kernels.markChanges(marks, batch, column, from, rows, storage);
    kernels.spreadRuns(starts.values, ends.values, marks, rows, firstRow, start, end);
    return [starts.selected, ends.selected];
  };
}

/** Copies the rows that are wanted of each page in turn, and then picks from those copies. */
export function fetching(table: LookupTable, columns: readonly number[]): Action {
  const { context, reader } = table;
  const { machine } = context;
  const { kernels } = machine;
  const storages = columns.map((column) => table.storages[column]);
  return function* ([wanted], count, scratch) {
    const numbers = numbersOf(machine, wanted);
    const places = scratch.zeros(count, REF_BYTES);
    const refs = scratch.array(count, REF_BYTES);
    const rowBits = bitsFor(count);
    const copies = [scratch.nullRow(storages)];
    const nextFrom = (first: number): number =>
      kernels.nextUnfetched(numbers, places, first, count, table.rows);
    for (let first = nextFrom(0); first < count; first = nextFrom(first)) {
      const { batch, firstRow, rows: end } = yield* reader.pageWith(numberAt(machine, numbers, first));
      const place = copies.length << rowBits;
      const rows = kernels.listRowsOfPage(refs, numbers, places, first, count, firstRow, end, place);
      const page = scratch.place([{ batch, start: 0, end }]);
      const picked = columns.map((column, index) => ({
        column,
        storage: storages[index],
        table: page,
        refs,
      }));
      copies.push({ batch: scratch.gather({ rows, columns: picked }), start: 0, end: rows });
      yield* context.checkpoint();
    }
    const copied = { ...scratch.place(copies), rowBits };
    return storages.map((storage, column) => ({ column, storage, table: copied, refs: places }));
  };
}
