import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { col, count, sum } from "../../../src/index.ts";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../../support/engine.ts";

const smallEngine = (options) => guardedEngine({ memoryLimit: "8MiB", threads: 0, ...options });
const range = (engine, rows) => engine.sql(`from range(${rows}) t(i)`);

test("a type that is found late gives the values, and what listed ones match", async () => {
  const path = join(temporaryFolder(), "late.csv");
  writeFileSync(path, `label,amount\n${"1,1\n".repeat(300_000)}1.5,0.5\n`);
  const all = (await smallEngine({ unguarded: true })).read(path).groupBy();
  expect(await all.pivot("label", sum("amount")).toArray()).toEqual([{ 1: 300_000, 1.5: 0.5 }]);
  expect(await all.pivot("label", count(), { values: [1.5] }).toArray()).toEqual([{ 1.5: 1 }]);
});

test("a first pass stops at too many values, at too long ones and at an abort", async () => {
  const engine = await smallEngine({ threads: 2, unguarded: true });
  const endless = range(engine, 1e15).groupBy();
  await expect(endless.pivot("i", count()).schema()).rejects.toThrow("more than 16384 values");
  const long = engine.from(Array.from({ length: 300 }, (_, id) => ({ text: `${id}`.padEnd(20_000) })));
  await expect(long.groupBy().pivot("text", count()).schema()).rejects.toThrow("too long");

  const control = new AbortController();
  const onProgress = ({ phase }) => phase === "inferring" && control.abort(new Error("enough"));
  await expect(
    endless.pivot(col("i").mod(3), count()).explain({ signal: control.signal, onProgress }),
  ).rejects.toThrow("enough");
});

test("a pivot that spills puts each result in its column", async () => {
  const engine = await smallEngine({ memoryLimit: "4MiB", threads: 2, unguarded: true });
  const query = range(engine, 120_000)
    .groupBy({ key: col("i").intDiv(40) })
    .pivot(col("i").mod(40), sum("i"));
  const { rows, stats } = await rowsWithStats(query);
  expect(stats.spilledBytes).toBeGreaterThan(0);
  expect(new Set(rows.map(({ key }) => key)).size).toBe(3000);
  const labels = [...Array(40).keys()];
  expect(rows.filter((row) => labels.some((label) => row[label] !== 40 * row.key + label))).toEqual([]);
});
