// Casts, of which `castTo` and `tryCastTo` at the end are the whole. Text is left to text.ts, and intervals, zones,
// JSON and the parts of nested values to their families.

import { isDeepStrictEqual } from "node:util";
import { exactTypeName } from "../../columns/type-names.ts";
import {
  type DataType,
  isJson,
  isNested,
  MAX_NARROW_DECIMAL_PRECISION,
  withoutAnnotation,
} from "../../columns/types.ts";
import { decimalText } from "../../columns/value-text.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { powersOfTen } from "../../formats/text/write/format-text.ts";
import { F64, I128, U8 } from "../../kernels/layout/batch.ts";
import * as calendar from "../../kernels/layout/vectors.ts";
import { DOWNWARDS, PERIOD_DAY, TO_NEAREST } from "../../kernels/layout/vectors.ts";
import { describeTyped, inTemplate } from "../describe.ts";
import type { Call, Expression } from "../expression.ts";
import { family } from "../families.ts";
import { callOf, defineOperation, type Operation } from "../operation.ts";
import { integerOf, nearestWhole, type Speller, spell, ticksIn, wholeSteps } from "../spark-spelling.ts";
import { areOnOneScale, constantOf } from "../types/constants.ts";
import {
  boundsData,
  boundsOf,
  FLOAT64,
  formOf,
  isExactNumber,
  isMoment,
  isNumber,
  scaleOf,
  stepsPerWhole,
  WIDE_BYTES,
  wholeDigitsOf,
} from "../types/exact-types.ts";
import { intervalSpeltBy } from "../types/intervals.ts";
import { canReshape, RESHAPE } from "../types/nested-types.ts";
import { COMPARE } from "../types/order.ts";
import { namedZoneOf } from "../types/time-units.ts";
import { SCALE_DOWN, scaleDown, WIDEN, widen } from "../types/widen.ts";
import { CHECK_BYTES, castText, PARSE, PARSE_UUID } from "./text.ts";

const INNER = { template: "$0" };

/** Between types on one scale. Half-way goes away from zero. */
function rescale(input: Expression, type: DataType, rounding = TO_NEAREST): Expression {
  const divisor = stepsPerWhole(input.type) / stepsPerWhole(type);
  return divisor <= 1n ? widen(input, type) : scaleDown(input, type, divisor, rounding, INNER.template);
}

// Numbers and bools.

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
const TO_FLOAT32 = defineOperation({
  name: "toFloat32",
  spark: ({ inputs: [from] }, { inputs: [value], fail }) =>
    from.type.kind === "float"
      ? `IF(abs(FLOAT(${value})) > ${Number.MAX_VALUE}D AND abs(${value}) <= ${Number.MAX_VALUE}D, ${fail("OVERFLOW")}, ${value})`
      : value,
  run({ kernels, state, to, inputs: [from], rows }) {
    if (from.form === F64) kernels.floatsToFloat32s(state, to.values, from.values, rows);
    else kernels.integersToFloat32s(to.values, from.values, from.width, rows);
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
const FLOAT_TO_DECIMAL = defineOperation<{ readonly isSingle: boolean; readonly scale: number }>({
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

// Dates and times.

/** A number of kernels/layout/vectors.ts, and the ticks of a day. With `PERIOD_DAY` they may be any length. */
export interface Period {
  readonly part: number;
  readonly step: bigint;
}

/** As `numberOfDay` in kernels/lib/calendar.ts. */
export function numberOfDayInSpark(date: string, part: number): string {
  const year = `year(${date})`;
  const inEra = (years: number): string =>
    `IF(${year} > 0, (${year} - 1) DIV ${years} + 1, ${year} DIV ${years} - 1)`;
  return (
    {
      [calendar.PERIOD_WEEK]: `(BIGINT(unix_date(${date})) - weekday(${date}) + 3) DIV 7`,
      [calendar.PERIOD_MONTH]: `12 * ${year} + month(${date}) - 1`,
      [calendar.PERIOD_QUARTER]: `4 * ${year} + quarter(${date}) - 1`,
      [calendar.PERIOD_ISO_YEAR]: `extract(YEAROFWEEK FROM ${date})`,
      [calendar.PERIOD_DECADE]: `${year} DIV 10`,
      [calendar.PERIOD_CENTURY]: `${year} DIV 100`,
      [calendar.PERIOD_MILLENNIUM]: `${year} DIV 1000`,
      [calendar.DAY_OF_MONTH]: `day(${date})`,
      [calendar.DAY_OF_YEAR]: `dayofyear(${date})`,
      [calendar.DAY_OF_WEEK]: `dayofweek(${date}) - 1`,
      [calendar.ISO_DAY_OF_WEEK]: `weekday(${date}) + 1`,
      [calendar.ISO_WEEK_OF_YEAR]: `weekofyear(${date})`,
      [calendar.MONTH_OF_YEAR]: `month(${date})`,
      [calendar.QUARTER_OF_YEAR]: `quarter(${date})`,
      [calendar.CENTURY_OF_ERA]: inEra(100),
      [calendar.MILLENNIUM_OF_ERA]: inEra(1000),
    }[part] ?? year
  );
}

/** The date of a call's first input, which has `step` ticks a day. */
export function dateInSpark(call: Call, step: bigint, spark: Speller): string {
  if (call.inputs[0].type.kind === "date") return spark.inputs[0];
  return spark.ofTicks(wholeSteps(ticksIn(call, spark)[0], step), { kind: "date" });
}

export const NUMBER_MOMENT = defineOperation<Period>({
  name: "numberMoment",
  spark: (call, spark) => {
    const { part, step } = call.detail;
    if (part === PERIOD_DAY) return spark.ofTicks(wholeSteps(ticksIn(call, spark)[0], step), call.type);
    return numberOfDayInSpark(dateInSpark(call, step, spark), part);
  },
  run: ({ kernels, to, inputs: [from], detail: { step, part }, rows }) =>
    kernels.numberMoments(to.values, from.values, step, part, rows),
});

/** The ticks since the last multiple of `cycle`, over `divisor`, times `factor`. */
export const PLACE_IN_CYCLE = defineOperation<Readonly<Record<"cycle" | "divisor" | "factor", bigint>>>({
  name: "placeInCycle",
  spark: (call, spark) => {
    const { cycle, divisor, factor } = call.detail;
    return spark.ofTicks(`pmod(${ticksIn(call, spark)[0]}, ${cycle}) DIV ${divisor} * ${factor}`, call.type);
  },
  run: ({ kernels, to, inputs: [from], detail: { cycle, divisor, factor }, rows }) =>
    kernels.placesInCycle(to.values, from.values, cycle, divisor, factor, rows),
});

/** For the ticks left after a multiple of `cycle` ticks. */
export function remainderOf(input: Expression, cycle: bigint, type: DataType): Call {
  return callOf(PLACE_IN_CYCLE, type, [input], {
    detail: { cycle, divisor: 1n, factor: 1n },
    template: "$0",
  });
}

/**
 * A date is its midnight, and a timestamp has a date and a time, all in UTC. A coarser unit rounds a timestamp
 * or a duration to the nearest, and cuts a time short, so that it stays within its day.
 */
function castTime(input: Expression, type: DataType): Expression | undefined {
  const from = input.type;
  if (from.kind === "timestamp" && type.kind === "time")
    return rescale(
      remainderOf(input, stepsPerWhole(from), { kind: "time", unit: from.unit }),
      type,
      DOWNWARDS,
    );
  // Coarser units reach beyond the last date, and so are checked.
  if (from.kind === "timestamp" && type.kind === "date" && (from.unit === "us" || from.unit === "ns"))
    return callOf(NUMBER_MOMENT, type, [input], { detail: { part: PERIOD_DAY, step: stepsPerWhole(from) } });
  if (isExactNumber(from) || !areOnOneScale(from, type)) return undefined;
  return type.kind === "date" || type.kind === "time"
    ? rescale(input, type, DOWNWARDS)
    : rescale(input, type);
}

// Any cast, and the same with nulls for faults.

/** The same operation, but with a null in place of each fault. */
export function attempting<Detail>(operation: Operation<Detail>): Operation<Detail> {
  return defineOperation<Detail>({
    ...operation,
    name: `try ${operation.name}`,
    nulls: "adds",
    // So a spelling must fail only through `fail` and `cast`.
    spark: (call, spark) =>
      spell(operation.spark, call, { ...spark, fail: () => "NULL", cast: spark.tryCast }),
    run(invocation) {
      const { kernels, state, to, rows } = invocation;
      operation.run(invocation);
      return kernels.faultsToNulls(state, to.validity, rows) !== 0;
    },
  });
}

const FALLIBLE: Operation<unknown>[] = [
  FLOAT_TO_INTEGER,
  TO_FLOAT32,
  CHECK_BYTES,
  PARSE,
  PARSE_UUID,
  FLOAT_TO_DECIMAL,
  WIDEN,
  SCALE_DOWN,
  RESHAPE,
];
for (const operation of FALLIBLE) attempting(operation);

function refusal(input: Expression, type: DataType): SpillwayError {
  let remedy = "";
  if (isMoment(input.type) && isNumber(type)) remedy = ' Use extract("epoch") or diff().';
  if (isNumber(input.type) && isMoment(type))
    remedy = ' Count from a start, as in lit("1970-01-01").addInterval(n, "second").';
  return new SpillwayError(
    "INVALID_QUERY",
    `cast() cannot make ${exactTypeName(type)} of ${describeTyped(input)}.${remedy}`,
  );
}

const ENDS_IN_ZONE = /^(.*\d) +(?!UTC$)([a-z]{3}[\w/+-]*)$/i;

function castByFamily(input: Expression, type: DataType): Expression | undefined {
  const spelt = type.kind === "interval" ? intervalSpeltBy(input) : undefined;
  if (spelt) return spelt;
  if (type.kind === "interval" || input.type.kind === "interval")
    return family("time").castInterval(input, type);
  const text = type.kind === "timestamp" && type.timezone && input.kind === "constant" && input.literal;
  const [, time, zone] = (typeof text === "string" && ENDS_IN_ZONE.exec(text.trim())) || [];
  if (zone) return family("time").instantSpelt(time, zone, type);
  const isLocal = namedZoneOf(input.type) && ["date", "time", "string"].includes(type.kind);
  return isLocal ? family("time").castInZone(input, type) : undefined;
}

function convert(input: Expression, type: DataType): Expression {
  if (input.type.kind === "null" || isDeepStrictEqual(withoutAnnotation(input.type), type))
    return widen(input, type);
  if (isNested(type) && canReshape(input.type, type)) return widen(input, type);
  const converted =
    castByFamily(input, type) ?? castNumber(input, type) ?? castTime(input, type) ?? castText(input, type);
  if (converted === undefined) throw refusal(input, type);
  return converted;
}

/** Set for JSON, and where a nested value is made part by part, of text or of parts that have to be cast. */
function castOfParts(input: Expression, type: DataType, orNull: boolean): Expression | undefined {
  const from = input.type;
  if (isJson(from) && isJson(type)) return input;
  if (isJson(type) || (isJson(from) && type.kind !== "string" && type.kind !== "binary"))
    return family("json").castJson(input, type, orNull);
  if (!isNested(type) || !(from.kind === "string" || (isNested(from) && !canReshape(from, type))))
    return undefined;
  return family("nested").castNested(input, type, orNull);
}

function named(name: string, input: Expression, cast: Expression): Expression {
  // A literal that was given a type no longer takes on that of what it meets.
  if (cast.kind === "constant") return constantOf(cast.type, cast.value);
  if (cast === input || cast.kind !== "call") return cast;
  return { ...cast, template: `${name}($0, ${inTemplate(exactTypeName(cast.type))})` };
}

/**
 * A value that the type cannot hold is `OVERFLOW`, and text that does not spell one is `INVALID_INPUT`. The rules are
 * at `castNumber`, `castTime` and `castText`.
 */
export function castTo(input: Expression, type: DataType): Expression {
  return castOfParts(input, type, false) ?? named("cast", input, convert(input, type));
}

/** Each step between `input` and `result` gives a null where it would fail. Those that may must be `attempting` ones too. */
export function withNullsForFaults(result: Expression, input: Expression): Expression {
  if (result === input || result.kind !== "call") return result;
  const operation = result.mayFail ? `try ${result.operation}` : result.operation;
  return {
    ...result,
    operation,
    inputs: result.inputs.map((step) => withNullsForFaults(step, input)),
    mayFail: false,
  };
}

/** As `castTo`, with a null for each value that fails. The input's own faults are still raised. */
export function tryCastTo(input: Expression, type: DataType): Expression {
  return (
    castOfParts(input, type, true) ?? named("tryCast", input, withNullsForFaults(convert(input, type), input))
  );
}
