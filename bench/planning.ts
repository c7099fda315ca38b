import { parseArgs } from "node:util";
import { tableFile } from "./data/table-file.ts";
import { findTable } from "./data/tables.ts";
import { spawnTrial } from "./measure/spawn-trial.ts";
import { PLANNING_LIMIT_MIB, type PlanningCase, type PlanningFigures } from "./planning/cases.ts";
import { describeMachine } from "./report/setting.ts";
import { median } from "./report/statistics.ts";
import { Verdicts } from "./report/verdicts.ts";
import { askChild } from "./support/child.ts";
import { positiveInteger, runCommand } from "./support/command.ts";
import { markdownTable } from "./support/markdown.ts";
import { MIB } from "./support/units.ts";
import { TPCH_QUERIES } from "./tpch/queries.ts";
import { withFiles } from "./tpch/run.ts";

const USAGE = `Usage: node build/bench/planning.js [--runs 9]

Measures what planning costs, and what the optimizer makes of joins in their worst order. Each run is a
fresh process. It fails if a target is missed.`;

/** As docs/memory.md has it, for an engine without workers. */
const DOCUMENTED_RSS_MIB = PLANNING_LIMIT_MIB + 65;

type Measure = () => Promise<number>;

const figureOf =
  (name: PlanningCase, figure: keyof PlanningFigures): Measure =>
  async () =>
    (await askChild<PlanningFigures>("trial-planning", name))[figure];

function tpchTime(name: string, usesBuilder: boolean): Measure {
  const fileOf = (table: string): Promise<string> => tableFile(findTable(table), 1);
  const [query] = TPCH_QUERIES.filter((candidate) => candidate.name === name);
  return async () => {
    const run = { ...(await withFiles(query, fileOf)), usesBuilder };
    const settings = { file: run.files.lineitem, limitBytes: 200 * MIB, threads: 2 };
    const outcome = await spawnTrial("spillway", run, { ...settings, compression: "auto" });
    if (outcome.status !== "finished") throw new Error(outcome.message);
    return outcome.elapsedMs;
  };
}

interface Target {
  readonly what: string;
  readonly measures: readonly Measure[];
  /** Makes one figure of the measures' medians. */
  readonly combine?: (first: number, second: number) => number;
  readonly atMost: number;
}

const less = (first: number, second: number): number => first - second;
const over = (first: number, second: number): number => first / second;

const TARGETS: readonly Target[] = [
  {
    what: "a first `select 1`, ms more than the builder's",
    measures: [figureOf("one in SQL", "ms"), figureOf("one in the builder", "ms")],
    combine: less,
    atMost: 20,
  },
  {
    what: "the same, MiB more",
    measures: [figureOf("one in SQL", "peakRssMib"), figureOf("one in the builder", "peakRssMib")],
    combine: less,
    atMost: 3,
  },
  {
    what: "`VALUES` of 30,000 rows, MiB of RSS",
    measures: [figureOf("values", "peakRssMib")],
    atMost: DOCUMENTED_RSS_MIB,
  },
  {
    what: "`IN` with 100,000 literals, MiB of RSS",
    measures: [figureOf("in list", "peakRssMib")],
    atMost: DOCUMENTED_RSS_MIB,
  },
  {
    what: "1,000 `withColumns`, ms over those of 100",
    measures: [figureOf("1,000 columns", "ms"), figureOf("100 columns", "ms")],
    combine: over,
    atMost: 10,
  },
  {
    what: "2,000 chained `WITH` queries, longest delay in ms",
    measures: [figureOf("with chain", "delayMs")],
    atMost: 50,
  },
  ...(["Parquet", "CSV"] as const).flatMap((format) => [
    ...([`100,000 ${format} files`, `100,000 ${format} files in partitions`] as const).map((name) => ({
      what: `${name}, MiB of RSS`,
      measures: [figureOf(name, "peakRssMib")],
      atMost: DOCUMENTED_RSS_MIB,
    })),
    {
      what: `100,000 ${format} files, ms over those of 10,000`,
      measures: [figureOf(`100,000 ${format} files`, "ms"), figureOf(`10,000 ${format} files`, "ms")],
      combine: over,
      atMost: 12,
    },
  ]),
  ...["q5", "q9"].map((name) => ({
    what: `${name} in the builder, worst order, ms over its SQL's`,
    measures: [tpchTime(name, true), tpchTime(name, false)],
    combine: over,
    atMost: 1.2,
  })),
];

/** The measures take turns, so that a slow spell of the machine falls on each. */
async function mediansOf(measures: readonly Measure[], runs: number): Promise<number[]> {
  const figures = measures.map((): number[] => []);
  for (let run = 0; run < runs; run++)
    for (const [index, measure] of measures.entries()) figures[index].push(await measure());
  return figures.map(median);
}

await runCommand(USAGE, async () => {
  const { values } = parseArgs({ options: { runs: { type: "string", default: "9" } } });
  const runs = positiveInteger("--runs", values.runs);
  const verdicts = new Verdicts();
  const lines: string[][] = [];
  for (const { what, measures, combine, atMost } of TARGETS) {
    const medians = await mediansOf(measures, runs);
    const figure = combine ? combine(medians[0], medians[1]) : medians[0];
    const measured = medians.map((value) => value.toFixed(1)).join(", ");
    lines.push([what, measured, figure.toFixed(2), verdicts.on(`${atMost}`, figure <= atMost)]);
  }
  console.log(`${markdownTable(["what", "medians", "figure", "at most"], lines)}\n`);
  console.log(`Runs: ${runs}.\n${describeMachine()}`);
  return verdicts.allMet;
});
