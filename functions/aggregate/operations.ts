// What aggregates compute before their rows are grouped, and of their results afterwards.

import type { DataType } from "../../columns/types.ts";
import { COUNT_SIZE } from "../../kernels/layout/batch.ts";
import { SKETCH_BITS } from "../../kernels/layout/operators.ts";
import { defineByRow, readBytes, readInteger } from "../by-row.ts";
import { castTo } from "../casts/cast.ts";
import type { Expression } from "../expression.ts";
import { callOf, defineOperation, type Vector } from "../operation.ts";
import { FLOAT64, isMoment } from "../types/exact-types.ts";
import { meanOfSum } from "./spellings.ts";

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
