import { join } from "node:path";
import { profiledRows } from "./measure/duckdb-profile.ts";
import { writtenBytes } from "./measure/process-usage.ts";
import { startClocks, timeQuery } from "./measure/timing.ts";
import type { QueryFigures, Trial, Workload } from "./measure/trial.ts";
import type { Sort } from "./queries/query.ts";
import { SortedReader } from "./queries/sorted-reader.ts";
import { copySql, toSql } from "./queries/to-sql.ts";
import type { StressRun } from "./stress/case.ts";
import { stressDuckDb } from "./stress/with-duckdb.ts";
import { sqlString, withDuckDb } from "./support/duckdb.ts";
import { viewsSql } from "./tpch/run.ts";

function selectSql(query: Exclude<Workload, StressRun>, file: string): string {
  if (query.kind === "tpch") return query.sql;
  return query.kind === "copy" ? copySql(query, file) : toSql(query, file);
}

/** Reading each chunk's vectors is quicker than any of the client's own methods that give objects. */
function streamObjects(sort: Sort, file: string, settings: Record<string, string>): Promise<QueryFigures> {
  const readClocks = startClocks();
  // Without it, a sort that is streamed from two threads arrives out of order.
  const inOrder = { ...settings, preserve_insertion_order: "true" };
  return withDuckDb(async (connection) => {
    const reader = new SortedReader(sort);
    const result = await connection.stream(toSql(sort, file));
    const names = result.columnNames();
    for await (const chunk of result) {
      const vectors = names.map((_, column) => chunk.getColumnVector(column));
      for (let row = 0, rows = chunk.rowCount; row < rows; row++) {
        const object: Record<string, unknown> = {};
        for (let column = 0; column < names.length; column++)
          object[names[column]] = vectors[column].getItem(row);
        reader.take(object);
      }
    }
    return { ...readClocks(), rows: reader.rows, spilledBytes: writtenBytes() };
  }, inOrder);
}

export function runTrial(trial: Trial): Promise<QueryFigures> {
  const settings = {
    memory_limit: `${trial.limitBytes}B`,
    threads: String(trial.threads),
    temp_directory: trial.spillFolder,
    preserve_insertion_order: "false",
  };
  const { query, spillFolder } = trial;
  if (query.kind === "stress") return stressDuckDb(query, settings);
  if (query.kind === "sort" && trial.toObjects) return streamObjects(query, trial.file, settings);
  const select = selectSql(query, trial.file);
  const output = query.kind === "copy" && query.writeAs && join(spillFolder, `copy${query.writeAs}`);
  const sql = output
    ? `COPY (${select}) TO ${sqlString(output)}`
    : `EXPLAIN (ANALYZE, FORMAT json) ${select}`;
  const readClocks = startClocks();
  return withDuckDb(async (connection) => {
    const opening = readClocks();
    // Not timed: it reads each footer, as the query will again.
    if (query.kind === "tpch") await connection.run(viewsSql(query));
    return timeQuery(trial, opening, async () => {
      const before = writtenBytes() ?? 0;
      const [[copied, profile]] = (await connection.runAndReadAll(sql)).getRows();
      if (output) return { rows: Number(copied) };
      // This process writes next to nothing but spills. The profile's own total_bytes_written is no
      // substitute: it can miss a third of what goes to the temporary files.
      const written = writtenBytes();
      return { rows: profiledRows(String(profile)), spilledBytes: written && written - before };
    });
  }, settings);
}

export function isOutOfMemory(error: Error): boolean {
  return error.message.includes("Out of Memory Error");
}
