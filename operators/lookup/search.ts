import type { RangeColumn } from "../../columns/selection.ts";
import type { Direction } from "../../functions/lookups.ts";
import { SEARCH_DESCENDING, SEARCH_NULLS_FIRST, SEARCH_PASSES_EQUAL } from "../../kernels/layout/lookup.ts";
import { I64 } from "../../kernels/layout/storage.ts";
import { clamp } from "../../memory/sizes.ts";
import type { Work } from "../../runtime/task.ts";
import { DenseColumn } from "../aggregate/dense-column.ts";
import type { Action, Table } from "./action.ts";
import { copyNumbers, numberAt, ROW_NUMBER_BYTES } from "./action.ts";
import type { Scratch } from "./scratch.ts";

export interface SortedColumn extends Direction {
  readonly column: number;
}

/** Searches of one column. They go from page to page, all at once, and begin where the last ones ended. */
export class Search {
  readonly #table: Table;
  readonly #column: number;
  readonly #how: number;
  #lastRow = 0;

  constructor(table: Table, { column, descending, nullsFirst }: SortedColumn, passesEqual: boolean) {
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

export function searching(table: Table, key: SortedColumn, passesEqual: boolean): Action {
  const search = new Search(table, key, passesEqual);
  return function* ([start, end, target], rows, scratch) {
    const found = new DenseColumn(scratch.machine, scratch, I64, 2 * rows);
    copyNumbers(table, [start, end], rows, found.values);
    yield* search.narrow(found.values, found.values + rows * ROW_NUMBER_BYTES, target, rows);
    return [found.selected];
  };
}
