import { join } from "node:path";
import { LINEITEM } from "../data/lineitem.ts";
import { ORDERS } from "../data/orders.ts";
import { tableFile } from "../data/table-file.ts";
import { describeMachine } from "../report/setting.ts";
import { median } from "../report/statistics.ts";
import { Verdicts } from "../report/verdicts.ts";
import { findCases } from "../stress/cases.ts";
import type { PartSettings } from "../stress/part.ts";
import { askChild } from "../support/child.ts";
import { markdownTable } from "../support/markdown.ts";
import { withTemporaryFolder } from "../support/temporary-folder.ts";
import { formatCount, formatMib, formatSeconds, MIB } from "../support/units.ts";
import { findWorkload } from "../workloads.ts";
import { faultsIn } from "./check.ts";
import type { ScaleFigures, ScaleQuery, ScaleTrial, Tables } from "./trial.ts";

const GROWTH = { data: 10, mostTime: 13, mostRss: 1.1 };
const HIGH = { name: "high-addresses", limitBytes: 4096 * MIB, leastPeakBytes: 2048 * MIB };
const QUERIES: ScaleQuery[] = [
  ...["sort7", "sort10", "wide13"].map(findWorkload),
  { kind: "join", name: "join" },
];

type Setting = Omit<ScaleTrial, "spillFolder">;

function run(setting: Setting): Promise<ScaleFigures> {
  return withTemporaryFolder((spillFolder) => askChild("trial-scale", { ...setting, spillFolder }));
}

/** Has the result written, and gives the figures of that run with what is wrong. */
function runChecked(setting: Setting, verdicts: Verdicts): Promise<ScaleFigures & { verdict: string }> {
  return withTemporaryFolder(async (folder) => {
    const result = join(folder, "result.parquet");
    const figures = await run({ ...setting, result });
    const faults = await faultsIn(result, setting.query, setting.tables);
    for (const fault of faults) console.error(`${setting.query.name}: ${fault}`);
    return { ...figures, verdict: verdicts.on(`${formatCount(figures.rows)} rows`, faults.length === 0) };
  });
}

/** The sizes take turns, so that a slow spell of the machine falls on both. */
async function compare(sizes: Setting[], runs: number, verdicts: Verdicts): Promise<string[]> {
  const measured: ScaleFigures[][] = sizes.map(() => []);
  for (let turn = 0; turn < runs; turn++)
    for (const [size, setting] of sizes.entries()) measured[size].push(await run(setting));
  const [times, rss, spilled] = (["elapsedMs", "peakRssBytes", "spilledBytes"] as const).map((figure) =>
    measured.map((all) => median(all.map((figures) => figures[figure]))),
  );
  const ratio = ([small, large]: number[], most: number): string =>
    verdicts.on((large / small).toFixed(2), large / small <= most);
  return [
    times.map(formatSeconds).join(", "),
    ratio(times, GROWTH.mostTime),
    rss.map(formatMib).join(", "),
    ratio(rss, GROWTH.mostRss),
    spilled.map(formatMib).join(", "),
  ];
}

async function tablesAt(scale: number): Promise<Tables> {
  return { lineitem: await tableFile(LINEITEM, scale), orders: await tableFile(ORDERS, scale) };
}

/** Prints what ten times the data does to time and RSS. Gives whether every target was met. */
export async function reportScale({ words, scale, runs, ...settings }: PartSettings): Promise<boolean> {
  const chosen = new Set(findCases([...QUERIES, HIGH], words).map(({ name }) => name));
  const [small, large] = [await tablesAt(scale), await tablesAt(GROWTH.data * scale)];
  const verdicts = new Verdicts();
  const rows: string[][] = [];
  for (const query of QUERIES.filter(({ name }) => chosen.has(name))) {
    const sizes = [small, large].map((tables) => ({ ...settings, query, tables }));
    const row = [
      query.name,
      ...(await compare(sizes, runs, verdicts)),
      (await runChecked(sizes[1], verdicts)).verdict,
    ];
    console.error(row.join("; "));
    rows.push(row);
  }
  const header = [
    "workload",
    "times",
    `ratio, at most ${GROWTH.mostTime}`,
    "peak RSS",
    `ratio, at most ${GROWTH.mostRss}`,
    "spilled",
    "exact",
  ];
  if (rows.length > 0) console.log(`\n${markdownTable(header, rows)}`);

  if (chosen.has(HIGH.name)) {
    const setting = {
      ...settings,
      limitBytes: HIGH.limitBytes,
      query: findWorkload("sort10"),
      tables: large,
    };
    const { peakMemoryBytes, verdict } = await runChecked(setting, verdicts);
    const peak = verdicts.on(formatMib(peakMemoryBytes), peakMemoryBytes > HIGH.leastPeakBytes);
    const titles = [
      `under ${formatMib(HIGH.limitBytes)}`,
      `pool's peak, above ${formatMib(HIGH.leastPeakBytes)}`,
      "exact",
    ];
    console.log(`\n${markdownTable(titles, [[setting.query.name, peak, verdict]])}`);
  }
  const setting = `limit ${formatMib(settings.limitBytes)}; threads: ${settings.threads}; runs: ${runs} (the median)`;
  console.log(`\nScales ${scale} and ${GROWTH.data * scale}; ${setting}.\n${describeMachine()}`);
  return verdicts.allMet;
}
