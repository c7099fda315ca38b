import { isDeepStrictEqual } from "node:util";
import { isNested, type Member } from "../../columns/types.ts";
import { columnsIn, type Expression, inputsOf, partsOf, rewrite } from "../../functions/expression.ts";
import { total } from "../../memory/sizes.ts";

/** Rules build no larger expression, so that a long chain of verbs neither doubles one nor outgrows the stack. */
const MOST_PARTS = 128;

export const COMPARISONS: ReadonlySet<string> = new Set(["eq", "ne", "lt", "le", "gt", "ge"]);

type Replacements = ReadonlyMap<Member, Expression>;

/** Unset for anything but a call. */
export function operationOf(expression: Expression): string | undefined {
  return expression.kind === "call" ? expression.operation : undefined;
}

export function substitute(expression: Expression, replacements: Replacements): Expression {
  return rewrite(expression, (part) => (part.kind === "column" && replacements.get(part.column)) || part);
}

export function sizeOf(expression: Expression): number {
  return partsOf(expression).length;
}

export function staysSmall(expression: Expression, replacements: Replacements): boolean {
  const added = total(columnsIn(expression), (column) => {
    const replacement = replacements.get(column);
    return replacement ? sizeOf(replacement) - 1 : 0;
  });
  return added === 0 || sizeOf(expression) + added <= MOST_PARTS;
}

export function readsOnly(expression: Expression, columns: Pick<ReadonlySet<Member>, "has">): boolean {
  return columnsIn(expression).every((column) => columns.has(column));
}

/** Two calls of the caller's function are never the same. */
export function isSame(a: Expression, b: Expression): boolean {
  if (a === b) return true;
  if (a.kind === "column") return b.kind === "column" && a.column === b.column;
  if (a.kind === "constant")
    return b.kind === "constant" && isDeepStrictEqual([a.value, a.type], [b.value, b.type]);
  return (
    a.kind === "call" &&
    b.kind === "call" &&
    a.operation === b.operation &&
    a.inputs.length === b.inputs.length &&
    a.inputs.every((input, index) => isSame(input, b.inputs[index])) &&
    isDeepStrictEqual([a.type, a.detail, a.data], [b.type, b.detail, b.data])
  );
}

/** Whether it gives one answer for keys that are equal. 0 and -0 are, but a cast or a division tells them apart. */
export function treatsEqualKeysAlike(expression: Expression): boolean {
  if (expression.kind === "column") return expression.type.kind !== "float" && !isNested(expression.type);
  const operation = operationOf(expression) ?? "";
  const compares = COMPARISONS.has(operation) || ["isIn", "isNull", "isNotNull"].includes(operation);
  return inputsOf(expression).every(
    (input) => (compares && input.kind === "column") || treatsEqualKeysAlike(input),
  );
}
