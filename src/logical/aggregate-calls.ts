// Binds an aggregate as it was written to the plan's calls, of which it may take several.

import { checkOrdered } from "../../columns/keys.ts";
import type { DataType } from "../../columns/types.ts";
import { firstIn, type PrimitiveCall, sortedBy, type Use } from "../../functions/aggregate/composition.ts";
import type { AggregateDefinition } from "../../functions/aggregate/named.ts";
import { aggregateType, aggregateWithId, dependsOnOrder } from "../../functions/aggregates.ts";
import { allOf } from "../../functions/branching.ts";
import { describe } from "../../functions/describe.ts";
import { type Column, type Expression, referenceTo } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { orderKeyOf } from "../../functions/types/order.ts";
import { asRowNumber, isLess, plus, when } from "../../functions/windows.ts";
import type { PlanContext } from "./context.ts";
import type { AggregateCall, GroupingSets } from "./relation.ts";
import type { ColumnAdder } from "./table.ts";

/** Checks the argument's type, and gives the result a column. */
export function aggregateCall(
  added: ColumnAdder,
  { function: name, value, parameter, distinct = false, order = [], filter }: PrimitiveCall,
  resultOf: (type: DataType) => Column,
): AggregateCall {
  // A row that is left out is as good as a null, to all that pass over those.
  const guarded = (given: Expression): Expression => (filter ? bindCall("when", [filter, given]) : given);
  const argument = value ? guarded(value) : filter && guarded(literalOf(true));
  const type = aggregateType(
    name,
    argument && { name: describe(value ?? argument), type: argument.type },
    parameter,
  );
  const keys = dependsOnOrder(name) ? order : [];
  return {
    result: resultOf(type),
    function: name,
    argument: argument && added.columnFor(argument),
    parameter,
    distinct,
    order:
      keys.length > 0
        ? keys.map((key) => ({
            column: added.columnFor(orderKeyOf(guarded(key.value))),
            descending: key.descending,
            nullsFirst: key.nullsFirst,
          }))
        : undefined,
    filter: filter && aggregateWithId(name).takesNulls ? added.columnFor(filter) : undefined,
  };
}

export interface WrittenAggregate extends Pick<PrimitiveCall, "distinct" | "order" | "filter"> {
  /** What plans call its results. */
  readonly name: string;
  readonly what: string;
  readonly definition: AggregateDefinition;
  readonly inputs: readonly Expression[];
}

/**
 * Gives the aggregate as an expression of the calls that it is made of.
 *
 * @param add puts a call into the plan, and gives its result
 */
export function applyAggregate(
  context: PlanContext,
  added: ColumnAdder,
  { name, what, definition, inputs, distinct = false, order = [], filter }: WrittenAggregate,
  add: (call: AggregateCall) => Expression,
): Expression {
  const use: Use = (call) => {
    const conditions = [filter ?? [], call.filter ?? []].flat();
    const whole = { distinct, order, ...call, filter: conditions.length > 0 ? allOf(conditions) : undefined };
    return add(aggregateCall(added, whole, (type) => context.column(name, type, inputs)));
  };
  return context.reliance.check([...inputs, ...order.map(({ value }) => value)], () => {
    for (const { value } of order)
      checkOrdered(what, { name: describe(value), type: orderKeyOf(value).type });
    return definition.define({ what, inputs, order, distinct, use });
  });
}

/** For `first` or `last`, the call made of others, given the number of each row. */
export function atEndOf(
  { function: name, argument, filter }: AggregateCall,
  place: Expression,
  use: Use,
): Expression | undefined {
  const { end } = aggregateWithId(name);
  return (
    end &&
    argument &&
    firstIn([sortedBy(place, end > 0)], referenceTo(argument), filter && referenceTo(filter), use)
  );
}

/** An `add` that lists each call. */
export function listingIn(calls: AggregateCall[]): (call: AggregateCall) => Expression {
  return (call) => {
    calls.push(call);
    return referenceTo(call.result);
  };
}

/** Equal for calls that compute the same. */
export function signatureOf({
  function: name,
  argument,
  parameter,
  distinct,
  order,
  filter,
}: AggregateCall): string {
  const keys = order?.map(({ column, descending, nullsFirst }) => [column.id, descending, nullsFirst]);
  return JSON.stringify([name, argument?.id, parameter, distinct === true, keys, filter?.id]);
}

type Sets = Pick<GroupingSets, "sets" | "ordinal">;

/** Whether the row's set has the key at this place. */
export function groupsBy({ sets, ordinal }: Sets, key: number): Expression {
  const having = sets.flatMap((set, place) => (set.has(key) ? place : []));
  if (having.length === sets.length) return literalOf(true);
  // As in a rollup, they may be the first ones.
  return having.at(-1) === having.length - 1
    ? isLess(referenceTo(ordinal), having.length)
    : bindCall("isIn", [referenceTo(ordinal), ...having.map(asRowNumber)]);
}

/** SQL's `grouping()`: a bit for each of these keys that the row's set leaves out, the last one's lowest. */
export function groupingOf(sets: Sets, keys: readonly number[]): Expression {
  return keys
    .map((key, place) => when(groupsBy(sets, key), 0, 2 ** (keys.length - 1 - place)))
    .reduce((sum, bit) => plus(sum, bit));
}
