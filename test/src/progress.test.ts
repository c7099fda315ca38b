import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { SpillwayError } from "../../src/index.ts";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../support/engine.ts";

const ROWS = 120_000;
const NUMBERS = Array.from({ length: ROWS }, (_, row) => (row * 7919) % ROWS).join("\n");

const RUNS = {
  toArray: (query, options) => query.toArray(options),
  toTable: (query, options) => query.toTable(options),
  rows: rowsWithStats,
  async batches(query, options) {
    for await (const _ of query.batches(options));
  },
  analyze: (query, options) => query.analyze(options),
  schema: (query, options) => query.schema(options),
  explain: (query, options) => query.explain(options),
  file: (query, options) => query.write(join(temporaryFolder(), "out.csv"), options),
  partitions: (query, options) =>
    query.write(join(temporaryFolder(), "out"), { ...options, partitionBy: "a" }),
  stream: (query, options) =>
    query.write(new Writable({ write: (_chunk, _encoding, done) => done() }), { ...options, format: "csv" }),
};

beforeEach(() => void vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] }));
afterEach(() => void vi.useRealTimers());

/** Every job takes as long as the time between two reports. */
async function slowEngine() {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const { scheduler } = engine.core;
  const run = scheduler.run.bind(scheduler);
  scheduler.run = (...job) => run(...job).finally(() => vi.advanceTimersByTime(100));
  return engine;
}

function csvOf(text) {
  const path = join(temporaryFolder(), "in.csv");
  writeFileSync(path, text);
  return path;
}

async function reportsOf(run, query) {
  const reports = [];
  const result = await run(query, { onProgress: (progress) => reports.push(progress) });
  expect(vi.getTimerCount()).toBe(0);
  const phases = reports.map(({ phase }) => phase).filter((phase, at, all) => phase !== all[at - 1]);
  return { reports, phases, result };
}

test.each(Object.keys(RUNS))(
  "%s reports even the shortest query, and fails as its callback does",
  async (name) => {
    const engine = await guardedEngine({ memoryLimit: "8MiB" });
    const query = engine.from([{ a: 1, b: 2 }]);
    expect((await reportsOf(RUNS[name], query)).phases).toEqual(["planning", "done"]);
    const error = new Error("mine");
    for (const failing of ["planning", "done"]) {
      const onProgress = ({ phase }) => {
        if (phase === failing) throw error;
      };
      await expect(RUNS[name](query, { onProgress })).rejects.toBe(error);
    }
    expect(vi.getTimerCount()).toBe(0);
    engine.expectEmpty();
  },
);

test.each(["csv", "csv.gz", "arrow", "parquet"])(
  "a sort of %s files reports each phase",
  async (extension) => {
    const engine = await slowEngine();
    const path = join(temporaryFolder(), `in.${extension}`);
    await engine.read(csvOf(`a\n${NUMBERS}`)).write(path);
    const { reports, phases, result } = await reportsOf(RUNS.analyze, engine.read([path, path]).sort("a"));
    expect(phases.slice(-4)).toEqual(["reading", "merging", "writing", "done"]);
    const fractions = reports.filter(({ phase }) => phase === "reading").map(({ fraction }) => fraction);
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(fractions.some((fraction) => fraction > 0.2 && fraction < 0.8)).toBe(true);
    expect(result.spilledBytes).toBeGreaterThan(0);
    const { spilledBytes, peakMemoryBytes } = result;
    expect(reports.at(-1)).toMatchObject({ rowsRead: 2 * ROWS, rows: 2 * ROWS, fraction: 1, spilledBytes });
    const most = Math.max(...reports.map(({ memoryBytes }) => memoryBytes));
    expect(most > 0 && most <= peakMemoryBytes).toBe(true);
  },
);

test("a stream has no fraction, and a limit ends the reading", async () => {
  const engine = await slowEngine();
  function* endless() {
    for (;;) yield `${NUMBERS}\n`;
  }
  const query = engine.from(endless(), { format: "csv" }).limit(ROWS).sort("column0");
  const { reports, phases } = await reportsOf(RUNS.analyze, query);
  expect(reports.find(({ phase }) => phase === "reading").fraction).toBeUndefined();
  expect(phases).toContain("writing");
});

test("a query that waits for memory says so", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const { pool } = engine.core;
  const admit = pool.admit.bind(pool);
  pool.admit = (request) => admit(request).finally(() => vi.advanceTimersByTime(100));
  const { phases } = await reportsOf(RUNS.analyze, engine.from([{ a: 1 }]));
  expect(phases).toEqual(["planning", "queued", "done"]);
});

test("a late type counts no row twice", async () => {
  const engine = await slowEngine();
  const query = engine.read(csvOf(`a\n${NUMBERS}\n${NUMBERS}\n02134`));
  for (const run of [RUNS.analyze, RUNS.stream]) {
    const { reports, phases } = await reportsOf(run, query);
    expect(phases.includes("inferring")).toBe(run === RUNS.stream);
    expect(phases.indexOf("done")).toBe(phases.length - 1);
    for (const count of ["rows", "rowsRead"])
      expect(Math.max(...reports.map((report) => report[count]))).toBe(2 * ROWS + 1);
  }
});

test("an error thrown in mid-run is not retried, and leaves the old file", async () => {
  const engine = await slowEngine();
  const output = csvOf("old");
  const error = new SpillwayError("INVALID_QUERY", "mine");
  const onProgress = vi.fn(({ rowsRead }) => {
    if (rowsRead > 0) throw error;
  });
  await expect(engine.read(csvOf(`a\n${NUMBERS}`)).write(output, { onProgress })).rejects.toBe(error);
  expect(onProgress.mock.results.filter(({ type }) => type === "throw")).toHaveLength(1);
  expect(readFileSync(output, "utf8")).toBe("old");
  engine.expectEmpty();
});

test("the last call finds the file in place, and a throw leaves it whole", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const output = csvOf("old");
  const onProgress = ({ phase }) => {
    if (phase === "done") throw new Error(readFileSync(output, "utf8"));
  };
  await expect(engine.from([{ a: "new" }]).write(output, { onProgress })).rejects.toThrow("a\nnew\n");
  expect(readFileSync(output, "utf8")).toBe("a\nnew\n");
});

test("its timer keeps no process alive, and ends with a loop that is left", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  // Vitest restores every spy again after the file, which would leave a faked timer to the next one.
  vi.useRealTimers();
  const timers = vi.spyOn(globalThis, "setInterval");
  const cleared = vi.spyOn(globalThis, "clearInterval");
  const query = engine.from([{ a: 1 }, { a: 2 }]);
  for await (const _ of query.rows({ onProgress() {} })) break;
  expect(timers.mock.results[0].value.hasRef()).toBe(false);
  for (const { value } of timers.mock.results) expect(cleared).toHaveBeenCalledWith(value);
  vi.restoreAllMocks();
  expect(() => query.rows({ onProgress: true })).toThrow("onProgress must be a function");
});
