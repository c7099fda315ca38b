import { foldConstants } from "../../../functions/fold.ts";
import { type Relation, rewriteUpwards } from "../relations.ts";

/** Works out once whatever is the same for every row. */
export function foldExpressions(root: Relation): Relation {
  return rewriteUpwards(root, (relation) => {
    if ("conditions" in relation) return { ...relation, conditions: relation.conditions.map(foldConstants) };
    if (relation.kind !== "project") return relation;
    const folded = [...relation.computed].map(
      ([column, expression]) => [column, foldConstants(expression)] as const,
    );
    return { ...relation, computed: new Map(folded) };
  });
}
