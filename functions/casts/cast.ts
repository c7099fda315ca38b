import { isDeepStrictEqual } from "node:util";
import { exactTypeName } from "../../columns/type-names.ts";
import { type DataType, isJson, isNested, withoutAnnotation } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { describeTyped, inTemplate } from "../describe.ts";
import type { Expression } from "../expression.ts";
import { family } from "../families.ts";
import { defineOperation, type Operation } from "../operation.ts";
import { namedZoneOf } from "../scalar/time-units.ts";
import { spell } from "../spark-spelling.ts";
import { constantOf } from "../types/constants.ts";
import { isMoment, isNumber } from "../types/exact-types.ts";
import { intervalSpeltBy } from "../types/intervals.ts";
import { canReshape } from "../types/nested-types.ts";
import { RESHAPE } from "../types/reshape.ts";
import { SCALE_DOWN, WIDEN, widen } from "../types/widen.ts";
import { castNumber, FLOAT_TO_DECIMAL, FLOAT_TO_INTEGER, TO_FLOAT32 } from "./numbers.ts";
import { CHECK_BYTES, castText, PARSE, PARSE_UUID } from "./text.ts";
import { castTime } from "./times.ts";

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
 * A value that the type cannot hold is `OVERFLOW`, and text that does not spell one is `INVALID_INPUT`. The
 * other files here have the rules for each pair of types.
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
