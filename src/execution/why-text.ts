import { SpillwayError } from "../../errors/spillway-error.ts";
import { describe } from "../../functions/describe.ts";
import { type Call, type Column, columnsIn } from "../../functions/expression.ts";
import type { Operator } from "../../operators/operator.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import type { Reliance } from "../logical/reliance.ts";
import { fallibleCallsOf } from "../logical/walk.ts";

// An error about text that is used as something else tells why that column was inferred as text.

/** How the checks of types name an expression that is text, or its last word. */
const NAMED_TEXT = /\S+(?= \(string\)| is string\b)/g;
/** Before the line of SQL and its caret, if the message has those. */
const END_OF_PROBLEM = /(?=\nline \d+: [^\n]*\n *\^$)|$/;
const MOST_REASONS = 3;

/** @param described the expressions at fault, which are made of some of the columns */
async function withReasons(
  error: SpillwayError,
  described: string,
  reliance: Reliance,
  columns: readonly Column[],
): Promise<SpillwayError> {
  const parts = described.split(/[".(),]+ ?/);
  const named = columns.filter(({ name }) => parts.includes(name));
  const reasons = new Set<string>();
  for (const scan of reliance.sourcesOf(named.length > 0 ? named : columns)) {
    const { opened } = scan.source;
    for (const { name } of scan.columns) {
      if (reasons.size === MOST_REASONS) break;
      const index = opened.columns.findIndex((column) => column.name === name);
      const reason = await opened.whyText?.(index, parts);
      if (reason) reasons.add(reason);
    }
  }
  if (reasons.size === 0) return error;
  const message = error.message.replace(END_OF_PROBLEM, () => ` ${[...reasons].join(" ")}`);
  return new SpillwayError(error.code, message);
}

export async function explainTypeError(error: SpillwayError, reliance: Reliance): Promise<SpillwayError> {
  const named = error.message.match(NAMED_TEXT);
  return named ? withReasons(error, named.join(), reliance, reliance.suspects) : error;
}

function convertsText({ type, inputs }: Call): boolean {
  return type.kind !== "string" && inputs.some((input) => input.type.kind === "string");
}

/** The operator of a plan, but that a cast of text which fails in it is explained. */
export function explainingCasts(operator: Operator, plan: LogicalPlan, reliance: Reliance): Operator {
  const casts = fallibleCallsOf(plan).filter(convertsText);
  if (casts.length === 0) return operator;
  return {
    ...operator,
    async explain(error) {
      if (!(error instanceof SpillwayError) || error.code !== "INVALID_INPUT") return error;
      const cast = casts.find((call) => error.message.startsWith(`${describe(call)} `));
      return cast ? withReasons(error, describe(cast), reliance, columnsIn(cast)) : error;
    },
  };
}
