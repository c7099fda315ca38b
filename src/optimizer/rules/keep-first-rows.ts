import { isDeepStrictEqual } from "node:util";
import type { Column, Expression } from "../../../functions/expression.ts";
import { asRowNumber } from "../../../functions/windows.ts";
import type { Relation, WindowCall } from "../../logical/relation.ts";
import { compute, limit } from "../../logical/relation.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import { fullOrderOf } from "../../logical/windows.ts";
import { comparisonIn } from "../comparisons.ts";
import { forEachTree } from "../rule.ts";

/** Under `row_number() <= n`, a window needs only the first `n` rows of each partition. */
export const keepFirstRows = forEachTree((root) => rewriteUpwards(root, withHead));

/** What these give a row does not depend on the rows after it. */
const RANKINGS: readonly string[] = ["rowNumber", "rank", "denseRank"];

/** The greatest value of an int64 that the condition lets pass. */
function mostOf(column: Column, condition: Expression): number {
  const found = comparisonIn(condition);
  if (found === undefined) return Infinity;
  const { operator, left, right } = found;
  const [value, bound, below, upTo] =
    left.kind === "constant" ? [right, left, "gt", "ge"] : [left, right, "lt", "le"];
  const isOfColumn = value.kind === "column" && value.column === column;
  if (!isOfColumn || bound.kind !== "constant" || typeof bound.value !== "bigint") return Infinity;
  return [below, upTo, "eq"].includes(operator) ? Number(bound.value) - Number(operator === below) : Infinity;
}

function withHead(relation: Relation): Relation {
  if (relation.kind !== "filter" || relation.input.kind !== "window") return relation;
  const window = relation.input;
  const numbering = window.calls.find(({ call }) => call.function === "rowNumber");
  if (numbering === undefined) return relation;
  const { partition: keys, call, order: peers } = numbering;
  const order = fullOrderOf(numbering);
  const ranksAlike = (other: WindowCall): boolean =>
    RANKINGS.includes(other.call.function) &&
    isDeepStrictEqual([other.partition, other.order], [keys, peers]);
  const count = relation.conditions.reduce(
    (most, part) => Math.min(most, mostOf(call.result, part)),
    Infinity,
  );
  if (count > Number.MAX_SAFE_INTEGER || !window.calls.every(ranksAlike)) return relation;
  const { input } = window;
  const first: Relation =
    count < 1 || keys.length + order.length === 0
      ? limit(input, Math.max(count, 0))
      : keys.length === 0
        ? { kind: "sort", input, order, count }
        : { kind: "head", input, keys, order, count };
  const ones = new Map(window.calls.map(({ call }) => [call.result, asRowNumber(1)]));
  return { ...relation, input: count <= 1 ? compute(first, ones) : { ...window, input: first } };
}
