import { hasOrder } from "../../../columns/types.ts";
import { aggregateWithId } from "../../../functions/aggregates.ts";
import type { Column } from "../../../functions/expression.ts";
import { isWholePartition } from "../../logical/frames.ts";
import type { AggregateCall, Relation, Subplan, WindowCall } from "../../logical/relation.ts";
import { aggregate, join } from "../../logical/relation.ts";
import { SharedRelation } from "../../logical/sharing.ts";
import { columnsOf, mapOperands } from "../../logical/walk.ts";
import { notDistinct } from "../comparisons.ts";
/** The calls, if all are plain aggregates of whole partitions by the same keys, and so need no sort. */
export function totalsOf(windows: readonly WindowCall[]): AggregateCall[] | undefined {
  const [{ partition: keys }] = windows;
  const totals = windows.flatMap((window) => {
    const { call, partition } = window;
    const isAlike = partition.length === keys.length && partition.every((key) => keys.includes(key));
    const isPlain = !("inputs" in call) && !call.distinct && !call.order && !call.filter;
    return isAlike &&
      isPlain &&
      isWholePartition(window) &&
      window.order.length === 0 &&
      aggregateWithId(call.function).reduce
      ? call
      : [];
  });
  const mayJoin = keys.length > 0 && keys.every(({ type }) => hasOrder(type) && type.kind !== "null");
  return mayJoin && totals.length === windows.length ? totals : undefined;
}

/** Joins each row to the aggregates of its group. */
export function withTotals(
  input: Relation,
  keys: readonly Column[],
  totals: readonly AggregateCall[],
  shared: Map<number, Subplan>,
): Relation {
  const rows = new SharedRelation(shared, "rows of a window", input, columnsOf(input));
  const { relation, copyOf } = rows.copy();
  const groups = mapOperands(aggregate(relation, keys, totals), copyOf);
  return join(
    "inner",
    rows.inPlace(),
    groups,
    keys.map((key) => notDistinct(key, copyOf(key))),
  );
}
