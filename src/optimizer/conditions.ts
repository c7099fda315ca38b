import { allOf, anyOf, conjunctsOf, disjunctsOf } from "../../functions/conjuncts.ts";
import {
  type Expression,
  inputsOf,
  mayFail,
  memoized,
  operationOf,
  withInputs,
} from "../../functions/expression.ts";
import { foldConstants } from "../../functions/fold.ts";
import { bindCall } from "../../functions/registry.ts";
import { ExpressionMap, withoutRepeats } from "../../functions/sameness.ts";
import { constantOf } from "../../functions/types/constants.ts";
import { BOOL } from "../../functions/types/exact-types.ts";

// Rewriting conditions, of which only one thing matters: whether they are true.

const FALSE = constantOf(BOOL, false);

function isConnective(condition: Expression): boolean {
  return operationOf(condition) === "and" || operationOf(condition) === "or";
}

/** True just when the condition is, with NOT moved inside AND and OR, where a null is then as good as false. */
const whereTrue: (condition: Expression) => Expression = memoized((condition) => {
  if (condition.kind === "constant") return condition.value === true ? condition : FALSE;
  if (operationOf(condition) === "not") return whereFalse(inputsOf(condition)[0]);
  return isConnective(condition) ? withInputs(condition, inputsOf(condition).map(whereTrue)) : condition;
});

const whereFalse: (condition: Expression) => Expression = memoized((condition) => {
  if (condition.kind === "constant") return constantOf(BOOL, condition.value === false);
  if (operationOf(condition) === "not") return whereTrue(inputsOf(condition)[0]);
  if (!isConnective(condition)) return bindCall("not", [condition]);
  return (operationOf(condition) === "or" ? allOf : anyOf)(inputsOf(condition).map(whereFalse));
});

/** The alternatives of an OR, each as the conditions that it joins with AND. */
function branchesOf(condition: Expression): Expression[][] {
  return disjunctsOf(condition).map(conjunctsOf);
}

/** `(a and b) or (a and c)` is `a`, which can move on its own, and then `b or c`. */
function factorOut(condition: Expression): Expression[] {
  const branches = branchesOf(condition);
  if (branches.length === 1) return [condition];
  const uses = new ExpressionMap<Set<number>>();
  for (const [index, branch] of branches.entries())
    for (const part of branch) uses.intern(part, () => new Set()).add(index);
  // One that may fail must not get ahead of what could be its guard.
  const isCommon = (part: Expression): boolean =>
    uses.get(part)?.size === branches.length &&
    (!mayFail(part) || branches.every(([first]) => uses.get(first) === uses.get(part)));
  const common = branches[0].filter(isCommon);
  if (common.length === 0) return [condition];
  const rests = branches.map((branch) => branch.filter((part) => !isCommon(part)));
  return rests.some((rest) => rest.length === 0) ? common : [...common, anyOf(rests.map(allOf))];
}

const partsOfCondition = memoized((condition) =>
  conjunctsOf(foldConstants(whereTrue(foldConstants(condition))))
    .flatMap(factorOut)
    .filter((part) => part.kind !== "constant" || part.value !== true),
);

/** The same conditions in as many parts as can be, without repeats and those that are always true. */
export function simplify(conditions: readonly Expression[]): Expression[] {
  return withoutRepeats(conditions.flatMap(partsOfCondition));
}

interface Division {
  readonly moved: Expression[];
  readonly kept: Expression[];
}

/** Picks the conditions that move ahead of the rest. One that may fail never overtakes what could be its guard. */
export function divide(
  conditions: readonly Expression[],
  canMove: (condition: Expression) => boolean,
): Division {
  const division: Division = { moved: [], kept: [] };
  for (const condition of conditions) {
    const moves = canMove(condition) && (division.kept.length === 0 || !mayFail(condition));
    division[moves ? "moved" : "kept"].push(condition);
  }
  return division;
}
