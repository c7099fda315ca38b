// How two values of one type compare.

import { nodesOf } from "../../columns/type-tree.ts";
import { hasOrder, isNested } from "../../columns/types.ts";
import type { Expression } from "../expression.ts";
import { family } from "../families.ts";
import { callOf, defineOperation, type Operation } from "../operation.ts";
import { treeOf } from "./nested-types.ts";

/** Every comparison is "less" or "equal", perhaps with its inputs swapped and its answer negated. */
function comparison(name: string, sign: string, { less = false, swaps = false, negates = false }): Operation {
  return defineOperation({
    name,
    spark: ({ inputs: [{ type }] }, { inputs: [a, b] }) => (isNested(type) ? undefined : `${a} ${sign} ${b}`),
    run({ kernels, to, inputs, rows }) {
      const a = inputs[Number(swaps)];
      kernels.compareVectors(to.values, a.values, inputs[Number(!swaps)].values, a.form, less, negates, rows);
    },
  });
}

export const COMPARE = {
  eq: comparison("eq", "=", {}),
  ne: comparison("ne", "<>", { negates: true }),
  lt: comparison("lt", "<", { less: true }),
  ge: comparison("ge", ">=", { less: true, negates: true }),
  gt: comparison("gt", ">", { less: true, swaps: true }),
  le: comparison("le", "<=", { less: true, swaps: true, negates: true }),
};

/** -1, 0 or 1, for a 64-bit integer and a float. */
export const ORDER_AGAINST_FLOAT = defineOperation({
  name: "compare",
  run: ({ kernels, to, inputs: [integer, float], rows }) =>
    kernels.orderAgainstFloats(to.values, integer.values, integer.form, float.values, rows),
});

/** Its data is the type tree of its input. */
const ORDER_KEY = defineOperation({
  name: "orderKey",
  run: ({ kernels, state, to, inputs: [from], data, rows }) =>
    kernels.orderKeysOfNested(state, to.values, from.values, data, rows),
});

/**
 * For a nested value, a binary that orders as it does: part by part, with a null after any value. For an interval,
 * its length. Anything else is itself, and so is a nested value with a part that has no order.
 */
export function orderKeyOf(expression: Expression): Expression {
  const { type } = expression;
  if (type.kind === "interval") return family("time").nanosIn(expression);
  if (!isNested(type)) return expression;
  const hasKey = nodesOf({ name: "", type }).every(
    (node) => isNested(node.type) || node.type.kind === "interval" || hasOrder(node.type),
  );
  return hasKey
    ? callOf(ORDER_KEY, { kind: "binary" }, [expression], { data: treeOf(type), template: "$0" })
    : expression;
}

/** A month equals 30 days, so a value with an interval in it equals another by its order key. Any other is itself. */
export function equalityKeyOf(expression: Expression): Expression {
  const hasInterval = nodesOf({ name: "", type: expression.type }).some(
    ({ type }) => type.kind === "interval",
  );
  return hasInterval ? orderKeyOf(expression) : expression;
}
