import type { Member } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { describe } from "../../functions/describe.ts";
import { columnsIn, type Expression, inputsOf, partsOf } from "../../functions/expression.ts";
import type { Operator } from "../../operators/operator.ts";
import { scansBehind } from "./lineage.ts";
import { preorder } from "./recursion.ts";
import { childrenOf, type Relation } from "./relations.ts";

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
  roots: readonly Relation[],
  columns: readonly Member[],
): Promise<SpillwayError> {
  const parts = described.split(/[".(),]+ ?/);
  const named = columns.filter(({ name }) => parts.includes(name));
  const reasons = new Set<string>();
  for (const scan of roots.flatMap((root) => scansBehind(root, named.length > 0 ? named : columns))) {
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

/** @param suspects the columns of the inputs whose types were being checked */
export async function explainTypeError(
  error: SpillwayError,
  inputs: readonly Relation[],
  suspects: readonly Member[],
): Promise<SpillwayError> {
  const named = error.message.match(NAMED_TEXT);
  return named ? withReasons(error, named.join(), inputs, suspects) : error;
}

function expressionsOf(relation: Relation): readonly Expression[] {
  if (relation.kind === "project") return [...relation.computed.values()];
  return "conditions" in relation ? relation.conditions : [];
}

function convertsText(part: Expression): boolean {
  const isFallible = part.kind === "call" && part.mayFail === true && part.type.kind !== "string";
  return isFallible && inputsOf(part).some(({ type }) => type.kind === "string");
}

/** The operator of a plan, but that a cast of text which fails in it is explained. */
export function explainingCasts(operator: Operator, plan: Relation): Operator {
  const casts = preorder(plan, childrenOf).flatMap((relation) =>
    expressionsOf(relation)
      .flatMap((expression) => partsOf(expression).filter(convertsText))
      .map((cast) => ({ relation, cast })),
  );
  if (casts.length === 0) return operator;
  return {
    ...operator,
    async *run(context, inputs) {
      try {
        yield* operator.run(context, inputs);
      } catch (error) {
        if (!(error instanceof SpillwayError) || error.code !== "INVALID_INPUT") throw error;
        const failed = casts.find(({ cast }) => error.message.startsWith(`${describe(cast)} `));
        if (failed === undefined) throw error;
        const { relation, cast } = failed;
        throw await withReasons(error, describe(cast), childrenOf(relation), columnsIn(cast));
      }
    },
  };
}
