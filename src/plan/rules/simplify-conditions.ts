import { conjunctsOf } from "../../../functions/conjuncts.ts";
import { type Expression, mayFail } from "../../../functions/expression.ts";
import { isSame } from "../expression-tools.ts";
import { filter, limit, type Relation, rewriteUpwards } from "../relations.ts";
import { branchesOf, fromBranches } from "./branches.ts";

/** `(a and b) or (a and c)` is `a`, which can move on its own, and then `b or c`. */
function factorOut(condition: Expression): Expression[] {
  const branches = branchesOf(condition);
  if (branches.length === 1) return [condition];
  const has = (parts: readonly Expression[], part: Expression): boolean =>
    parts.some((other) => isSame(other, part));
  const common = branches[0].filter(
    (part) => !mayFail(part) && branches.every((branch) => has(branch, part)),
  );
  if (common.length === 0) return [condition];
  const rests = branches.map((branch) => branch.filter((part) => !has(common, part)));
  return rests.some((rest) => rest.length === 0) ? common : [...common, fromBranches(rests)];
}

/** Splits conditions into their parts, and takes out those that are constant. */
export function simplifyConditions(root: Relation): Relation {
  return rewriteUpwards(root, (relation) => {
    if (!("conditions" in relation)) return relation;
    const conditions = relation.conditions
      .flatMap((condition) => conjunctsOf(condition))
      .flatMap(factorOut)
      .filter((condition) => condition.kind !== "constant" || condition.value !== true);
    if (relation.kind === "join") return { ...relation, conditions };
    const keepsNothing = conditions.some(({ kind }) => kind === "constant");
    return keepsNothing ? limit(relation.input, 0) : filter(relation.input, conditions);
  });
}
