import { join } from "node:path";
import {
  anyValue,
  count,
  countDistinct,
  list,
  median,
  min,
  quantile,
  stringAgg,
  sum,
  variance,
} from "spillway";
import { expect, onTestFinished, test, vi } from "vitest";
import { orderingKeys } from "../../../../operators/aggregate/find-groups.ts";
import { RunBuilder } from "../../../../operators/runs/run-builder.ts";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../../../support/engine.ts";
import { firstDifference, keyedTable, randomIntegers, tableOf } from "../../../support/tables.ts";

const everyKind = { rows: count(), distinct: countDistinct("id"), middle: median("id"), ids: list("id") };

test.each([0, 2])("one huge group spills and stays exact, on %i threads", async (threads) => {
  const engine = await guardedEngine({ memoryLimit: "3MiB", threads });
  const rows = 160_000;
  // Each of the values 0 to 79,999 twice, in no order.
  const x = Float64Array.from({ length: rows }, (_, row) => (row * 7919) % (rows / 2));
  const { rows: result, stats } = await rowsWithStats(
    engine
      .from(tableOf({ key: new Int32Array(rows), x }))
      .groupBy("key")
      .aggregate({
        middle: median("x"),
        top: quantile("x", 1),
        distinct: countDistinct("x"),
        total: sum("x"),
      }),
  );
  expect(result).toEqual([
    { key: 0, middle: 39_999.5, top: 79_999, distinct: 80_000, total: 79_999 * 80_000 },
  ]);
  const spillers = stats.operators.filter(({ spillCount }) => spillCount > 0).map(({ name }) => name);
  expect(spillers).toEqual(expect.arrayContaining(["Aggregate", "Sort"]));
  engine.expectEmpty();
});

test("many small groups spill, while everything is shrunk, and keep the order of their rows", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 2 });
  const groups = 6000;
  const id = Int32Array.from({ length: 3 * groups }, (_, row) => row);
  const query = engine
    .from(tableOf({ id, key: id.map((row) => row % groups), text: Array.from(id, String) }))
    .groupBy("key")
    .aggregate({ ...everyKind, spread: variance("id"), text: stringAgg("text", "→") });
  const { rows, stats } = await engine.whileShrinking(rowsWithStats(query));
  const expected = Array.from({ length: groups }, (_, key) => {
    const ids = [key, key + groups, key + 2 * groups];
    return JSON.stringify({
      key,
      rows: 3,
      distinct: 3,
      middle: ids[1],
      ids,
      spread: groups ** 2,
      text: ids.join("→"),
    });
  });
  const found = rows.sort((a, b) => a.key - b.key).map((row) => JSON.stringify(row));
  expect(firstDifference(found, expected)).toBe(-1);
  expect(stats.spillCount).toBeGreaterThan(0);
  engine.expectEmpty();
});

test("one list may take half of the limit, and one that cannot fit is named", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB", threads: 2 });
  const listOf = (rows) =>
    engine
      .from(keyedTable(rows, 1))
      .groupBy("key")
      .aggregate({ ids: list("id") });
  const [{ ids }] = await listOf(210_000).toArray();
  expect(firstDifference(ids, [...Array(210_000).keys()])).toBe(-1);
  await expect(listOf(450_000).toArray()).rejects.toMatchObject({
    code: "MEMORY_LIMIT",
    message: expect.stringMatching(/one group's value of "ids".*Raise memoryLimit/),
  });
  engine.expectEmpty();
});

test("a list of half of the limit fits after many small ones, on many threads", async () => {
  const engine = await guardedEngine({ memoryLimit: "16MiB", threads: 6 });
  const lists =
    "select list(i::int) as ids from range(2000000) t(i) group by case when i < 1600000 then 1000 else i % 1000 end";

  const { operators } = await engine.sql(lists).analyze();

  expect(operators.find(({ name }) => name === "Fold").rows).toBe(1001);
  engine.expectEmpty();
});

test("strings that come as codes take only their own length in a result", async () => {
  const path = join(temporaryFolder(), "codes.parquet");
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const text = Array.from({ length: 80_000 }, (_, row) => (row === 7 ? "long".repeat(16) : "ab"[row % 2]));
  await engine.from(tableOf({ text })).write(path);
  const [{ all }] = await engine
    .read(path)
    .aggregate({ all: stringAgg("text", "") })
    .toArray();
  expect(all === text.join("")).toBe(true);
});

test("strings that are larger than a batch are counted, picked and listed", async () => {
  const engine = await guardedEngine({ memoryLimit: "12MiB", threads: 2 });
  const text = Array.from({ length: 45 }, (_, row) => String(row).padStart(256 * 1024, "0"));
  const { rows, stats } = await rowsWithStats(
    engine
      .from(tableOf({ key: Int32Array.from(text, (_, row) => row % 15), text }))
      .groupBy("key")
      .aggregate({ distinct: countDistinct("text"), middle: median("text"), all: list("text") }),
  );
  const found = rows.map(({ key, distinct, middle, all }) => [key, distinct, +middle, ...all.map(Number)]);
  expect(found.sort(([a], [b]) => a - b)).toEqual(
    Array.from({ length: 15 }, (_, key) => [key, 3, key + 15, key, key + 15, key + 30]),
  );
  expect(stats.spillCount).toBeGreaterThan(0);
  engine.expectEmpty();
});

test("a source is read once for all aggregates, and its failure or an abort ends them all", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 2 });
  let closed = 0;
  async function* rows(atTheEnd) {
    try {
      for (let id = 0; id < 30_000; id++) yield { id, key: id % 2 };
      await atTheEnd();
    } finally {
      closed++;
    }
  }
  const grouped = (atTheEnd) => engine.from(rows(atTheEnd)).groupBy("key").aggregate(everyKind);
  const result = await grouped(() => {})
    .sort("key")
    .toArray();
  expect(result.map(({ middle, distinct, ids }) => [middle, distinct, ids.length])).toEqual([
    [14_999, 15_000, 15_000],
    [15_000, 15_000, 15_000],
  ]);

  const failure = new Error("The cursor broke.");
  await expect(grouped(() => Promise.reject(failure)).toArray()).rejects.toBe(failure);
  const control = new AbortController();
  await expect(grouped(() => control.abort(failure)).toArray({ signal: control.signal })).rejects.toBe(
    failure,
  );
  await expect.poll(() => closed).toBe(3);
  engine.expectEmpty();
});

test("stopped by a limit, it gives its memory back before the query ends", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const query = engine.from(keyedTable(60_000, 30_000)).groupBy("key").aggregate(everyKind);
  const held = [];
  for await (const _ of query.limit(3).sort("key").batches()) {
    held.push(
      ...engine.core.pool.reservations
        .filter(({ name, growthBytes }) => name !== "Sort" && growthBytes > 0)
        .map(({ name }) => name),
    );
    expect(engine.core.spillSpace.bytesOnDisk).toBe(0);
  }
  expect(held).toEqual([]);
  engine.expectEmpty();
});

test("anyValue has the room to pass over nulls that first come late in the input", async () => {
  const engine = await guardedEngine({ memoryLimit: "3MiB" });
  const groups = 30_000;
  const names = [..."abcdefgh"];
  function* input() {
    for (let key = 0; key < groups; key++) {
      if (key > groups / 2 && key % 100 === 0) yield { key };
      yield { key, ...Object.fromEntries(names.map((name) => [name, key + 0.5])) };
    }
  }
  const { rows, stats } = await rowsWithStats(
    engine
      .from(input())
      .groupBy("key")
      .aggregate(Object.fromEntries(names.map((name) => [name, anyValue(name)]))),
  );
  expect(rows.length).toBe(groups);
  expect(rows.filter((row) => names.some((name) => row[name] !== row.key + 0.5))).toEqual([]);
  expect(stats.spillCount).toBeGreaterThan(0);
  engine.expectEmpty();
});

const RISING_ROWS = 20_000;

test.for([
  ["goes on rising", (row) => row >> 2, true],
  ["begins again and again", (row) => (row % 8000) >> 2, false],
  ["then comes in no order", (_, next) => next(20_000) - 9000, true],
  ["then stays the same, or is null", (_, next) => [-1, null][next(2)], true],
])(
  "runs are in the order of a key that rises at first, and are right if it %s",
  async ([, keyOf, spills]) => {
    const engine = await guardedEngine({ memoryLimit: "3MiB", threads: 0, unguarded: true });
    const next = randomIntegers(3);
    const groups = new Map();
    const input = Array.from({ length: 8 * RISING_ROWS }, (_, row) => {
      const key = row < RISING_ROWS ? row >> 2 : keyOf(row, next);
      // No table has room for a huge one.
      const part =
        row === 3 * RISING_ROWS && spills ? "huge".repeat(30_000) : `part ${next(key > 0 ? 3 : 30_000)}`;
      const group = groups.get(`${part} ${key}`) ?? { part, key, total: 0, first: row };
      groups.set(`${part} ${key}`, group);
      group.total += row;
      return { part, key, row };
    });
    const specs = vi.spyOn(RunBuilder.prototype, "spec");
    onTestFinished(() => specs.mockRestore());

    const { rows, stats } = await rowsWithStats(
      engine
        .from(input, { schema: { key: "int32", row: "int32" } })
        .groupBy("part", "key")
        .aggregate({ total: sum("row"), first: min("row") }),
    );
    const lines = (list) => list.map((row) => JSON.stringify(row)).sort();
    expect(firstDifference(lines(rows), lines([...groups.values()]))).toBe(-1);
    expect(orderingKeys(specs.mock.results[0].value.spec.order, ["part", "key"])).toEqual(["key", "part"]);
    expect(stats.spillCount > 0).toBe(spills);
  },
);
