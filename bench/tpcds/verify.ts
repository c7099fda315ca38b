import { Engine, type EngineOptions } from "spillway";
import { inColumnOrder } from "../compare/check-query.ts";
import { differenceWithTies, type Rows, type Values } from "../compare/differences.ts";
import { duckDbRows } from "../compare/duckdb-rows.ts";
import { withDuckDb } from "../support/duckdb.ts";
import { type TpchRun, viewsSql } from "../tpch/run.ts";
import { tpchToSpillway } from "../tpch/to-spillway.ts";
import type { Verdict } from "../tpch/verify.ts";

const LAST_LIMIT = /\blimit\s+(\d+)\s*$/i;

function hasOwnOrder(sql: string): boolean {
  const shallower = sql.replaceAll(/'[^']*'|"[^"]*"|--.*/g, "").replaceAll(/\([^()]*\)/g, "");
  return shallower === sql ? /\border\s+by\b/i.test(sql) : hasOwnOrder(shallower);
}

/** The query's LIMIT, and its text without that, with its ties broken in the rising and in the falling order of its columns. */
export function withTiesBroken(sql: string, columns: readonly string[]): { limit: number; texts: string[] } {
  const whole = `${sql.replace(LAST_LIMIT, "")}\n${hasOwnOrder(sql) ? "," : "ORDER BY"}`;
  return {
    limit: Number(LAST_LIMIT.exec(sql)?.[1] ?? Infinity),
    texts: ["ASC NULLS LAST", "DESC NULLS FIRST"].map(
      (direction) => `${whole} ${columns.map((_, place) => `${place + 1} ${direction}`)}`,
    ),
  };
}

async function collect(rows: Rows): Promise<Values[]> {
  const all: Values[] = [];
  for await (const row of rows) all.push(row);
  return all;
}

/**
 * Many of the queries leave ties in their ORDER BY, and cut through those with a LIMIT. So DuckDB gives every row, with
 * ties broken both ways.
 *
 * @param reference what DuckDB runs
 */
export async function verifyTpcds(
  run: TpchRun,
  options: EngineOptions,
  reference: string = run.sql,
): Promise<Verdict> {
  await using engine = new Engine(options);
  const query = tpchToSpillway(run, engine)();
  const columns = (await query.schema()).map(({ name }) => name);
  const rows = query.rows();
  const actual = await collect(inColumnOrder(rows, columns));
  const { limit, texts } = withTiesBroken(reference, columns);
  const difference = await withDuckDb(
    async (connection) => {
      await connection.run(viewsSql(run));
      const rising = await collect(duckDbRows(connection, texts[0]));
      const falling = await collect(duckDbRows(connection, texts[1]));
      return differenceWithTies(actual, rising, falling, limit);
    },
    // With one thread, its floats are the same in both runs.
    { threads: "1" },
  );
  return { difference, stats: rows.stats };
}
