import { AND, OR } from "./branching.ts";
import type { Column, Expression } from "./expression.ts";
import { mayFail, readsOnly } from "./expression.ts";
import { callOf, type Operation } from "./operation.ts";
import { constantOf } from "./types/constants.ts";
import { BOOL } from "./types/exact-types.ts";

/** One that comes again decides nothing, and is left out. */
function termsOf(connective: string, condition: Expression, seen = new Set<Expression>()): Expression[] {
  if (seen.has(condition)) return [];
  seen.add(condition);
  if (condition.kind !== "call" || condition.operation !== connective) return [condition];
  return condition.inputs.flatMap((input) => termsOf(connective, input, seen));
}

/** The conditions that must all be true, in their order. */
export function conjunctsOf(condition: Expression): Expression[] {
  return termsOf(AND.name, condition);
}

export function disjunctsOf(condition: Expression): Expression[] {
  return termsOf(OR.name, condition);
}

/** As a balanced tree, so that a long list is not a deep one. */
function connect(connective: Operation, conditions: readonly Expression[]): Expression {
  if (conditions.length <= 1) return conditions[0] ?? constantOf(BOOL, connective === AND);
  const half = Math.ceil(conditions.length / 2);
  const inputs = [conditions.slice(0, half), conditions.slice(half)].map((part) => connect(connective, part));
  return callOf(connective, BOOL, inputs, { template: `($0 ${connective.name} $1)` });
}

export function allOf(conditions: readonly Expression[]): Expression {
  return connect(AND, conditions);
}

export function anyOf(conditions: readonly Expression[]): Expression {
  return connect(OR, conditions);
}

/** What an OR asks of some of its columns, whichever branch holds. */
export function impliedFor(columns: Pick<ReadonlySet<Column>, "has">, condition: Expression): Expression[] {
  const branches = disjunctsOf(condition).map((branch) =>
    conjunctsOf(branch).filter((part) => readsOnly(part, columns) && !mayFail(part)),
  );
  return branches.length > 1 && branches.every((branch) => branch.length > 0)
    ? [anyOf(branches.map(allOf))]
    : [];
}
