import { dependsOnOrder } from "../../../functions/aggregates.ts";
import { type Column, referenceTo } from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { AddedColumns } from "../../logical/added-columns.ts";
import {
  type Aggregate,
  type AggregateCall,
  aggregate,
  filter,
  join,
  limit,
  type Relation,
  type Subplan,
  sort,
} from "../../logical/relation.ts";
import { SharedRelation } from "../../logical/sharing.ts";
import { columnsReadBy, mapOperands, rewriteUpwards } from "../../logical/walk.ts";
import { notDistinct } from "../comparisons.ts";
import { forEachTree } from "../rule.ts";

function hasOwnRows({ order, filter }: AggregateCall): boolean {
  return order !== undefined || filter !== undefined;
}

/** Whether it takes all the rows, if in an order of its own. */
function takesAllRows(call: AggregateCall): boolean {
  return !hasOwnRows(call) || (!call.filter && !call.distinct && call.function !== "anyValue");
}

/** Equal for calls that can read the same rows. */
function viewOf(call: AggregateCall): string {
  const keys = call.order?.map(({ column, descending, nullsFirst }) => [column.id, descending, nullsFirst]);
  const isPicky = hasOwnRows(call) && (call.distinct || call.function === "anyValue");
  return JSON.stringify([
    keys,
    call.filter?.id,
    isPicky && [call.argument?.id, call.function === "anyValue"],
  ]);
}

/** Gives its calls, which agree on that, their rows. */
function withOwnRows({ input, keys, calls }: Aggregate): Aggregate {
  const { order = [], filter: condition, distinct, argument, function: name } = calls.find(hasOwnRows) ?? {};
  let rows = filter(input, condition ? [referenceTo(condition)] : []);
  if (name === "anyValue" && argument) {
    const added = new AddedColumns();
    const nullsLast = {
      column: added.columnFor(bindCall("isNull", [referenceTo(argument)])),
      descending: false,
      nullsFirst: false,
    };
    const sorted = sort(added.addTo(rows), [nullsLast, ...order]);
    rows = keys.length === 0 ? limit(sorted, 1) : { kind: "head", input: sorted, keys, order: [], count: 1 };
  } else {
    if (distinct && argument)
      rows = aggregate(rows, [...keys, argument, ...order.map(({ column }) => column)]);
    rows = sort(rows, order);
  }
  const plain = (call: AggregateCall): AggregateCall =>
    hasOwnRows(call) ? { ...call, order: undefined, filter: undefined, distinct: false } : call;
  return aggregate(rows, keys, calls.map(plain));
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

function split(relation: Relation, shared: Map<number, Subplan>): Relation {
  if (relation.kind !== "aggregate" || !relation.calls.some(hasOwnRows)) return relation;
  const { keys } = relation;
  const [first, ...others] = byView(relation.calls);
  if (others.length === 0) return withOwnRows(relation);
  const rows = new SharedRelation(
    shared,
    "rows to aggregate",
    relation.input,
    new Set<Column>(columnsReadBy(relation)),
  );
  return others.reduce<Relation>(
    (groups, calls) => {
      const { relation: input, copyOf } = rows.copy();
      const own = withOwnRows(mapOperands(aggregate(input, keys, calls), copyOf) as Aggregate);
      return join(
        "left",
        groups,
        own,
        keys.map((key) => notDistinct(key, copyOf(key))),
      );
    },
    withOwnRows(aggregate(rows.inPlace(), keys, first)),
  );
}

/** An aggregate's own ORDER BY or FILTER is a sort or a filter below it. Calls that differ in those are joined by their keys. */
export const orderAggregates = forEachTree((root, { shared }) =>
  rewriteUpwards(root, (relation) => split(relation, shared)),
);
