import { join } from "node:path";
import { isDeepStrictEqual, parseArgs } from "node:util";
import type { EngineName } from "./measure/trial.ts";
import { describeMachine } from "./report/setting.ts";
import { median } from "./report/statistics.ts";
import { Verdicts } from "./report/verdicts.ts";
import { loadSales } from "./small/engines.ts";
import { SMALL_ROWS, type SmallCase, sales, WAYS } from "./small/query.ts";
import { type SmallFigures, TIMED_QUERIES, WARM_UP_QUERIES } from "./small/trial.ts";
import { askChild } from "./support/child.ts";
import { positiveInteger, runCommand } from "./support/command.ts";
import { sqlString, withDuckDb } from "./support/duckdb.ts";
import { markdownTable } from "./support/markdown.ts";
import { withTemporaryFolder } from "./support/temporary-folder.ts";
import { formatCount } from "./support/units.ts";

const USAGE = `Usage: node build/bench/small.js [--runs 9]

Filters, groups and sorts ${formatCount(SMALL_ROWS)} rows with Spillway and with DuckDB, cold and warm.
Each run is a fresh process. It fails if the engines' results differ.`;

const FIGURES = [
  { name: "coldMs", digits: 0, target: 100 },
  { name: "warmMs", digits: 2, target: 2 },
] as const;

const HEADER = ["query", "Spillway cold", "DuckDB cold", "target", "Spillway warm", "DuckDB warm", "target"];

function writeSales(file: string): Promise<void> {
  return withDuckDb(async (connection) => {
    await loadSales(connection, sales());
    await connection.run(`COPY sales TO ${sqlString(file)}`);
  });
}

async function measure(way: SmallCase["way"], file: string, runs: number): Promise<string[]> {
  const trials: Record<EngineName, SmallFigures[]> = { spillway: [], duckdb: [] };
  for (let run = 0; run < runs; run++) {
    for (const [engine, figures] of Object.entries(trials))
      figures.push(await askChild<SmallFigures>("trial-small", { engine, way, file }));
    if (!isDeepStrictEqual(trials.spillway[run].rows, trials.duckdb[run].rows))
      throw new Error(`The engines' results differ ${WAYS[way]}.`);
  }
  const cells = FIGURES.flatMap(({ name, digits, target }) => {
    const [ours, theirs] = Object.values(trials).map((figures) => median(figures.map((run) => run[name])));
    const times = [ours, theirs].map((time) => `${time.toFixed(digits)} ms`);
    return [...times, new Verdicts().on(`${target} ms`, ours <= target)];
  });
  return [WAYS[way], ...cells];
}

await runCommand(USAGE, async () => {
  const { values } = parseArgs({ options: { runs: { type: "string", default: "9" } } });
  const runs = positiveInteger("--runs", values.runs);
  const lines: string[][] = [];
  await withTemporaryFolder(async (folder) => {
    const file = join(folder, "sales.parquet");
    await writeSales(file);
    for (const way of ["objects", "parquet", "sql"] as const) lines.push(await measure(way, file, runs));
  });
  console.log(`${markdownTable(HEADER, lines)}\n`);
  console.log(
    `Runs: ${runs} (median). Warm is the median of ${TIMED_QUERIES} queries after ${WARM_UP_QUERIES}.`,
  );
  console.log(describeMachine());
  return true;
});
