import { allOf, anyOf, conjunctsOf, disjunctsOf } from "../../../functions/conjuncts.ts";
import type { Expression } from "../../../functions/expression.ts";

/** The alternatives of an `or`, each as the conditions that it joins with `and`. */
export function branchesOf(condition: Expression): Expression[][] {
  return disjunctsOf(condition).map(conjunctsOf);
}

export function fromBranches(branches: readonly Expression[][]): Expression {
  return anyOf(branches.map(allOf));
}
