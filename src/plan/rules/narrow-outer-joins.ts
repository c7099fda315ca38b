import type { Member } from "../../../columns/types.ts";
import { type Expression, inputsOf, rewrite } from "../../../functions/expression.ts";
import { foldConstants } from "../../../functions/fold.ts";
import { COMPARISONS, operationOf } from "../expression-tools.ts";
import type { Join, Side } from "../relations.ts";

function withNulls(expression: Expression, columns: ReadonlySet<Member>): Expression {
  return foldConstants(
    rewrite(expression, (part) =>
      part.kind === "column" && columns.has(part.column)
        ? { kind: "constant", type: part.type, value: null }
        : part,
    ),
  );
}

function isNeverTrue(condition: Expression): boolean {
  if (condition.kind === "constant") return condition.value !== true;
  const operation = operationOf(condition) ?? "";
  const inputs = inputsOf(condition);
  if (operation === "and") return inputs.some(isNeverTrue);
  if (operation === "or") return inputs.every(isNeverTrue);
  return (
    COMPARISONS.has(operation) && inputs.some((input) => input.kind === "constant" && input.value === null)
  );
}

/** The kind that a join can be, given that the conditions above it drop the rows that it fills with nulls. */
export function narrowOuterJoin(join: Join, conditions: readonly Expression[]): Join["how"] {
  const { how } = join;
  if (how !== "left" && how !== "right" && how !== "full") return how;
  const allowsNulls = (side: Side): boolean => {
    const columns = new Set(join[side].columns);
    return !conditions.some((condition) => isNeverTrue(withNulls(condition, columns)));
  };
  const keepsLeft = how !== "right" && allowsNulls("right");
  const keepsRight = how !== "left" && allowsNulls("left");
  if (keepsLeft) return keepsRight ? "full" : "left";
  return keepsRight ? "right" : "inner";
}
