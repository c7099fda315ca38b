import { readFileSync } from "node:fs";
import { join } from "node:path";
import { LINEITEM } from "../data/lineitem.ts";
import { ORDERS } from "../data/orders.ts";
import { TABLES } from "../data/tables.ts";

export interface TpchQuery {
  name: string;
  tables: string[];
  sql: string;
  /** Whether the SQL fixes the order of its rows. */
  ordered: boolean;
}

const NUMBERS = Array.from({ length: 22 }, (_, index) => index + 1);
/** Suppliers' parts may tie in value, which is all that it orders by. */
const WITH_TIES = 11;

function queryIn(file: string | URL, number: number): TpchQuery {
  // DuckDB is given it in brackets.
  const sql = readFileSync(file, "utf8").replace(/;\s*$/, "");
  const words = new Set(sql.split(/\W+/));
  const tables = TABLES.map((table) => table.name).filter((table) => words.has(table));
  return { name: `q${number}`, tables, sql, ordered: number !== WITH_TIES };
}

/** As the TPC-H specification has them, with the parameters that it gives for validation at scale factor 1. */
export const TPCH_QUERIES: TpchQuery[] = NUMBERS.map((number) =>
  // The repository's root is two folders up both from this file and from its bundles in build/bench/.
  queryIn(new URL(`../../bench/tpch/sql/q${number}.sql`, import.meta.url), number),
);

/** Another wording of the same queries, in q01.sql to q22.sql. */
export function tpchQueriesIn(folder: string): TpchQuery[] {
  return NUMBERS.map((number) => queryIn(join(folder, `q${String(number).padStart(2, "0")}.sql`), number));
}

const JOINED_COLUMNS = [LINEITEM, ORDERS]
  .flatMap((table) => Object.keys(table.columns))
  .filter((column) => !column.endsWith("_comment"));

/** No part of TPC-H: the two largest tables, with every column but their comments. */
export const WIDE_JOIN: TpchQuery = {
  name: "join",
  tables: ["lineitem", "orders"],
  ordered: false,
  sql: `SELECT ${JOINED_COLUMNS.join(", ")} FROM lineitem JOIN orders ON l_orderkey = o_orderkey`,
};
