// The shapes of condition that rules look for, and how conditions are simplified and moved.
//
// A condition that may fail never moves to where it would see more rows, nor ahead of one that could be its guard. Only
// a join's own conditions may be tried on any rows of the tables that it names.

import { isNested } from "../../columns/types.ts";
import { allOf, anyOf, conjunctsOf, disjunctsOf } from "../../functions/branching.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  ExpressionMap,
  inputsOf,
  isSame,
  mayFail,
  memoized,
  operationOf,
  readsOnly,
  referenceTo,
  withInputs,
  withoutRepeats,
} from "../../functions/expression.ts";
import { foldConstants } from "../../functions/fold.ts";
import { bindCall } from "../../functions/registry.ts";
import { constantOf } from "../../functions/types/constants.ts";
import { BOOL } from "../../functions/types/exact-types.ts";
import type { Inequality, Side } from "../logical/relation.ts";

/** For each comparison, the one that says the same of its inputs when they have changed places. */
const MIRRORED = { eq: "eq", ne: "ne", lt: "gt", le: "ge", gt: "lt", ge: "le" } as const;

/** The order of values is total, NaN included, so each inequality is the negation of another. */
const NEGATED = { lt: "ge", le: "gt", gt: "le", ge: "lt" } as const;

type Operator = keyof typeof MIRRORED;

export interface Comparison extends Readonly<Record<Side, Expression>> {
  readonly operator: Operator;
  /** Set for IS NOT DISTINCT FROM: the two values, whose nulls match each other. */
  readonly nullable?: Readonly<Record<Side, Expression>>;
}

export function isComparison(operation: string | undefined): operation is Operator {
  return operation !== undefined && Object.hasOwn(MIRRORED, operation);
}

export function notDistinct(a: Column, b: Column): Expression {
  const pair = [a, b].map(referenceTo);
  const bothAreNull = bindCall(
    "and",
    pair.map((side) => bindCall("isNull", [side])),
  );
  return bindCall("coalesce", [bindCall("eq", pair), bothAreNull]);
}

/** Whether it is null just when `value` is, being that in another type or form. */
function isConversionOf(expression: Expression, value: Expression): boolean {
  const converts = ["widen", "toFloat", "toFloat32", "reshape"].includes(operationOf(expression) ?? "");
  return isSame(expression, value) || (converts && isConversionOf(inputsOf(expression)[0], value));
}

export function comparisonIn(condition: Expression): Comparison | undefined {
  const operator = operationOf(condition);
  const [left, right] = inputsOf(condition);
  if (operator === "coalesce" && inputsOf(condition).length === 2 && operationOf(right) === "and") {
    const equality = comparisonIn(left);
    const [a, b] = inputsOf(right).map((test) =>
      operationOf(test) === "isNull" ? inputsOf(test)[0] : undefined,
    );
    if (equality?.operator !== "eq" || equality.nullable || !a || !b) return undefined;
    const isOfSame = isConversionOf(equality.left, a) && isConversionOf(equality.right, b);
    return isOfSame ? { ...equality, nullable: { left: a, right: b } } : undefined;
  }
  if (operator === "not") {
    const inner = operationOf(left) === "not" ? undefined : comparisonIn(left);
    return isInequality(inner) ? { ...inner, operator: NEGATED[inner.operator] } : undefined;
  }
  if (!isComparison(operator)) return undefined;
  // A 64-bit integer and a float have no type in common, so it is their order that is compared with 0.
  if (operationOf(left) === "compare") return { operator, left: inputsOf(left)[0], right: inputsOf(left)[1] };
  if (operationOf(right) === "compare")
    return { operator, left: inputsOf(right)[1], right: inputsOf(right)[0] };
  return { operator, left, right };
}

/** A comparison of something of the left's columns with something of other columns, turned so that it reads that way. */
export function comparisonAcross(
  condition: Expression,
  isLeft: (column: Column) => boolean,
): Comparison | undefined {
  const found = comparisonIn(condition);
  if (found === undefined) return undefined;
  const [first, second] = [found.left, found.right].map((side) => new Set(columnsIn(side).map(isLeft)));
  if (first.size !== 1 || second.size !== 1 || first.has(true) === second.has(true)) return undefined;
  if (first.has(true)) return found;
  const { operator, left, right, nullable } = found;
  return {
    operator: MIRRORED[operator],
    left: right,
    right: left,
    nullable: nullable && { left: nullable.right, right: nullable.left },
  };
}

export function isInequality(
  found: Comparison | undefined,
): found is Comparison & Pick<Inequality, "operator"> {
  return found !== undefined && found.operator !== "eq" && found.operator !== "ne";
}

/** Whether a join may hash or sort its sides by parts of the condition, which are then computed before rows meet. */
export function mayDriveJoin(condition: Expression): boolean {
  const found = comparisonIn(condition);
  return found ? found.operator !== "ne" : operationOf(condition) === "or";
}

/**
 * The comparison that one of a join's conditions makes, fit to be computed for each side's rows before they meet. A
 * value that may fail is null in the rows that an earlier condition on its side alone rules out.
 */
export function guarded<Found extends Comparison>(
  found: Found,
  condition: Expression,
  conditions: readonly Expression[],
  isLeft: (column: Column) => boolean,
): Found {
  const guard = (value: Expression, onLeft: boolean): Expression => {
    const earlier = mayFail(value) ? conditions.slice(0, conditions.indexOf(condition)) : [];
    const guards = earlier.filter((part) => readsOnly(part, { has: (column) => isLeft(column) === onLeft }));
    return guards.length > 0 ? bindCall("when", [allOf(guards), value]) : value;
  };
  const both = ({ left, right }: Record<Side, Expression>): Record<Side, Expression> => ({
    left: guard(left, true),
    right: guard(right, false),
  });
  return { ...found, ...both(found), nullable: found.nullable && both(found.nullable) };
}

/** Whether it gives one answer for keys that are equal. 0 and -0 are, but a cast or a division tells them apart. */
export const treatsEqualKeysAlike: (expression: Expression) => boolean = memoized((part, inner) => {
  if (part.kind === "column") return part.type.kind !== "float" && !isNested(part.type);
  const operation = operationOf(part) ?? "";
  const compares = isComparison(operation) || ["isIn", "isNull", "isNotNull"].includes(operation);
  return inputsOf(part).every((input) => (compares && input.kind === "column") || inner(input));
});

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
