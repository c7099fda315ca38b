// Gives a value a type that is at least as fine, and moves the point of exact numbers and times.

import { isDeepStrictEqual } from "node:util";
import { childrenOf, type DataType, isNested } from "../../columns/types.ts";
import { decimalText } from "../../columns/value-text.ts";
import { DOWNWARDS, TO_NEAREST } from "../../kernels/layout/vectors.ts";
import { IS_NULL, WHEN } from "../branching.ts";
import { valueIn } from "../evaluate/program.ts";
import { type Call, columnsIn, type Expression, mayFail } from "../expression.ts";
import { family } from "../families.ts";
import { callOf, defineOperation } from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";
import { fitted, integerOf, ticksIn } from "../spark-spelling.ts";
import { areOnOneScale, constantAs, constantOf } from "./constants.ts";
import {
  BOOL,
  type Bounds,
  boundsOf,
  FLOAT64,
  formOf,
  INT64,
  isExactNumber,
  isWholeNumber,
  isWithin,
  powerOfTen,
  scaleOf,
  stepsPerWhole,
  WIDE_BYTES,
  wideBytes,
} from "./exact-types.ts";
import { reshaped } from "./nested-types.ts";

/** The factor or divisor that a call's data starts with. */
function firstNumberOf({ data }: Call): bigint {
  return data ? (valueIn(data.subarray(0, WIDE_BYTES), INT64) as bigint) : 1n;
}

/** Spark has a decimal with its point, so what is stored is multiplied by `factor` over `divisor` only beyond a change of scale. */
function movedInSpark(
  { type, inputs: [from] }: Call,
  value: string,
  factor: bigint,
  divisor: bigint,
): string | undefined {
  const [above, below] = [factor * powerOfTen(scaleOf(from.type)), divisor * powerOfTen(scaleOf(type))];
  if (above === below) return value;
  if (above % below === 0n) return `${value} * ${above / below}BD`;
  const places = String(below / above).length - 1;
  return above * powerOfTen(places) === below ? `${value} * ${decimalText(1n, places)}BD` : undefined;
}

/** Whether it is a widening that gives the nearest value for one beyond its type. */
export function saturates(call: Expression): boolean {
  if (call.kind !== "call" || call.operation !== WIDEN.name || !call.data || call.mayFail) return false;
  return !isWithin(scaled(rangeOf(call.inputs[0]), firstNumberOf(call)), boundsOf(call.type));
}

function scaleUpInSpark(
  call: Call & { readonly detail: { readonly isChecked: boolean } },
  spark: Speller,
): string | undefined {
  const { type } = call;
  const { kind } = call.inputs[0].type;
  if (kind === "map" && type.kind === "list") return `map_entries(${spark.inputs[0]})`;
  if (kind === "list" && type.kind === "map") return `map_from_entries(${spark.inputs[0]})`;
  if (!call.data) return spark.inputs[0];
  const [ticks] = ticksIn(call, spark);
  const value = movedInSpark(call, ticks, firstNumberOf(call), 1n);
  if (value === undefined || call.detail.isChecked || !saturates(call))
    return value && fitted(value, type, spark);
  const stored = isExactNumber(type) ? type : INT64;
  const [least, greatest] = Object.values(boundsOf(stored)).map((bound) => spark.constant(stored, bound));
  const nearest = `CASE WHEN ${ticks} < 0 THEN ${least} WHEN ${ticks} > 0 THEN ${greatest} END`;
  return fitted(`coalesce(${spark.tryCast(value, stored)}, ${nearest})`, type, spark);
}

function scaleDownInSpark(call: Call & { readonly detail: number }, spark: Speller): string | undefined {
  const { type, detail } = call;
  const [[ticks], divisor] = [ticksIn(call, spark), firstNumberOf(call)];
  if (isExactNumber(call.inputs[0].type)) {
    const value = movedInSpark(call, ticks, 1n, divisor);
    const name = detail === TO_NEAREST ? "round" : detail === DOWNWARDS ? "floor" : "ceil";
    return value && fitted(`${name}(${value}, ${scaleOf(type)})`, type, spark);
  }
  const rest = `${ticks} % ${divisor}`;
  const added =
    detail === TO_NEAREST
      ? `+ ${rest} * 2 DIV ${divisor}`
      : detail === DOWNWARDS
        ? `- INT(${rest} < 0)`
        : `+ INT(${rest} > 0)`;
  return fitted(`${ticks} DIV ${divisor} ${added}`, type, spark);
}

/**
 * Gives the same value in another type. Its data is a factor, and then any bounds to check. Without data the
 * vector is the same too, and nothing is run.
 */
export const WIDEN = defineOperation<{ readonly isChecked: boolean }>({
  name: "widen",
  spark: scaleUpInSpark,
  run({ kernels, state, to, inputs: [from], detail: { isChecked }, data, rows }) {
    kernels.scaleUp(isChecked ? state : 0, to.values, to.width, from.values, from.width, data, rows);
    if (isChecked) kernels.checkBounds(state, to.values, to.width, data + WIDE_BYTES, rows);
  },
});

/** The detail is a rounding of kernels/layout/vectors.ts. Its data is a divisor, and the bounds of the result. */
export const SCALE_DOWN = defineOperation<number>({
  name: "scaleDown",
  spark: scaleDownInSpark,
  run({ kernels, state, to, inputs: [from], detail: rounding, data, rows }) {
    kernels.scaleDown(state, to.values, to.width, from.values, from.width, data, rounding, rows);
    kernels.checkBounds(state, to.values, to.width, data + WIDE_BYTES, rows);
  },
});

/** Its data is a divisor. The detail is that as a float, or 0 if no float is. */
export const TO_FLOAT = defineOperation<number>({
  name: "toFloat",
  spark: (call, spark) => movedInSpark(call, ticksIn(call, spark)[0], 1n, firstNumberOf(call)),
  run: ({ kernels, to, inputs: [from], detail, data, rows }) =>
    kernels.ratiosToFloats(to.values, from.values, from.width, data, detail, rows),
});

/** The same for whole numbers, with a fault for each that is rounded. */
const TO_EXACT_FLOAT = defineOperation<number>({
  name: "toExactFloat",
  spark: (_, { inputs: [value], fail }) =>
    `IF(${integerOf(`DOUBLE(${value})`)} <> ${value}, ${fail("OVERFLOW")}, ${value})`,
  run(invocation) {
    const { kernels, state, inputs, rows } = invocation;
    TO_FLOAT.run(invocation);
    kernels.checkFitFloats(state, inputs[0].values, inputs[0].width, rows);
  },
});

/** The stored values that an expression can have, which for a constant is just one. */
export function rangeOf(expression: Expression): Bounds {
  if (expression.kind === "constant" && typeof expression.value === "bigint")
    return { least: expression.value, greatest: expression.value };
  return boundsOf(expression.type);
}

export function scaled({ least, greatest }: Bounds, factor: bigint): Bounds {
  return { least: least * factor, greatest: greatest * factor };
}

function toFloat(expression: Expression): Expression {
  const divisor = stepsPerWhole(expression.type);
  const detail = BigInt(Number(divisor)) === divisor ? Number(divisor) : 0;
  return callOf(TO_FLOAT, FLOAT64, [expression], { detail, data: wideBytes(divisor), template: "$0" });
}

/** Multiplies what is stored. Beyond the type it fails, or else is the nearest value, which compares rightly. */
export function scaleUp(
  expression: Expression,
  type: DataType,
  factor: bigint,
  beyond: "fail" | "saturate",
): Call {
  const { least, greatest } = boundsOf(type);
  const isChecked = beyond === "fail" && !isWithin(scaled(rangeOf(expression), factor), { least, greatest });
  const isSame = factor === 1n && !isChecked && formOf(type) === formOf(expression.type);
  const data = isSame ? undefined : wideBytes(factor, least, greatest);
  return callOf(WIDEN, type, [expression], {
    detail: { isChecked },
    data,
    mayFail: isChecked,
    template: "$0",
  });
}

/** Divides what is stored. `rounding` is one of those in kernels/layout/vectors.ts. */
export function scaleDown(
  expression: Expression,
  type: DataType,
  divisor: bigint,
  rounding: number,
  template: string,
): Expression {
  const { least, greatest } = boundsOf(type);
  const range = rangeOf(expression);
  const lowest = range.least < 0n ? range.least / divisor - 1n : 0n;
  const mayFail = !isWithin({ least: lowest, greatest: range.greatest / divisor + 1n }, { least, greatest });
  const data = wideBytes(divisor, least, greatest);
  return callOf(SCALE_DOWN, type, [expression], { detail: rounding, data, mayFail, template });
}

/**
 * An expression of type null, in another type. It is no constant while a column goes into it: that column may
 * only have been null in a sample, and its scan must read it to find a later value.
 */
function nullFrom(expression: Expression, type: DataType): Expression {
  const nothing = constantOf(type, null);
  if (columnsIn(expression).length === 0 && !mayFail(expression)) return nothing;
  const isNull = callOf(IS_NULL, BOOL, [expression], { template: "$0" });
  return callOf(WHEN, type, [isNull, nothing, nothing], { template: "$0" });
}

/** The same vector as another type. Nothing is run. */
export function relabeled(input: Expression, type: DataType): Call {
  return callOf(WIDEN, type, [input], { detail: { isChecked: false }, template: "$0" });
}

/** Converts to a type that is at least as fine: a float64, or one with as many digits after the point. */
export function widen(
  expression: Expression,
  type: DataType,
  beyond: "fail" | "saturate" = "fail",
): Expression {
  const from = expression.type;
  if (isDeepStrictEqual(from, type)) return expression;
  if (from.kind === "null") return nullFrom(expression, type);
  if (isNested(from)) return reshaped(expression, type);
  if (type.kind === "interval") return family("time").asInterval("An interval", expression);
  const constant = constantAs(expression, type);
  if (constant) return constant;
  if (type.kind === "float" && from.kind !== "float") return toFloat(expression);
  if (areOnOneScale(from, type))
    return scaleUp(expression, type, stepsPerWhole(type) / stepsPerWhole(from), beyond);
  return relabeled(expression, type);
}

const EXACT_IN_FLOAT = { least: -(2n ** 53n), greatest: 2n ** 53n };

/** Whether one type has whole numbers that would be rounded in the other's floats, at any depth. */
function mayRound(from: DataType, to: DataType): boolean {
  if (to.kind === "float") return isWholeNumber(from) && !isWithin(boundsOf(from), EXACT_IN_FLOAT);
  if (!isNested(from) || !isNested(to)) return false;
  const targets = new Map(childrenOf(to).map(({ name, type }) => [name, type]));
  return childrenOf(from).some(({ name, type }) => mayRound(type, targets.get(name) ?? type));
}

/** As `widen`, for values that are only passed on. A whole number that no float is fails, where a sum would round it. */
export function widenExactly(expression: Expression, type: DataType): Expression {
  const widened = widen(expression, type);
  if (widened.kind !== "call" || !mayRound(expression.type, type)) return widened;
  return {
    ...widened,
    operation: type.kind === "float" ? TO_EXACT_FLOAT.name : widened.operation,
    mayFail: true,
  };
}
