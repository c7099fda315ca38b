// What binders ask of their inputs.

import { SpillwayError } from "../../errors/spillway-error.ts";
import { describeTyped } from "../describe.ts";
import type { Expression } from "../expression.ts";
import { foldConstants } from "../fold.ts";
import { wrongType } from "../operation.ts";
import { INT64, isMoment, isNumber, STRING } from "../types/exact-types.ts";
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
