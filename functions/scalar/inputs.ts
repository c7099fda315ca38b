// What binders ask of their inputs.

import { instantType } from "../../columns/precise-date.ts";
import type { DataType } from "../../columns/types.ts";
import { suggestName } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { castTo, FLOAT_TO_INTEGER } from "../casts/cast.ts";
import { describeTyped } from "../describe.ts";
import type { Call, Expression } from "../expression.ts";
import { foldConstants } from "../fold.ts";
import type { Operation } from "../operation.ts";
import { callOf, wrongType } from "../operation.ts";
import { constantAs, literalAsText } from "../types/constants.ts";
import { FLOAT64, INT64, isMoment, isNumber, isWholeNumber, STRING, scaleOf } from "../types/exact-types.ts";
import { type CalendarUnit, TIMESTAMP, UNITS, unitNamed } from "../types/time-units.ts";
import { widen } from "../types/widen.ts";

/** A null of no type becomes one of int64. */
export function asNumber(what: string, input: Expression): Expression {
  if (input.type.kind === "null") return widen(input, INT64);
  if (isNumber(input.type)) return input;
  throw wrongType(
    what,
    "numbers",
    input,
    isMoment(input.type) ? "Use addInterval() or diff()." : "Use cast().",
  );
}

export function asText(what: string, input: Expression): Expression {
  if (input.type.kind === "string" || input.type.kind === "null") return widen(input, STRING);
  throw wrongType(what, "a string", input, 'Use cast("string").');
}

/** Its value, if it is a string that no column goes into, and not null. */
export function constantText(input: Expression): string | undefined {
  const folded = foldConstants(input);
  if (folded.kind !== "constant" || folded.type.kind !== "string") return undefined;
  return folded.value instanceof Uint8Array ? Buffer.from(folded.value).toString() : undefined;
}

/** An input that decides the type of the result or the kernel to use, and so cannot vary by row. */
export function wholeNumberOption(what: string, option: string, given: Expression): number {
  const folded = foldConstants(given);
  if (folded.kind === "constant" && folded.type.kind === "int" && folded.value !== null)
    return Number(folded.value);
  throw new SpillwayError(
    "INVALID_QUERY",
    `The ${option} of ${what} must be a constant whole number, not ${describeTyped(given)}.`,
  );
}

/** As an int64, or the nearest one. */
export function asCount(what: string, given: Expression): Expression {
  const input = constantAs(given, INT64) ?? given;
  if (input.type.kind === "null" || isWholeNumber(input.type)) return widen(input, INT64, "saturate");
  throw wrongType(what, "an integer", given, "Use cast().");
}

export function asFloat(what: string, input: Expression): Expression {
  return constantAs(input, FLOAT64) ?? widen(asNumber(what, input), FLOAT64);
}

// What the functions of time ask of their inputs.

/** `option` is "part" or "unit". Only those that `suits` are known. */
export function timeUnitOption(
  what: string,
  option: string,
  given: Expression,
  suits: (unit: CalendarUnit) => boolean,
): CalendarUnit {
  const text = constantText(given);
  if (text === undefined)
    throw new SpillwayError(
      "INVALID_QUERY",
      `The ${option} of ${what} must be a constant string, such as "day", not ${describeTyped(given)}.`,
    );
  const found = unitNamed(text);
  if (found && suits(found)) return found;
  const names = UNITS.filter(suits).map(({ name }) => name);
  throw new SpillwayError("INVALID_QUERY", `${what} has no ${option} "${text}".${suggestName(text, names)}`);
}

/** A string literal is the date, timestamp or time that it spells, and other text is cast to a timestamp in UTC. */
export function asPointInTime(what: string, given: Expression, unit?: CalendarUnit): Expression {
  const spelt = literalAsText(given, TIMESTAMP) ?? literalAsText(given, { kind: "time", unit: "us" });
  const isText = given.type.kind === "string" && !("literal" in given);
  const type = isText ? instantType(unit?.nanos === 1n ? "ns" : "us") : TIMESTAMP;
  const input = isText || given.type.kind === "null" ? castTo(given, type) : (spelt ?? given);
  const isOfDays = unit?.part !== undefined;
  if (isMoment(input.type) || (input.type.kind === "time" && !isOfDays)) return input;
  const wanted = isOfDays ? `a date or a timestamp for "${unit.name}"` : "a date, a timestamp or a time";
  throw wrongType(
    what,
    wanted,
    given,
    given.type.kind === "string" ? "Read other text with strptime()." : "",
  );
}

/** The same, with a date as its midnight. */
export function asTimestamp(what: string, given: Expression): Expression {
  const input = asPointInTime(what, given);
  return input.type.kind === "date" ? widen(input, TIMESTAMP) : input;
}

export function asUnitCount(what: string, count: Expression): Expression {
  const { type } = count;
  const constant = constantAs(count, INT64);
  if (constant) return constant;
  if (type.kind === "float" && count.kind !== "constant") {
    const template = "wholeNumber($0)";
    return callOf(FLOAT_TO_INTEGER, INT64, [count], {
      detail: { mustBeWhole: true },
      mayFail: true,
      template,
    });
  }
  if (type.kind === "int" || type.kind === "null" || (type.kind === "decimal" && scaleOf(type) === 0))
    return widen(count, INT64);
  throw wrongType(what, "a whole number of units", count, "Use a finer unit, or cast() to int64.");
}

// Binders of functions that only check and convert each input.

type Parameter = (what: string, input: Expression) => Expression;

/** @param parameters the last serves for any further inputs */
export function signature<Detail>(
  operation: Operation<Detail>,
  parameters: readonly Parameter[],
  type: DataType,
  particulars: Parameters<typeof callOf<Detail>>[3],
): (what: string, inputs: readonly Expression[]) => Call {
  return (what, inputs) => {
    const converted = inputs.map((input, place) =>
      parameters[Math.min(place, parameters.length - 1)](what, input),
    );
    return writtenAs(what, callOf(operation, type, converted, particulars));
  };
}

/** In plans and errors, it reads as the function that `what` names, whatever its operation. */
export function writtenAs(what: string, call: Call): Call {
  if (call.template !== undefined || !what.endsWith("()")) return call;
  return {
    ...call,
    template: `${what.slice(0, -1)}${call.inputs.map((_, place) => `$${place}`).join(", ")})`,
  };
}
