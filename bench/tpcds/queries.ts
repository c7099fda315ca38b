import { readdirSync, readFileSync } from "node:fs";
import { join, parse } from "node:path";
import { UsageError } from "../support/command.ts";
import type { TpchQuery } from "../tpch/queries.ts";

function stemsIn(folder: string, extension: string): string[] {
  const stems = readdirSync(folder).flatMap((file) => (file.endsWith(extension) ? parse(file).name : []));
  if (stems.length === 0) throw new UsageError(`There is no ${extension} file in ${folder}.`);
  return stems.sort();
}

/** Each .sql file of one folder, with the Parquet files of another that it names. 01.sql and q01.sql are both q1. */
export function tpcdsQueriesIn(folder: string, tableFolder: string): TpchQuery[] {
  const tables = stemsIn(tableFolder, ".parquet");
  return stemsIn(folder, ".sql").map((stem) => {
    const sql = readFileSync(join(folder, `${stem}.sql`), "utf8").replace(/;\s*$/, "");
    const words = new Set(sql.toLowerCase().split(/\W+/));
    const name = stem.replace(/^q?0*(?=\d)/, "q");
    return { name, tables: tables.filter((table) => words.has(table)), sql, ordered: false };
  });
}
