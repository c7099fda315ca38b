import { describe, expect, it } from "vitest";
import type { Case, Measurement, Outcome } from "../../bench/case.ts";
import { drawChart } from "../../bench/chart.ts";
import { runTrial } from "../../bench/engines.ts";
import { median, type Result } from "../../bench/figures.ts";
import { measure, planOf } from "../../bench/measure.ts";
import { report, targetsReport, timeCell } from "../../bench/report.ts";
import { MIB, parseBytes } from "../../bench/support.ts";

const CASE: Case = { name: "q1", tables: {} };
const OUT_OF_MEMORY: Outcome = { status: "out of memory", message: "no room" };

function finished(ms: number, { rows = 10, threads = 2 } = {}): Outcome {
  const sample = (ms: number) => ({ ms, cpuMs: 2 * ms, callerMs: 1, rows });
  return {
    status: "finished",
    threads,
    rssBytes: 300 * MIB,
    fresh: sample(ms + 100),
    cold: sample(ms),
    warm: sample(ms / 2),
  };
}

function resultOf(suite: string, cases: Partial<Measurement>[], isStandard = true): Result {
  const measurements = cases.map((more, place) => ({
    name: `q${place + 1}`,
    inputBytes: 1,
    spillway: [],
    duckdb: [],
    base: [],
    ...more,
  }));
  return { plan: planOf(suite), machine: "A machine.", isStandard, measurements };
}

const squeezed = (text: string): string => text.replaceAll(/ +/g, " ");

it("computes medians", () => {
  expect([median([30, 4, 100]), median([4, 1, 2, 10])]).toEqual([30, 3]);
});

it("reads sizes as Spillway does", () => {
  expect(["64MiB", "64m", "1.5GB", "4096"].map(parseBytes)).toEqual([64 * MIB, 64 * MIB, 1.5e9, 4096]);
  expect(() => parseBytes("lots")).toThrow("not a size");
});

describe("measuring", () => {
  async function ordersOf(suite: string, outcomeOf: (order) => Outcome): Promise<string[]> {
    const orders: string[] = [];
    await measure(CASE, planOf(suite, { runs: 2 }), async (order) => {
      orders.push(`${order.engine} ${order.threads} ${order.warmRuns}`);
      return outcomeOf(order);
    });
    return orders;
  }

  it("has the engines take turns, and only the first process of each go on to warm runs", async () => {
    expect(await ordersOf("tpch", () => finished(1))).toEqual([
      "spillway 2 2",
      "duckdb 2 2",
      "spillway 2 0",
      "duckdb 2 0",
    ]);
  });

  it("gives DuckDB alone a second try on one thread, and does not repeat a failure", async () => {
    expect(await ordersOf("sorts", () => OUT_OF_MEMORY)).toEqual([
      "spillway 2 0",
      "duckdb 2 0",
      "duckdb 1 0",
    ]);
  });

  it("counts Spillway as wrong where the row counts differ", async () => {
    const outcomeOf = async ({ engine }) => finished(1, { rows: engine === "duckdb" ? 9 : 10 });
    const { spillway } = await measure(CASE, planOf("sorts", { runs: 1 }), outcomeOf);
    expect(timeCell(spillway, "cold", 2)).toBe("wrong");
  });

  it("takes the first run as fresh and cold, and a later one as warm", async () => {
    let runs = 0;
    const engine = { prepare: () => async () => ({ rows: 1, reading: ++runs }), close() {} };
    const trial = { ...planOf("tpch"), engine: "spillway", warmUps: 2, warmRuns: 1 };
    const { fresh, cold, warm } = await runTrial(trial, CASE, async () => async () => engine);
    expect([fresh.reading, cold.reading, warm.reading, runs]).toEqual([1, 1, 3, 3]);
    expect(fresh.ms).toBeGreaterThan(cold.ms);
  });
});

describe("the report", () => {
  const CASES = [
    { spillway: [finished(200)], duckdb: [finished(100)] },
    { spillway: [finished(100)], duckdb: [finished(800)] },
    { spillway: [finished(100)], duckdb: [OUT_OF_MEMORY] },
  ];

  it("marks second tries and failures", () => {
    expect(timeCell([finished(100)], "cold", 2)).toBe("100 ms");
    expect(timeCell([finished(100, { threads: 1 })], "cold", 2)).toBe("100 ms (1 thread)");
    expect(timeCell([finished(100), OUT_OF_MEMORY], "cold", 2)).toBe("out of memory");
  });

  it("takes ratios where both engines finished, and puts each beside its target", () => {
    const text = squeezed(report(resultOf("tpch", CASES)));
    expect(text).toContain("| finished | 3 of 3 | 2 of 3 | all: met |");
    expect(text).toContain(
      "warm: time over DuckDB's, geometric mean | 0.50 (of 2) | - | at most 0.95: met |",
    );
    expect(text).toContain("warm: time over DuckDB's, worst | 2.00 (q1) | - | at most 1.5: missed |");
    expect(text).toContain("fresh: time over DuckDB's, worst | 1.50 (q1) | - | at most 1.5: met |");
    expect(text).toContain("RSS above the limit, worst | 100.00 (q1)");
  });

  it("meets no target if Spillway left a case unfinished, and judges none on a part of a suite", () => {
    const unfinished = resultOf("tpch", [CASES[1], { spillway: [OUT_OF_MEMORY], duckdb: [finished(1)] }]);
    expect(targetsReport([unfinished])).not.toContain(": met");
    expect(targetsReport([resultOf("tpch", CASES, false)])).not.toMatch(/: (met|missed)/);
  });

  it("compares the total time at two scales", () => {
    const cases = [
      { spillway: [finished(2000)], base: [finished(100)] },
      { spillway: [finished(2800)], base: [finished(300)] },
    ];
    expect(squeezed(targetsReport([resultOf("tpch-sf10", cases)]))).toContain(
      "| 12.00 (of 2) | - | at most 13: met |",
    );
  });

  it("draws the ratios of timed suites, and what each engine finished in verified ones", () => {
    const words = drawChart([resultOf("sorts", CASES), resultOf("sorts-16", CASES)]).replaceAll(
      /(<[^>]*>\s*)+/g,
      "|",
    );
    expect(words).toContain("|20 sorts and groupings, 64 MiB, cold|0.50|Queries finished|");
    expect(words).toContain("|20 sorts and groupings, 16 MiB|Spillway 3/3|DuckDB 2/3|");
  });
});
