// The builder's aggregates. Each takes a column's name or an expression, and all but `list` pass over its nulls.

import type { AggregateDefinition } from "../functions/aggregate/named.ts";
import { NAMED_AGGREGATES } from "../functions/aggregate/named.ts";
import type { Literal } from "../functions/types/constants.ts";
import { checkNoMore, keyNode } from "./builder/arguments.ts";
import { Aggregate } from "./builder/over.ts";
import { unboundLiteral } from "./builder/unbound.ts";
import { checkText, invalid } from "./options/check.ts";
import type { Between, ListOf, NullIf, NullIfEmpty, NumberLike } from "./typing/formulas.ts";
import type { KeyFormula, KeyNames, KeyNeeds, KeyOperand } from "./typing/needs.ts";
import type { Int64 } from "./typing/values.ts";

/** An aggregate that is null where there are no values. */
type OfValues<Formula, Of, Needs extends string = never> = Aggregate<
  Formula | NullIf<KeyFormula<Of>> | NullIfEmpty,
  KeyNames<Of> | Needs
>;

type OfNumbers<Formula, Of> = OfValues<Formula, Of, KeyNeeds<Of, "a number or a boolean">>;

/** @param name what SQL calls it, if that differs */
function aggregateOf(
  called: string,
  values: readonly unknown[],
  name = called,
  ...constants: Literal[]
): Aggregate<never, never> {
  const inputs = [
    ...values.map((value) => keyNode(`The argument of ${called}()`, value)),
    ...constants.map(unboundLiteral),
  ];
  const definition = NAMED_AGGREGATES.find(({ names }) => names.includes(name)) as AggregateDefinition;
  return new Aggregate({ called, definition, inputs });
}

/**
 * The number of rows, or of the values that are not null.
 *
 * @example
 * orders.groupBy("customer").aggregate({ orders: count(), shipped: count("shipDate") });
 */
export function count<Of extends KeyOperand = never>(...value: [] | [Of]): Aggregate<Int64, KeyNames<Of>> {
  return aggregateOf("count", value.slice(0, 1));
}

/**
 * The exact number of different values.
 *
 * @example
 * orders.aggregate({ customers: countDistinct("customer") });
 */
export function countDistinct<Of extends KeyOperand>(
  value: Of,
  ...surplus: []
): Aggregate<Int64, KeyNames<Of>> {
  checkNoMore("countDistinct", surplus, "For several columns, use select(...).distinct() and count().");
  return new Aggregate({ ...aggregateOf("countDistinct", [value], "count").node, distinct: true });
}

/**
 * The total, or null if there are no values. Integers and decimals add up exactly, or fail with `OVERFLOW`. Integers
 * and bools give int64, uint64 stays so, and decimals have 38 digits. The sum is checked once, at its end.
 *
 * @example
 * orders.groupBy("customer").aggregate({ spent: sum(col("price").mul(col("quantity"))) });
 */
export function sum<Of extends KeyOperand>(
  value: Of,
): OfValues<NumberLike<KeyFormula<Of>>, Of, KeyNeeds<Of, "a number, a boolean or an interval">> {
  return aggregateOf("sum", [value]);
}

/**
 * The mean, as float64.
 *
 * @example
 * orders.aggregate({ usualPrice: avg("price") });
 */
export function avg<Of extends KeyOperand>(value: Of): OfNumbers<number, Of> {
  return aggregateOf("avg", [value]);
}

/**
 * The least value, in the order that `sort` uses.
 *
 * @example
 * orders.groupBy("customer").aggregate({ since: min("orderDate") });
 */
export function min<Of extends KeyOperand>(value: Of): OfValues<KeyFormula<Of>, Of> {
  return aggregateOf("min", [value]);
}

/**
 * The greatest value, in the order that `sort` uses.
 *
 * @example
 * orders.groupBy("customer").aggregate({ latest: max("orderDate") });
 */
export function max<Of extends KeyOperand>(value: Of): OfValues<KeyFormula<Of>, Of> {
  return aggregateOf("max", [value]);
}

/**
 * One of the group's values, which is null only if all are.
 *
 * @example
 * orders.groupBy("customer").aggregate({ name: anyValue("customerName") });
 */
export function anyValue<Of extends KeyOperand>(value: Of): OfValues<KeyFormula<Of>, Of> {
  return aggregateOf("anyValue", [value], "any_value");
}

/**
 * The variance of a sample, as float64. It is null for fewer than two values.
 *
 * @example
 * readings.groupBy("sensor").aggregate({ noise: variance("celsius") });
 */
export function variance<Of extends KeyOperand>(value: Of): OfNumbers<number | null, Of> {
  return aggregateOf("variance", [value]);
}

/**
 * The standard deviation of a sample, as float64. It is null for fewer than two values.
 *
 * @example
 * readings.groupBy("sensor").aggregate({ spread: stddev("celsius") });
 */
export function stddev<Of extends KeyOperand>(value: Of): OfNumbers<number | null, Of> {
  return aggregateOf("stddev", [value]);
}

/**
 * The exact middle value, or the point halfway between the middle two.
 *
 * @example
 * requests.groupBy("path").aggregate({ typical: median("milliseconds") });
 */
export function median<Of extends KeyOperand>(value: Of): OfValues<Between<KeyFormula<Of>>, Of> {
  return aggregateOf("median", [value]);
}

/**
 * The point that lies `fraction` of the way through the sorted values, interpolated between its neighbours.
 * Of decimals it is exact, unless the fraction goes on as a third does: then it is float64.
 *
 * That of integers or floats is float64, that of dates a timestamp, and that of strings or bools one of the values.
 * That of decimals has as many more digits as the fraction, so the median of 1.01 and 1.02 is 1.015. It is float64 if
 * the fraction has more than nine digits, and `OVERFLOW` if the result has more than 38.
 *
 * @example
 * requests.groupBy("path").aggregate({ p99: quantile("milliseconds", 0.99) });
 */
export function quantile<Of extends KeyOperand, Fraction extends number>(
  value: Of,
  fraction: Fraction,
): OfValues<Between<KeyFormula<Of>> | (number extends Fraction ? number : never), Of> {
  if (typeof fraction !== "number" || !(fraction >= 0 && fraction <= 1))
    throw invalid("The fraction of quantile()", "a number from 0 to 1", fraction);
  return aggregateOf("quantile", [value], "quantile_cont", fraction);
}

/**
 * The values as a list, nulls too, in the order of their rows.
 *
 * @example
 * events.sort("at").groupBy("session").aggregate({ pages: list("page") });
 */
export function list<Of extends KeyOperand>(
  value: Of,
): Aggregate<ListOf<KeyFormula<Of>> | NullIfEmpty, KeyNames<Of>> {
  return aggregateOf("list", [value]);
}

/**
 * The values as one text, in the order of their rows, with `separator` between them.
 *
 * @example
 * people.sort("name").groupBy("team").aggregate({ members: stringAgg("name", ", ") });
 */
export function stringAgg<Of extends KeyOperand>(value: Of, separator = ","): OfValues<string, Of> {
  checkText("The separator of stringAgg()", separator);
  return aggregateOf("stringAgg", [value], "string_agg", separator);
}
