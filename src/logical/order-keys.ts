import { checkOrdered } from "../../columns/keys.ts";
import { describe } from "../../functions/describe.ts";
import type { Expression } from "../../functions/expression.ts";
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
