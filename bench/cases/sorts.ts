import type { Query } from "spillway";
import type { Case, Host, Step, TableFile } from "../case.ts";
import { copyOf, SEED, tpchTable } from "../data/files.ts";
import { LINEITEM } from "../data/tpch.ts";

export const lineitem = tpchTable(LINEITEM);

/** Column names from a list of them without their `l_`. */
function columns(shortNames: string): string[] {
  return (shortNames.match(/\w+/g) ?? []).map((name) => `l_${name}`);
}

/** @param descending the keys that do */
function sort(keyNames: string, payload = "", descending = ""): Required<Pick<Step, "build">> & Step {
  const [keys, all] = [columns(keyNames), columns(`${keyNames} ${payload}`)];
  const falls = (key: string): boolean => columns(descending).includes(key);
  const order = keys.map((key) => (falls(key) ? `${key} desc` : key));
  return {
    sql: `select ${all} from lineitem order by ${order}`,
    build: ({ tables, spillway }) =>
      tables.lineitem.select(...all).sort(...keys.map((key) => (falls(key) ? spillway.desc(key) : key))),
    compare: "ordered",
    // Spillway's sorts are stable. DuckDB's have to be asked.
    exactSql: `select ${all} from (select *, row_number() over () as place from lineitem) order by ${order}, place`,
  };
}

function thin(keyNames: string): Step {
  const keys = columns(keyNames);
  const build = ({ tables }: Host): Query => tables.lineitem.select(...keys).distinct();
  return { sql: `select distinct ${keys} from lineitem`, build, compare: "unordered" };
}

function wide(keyNames: string): Step {
  const [keys, leftOut] = [columns(keyNames), columns(`${keyNames} comment shipinstruct`)];
  const others = Object.keys(LINEITEM.columns).filter((column) => !leftOut.includes(column));
  const areOfTheGroup = others.map(
    (column) => `bool_or(answer.${column} is not distinct from lineitem.${column})`,
  );
  return {
    sql: `select ${keys}, ${others.map((column) => `any_value(${column}) as ${column}`)} from lineitem group by ${keys}`,
    build: ({ tables, spillway }) =>
      tables.lineitem
        .groupBy(...keys)
        .aggregate(Object.fromEntries(others.map((column) => [column, spillway.anyValue(column)]))),
    compare: "unordered",
    compared: keys.join(),
    wrongRowsSql: `select 1 from answer join lineitem using (${keys}) group by ${keys} having not (${areOfTheGroup.join(" and ")})`,
  };
}

function casesOf(steps: Record<string, Step>, table: TableFile, more: Partial<Case> = {}): Case[] {
  return Object.entries(steps).map(([name, step]) => ({
    name,
    tables: { lineitem: table },
    steps: [step],
    ...more,
  }));
}

const WIDE_PAYLOAD = `partkey quantity extendedprice discount tax returnflag linestatus shipdate commitdate
  receiptdate shipinstruct shipmode`;

/** Sorts from DataFusion's sort_tpch benchmark, and groupings from DuckDB's paper on external aggregation. */
export const TWENTY = {
  sort1: sort("linenumber", "partkey"),
  sort2: sort("orderkey", "partkey"),
  sort3: sort("comment", "partkey"),
  sort4: sort("orderkey linenumber", "partkey"),
  sort5: sort("linenumber suppkey orderkey"),
  sort6: sort("linenumber suppkey orderkey", "partkey"),
  sort7: sort("linenumber suppkey orderkey", WIDE_PAYLOAD),
  sort8: sort("orderkey suppkey linenumber comment"),
  sort9: sort("orderkey suppkey linenumber comment", "partkey"),
  sort10: sort("orderkey suppkey linenumber comment", WIDE_PAYLOAD),
  sort11: sort("shipmode", "comment partkey"),
  thin1: thin("returnflag linestatus"),
  thin3: thin("partkey returnflag linestatus"),
  wide3: wide("partkey returnflag linestatus"),
  thin5: thin("orderkey"),
  thin6: thin("orderkey returnflag linestatus"),
  wide6: wide("orderkey returnflag linestatus"),
  thin12: thin("orderkey suppkey"),
  thin13: thin("suppkey partkey orderkey"),
  wide13: wide("suppkey partkey orderkey"),
};

export const SORTS = casesOf(TWENTY, lineitem);
export const SHUFFLED = casesOf(
  TWENTY,
  copyOf(lineitem, "-shuffled.parquet", `ORDER BY md5_number('${SEED}/' || file_row_number)`),
);

function totals(keyNames: string): Step {
  const keys = columns(keyNames);
  return {
    sql: `select ${keys}, count(*) as lines, sum(l_extendedprice) as price, sum(l_linenumber) as line_numbers,
      avg(l_quantity) as mean_quantity, min(l_shipdate) as first_shipped, max(l_discount) as top_discount,
      min(l_shipmode) as least_mode, max(l_comment) as greatest_comment from lineitem group by ${keys}`,
    compare: "unordered",
    // The engines' averages may differ in their last bit.
    compared: "* replace (round(mean_quantity, 11) as mean_quantity)",
  };
}

export const TOTALS = [
  ...casesOf({ "few-groups": totals("returnflag linestatus"), comments: thin("comment") }, lineitem),
  ...casesOf(
    {
      ties: sort("shipmode discount", "orderkey comment", "shipmode"),
      "many-groups": totals("partkey suppkey returnflag"),
    },
    lineitem,
    { mustSpill: true },
  ),
];

export const DEMO = casesOf(
  {
    "Sort every line item by its comment": sort("comment", "orderkey linenumber extendedprice"),
    "Total the line items of each part, supplier and status": totals("partkey suppkey linestatus"),
  },
  lineitem,
  { mustSpill: true },
);
