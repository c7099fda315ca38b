import type { Engine, QueryStats } from "spillway";
import { type BenchQuery, outputColumns } from "../queries/query.ts";
import { toSpillway } from "../queries/to-spillway.ts";
import { toSql } from "../queries/to-sql.ts";
import { withDuckDb } from "../support/duckdb.ts";
import { differenceInGroups, differenceInOrder, type Rows } from "./differences.ts";
import { duckDbRows } from "./duckdb-rows.ts";

type Check = { matches: true; stats: QueryStats } | { matches: false; difference: string };

/** Runs a query with Spillway and compares every value of its result with DuckDB's. */
export async function checkQuery(query: BenchQuery, file: string, engine: Engine): Promise<Check> {
  const result = toSpillway(query, file, engine).rows();
  const actual = inColumnOrder(result, outputColumns(query));
  const difference = await withDuckDb((connection) => {
    const expected = duckDbRows(connection, toSql(query, file, { stable: true }));
    return query.kind === "sort"
      ? differenceInOrder(actual, expected)
      : differenceInGroups(actual, expected, query.keys.length);
  });
  if (difference !== undefined) return { matches: false, difference };
  if (!result.stats) return { matches: false, difference: "the result ended without its stats" };
  return { matches: true, stats: result.stats };
}

export async function* inColumnOrder(rows: AsyncIterable<Record<string, unknown>>, columns: string[]): Rows {
  for await (const row of rows) yield columns.map((column) => row[column]);
}
