// How the primitive aggregates are written in Spark SQL, where a name will not do. See spark-spelling.ts.

import type { DataType } from "../../columns/types.ts";
import { childrenOf, isNested, MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import type { AggregateSpeller, AggregateSpelling } from "../spark-spelling.ts";
import { boundsOf, decimalOf, INT64, isExactNumber, scaleOf } from "../types/exact-types.ts";
import { digitsOf, interpolatedType } from "./folds.ts";

/** Holds any 64-bit integer, and Spark adds ten digits for a sum. */
const WIDE = decimalOf(20, 0);

/** Spark would fail where only a part of a sum of 64-bit integers overflows. */
function termOf({ argument, argumentType: type, cast }: AggregateSpeller): string {
  const wider = type.kind === "bool" ? INT64 : type.kind === "int" && type.bits === 64 ? WIDE : undefined;
  return wider ? cast(argument, wider) : argument;
}

export function sumInSpark(spark: AggregateSpeller): string {
  const { type, call, fail } = spark;
  const sum = call("sum", termOf(spark));
  if (type.kind !== "int" || type.signed) return sum;
  return `IF(${sum} > ${boundsOf(type).greatest}BD, ${fail("OVERFLOW", "A sum does not fit uint64.")}, ${sum})`;
}

/** A decimal's digits without its point, which we divide only once they are a float. */
function unscaled(value: string, type: DataType): string {
  return `CAST(${scaleOf(type) > 0 ? `replace(CAST(${value} AS STRING), '.')` : value} AS DOUBLE)`;
}

export function meanOfSum(sum: string, type: DataType, count: string): string {
  return `try_divide(${unscaled(sum, type)}, ${count} * 1e${scaleOf(type)}D)`;
}

export function meanInSpark(spark: AggregateSpeller): string {
  const { argument, argumentType: type, call } = spark;
  const mayOverflow = type.kind === "decimal" && type.precision > MAX_DECIMAL_PRECISION - 10;
  const mean = meanOfSum(call(mayOverflow ? "try_sum" : "sum", termOf(spark)), type, call("count", argument));
  return mayOverflow ? `coalesce(${mean}, ${call("avg", `CAST(${argument} AS DOUBLE)`)})` : mean;
}

export function extremeInSpark(name: string): AggregateSpelling {
  return ({ call, argument, type }) => call(name, argument) + (type.kind === "float" ? " + 0D" : "");
}

/** A null key comes after all others. */
export function bestInSpark(name: string, test: string): AggregateSpelling {
  return ({ call, argument: row }) =>
    call(name, row, `IF(${row} IS NULL, NULL, struct(${row}.element1 IS ${test}, ${row}.element1))`);
}

export function bitsInSpark(name: string): AggregateSpelling {
  return ({ call, argument, type }) =>
    type.kind === "int" && type.signed ? call(name, argument) : undefined;
}

export function productInSpark({ call, argument }: AggregateSpeller): string {
  const factors = call("collect_list", argument);
  return `IF(size(${factors}) > 0, aggregate(${factors}, 1D, (a, b) -> a * b), NULL)`;
}

export function spreadInSpark(name: string): AggregateSpelling {
  return ({ call, centered, argument, argumentType }) => call(name, centered(argument, argumentType));
}

/** Our states are of a decimal's digits, without its point. */
export function momentInSpark({
  call,
  centered,
  argument,
  argumentType,
  parameter,
}: AggregateSpeller): string {
  const value = `${centered(argument, argumentType)} * 1e${scaleOf(argumentType)}D`;
  const [n, variance] = ["count", "var_pop"].map((name) => call(name, value));
  if (parameter === "squares") return `${n} * ${variance}`;
  const [ratio, power] =
    parameter === "cubes" ? [call("skewness", value), 1.5] : [`${call("kurtosis", value)} + 3`, 2];
  return `${n} * coalesce(${ratio}, 0) * pow(${variance}, ${power})`;
}

export function pairMomentInSpark({
  call,
  centered,
  argument,
  argumentType,
  parameter,
}: AggregateSpeller): string {
  const [y, x] = (isNested(argumentType) ? childrenOf(argumentType) : []).map(({ name, type }) => {
    const [value, unit] = [`${argument}.${name}`, ` * 1e${scaleOf(type)}D`];
    return { plain: `CAST(${value} AS DOUBLE)${unit}`, centered: () => centered(value, type) + unit };
  });
  const own = String(parameter).startsWith("y") ? y : x;
  if (String(parameter).endsWith("sum")) return call("sum", own.plain);
  const factors = (parameter === "products" ? [y, x] : [own, own]).map((factor) => factor.centered());
  return `${call("count", argument)} * ${call("covar_pop", ...factors)}`;
}

/** The point between the two values around it in the sorted array `v`, as kernels/ finds it. */
function pointOf(spark: AggregateSpeller, fraction: number, digits: number | undefined): string | undefined {
  const { argumentType: from, type, cast, ticksOf, ofTicks } = spark;
  const whole = 10 ** (digits ?? 0);
  const place = `((size(v) - 1) * ${digits === undefined ? `${fraction}D` : `${Math.round(fraction * whole)}L`})`;
  const parts = `(${place} % ${whole})`;
  const rank = digits === undefined ? `floor${place}` : `${place} div ${whole}`;
  const [a, b] = [rank, `${rank} + IF(${parts} > 0, 1, 0)`].map((at) => `v[CAST(${at} AS INT)]`);
  if (type.kind === "float") {
    const [low, high, weight] = [unscaled(a, from), unscaled(b, from), `(${parts} / ${whole}D)`];
    return `IF(${low} = ${high}, ${low}, ${low} * (1 - ${weight}) + ${high} * ${weight}) / 1e${scaleOf(from)}D + 0D`;
  }
  if (digits === undefined) return undefined;
  const weight = `CAST(${cast(parts, decimalOf(9, 0))} * 1e-${digits}BD AS DECIMAL(${digits + 1},${digits}))`;
  if (isExactNumber(type))
    return from.kind === "decimal" && from.precision + digits <= MAX_DECIMAL_PRECISION
      ? `${a} * (1BD - ${weight}) + ${b} * ${weight}`
      : undefined;
  const [low, high] = [a, b].map((end) => cast(ticksOf(cast(end, type), type), WIDE));
  const isSameUnit =
    from.kind === "date" ||
    from.kind === "timestamp" ||
    ("unit" in from && "unit" in type && from.unit === type.unit);
  return isSameUnit ? ofTicks(`${low} + round((${high} - ${low}) * ${weight})`, type) : undefined;
}

export function quantileInSpark(mayInterpolate: boolean): AggregateSpelling {
  return (spark) => {
    const fraction = Number(spark.parameter ?? 0.5);
    const [share, digits] = [Math.abs(fraction), digitsOf(fraction)];
    const covered = `greatest(CAST(ceil(size(v) * ${share}${digits === undefined ? "D" : "BD"}) AS INT), 1)`;
    const point =
      mayInterpolate && interpolatedType(spark.argumentType, fraction)
        ? pointOf(spark, fraction < 0 ? 1 + fraction : fraction, digits)
        : `element_at(v, ${fraction < 0 ? "-" : ""}${covered})${spark.type.kind === "float" ? " + 0D" : ""}`;
    const values = `sort_array(${spark.call("collect_list", spark.argument)})`;
    return point && `transform(array(${values}), v -> IF(size(v) > 0, ${point}, NULL))[0]`;
  };
}
