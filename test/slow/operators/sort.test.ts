import { desc } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine, rowsWithStats } from "../../support/engine.ts";
import {
  columnOf,
  firstDifference,
  idsByKey,
  keyedTable,
  randomIntegers,
  tableOf,
} from "../../support/tables.ts";

async function sortedIds(query) {
  const stream = query.batches();
  const ids = [];
  for await (const batch of stream) ids.push(batch.getChild("id").toArray());
  return { ids: ids.flatMap((part) => [...part]), stats: stream.stats };
}

test("sorts of every size around the point where spilling starts are right", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const spilled = [];
  for (let rows = 20_000; rows < 140_000; rows += 5003) {
    const table = keyedTable(rows, 1000);
    const { ids, stats } = await sortedIds(engine.from(table).sort("key"));
    expect(firstDifference(ids, idsByKey(table))).toBe(-1);
    spilled.push(stats.spillCount > 0);
    engine.expectEmpty();
  }
  expect([spilled.at(0), spilled.at(-1)]).toEqual([false, true]);
});

test.each([0, 2])(
  "hundreds of runs merge in several passes and keep ties in order, on %i threads",
  async (threads) => {
    const engine = await guardedEngine({ memoryLimit: "256KiB", threads });
    const table = keyedTable(250_000, 50);
    const { ids, stats } = await sortedIds(engine.from(table).sort("key"));
    expect(firstDifference(ids, idsByKey(table))).toBe(-1);
    expect(stats.spillCount).toBeGreaterThan(100);
    expect(stats.spilledRows).toBeGreaterThan(2 * table.numRows);
    engine.expectEmpty();
  },
);

test("strings far larger than a batch are sorted", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 2 });
  const next = randomIntegers(2);
  const text = Array.from({ length: 400 }, (_, row) => "x".repeat(row % 8 ? next(20) : 200_000) + next(100));
  const { rows, stats } = await rowsWithStats(engine.from(tableOf({ text })).sort(desc("text")));
  expect(
    firstDifference(
      rows.map((row) => row.text),
      text.toSorted().reverse(),
    ),
  ).toBe(-1);
  expect(stats.spillCount).toBeGreaterThan(0);
  engine.expectEmpty();
});

test("a value that cannot fit fails with a limit under which it does", async () => {
  const table = tableOf({ text: [..."dbfeacgihlkjnmpo"].map((letter) => letter.repeat(1_500_000)) });
  const small = await guardedEngine({ memoryLimit: "1MiB" });
  const error = await small
    .from(table)
    .sort("text")
    .toArray()
    .catch((thrown) => thrown);
  expect(error.code).toBe("MEMORY_LIMIT");
  small.expectEmpty();

  const advised = await guardedEngine({ memoryLimit: /to (\d+MiB)/.exec(error.message)[1] });
  const { rows, stats } = await rowsWithStats(advised.from(table).sort("text"));
  expect(rows.map(({ text }) => text.at(-1)).join("")).toBe("abcdefghijklmnop");
  expect(stats.spillCount).toBeGreaterThan(0);
});

test("strings order by their UTF-8 bytes, past a long common prefix and through zero bytes", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const next = randomIntegers(3);
  const pieces = ["", "\0", "\0\0\0\0\0\0", "a", "\uffff", "😀"];
  const text = Array.from(
    { length: 30_000 },
    () => "p".repeat(200) + [0, 1, 2, 3].map(() => pieces[next(6)]).join(""),
  );
  const { rows, stats } = await rowsWithStats(engine.from(tableOf({ text })).sort("text"));
  const expected = text
    .map((value) => Buffer.from(value))
    .sort(Buffer.compare)
    .map(String);
  expect(
    firstDifference(
      rows.map((row) => row.text),
      expected,
    ),
  ).toBe(-1);
  expect(stats.spillCount).toBeGreaterThan(0);
});

test.each(["key", "label"])(
  "long labels that repeat far apart spill as codes, in a sort by %s",
  async (by) => {
    const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 2 });
    const next = randomIntegers(4);
    const draw = () => Array.from({ length: 10 }, () => next(1e9).toString(36).padEnd(20, "é")).join("");
    const labels = Array.from({ length: 250 }, draw);
    // Unique, short and missing values lie among them.
    const others = [draw, () => "short", () => null];
    const drawLabel = () => (others[next(100)] ?? (() => labels[next(250)]))();
    const input = Array.from({ length: 16_000 }, () => ({ key: next(1e6), label: drawLabel() }));
    const { rows, stats } = await rowsWithStats(engine.from(input).sort(by));
    const rank = (row) => row[by] ?? "~";
    const expected = input.toSorted((a, b) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b)));
    const show = (row) => `${row.key} ${row.label}`;
    expect(firstDifference(rows.map(show), expected.map(show))).toBe(-1);
    expect(stats.spilledRows).toBeGreaterThan(input.length / 2);
    expect(stats.spilledBytes / stats.spilledRows).toBeLessThan(16);
    engine.expectEmpty();
  },
);

test("500 columns travel through a spill", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const rows = 4000;
  const column = (index) => [`c${index}`, Int32Array.from({ length: rows }, (_, row) => index - row)];
  const query = engine
    .from(tableOf(Object.fromEntries(Array.from({ length: 500 }, (_, index) => column(index)))))
    .sort("c7");
  expect((await query.analyze()).spillCount).toBeGreaterThan(0);
  expect(columnOf(await query.toTable(), "c499")).toEqual([...column(499)[1]].reverse());
});

test("-0 and 0 tie and each keeps its sign, and NaN is greatest", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const table = tableOf({ x: Float64Array.of(Number.NaN, 0, Infinity, -0, -1, 0) });
  expect(columnOf(await engine.from(table).sort("x").toTable(), "x")).toEqual([
    -1,
    0,
    -0,
    0,
    Infinity,
    Number.NaN,
  ]);
});

test.each([0, 2])(
  "shrinking at any moment, in any phase, changes nothing, on %i threads",
  async (threads) => {
    const engine = await guardedEngine({ memoryLimit: "512KiB", threads });
    const table = keyedTable(100_000, 2000);
    const { ids, stats } = await engine.whileShrinking(sortedIds(engine.from(table).sort("key")));
    expect(firstDifference(ids, idsByKey(table))).toBe(-1);
    expect(stats.spilledRows).toBeGreaterThan(table.numRows);
    engine.expectEmpty();
  },
);

test("a sort whose consumer stalls gives up all its runs when shrunk, and goes on where it was", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 2 });
  const table = keyedTable(200_000, 2000);
  const stream = engine.from(table).sort("key").batches();
  const ids = [];
  for await (const batch of stream) {
    if (ids.push(batch.getChild("id").toArray()) !== 3) continue;
    const holder = engine.core.pool.reservations.find(({ wantsShare }) => wantsShare);
    expect(holder.growthBytes).toBeGreaterThan(0);
    await holder.shrink();
    expect(holder.growthBytes).toBe(0);
  }
  const sorted = ids.flatMap((part) => [...part]);
  expect(firstDifference(sorted, idsByKey(table))).toBe(-1);
  expect(stream.stats.spilledRows).toBeGreaterThan(table.numRows / 2);
  engine.expectEmpty();
});
