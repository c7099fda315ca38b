import { desc } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine, rowsWithStats } from "../../support/engine.ts";
import { columnOf, firstDifference, keyedTable, tableOf } from "../../support/tables.ts";

/** The groups in the order of their keys, each with its rows as they came. */
const idsByGroup = (rows) => rows.toSorted((a, b) => a.key - b.key).map(({ id }) => id);

function firstOfEach(rows, count) {
  const seen = new Map();
  return rows.filter(({ key }) => seen.set(key, (seen.get(key) ?? 0) + 1).get(key) <= count);
}

function rowsOf(table) {
  return columnOf(table, "key").map((key, id) => ({ id, key }));
}

test("heads that fit stay in memory, however long the input", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB", threads: 2 });
  const table = keyedTable(400_000, 1500);
  const { rows, stats } = await rowsWithStats(engine.from(table).sort(desc("id")).groupBy("key").head(3));
  expect(idsByGroup(rows)).toEqual(idsByGroup(firstOfEach(rowsOf(table).reverse(), 3)));
  expect(stats.spillCount).toBe(0);
  engine.expectEmpty();
});

test("the latest row of each of many groups is spilled at most once", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const table = keyedTable(200_000, 120_000);
  const { rows, stats } = await rowsWithStats(engine.from(table).sort(desc("id")).groupBy("key").head(1));
  expect(firstDifference(idsByGroup(rows), idsByGroup(firstOfEach(rowsOf(table).reverse(), 1)))).toBe(-1);
  expect(stats.spillCount).toBeGreaterThan(0);
  expect(stats.spilledRows).toBeLessThan(table.numRows);
  engine.expectEmpty();
});

test("groups far larger than memory end at their count, while the operator is shrunk", async () => {
  const engine = await guardedEngine({ memoryLimit: "384KiB", threads: 2 });
  const table = keyedTable(80_000, 2);
  const { rows, stats } = await engine.whileShrinking(
    rowsWithStats(engine.from(table).groupBy("key").head(30_001)),
  );
  expect(firstDifference(idsByGroup(rows), idsByGroup(firstOfEach(rowsOf(table), 30_001)))).toBe(-1);
  expect(stats.spilledRows).toBeGreaterThan(table.numRows);
  engine.expectEmpty();
});

test("group keys may be far larger than a batch", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 2 });
  const id = Int32Array.from({ length: 120 }, (_, row) => row);
  const text = [...id].map((row) => "x".repeat(200_000) + (row % 30));
  const { rows, stats } = await rowsWithStats(engine.from(tableOf({ id, text })).groupBy("text").head(2));
  expect(rows.map((row) => row.id).sort((a, b) => a - b)).toEqual([...id.subarray(0, 60)]);
  expect(stats.spillCount).toBeGreaterThan(0);
  engine.expectEmpty();
});

test("inside a nested key -0 is 0, and the rows keep their own", async () => {
  const engine = await guardedEngine({ memoryLimit: "768KiB", threads: 2 });
  const groups = 8000;
  const input = Array.from({ length: 3 * groups }, (_, id) => {
    const zero = (id + Math.floor(id / groups)) % 2 ? -0 : 0;
    return { id, place: id % groups ? { name: `p${id % groups}`, point: [zero, null, Number.NaN] } : null };
  });
  const { rows, stats } = await rowsWithStats(engine.from(input).groupBy("place").head(2));
  expect(rows.sort((a, b) => a.id - b.id)).toEqual(input.slice(0, 2 * groups));
  expect(stats.spillCount).toBeGreaterThan(0);
  engine.expectEmpty();
});
