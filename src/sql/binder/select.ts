// One SELECT. All its clauses are bound first, since only then is it known whether its rows are grouped.

import type { Expression } from "../../../functions/expression.ts";
import { type Ordering, orderKey } from "../../logical/context.ts";
import { asTable, ONE_ROW, sort } from "../../logical/relation.ts";
import { distinctRows } from "../../logical/set-operations.ts";
import type { Table } from "../../logical/table.ts";
import type { OrderKeySyntax, Select } from "../parser/tree.ts";
import { atPlace, type Binding } from "./binding.ts";
import { binderOf } from "./expressions.ts";
import { bindFrom, sampled } from "./from.ts";
import { bindGroupBy, GroupedSelect, MISPLACED_AGGREGATE, preferringAliases } from "./grouping.ts";
import { bindKeys, bindOutputs, readable, selectsSeveral, uniqueNames } from "./outputs.ts";
import { RelationBuilder } from "./relation-builder.ts";
import {
  type Aggregates,
  columnsBehind,
  type Environment,
  type ExpressionBinder,
  NO_NAMES,
  type OutputColumn,
  Scope,
  Unnests,
  Windows,
} from "./scope.ts";

export async function bindSelect(
  environment: Environment,
  select: Select,
  orderKeys: readonly OrderKeySyntax[],
): Promise<Table> {
  const { binding } = environment;
  const { items } = select;
  const whole = select.from
    ? await bindFrom(environment, select.from)
    : { ...NO_NAMES, relation: ONE_ROW, isJoin: false };
  const from = select.sample ? await sampled(environment, whole, select.sample) : whole;
  const scope = new Scope(environment, from);
  const expressions = binderOf(scope);
  const rows = new RelationBuilder(binding, from.relation, from.isJoin);
  const aggregates: Aggregates = { rows, calls: new Map(), bySignature: new Map() };
  const windows = new Windows(scope, select.windows);
  const ofRows = (value: Expression): Expression => {
    windows.refuseIn(value);
    const misplaced =
      aggregates.calls.size > 0 && columnsBehind(scope, value).find((column) => aggregates.calls.has(column));
    if (misplaced)
      throw binding.sql.error(aggregates.calls.get(misplaced)?.at ?? select.at, MISPLACED_AGGREGATE);
    return value;
  };

  scope.aggregates = aggregates;
  scope.windows = windows;
  const unnests = new Unnests(scope);
  scope.unnests = unnests;
  // All of an empty input is an empty result, so that a pipe which gave nothing is no failure.
  const isAllOfNothing =
    select.from && from.columns.length === 0 && items.length === 1 && items[0].expression.kind === "star";
  const outputs = isAllOfNothing ? [] : await bindOutputs(expressions, items);
  const where = select.where && (await expressions.with({ isOfRows: true }).condition("WHERE", select.where));
  if (where) {
    unnests.refuseIn(where);
    rows.filter(ofRows(where));
  }
  const sets = await bindGroupBy(expressions, aggregates, outputs, select.groups);
  const keys = sets && [...new Set(sets.flat())];
  for (const { value } of keys ?? []) ofRows(value);
  unnests.addBeforeGrouping(rows, keys?.map(({ value }) => value) ?? []);

  const isGrouped = (): boolean =>
    keys !== undefined || select.having !== undefined || aggregates.calls.size > 0;
  const later = expressions.with(isGrouped() ? preferringAliases(scope, keys ?? []) : {});
  const having = select.having && (await later.condition("HAVING", select.having));
  if (having) windows.refuseIn(having);
  const qualify = select.qualify && (await later.condition("QUALIFY", select.qualify));
  const order = await bindOrder(later, outputs, orderKeys);
  const distinct: Expression[] =
    select.distinct === true ? outputs.map((output) => readable(output).value) : [];
  for (const key of typeof select.distinct === "object" ? select.distinct : [])
    distinct.push(...(await bindKeys(later, outputs, key, "outputs")));
  for (const value of [having, qualify, ...windows.operands.values()]) if (value) unnests.refuseIn(value);
  scope.aggregates = undefined;
  scope.windows = undefined;

  const openEnded = items.some(selectsSeveral) ? from.openEnded : [];
  if (select.distinct === true || select.groups === "all") binding.context.reliance.wantAllColumns(openEnded);
  function finishWindows(builder: RelationBuilder, condition: Expression | undefined, result: Result): Table {
    windows.addTo(builder);
    if (condition) builder.filter(condition);
    unnests.addTo(builder);
    return finish(binding, builder, result, openEnded);
  }
  if (!isGrouped())
    return finishWindows(rows, qualify, { outputs, order, distinct: select.distinct ? distinct : undefined });

  const groups = new GroupedSelect(scope, aggregates, sets ?? [[]], outputs);
  async function ofGroups<Item extends { readonly value: Expression }>(
    list: readonly Item[],
  ): Promise<Item[]> {
    const rewritten = [];
    for (const item of list) rewritten.push({ ...item, value: await groups.of(item.value) });
    return rewritten;
  }
  const result = {
    outputs: await ofGroups(outputs),
    order: await ofGroups(order),
    distinct: select.distinct
      ? (await ofGroups(distinct.map((value) => ({ value })))).map(({ value }) => value)
      : undefined,
  };
  for (const [placeholder, value] of windows.operands)
    windows.operands.set(placeholder, await groups.of(value));
  for (const [item, list] of unnests.lists) unnests.lists.set(item, await groups.of(list));
  const condition = qualify && (await groups.of(qualify));
  if (having) groups.builder.filter(await groups.of(having));
  return finishWindows(groups.builder, condition, result);
}

/** What is left of a SELECT once its rows are chosen and grouped. */
export interface Result {
  readonly outputs: readonly OutputColumn[];
  readonly order: readonly (Ordering & { readonly at: number })[];
  /** Set for DISTINCT: of the rows that are equal in these, one is kept. */
  readonly distinct?: readonly Expression[] | undefined;
}

export async function bindOrder(
  expressions: ExpressionBinder,
  outputs: readonly OutputColumn[],
  keys: readonly OrderKeySyntax[],
): Promise<Result["order"]> {
  const order = [];
  for (const { expression, ...direction } of keys)
    for (const value of await bindKeys(expressions, outputs, expression, "outputs"))
      order.push({ value, at: expression.at, ...direction });
  return order;
}

/** Computes the outputs and any other keys, and then removes duplicates and sorts. */
export function finish(
  binding: Binding,
  builder: RelationBuilder,
  { outputs, order, distinct }: Result,
  openEnded: Table["openEnded"],
): Table {
  const columns = outputs.map(({ name, value, unreadable }) => ({
    unreadable,
    column: unreadable && value.kind === "column" ? value.column : builder.columnFor(value, name),
  }));
  const keys = order.map(({ at, ...key }) =>
    atPlace(binding, at, () => orderKey(binding.context, builder, "ORDER BY", key)),
  );
  const equalIn = new Set(distinct?.map((value) => builder.columnFor(value)));
  let relation = asTable(builder.finish());
  if (distinct) {
    const isAll = [...columns, ...keys].every(({ column }) => equalIn.has(column));
    relation = isAll
      ? distinctRows(relation, [...equalIn])
      : { kind: "head", input: sort(relation, keys), keys: [...equalIn], order: [], count: 1 };
  }
  const names = uniqueNames(outputs.map(({ name }) => name));
  return {
    relation: sort(relation, keys),
    columns: new Map(names.map((name, place) => [name, columns[place]])),
    openEnded,
  };
}
