import type { Selection } from "../../columns/selection.ts";
import { REF_BYTES } from "../../columns/slices.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Evaluator } from "./evaluator.ts";

/**
 * Lists at `to` the rows for which the evaluator's one result is true, and returns how many there are. A row
 * is listed by its item of `refs`, which may be `to` itself, or without those by its place in the selection.
 */
export function filterRows(
  machine: Machine,
  evaluator: Evaluator,
  selection: Selection,
  to: number,
  refs = 0,
): number {
  let count = 0;
  for (let from = 0; from < selection.rows; ) {
    const rows = evaluator.evaluate(selection, from);
    const [{ values, validity }] = evaluator.results;
    count += machine.kernels.listTrueRows(to + count * REF_BYTES, refs, from, values, validity, rows);
    from += rows;
  }
  return count;
}
