import { decimalType, digitsOf, familyOf, MAX_DIGITS, NUMERIC, SORTABLE } from "../types.ts";
import { call } from "./literals.ts";

const rounded = (op) => (scope) => call(op, "float64", [scope.ofAny(NUMERIC)], { loose: "rounding" });

function picking(op, details) {
  return (scope) => {
    const input = scope.ofAny(SORTABLE);
    return call(op, input.type, [input], details);
  };
}

function sum(scope) {
  const input = scope.ofAny(NUMERIC);
  const family = familyOf(input.type);
  if (family === "float") return call("sum", "float64", [input], { loose: "rounding" });
  if (family === "decimal") return call("sum", decimalType(MAX_DIGITS, digitsOf(input.type).scale), [input]);
  return call("sum", input.type === "uint64" ? "uint64" : "int64", [input]);
}

function quantile(scope) {
  const input = scope.ofAny(NUMERIC);
  return call("quantile", "float64", [input], {
    loose: "rounding",
    option: scope.draws.pick([0, 0.1, 0.25, 0.5, 0.9, 0.99, 1]),
  });
}

const bitwise = (op) => (scope) => {
  const input = scope.ofAny(["int"]);
  return call(op, input.type, [input]);
};

const chosenBy = (op) => (scope) => {
  const input = scope.ofAny(SORTABLE);
  return call(op, input.type, [input, scope.ofAny(SORTABLE)], { loose: "choice" });
};

/** One of these counts as one way. The builder reaches them by `call`. */
const anyOf = (ways) => (scope) => ({ ...scope.draws.pick(ways)(scope), isCalled: true });

const IN_ANY_ORDER = [
  anyOf(["bit_and", "bit_or", "bit_xor"].map(bitwise)),
  anyOf(["arg_min", "arg_max"].map(chosenBy)),
  anyOf([
    ...["bool_and", "bool_or"].map((op) => (scope) => call(op, "bool", [scope.of("bool")])),
    (scope) => call("count_if", "int64", [scope.of("bool")]),
    (scope) => call("regr_count", "int64", [scope.ofAny(NUMERIC), scope.ofAny(NUMERIC)]),
    rounded("stddev_pop"),
  ]),
  () => call("count", "int64", []),
  (scope) => call("count", "int64", [scope.ofAny(SORTABLE)]),
  (scope) => call("countDistinct", "int64", [scope.ofAny(SORTABLE)]),
  sum,
  sum,
  quantile,
  ...["avg", "variance", "stddev", "median"].map(rounded),
  picking("min"),
  picking("max"),
  picking("anyValue", { loose: "choice" }),
];

const IN_ORDER = [
  anyOf(["first", "last", "mode"].map((op) => picking(op))),
  (scope) => {
    const input = scope.ofAny(SORTABLE);
    return call("list", `list<${input.type}>`, [input]);
  },
  (scope) =>
    call("stringAgg", "string", [scope.of("string")], { option: scope.draws.pick([",", "", " é "]) }),
];

export function drawAggregate(scope, isOrdered) {
  const way = scope.draws.pick(isOrdered ? [...IN_ANY_ORDER, ...IN_ORDER] : IN_ANY_ORDER);
  return { ...way(scope), name: scope.draws.name() };
}
