import { join } from "node:path";
import { LINEITEM } from "../data/lineitem.ts";
import { ORDERS } from "../data/orders.ts";
import { tableFile } from "../data/table-file.ts";
import { sqlString, withDuckDb } from "../support/duckdb.ts";
import type { Probe } from "./probe.ts";

const TEXT_ROWS = 1_000_000;

/** Has DuckDB write the text files into the folder. */
export async function prepareInputs(scale: number, folder: string): Promise<Pick<Probe, "files" | "rows">> {
  const rows = Math.ceil(TEXT_ROWS * scale);
  const files = {
    lineitem: await tableFile(LINEITEM, scale),
    orders: await tableFile(ORDERS, scale),
    csv: join(folder, "lineitem.csv"),
    ndjson: join(folder, "lineitem.ndjson"),
  };
  for (const path of [files.csv, files.ndjson]) {
    const sql = `copy (from ${sqlString(files.lineitem)} limit ${rows}) to ${sqlString(path)}`;
    await withDuckDb((connection) => connection.run(sql));
  }
  return { files, rows };
}
