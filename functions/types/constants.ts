// Constants: the type of a literal, and what it means in another type.

import { instantType, nanosOfDate, unitOfDate } from "../../columns/precise-date.ts";
import { type DataType, MAX_DECIMAL_PRECISION, TIME_UNITS, withoutAnnotation } from "../../columns/types.ts";
import {
  decimalText,
  durationFromText,
  scaledFromText,
  timeFromText,
  timestampFromText,
  uuidFromText,
} from "../../columns/value-text.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Constant, Expression, Value } from "../expression.ts";
import {
  BINARY,
  BOOL,
  boundsOf,
  decimalOf,
  FLOAT64,
  INT64,
  isExactNumber,
  isMoment,
  isNumber,
  isWithin,
  powerOfTen,
  STRING,
  scaleOf,
  stepsPerWhole,
  UINT64,
} from "./exact-types.ts";
import { INTERVAL, intervalBytes, intervalFromText } from "./interval-text.ts";

/** What JavaScript can give as a literal. */
export type Literal = null | boolean | number | bigint | string | Date | Uint8Array;

/** No zero in front: "02134" is a code, and no number equals it. */
const NUMERAL = /^[+-]?(?:0|[1-9]\d*)?(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

export function constantOf(type: DataType, value: Value): Constant {
  return { kind: "constant", type, value };
}

function fits(value: bigint, type: DataType): boolean {
  return isWithin({ least: value, greatest: value }, boundsOf(type));
}

function typeOfInteger(value: bigint): DataType {
  if (BigInt.asIntN(64, value) === value) return INT64;
  const type = [UINT64, decimalOf(MAX_DECIMAL_PRECISION, 0)].find((known) => fits(value, known));
  if (type) return type;
  throw new SpillwayError(
    "INVALID_QUERY",
    `The literal ${value} has more than ${MAX_DECIMAL_PRECISION} digits.`,
  );
}

function instantOf(date: Date): Constant {
  const type = instantType(unitOfDate(date));
  return constantOf(type, (nanosOfDate(date) * stepsPerWhole(type)) / stepsPerWhole(instantType("ns")));
}

export function literalOf(literal: Literal): Constant {
  if (literal === null) return constantOf({ kind: "null" }, null);
  if (literal instanceof Uint8Array) return constantOf(BINARY, literal);
  switch (typeof literal) {
    case "boolean":
      return constantOf(BOOL, literal);
    case "string":
      return { kind: "constant", type: STRING, value: Buffer.from(literal), literal };
    case "bigint":
      return { kind: "constant", type: typeOfInteger(literal), value: literal, literal };
    case "number": {
      const isInteger = Number.isSafeInteger(literal) && !Object.is(literal, -0);
      return isInteger
        ? { kind: "constant", type: INT64, value: BigInt(literal), literal }
        : { kind: "constant", type: FLOAT64, value: literal, literal };
    }
    default:
      return instantOf(literal);
  }
}

/** The decimal that a literal spells, with no more digits than it needs. A float spells its shortest text. */
export function literalAsDecimal(expression: Expression): Constant | undefined {
  const literal = expression.kind === "constant" ? expression.literal : undefined;
  const isWhole = typeof literal === "number" && Number.isInteger(literal) && Math.abs(literal) <= 2 ** 64;
  const text = String(isWhole ? BigInt(literal) : literal);
  const [numeral, fraction = "", exponent = "0"] = NUMERAL.exec(text) ?? [];
  const scale = Math.max(fraction.length - Number(exponent), 0);
  const value = numeral === undefined ? undefined : scaledFromText(text, scale);
  if (value === undefined) return undefined;
  const digits = String(value < 0n ? -value : value).length;
  return Math.max(digits, scale) > MAX_DECIMAL_PRECISION
    ? undefined
    : constantOf(decimalOf(digits, scale), value);
}

/** What a string literal means beside a value of a type that has no literals of its own. */
export function literalAsText(expression: Expression, beside: DataType): Constant | undefined {
  if (expression.kind !== "constant" || typeof expression.literal !== "string") return undefined;
  const text = expression.literal;
  if (isNumber(beside)) return literalAsDecimal(expression);
  if (beside.kind === "uuid") {
    const bytes = uuidFromText(text);
    return bytes && constantOf(beside, bytes);
  }
  if (beside.kind === "interval") {
    const value = intervalFromText(text);
    const bytes = value && intervalBytes(value);
    return bytes && constantOf(INTERVAL, bytes);
  }
  const kind = beside.kind === "date" ? "timestamp" : beside.kind;
  if (kind !== "timestamp" && kind !== "time" && kind !== "duration") return undefined;
  const parse = { timestamp: timestampFromText, time: timeFromText, duration: durationFromText }[kind];
  for (const [index, unit] of TIME_UNITS.entries()) {
    const ticks = parse(text, 3 * index);
    if (ticks !== undefined && fits(ticks, { kind, unit })) return constantOf({ kind, unit }, ticks);
  }
  return undefined;
}

/** Whether the two are stored as integers that differ only by a factor. */
export function areOnOneScale(a: DataType, b: DataType): boolean {
  if (isExactNumber(a)) return isExactNumber(b);
  return isMoment(a) ? isMoment(b) : a.kind === b.kind && (a.kind === "time" || a.kind === "duration");
}

function asFloat({ type, value, literal }: Constant, bits: number): number | undefined {
  let float = value;
  if (typeof value === "bigint" && isExactNumber(type)) {
    float = Number(decimalText(value, scaleOf(type)));
    const isRounded =
      value % powerOfTen(scaleOf(type)) === 0n && BigInt(float) !== value / powerOfTen(scaleOf(type));
    if (isRounded && scaleOf(type) === 0) return undefined;
  }
  if (typeof float !== "number") return undefined;
  if (bits === 64 || Object.is(Math.fround(float), float)) return float;
  // A float32 column's 0.1 is meant by the 0.1 that is written beside it, but its 2^24 is not 2^24 + 1.
  const isMeant = literal !== undefined || type.kind === "decimal";
  return isMeant && !Number.isInteger(float) && Math.fround(float) !== 0 ? Math.fround(float) : undefined;
}

/** The same value in another type, if that type has it. */
export function constantAs(expression: Expression, type: DataType): Constant | undefined {
  if (expression.kind !== "constant") return undefined;
  if (expression.value === null) return expression.type.kind === "null" ? constantOf(type, null) : undefined;
  const constant =
    literalAsText(expression, type) ??
    (isExactNumber(type) && expression.type.kind === "float" ? literalAsDecimal(expression) : undefined) ??
    expression;
  const { value } = constant;
  if (type.kind === "float") {
    const float = asFloat(constant, type.bits);
    return float === undefined ? undefined : constantOf(type, float);
  }
  if (typeof value === "bigint" && areOnOneScale(constant.type, type)) {
    const steps = value * stepsPerWhole(type);
    const converted = steps / stepsPerWhole(constant.type);
    const isExact = converted * stepsPerWhole(constant.type) === steps && fits(converted, type);
    return isExact ? constantOf(type, converted) : undefined;
  }
  const { kind } = constant.type;
  const isFlat = kind === "bool" || kind === "string" || kind === "binary" || kind === "uuid";
  return (isFlat && kind === type.kind) || (kind === "string" && type.kind === "binary")
    ? constantOf(withoutAnnotation(type), value)
    : undefined;
}
