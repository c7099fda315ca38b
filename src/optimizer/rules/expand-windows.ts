// No operator computes a window. The calls that can share an order get one sort into a buffer, and then a pass in which
// each row looks up others by their numbers: see ../windows/window-rows.ts. An aggregate that no lookup computes, such
// as a list, is a grouping of the frames' rows that is joined back: see ../windows/grouped-frames.ts.

import type { AggregateFunction, Use } from "../../../functions/aggregate/composition.ts";
import { aggregateWithId } from "../../../functions/aggregates.ts";
import type { Column, Expression } from "../../../functions/expression.ts";
import { referenceTo } from "../../../functions/expression.ts";
import { orderKeyOf } from "../../../functions/types/order.ts";
import type { RowRange } from "../../../functions/windows.ts";
import { windowFunctionWithId } from "../../../functions/windows.ts";
import { atEndOf } from "../../logical/aggregate-calls.ts";
import type {
  AggregateCall,
  Frame,
  FrameBound,
  OrderKey,
  Relation,
  Subplan,
  WindowCall,
} from "../../logical/relation.ts";
import { ascending, compute, isSameKey, sort } from "../../logical/relation.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import { fullOrderOf, isWholePartition, takesRowsAsTheyCome } from "../../logical/windows.ts";
import { forEachTree } from "../rule.ts";
import type { GroupedFrame } from "../windows/grouped-frames.ts";
import { totalsOf, withGroupedFrames, withTotals } from "../windows/grouped-frames.ts";
import { endsOf, RowsOfWindow, TableLookups } from "../windows/window-rows.ts";

/** A window is a sort, and then lookups of each row among the sorted rows. */
export const expandWindows = forEachTree((root, { shared }) =>
  rewriteUpwards(root, (relation) =>
    relation.kind === "window"
      ? sortingsOf(relation.calls).reduce(
          (input, sorting) => withCalls(input, sorting, shared),
          relation.input,
        )
      : relation,
  ),
);

/** Frames of ROWS up to this far from their row are read without summaries. */
const SHORT_OFFSET = 512n;
const DISTINCT_SLIDES: readonly AggregateFunction[] = ["count", "sum", "avg"];

interface Sorting {
  readonly keys: readonly OrderKey[];
  readonly calls: WindowCall[];
}

function isSortedFor(keys: readonly OrderKey[], call: WindowCall): boolean {
  const { partition } = call;
  return (
    partition.every((column) => keys.slice(0, partition.length).some((key) => key.column === column)) &&
    fullOrderOf(call).every((key, index) => isSameKey(key, keys[partition.length + index]))
  );
}

/** As few sorts as serve all the calls. Those that number the rows as they come are first, with no sort. */
function sortingsOf(calls: readonly WindowCall[]): Sorting[] {
  const keyCount = (call: WindowCall): number => call.partition.length + fullOrderOf(call).length;
  const uses = (column: Column): number => calls.filter(({ partition }) => partition.includes(column)).length;
  const sortings: Sorting[] = [];
  for (const call of calls
    .filter((call) => !takesRowsAsTheyCome(call))
    .sort((a, b) => keyCount(b) - keyCount(a))) {
    const known = sortings.find(({ keys }) => isSortedFor(keys, call));
    const partition = call.partition.toSorted((a, b) => uses(b) - uses(a));
    const keys = [...partition.map(ascending), ...fullOrderOf(call)];
    if (known) known.calls.push(call);
    else sortings.push({ keys, calls: [call] });
  }
  const first = calls.filter(takesRowsAsTheyCome);
  return first.length > 0 ? [{ keys: [], calls: first }, ...sortings] : sortings;
}

function isShort({ unit, from, to }: Frame): boolean {
  const isNear = ({ kind, offset }: FrameBound): boolean =>
    kind === "current row" || (offset?.kind === "constant" && (offset.value as bigint) <= SHORT_OFFSET);
  return unit === "rows" && isNear(from) && isNear(to);
}

/** Unset if no lookup computes it. */
function lookUpAggregate(
  lookups: TableLookups,
  window: WindowCall,
  call: AggregateCall,
  frame: RowRange[],
): Expression | undefined {
  const { function: name, argument, parameter, order, filter, result } = call;
  const { reduce, end, ignoresRepeats } = aggregateWithId(name);
  const distinct = call.distinct === true && argument !== undefined && !ignoresRepeats;
  const value = argument && referenceTo(argument);
  const use: Use = (inner) => lookups.reduce(frame, isShort(window.frame), inner);
  if (end) return atEndOf(call, lookups.position, use);
  if (order || filter) return undefined;
  if (reduce && !distinct) return use({ function: name, value, parameter });
  const isQuantile = name === "median" || name === "quantile" || name === "quantileDiscrete";
  if (value === undefined || isWholePartition(window) || !(isQuantile || DISTINCT_SLIDES.includes(name)))
    return undefined;
  const slide = {
    kind: "slide",
    inputs: endsOf(frame),
    call: { function: name, argument: 0, parameter, distinct },
  } as const;
  return lookups.add(slide, [orderKeyOf(value)], [result.type])[0];
}

function withCalls(input: Relation, { keys, calls }: Sorting, shared: Map<number, Subplan>): Relation {
  const totals = totalsOf(calls);
  if (totals) return withTotals(input, calls[0].partition, totals, shared);
  const lookups = new TableLookups();
  const computed = new Map<Column, Expression>();
  const grouped: GroupedFrame[] = [];
  for (const window of calls) {
    const rows = new RowsOfWindow(lookups, window, keys);
    const { call: given } = window;
    if ("inputs" in given) {
      computed.set(given.result, windowFunctionWithId(given.function).plan(rows, given.inputs));
      continue;
    }
    const call: AggregateCall =
      given.function === "countDistinct" ? { ...given, function: "count", distinct: true } : given;
    const frame = rows.frame();
    const value = lookUpAggregate(lookups, window, call, frame);
    if (value) computed.set(call.result, value);
    else
      grouped.push({ call, frame, owner: rows.ownerOfFrame(), isWholePartition: isWholePartition(window) });
  }
  const label = { name: "Window", detail: calls.map(({ call }) => call.result.name).join(", ") };
  const found = compute(lookups.addTo(sort(input, keys), shared, label), computed);
  return withGroupedFrames(found, lookups.position, grouped, shared);
}
