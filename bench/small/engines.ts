// Each engine is imported inside its function, since the import is part of what is timed.
import type { DuckDBConnection } from "@duckdb/node-api";
import { type RunQuery, type Sale, type SmallCase, smallSql } from "./query.ts";

const fileAsTable = (file: string): string => `'${file.replaceAll("'", "''")}'`;

export async function openSpillway({ way, file, objects }: SmallCase): Promise<RunQuery> {
  const { Engine, col, desc, sum } = await import("spillway");
  const engine = new Engine();
  if (way === "sql") return () => engine.sql(smallSql(fileAsTable(file))).toArray();
  return () =>
    (way === "objects" ? engine.from(objects) : engine.read<Sale>(file))
      .filter(col("price").gt(10))
      .groupBy("region")
      .aggregate({ total: sum("price") })
      .sort(desc("total"), "region")
      .toArray();
}

/** DuckDB cannot query an array. The objects go into a table, as one chunk. */
export async function loadSales(connection: DuckDBConnection, objects: Sale[]): Promise<void> {
  const { DOUBLE, DuckDBDataChunk, VARCHAR } = await import("@duckdb/node-api");
  await connection.run("create or replace table sales (id double, region varchar, price double)");
  const appender = await connection.createAppender("sales");
  const chunk = DuckDBDataChunk.create([DOUBLE, VARCHAR, DOUBLE]);
  chunk.setRows(objects.map(({ id, region, price }) => [id, region, price]));
  appender.appendDataChunk(chunk);
  appender.closeSync();
}

export async function openDuckDb({ way, file, objects }: SmallCase): Promise<RunQuery> {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const connection = await (await DuckDBInstance.create(":memory:")).connect();
  return async () => {
    if (way === "objects") await loadSales(connection, objects);
    const result = await connection.runAndReadAll(smallSql(way === "objects" ? "sales" : fileAsTable(file)));
    return result.getRowObjects();
  };
}
