// What binders ask of their inputs.

import { instantType } from "../../columns/precise-date.ts";
import { suggestName } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { castTo, FLOAT_TO_INTEGER } from "../casts/cast.ts";
import { describeTyped } from "../describe.ts";
import type { Expression } from "../expression.ts";
import { foldConstants } from "../fold.ts";
import { callOf, wrongType } from "../operation.ts";
import { constantAs, literalAsText } from "../types/constants.ts";
import { INT64, isMoment, isNumber, STRING, scaleOf } from "../types/exact-types.ts";
import { widen } from "../types/widen.ts";
import { TIMESTAMP, type TimeUnit, UNITS, unitNamed } from "./time-units.ts";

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

// What the functions of time ask of their inputs.

/** `option` is "part" or "unit". Only those that `suits` are known. */
export function timeUnitOption(
  what: string,
  option: string,
  given: Expression,
  suits: (unit: TimeUnit) => boolean,
): TimeUnit {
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
export function asPointInTime(what: string, given: Expression, unit?: TimeUnit): Expression {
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

export function asCount(what: string, count: Expression): Expression {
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
