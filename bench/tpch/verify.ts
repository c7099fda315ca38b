import { join } from "node:path";
import type { DuckDBConnection } from "@duckdb/node-api";
import { Engine, type EngineOptions, type Query, type QueryStats } from "spillway";
import { inColumnOrder } from "../compare/check-query.ts";
import { differenceInOrder } from "../compare/differences.ts";
import { duckDbRows } from "../compare/duckdb-rows.ts";
import { sqlString, withDuckDb } from "../support/duckdb.ts";
import { withTemporaryFolder } from "../support/temporary-folder.ts";
import { type TpchRun, viewsSql } from "./run.ts";
import { tpchToSpillway } from "./to-spillway.ts";

export interface Verdict {
  /** How Spillway's whole result differs from DuckDB's, if it does. */
  difference: string | undefined;
  /** Unset if a difference ended the query early. */
  stats: QueryStats | undefined;
}

/** @param reference what DuckDB runs */
export async function verifyTpch(
  run: TpchRun,
  options: EngineOptions,
  reference: string = run.sql,
): Promise<Verdict> {
  const engine = new Engine(options);
  try {
    return await withDuckDb(async (connection) => {
      await connection.run(viewsSql(run));
      const columns = (await connection.run(`FROM (${reference}) LIMIT 0`)).columnNames();
      const query = tpchToSpillway(run, engine)();
      if (!run.ordered) return differenceAsBags(query.select(...columns), reference, connection);
      const rows = query.rows();
      const difference = await differenceInOrder(
        inColumnOrder(rows, columns),
        duckDbRows(connection, reference),
      );
      return { difference, stats: rows.stats };
    });
  } finally {
    await engine.close();
  }
}

/** Goes through a file, since millions of rows in no order are too many to match in JavaScript. */
function differenceAsBags(query: Query, sql: string, connection: DuckDBConnection): Promise<Verdict> {
  return withTemporaryFolder(async (folder) => {
    const file = join(folder, "result.parquet");
    const stats = await query.write(file);
    const { rows } = stats;
    await connection.run(`SET temp_directory = ${sqlString(folder)}`);
    const count = async (select: string): Promise<number> =>
      Number((await connection.runAndReadAll(`SELECT count(*) FROM (${select})`)).getRows()[0][0]);
    const expected = await count(sql);
    if (rows !== expected) return { difference: `it has ${rows} rows, not ${expected}`, stats };
    const wrong = await count(`FROM ${sqlString(file)} EXCEPT ALL (${sql})`);
    return { difference: wrong === 0 ? undefined : `${wrong} of its ${rows} rows are wrong`, stats };
  });
}
