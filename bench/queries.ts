import { join } from "node:path";
import { parseArgs } from "node:util";
import { tableFile } from "./data/table-file.ts";
import { findTable } from "./data/tables.ts";
import { measureAll, reportProblems } from "./measure/measure-all.ts";
import type { Plan, Targets } from "./measure/measure-workload.ts";
import { readSettings, SETTING_OPTIONS, SETTINGS_USAGE } from "./measure/options.ts";
import { totalOf } from "./report/summarize.ts";
import { againstTarget } from "./report/verdicts.ts";
import { SUITES, type Suite, suiteFile } from "./suites.ts";
import {
  existingFile,
  existingFolder,
  oneOf,
  positiveNumber,
  runCommand,
  UsageError,
} from "./support/command.ts";
import { formatMib, parseBytes } from "./support/units.ts";
import { tpcdsQueriesIn } from "./tpcds/queries.ts";
import { verifyTpcds } from "./tpcds/verify.ts";
import { BUILDERS } from "./tpch/builders.ts";
import { TPCH_QUERIES, type TpchQuery, tpchQueriesIn, WIDE_JOIN } from "./tpch/queries.ts";
import { type TpchRun, withFiles } from "./tpch/run.ts";
import { verifyTpch } from "./tpch/verify.ts";

const LIMITS = "64MiB,200MiB";
const TPCH_TARGETS: Record<"fresh" | "warm", Targets> = {
  fresh: { meanRatio: 1.15 },
  warm: { meanRatio: 1.1, worstRatio: 2, callerPercent: 5 },
};
/** The most CPU time that more threads should take, over that of the first number of them. */
const MOST_CPU_GROWTH = 1.3;
const SUITE_NAMES = Object.keys(SUITES) as (keyof typeof SUITES)[];
const NAMES = [...TPCH_QUERIES, WIDE_JOIN].map((query) => query.name);

const BUILT = Object.keys(BUILDERS);

const USAGE = `Usage: npm run bench:queries -- [options]

Runs TPC-H queries with Spillway and with DuckDB, each run in a fresh process, timed from the import to the last row.

  --warm            one process for each query: a run to warm up, and then the timed ones
  --suite NAME      other queries, which are always warm:
                      keys    10M rows grouped by 100 to 10M keys, and joined to 100,000 and 10M rows
                      windows ranks, lags and frames of 1 to 1M rows, in many partitions, three and one
                      functions twelve calls of all families on 2M rows of logs, under 64MiB
                      pivot   84 conditional sums by 10,000 groups
                      labels  a sort of 1M rows that share 1,000 labels of 256 bytes, under 16MiB
                      ranges  a range, an overlap and an as-of join of 3M rows a side, under 16MiB
                      files   5,000 Parquet files of 7 rows
  --scale N         the size of the generated data; 1 is six million line items (default 1)
  --folder PATH     tables of your own, instead: lineitem.parquet, orders.parquet and so on
  --sql PATH        the queries in a wording of your own: q01.sql to q22.sql
  --tpcds           TPC-DS instead: every .sql file of --sql, on the Parquet files of --folder
  --queries A,B     some of ${NAMES.join(", ")}
                    (default all but join), or of the suite's
  --builder         Spillway uses its builder, not SQL; for ${BUILT.join(", ")}, which are then the default
  --verify          compare every value with DuckDB's, in place of timing
${SETTINGS_USAGE.replace(/the memory limit .*/, `the memory limit of both engines, or several (default ${LIMITS}, or the suite's)`).replace("of both engines (default 2)", "of both engines, or several, whose CPU times are compared (default 2)")}`;

const OPTIONS = {
  ...SETTING_OPTIONS,
  limit: { type: "string" },
  warm: { type: "boolean", default: false },
  suite: { type: "string" },
  scale: { type: "string" },
  folder: { type: "string" },
  sql: { type: "string" },
  queries: { type: "string" },
  tpcds: { type: "boolean", default: false },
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

function tpcQueries(isTpcds: boolean, sql: string | undefined, folder: string | undefined): TpchQuery[] {
  if (!isTpcds) return [...(sql ? tpchQueriesIn(existingFolder(sql)) : TPCH_QUERIES), WIDE_JOIN];
  if (sql && folder) return tpcdsQueriesIn(existingFolder(sql), existingFolder(folder));
  throw new UsageError("--tpcds needs its tables in --folder, and its queries in --sql.");
}

async function verifyAll(
  verify: typeof verifyTpch,
  runs: TpchRun[],
  { limitBytes, threads, compression }: Omit<Plan, "file">,
): Promise<boolean> {
  let allMatch = true;
  for (const run of runs) {
    const { difference, stats } = await verify(run, {
      memoryLimit: limitBytes,
      threads,
      spill: { compression },
    });
    const verdict = difference
      ? `differs from DuckDB: ${difference}`
      : `every value matches DuckDB's (rows: ${stats?.rows})`;
    const spilled = stats?.spilledBytes ? `, after spilling ${formatMib(stats.spilledBytes)}` : "";
    console.log(`${run.name} under ${formatMib(limitBytes)}, threads ${threads}: ${verdict}${spilled}.`);
    allMatch &&= difference === undefined;
  }
  return allMatch;
}

/** @param plans differ only in their threads */
async function timeAll(runs: TpchRun[], plans: Plan[]): Promise<boolean> {
  let passed = true;
  const cpuMs: number[] = [];
  for (const plan of plans) {
    const measurements = await measureAll(runs, plan);
    passed = reportProblems(measurements) && passed;
    cpuMs.push(totalOf(measurements, "spillway", "cpuMs"));
    if (plan === plans[0] || cpuMs[0] === 0) continue;
    const growth = cpuMs[cpuMs.length - 1] / cpuMs[0];
    const figure = `Spillway's CPU time with ${plan.threads} threads over that with ${plans[0].threads}`;
    console.log(`\n${figure}: ${growth.toFixed(2)}${againstTarget(growth, MOST_CPU_GROWTH)}.`);
  }
  return passed;
}

const items = (list: string): string[] => list.split(",").map((item) => item.trim());

await runCommand(USAGE, async () => {
  const { values } = parseArgs({ options: OPTIONS });
  const { builder, folder, scale, sql, tpcds } = values;
  const suite: Suite | undefined =
    values.suite === undefined ? undefined : SUITES[oneOf("--suite", values.suite, SUITE_NAMES)];
  if (suite && (builder || folder || sql))
    throw new UsageError("--builder, --folder and --sql are for TPC-H, not for a suite.");
  if (tpcds && (suite || builder)) throw new UsageError("--suite and --builder are not for TPC-DS.");
  const settings = items(values.limit ?? suite?.limit ?? LIMITS).map((limit) =>
    items(values.threads).map((threads) => readSettings({ ...values, limit, threads })),
  );

  const all = suite?.queries ?? tpcQueries(tpcds, sql, folder);
  const known = all.map(({ name }) => name);
  const usual = builder ? BUILT : known.filter((name) => name !== WIDE_JOIN.name);
  const names = values.queries ? items(values.queries) : usual;
  const queries = names.map((name) => all[known.indexOf(oneOf("--queries", name, builder ? BUILT : known))]);
  const fileOf = suite
    ? (table: string) => suiteFile(table, positiveNumber("--scale", scale ?? "1"))
    : fileFinder(folder, scale);
  const runs: TpchRun[] = [];
  for (const query of queries) runs.push({ ...(await withFiles(query, fileOf)), usesBuilder: builder });

  const file = await fileOf(suite ? queries[0].tables[0] : tpcds ? "store_sales" : "lineitem");
  const isWarm = values.warm || suite !== undefined;
  const { limit, targets } = suite ?? { limit: "200MiB", targets: TPCH_TARGETS[isWarm ? "warm" : "fresh"] };
  const toPlan = (setting: Omit<Plan, "file">): Plan => ({
    ...setting,
    ...(isWarm ? { runs: 1, warmRuns: setting.runs } : { timesImport: true }),
    file,
    targets: setting.limitBytes === parseBytes(limit) && !tpcds ? targets : {},
  });
  const passes: boolean[] = [];
  const verify = tpcds ? verifyTpcds : verifyTpch;
  if (values.verify)
    for (const setting of settings.flat()) passes.push(await verifyAll(verify, runs, setting));
  else for (const underLimit of settings) passes.push(await timeAll(runs, underLimit.map(toPlan)));
  return passes.every(Boolean);
});
