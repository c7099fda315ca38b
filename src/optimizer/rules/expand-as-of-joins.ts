import { referenceTo } from "../../../functions/expression.ts";
import type { Relation } from "../../logical/relation.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import { byRowNumbers, joinByRanges } from "../range-joins.ts";
import type { RuleSetting } from "../rule.ts";
import { forEachTree } from "../rule.ts";

/** An as-of join pairs each row with the last match in its range of the sorted right. */
export const expandAsOfJoins = forEachTree((root, setting) =>
  rewriteUpwards(root, (relation) => expand(relation, setting)),
);

function expand(relation: Relation, setting: RuleSetting): Relation {
  if (relation.kind !== "join" || !relation.asOf) return relation;
  if (relation.how === "right" || relation.how === "full")
    return byRowNumbers(relation, setting.shared, (narrower) => expand(narrower, setting));
  const { operator, left, right } = relation.asOf;
  return joinByRanges(relation, [{ operator, left: referenceTo(left), right: referenceTo(right) }], setting);
}
