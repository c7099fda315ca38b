import { storageOf, widthOf } from "../../columns/types.ts";
import { inputsOf } from "../expression.ts";
import { wholeSteps } from "../spark-spelling.ts";
import { BINARY, WIDE_BYTES } from "./exact-types.ts";
// How two values of one type compare.

import { nodesOf } from "../../columns/type-tree.ts";
import type { DataType } from "../../columns/types.ts";
import { childrenOf, hasOrder, isNested } from "../../columns/types.ts";
import type { Call, Expression } from "../expression.ts";
import { family } from "../families.ts";
import { callOf, defineOperation, type Operation } from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";
import { hasMap, ifNoneNull, integerOf, memberOf } from "../spark-spelling.ts";
import { treeOf } from "./nested-types.ts";
import { saturates } from "./widen.ts";

export interface Direction {
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

function comparisonInSpark(sign: string, { inputs }: Call, spark: Speller): string | undefined {
  const { type } = inputs[0];
  if (hasMap(type)) return undefined;
  // Parquet's reader would get a bare float, and it knows neither that NaN is greatest nor that -0 is 0.
  const isPushed = type.kind === "float" && inputs.some(({ kind }) => kind === "constant");
  const [a, b] = spark.inputs.map((input) => (isPushed ? `${input} + 0D` : input));
  if (type.kind !== "decimal" || !inputs.some(saturates)) return `${a} ${sign} ${b}`;
  // Spark has no decimal beyond the greatest, so one that was cut down to that must not tie with it.
  const [aBeyond, bBeyond] = inputs.map((input) => {
    const own = saturates(input) && spark.of(inputsOf(input)[0]);
    return own ? `IF(${spark.tryCast(own, type)} IS NULL, signum(${own}), 0)` : "0";
  });
  return `IF(${a} = ${b}, ${aBeyond} ${sign} ${bBeyond}, ${a} ${sign} ${b})`;
}

/** Every comparison is "less" or "equal", perhaps with its inputs swapped and its answer negated. */
function comparison(name: string, sign: string, { less = false, swaps = false, negates = false }): Operation {
  return defineOperation({
    name,
    spark: (call, spark) => comparisonInSpark(sign, call, spark),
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
  spark: (_, { inputs: [a, b] }) =>
    `CASE WHEN DOUBLE(${a}) < ${b} THEN -1 WHEN DOUBLE(${a}) > ${b} THEN 1 ELSE signum(${a} - ${integerOf(b)}) END`,
  run: ({ kernels, to, inputs: [integer, float], rows }) =>
    kernels.orderAgainstFloats(to.values, integer.values, integer.form, float.values, rows),
});

/** The bytes of kernels/vectors/reshape.ts in hexadecimal, since a constant's key is made here. Null for a null. */
function keyInSpark(value: string, type: DataType, spark: Speller): string {
  const element = (part: string, own: DataType): string =>
    `coalesce('01' || ${keyInSpark(part, own, spark)}, '02')`;
  if (type.kind === "struct") {
    const parts = type.members.map((member) => element(memberOf(value, member.name), member.type));
    return ifNoneNull({ inputs: [value] }, `concat(${parts})`);
  }
  if (isNested(type)) {
    const items = type.kind === "map" ? `map_entries(${value})` : value;
    return `array_join(transform(${items}, ${spark.lambda((item) => element(item, childrenOf(type)[0].type))}), '') || '00'`;
  }
  if (type.kind === "string" || type.kind === "binary")
    return `regexp_replace(hex(${value}), ${spark.text("\\G((?:..)*?)(0[01])")}, ${spark.text("$1\\01$2")}) || '00'`;
  if (type.kind === "bool" || type.kind === "null") return `'0' || INT(${value})`;
  const stored = `CAST(replace(STRING(${spark.ticksOf(value, type)}), '.') AS DECIMAL(38,0))`;
  const bytes = widthOf(storageOf({ type }));
  const word = (number: string, digits = 16): string =>
    `lpad(conv(STRING(${number}), 10, 16), ${digits}, '0')`;
  if (bytes === WIDE_BYTES)
    return `${word(`${wholeSteps(stored, 1n << 64n)} + ${1n << 63n}`)} || ${word(`pmod(${stored}, ${1n << 64n})`)}`;
  return word(
    `${stored} + ${type.kind === "int" && !type.signed ? 0 : 1n << BigInt(8 * bytes - 1)}`,
    2 * bytes,
  );
}

/** Its data is the type tree of its input. */
const ORDER_KEY = defineOperation({
  name: "orderKey",
  spark: ({ inputs: [{ type }] }, spark) =>
    nodesOf({ name: "", type }).some((node) => node.type.kind === "float")
      ? undefined
      : `unhex(${keyInSpark(spark.inputs[0], type, spark)})`,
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
    ? callOf(ORDER_KEY, BINARY, [expression], { data: treeOf(type), template: "$0" })
    : expression;
}

/** A month equals 30 days, so a value with an interval in it equals another by its order key. Any other is itself. */
export function equalityKeyOf(expression: Expression): Expression {
  const hasInterval = nodesOf({ name: "", type: expression.type }).some(
    ({ type }) => type.kind === "interval",
  );
  return hasInterval ? orderKeyOf(expression) : expression;
}
