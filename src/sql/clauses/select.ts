import type { Node, SelectStmt } from "libpg-query";
import { columnNode, type PlanNode } from "../../plan/nodes.ts";
import type { Context } from "../context.ts";
import { placeOf } from "../syntax/tree.ts";
import { sortKeysIn } from "../terms/aggregates.ts";
import { knownValue } from "../terms/constants.ts";
import { termsOf } from "../terms/expressions.ts";
import { Names } from "../terms/names.ts";
import {
  aggregateIn,
  column,
  conjunctsOf,
  identityOf,
  type Ordering,
  type Table,
  type Term,
} from "../terms/term.ts";
import { Fields } from "./fields.ts";
import { From, type Joined } from "./from.ts";
import { Grouping, groupKeysOf } from "./grouping.ts";
import { isLoneStar, keyOf, type Output, outputsOf } from "./outputs.ts";
import { Stage } from "./stage.ts";
import { ONE_ROW } from "./tables.ts";

/** What is left of a SELECT once its rows are chosen and grouped. */
interface Result {
  readonly outputs: readonly Output[];
  readonly order: readonly Ordering[];
  /** Set for DISTINCT: of the rows that are equal in these, one is kept. */
  readonly distinct: readonly Term[] | undefined;
}

async function orderOf(
  names: Names,
  outputs: readonly Output[],
  nodes: readonly Node[] | undefined,
): Promise<Ordering[]> {
  const order: Ordering[] = [];
  for (const { node, ...direction } of sortKeysIn(names, nodes)) {
    const isAll = "ParamRef" in node && names.context.sql.tokenAt(placeOf(node)).word === "all";
    const terms = isAll ? outputs.map(({ term }) => term) : [await keyOf(names, outputs, node, "outputs")];
    order.push(...terms.map((term) => ({ term, ...direction })));
  }
  return order;
}

async function distinctOf(
  names: Names,
  outputs: readonly Output[],
  nodes: readonly Node[] | undefined,
): Promise<Term[] | undefined> {
  // A plain DISTINCT is a list of one empty node.
  if (nodes === undefined || Object.keys(nodes[0]).length === 0)
    return nodes && outputs.map(({ term }) => term);
  const keys: Term[] = [];
  for (const node of nodes) keys.push(await keyOf(names, outputs, node, "outputs"));
  return keys;
}

function countOf(context: Context, node: Node | undefined, clause: string): number | undefined {
  const value = node && knownValue(context, node, clause);
  const count = typeof value === "bigint" ? Number(value) : (value ?? undefined);
  if (count === undefined || (typeof count === "number" && Number.isInteger(count) && count >= 0))
    return count;
  throw context.sql.error(placeOf(node), `${clause} must be a whole number, 0 or more.`);
}

function limited(
  context: Context,
  input: PlanNode,
  { limitCount, limitOffset, limitOption }: SelectStmt,
): PlanNode {
  if (limitOption === "LIMIT_OPTION_WITH_TIES")
    throw context.sql.unsupported(placeOf(limitCount), "WITH TIES");
  const count = countOf(context, limitCount, "LIMIT") ?? Infinity;
  const offset = countOf(context, limitOffset, "OFFSET") ?? 0;
  return count === Infinity && offset === 0 ? input : { kind: "limit", input, count, offset };
}

/** Computes the outputs and any other keys, and then removes duplicates, sorts and limits. */
function finish(
  context: Context,
  stage: Stage,
  { outputs, order, distinct }: Result,
  select: SelectStmt,
): Table {
  const fields = new Fields();
  const computed = outputs.map(({ name, term }) => ({ name: fields.add(name), term }));
  const names = computed.map(({ name }) => name);
  const places = new Map(computed.map(({ name, term }) => [identityOf(term), name]));
  const columnFor = (term: Term): string => {
    const known = places.get(identityOf(term));
    if (known !== undefined) return known;
    const name = fields.add(term.kind === "column" ? term.field : "key");
    computed.push({ name, term });
    places.set(identityOf(term), name);
    return name;
  };
  const keys = order.map((key) => ({ ...key, term: column(key.term.place, columnFor(key.term)) }));
  const equalIn = new Set(distinct?.map(columnFor));
  const passesOnColumns = outputs.length === 0 || outputs.some(({ isFromStar }) => isFromStar);
  const columns = computed.map(({ name, term }) => ({ name, expression: stage.expression(term) }));
  stage.node = { kind: "select", input: stage.node, columns, passesOnColumns };
  if (distinct && equalIn.size === places.size) {
    stage.node = { kind: "distinct", input: stage.node };
  } else if (distinct) {
    stage.sort(keys);
    stage.node = { kind: "head", input: stage.node, keys: [...equalIn].map(columnNode), count: 1 };
  }
  stage.sort(keys);
  const node = limited(context, stage.node, select);
  const hidden = computed.slice(names.length).map(({ name }) => name);
  return { names, node: hidden.length > 0 ? { kind: "drop", input: node, names: hidden } : node };
}

async function selected(names: Names, select: SelectStmt, isOfUnion: boolean): Promise<Output[]> {
  const { fromClause, targetList = [] } = select;
  const place = placeOf(select);
  if (isOfUnion) return names.star(place, undefined).map((known) => ({ ...known, isFromStar: true }));
  if (targetList.length === 0) throw names.context.sql.error(place, "SELECT needs at least one column.");
  // All of an empty input is an empty result, so that a pipe which gave nothing is no failure.
  if (fromClause && names.columns.length === 0 && isLoneStar(targetList)) return [];
  return outputsOf(names, targetList);
}

/** Without a FROM or a union, a SELECT reads one row, whose column it cannot name. */
async function inputOf(from: From, select: SelectStmt, union: PlanNode | undefined): Promise<Joined> {
  if (select.fromClause) return from.list(select.fromClause);
  if (union) return from.table(placeOf(select), { node: union, name: "subquery" });
  return { ...(await from.table(placeOf(select), { node: ONE_ROW, name: "" })), columns: [] };
}

/**
 * Compiles one SELECT.
 *
 * @param union the rows of a UNION or of VALUES, where the statement only sorts or limits those
 */
export async function compileSelect(context: Context, select: SelectStmt, union?: PlanNode): Promise<Table> {
  const bench = { sql: context.sql, fields: new Fields() };
  const from = new From(context, bench);
  const joined = await inputOf(from, select, union);
  const names = new Names(context, joined.columns);
  const outputs = await selected(names, select, union !== undefined);
  const where = (await termsOf(names, [select.whereClause])).flatMap(conjunctsOf);
  const keys = await groupKeysOf(names, outputs, select.groupClause ?? []);
  const having = (await termsOf(names, [select.havingClause])).flatMap(conjunctsOf);
  const order = await orderOf(names, outputs, select.sortClause);
  const distinct = await distinctOf(names, outputs, select.distinctClause);
  const rows = new Stage(bench, await from.asOperand(joined).plan(where));

  const terms = [...[...outputs, ...order].map(({ term }) => term), ...(distinct ?? [])];
  if (!keys && having.length === 0 && !terms.some(aggregateIn))
    return finish(context, rows, { outputs, order, distinct }, select);
  const grouping = new Grouping(names, outputs, bench.fields, keys ?? []);
  const result = {
    outputs: outputs.map((output) => ({ ...output, term: grouping.ofGroups(output.term) })),
    order: order.map((key) => ({ ...key, term: grouping.ofGroups(key.term, true) })),
    distinct: distinct?.map((term) => grouping.ofGroups(term, true)),
  };
  const conditions = having.map((term) => grouping.ofGroups(term, true));
  const groups = new Stage(bench, grouping.plan(rows));
  groups.filter(conditions);
  return finish(context, groups, result, select);
}
