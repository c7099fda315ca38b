import { decimalText } from "../../columns/number-text.ts";
import { MAX_NARROW_DECIMAL_PRECISION } from "../../columns/storage.ts";
import type { DataType } from "../../columns/types.ts";
import { powersOfTen } from "../../formats/text/write/powers-of-ten.ts";
import { F64, I128, U8 } from "../../kernels/layout/storage.ts";
import { TO_NEAREST } from "../../kernels/layout/vectors.ts";
import type { Expression } from "../expression.ts";
import { callOf, defineOperation } from "../operation.ts";
import { integerOf, nearestWhole } from "../spark-spelling.ts";
import { constantOf } from "../types/constants.ts";
import {
  boundsData,
  boundsOf,
  FLOAT64,
  isNumber,
  scaleOf,
  stepsPerWhole,
  WIDE_BYTES,
  wholeDigitsOf,
} from "../types/exact-types.ts";
import { formOf } from "../types/form.ts";
import { COMPARE } from "../types/order.ts";
import { scaleDown, widen } from "../types/widen.ts";

const INNER = { template: "$0" };

/** Between types on one scale. Half-way goes away from zero. */
export function rescale(input: Expression, type: DataType, rounding = TO_NEAREST): Expression {
  const divisor = stepsPerWhole(input.type) / stepsPerWhole(type);
  return divisor <= 1n ? widen(input, type) : scaleDown(input, type, divisor, rounding, INNER.template);
}

const BOOL_TO_INTEGER = defineOperation({
  name: "boolToInteger",
  spark: "INT($0)",
  run: ({ kernels, to, inputs: [from], rows }) => kernels.widenToVector(to.values, from.values, U8, rows),
});

function fromBool(input: Expression, type: DataType): Expression {
  const bit = callOf(BOOL_TO_INTEGER, { kind: "decimal", precision: 1, scale: 0 }, [input], INNER);
  return castNumber(bit, type) ?? bit;
}

/** Of a float or an integer. */
export const TO_FLOAT32 = defineOperation({
  name: "toFloat32",
  spark: ({ inputs: [from] }, { inputs: [value], fail }) =>
    from.type.kind === "float"
      ? `IF(abs(FLOAT(${value})) > ${Number.MAX_VALUE}D AND abs(${value}) <= ${Number.MAX_VALUE}D, ${fail("OVERFLOW")}, ${value})`
      : value,
  run({ kernels, state, to, inputs: [from], rows }) {
    if (from.form === F64) kernels.floatsToSingles(state, to.values, from.values, rows);
    else kernels.integersToSingles(to.values, from.values, from.width, rows);
  },
});

export function toFloat32(input: Expression, type: DataType): Expression {
  const isWhole = input.type.kind !== "float" && scaleOf(input.type) === 0;
  const isShort =
    isWhole && (input.type.kind !== "decimal" || input.type.precision <= MAX_NARROW_DECIMAL_PRECISION);
  // No decimal is beyond a float32.
  const mayFail = input.type.kind === "float";
  return callOf(TO_FLOAT32, type, [isShort ? input : widen(input, FLOAT64)], { mayFail });
}

/** Any data is the bounds of the result. */
export const FLOAT_TO_INTEGER = defineOperation<{ readonly mustBeWhole: boolean }>({
  name: "floatToInteger",
  spark: ({ type, detail }, { inputs: [value], fail }) => {
    const { least, greatest } = boundsOf(type);
    const whole = `rint(${value})`;
    const fraction = detail.mustBeWhole ? `WHEN ${whole} <> ${value} THEN ${fail("INVALID_INPUT")}` : "";
    return `CASE WHEN ${whole} < ${least}D OR ${whole} >= ${greatest + 1n}D THEN ${fail("OVERFLOW")} ${fraction} ELSE ${formOf(type) === I128 ? integerOf(whole) : whole} END`;
  },
  run({ kernels, state, to, inputs: [from], detail: { mustBeWhole }, data, rows }) {
    kernels.floatsToIntegers(state, to.values, to.width, from.values, mustBeWhole, rows);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
});

/** Its data is the bounds of the result, and then the powers of ten. */
export const FLOAT_TO_DECIMAL = defineOperation<{ readonly isSingle: boolean; readonly scale: number }>({
  name: "floatToDecimal",
  spark: ({ type, detail: { isSingle, scale } }, { inputs: [value], fail, cast, sharing }) => {
    const sure = isSingle ? 6 : 15;
    const isShort = wholeDigitsOf(type) + scale <= sure;
    // Before Java 19, the text of a float32, or of a float64 that is huge or tiny, may not be the shortest.
    if (!isShort && (isSingle || wholeDigitsOf(type) > 19 || scale > 18)) return undefined;
    const long = isShort
      ? ""
      : `WHEN abs(${value}) < 1e19D THEN IF(${value} = rint(${value}), ${cast(integerOf(value), type)}, ${cast(value, type)})`;
    return sharing(
      `DOUBLE(${value}) * 1e${scale}D`,
      (scaled) =>
        `CASE WHEN abs(${scaled}) < 1e${sure}D THEN ${cast(`BIGINT(${nearestWhole(scaled)}) * ${decimalText(1n, scale)}BD`, type)} ${long} WHEN ${value} IS NOT NULL THEN ${fail("OVERFLOW")} END`,
    );
  },
  usesHeap: true,
  run({ kernels, state, to, inputs: [from], detail: { isSingle, scale }, data, rows }) {
    const powers = data + 2 * WIDE_BYTES;
    kernels.floatsToDecimals(state, to.values, to.width, from.values, isSingle, scale, powers, rows);
    kernels.checkBounds(state, to.values, to.width, data, rows);
  },
});

function fromFloat(input: Expression, type: DataType, isSingle: boolean): Expression {
  const bounds = boundsData(type);
  if (type.kind === "int") {
    const data = type.bits < 64 ? bounds : undefined;
    return callOf(FLOAT_TO_INTEGER, type, [input], { detail: { mustBeWhole: false }, data, mayFail: true });
  }
  const data = Buffer.concat([bounds, powersOfTen()]);
  return callOf(FLOAT_TO_DECIMAL, type, [input], {
    detail: { isSingle, scale: scaleOf(type) },
    data,
    mayFail: true,
  });
}

/**
 * Among numbers and bools. A bool is 0 or 1, and every number but 0 is true. A float becomes the nearest
 * integer, and the even one from half-way. Every other rounding to an integer or a decimal goes away from zero
 * from half-way, and makes up no digits: 0.1 is 0.1 at any scale. NaN and infinity fit only floats.
 */
export function castNumber(input: Expression, type: DataType): Expression | undefined {
  const from = input.type;
  if (from.kind === "bool" && isNumber(type)) return fromBool(input, type);
  if (!isNumber(from)) return undefined;
  if (type.kind === "bool")
    return callOf(COMPARE.ne, type, [input, constantOf(from, from.kind === "float" ? 0 : 0n)], {});
  if (!isNumber(type)) return undefined;
  if (type.kind === "float") return type.bits === 64 ? widen(input, type) : toFloat32(input, type);
  return from.kind === "float" ? fromFloat(input, type, from.bits === 32) : rescale(input, type);
}
