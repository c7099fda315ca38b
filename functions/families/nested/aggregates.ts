// Aggregates of the items of one list, and measures of two.

import { isDeepStrictEqual } from "node:util";
import { suggestName } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { aggregateType } from "../../aggregates.ts";
import { defineByRow, readInteger, readNumber } from "../../by-row.ts";
import { castTo } from "../../casts/cast.ts";
import type { Expression } from "../../expression.ts";
import { newColumn, referenceTo } from "../../expression.ts";
import { foldConstants } from "../../fold.ts";
import type { Binder, ScalarFunction } from "../../operation.ts";
import { callOf, wrongType } from "../../operation.ts";
import { call } from "../../registry.ts";
import { asTimestamp, constantText } from "../../scalar/inputs.ts";
import { subscript } from "../../scalar/nested.ts";
import { asCondition } from "../../types/coercion.ts";
import { constantOf, literalOf } from "../../types/constants.ts";
import { FLOAT64, INT64, isMoment, isNumber, isWholeNumber, UINT64 } from "../../types/exact-types.ts";
import { asList, checked, each, entry, itemOf, reduced } from "./lambdas.ts";
import { distinct, withoutNullItems } from "./lists.ts";
import { countOf, joined, masked, matches, placeOfExtreme, sorted, sumOf } from "./operations.ts";
import { mapOf } from "./records.ts";

type ListAggregate = (what: string, list: Expression, parameter?: Expression) => Expression;

const MATH = defineByRow(
  "listMath",
  [readNumber],
  (name: "sqrt" | "log2") => Math[name],
  ({ detail }, { inputs }) => (detail === "sqrt" ? `sqrt(${inputs})` : undefined),
);

function math(name: "sqrt" | "log2", input: Expression): Expression {
  return callOf(MATH, FLOAT64, [input], { detail: name });
}

function at(list: Expression, place: Expression): Expression {
  return subscript("An item", [list, place]);
}

function withoutNulls(list: Expression): Expression {
  return masked(
    list,
    each([list], (item) => call("isNotNull", item)),
  );
}

function numbers(what: string, list: Expression): Expression {
  const { type } = itemOf(list);
  if (isNumber(type) || type.kind === "bool" || type.kind === "null") return list;
  throw wrongType(what, "a list of numbers", list);
}

function floats(what: string, list: Expression): Expression {
  return each([numbers(what, list)], (item) => castTo(item, FLOAT64));
}

const sum: ListAggregate = (what, list) =>
  castTo(sumOf(numbers(what, list)), aggregateType("sum", itemOf(list).column));

const mean: ListAggregate = (what, list) =>
  call("div", castTo(sumOf(numbers(what, list)), FLOAT64), countOf(list));

function extreme(
  which: "least" | "greatest",
  asItem = (_what: string, item: Expression) => item,
): ListAggregate {
  return (what, given) => {
    const list = each([given], (item) => asItem(what, item));
    return at(list, placeOfExtreme(what, list, which));
  };
}

/** Null for a list that has only nulls. */
function folded(
  list: Expression,
  first: Expression,
  step: (soFar: Expression, item: Expression) => Expression,
): Expression {
  const [soFar, item] = [referenceTo(newColumn("result", first.type)), itemOf(list)];
  const lambda = {
    parameters: [soFar.column, item.column, newColumn("place", INT64)],
    body: call("coalesce", step(soFar, item), soFar, item),
  };
  return reduced(list, first, lambda);
}

const BIT_RULES = {
  and: (a: bigint, b: bigint) => a & b,
  or: (a: bigint, b: bigint) => a | b,
  xor: (a: bigint, b: bigint) => a ^ b,
};
const BITS = defineByRow(
  "listBits",
  [readInteger, readInteger],
  (rule: keyof typeof BIT_RULES) => BIT_RULES[rule],
);

function bitwise(detail: keyof typeof BIT_RULES): ListAggregate {
  return (what, list) => {
    const { type } = itemOf(list);
    if (!isWholeNumber(type) && type.kind !== "null") throw wrongType(what, "a list of integers", list);
    return folded(list, constantOf(type, null), (...pair) => callOf(BITS, type, pair, { detail }));
  };
}

/** Of the count, and of the mean of each power of the distances from the mean. It is null for fewer items than `least`. */
function ofMoments(
  least: number,
  formula: (count: Expression, moment: (power: number) => Expression) => Expression,
): ListAggregate {
  return (what, given) => {
    const list = floats(what, given);
    const count = castTo(countOf(list), FLOAT64);
    const centre = mean(what, list);
    const raised = (item: Expression, power: number): Expression =>
      Array<Expression>(power)
        .fill(call("sub", item, centre))
        .reduce((a, b) => call("mul", a, b));
    return call(
      "when",
      call("ge", count, least),
      formula(count, (power) =>
        mean(
          what,
          each([list], (item) => raised(item, power)),
        ),
      ),
    );
  };
}

const populationVariance = ofMoments(1, (_, moment) => moment(2));
const sampleVariance = ofMoments(2, (count, moment) =>
  call("div", call("mul", moment(2), count), call("sub", count, 1)),
);

/** The third moment or the fourth, in standard deviations. It is null where those are 0. */
function standardized(moment: (power: number) => Expression, power: 3 | 4): Expression {
  const variance = moment(2);
  const unit = call("mul", variance, power === 3 ? math("sqrt", variance) : variance);
  return call("when", call("ne", variance, 0), call("div", moment(power), unit));
}

const skewness = ofMoments(3, (count, moment) =>
  call(
    "div",
    call("mul", standardized(moment, 3), math("sqrt", call("mul", count, call("sub", count, 1)))),
    call("sub", count, 2),
  ),
);

const kurtosis = ofMoments(4, (count, moment) => {
  const less = (by: number): Expression => call("sub", count, by);
  const excess = call("sub", call("mul", less(-1), standardized(moment, 4)), call("mul", less(1), 3));
  return call("div", call("mul", less(1), excess), call("mul", less(2), less(3)));
});

function fractionIn(what: string, given: Expression | undefined): Expression {
  const fraction = given && isNumber(given.type) ? foldConstants(castTo(given, FLOAT64)) : undefined;
  if (
    fraction?.kind === "constant" &&
    typeof fraction.value === "number" &&
    fraction.value >= 0 &&
    fraction.value <= 1
  )
    return fraction;
  throw new SpillwayError("INVALID_QUERY", `A quantile in ${what} needs a constant fraction from 0 to 1.`);
}

const discreteQuantile: ListAggregate = (what, list, fraction) => {
  const place = castTo(call("ceil", call("mul", countOf(list), fractionIn(what, fraction))), INT64);
  return at(sorted(what, list), call("when", call("gt", place, 1), place, 1));
};

/** Numbers and moments have points between them. */
const quantile: ListAggregate = (what, list, fraction) => {
  const { type } = itemOf(list);
  if (!isNumber(type) && !isMoment(type)) return discreteQuantile(what, list, fraction);
  const items = sorted(what, list);
  const point = call("add", call("mul", call("sub", countOf(list), 1), fractionIn(what, fraction)), 1);
  const [low, high] = (["floor", "ceil"] as const).map((rounding) => {
    const item = at(items, castTo(call(rounding, point), INT64));
    return isMoment(type) ? asTimestamp(what, item) : castTo(item, FLOAT64);
  });
  const part = (distance: Expression): Expression =>
    call("mul", distance, call("sub", point, call("floor", point)));
  if (isMoment(type))
    return call(
      "addInterval",
      low,
      castTo(part(call("diff", high, low, "microsecond")), INT64),
      "microsecond",
    );
  return call("when", call("eq", low, high), low, call("add", low, part(call("sub", high, low))));
};

const median: ListAggregate = (what, list) => quantile(what, list, literalOf(0.5));

const histogram: ListAggregate = (what, list) => {
  const keys = sorted(what, distinct(list));
  const counts = each([matches(keys, list, "count")], (count) => castTo(count, UINT64));
  return call("when", call("gt", countOf(list), 0), mapOf(keys, counts));
};

const entropy: ListAggregate = (what, list) => {
  const surprises = each([matches(list, list, "count")], (count) =>
    math("log2", call("div", castTo(countOf(list), FLOAT64), count)),
  );
  return call("when", call("eq", countOf(list), 0), 0, mean(what, surprises));
};

function root(variance: ListAggregate): ListAggregate {
  return (what, list) => math("sqrt", variance(what, list));
}

/** The first of each one's names makes a function of its own, with `list_` before it. */
const AGGREGATES: readonly (readonly [names: string, doc: string, bind: ListAggregate])[] = [
  ["count", "How many items are not null.", (_, list) => countOf(list)],
  ["sum sum_no_overflow fsum kahan_sum sumkahan", "The sum of the items, in the type that `sum` gives.", sum],
  ["avg mean favg", "Their mean.", mean],
  ["min", "The least item.", extreme("least")],
  ["max", "The greatest item.", extreme("greatest")],
  ["first arbitrary", "The first item, even if it is null.", (_, list) => at(list, literalOf(1))],
  ["last", "The last item, even if it is null.", (_, list) => at(list, literalOf(-1))],
  ["any_value", "The first item that is not null.", (_, list) => at(withoutNulls(list), literalOf(1))],
  ["bool_and", "Whether every item is true.", extreme("least", asCondition)],
  ["bool_or", "Whether any item is true.", extreme("greatest", asCondition)],
  ["bit_and", "The bits that every item has.", bitwise("and")],
  ["bit_or", "The bits that any item has.", bitwise("or")],
  ["bit_xor", "The bits that an odd number of items have.", bitwise("xor")],
  [
    "product",
    "The product of the items, as a float64.",
    (what, list) => folded(floats(what, list), constantOf(FLOAT64, null), (a, b) => call("mul", a, b)),
  ],
  [
    "string_agg group_concat listagg",
    "The items as text, joined by commas.",
    (what, list, separator) => joined(what, list, separator ?? literalOf(",")),
  ],
  [
    "median",
    "The middle item, or the point half-way between two numbers or times. A number is a float64.",
    median,
  ],
  [
    "mad",
    "The median of the numbers' distances from their median.",
    (what, list) =>
      median(
        what,
        each([floats(what, list)], (item) => call("abs", call("sub", item, median(what, list)))),
      ),
  ],
  [
    "mode",
    "The first of the most frequent items.",
    (what, list) => at(list, placeOfExtreme(what, matches(list, list, "count"), "greatest")),
  ],
  ["histogram", "A map from each item, in order, to its count.", histogram],
  ["entropy", "The entropy of the items, in bits.", entropy],
  ["approx_count_distinct", "As `list_unique`, and exact.", (_, list) => call("length", distinct(list))],
  ["var_samp variance", "The variance of a sample.", sampleVariance],
  ["var_pop", "The variance of a population.", populationVariance],
  ["stddev_samp stddev", "The standard deviation of a sample.", root(sampleVariance)],
  ["stddev_pop", "The standard deviation of a population.", root(populationVariance)],
  [
    "sem",
    "The standard error of the mean.",
    root(ofMoments(1, (count, moment) => call("div", moment(2), count))),
  ],
  ["skewness", "The skewness of a sample.", skewness],
  ["kurtosis", "The excess kurtosis of a sample.", kurtosis],
  [
    "kurtosis_pop",
    "The excess kurtosis of a population.",
    ofMoments(2, (_, moment) => call("sub", standardized(moment, 4), 3)),
  ],
];

const list: ListAggregate = (_, items) => items;

const BY_NAME = new Map([
  ...AGGREGATES.flatMap(([names, , bind]) => names.split(" ").map((name) => [name, bind] as const)),
  ...Object.entries({
    list,
    array_agg: list,
    quantile_cont: quantile,
    quantile_disc: discreteQuantile,
    quantile: discreteQuantile,
  }),
]);

const aggregate: Binder = (what, [items, given, parameter]) => {
  const name = constantText(given)?.toLowerCase();
  const bind = BY_NAME.get(name ?? "");
  if (bind === undefined)
    throw wrongType(
      what,
      "the constant name of an aggregate of lists",
      given,
      suggestName(name ?? "", [...BY_NAME.keys()]).trim(),
    );
  if (parameter && bind.length < 3) throw wrongType(what, `no argument for ${name}`, parameter);
  return bind(what, asList(what, items), parameter);
};

type Total = (term: (a: Expression, b: Expression) => Expression) => Expression;

/** Of two lists of as many numbers, none of them null. It is a float32 if they are. */
function measure(
  names: string,
  doc: string,
  formula: (total: Total, isEmpty: Expression) => Expression,
  syntax?: string,
): ScalarFunction {
  const bind: Binder = (what, inputs) => {
    const [a, b] = inputs.map((input) => floats(what, withoutNullItems(what, input)));
    const [own, other] = [a, b].map((items) => call("length", items));
    const count = checked(
      what,
      call("when", call("isNotNull", other), own),
      call("ne", own, other),
      "lists of one length",
    );
    const isEmpty = call("eq", count, 0);
    const result = formula((term) => call("when", isEmpty, 0, sumOf(each([a, b], term, count))), isEmpty);
    const { type } = itemOf(inputs[0]);
    return type.kind === "float" && isDeepStrictEqual(inputs[0].type, inputs[1].type)
      ? castTo(result, type)
      : result;
  };
  return entry(names, [2], doc, bind, syntax);
}

function dotProduct(total: Total): Expression {
  return total((a, b) => call("mul", a, b));
}

function cosine(total: Total, isEmpty: Expression): Expression {
  const lengths = call(
    "mul",
    total((a) => call("mul", a, a)),
    total((_, b) => call("mul", b, b)),
  );
  return call("when", isEmpty, null, call("div", dotProduct(total), math("sqrt", lengths)));
}

export const AGGREGATE_FUNCTIONS = [
  entry(
    "list_aggregate list_aggr array_aggregate array_aggr aggregate",
    [2, 3],
    "An aggregate of the items, by its constant name: one of those below without `list_`, or a quantile. Nulls are passed over. A last argument is a separator or a fraction.",
    aggregate,
  ),
  ...AGGREGATES.map(([names, doc, bind]) =>
    entry(`list_${names.split(" ")[0]}`, [1], doc, (what, [items]) => bind(what, asList(what, items))),
  ),
  entry(
    "array_to_string array_to_string_comma_default",
    [1, 2],
    "The items as text, joined by a separator, by default a comma. Nulls are passed over.",
    (what, [given, separator = literalOf(",")]) => {
      const items = asList(what, given);
      return call("when", call("eq", call("length", items), 0), "", joined(what, items, separator));
    },
  ),
  measure(
    "list_dot_product list_inner_product array_dot_product array_inner_product",
    "The sum of the products of two lists' numbers.",
    dotProduct,
  ),
  measure(
    "list_negative_dot_product list_negative_inner_product array_negative_dot_product array_negative_inner_product",
    "Its negative.",
    (total) => call("neg", dotProduct(total)),
  ),
  measure(
    "<-> list_distance array_distance",
    "The Euclidean distance between two lists of numbers.",
    (total) =>
      math(
        "sqrt",
        total((a, b) => call("mul", call("sub", a, b), call("sub", a, b))),
      ),
    "a <-> b",
  ),
  measure("list_cosine_similarity array_cosine_similarity", "The cosine of the angle between them.", cosine),
  measure(
    "<=> list_cosine_distance array_cosine_distance",
    "1 less that cosine.",
    (...parts) => call("sub", 1, cosine(...parts)),
    "a <=> b",
  ),
];
