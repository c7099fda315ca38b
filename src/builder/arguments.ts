// Checks what the caller passed, and copies it into parts of a query, so that later changes cannot reach those.

import { isDate, isUint8Array } from "node:util/types";
import { copyOfDate } from "../../columns/precise-date.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { suggestFunction } from "../../functions/names.ts";
import type { Literal } from "../../functions/types/constants.ts";
import { checkColumnName, checkText, invalid } from "../options/check.ts";
import { Aggregating, Computed, SortKey, type UnboundAggregate, Unfinished, Windowless } from "./parts.ts";
import { Runnable } from "./runnable.ts";
import { type NamedExpression, type Unbound, type UnboundInput, unboundColumn } from "./unbound.ts";

const LITERALS = "null, a boolean, a number, a bigint, a string, a Date or a Uint8Array";
const EXPRESSIONS = `an expression, ${LITERALS}`;

/** Says what the caller probably meant, where the mistake is a common one. */
export function misplaced(what: string, expected: string, value: unknown): SpillwayError {
  const refuse = (found: string, remedy: string): SpillwayError =>
    new SpillwayError("INVALID_QUERY", `${what} must be ${expected}, not ${found}. ${remedy}`.trimEnd());
  if (value instanceof Aggregating) {
    const remedy =
      "Give it a name in aggregate(), and use that column in a later verb. For a value in each row, use over().";
    return refuse(`the aggregate ${value.node.called}()`, remedy);
  }
  if (value instanceof SortKey) return refuse("a sort key", "asc() and desc() belong in sort().");
  if (value instanceof Computed) {
    const { notBuiltIn } = value.node.parts;
    return refuse(`the expression ${value.node.text}`, notBuiltIn ? suggestFunction(notBuiltIn).trim() : "");
  }
  if (typeof value === "function") {
    const remedy =
      'Write an expression such as col("a").gt(1), or run a function with col("a").map(fn, type).';
    return refuse("a function", remedy);
  }
  if (value instanceof Unfinished) return refuse("a bare when()", "Finish it with then(value).");
  if (value instanceof Windowless) return refuse("a bare window function", "Finish it with over().");
  if (value instanceof Runnable) return refuse("a query", "To match the rows of another query, use join().");
  if (Array.isArray(value)) return refuse("an array", "Pass its items one by one.");
  return invalid(what, expected, value);
}

export function toLiteral(what: string, value: unknown, expected = LITERALS): Literal {
  if (typeof value === "string") checkText(what, value);
  if (value === null || ["boolean", "number", "bigint", "string"].includes(typeof value))
    return value as Literal;
  if (isUint8Array(value)) return new Uint8Array(value);
  if (!isDate(value)) throw misplaced(what, expected, value);
  if (Number.isNaN(value.getTime())) throw invalid(what, "a valid Date", value);
  return copyOfDate(value);
}

/** A bare string is a literal. */
export function operandNode(what: string, value: unknown): UnboundInput {
  if (value instanceof Computed) return value.node;
  return toLiteral(what, value, EXPRESSIONS);
}

/** A bare string is a column. */
export function keyNode(what: string, value: unknown): Unbound {
  if (value instanceof Computed) return value.node;
  if (typeof value !== "string")
    throw misplaced(what, "a column's name or an expression, such as col() or lit()", value);
  checkColumnName(what, value);
  return unboundColumn(value);
}

export function checkSome(owner: string, what: string, values: readonly unknown[]): void {
  if (values.length === 0) throw new SpillwayError("INVALID_QUERY", `${owner}() needs at least one ${what}.`);
}

/** Where other libraries take more arguments, passing over them would quietly give another result. */
export function checkNoMore(owner: string, surplus: readonly unknown[], remedy: string): void {
  if (surplus.length > 0)
    throw new SpillwayError("INVALID_QUERY", `${owner}() has too many arguments. ${remedy}`);
}

/** Not a `Map` or an instance of a class, whose entries would be missed. It may be from another realm. */
function isRecord(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  const prototype: object | null = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function namedEntries(verb: string, example: string, named: unknown): [string, unknown][] {
  if (!isRecord(named)) throw misplaced(`The argument of ${verb}()`, `an object such as ${example}`, named);
  const entries = Object.entries(named);
  for (const [name] of entries) checkColumnName(`Each name in ${verb}()`, name);
  return entries;
}

export function namedExpressions(verb: string, named: unknown): NamedExpression[] {
  return namedEntries(verb, '{ total: col("a").add(1) }', named).map(([name, value]) => ({
    name,
    expression: keyNode(`"${name}" in ${verb}()`, value),
  }));
}

/** Names, bare expressions and objects of expressions, in any mix. */
export function selectedColumns(verb: string, selectors: readonly unknown[]): NamedExpression[] {
  return selectors.flatMap((selector) => {
    if (isRecord(selector)) return namedExpressions(verb, selector);
    const expression = keyNode(`Each column in ${verb}()`, selector);
    return { name: expression.text, expression };
  });
}

export function namedAggregates(named: unknown): (UnboundAggregate & { name: string })[] {
  return namedEntries("aggregate", "{ rows: count() }", named).map(([name, value]) => {
    if (value instanceof Aggregating) return { ...value.node, name };
    const wrapper =
      value instanceof Computed || typeof value === "string" ? "anyValue() or sum()" : "count()";
    throw misplaced(`"${name}" in aggregate()`, `an aggregate such as ${wrapper}`, value);
  });
}

export function newNames(named: unknown): Map<string, string> {
  const names = new Map<string, string>();
  const taken = new Set<string>();
  for (const [old, name] of namedEntries("rename", '{ old: "new" }', named)) {
    checkColumnName(`The new name of "${old}"`, name);
    if (taken.has(name))
      throw new SpillwayError("INVALID_QUERY", `rename() would give two columns "${name}".`);
    taken.add(name);
    names.set(old, name);
  }
  return names;
}
