import type { FuncCall, Node, SortBy } from "libpg-query";
import { type AggregateFunction, dependsOnOrder } from "../../../functions/aggregates.ts";
import { expectOnly, placeOf } from "../syntax/tree.ts";
import { knownValue } from "./constants.ts";
import { termOf, termsOf } from "./expressions.ts";
import { checkArgumentCount } from "./functions.ts";
import type { Names } from "./names.ts";
import {
  type AggregateTerm,
  aggregateIn,
  call,
  identityOf,
  literal,
  type Ordering,
  type Term,
} from "./term.ts";

const SPELLINGS: Readonly<Record<string, AggregateFunction>> = {
  count: "count",
  count_star: "count",
  sum: "sum",
  avg: "avg",
  mean: "avg",
  min: "min",
  max: "max",
  any_value: "anyValue",
  variance: "variance",
  var_samp: "variance",
  stddev: "stddev",
  stddev_samp: "stddev",
  median: "median",
  quantile_cont: "quantile",
  quantile: "quantileDiscrete",
  quantile_disc: "quantileDiscrete",
  list: "list",
  array_agg: "list",
  string_agg: "stringAgg",
  group_concat: "stringAgg",
  listagg: "stringAgg",
};

export const AGGREGATE_NAMES = Object.keys(SPELLINGS);

const ARGUMENT_COUNTS: Partial<Record<AggregateFunction, { least: number; most: number }>> = {
  count: { least: 0, most: 1 },
  quantile: { least: 2, most: 2 },
  quantileDiscrete: { least: 2, most: 2 },
  stringAgg: { least: 1, most: 2 },
};

export function sortKeysIn(
  names: Names,
  nodes: readonly Node[] = [],
): (Omit<Ordering, "term"> & { node: Node })[] {
  return nodes.flatMap((item) => {
    const key: SortBy = "SortBy" in item ? item.SortBy : {};
    expectOnly(names.context.sql, key, ["node", "sortby_dir", "sortby_nulls"]);
    const direction = {
      descending: key.sortby_dir === "SORTBY_DESC",
      nullsFirst: key.sortby_nulls === "SORTBY_NULLS_FIRST",
    };
    return key.node ? [{ node: key.node, ...direction }] : [];
  });
}

function separatorOf({ context }: Names, node: Node | undefined): string {
  const value = node ? knownValue(context, node, "The separator") : ",";
  if (typeof value === "string") return value;
  throw context.sql.error(placeOf(node), "The separator must be a string.");
}

function fractionOf({ context }: Names, node: Node): number {
  const value = knownValue(context, node, "The fraction");
  if (typeof value === "number" && value >= 0 && value <= 1) return value;
  throw context.sql.error(placeOf(node), "The fraction must be from 0 to 1.");
}

/** Rows are sorted before they are grouped, but distinct values only once they are found. */
function orderingOf(
  { context }: Names,
  distinct: Term | undefined,
  order: readonly Ordering[],
): Pick<AggregateTerm, "order" | "valueOrder"> {
  if (distinct === undefined || order.length === 0) return { order };
  const other = order.find(({ term }) => identityOf(term) !== identityOf(distinct));
  if (other)
    throw context.sql.error(
      other.term.place,
      "With DISTINCT, an aggregate can be ordered only by its argument.",
    );
  const [{ descending, nullsFirst }] = order;
  return { order: [], valueOrder: { descending, nullsFirst } };
}

export async function aggregateTerm(names: Names, name: string, node: FuncCall): Promise<Term> {
  const { sql } = names.context;
  const { args = [], agg_distinct: distinct = false, location: place = 0 } = node;
  const called = SPELLINGS[name];
  expectOnly(sql, node, [
    "funcname",
    "funcformat",
    "args",
    "agg_star",
    "agg_distinct",
    "agg_filter",
    "agg_order",
  ]);
  checkArgumentCount(names, place, name, args.length, ARGUMENT_COUNTS[called] ?? { least: 1, most: 1 });
  let inputs = await termsOf(names, args.slice(0, 1));
  const [argument] = inputs;
  if (node.agg_filter) {
    // A row that is left out is as good as a null, to all but a list.
    if (called === "list") throw sql.unsupported(placeOf(node.agg_filter), `FILTER on ${name}()`);
    inputs = [call(place, "when", [await termOf(names, node.agg_filter), inputs[0] ?? literal(place, true)])];
  }
  const order: Ordering[] = [];
  for (const { node: key, ...direction } of sortKeysIn(names, node.agg_order))
    order.push({ term: await termOf(names, key), ...direction });
  const nested = [...inputs, ...order.map(({ term }) => term)].map(aggregateIn).find(Boolean);
  if (nested) throw sql.error(nested.place, "An aggregate cannot be inside another. Use a subquery.");
  if (order.length > 0 && called === "anyValue")
    throw sql.unsupported(place, `ORDER BY in ${name}()`, "Use DISTINCT ON.");
  const second = args.at(1);
  const parameter = called === "stringAgg" ? separatorOf(names, second) : second && fractionOf(names, second);
  const counted = distinct && called === "count";
  return {
    kind: "aggregate",
    place,
    inputs,
    ...orderingOf(names, distinct ? argument : undefined, dependsOnOrder(called) ? order : []),
    function: counted ? "countDistinct" : called,
    distinct: distinct && !counted,
    parameter,
  };
}
