import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { tableFromIPC } from "apache-arrow";
import { col } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";

const ROWS = 1_200_000;
const GROUPS = 10;
const numbers = () => writeParquet(`select i from range(${ROWS}) t(i)`, "row_group_size 122880");

function numbersIn(path) {
  if (path.endsWith(".arrow"))
    return Array.from(tableFromIPC(readFileSync(path)).getChildAt(0).toArray(), Number);
  return readFileSync(path, "utf8").split("\n").slice(1, -1).map(Number);
}

function expectInOrder(path) {
  const written = numbersIn(path);
  expect([written.length, written.findIndex((value, row) => value !== row)]).toEqual([ROWS, -1]);
}

/** Calls `onJob` ahead of each, with the place in the file that it has been given, if any. */
async function watchedEngine(options, onJob) {
  const engine = await guardedEngine(options);
  const { scheduler } = engine.core;
  const run = scheduler.run.bind(scheduler);
  // Tasks give way to other jobs by the clock, which would make the counts vary.
  scheduler.slicing.sliceMs = Infinity;
  scheduler.run = async (job, input, ...rest) => {
    await onJob(input.reply?.answer?.position);
    return run(job, input, ...rest);
  };
  return engine;
}

test.each(["csv", "arrow"])(
  "tasks write %s by themselves, with a few messages for each row group",
  async (extension) => {
    const positions = [];
    const engine = await watchedEngine(
      { memoryLimit: "32MiB", threads: 2 },
      (position) => void positions.push(position),
    );
    const path = join(temporaryFolder(), `out.${extension}`);
    const query = engine.read(await numbers());

    await query.write(path);

    expectInOrder(path);
    expect(positions.filter((position) => position !== undefined).length).toBeGreaterThanOrEqual(GROUPS);
    // A group is four batches. Its task writes once and tells that it has moved on; the rest is leases, header and footer.
    expect(positions.length).toBeLessThan(2 * GROUPS + 24);
    engine.expectEmpty();
  },
);

test.each(["csv", "arrow"])(
  "a shrink rewinds a file of %s to the start of a row group",
  async (extension) => {
    const positions = [];
    const engine = await watchedEngine({ memoryLimit: "16MiB", threads: 2 }, async (position) => {
      if (position === undefined || positions.push(position) % 4 !== 1) return;
      for (const reservation of engine.core.pool.reservations) void reservation.shrink();
      await setImmediate();
    });
    const path = join(temporaryFolder(), `out.${extension}`);

    const { rows } = await engine
      .read(await numbers())
      .select({ i: col("i").add(0) })
      .write(path);

    expectInOrder(path);
    expect(rows).toBe(ROWS);
    expect(new Set(positions).size).toBeLessThan(positions.length);
    engine.expectEmpty();
  },
);
