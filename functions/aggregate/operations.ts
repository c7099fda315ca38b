// What aggregates compute before their rows are grouped, and of their results afterwards.

import { childrenOf, type DataType, isNested, MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { COUNT_SIZE } from "../../kernels/layout/batch.ts";
import { SKETCH_BITS } from "../../kernels/layout/operators.ts";
import { defineByRow, readBytes, readInteger } from "../by-row.ts";
import { castTo } from "../casts/cast.ts";
import type { Expression } from "../expression.ts";
import { callOf, defineOperation, type Vector } from "../operation.ts";
import type { AggregateSpeller, AggregateSpelling } from "../spark-spelling.ts";
import {
  boundsOf,
  decimalOf,
  FLOAT64,
  INT64,
  isExactNumber,
  isMoment,
  scaleOf,
} from "../types/exact-types.ts";
import { digitsOf, interpolatedType } from "./folds.ts";

// The longer spellings of aggregates in Spark SQL.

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

function meanOfSum(sum: string, type: DataType, count: string): string {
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

/** Its detail is the scale of the sums. It has the kernels that finish `avg`, and so rounds as that does. */
const MEAN = defineOperation<number>({
  name: "mean",
  spark: ({ inputs: [{ type }] }, { inputs: [sum, count] }) => meanOfSum(sum, type, count),
  run({ kernels, to, inputs: [sums, counts], detail, rows }) {
    const isExact = sums.width > to.width;
    if (isExact) kernels.sumsToFloats(to.values, sums.values, 0, rows);
    kernels.divideByCounts(to.values, isExact ? to.values : sums.values, counts.values, rows, 10 ** detail);
  },
});

/** @param sum a float64, or a decimal of 38 digits */
export function meanOf(sum: Expression, count: Expression): Expression {
  const detail = sum.type.kind === "decimal" ? sum.type.scale : 0;
  return callOf(MEAN, FLOAT64, [sum, count], { detail, template: "($0 / $1)" });
}

const SKETCH_ROWS = 2 ** SKETCH_BITS;
/** So few values are expected to share less than half a cell. */
const FEW_CELLS = Math.sqrt(2 * SKETCH_ROWS);

/** How many distinct values are expected to fill this many cells, by Newton's method. It is Lang's ICON estimator. */
function valuesOfCells(cells: number): number {
  let values = cells;
  for (let step = cells < FEW_CELLS ? 0 : 1; step > 0.1 + values * 1e-9; values += step) {
    let [filled, slope] = [0, 0];
    for (let chance = 1 / 2; chance > 2 ** -50; chance /= 2) {
      const share = -Math.expm1((-values * chance) / SKETCH_ROWS);
      filled += SKETCH_ROWS * share;
      slope += chance * (1 - share);
    }
    step = (cells - filled) / slope;
  }
  return Math.round(values);
}

const correlation = (xy: number, xx: number, yy: number): number =>
  Math.sign(xy) * Math.sqrt(Math.min((xy / xx) * (xy / yy), 1));

/** Each is given a count, and then sums: `xx` is that of the squared distances of x from its mean, and so on. */
const STATISTICS = {
  total: (_, sum) => sum,
  ofPopulation: (n, sum) => sum / n,
  ofSample: (n, sum) => (n > 1 ? sum / (n - 1) : null),
  ratio: (_, a, b) => a / b,
  deviation: (n, xx) => Math.sqrt(xx / n),
  standardError: (n, xx) => Math.sqrt(xx) / n,
  skewness: (n, xx, xxx) =>
    n < 3 || xx === 0 ? null : (n * Math.sqrt(n - 1) * (xxx / xx)) / Math.sqrt(xx) / (n - 2),
  kurtosis: (n, xx, xxxx) =>
    n < 4 || xx === 0
      ? null
      : ((n - 1) * ((n + 1) * n * (xxxx / xx / xx) - 3 * (n - 1))) / ((n - 2) * (n - 3)),
  populationKurtosis: (n, xx, xxxx) => (xx === 0 ? null : n * (xxxx / xx / xx) - 3),
  correlation: (_, xy, xx, yy) => correlation(xy, xx, yy),
  determination: (_, xy, xx, yy) => (xx === 0 ? null : yy === 0 ? 1 : correlation(xy, xx, yy) ** 2),
  intercept: (n, xy, xx, x, y) => (xx === 0 ? null : y / n - (xy / xx) * (x / n)),
  logarithm: (_, x) => Math.log(x),
  geometricMean: (_, meanLogarithm) => Math.exp(meanLogarithm),
  information: (n) => n * Math.log2(n),
  entropy: (n, information, values) => (values > 1 ? Math.log2(n) - information / n : 0),
  valuesOfCells,
} satisfies Record<string, (n: number, a: number, b: number, c: number, d: number) => number | null>;

export type Statistic = keyof typeof STATISTICS;

/** Spark would fail on a division by 0. */
const over = (a: string, b: string): string => `IF(${b} = 0, ${a} * double('inf'), ${a} / ${b})`;
const SQUARED_CORRELATION = `${over("$1", "$2")} * ${over("$1", "$3")}`;
/** To Spark, NaN is above 1. */
const DETERMINATION = `IF(isnan(${SQUARED_CORRELATION}), double('nan'), least(${SQUARED_CORRELATION}, 1))`;

const STATISTICS_IN_SPARK: Partial<Record<Statistic, string>> = {
  total: "$1",
  ofPopulation: "$1 / $0",
  ofSample: "try_divide($1, $0 - 1)",
  ratio: over("$1", "$2"),
  deviation: "sqrt($1 / $0)",
  standardError: "sqrt($1) / $0",
  skewness: "IF($0 < 3 OR $1 = 0, NULL, $0 * sqrt($0 - 1) * ($2 / $1) / sqrt($1) / ($0 - 2))",
  kurtosis:
    "IF($0 < 4 OR $1 = 0, NULL, ($0 - 1) * (($0 + 1) * $0 * ($2 / $1 / $1) - 3 * ($0 - 1)) / (($0 - 2) * ($0 - 3)))",
  populationKurtosis: "IF($1 = 0, NULL, $0 * ($2 / $1 / $1) - 3)",
  correlation: `signum($1) * sqrt(${DETERMINATION})`,
  determination: `IF($2 = 0, NULL, IF($3 = 0, 1, ${DETERMINATION}))`,
  intercept: "IF($2 = 0, NULL, $4 / $0 - $1 / $2 * ($3 / $0))",
  logarithm: "CASE WHEN $1 = 0 THEN double('-inf') WHEN $1 < 0 THEN double('nan') ELSE ln($1) END",
  geometricMean: "exp($1)",
  information: "$0 * log2($0)",
  entropy: "IF($2 > 1, log2($0) - $1 / $0, 0)",
};

const STATISTIC = defineOperation<Statistic>({
  name: "statistic",
  spark({ detail }, { inputs }) {
    const formula = STATISTICS_IN_SPARK[detail]?.replaceAll(/\$(\d)/g, (_, place) => inputs[place]);
    const areThere = inputs.map((input) => ` AND ${input} IS NOT NULL`).join("");
    return formula && `IF(${inputs[0]} > 0${areThere}, ${formula}, NULL)`;
  },
  nulls: "adds",
  run({ machine, inputs, to, detail, rows }) {
    const floatsOf = ({ values }: Vector): Float64Array =>
      new Float64Array(machine.view.buffer, values, rows);
    const [n, a = n, b = n, c = n, d = n] = inputs.map(floatsOf);
    const [results, validity, formula] = [floatsOf(to), machine.bytes(to.validity, rows), STATISTICS[detail]];
    for (let row = 0; row < rows; row++) {
      const result = n[row] > 0 ? formula(n[row], a[row], b[row], c[row], d[row]) : null;
      results[row] = result ?? 0;
      validity[row] = result === null ? 0 : 1;
    }
  },
});

/** It is null where the count is 0. */
export function statistic(detail: Statistic, count: Expression, ...sums: Expression[]): Expression {
  const inputs = [count, ...sums].map((input) => castTo(input, FLOAT64));
  const template = `${detail}(${inputs.map((_, place) => `$${place}`).join(", ")})`;
  return callOf(STATISTIC, FLOAT64, inputs, { detail, template });
}

export const SKETCH_CELL = defineOperation({
  name: "sketchCell",
  run: ({ kernels, to, inputs: [from], rows }) =>
    kernels.cellsOfSketch(to.values, from.values, from.form, rows),
});

export const REVERSE_ORDER = defineOperation({
  name: "reverseOrder",
  spark: "unhex(translate(hex($0), '0123456789ABCDEF', 'FEDCBA9876543210'))",
  run: ({ kernels, state, to, inputs: [from], rows }) =>
    kernels.reverseOrderKeys(state, to.values, from.values, rows),
});

/** Half-way goes towards zero. */
export const WHOLE_MEAN = defineByRow(
  "wholeMean",
  [readInteger, readInteger],
  () => (sum: bigint, count: bigint) =>
    count === 0n ? null : (2n * sum + (sum < 0n ? 1n - count : count - 1n)) / (2n * count),
);

const RETYPE = defineOperation({
  name: "retype",
  spark({ type, inputs: [{ type: from }] }, { inputs: [value], ticksOf, ofTicks }) {
    if (type.kind === "map") return from.kind === "list" ? `map_from_entries(${value})` : undefined;
    const isTicks = (own: DataType): boolean =>
      isMoment(own) || ["int", "time", "duration"].includes(own.kind);
    return isTicks(from) && isTicks(type) ? ofTicks(ticksOf(value, from), type) : undefined;
  },
  run: ({ kernels, to, inputs: [from], rows }) => kernels.copyBytes(to.values, from.values, rows * to.width),
});

/** The same stored values, as another type of their form. */
export function retyped(input: Expression, type: DataType): Expression {
  return callOf(RETYPE, type, [input], { template: "$0" });
}

/** A binary that sorts as its key does and still has its value: the two, and then the length of the key. */
export const WITH_KEY = defineByRow(
  "withKey",
  [readBytes, readBytes],
  () => (key: Buffer, value: Buffer) =>
    Buffer.concat([key, value, new Uint8Array(Uint32Array.of(key.length).buffer)]),
);

export const WITHOUT_KEY = defineByRow(
  "withoutKey",
  [readBytes],
  () => (both: Buffer) => both.subarray(both.readUInt32LE(both.length - COUNT_SIZE), -COUNT_SIZE),
);
