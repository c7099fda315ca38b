import { join } from "node:path";
import { Engine, type QueryStats } from "spillway";
import { startClocks, timeQuery } from "./measure/timing.ts";
import type { QueryFigures, Trial } from "./measure/trial.ts";
import type { Sort } from "./queries/query.ts";
import { SortedReader } from "./queries/sorted-reader.ts";
import { toSpillway } from "./queries/to-spillway.ts";
import { stressSpillway } from "./stress/with-spillway.ts";
import { tpchToSpillway } from "./tpch/to-spillway.ts";

type Figures = Pick<QueryStats, "rows" | "spilledBytes">;

async function streamObjects(engine: Engine, sort: Sort, file: string): Promise<Figures> {
  const reader = new SortedReader(sort);
  const rows = toSpillway(sort, file, engine).rows();
  for await (const row of rows) reader.take(row);
  if (!rows.stats) throw new Error("The rows ended without their figures.");
  return { rows: reader.rows, spilledBytes: rows.stats.spilledBytes };
}

/** Gives what runs the query. */
function prepare(engine: Engine, { query, file, spillFolder, toObjects }: Trial): () => Promise<Figures> {
  if (query.kind === "sort" && toObjects) return () => streamObjects(engine, query, file);
  if (query.kind === "stress") return () => stressSpillway(engine, query);
  if (query.kind === "tpch") {
    const build = tpchToSpillway(query, engine);
    return () => build().analyze();
  }
  if (query.kind !== "copy") return () => toSpillway(query, file, engine).analyze();
  const rows = query.sortBy ? engine.read(file).sort(query.sortBy) : engine.read(file);
  return () => (query.writeAs ? rows.write(join(spillFolder, `copy${query.writeAs}`)) : rows.analyze());
}

export async function runTrial(trial: Trial): Promise<QueryFigures> {
  const readClocks = startClocks();
  await using engine = new Engine({
    memoryLimit: trial.limitBytes,
    threads: trial.threads,
    spill: { directory: trial.spillFolder, compression: trial.compression },
  });
  const run = prepare(engine, trial);
  return await timeQuery(trial, readClocks(), run);
}

export function isOutOfMemory(error: Error): boolean {
  return "code" in error && error.code === "MEMORY_LIMIT";
}
