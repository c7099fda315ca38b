import { existsSync, mkdirSync, renameSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { sqlString, withDuckDb } from "../support/duckdb.ts";
import { withTemporaryFolder } from "../support/temporary-folder.ts";
import type { Table } from "./table.ts";
import { writeParquet } from "./write-parquet.ts";

export const SEED = 1;

export function dataFolder(): string {
  // The repository's root is two folders up both from this file and from its bundles in build/bench/.
  return resolve(process.env.SPILLWAY_DATA || fileURLToPath(new URL("../../data", import.meta.url)));
}

export async function unlessThere(
  path: string,
  generate: (staged: string) => Promise<unknown>,
): Promise<string> {
  if (existsSync(path)) return path;
  console.error(`Generating ${path}`);
  mkdirSync(dirname(path), { recursive: true });
  // Renamed into place once whole, so that an interrupted run leaves nothing to be mistaken for data.
  await withTemporaryFolder(async (staging) => {
    const staged = join(staging, basename(path));
    await generate(staged);
    renameSync(staged, path);
  }, dirname(path));
  return path;
}

/** The path of a table's Parquet file, which is generated unless it is there already. */
export function tableFile(table: Table, scale: number, folder: string = dataFolder()): Promise<string> {
  const path = join(folder, `${table.name}-sf${scale}.parquet`);
  return unlessThere(path, (staged) => writeParquet(table, { scale, seed: SEED }, staged));
}

/** The same rows, `times` over, as DuckDB writes them to a file with this extension. A `.json` file is one array. */
export function textFile(
  parquet: string,
  extension: ".csv" | ".ndjson" | ".json",
  times = 1,
): Promise<string> {
  const path = parquet.replace(/\.parquet$/, `${times > 1 ? `-x${times}` : ""}${extension}`);
  const files = Array<string>(times).fill(sqlString(parquet));
  return unlessThere(path, (staged) =>
    withDuckDb((connection) =>
      connection.run(
        `COPY (FROM read_parquet([${files}])) TO ${sqlString(staged)}${extension === ".json" ? " (ARRAY)" : ""}`,
      ),
    ),
  );
}

/** The same rows in an order that depends only on the seed. */
export function shuffledFile(parquet: string): Promise<string> {
  const rows = `FROM read_parquet(${sqlString(parquet)}) ORDER BY md5_number('${SEED}/' || file_row_number)`;
  return unlessThere(parquet.replace(/\.parquet$/, "-shuffled.parquet"), (staged) =>
    withDuckDb((connection) => connection.run(`COPY (${rows}) TO ${sqlString(staged)}`)),
  );
}
