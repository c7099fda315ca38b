import { expect, test } from "vitest";
import { guardedEngine, rowsWithStats } from "../../../support/engine.ts";
import { writeParquet } from "../../../support/parquet.ts";

const ROWS = 300_000;
const TEXT = "select v::int v, s from facts join others using (k) where v <> 7";

async function run(options, step, shrinks = false) {
  const engine = await guardedEngine(options);
  const read = async (query) => engine.read(await writeParquet(query, "row_group_size 4096"));
  const tables = {
    facts: await read(`select i k, i v from range(${ROWS}) t(i)`),
    others: await read(`select i k, 'a longer piece of text ' || i s from range(0, ${ROWS}, ${step}) t(i)`),
  };
  const work = rowsWithStats(engine.sql(TEXT, [], tables));
  const { rows, stats } = await (shrinks ? engine.whileShrinking(work) : work);
  expect(rows).toHaveLength(ROWS / step);
  expect(
    rows
      .sort((a, b) => a.v - b.v)
      .find(({ v, s }, row) => v !== row * step || s !== `a longer piece of text ${v}`),
  ).toBeUndefined();
  engine.expectEmpty();
  const named = (name) => stats.operators.find((each) => each.name === name);
  return { probed: named("Filter").rows, spilledBytes: named("Join").spilledBytes };
}

test.each([0, 2])("the Bloom filter of a spilled build goes down, with %i threads", async (threads) => {
  const { probed, spilledBytes } = await run({ memoryLimit: "2MiB", threads }, 5);
  expect(spilledBytes).toBeGreaterThan(0);
  expect(probed).toBeLessThan(ROWS / 2);
});

test.each([
  [0, 10_000],
  [2, 10_000],
  [2, 20],
])("a shrink withdraws the filters, with %i threads and one key in %i", async (threads, step) => {
  expect((await run({ memoryLimit: "8MiB", threads }, step, true)).probed).toBeGreaterThan(ROWS / 2);
});
