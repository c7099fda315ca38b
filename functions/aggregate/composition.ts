// Calls of the primitive aggregates, and the aggregates that the optimizer makes of several such calls.

import { checkOrdered } from "../../columns/keys.ts";
import { childrenOf, isNested } from "../../columns/types.ts";
import { castTo } from "../casts/cast.ts";
import { describe } from "../describe.ts";
import type { Expression } from "../expression.ts";
import { callOf } from "../operation.ts";
import { bindCall } from "../registry.ts";
import { BINARY, UINT64 } from "../types/exact-types.ts";
import { memberAt, rowOf } from "../types/members.ts";
import type { Direction } from "../types/order.ts";
import { orderKeyOf } from "../types/order.ts";
import type { AggregateParameter } from "./folds.ts";
import { REVERSE_ORDER, retyped, statistic } from "./operations.ts";

/** The primitives, which aggregates.ts defines. */
// biome-ignore format: a list
export type AggregateFunction = 
  | "count" | "countDistinct" | "sum" | "avg" | "variance" | "stddev" | "min" | "max" | "anyValue"
  | "median" | "quantile" | "quantileDiscrete" | "list" | "stringAgg"
  | "moment" | "higherMoment" | "pairMoment" | "bitAnd" | "bitOr" | "bitXor" | "product" | "compensatedSum"
  | "minByFirst" | "maxByFirst" | "first" | "last" | "mode" | "commonest" | "entropy" | "histogram" | "mad";

export interface SortedBy extends Direction {
  readonly value: Expression;
}

export interface PrimitiveCall {
  readonly function: AggregateFunction;
  /** Unset for a count of rows. */
  readonly value: Expression | undefined;
  readonly parameter?: AggregateParameter | undefined;
  readonly distinct?: boolean;
  readonly order?: readonly SortedBy[];
  /** It takes only the rows where this is true. */
  readonly filter?: Expression | undefined;
}

/** Adds a call to the plan, and gives its result. */
export type Use = (call: PrimitiveCall) => Expression;

/** One value of a group, how many rows have it, and the place of the first. */
export interface ValueTally {
  readonly value: Expression;
  readonly count: Expression;
  readonly place: Expression;
}

export function sortedBy(value: Expression, descending = false): SortedBy {
  return { value, descending, nullsFirst: false };
}

export function isThere(value: Expression): Expression {
  return bindCall("isNotNull", [value]);
}

/** One key that sorts as all these do, in the direction of the first and with its nulls last. */
function oneKeyOf(order: readonly SortedBy[]): SortedBy {
  const keys = order.map(({ value }) => orderKeyOf(value));
  for (const key of keys) checkOrdered("An aggregate's order", { name: describe(key), type: key.type });
  const [{ descending, nullsFirst }] = order;
  if (order.length === 1 && !nullsFirst) return sortedBy(keys[0], descending);
  const parts = order.flatMap((own, place) => [
    bindCall(own.nullsFirst === descending ? "isNull" : "isNotNull", [keys[place]]),
    own.descending === descending
      ? keys[place]
      : callOf(REVERSE_ORDER, BINARY, [orderKeyOf(rowOf([keys[place]]))], { template: "$0" }),
  ]);
  return sortedBy(orderKeyOf(rowOf(parts)), descending);
}

/** The value in the first row of an order. That takes no sort: each group keeps its best row so far. */
export function firstIn(
  order: readonly SortedBy[],
  value: Expression,
  filter: Expression | undefined,
  use: Use,
): Expression {
  const key = oneKeyOf(order);
  const row = rowOf([key.value, value]);
  const best = use({
    function: key.descending ? "maxByFirst" : "minByFirst",
    value: filter ? bindCall("when", [filter, row]) : row,
  });
  return memberAt(best, isNested(row.type) ? childrenOf(row.type) : [], 1);
}

function byFrequency({ count, place }: ValueTally): SortedBy[] {
  return [sortedBy(orderKeyOf(rowOf([bindCall("neg", [count]), place])))];
}

export function modeOf(tally: ValueTally, use: Use): Expression {
  return firstIn(byFrequency(tally), tally.value, isThere(tally.value), use);
}

export function commonestOf(
  tally: ValueTally,
  use: Use,
  parameter: AggregateParameter | undefined,
): Expression {
  const { value } = tally;
  return use({ function: "list", value, parameter, order: byFrequency(tally), filter: isThere(value) });
}

export function entropyOf({ value, count }: ValueTally, use: Use): Expression {
  const total = (name: AggregateFunction, of: Expression): Expression =>
    use({ function: name, value: of, filter: isThere(value) });
  return statistic(
    "entropy",
    total("sum", count),
    total("sum", statistic("information", count)),
    total("count", count),
  );
}

export function histogramOf({ value, count }: ValueTally, use: Use): Expression {
  const entry = rowOf([value, castTo(count, UINT64)]);
  const entries = use({ function: "list", value: entry, order: [sortedBy(value)], filter: isThere(value) });
  return retyped(entries, { kind: "map", key: value.type, value: UINT64 });
}

export function deviationOf(value: Expression, median: Expression): Expression {
  return bindCall("abs", [bindCall("sub", [value, median])]);
}
