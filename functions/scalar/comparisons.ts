import { hasOrder, isJson } from "../../columns/types.ts";
import { castTo } from "../casts/cast.ts";
import { allOf } from "../conjuncts.ts";
import type { Binder, ScalarFunction } from "../definition.ts";
import type { Expression } from "../expression.ts";
import { family } from "../families.ts";
import { callOf, wrongType } from "../operation.ts";
import { comparable } from "../types/coercion.ts";
import { BOOL, INT64, isNumber } from "../types/exact-types.ts";
import { withEqualBytes } from "../types/nested-types.ts";
import { COMPARE, equalityKeyOf, orderKeyOf } from "../types/order.ts";

const SIGNS = { eq: "=", ne: "<>", lt: "<", le: "<=", gt: ">", ge: ">=" };

type Comparison = keyof typeof SIGNS;

export function compare(name: Comparison, what: string, left: Expression, right: Expression): Expression {
  const needsOrder = name !== "eq" && name !== "ne";
  const pair = comparable(what, left, right).map((side) =>
    needsOrder ? orderKeyOf(side) : withEqualBytes(equalityKeyOf(side)),
  );
  if (needsOrder && !hasOrder(pair[0].type)) throw wrongType(what, "values with an order", pair[0]);
  return callOf(COMPARE[name], BOOL, pair, { template: `($0 ${SIGNS[name]} $1)` });
}

/** In SQL, a bool beside a number is 0 or 1, and JSON is the value that it spells. */
function meantBeside(what: string, input: Expression, other: Expression): Expression {
  if (isJson(input.type) && !isJson(other.type)) return family("json").comparedWith(what, input, other);
  return input.type.kind === "bool" && isNumber(other.type) ? castTo(input, INT64) : input;
}

export function compareInSql(
  name: Comparison,
  what: string,
  left: Expression,
  right: Expression,
): Expression {
  return compare(name, what, meantBeside(what, left, right), meantBeside(what, right, left));
}

function operator(name: Comparison, doc: string) {
  const sign = SIGNS[name];
  const bind: Binder = (what, [a, b]) => compareInSql(name, what, a, b);
  return { names: [sign], syntax: `a ${sign} b`, arity: [2, 2], doc, bind } as const;
}

function method<Name extends Comparison>(name: Name) {
  const bind: Binder = (what, [a, b]) => compare(name, what, a, b);
  return { names: [], method: name, arity: [2, 2], doc: `As ${SIGNS[name]}.`, bind } as const;
}

function between(comparer: typeof compare): Binder {
  return (what, [value, low, high]) =>
    allOf([comparer("ge", what, value, low), comparer("le", what, value, high)]);
}

export const COMPARISON_FUNCTIONS = [
  operator("eq", "Whether they are equal. NaN equals NaN, and a bool beside a number is 0 or 1."),
  operator("ne", "Whether they differ."),
  operator("lt", "Whether `a` comes first. Strings go by their bytes, and lists and structs part by part."),
  operator("le", "Whether `a` comes first, or they are equal."),
  operator("gt", "Whether `a` comes last. NaN is the greatest float."),
  operator("ge", "Whether `a` comes last, or they are equal."),
  {
    names: ["between"],
    syntax: "a BETWEEN low AND high",
    arity: [3, 3],
    doc: "`a >= low AND a <= high`.",
    bind: between(compareInSql),
  },
  // The builder compares no bool with a number.
  method("eq"),
  method("ne"),
  method("lt"),
  method("le"),
  method("gt"),
  method("ge"),
  {
    names: [],
    method: "between",
    arity: [3, 3],
    doc: "As BETWEEN.",
    bind: between(compare),
  },
] as const satisfies readonly ScalarFunction[];
