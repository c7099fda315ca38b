import type { Engine, Query } from "spillway";
import { BUILDERS } from "./builders.ts";
import type { TpchRun } from "./run.ts";

/** Names the tables, as DuckDB's views do, and gives what builds the query anew. */
export function tpchToSpillway({ name, sql, files, usesBuilder }: TpchRun, engine: Engine): () => Query {
  const tables = Object.entries(files).map(([table, file]) => [table, engine.read(file)] as const);
  if (usesBuilder) return () => BUILDERS[name](Object.fromEntries(tables));
  for (const [table, query] of tables) engine.register(table, query);
  return () => engine.sql(sql);
}
