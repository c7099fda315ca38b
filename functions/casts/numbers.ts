import { MAX_NARROW_DECIMAL_PRECISION } from "../../columns/storage.ts";
import type { DataType } from "../../columns/types.ts";
import { powersOfTen } from "../../formats/text-write/powers-of-ten.ts";
import { TO_NEAREST } from "../../kernels/layout/vectors.ts";
import type { Expression } from "../expression.ts";
import { callOf } from "../operation.ts";
import { BOOL_TO_INTEGER, FLOAT_TO_INTEGER, TO_FLOAT32 } from "../operations/casts.ts";
import { FLOAT_TO_DECIMAL } from "../operations/casts-text.ts";
import { COMPARE } from "../operations/comparisons.ts";
import { constantOf } from "../types/constants.ts";
import { boundsData, FLOAT64, isNumber, scaleOf, stepsPerWhole } from "../types/exact-types.ts";
import { scaleDown, widen } from "../types/widen.ts";

const INNER = { template: "$0" };

/** Between types on one scale. Half-way goes away from zero. */
export function rescale(input: Expression, type: DataType, rounding = TO_NEAREST): Expression {
  const divisor = stepsPerWhole(input.type) / stepsPerWhole(type);
  return divisor <= 1n ? widen(input, type) : scaleDown(input, type, divisor, rounding, INNER.template);
}

function fromBool(input: Expression, type: DataType): Expression {
  const bit = callOf(BOOL_TO_INTEGER, { kind: "decimal", precision: 1, scale: 0 }, [input], INNER);
  return castNumber(bit, type) ?? bit;
}

function toFloat32(input: Expression, type: DataType): Expression {
  const isWhole = input.type.kind !== "float" && scaleOf(input.type) === 0;
  const isShort =
    isWhole && (input.type.kind !== "decimal" || input.type.precision <= MAX_NARROW_DECIMAL_PRECISION);
  // No decimal is beyond a float32.
  const mayFail = input.type.kind === "float";
  return callOf(TO_FLOAT32, type, [isShort ? input : widen(input, FLOAT64)], { mayFail });
}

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
