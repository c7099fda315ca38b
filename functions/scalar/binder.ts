import { SpillwayError } from "../../errors/spillway-error.ts";
import { describeTyped } from "../describe.ts";
import type { Expression } from "../expression.ts";
import { foldConstants } from "../fold.ts";

/** Checks the types of a function's inputs, and makes it of calls. `what` names it in errors, as "add()". */
export type Binder = (what: string, inputs: readonly Expression[]) => Expression;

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
