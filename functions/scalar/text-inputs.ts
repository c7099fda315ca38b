import type { Expression } from "../expression.ts";
import { foldConstants } from "../fold.ts";
import { wrongType } from "../operation.ts";
import { STRING } from "../types/exact-types.ts";
import { widen } from "../types/widen.ts";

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
