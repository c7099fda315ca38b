import type { RangeColumn } from "../../columns/selection.ts";
import { I64 } from "../../kernels/layout/storage.ts";
import type { Work } from "../../runtime/task.ts";
import { DenseColumn } from "../aggregate/dense-column.ts";
import type { Action, Table } from "./action.ts";
import { numberAt, numbersOf } from "./action.ts";
import type { Scratch } from "./scratch.ts";
import type { SortedColumn } from "./search.ts";
import { Search } from "./search.ts";

/** Neighbours among the rows at hand are compared. Only the runs of the first and the last are searched for. */
export function findingRuns(table: Table, keys: readonly SortedColumn[]): Action {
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
