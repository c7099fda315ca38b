import type { Column } from "../../../functions/expression.ts";
import { columnsIn, ExpressionMap } from "../../../functions/expression.ts";
import type { Compute, Relation, Window, WindowCall } from "../../logical/relation.ts";
import { compute } from "../../logical/relation.ts";
import { columnsMadeBy, columnsReadBy, mapOperands, rewriteUpwards } from "../../logical/walk.ts";
import { takesRowsAsTheyCome } from "../../logical/windows.ts";
import { forEachTree } from "../rule.ts";

/** Moves a call into the window below it, unless it reads that one's results. They can then share a sort. */
export const mergeWindows = forEachTree((root) => rewriteUpwards(root, merge));

const PASS_ON_COLUMNS: readonly Relation["kind"][] = [
  "compute",
  "filter",
  "number",
  "sort",
  "head",
  "window",
];

/** The window with each operand in the column that first has its value, so that equal keys are seen to be equal. */
function withEarliestColumns(window: Window): Window {
  const steps: Compute[] = [];
  for (
    let below = window.input;
    "input" in below && PASS_ON_COLUMNS.includes(below.kind);
    below = below.input
  )
    if (below.kind === "compute") steps.push(below);
  const known = new ExpressionMap<Column>();
  const earliest = new Map<Column, Column>();
  for (const { computed } of steps.reverse())
    for (const [column, value] of computed)
      earliest.set(
        column,
        known.intern(value, () => column),
      );
  return mapOperands(window, (column) => earliest.get(column) ?? column) as Window;
}

function merge(relation: Relation): Relation {
  if (relation.kind !== "window") return relation;
  const upper = withEarliestColumns(relation);
  const between: Compute[] = [];
  let lower = upper.input;
  for (; lower.kind === "compute"; lower = lower.input) between.push(lower);
  if (lower.kind !== "window") return upper;

  const dependent = new Set(columnsMadeBy(lower));
  for (const [column, value] of between.toReversed().flatMap(({ computed }) => [...computed]))
    if (columnsIn(value).some((read) => dependent.has(read))) dependent.add(column);
  const readBy = (calls: WindowCall[]): Column[] => columnsReadBy({ ...upper, calls });
  const moves = (call: WindowCall): boolean =>
    !takesRowsAsTheyCome(call) && !readBy([call]).some((column) => dependent.has(column));
  const [moved, kept] = [upper.calls.filter(moves), upper.calls.filter((call) => !moves(call))];

  const needed = new Set(readBy(moved));
  for (const [column, value] of between.flatMap(({ computed }) => [...computed]))
    for (const read of needed.has(column) ? columnsIn(value) : []) needed.add(read);
  const computing = (rows: Relation, areNeeded: boolean): Relation =>
    between.reduceRight(
      (input, { computed }) =>
        compute(input, new Map([...computed].filter(([column]) => needed.has(column) === areNeeded))),
      rows,
    );
  const input = computing(
    { ...lower, input: computing(lower.input, true), calls: [...lower.calls, ...moved] },
    false,
  );
  return kept.length === 0 ? input : { ...upper, input, calls: kept };
}
