import { anyValue, count, max } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine, rowsWithStats } from "../support/engine.ts";

const place = (n) => (n % 11 ? { city: `city ${n}`, tags: [[], null, [null], [n, n + 0.5]][n % 4] } : null);

test.each(["auto", "none", "lz4", "zstd"])(
  "nested columns go through a sort that spills with %s",
  async (compression) => {
    const engine = await guardedEngine({ memoryLimit: "512KiB", spill: { compression, validate: true } });
    const input = Array.from({ length: 20_000 }, (_, id) => ({ id: -id, place: place(id), nothing: null }));
    const { rows, stats } = await rowsWithStats(engine.from(input).sort("id"));
    expect(JSON.stringify(rows)).toBe(JSON.stringify(input.toReversed()));
    expect(stats.spillCount).toBeGreaterThan(0);
    engine.expectEmpty();
  },
);

test("a struct is a group key, through a spill", async () => {
  const engine = await guardedEngine({ memoryLimit: "512KiB", threads: 2 });
  const input = Array.from({ length: 33_000 }, (_, row) => ({
    place: place(row % 11_000),
    copy: place(row % 11_000),
  }));
  const query = engine
    .from(input)
    .groupBy("place")
    .aggregate({ rows: count(), copy: anyValue("copy") });
  const { rows, stats } = await rowsWithStats(query);
  expect(rows.length).toBe(10_001);
  expect(rows.filter((group) => group.rows !== (group.place ? 3 : 3000))).toEqual([]);
  expect(rows.filter((group) => JSON.stringify(group.place) !== JSON.stringify(group.copy))).toEqual([]);
  expect(stats.spillCount).toBeGreaterThan(0);
  engine.expectEmpty();
});

test("inside a key -0 is 0, while a sort leaves it alone", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const input = [-0, 0].map((zero, id) => ({ id, key: { name: "a", points: [null, zero, Number.NaN] } }));
  const query = engine.from(input);
  expect(await query.select("key").distinct().toArray()).toEqual([{ key: input[1].key }]);
  expect(await query.sort("id").toArray()).toEqual(input);
});

test("a nested column sorts, and has a greatest value", async () => {
  const rows = [{ tags: ["b"] }, { tags: ["a", "c"] }];
  const query = (await guardedEngine({ memoryLimit: "1MiB" })).from(rows);
  expect(await query.sort("tags").toArray()).toEqual(rows.toReversed());
  expect(await query.aggregate({ last: max("tags") }).toArray()).toEqual([{ last: ["b"] }]);
});
