import { describe, expect, it } from "vitest";
import { type Measurement, measureWorkload, type Plan } from "../../bench/measure/measure-workload.ts";
import { timeQuery } from "../../bench/measure/timing.ts";
import type { Failure, Success } from "../../bench/measure/trial.ts";
import { problems } from "../../bench/report/problems.ts";
import { geometricMean, median } from "../../bench/report/statistics.ts";
import { timeCell } from "../../bench/report/table.ts";
import { totals } from "../../bench/report/totals.ts";
import { MIB, parseBytes } from "../../bench/support/units.ts";
import { findWorkload } from "../../bench/workloads.ts";

const PLAN: Plan = {
  engines: ["spillway", "duckdb"],
  runs: 1,
  file: "lineitem.parquet",
  limitBytes: 32 * MIB,
  threads: 2,
  compression: "auto",
};

const OUT_OF_MEMORY: Failure = { status: "out of memory", message: "no room" };

function finished(figures: Partial<Success> = {}): Success {
  const usual = { elapsedMs: 1000, rows: 10, spilledBytes: 0, threads: 2, peakRssBytes: 100 * MIB };
  return { status: "finished", cpuMs: 2000, callerCpuMs: 100, ...usual, ...figures };
}

it("computes medians and geometric means", () => {
  expect(median([30, 4, 100])).toBe(30);
  expect(median([4, 1, 2, 10])).toBe(3);
  expect(geometricMean([0.5, 2, 8])).toBeCloseTo(2);
});

it("reads sizes as Spillway does", () => {
  expect(["64MiB", "64m", "1.5GB", "4096"].map(parseBytes)).toEqual([64 * MIB, 64 * MIB, 1.5e9, 4096]);
  expect(() => parseBytes("lots")).toThrow("not a size");
});

it("has the engines take turns, and gives DuckDB alone a second try on one thread", async () => {
  const trials: string[] = [];
  await measureWorkload(findWorkload("sort1"), { ...PLAN, runs: 2 }, async (engine, _query, { threads }) => {
    trials.push(`${engine} ${threads}`);
    return OUT_OF_MEMORY;
  });
  expect(trials).toEqual(["spillway 2", "duckdb 2", "duckdb 1", "spillway 2", "duckdb 2", "duckdb 1"]);
});

it("counts making the engine in a first run, and neither of them in a warm one", async () => {
  const opening = { elapsedMs: 1e9, cpuMs: 1e9, callerCpuMs: 0 };
  let runs = 0;
  const query = async () => ({ rows: 1, spilledBytes: ++runs });
  expect((await timeQuery(PLAN, opening, query)).elapsedMs).toBeGreaterThanOrEqual(1e9);
  const warm = await timeQuery({ ...PLAN, warmRuns: 1 }, opening, query);
  expect([runs, warm.spilledBytes, warm.elapsedMs < 1e9]).toEqual([3, 3, true]);
});

describe("the report", () => {
  it("marks retries and failures", () => {
    expect(timeCell([finished()], 2)).toBe("1.00 s");
    expect(timeCell([finished({ threads: 1 })], 2)).toBe("1.00 s (1 thread)");
    expect(timeCell([finished(), OUT_OF_MEMORY], 2)).toBe("1.00 s (out of memory in 1 of 2)");
    expect(timeCell([OUT_OF_MEMORY], 2)).toBe("out of memory");
  });

  it("takes ratios only where both engines finished", () => {
    const measurements: Measurement[] = [
      { workload: "slow", spillway: [finished({ elapsedMs: 4000 })], duckdb: [finished()] },
      { workload: "even", spillway: [finished()], duckdb: [finished()] },
      { workload: "large", spillway: [finished({ peakRssBytes: 132 * MIB })], duckdb: [OUT_OF_MEMORY] },
    ];
    const text = totals(measurements, PLAN);
    expect(text).toContain("geometric mean 2.00, worst 4.00 (slow)");
    expect(text).toContain("100 MiB above the limit (large)");
    expect(text).toContain("DuckDB finished 2 of 3");
  });

  it("puts each target beside its figure", () => {
    const slow = finished({ elapsedMs: 4000, cpuMs: 8000, callerCpuMs: 700 });
    const measurements: Measurement[] = [
      { workload: "slow", spillway: [slow], duckdb: [finished()] },
      { workload: "even", spillway: [finished()], duckdb: [finished()] },
    ];
    const targets = { meanRatio: 2.5, worstRatio: 3, cpuRatio: 1.5, callerPercent: 5 };
    const text = totals(measurements, { ...PLAN, targets });
    expect(text).toContain("mean 2.00 (at most 2.5: met), worst 4.00 (slow) (at most 3: missed)");
    expect(text).toContain("took 10.00 s of CPU time");
    expect(text).toContain("CPU time over DuckDB's, geometric mean: 2.00 (at most 1.5: missed)");
    expect(text).toContain("calling thread: 8.00 (at most 5: missed)");
  });

  it("fails on Spillway's errors and on differing row counts, but not on DuckDB's errors", () => {
    const found = (spillway: Success | Failure, duckdb: Success | Failure): string[] =>
      problems({ workload: "sort1", spillway: [spillway], duckdb: [duckdb] });
    expect(found(OUT_OF_MEMORY, finished())).toEqual(["sort1: Spillway failed: no room"]);
    expect(found(finished({ rows: 9 }), finished())).toHaveLength(1);
    expect(found(finished(), OUT_OF_MEMORY)).toEqual([]);
  });
});
