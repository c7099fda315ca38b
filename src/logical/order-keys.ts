import { checkOrdered } from "../../columns/keys.ts";
import { describe } from "../../functions/describe.ts";
import type { Column, Expression } from "../../functions/expression.ts";
import { orderKeyOf } from "../../functions/types/order.ts";
import type { AddedColumns } from "./added-columns.ts";
import type { PlanContext } from "./context.ts";
import type { OrderKey } from "./relation.ts";

export interface Ordering extends Omit<OrderKey, "column"> {
  readonly value: Expression;
}

/** Fails for a value that has no order. `what` names the verb or the clause. */
export function orderKey(
  { reliance }: PlanContext,
  added: Pick<AddedColumns, "columnFor">,
  what: string,
  { value, ...direction }: Ordering,
): OrderKey {
  return reliance.check([value], () => {
    const key = orderKeyOf(value);
    checkOrdered(what, { name: describe(value), type: key.type });
    return { column: added.columnFor(key), ...direction };
  });
}

/** A column decides nothing the second time that it is a key. */
export function withoutRepeatedKeys(order: readonly OrderKey[]): OrderKey[] {
  const seen = new Set<Column>();
  return order.filter(({ column }) => !seen.has(column) && seen.add(column));
}

export function isSameKey(a: OrderKey, b: OrderKey | undefined): boolean {
  return a.column === b?.column && a.descending === b.descending && a.nullsFirst === b.nullsFirst;
}
