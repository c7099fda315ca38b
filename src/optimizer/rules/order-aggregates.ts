// Plans the aggregates that cannot read their group's rows as they come. One with its own ORDER BY or FILTER gets a sort
// or a filter. `mode`, `entropy` and `histogram` aggregate the result of a first aggregate, which counts each value.
// `mad` joins the rows to their medians, and `max(x, n)` is a list of each group's first rows.

import { deviationOf, type Use } from "../../../functions/aggregate/composition.ts";
import { aggregateType, aggregateWithId, dependsOnOrder } from "../../../functions/aggregates.ts";
import { type Column, type Expression, newColumn, referenceTo } from "../../../functions/expression.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import { aggregateCall, atEndOf, listingIn } from "../../logical/aggregate-calls.ts";
import {
  type Aggregate,
  type AggregateCall,
  aggregate,
  ascending,
  compute,
  filter,
  join,
  type OrderKey,
  type Relation,
  SharedRelation,
  type Subplan,
  sort,
} from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { columnsReadBy, mapOperands, rewriteUpwards } from "../../logical/walk.ts";
import { notDistinct } from "../comparisons.ts";
import { forEachTree } from "../rule.ts";
import { withTotals } from "../windows/grouped-frames.ts";

/** An aggregate's own ORDER BY or FILTER is a sort or a filter below it. Calls that read different rows are joined by their keys. */
export const orderAggregates = forEachTree((root, { shared }) =>
  rewriteUpwards(root, (relation) => split(relation, shared)),
);

/** The same, only for the aggregates with a call that is made of others or that lists only its first rows. */
export const regroupAggregates = forEachTree((root, { shared }) =>
  rewriteUpwards(root, (relation) =>
    relation.kind === "aggregate" && relation.calls.some((call) => regroups(call) || mostItemsOf(call))
      ? split(relation, shared)
      : relation,
  ),
);

type Shared = Map<number, Subplan>;

/** Whether its group is one of other rows: its values' tallies, or their distances from the median. */
function regroups({ function: name }: AggregateCall): boolean {
  return name === "mad" || aggregateWithId(name).ofTallies !== undefined;
}

function hasOwnRows(call: AggregateCall): boolean {
  return call.order !== undefined || call.filter !== undefined || regroups(call);
}

function mostItemsOf({ function: name, parameter }: AggregateCall): number | undefined {
  return name === "list" && typeof parameter === "number" ? parameter : undefined;
}

/** Whether it takes all the rows, if in an order of its own. */
function takesAllRows(call: AggregateCall): boolean {
  return !hasOwnRows(call) || (!call.filter && !call.distinct && !regroups(call) && !mostItemsOf(call));
}

/** Equal for calls that can read the same rows. */
function viewOf(call: AggregateCall): string {
  const keys = call.order?.map(({ column, descending, nullsFirst }) => [column.id, descending, nullsFirst]);
  const isPicky = hasOwnRows(call) && (call.distinct || regroups(call));
  const picked = isPicky && [
    call.argument?.id,
    call.distinct === true,
    regroups(call),
    call.function === "mad",
  ];
  return JSON.stringify([keys, call.filter?.id, mostItemsOf(call), picked]);
}

/** The same groups, where `define` makes each call of others, or leaves it as it is. */
function redefined(
  { input, keys, calls }: Aggregate,
  shared: Shared,
  define: (call: AggregateCall, value: Expression, use: Use) => Expression | undefined,
): Relation {
  const added = new AddedColumns();
  const inner: AggregateCall[] = [];
  const results = new Map<Column, Expression>();
  for (const call of calls) {
    const use: Use = (wanted) =>
      listingIn(inner)(aggregateCall(added, wanted, (type) => newColumn(call.result.name, type)));
    const result = call.argument && define(call, referenceTo(call.argument), use);
    if (result) results.set(call.result, result);
    else inner.push(call);
  }
  return compute(split(aggregate(added.addTo(input), keys, inner), shared), results);
}

function ofTallies(groups: Aggregate, argument: Column, shared: Shared): Relation {
  const [count, ordinal, place] = ["rows", "place", "first place"].map((name) => newColumn(name, INT64));
  const seesOrder = groups.calls.some((call) => dependsOnOrder(call.function));
  const input = aggregate(
    seesOrder ? { kind: "number", input: groups.input, ordinal } : groups.input,
    [...groups.keys, argument],
    [
      { result: count, function: "count" },
      ...(seesOrder ? [{ result: place, function: "min", argument: ordinal } as const] : []),
    ],
  );
  return redefined({ ...groups, input }, shared, (call, value, use) =>
    aggregateWithId(call.function).ofTallies?.(
      { value, count: referenceTo(count), place: referenceTo(place) },
      use,
      call.parameter,
    ),
  );
}

function ofDeviations(groups: Aggregate, argument: Column, shared: Shared): Relation {
  const median = newColumn("median", aggregateType("median", argument));
  const input = withTotals(
    groups.input,
    groups.keys,
    [{ result: median, function: "median", argument }],
    shared,
  );
  return redefined({ ...groups, input }, shared, (_, value, use) =>
    use({ function: "median", value: deviationOf(value, referenceTo(median)) }),
  );
}

/** Each group's first rows. As in DuckDB, those that tie on the first key come out last to first. */
function firstRows(
  input: Relation,
  keys: readonly Column[],
  order: readonly OrderKey[],
  count: number,
): Relation {
  const ordinal = newColumn("place", INT64);
  const first: Relation =
    keys.length === 0 ? { kind: "sort", input, order, count } : { kind: "head", input, keys, order, count };
  return sort({ kind: "number", input: first, ordinal }, [
    order[0],
    { ...ascending(ordinal), descending: true },
  ]);
}

/** Gives its calls, which agree on that, their rows. */
function withOwnRows({ input, keys, calls }: Aggregate, shared: Shared): Relation {
  const own = calls.find(hasOwnRows);
  if (own?.argument === undefined) return aggregate(input, keys, calls);
  const { order = [], filter: condition, distinct, argument } = own;
  let rows = filter(input, condition ? [referenceTo(condition)] : []);
  if (distinct) rows = aggregate(rows, [...keys, argument, ...order.map(({ column }) => column)]);
  const most = mostItemsOf(own);
  const plain = (call: AggregateCall): AggregateCall =>
    hasOwnRows(call)
      ? {
          ...call,
          order: undefined,
          filter: undefined,
          distinct: false,
          parameter: most ? undefined : call.parameter,
        }
      : call;
  const groups = aggregate(
    most ? firstRows(rows, keys, order, most) : sort(rows, order),
    keys,
    calls.map(plain),
  );
  if (!regroups(own)) return groups;
  return (own.function === "mad" ? ofDeviations : ofTallies)(groups, argument, shared);
}

/** The calls that can share an aggregate. The first of these has every group. */
function byView(calls: readonly AggregateCall[]): AggregateCall[][] {
  const views = new Map<string, AggregateCall[]>();
  const isIndifferent = (call: AggregateCall): boolean => !hasOwnRows(call) && !dependsOnOrder(call.function);
  for (const call of calls)
    if (!isIndifferent(call)) views.set(viewOf(call), [...(views.get(viewOf(call)) ?? []), call]);
  const all = [...views.values()];
  const indifferent = calls.filter(isIndifferent);
  const first = all.find(([call]) => (indifferent.length > 0 ? takesAllRows(call) : !call.filter)) ?? [];
  return [[...first, ...indifferent], ...all.filter((alike) => alike !== first)];
}

function split(relation: Relation, shared: Shared): Relation {
  if (relation.kind !== "aggregate") return relation;
  if (relation.calls.some((call) => aggregateWithId(call.function).end)) {
    const ordinal = newColumn("place", INT64);
    return redefined(
      { ...relation, input: { kind: "number", input: relation.input, ordinal } },
      shared,
      (call, _, use) => atEndOf(call, referenceTo(ordinal), use),
    );
  }
  if (!relation.calls.some(hasOwnRows)) return relation;
  const { keys } = relation;
  const [first, ...others] = byView(relation.calls);
  if (others.length === 0) return withOwnRows(relation, shared);
  const rows = new SharedRelation(
    shared,
    "rows to aggregate",
    relation.input,
    new Set<Column>(columnsReadBy(relation)),
  );
  return others.reduce<Relation>(
    (groups, calls) => {
      const { relation: input, copyOf } = rows.copy();
      const own = withOwnRows(mapOperands(aggregate(input, keys, calls), copyOf) as Aggregate, shared);
      return join(
        "left",
        groups,
        own,
        keys.map((key) => notDistinct(key, copyOf(key))),
      );
    },
    withOwnRows(aggregate(rows.inPlace(), keys, first), shared),
  );
}
