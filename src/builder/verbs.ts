// What each of the builder's verbs adds to the logical plan. There is no projection, so `select`, `rename` and `drop`
// mostly change a table's names.

import { checkOrdered } from "../../columns/keys.ts";
import { conjunctsOf } from "../../functions/branching.ts";
import { type Column, type Expression, mayFail, referenceTo } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { asCondition, comparable, comparableKeys, unify } from "../../functions/types/coercion.ts";
import { applyAggregate, listingIn } from "../logical/aggregate-calls.ts";
import { asOfJoin, inequalitiesOf } from "../logical/as-of.ts";
import { orderKey, type PlanContext, type QueryNode } from "../logical/context.ts";
import {
  type AggregateCall,
  aggregate,
  asTable,
  compute,
  filter,
  type Join,
  join,
  limit,
  onlyTestsRight,
  sort,
} from "../logical/relation.ts";
import { compareTables, distinct, unionAll } from "../logical/set-operations.ts";
import { type NamedColumn, openEndedOf, type Table } from "../logical/table.ts";
import { itemTypeOf, unnest } from "../logical/unnest.ts";
import type { UnboundAggregate, UnboundOrder } from "./parts.ts";
import { inVerb, type NamedExpression, queryError, type Unbound, VerbScope, VerbWindows } from "./unbound.ts";

export function verb(
  label: string,
  input: QueryNode,
  bind: (table: Table, scope: VerbScope, context: PlanContext) => Table,
  subject = label,
): QueryNode {
  return {
    label,
    inputs: [input],
    bind: (context, [table]) => bind(table, new VerbScope(context, subject, table), context),
  };
}

export function byName(
  verb: string,
  columns: readonly (readonly [string, NamedColumn])[],
  remedy: string,
): Table["columns"] {
  const named: Table["columns"] = new Map();
  for (const [name, column] of columns) {
    if (named.has(name)) throw queryError(verb, `the result would have two columns "${name}". ${remedy}`);
    named.set(name, column);
  }
  return named;
}

/** A column that is only passed on need not be readable. */
function computeColumns(
  { relation }: Table,
  scope: VerbScope,
  items: readonly NamedExpression[],
): { relation: Table["relation"]; named: [string, NamedColumn][] } {
  const computed = new Map<Column, Expression>();
  scope.windows = new VerbWindows(scope.context);
  const named = items.map(({ name, expression }): [string, NamedColumn] => {
    if (expression.parts.column !== undefined) return [name, scope.find(expression.parts.column)];
    const value = scope.bind(expression);
    const column = scope.context.column(name, value.type, [value]);
    computed.set(column, value);
    return [name, { column }];
  });
  return { relation: compute(scope.windows.addTo(relation), computed), named };
}

export function selectNode(input: QueryNode, items: readonly NamedExpression[]): QueryNode {
  return verb("select", input, (table, scope) => {
    const { relation, named } = computeColumns(table, scope, items);
    return { relation, columns: byName("select", named, "Give one another name."), openEnded: [] };
  });
}

export function withColumnsNode(input: QueryNode, items: readonly NamedExpression[]): QueryNode {
  return verb("withColumns", input, (table, scope) => {
    const { relation, named } = computeColumns(table, scope, items);
    for (const [name, column] of named) table.columns.set(name, column);
    return { ...table, relation };
  });
}

export function dropNode(input: QueryNode, names: readonly string[]): QueryNode {
  return verb("drop", input, (table, scope, { reliance }) => {
    for (const name of names) scope.find(name);
    for (const name of names) table.columns.delete(name);
    if (table.columns.size > 0) return table;
    reliance.lacking = table.openEnded;
    throw queryError("drop", "it would leave no columns.");
  });
}

export function renameNode(input: QueryNode, names: ReadonlyMap<string, string>): QueryNode {
  return verb("rename", input, (table, scope) => {
    for (const name of names.keys()) scope.find(name);
    const renamed = [...table.columns].map(([name, column]) => [names.get(name) ?? name, column] as const);
    return { ...table, columns: byName("rename", renamed, "Drop or rename the other too.") };
  });
}

export function filterNode(input: QueryNode, conditions: readonly Unbound[]): QueryNode {
  return verb("filter", input, (table, scope, { reliance }) => {
    scope.windows = new VerbWindows(scope.context);
    const bound = conditions.flatMap((condition) => {
      const value = scope.bind(condition);
      return conjunctsOf(reliance.apply([value], () => asCondition("filter()", value)));
    });
    for (const condition of bound) scope.context.noteFilter(condition);
    return { ...table, relation: filter(scope.windows.addTo(table.relation), bound) };
  });
}

export function limitNode(input: QueryNode, count: number, offset: number): QueryNode {
  return verb("limit", input, (table) => ({ ...table, relation: limit(table.relation, count, offset) }));
}

export function distinctNode(input: QueryNode): QueryNode {
  return verb("distinct", input, (table, _, context) => distinct(context, table));
}

/** @param subject what errors name, where the caller asked for something other than a sort, which needs flat keys */
export function sortNode(input: QueryNode, keys: readonly UnboundOrder[], subject?: string): QueryNode {
  const bind = (table: Table, scope: VerbScope, context: PlanContext): Table => {
    const added = context.addedColumns();
    const order = keys.map(({ expression, ...direction }) => {
      const value = scope.bind(expression);
      if (subject) checkOrdered(subject, added.columnFor(value));
      return orderKey(context, added, "sort", { value, ...direction });
    });
    return { ...table, relation: sort(added.addTo(table.relation), order) };
  };
  return verb("sort", input, bind, subject);
}

export function headNode(input: QueryNode, keys: readonly Unbound[], count: number): QueryNode {
  const bind = (table: Table, scope: VerbScope, context: PlanContext): Table => {
    const added = context.addedColumns();
    const columns = [...new Set(keys.map((key) => added.columnFor(scope.bind(key))))];
    return {
      ...table,
      relation: { kind: "head", input: added.addTo(table.relation), keys: columns, order: [], count },
    };
  };
  return verb("head", input, bind, "groupBy");
}

export function aggregateNode(
  input: QueryNode,
  keys: readonly NamedExpression[],
  aggregates: readonly (UnboundAggregate & { readonly name: string })[],
): QueryNode {
  return verb("aggregate", input, (table, scope, context) => {
    const added = context.addedColumns();
    const keyScope = new VerbScope(context, "groupBy", table);
    const keyColumns = keys.map(({ name, expression }) => added.columnFor(keyScope.bind(expression), name));
    const calls: AggregateCall[] = [];
    const finished = context.addedColumns();
    const results = aggregates.map((wanted) =>
      inVerb("aggregate", () => {
        const written = {
          ...wanted,
          what: `${wanted.called}()`,
          inputs: wanted.inputs.map((input) => scope.bind(input)),
        };
        return finished.columnFor(applyAggregate(context, added, written, listingIn(calls)), wanted.name);
      }),
    );
    const columns = [...keyColumns, ...results];
    const named = [...keys, ...aggregates].map(
      ({ name }, place) => [name, { column: columns[place] }] as const,
    );
    return {
      relation: finished.addTo(aggregate(added.addTo(table.relation), keyColumns, calls)),
      columns: byName("aggregate", named, "Give one another name."),
      openEnded: [],
    };
  });
}

/** A chain of unions is one, so that all of its columns meet at once. */
class UnionNode implements QueryNode {
  readonly label = "unionAll";
  readonly #left: QueryNode;
  readonly #right: QueryNode;
  #inputs: QueryNode[] | undefined;

  constructor(left: QueryNode, right: QueryNode) {
    this.#left = left;
    this.#right = right;
  }

  get inputs(): readonly QueryNode[] {
    if (this.#inputs) return this.#inputs;
    const inputs = [this.#right];
    let left = this.#left;
    for (; left instanceof UnionNode; left = left.#left) inputs.push(left.#right);
    this.#inputs = [left, ...inputs.reverse()];
    return this.#inputs;
  }

  bind(context: PlanContext, tables: readonly Table[]): Table {
    return unionAll(context, "unionAll()", tables);
  }
}

export function unionNode(left: QueryNode, right: QueryNode): QueryNode {
  return new UnionNode(left, right);
}

export function compareNode(
  operator: "except" | "intersect",
  all: boolean,
  inputs: readonly QueryNode[],
): QueryNode {
  const bind = (context: PlanContext, [left, right]: readonly Table[]): Table => {
    for (const [own, other, side] of [
      [left, right, "the other query"],
      [right, left, "this query"],
    ] as const) {
      const lacked = [...own.columns.keys()].find((name) => !other.columns.has(name));
      if (lacked === undefined) continue;
      context.reliance.lacking = other.openEnded;
      throw queryError(
        operator,
        `${side} has no column "${lacked}". Give both the same columns with select() or rename().`,
      );
    }
    return compareTables(context, `${operator}()`, { operator, all }, [left, right]);
  };
  return { label: operator, inputs, bind };
}

export function explodeNode(node: QueryNode, name: string): QueryNode {
  return verb("explode", node, (table, scope, context) => {
    const list = scope.valuesOf(name);
    const column = context.column(
      name,
      context.reliance.check([list], () => itemTypeOf("explode()", list)),
      [list],
    );
    const added = context.addedColumns();
    const step = unnest(added, new Map([[column, list]]));
    return {
      ...table,
      relation: { ...step, input: added.addTo(table.relation) },
      columns: table.columns.set(name, { column }),
    };
  });
}

export interface JoinSettings {
  readonly verb: "join" | "joinAsOf";
  readonly how: Exclude<Join["how"], "mark">;
  /** Pairs that must be equal. */
  readonly keys: readonly { readonly left: Unbound; readonly right: Unbound }[];
  /** For an as-of join, how the last pair compares instead. */
  readonly inequality?: "ge" | "le";
  /** Those that have one name on both sides, and come out once. */
  readonly on: readonly string[];
  /** It names columns as an inner join's result would. */
  readonly where: Unbound | undefined;
  /** For a column of the right whose name the left has too. */
  readonly suffix: string;
}

/** The columns of an inner join. */
function pairedColumns({ verb, on, suffix }: JoinSettings, left: Table, right: Table): Table["columns"] {
  const added = [...right.columns]
    .filter(([name]) => !on.includes(name))
    .map(([name, column]) => [left.columns.has(name) ? name + suffix : name, column] as const);
  return byName(verb, [...left.columns, ...added], "Rename one first, or pass another suffix.");
}

function bindJoin(context: PlanContext, settings: JoinSettings, left: Table, right: Table): Table {
  const { verb, how, on, where, inequality } = settings;
  const { reliance } = context;
  const [leftScope, rightScope] = [left, right].map((side) => new VerbScope(context, verb, side));
  const added = [context.addedColumns(), context.addedColumns()];
  const conditions: Expression[] = settings.keys.map((key, index, { length }) => {
    const given = [leftScope.bind(key.left), rightScope.bind(key.right)] as const;
    // A key that may fail is computed for the rows of its side as it was written, whatever order the joins are put in.
    const pair = given.map((value, side) =>
      mayFail(value) ? referenceTo(added[side].columnFor(value)) : value,
    );
    return reliance.apply(given, () =>
      inequality && index === length - 1
        ? bindCall(inequality, comparable(`${verb}()`, pair[0], pair[1]))
        : bindCall("eq", comparableKeys(`${verb}()`, pair[0], pair[1])),
    );
  });
  const openEnded = openEndedOf([left, right]);
  if (where) {
    const value = new VerbScope(context, "join", {
      columns: pairedColumns(settings, left, right),
      openEnded,
    }).bind(where);
    conditions.push(...conjunctsOf(reliance.apply([value], () => asCondition("join()", value))));
    context.noteFilter(value);
  }
  const plain = join(how, added[0].addTo(left.relation), added[1].addTo(right.relation), conditions);
  const [nearestBy] = inequality ? inequalitiesOf(plain) : [];
  if (inequality && !nearestBy) throw queryError(verb, "leftOn and rightOn must each read a column.");
  const relation = asTable(nearestBy ? asOfJoin(plain, nearestBy) : plain);
  if (onlyTestsRight(settings)) return { ...left, relation };

  const columns = pairedColumns(settings, left, right);
  // A key that the left shows only later would take its name from a column of the right.
  if (columns.size > left.columns.size)
    reliance.wantAllColumns(left.openEnded.filter(({ opener }) => !opener.oneShot));
  const merged = context.addedColumns();
  const eitherOf = (name: string): NamedColumn => {
    const both = [leftScope.valuesOf(name), rightScope.valuesOf(name)];
    return {
      column: merged.columnFor(
        reliance.apply(both, () => bindCall("coalesce", unify("join()", both))),
        name,
      ),
    };
  };
  for (const name of how === "right" || how === "full" ? on : [])
    columns.set(name, how === "right" ? rightScope.find(name) : eitherOf(name));
  return { relation: merged.addTo(relation), columns, openEnded };
}

export function joinNode(left: QueryNode, right: QueryNode, settings: JoinSettings): QueryNode {
  return {
    label: settings.verb,
    inputs: [left, right],
    bind: (context, [a, b]) => bindJoin(context, settings, a, b),
  };
}
