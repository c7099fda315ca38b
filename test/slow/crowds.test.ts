import { count, sum } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine } from "../support/engine.ts";
import { keyedTable, tableOf } from "../support/tables.ts";

test.each([0, 2])(
  "sorts of values that only one at a time has room for all finish, on %i threads",
  async (threads) => {
    const engine = await guardedEngine({ memoryLimit: "16MiB", threads });
    const letters = [..."qwertyuiopasdfghjklzxcvbnm"];
    const query = engine
      .from(tableOf({ text: letters.map((letter) => letter.repeat(1_300_000)) }))
      .sort("text");
    const run = async () => {
      const [firsts, rows] = [[], query.rows()];
      for await (const { text } of rows) firsts.push(text[0]);
      return { firsts, hasSpilled: rows.stats.spillCount > 0 };
    };
    const expected = { firsts: letters.toSorted(), hasSpilled: true };
    expect(await run()).toEqual(expected);
    expect(await Promise.all(Array.from({ length: 8 }, run))).toEqual(Array(8).fill(expected));
    engine.expectEmpty();
  },
);

test.each(["rows", "batches"])("a union of 30 streams of sorted %s fits in 16 MiB", async (method) => {
  const engine = await guardedEngine({ memoryLimit: "16MiB", threads: 2 });
  const rows = 70_000;
  const sorted = engine.from(keyedTable(rows, 999)).sort("key");
  const streams = Array.from({ length: 30 }, () => engine.from(sorted[method]()));
  const union = streams.reduce((left, right) => left.unionAll(right));
  expect(await union.aggregate({ n: count(), ids: sum("id") }).toArray()).toEqual([
    { n: 30 * rows, ids: 15 * rows * (rows - 1) },
  ]);
  engine.expectEmpty();
});

test("eight loops at once each run queries as large as themselves", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 2 });
  const rows = 200_000;
  const query = engine.from(keyedTable(rows, 999)).sort("key");
  const loop = async () => {
    let inner = 0;
    for await (const batch of query.batches()) {
      if (batch.numRows > 0 && inner < 2 * rows) inner += (await query.analyze()).rows;
    }
    return inner;
  };
  expect(await Promise.all(Array.from({ length: 8 }, loop))).toEqual(Array(8).fill(2 * rows));
  engine.expectEmpty();
});
