import { expect, it } from "vitest";
import { SortedReader } from "../../bench/queries/sorted-reader.ts";
import { MIB } from "../../bench/support/units.ts";
import { drawChart, panelsOf } from "../../bench/sweep/chart.ts";
import { sweepReport } from "../../bench/sweep/report.ts";
import { measureSweep, unwantedSpills } from "../../bench/sweep/sweep.ts";
import { findWorkload } from "../../bench/workloads.ts";

const PLAN = {
  engines: ["spillway", "duckdb"],
  runs: 2,
  file: "lineitem.parquet",
  threads: 2,
  compression: "auto",
};

/** Under 32 MiB Spillway spills and takes twice as long, and DuckDB fails sort10 and needs one thread for thin1. */
function outcomeOf(engine, { name }, { limitBytes, threads }) {
  const isTight = limitBytes === 32 * MIB;
  if (engine === "duckdb" && isTight && (name === "sort10" || threads > 1))
    return { status: "out of memory", message: "no room" };
  const ours = (name === "thin1" ? 1200 : 200) * (isTight ? 2 : 1);
  return {
    status: "finished",
    rows: 10,
    threads,
    elapsedMs: engine === "duckdb" ? 800 : ours,
    spilledBytes: isTight ? MIB : 0,
    peakRssBytes: limitBytes + (isTight && name === "sort10" ? 95 : 80) * MIB,
  };
}

async function sweepOf(outcome = outcomeOf) {
  const request = {
    workloads: ["sort10", "thin1"].map(findWorkload),
    limits: [32 * MIB, 200 * MIB],
    plan: PLAN,
  };
  // Reports are made of saved measurements too.
  return JSON.parse(JSON.stringify(await measureSweep(request, async (...trial) => outcome(...trial))));
}

const linesOf = (sweep) => sweepReport(sweep, false).replaceAll(/ +/g, " ").split("\n");

it("gives each figure beside its target, and marks failures", async () => {
  const sweep = await sweepOf();
  expect(linesOf(sweep)).toEqual(
    expect.arrayContaining([
      "| finished under 32 MiB | 2 | 1 | 2: met |",
      "| highest peak RSS above 32 MiB | 95 MiB | 80 MiB | 90 MiB: missed |",
      "| highest peak RSS above 200 MiB | 80 MiB | 80 MiB | 90 MiB: met |",
      "| time under 32 MiB, geometric mean of the 1 that both finish | 3.00 | 1 | - |",
      "| time under 200 MiB, geometric mean of the 2 that both finish | 0.61 | 1 | 0.6: missed |",
      "| time under 200 MiB, worst (thin1) | 1.50 | 1 | 1.5: met |",
      "| sort10 under 32 MiB, over its own time with no spill | 2.00 | out of memory | 1.5: missed |",
      "| sort10 | 0.40 s | ✗ | 0.20 s | 0.25 |",
      "| thin1 | 2.40 s | † 3.00 | 1.20 s | 1.50 |",
    ]),
  );
  expect(unwantedSpills(sweep)).toEqual([]);
});

it("fails if the run that stands for no spill has spilled", async () => {
  const sweep = await sweepOf((...trial) => ({ ...outcomeOf(...trial), spilledBytes: 1 }));
  expect(unwantedSpills(sweep)).toEqual([expect.stringContaining("sort10: Spillway spilled")]);
  expect(linesOf(sweep)).toContain(
    "| sort10 under 32 MiB, over its own time with no spill | - | out of memory | 1.5: missed |",
  );
});

it("draws failures, the worst ratio and the count that finished", async () => {
  const sweep = await sweepOf();
  const values = ({ title, series }) => [
    title,
    ...series.map(({ points }) => points.map(({ value }) => value)),
  ];
  expect(panelsOf(sweep).map(values)).toEqual([
    ["sort10", [undefined, 0.8], [0.4, 0.2]],
    ["thin1: Spillway's worst ratio", [0.8, 0.8], [2.4, 1.2]],
    ["Workloads finished", [1, 2], [2, 2]],
  ]);
  const chart = drawChart(sweep);
  // One of each is in the legend.
  expect([/"duckdb line"/g, /"duckdb hollow"/g].map((mark) => chart.match(mark).length)).toEqual([2, 2]);
  expect(chart).not.toMatch(/NaN|undefined|Infinity/);
});

it("refuses streamed objects that are out of order", () => {
  const reader = new SortedReader(findWorkload("sort2"));
  for (const key of [1n, 1n, 10n]) reader.take({ l_orderkey: key });
  expect(() => reader.take({ l_orderkey: 2n })).toThrow("Row 3 is out of order");
});
