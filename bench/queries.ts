import { join } from "node:path";
import { parseArgs } from "node:util";
import { tableFile } from "./data/table-file.ts";
import { findTable } from "./data/tables.ts";
import { measureAll } from "./measure/measure-all.ts";
import type { Plan } from "./measure/measure-workload.ts";
import { readSettings, SETTING_OPTIONS, SETTINGS_USAGE } from "./measure/options.ts";
import {
  existingFile,
  existingFolder,
  oneOf,
  positiveNumber,
  runCommand,
  UsageError,
} from "./support/command.ts";
import { formatMib } from "./support/units.ts";
import { BUILDERS } from "./tpch/builders.ts";
import { TPCH_QUERIES, tpchQueriesIn, WIDE_JOIN } from "./tpch/queries.ts";
import { type TpchRun, withFiles } from "./tpch/run.ts";
import { verifyTpch } from "./tpch/verify.ts";

const LIMITS = "64MiB,200MiB";
const TARGET_RATIO = 2;
const NAMES = [...TPCH_QUERIES, WIDE_JOIN].map((query) => query.name);

const BUILT = Object.keys(BUILDERS);

const USAGE = `Usage: npm run bench:queries -- [options]

Runs TPC-H queries with Spillway and with DuckDB, each run in a fresh process.

  --scale N         the size of the generated data; 1 is six million line items (default 1)
  --folder PATH     tables of your own, instead: lineitem.parquet, orders.parquet and so on
  --sql PATH        the queries in a wording of your own: q01.sql to q22.sql
  --queries A,B     some of ${NAMES.join(", ")}
                    (default all but join)
  --builder         Spillway uses its builder, not SQL; for ${BUILT.join(", ")}, which are then the default
  --verify          compare every value with DuckDB's, in place of timing
${SETTINGS_USAGE.replace(/the memory limit .*/, `the memory limit of both engines, or several (default ${LIMITS})`)}`;

const OPTIONS = {
  ...SETTING_OPTIONS,
  limit: { type: "string", default: LIMITS },
  scale: { type: "string" },
  folder: { type: "string" },
  sql: { type: "string" },
  queries: { type: "string" },
  builder: { type: "boolean", default: false },
  verify: { type: "boolean", default: false },
} as const;

function fileFinder(
  folder: string | undefined,
  scale: string | undefined,
): (table: string) => Promise<string> {
  if (folder === undefined)
    return (table) => tableFile(findTable(table), positiveNumber("--scale", scale ?? "1"));
  if (scale !== undefined) throw new UsageError("Give --folder or --scale, not both.");
  return async (table) => existingFile(join(existingFolder(folder), `${table}.parquet`));
}

async function verifyAll(
  runs: TpchRun[],
  { limitBytes, threads, compression }: Omit<Plan, "file">,
): Promise<boolean> {
  let allMatch = true;
  for (const run of runs) {
    const { difference, stats } = await verifyTpch(run, {
      memoryLimit: limitBytes,
      threads,
      spill: { compression },
    });
    const verdict = difference ? `differs from DuckDB: ${difference}` : "every value matches DuckDB's";
    const spilled = stats?.spilledBytes ? `, after spilling ${formatMib(stats.spilledBytes)}` : "";
    console.log(`${run.name} under ${formatMib(limitBytes)}: ${verdict}${spilled}.`);
    allMatch &&= difference === undefined;
  }
  return allMatch;
}

await runCommand(USAGE, async () => {
  const { values } = parseArgs({ options: OPTIONS });
  const plans = values.limit.split(",").map((limit) => readSettings({ ...values, limit: limit.trim() }));
  const usual = values.builder ? BUILT : TPCH_QUERIES.map(({ name }) => name);
  const names = values.queries
    ?.split(",")
    .map((name) => oneOf("--queries", name.trim(), values.builder ? BUILT : NAMES));
  const all = [...(values.sql ? tpchQueriesIn(existingFolder(values.sql)) : TPCH_QUERIES), WIDE_JOIN];
  const queries = (names ?? usual).map((name) => all[NAMES.indexOf(name)]);
  const fileOf = fileFinder(values.folder, values.scale);
  const runs: TpchRun[] = [];
  for (const query of queries)
    runs.push({ ...(await withFiles(query, fileOf)), usesBuilder: values.builder });
  const file = await fileOf("lineitem");
  const passes: boolean[] = [];
  for (const plan of plans)
    passes.push(
      await (values.verify
        ? verifyAll(runs, plan)
        : measureAll(runs, { ...plan, file, targetRatio: TARGET_RATIO })),
    );
  return passes.every(Boolean);
});
