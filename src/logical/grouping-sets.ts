import type { Expression } from "../../functions/expression.ts";
import { referenceTo } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { asRowNumber, isLess, plus, when } from "../../functions/row-numbers.ts";
import { literalOf } from "../../functions/types/constants.ts";
import type { GroupingSets } from "./relation.ts";

type Sets = Pick<GroupingSets, "sets" | "ordinal">;

/** Whether the row's set has the key at this place. */
export function groupsBy({ sets, ordinal }: Sets, key: number): Expression {
  const having = sets.flatMap((set, place) => (set.has(key) ? place : []));
  if (having.length === sets.length) return literalOf(true);
  // As in a rollup, they may be the first ones.
  return having.at(-1) === having.length - 1
    ? isLess(referenceTo(ordinal), having.length)
    : bindCall("isIn", [referenceTo(ordinal), ...having.map(asRowNumber)]);
}

/** SQL's `grouping()`: a bit for each of these keys that the row's set leaves out, the last one's lowest. */
export function groupingOf(sets: Sets, keys: readonly number[]): Expression {
  return keys
    .map((key, place) => when(groupsBy(sets, key), 0, 2 ** (keys.length - 1 - place)))
    .reduce((sum, bit) => plus(sum, bit));
}
