import { type Expression, referenceTo } from "../../../functions/expression.ts";
import { unify } from "../../../functions/types/coercion.ts";
import { project, type Relation, type StandIn } from "../relations.ts";
import type { Bound } from "./binder.ts";
import type { Computed } from "./columns.ts";
import type { Column, Reliance } from "./scope.ts";

interface Branch {
  readonly byName: ReadonlyMap<string, Column>;
  readonly mayHaveMoreColumns: boolean;
  readonly columns: StandIn[];
  readonly computed: Computed;
}

function add(branch: Branch, name: string, expression: Expression): void {
  const { byName, mayHaveMoreColumns, columns, computed } = branch;
  const isStandIn = mayHaveMoreColumns && !byName.has(name);
  const column =
    expression.kind === "column" ? expression.column : { name, type: expression.type, isStandIn };
  if (expression.kind !== "column") computed.set(column, expression);
  columns.push(column);
}

/** Gives each branch its column of this name, in the type that they share. */
function unifyColumn(name: string, branches: readonly Branch[], reliance: Reliance): Column {
  const found = branches.flatMap(({ byName }) => byName.get(name) ?? []);
  const unreadable = found.find((column) => column.unreadable);
  reliance.suspects = found;
  const unified = unreadable ? [] : unify("unionAll()", found.map(referenceTo));
  const { type } = unreadable ?? unified[0];
  for (const column of found) {
    if (column.type.kind === "null" && type.kind !== "null") reliance.assumed.add(column);
  }
  let next = 0;
  for (const branch of branches) {
    const own = branch.byName.has(name) ? unified[next++] : undefined;
    add(branch, name, own ?? { kind: "constant", type, value: null });
  }
  return unreadable ? { ...unreadable } : { name, type };
}

/** Columns are matched by name, in the order that they first appear. */
export function bindUnion(inputs: readonly Bound[], reliance: Reliance): Relation {
  const branches = inputs.map(
    ({ relation, openEnded }): Branch => ({
      byName: new Map(relation.columns.map((column) => [column.name, column])),
      mayHaveMoreColumns: openEnded.some(({ opened }) => opened.mayHaveMoreColumns),
      columns: [],
      computed: new Map(),
    }),
  );
  const names = new Set(branches.flatMap(({ byName }) => [...byName.keys()]));
  return {
    kind: "union",
    columns: [...names].map((name) => unifyColumn(name, branches, reliance)),
    inputs: branches.map(({ columns, computed }, index) =>
      project(inputs[index].relation, columns, computed),
    ),
  };
}
