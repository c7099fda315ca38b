// The aggregates that queries name, each an expression of those that plans have.

import { checkOrdered } from "../../columns/keys.ts";
import type { DataType } from "../../columns/types.ts";
import { isNested, MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { total } from "../../memory/sizes.ts";
import { allOf } from "../branching.ts";
import { castTo } from "../casts/cast.ts";
import { describe } from "../describe.ts";
import type { Expression } from "../expression.ts";
import { family } from "../families.ts";
import { foldConstants, knownValue } from "../fold.ts";
import type { Definition } from "../operation.ts";
import { callOf, wrongType } from "../operation.ts";
import { bindCall } from "../registry.ts";
import { subscript } from "../scalar/nested.ts";
import { unify } from "../types/coercion.ts";
import { constantOf, literalOf } from "../types/constants.ts";
import {
  BINARY,
  BOOL,
  boundsOf,
  decimalOf,
  FLOAT64,
  INT32,
  INT64,
  isExactNumber,
  isMoment,
  isNumber,
  STRING,
  scaleOf,
  UINT64,
} from "../types/exact-types.ts";
import { intervalOf, isSpan } from "../types/intervals.ts";
import { listOf, rowOf } from "../types/members.ts";
import { withEqualBytes } from "../types/nested-types.ts";
import { orderKeyOf } from "../types/order.ts";
import { MICROSECONDS_PER_DAY } from "../types/time-units.ts";
import { isLess, when } from "../windows.ts";
import type { AggregateFunction, PrimitiveCall, SortedBy, Use } from "./composition.ts";
import { firstIn, isThere, sortedBy } from "./composition.ts";
import { interpolatedType } from "./folds.ts";
import type { Statistic } from "./operations.ts";
import { retyped, SKETCH_CELL, statistic, WHOLE_MEAN, WITH_KEY, WITHOUT_KEY } from "./operations.ts";
import type { PAIR_MOMENTS } from "./reducers.ts";

interface NamedCall {
  /** Names the function in errors. */
  readonly what: string;
  readonly inputs: readonly Expression[];
  /** Its own ORDER BY. */
  readonly order: readonly SortedBy[];
  readonly distinct: boolean;
  /** It adds the call's DISTINCT and FILTER, and its ORDER BY where that can matter. */
  readonly use: Use;
}

type Define = (call: NamedCall) => Expression;

export interface AggregateDefinition extends Definition {
  readonly define: Define;
}

function entry(
  names: string,
  arity: number | Definition["arity"],
  define: Define,
  doc: string,
): AggregateDefinition {
  return { names: names.split(" "), arity: typeof arity === "number" ? [arity, arity] : arity, define, doc };
}

/** Checks an argument, and gives it the type that is wanted. */
type Take = (what: string, input: Expression) => Expression;

const asNumber: Take = (what, input) => {
  if (isNumber(input.type)) return input;
  if (input.type.kind === "null" || input.type.kind === "bool") return castTo(input, FLOAT64);
  throw wrongType(what, "numbers", input);
};

const asFloat: Take = (what, input) => castTo(asNumber(what, input), FLOAT64);

/** Floats have the quickest kernel. Other numbers keep the digits that a float would lose. */
const asFloatIfExact: Take = (what, input) =>
  ("bits" in input.type && input.type.bits < 64 ? asFloat : asNumber)(what, input);

const asBool: Take = (what, input) => {
  if (input.type.kind === "bool" || input.type.kind === "null") return castTo(input, BOOL);
  throw wrongType(what, "bools", input);
};

const asOrdered: Take = (what, input) => {
  checkOrdered(what, { name: describe(input), type: orderKeyOf(input).type });
  return input;
};

function plain(name: AggregateFunction, take: Take = (_, input) => input): Define {
  return ({ what, inputs: [value], use }) => use({ function: name, value: value && take(what, value) });
}

function badConstant(what: string, role: string, wanted: string): SpillwayError {
  return new SpillwayError("INVALID_QUERY", `The ${role} of ${what} must be a constant ${wanted}.`);
}

function countOf(what: string, given: Expression): number {
  const count = knownValue(given);
  if (typeof count === "number" && Number.isSafeInteger(count) && count > 0) return count;
  throw badConstant(what, "count", "whole number above 0");
}

function orZero(result: Expression): Expression {
  return bindCall("coalesce", [result, literalOf(0)]);
}

/** With `skips`, it passes over the rows where the value or the key, or only the key, is null. */
function extremeBy(descending: boolean, skips: "either" | "key" | "none"): Define {
  return ({ what, inputs: [value, key, count], order, use }) => {
    const tested = { either: [value, key], key: [key], none: [] }[skips].map(isThere);
    const filter = tested.length > 0 ? allOf(tested) : undefined;
    const keys = [sortedBy(asOrdered(what, key), descending), ...order];
    if (count) return use({ function: "list", value, parameter: countOf(what, count), order: keys, filter });
    return firstIn(keys, value, filter, use);
  };
}

function extreme(name: "min" | "max"): Define {
  return (call) => {
    const [value, count] = call.inputs;
    if (!count && orderKeyOf(value) === value) return plain(name)(call);
    return extremeBy(name === "max", "key")({ ...call, inputs: [value, ...call.inputs], order: [] });
  };
}

function atEnd(name: "first" | "last"): Define {
  return ({ inputs: [value], order, use }) => {
    if (order.length === 0) return use({ function: name, value });
    const reversed = order.map((key) => ({
      ...key,
      descending: !key.descending,
      nullsFirst: !key.nullsFirst,
    }));
    return firstIn(name === "first" ? order : reversed, value, undefined, use);
  };
}

const anyValue: Define = (call) => {
  const [value] = call.inputs;
  return call.order.length > 0
    ? firstIn(call.order, value, isThere(value), call.use)
    : plain("anyValue")(call);
};

function refuseDistinct({ what, distinct }: NamedCall, of = ""): void {
  if (distinct) throw new SpillwayError("INVALID_QUERY", `${what}${of} does not take DISTINCT.`);
}

/** Their sum, divided by `count`. */
function intervalsOver(call: NamedCall, count: Expression): Expression {
  refuseDistinct(call, " of intervals");
  return family("time").sumOver(call.inputs[0], (value) => call.use({ function: "sum", value }), count);
}

const sum: Define = (call) =>
  isSpan(call.inputs[0].type) ? intervalsOver(call, literalOf(1)) : plain("sum")(call);

const average: Define = (call) => {
  const [value] = call.inputs;
  if (value.type.kind === "interval") return intervalsOver(call, plain("count")(call));
  const type = interpolatedType(value.type, 1 / 2);
  if (type === undefined || isNumber(type)) return plain("avg")(call);
  const ticks = castTo(retyped(castTo(value, type), INT64), decimalOf(19, 0));
  const totals = (["sum", "count"] as const).map((name) => call.use({ function: name, value: ticks }));
  return callOf(WHOLE_MEAN, type, totals, { template: "($0 / $1)" });
};

const weightedAverage: Define = (call) => {
  const { what, inputs, use } = call;
  refuseDistinct(call);
  const [value, weight] = inputs.map((input) => asFloat(what, input));
  const sums = [bindCall("mul", [value, weight]), weight].map((term) =>
    use({ function: "sum", value: term, filter: isThere(value) }),
  );
  return statistic("ratio", ONE, ...sums);
};

const geometricMean: Define = ({ what, inputs: [value], use }) =>
  statistic(
    "geometricMean",
    ONE,
    use({ function: "avg", value: statistic("logarithm", ONE, asFloat(what, value)) }),
  );

const compensatedAverage: Define = (call) =>
  statistic("ofPopulation", plain("count", asFloat)(call), plain("compensatedSum", asFloat)(call));

function bitwise(name: AggregateFunction): Define {
  return ({ what, inputs: [given], use }) => {
    const value = given.type.kind === "null" ? castTo(given, INT64) : given;
    if (!isExactNumber(value.type) || scaleOf(value.type) > 0) throw wrongType(what, "integers", value);
    const bits = use({ function: name, value });
    return value.type.kind === "int" ? castTo(bits, value.type) : bits;
  };
}

/** States are of a decimal's digits, without its point. */
function unscaled(state: Expression, digits: number): Expression {
  return digits === 0 ? state : bindCall("div", [state, constantOf(FLOAT64, 10 ** digits)]);
}

const POWERS = { squares: 2, cubes: 3, fourths: 4 };

function ofMoments(formula: Statistic, ...states: (keyof typeof POWERS)[]): Define {
  return ({ what, inputs, use }) => {
    const value = asNumber(what, inputs[0]);
    const name = states.length > 1 ? "higherMoment" : "moment";
    const sums = states.map((parameter) =>
      unscaled(use({ function: name, value, parameter }), POWERS[parameter] * scaleOf(value.type)),
    );
    return statistic(formula, use({ function: "count", value }), ...sums);
  };
}

/** Without a formula it counts the pairs. */
function ofPairs(formula?: Statistic, ...states: (typeof PAIR_MOMENTS)[number][]): Define {
  return ({ what, inputs, use }) => {
    const [y, x] = inputs.map((input) => asFloatIfExact(what, input));
    const pairs = { value: rowOf([y, x]), filter: allOf([y, x].map(isThere)) };
    const count = use({ function: "count", ...pairs });
    const sums = states.map((parameter) => {
      const factors = parameter === "products" ? [y, x] : [parameter.startsWith("y") ? y : x];
      const digits = total(factors, ({ type }) => scaleOf(type)) * (parameter.endsWith("squares") ? 2 : 1);
      return unscaled(use({ function: "pairMoment", ...pairs, parameter }), digits);
    });
    return formula ? statistic(formula, count, ...sums) : count;
  };
}

function itemsOf(list: Expression): Expression[] | undefined {
  const known = foldConstants(list);
  if (known.kind !== "constant" || known.type.kind !== "list" || !(known.value instanceof Uint8Array))
    return undefined;
  return Array.from({ length: Buffer.from(known.value).readUInt32LE() }, (_, place) =>
    subscript("", [known, literalOf(place + 1)]),
  );
}

/** In days of 24 hours, and what is left. */
function intervalOfMicroseconds(micros: Expression): Expression {
  const parts = (["intDiv", "mod"] as const).map((name) =>
    bindCall(name, [micros, literalOf(MICROSECONDS_PER_DAY)]),
  );
  return intervalOf([
    ["day", parts[0]],
    ["microsecond", parts[1]],
  ]);
}

/** A nested value is sorted by its order key, and points between intervals are found in microseconds. */
function quantileOf(call: PrimitiveCall & { readonly value: Expression }, use: Use): Expression {
  const { type } = call.value;
  if (orderKeyOf(call.value) === call.value) return use(call);
  if (type.kind !== "interval" || call.function === "quantileDiscrete") {
    const keyed = callOf(WITH_KEY, BINARY, [orderKeyOf(rowOf([call.value])), call.value], {
      template: "$1",
    });
    return callOf(WITHOUT_KEY, type, [use({ ...call, value: keyed })], { template: "$0" });
  }
  const micros = castTo(retyped(orderKeyOf(call.value), decimalOf(MAX_DECIMAL_PRECISION, 3)), INT64);
  const value = retyped(micros, { kind: "duration", unit: "us" });
  return intervalOfMicroseconds(retyped(use({ ...call, value }), INT64));
}

const median: Define = ({ inputs: [value], use }) => quantileOf({ function: "median", value }, use);

const medianDeviation: Define = (call) => {
  const [value] = call.inputs;
  if (!isMoment(value.type) && value.type.kind !== "time") return plain("mad", asNumber)(call);
  const micros = castTo(value, { kind: value.type.kind === "time" ? "time" : "timestamp", unit: "us" });
  return intervalOfMicroseconds(castTo(call.use({ function: "mad", value: retyped(micros, INT64) }), INT64));
};

function quantiles(isContinuous: (type: DataType) => boolean): Define {
  return ({ what, inputs: [value, wanted], order, use }) => {
    const at = (given: Expression): Expression => {
      const fraction = knownValue(given);
      if (typeof fraction !== "number" || !(Math.abs(fraction) <= 1))
        throw badConstant(what, "fraction", "from 0 to 1");
      // In a descending order, it counts from the top.
      const parameter = order.length === 1 && order[0].descending ? -fraction || 1 : fraction;
      return quantileOf(
        { function: isContinuous(value.type) ? "quantile" : "quantileDiscrete", value, parameter },
        use,
      );
    };
    const fractions = itemsOf(wanted);
    if (!fractions) return at(wanted);
    const hasValues = isLess(0, use({ function: "count", value }));
    return bindCall("when", [hasValues, listOf(unify(what, fractions.map(at)))]);
  };
}

const joined: Define = ({ what, inputs: [value, separator], use }) => {
  const parameter = separator && knownValue(separator);
  if (parameter === null) return use({ function: "stringAgg", value: constantOf(STRING, null) });
  if (separator && typeof parameter !== "string") throw badConstant(what, "separator", "string");
  return use({
    function: "stringAgg",
    value: castTo(value, STRING),
    parameter: separator && String(parameter),
  });
};

/** The sketch is the set of its filled cells, and so is grouped and spilled as any distinct values are. */
const distinctEstimate: Define = ({ inputs: [value], use }) => {
  const cell = callOf(SKETCH_CELL, INT32, [isNested(value.type) ? withEqualBytes(value) : value], {});
  return orZero(
    castTo(statistic("valuesOfCells", use({ function: "count", value: cell, distinct: true })), INT64),
  );
};

/** What a histogram of this type calls the bin of all other values. */
function otherBin(what: string, value: Expression): Expression {
  const { type } = value;
  if (type.kind === "int") return constantOf(type, boundsOf(type).greatest);
  if (type.kind === "float") return constantOf(type, Infinity);
  if (type.kind === "string") return constantOf(type, new Uint8Array());
  throw wrongType(what, "integers, floats or strings to put in bins", value);
}

function histogram(test: "le" | "eq"): Define {
  return (call) => {
    const {
      what,
      inputs: [given, list],
      use,
    } = call;
    if (!list) return plain("histogram", asOrdered)(call);
    const value = given.type.kind === "decimal" ? asFloat(what, given) : given;
    const other = otherBin(what, value);
    const items = itemsOf(list)?.map((item) => foldConstants(castTo(item, value.type)));
    if (!items?.every((item) => item.kind === "constant" && item.value !== null))
      throw badConstant(what, "second argument", "list of values");
    const isAbove = (a: Expression, b: Expression): number => Number(knownValue(bindCall("gt", [a, b])));
    const bins = items
      .sort((a, b) => isAbove(a, b) - isAbove(b, a))
      .filter((bin, place) => place === 0 || isAbove(bin, items[place - 1]));
    const place = when(
      ...bins.flatMap((bin, index) => [bindCall(test, [value, bin]), index]),
      isThere(value),
      bins.length,
    );
    const counts = [...bins, other].map((_, index) =>
      use({ function: "count", value, filter: bindCall("eq", [place, literalOf(index)]) }),
    );
    const entries = [...bins, other].map((bin, index) => rowOf([bin, castTo(counts[index], UINT64)]));
    const mapOf = (some: Expression[]): Expression =>
      retyped(listOf(some), { kind: "map", key: value.type, value: UINT64 });
    return when(
      isLess(0, counts[bins.length]),
      mapOf(entries),
      isLess(0, use({ function: "count", value })),
      mapOf(entries.slice(0, -1)),
    );
  };
}

const commonest: Define = ({ what, inputs: [value, count], use }) =>
  use({ function: "commonest", value, parameter: countOf(what, count) });

const ONE = constantOf(FLOAT64, 1);

// biome-ignore format: a table
export const NAMED_AGGREGATES: readonly AggregateDefinition[] = [
  entry("count count_star", [0, 1], plain("count"), "The values that are not null, or with `*` the rows. It is never null."),
  entry("count_if countif", 1, plain("sum", asBool), "How many bools are true."),
  entry("approx_count_distinct", 1, distinctEstimate, "An estimate of the distinct values, usually within 1%. It is never null."),
  entry("sum", 1, sum, "The sum. That of integers, decimals or intervals is exact."),
  entry("fsum kahan_sum sumkahan", 1, plain("compensatedSum", asFloat), "A sum of floats that makes up for its rounding."),
  entry("product", 1, plain("product", asFloat), "The product, as a float64."),
  entry("avg mean", 1, average, "The mean: a float64 of numbers, a timestamp of dates, and of other times their own type."),
  entry("favg", 1, compensatedAverage, "The mean, by `fsum`."),
  entry("weighted_avg wavg", 2, weightedAverage, "The mean of some values, each with a weight."),
  entry("geomean geometric_mean", 1, geometricMean, "The geometric mean."),
  entry("bool_and", 1, plain("min", asBool), "Whether all are true."),
  entry("bool_or", 1, plain("max", asBool), "Whether any is true."),
  entry("bit_and", 1, bitwise("bitAnd"), "The bits that all the integers have."),
  entry("bit_or", 1, bitwise("bitOr"), "The bits that any has."),
  entry("bit_xor", 1, bitwise("bitXor"), "The bits that an odd number of them have."),
  entry("min", [1, 2], extreme("min"), "The least value, or with a constant `n` a list of the `n` least."),
  entry("max", [1, 2], extreme("max"), "The greatest value, or a list of the `n` greatest."),
  entry("arg_min argmin min_by", [2, 3], extremeBy(false, "either"), "The first argument where the second is least, or a list of it for the `n` least. `ORDER BY` settles ties, and otherwise any row may win."),
  entry("arg_max argmax max_by", [2, 3], extremeBy(true, "either"), "The same where it is greatest."),
  entry("arg_min_null", 2, extremeBy(false, "key"), "As `arg_min`, but the first argument may be null."),
  entry("arg_max_null", 2, extremeBy(true, "key"), "As `arg_max`, but the first argument may be null."),
  entry("arg_min_nulls_last", [2, 3], extremeBy(false, "none"), "As `arg_min`, but either may be null."),
  entry("arg_max_nulls_last", [2, 3], extremeBy(true, "none"), "As `arg_max`, but either may be null."),
  entry("any_value", 1, anyValue, "One of the values, and with `ORDER BY` the first."),
  entry("first arbitrary", 1, atEnd("first"), "The value in the first row, even a null."),
  entry("last", 1, atEnd("last"), "The value in the last row, even a null."),
  entry("mode", 1, plain("mode"), "The commonest value. Of those that tie, it is the first."),
  entry("approx_top_k", 2, commonest, "A list of the `k` commonest values, for a constant `k`. It is exact."),
  entry("histogram", [1, 2], histogram("le"), "A map from each value, in order, to its count. With a constant list of upper bounds it counts bins, and any values above those under the type's greatest, or `''`."),
  entry("histogram_exact", 2, histogram("eq"), "The same, but a bin has only the values that equal it."),
  entry("entropy", 1, (call) => orZero(plain("entropy")(call)), "The entropy of the values, in bits. It is never null."),
  entry("median", 1, median, "The middle value, or the point half-way between the two in the middle."),
  entry("quantile_cont", 2, quantiles(() => true), "The point that lies a constant fraction of the way through the sorted values, or from the top if that is negative. A list of fractions gives a list."),
  entry("quantile_disc quantile", 2, quantiles(() => false), "As `quantile_cont`, but always one of the values."),
  entry("approx_quantile", 2, quantiles(({ kind }) => kind === "float"), "`quantile_cont` of floats, and `quantile_disc` of other values. It is exact."),
  entry("reservoir_quantile", [2, 3], quantiles(() => false), "As `quantile_disc`. It is exact, and ignores the size of a sample."),
  entry("mad", 1, medianDeviation, "The median of the values' distances from their median: an interval, for dates and times."),
  entry("variance var_samp", 1, plain("variance"), "The variance of a sample. It is null for a single value."),
  entry("stddev stddev_samp", 1, plain("stddev"), "Its square root."),
  entry("var_pop", 1, ofMoments("ofPopulation", "squares"), "The variance of a population."),
  entry("stddev_pop", 1, ofMoments("deviation", "squares"), "Its square root."),
  entry("sem", 1, ofMoments("standardError", "squares"), "The standard error of the mean: `stddev_pop` over the root of the count."),
  entry("skewness", 1, ofMoments("skewness", "squares", "cubes"), "The skewness of a sample. It is null for fewer than three values, or if all are equal."),
  entry("kurtosis", 1, ofMoments("kurtosis", "squares", "fourths"), "The excess kurtosis of a sample. It is null for fewer than four values, or if all are equal."),
  entry("kurtosis_pop", 1, ofMoments("populationKurtosis", "squares", "fourths"), "That of a population."),
  entry("covar_samp", 2, ofPairs("ofSample", "products"), "The covariance of a sample of `y` and `x`. As in all that follow, a row counts if it has both."),
  entry("covar_pop", 2, ofPairs("ofPopulation", "products"), "That of a population."),
  entry("corr", 2, ofPairs("correlation", "products", "x squares", "y squares"), "Pearson's correlation. It is NaN if either does not vary."),
  entry("regr_slope", 2, ofPairs("ratio", "products", "x squares"), "The slope of the least-squares line of `y` on `x`. It is NaN if `x` does not vary."),
  entry("regr_intercept", 2, ofPairs("intercept", "products", "x squares", "x sum", "y sum"), "That line's `y` where `x` is 0."),
  entry("regr_r2", 2, ofPairs("determination", "products", "x squares", "y squares"), "The share of the variance of `y` that the line explains."),
  entry("regr_count", 2, ofPairs(), "The rows that have both. It is never null."),
  entry("regr_avgx", 2, ofPairs("ofPopulation", "x sum"), "The mean of `x`."),
  entry("regr_avgy", 2, ofPairs("ofPopulation", "y sum"), "The mean of `y`."),
  entry("regr_sxx", 2, ofPairs("total", "x squares"), "The sum of the squared distances of `x` from its mean."),
  entry("regr_syy", 2, ofPairs("total", "y squares"), "The same of `y`."),
  entry("regr_sxy", 2, ofPairs("total", "products"), "The sum of the products of those distances."),
  entry("list array_agg", 1, plain("list"), "A list of the values, nulls too."),
  entry("string_agg group_concat listagg", [1, 2], joined, "The values as text, joined by a constant separator, by default a comma."),
];
