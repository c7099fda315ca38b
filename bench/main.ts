import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { version } from "@duckdb/node-api";
import { ENGINES, type Measurement, type Plan } from "./case.ts";
import { drawChart } from "./chart.ts";
import type { Result } from "./figures.ts";
import { type Choices, measure, planOf } from "./measure.ts";
import { report, TITLES, targetsReport, timeCell } from "./report.ts";
import { GROUPS, SUITES } from "./suites.ts";
import { oneOf, parseBytes, positiveInteger, positiveNumber, runCommand, UsageError } from "./support.ts";

const COMPRESSIONS = ["auto", "none", "lz4", "zstd"] as const;
const USAGE = `Usage: npm run bench -- SUITE... [options]

${[
  ...Object.entries(GROUPS).map(([name, suites]) => [name, suites.join(", ")]),
  ...Object.entries(SUITES).map(([name, { about, limit, verify }]) => [
    name,
    `${about}, ${verify ? "verified " : ""}under ${limit}`,
  ]),
]
  .map(([name, about]) => `  ${name.padEnd(18)}${about}`)
  .join("\n")}

  --limit A,B       memory limits of both engines, in place of the suite's
  --threads A,B     threads of both engines (default 2)
  --queries A,B     some of the suite's cases
  --runs N          runs of each case, whose median counts (for most suites 3)
  --scale N         the size of the generated data; 1 is six million line items
  --warm, --fresh   time by this clock, in place of the suite's
  --verify          run once, and compare Spillway's answers with DuckDB's
  --only ENGINE     spillway or duckdb
  --timeout S       seconds after which a process counts as not finished (for most suites 60)
  --compression C   Spillway's spill.compression: ${COMPRESSIONS.join(", ")}
  --folder PATH     Parquet files in place of the generated tables: lineitem.parquet and so on
  --sql PATH        TPC-H's or TPC-DS's queries, in a numbered .sql file each
  --save FILE       add the results to a JSON file, in place of the same suites' earlier ones
  --load FILE       report the suites from such a file, and run nothing
  --chart FILE      draw the results as SVG

Generated data is kept in data/, or in the folder that SPILLWAY_DATA names.
It fails if Spillway does not finish a case or is wrong, but not if it misses a target.`;

const [TEXT, FLAG] = [{ type: "string" }, { type: "boolean" }] as const;
const OPTIONS = {
  ...{ limit: TEXT, threads: TEXT, queries: TEXT, runs: TEXT, scale: TEXT, only: TEXT, timeout: TEXT },
  ...{ compression: TEXT, folder: TEXT, sql: TEXT, save: TEXT, load: TEXT, chart: TEXT },
  ...{ warm: FLAG, fresh: FLAG, verify: FLAG },
};

function describeMachine(): string {
  const hardware = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, ${process.platform} ${process.arch}; Node ${process.version}, DuckDB ${version()}.`;
}

/** Progress and errors go to stderr, which leaves stdout as Markdown. */
async function runSuite(plan: Plan, names: string[] | undefined): Promise<Result> {
  const all = SUITES[plan.suite].cases(plan);
  const known = all.map(({ name }) => name);
  const cases = names?.map((name) => all[known.indexOf(oneOf("--queries", name, known))]) ?? all;
  if (plan.verify && cases.some(({ steps }) => !steps))
    throw new UsageError(`${plan.suite} has no answers to verify.`);
  if (plan.engines.includes("duckdb") && cases.some(({ steps, duckdb }) => !steps && !duckdb))
    throw new UsageError(`DuckDB has no part in ${plan.suite}.`);
  const measurements: Measurement[] = [];
  for (const subject of cases) {
    const measurement = await measure(subject, plan);
    const times = plan.engines.map(
      (engine) => `${TITLES[engine]} ${timeCell(measurement[engine], plan.clocks[0], plan.threads)}`,
    );
    console.error(`${plan.suite}, ${subject.name}: ${times.join(", ")}`);
    // That DuckDB ran out of memory or time needs no explaining.
    const theirs = measurement.duckdb.filter(({ status }) => status === "failed");
    for (const outcome of [...measurement.base, ...measurement.spillway, ...theirs])
      if (outcome.status !== "finished") console.error(outcome.message);
    measurements.push(measurement);
  }
  const usual = planOf(plan.suite);
  const settings = ["limitBytes", "threads", "scale", "compression", "tables", "sql"] as const;
  const isStandard = !names && settings.every((name) => plan[name] === usual[name]);
  return { plan, machine: describeMachine(), isStandard, measurements };
}

function savedIn(path: string): Result[] {
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : [];
}

await runCommand(USAGE, async () => {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  const read = <Value>(
    name: "runs" | "scale" | "timeout" | "only" | "compression",
    parse: (name: string, text: string) => Value,
  ) => (values[name] === undefined ? undefined : parse(`--${name}`, values[name]));
  const choices: Choices = {
    runs: read("runs", positiveInteger),
    scale: read("scale", positiveNumber),
    seconds: read("timeout", positiveInteger),
    only: read("only", (name, text) => oneOf(name, text, ENGINES)),
    compression: read("compression", (name, text) => oneOf(name, text, COMPRESSIONS)),
    clock: values.warm === values.fresh ? undefined : values.warm ? "warm" : "fresh",
    verify: values.verify,
    tables: values.folder,
    sql: values.sql,
  };
  const limits = values.limit?.split(",").map(parseBytes) ?? [undefined];
  const threadCounts = values.threads
    ?.split(",")
    .map((text) => (text === "0" ? 0 : positiveInteger("--threads", text))) ?? [undefined];
  if (positionals.length === 0) throw new UsageError("Name a suite.");
  const suites = positionals.flatMap(
    (name) => GROUPS[oneOf("A suite", name, Object.keys({ ...GROUPS, ...SUITES }))] ?? name,
  );

  const results: Result[] = [];
  const keep = (result: Result): void => {
    results.push(result);
    console.log(`\n${report(result)}`);
  };
  for (const suite of suites) {
    if (values.load !== undefined) {
      const saved = savedIn(values.load).filter(({ plan }) => plan.suite === suite);
      if (saved.length === 0) throw new UsageError(`${values.load} has no results of ${suite}.`);
      saved.forEach(keep);
      continue;
    }
    for (const limitBytes of limits)
      for (const threads of threadCounts)
        keep(await runSuite(planOf(suite, { ...choices, limitBytes, threads }), values.queries?.split(",")));
    if (values.save === undefined) continue;
    const others = savedIn(values.save).filter(({ plan }) => plan.suite !== suite);
    writeFileSync(
      values.save,
      JSON.stringify([...others, ...results.filter(({ plan }) => plan.suite === suite)]),
    );
  }
  if (results.length > 1 && choices.only !== "duckdb") console.log(targetsReport(results));
  if (values.chart !== undefined) writeFileSync(values.chart, drawChart(results));
  const outcomes = results.flatMap(({ measurements }) =>
    measurements.flatMap(({ spillway, base }) => [...spillway, ...base]),
  );
  return outcomes.every(({ status }) => status === "finished");
});
