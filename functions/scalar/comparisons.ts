import { hasOrder } from "../../columns/types.ts";
import { allOf } from "../conjuncts.ts";
import type { Expression } from "../expression.ts";
import { callOf, wrongType } from "../operation.ts";
import { COMPARE } from "../operations/comparisons.ts";
import { comparable } from "../types/coercion.ts";
import { BOOL } from "../types/exact-types.ts";
import { withEqualBytes } from "../types/nested-types.ts";
import type { Binder } from "./binder.ts";

const SIGNS = { eq: "=", ne: "<>", lt: "<", le: "<=", gt: ">", ge: ">=" };

export function compare(
  name: keyof typeof SIGNS,
  what: string,
  left: Expression,
  right: Expression,
): Expression {
  const pair = comparable(what, left, right);
  if (name !== "eq" && name !== "ne" && !hasOrder(pair[0].type))
    throw wrongType(what, "values with an order", pair[0]);
  return callOf(COMPARE[name], BOOL, pair.map(withEqualBytes), { template: `($0 ${SIGNS[name]} $1)` });
}

function comparing(name: keyof typeof SIGNS): Binder {
  return (what, [left, right]) => compare(name, what, left, right);
}

export const COMPARISON_FUNCTIONS = {
  eq: comparing("eq"),
  ne: comparing("ne"),
  lt: comparing("lt"),
  le: comparing("le"),
  gt: comparing("gt"),
  ge: comparing("ge"),
  between: (what, [value, low, high]) =>
    allOf([compare("ge", what, value, low), compare("le", what, value, high)]),
} satisfies Record<string, Binder>;
