import type { Member } from "../../../columns/types.ts";
import { type Expression, referenceTo } from "../../../functions/expression.ts";
import type { NamedExpression } from "../nodes.ts";
import type { OpenSource } from "../open-sources.ts";
import { project, type Relation } from "../relations.ts";
import { type Column, queryError, type Scope } from "./scope.ts";

// The verbs that choose, make and name columns.

export type Computed = Map<Member, Expression>;

export function bindScan(source: OpenSource): Relation {
  const columns = new Map<string, Column>();
  const unreadable = (name: string, reason: string): Column => ({
    name,
    type: { kind: "null" },
    unreadable: `Cannot read column "${name}" of ${source.opener.label}: ${reason}. Leave it out of what you select.`,
  });
  for (const column of source.opened.columns) {
    const { name } = column;
    if (columns.has(name)) columns.set(name, unreadable(name, "more than one column has that name"));
    else
      columns.set(
        name,
        "type" in column ? { name, type: column.type } : unreadable(name, column.unsupported),
      );
  }
  return { kind: "scan", source, columns: [...columns.values()], rowLimit: Infinity };
}

export function renamed(column: Column, name: string, computed: Computed): Column {
  if (column.name === name) return column;
  const copy = { ...column, name };
  computed.set(copy, referenceTo(column));
  return copy;
}

export function checkNamesDiffer(verb: string, columns: readonly Member[], remedy: string): void {
  const seen = new Set<string>();
  for (const { name } of columns) {
    if (seen.has(name)) throw queryError(verb, `the result would have two columns "${name}". ${remedy}`);
    seen.add(name);
  }
}

function columnOf({ name, expression: node }: NamedExpression, scope: Scope, computed: Computed): Column {
  if (node.kind === "column") return renamed(scope.find(node.name), name, computed);
  const expression = scope.bind(node);
  const column = { name, type: expression.type };
  computed.set(column, expression);
  return column;
}

export function bindSelect(input: Relation, scope: Scope, named: readonly NamedExpression[]): Relation {
  const computed: Computed = new Map();
  const columns = named.map((item) => columnOf(item, scope, computed));
  checkNamesDiffer("select", columns, "Give one another name.");
  return project(input, columns, computed);
}

export function bindWithColumns(input: Relation, scope: Scope, named: readonly NamedExpression[]): Relation {
  const computed: Computed = new Map();
  const added = new Map(named.map((item) => [item.name, columnOf(item, scope, computed)]));
  const kept = input.columns.map((column) => {
    const replacement = added.get(column.name);
    added.delete(column.name);
    return replacement ?? column;
  });
  return project(input, [...kept, ...added.values()], computed);
}

export function bindDrop(input: Relation, scope: Scope, names: readonly string[]): Relation {
  const dropped = new Set(names.map((name) => scope.find(name)));
  return project(
    input,
    input.columns.filter((column) => !dropped.has(column)),
  );
}

export function bindRename(input: Relation, scope: Scope, names: ReadonlyMap<string, string>): Relation {
  for (const name of names.keys()) scope.find(name);
  const computed: Computed = new Map();
  const columns = input.columns.map((column) =>
    renamed(column, names.get(column.name) ?? column.name, computed),
  );
  checkNamesDiffer("rename", columns, "Drop or rename the other too.");
  return project(input, columns, computed);
}
