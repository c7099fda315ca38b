// Arithmetic on the numbers of rows, which are int64s.

import type { Expression } from "./expression.ts";
import { foldConstants } from "./fold.ts";
import type { FunctionName } from "./registry.ts";
import { bindCall } from "./registry.ts";
import { constantOf } from "./types/constants.ts";
import { INT64 } from "./types/exact-types.ts";

type Operand = Expression | number;

/** More than any table has, and few enough that sums of these cannot overflow. */
export const BEYOND_ANY_ROW = 2 ** 52;

export function asRowNumber(operand: Operand): Expression {
  return typeof operand === "number" ? constantOf(INT64, BigInt(operand)) : operand;
}

function call(name: FunctionName, ...operands: Operand[]): Expression {
  const inputs = operands.map(asRowNumber);
  const result = bindCall(name, inputs);
  return inputs.every(({ kind }) => kind === "constant") ? foldConstants(result) : result;
}

export function plus(a: Operand, b: Operand): Expression {
  return call("add", a, b);
}

export function minus(a: Operand, b: Operand): Expression {
  return call("sub", a, b);
}

export function isLess(a: Operand, b: Operand): Expression {
  return call("lt", a, b);
}

/** Conditions and their results in turn, and then the result for other rows. */
export function when(...operands: Operand[]): Expression {
  return call("when", ...operands);
}

/** As `when`, but a branch that no row takes is never made, and so looks nothing up. */
export function choose(
  condition: Expression,
  ifTrue: () => Expression,
  otherwise: () => Expression,
): Expression {
  const known = foldConstants(condition);
  if (known.kind !== "constant") return when(condition, ifTrue(), otherwise());
  return known.value === true ? ifTrue() : otherwise();
}

export function lesser(a: Operand, b: Operand): Expression {
  return when(isLess(b, a), b, a);
}

export function greater(a: Operand, b: Operand): Expression {
  return when(isLess(a, b), b, a);
}

export function withinAnyTable(count: Expression): Expression {
  return greater(lesser(count, BEYOND_ANY_ROW), -BEYOND_ANY_ROW);
}
