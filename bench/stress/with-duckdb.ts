import { DuckDBInstance } from "@duckdb/node-api";
import { profiledRows } from "../measure/duckdb-profile.ts";
import { writtenBytes } from "../measure/process-usage.ts";
import { startClocks } from "../measure/timing.ts";
import type { QueryFigures } from "../measure/trial.ts";
import { sqlString } from "../support/duckdb.ts";
import type { StressRun } from "./case.ts";
import { runSteps } from "./run-steps.ts";

/** Lets SQL call the case's files by the names of their tables. */
export function withTables({ files }: StressRun, sql: string): string {
  const tables = Object.entries(files).map(
    ([name, path]) => `${name} as not materialized (from ${sqlString(path)})`,
  );
  return `with ${tables.join(", ")} ${sql}`;
}

/** Each step has a connection of its own, so that steps can run at once under the one limit. */
export async function stressDuckDb(run: StressRun, settings: Record<string, string>): Promise<QueryFigures> {
  const readClocks = startClocks();
  const instance = await DuckDBInstance.create(":memory:", settings);
  const runStep = async (step: number): Promise<{ rows: number }> => {
    const connection = await instance.connect();
    const sql = `EXPLAIN (ANALYZE, FORMAT json) ${withTables(run, run.sql[step])}`;
    const [[, profile]] = (await connection.runAndReadAll(sql)).getRows();
    connection.closeSync();
    return { rows: profiledRows(String(profile)) };
  };
  const { rows } = await runSteps(run, runStep, (error) => /overflow/i.test(error.message));
  const times = readClocks();
  instance.closeSync();
  return { ...times, rows, spilledBytes: writtenBytes() };
}
