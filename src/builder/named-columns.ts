import { SpillwayError } from "../../errors/spillway-error.ts";
import { checkColumnName } from "../options/check.ts";
import { keyNode, misplaced } from "./arguments.ts";
import { Aggregate } from "./over.ts";
import type { UnboundAggregate } from "./parts.ts";
import { Computed } from "./parts.ts";
import type { NamedExpression } from "./verbs.ts";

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
    if (value instanceof Aggregate) return { ...value.node, name };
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
