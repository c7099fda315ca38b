// What the builder and SQL both do with whole rows. `what` names the operation in errors.

import { type Column, type Expression, newColumn, referenceTo } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { unify } from "../../functions/types/coercion.ts";
import { constantOf, literalOf } from "../../functions/types/constants.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import type { PlanContext } from "./context.ts";
import { aggregate, compute, filter, type Relation } from "./relation.ts";
import { type NamedColumn, openEndedOf, readableColumnsOf, type Table, valuesOf } from "./table.ts";

/** The nulls of a branch of a union that lacks a column, which reading that branch may yet show it to have. */
export interface StandIn extends Column {
  readonly isStandIn?: boolean;
}

/** Columns are matched by name, in the order that they first appear, and are null in a table that lacks them. */
export function unionAll(context: PlanContext, what: string, tables: readonly Table[]): Table {
  const { reliance } = context;
  const branches = tables.map((table) => ({
    table,
    columns: [] as Column[],
    computed: new Map<Column, Expression>(),
  }));
  const named = new Map<string, NamedColumn>();
  for (const name of new Set(tables.flatMap(({ columns }) => [...columns.keys()]))) {
    const found = tables.flatMap(({ columns }) => columns.get(name) ?? []);
    const unreadable = found.find((column) => column.unreadable);
    if (unreadable) {
      named.set(name, unreadable);
      continue;
    }
    const given = found.map((column) => valuesOf(name, column));
    const unified = reliance.check(given, () => unify(what, given)).reverse();
    const { type } = unified[0];
    for (const { column } of found)
      if (column.type.kind === "null" && type.kind !== "null") reliance.assumed.add(column);
    for (const { table, columns, computed } of branches) {
      const value = (table.columns.has(name) && unified.pop()) || constantOf(type, null);
      const isStandIn =
        !table.columns.has(name) && table.openEnded.some(({ opened }) => opened.mayHaveMoreColumns);
      const column: StandIn =
        value.kind === "column" ? value.column : { ...newColumn(name, type), isStandIn };
      if (value.kind !== "column") computed.set(column, value);
      columns.push(column);
    }
    named.set(name, { column: context.column(name, type, given) });
  }
  // A column that a table seems to lack would be taken for null.
  for (const { columns, openEnded } of tables)
    if (columns.size < named.size) reliance.wantAllColumns(openEnded);
  const relation: Relation = {
    kind: "union",
    columns: [...named.values()].flatMap(({ column, unreadable }) => (unreadable ? [] : column)),
    branches: branches.map(({ table, columns, computed }) => ({
      relation: compute(table.relation, computed),
      columns,
    })),
  };
  return { relation, columns: named, openEnded: openEndedOf(tables) };
}

export function distinctRows(input: Relation, keys: readonly Column[]): Relation {
  if (keys.length > 0) return aggregate(input, keys);
  // This aggregate has a row even when its input has none. A limit would stop before a source's late columns show.
  const rows = newColumn("rows", INT64);
  const counted = aggregate(input, [], [{ result: rows, function: "count" }]);
  return filter(counted, [bindCall("gt", [referenceTo(rows), literalOf(0)])]);
}

export function distinct({ reliance }: PlanContext, table: Table): Table {
  reliance.wantAllColumns(table.openEnded);
  return { ...table, relation: distinctRows(table.relation, readableColumnsOf(table)) };
}

/**
 * EXCEPT or INTERSECT of tables with the same names. Both go into one aggregate, which counts how often each has a
 * row. That takes nulls for equal, and spills as any aggregate does.
 */
export function compareTables(
  context: PlanContext,
  what: string,
  { operator, all }: { readonly operator: "except" | "intersect"; readonly all: boolean },
  sides: readonly [Table, Table],
): Table {
  let tagName = "is left";
  while (sides[0].columns.has(tagName)) tagName += "'";
  const tagged = sides.map((table, side) => {
    const tag = newColumn(tagName, INT64);
    const relation = compute(table.relation, new Map([[tag, constantOf(INT64, side === 0 ? 1n : 0n)]]));
    return { ...table, relation, columns: table.columns.set(tagName, { column: tag }) };
  });
  const both = unionAll(context, what, tagged);
  const tag = both.columns.get(tagName)?.column;
  both.columns.delete(tagName);
  context.reliance.wantAllColumns(both.openEnded);

  const [rows, leftRows] = [newColumn("rows", INT64), newColumn("rows of the left", INT64)];
  const groups = aggregate(both.relation, readableColumnsOf(both), [
    { result: rows, function: "count" },
    { result: leftRows, function: "sum", argument: tag },
  ]);
  const [left, total] = [leftRows, rows].map(referenceTo);
  if (!all) {
    const tests = [
      bindCall("gt", [left, literalOf(0)]),
      bindCall(operator === "except" ? "eq" : "lt", [left, total]),
    ];
    return { ...both, relation: filter(groups, tests) };
  }
  const right = bindCall("sub", [total, left]);
  const copies =
    operator === "except"
      ? bindCall("sub", [left, right])
      : bindCall("when", [bindCall("lt", [left, right]), left, right]);
  const count = newColumn("copies", INT64);
  const input = compute(groups, new Map([[count, copies]]));
  return { ...both, relation: { kind: "repeat", input, count, ordinal: newColumn("copy", INT64) } };
}
