import { expect, test, vi } from "vitest";
import { call, col, count, sum } from "../../../src/index.ts";
import { guardedEngine } from "../../support/engine.ts";
import { inAnyOrder, shapeOf } from "../../support/plans.ts";

const open = () => guardedEngine({ memoryLimit: "8MiB" });
const sorted = async (query) => (await query.sort("k").toArray()).map(({ k }) => k);

test("except and intersect match columns by name, and take nulls for equal", async () => {
  const engine = await open();
  const left = engine.from([1, 1, 1, 2, null, null].map((k) => ({ k, tag: "a" })));
  const right = engine.from([1, 1, 3, null].map((k) => ({ tag: "a", k })));
  expect(await sorted(left.except(right))).toEqual([2]);
  expect(await sorted(left.except(right, { all: true }))).toEqual([1, 2, null]);
  expect(await sorted(left.intersect(right))).toEqual([1, null]);
  expect(await sorted(left.intersect(right, { all: true }))).toEqual([1, 1, null]);
  await expect(left.except(right.drop("tag")).toArray()).rejects.toThrow(
    'the other query has no column "tag"',
  );
  expect(() => left.intersect(right, { al: true })).toThrow('Did you mean "all"?');
  engine.expectEmpty();
});

test("a join takes any condition, with keys or without", async () => {
  const engine = await open();
  const points = engine.from([1, 5, 9].map((k) => ({ k, side: k % 3 })));
  const bands = engine.from([
    { k: 0, high: 5, side: 1 },
    { k: 4, high: 6, side: 2 },
  ]);
  const where = col("k").between(col("k_right"), col("high"));
  expect(await sorted(points.join(bands, { where }))).toEqual([1, 5, 5]);
  expect(await sorted(points.join(bands, { where, on: "side" }))).toEqual([1, 5]);
  expect(await sorted(points.join(bands, { where, how: "left" }))).toEqual([1, 5, 5, 9]);
  expect(await sorted(points.join(bands, { where, how: "anti" }))).toEqual([9]);
  expect(await sorted(points.join(bands, { how: "cross" }))).toEqual([1, 1, 5, 5, 9, 9]);
  expect(() => points.join(bands, { how: "cross", on: "k" })).toThrow("takes no keys");
});

test("call reaches SQL's functions and aggregates", async () => {
  const rows = (await open()).from([
    { a: 3, s: "x" },
    { a: 8, s: "y" },
  ]);
  expect(
    await rows.select(call("GREATEST", col("a"), 5), { s: call("nullif", col("s"), "x") }).toArray(),
  ).toEqual([
    { "GREATEST(a, 5)": 5, s: null },
    { "GREATEST(a, 5)": 8, s: "y" },
  ]);
  expect(await rows.aggregate({ low: call("quantile_disc", col("a"), 0.25) }).toArray()).toEqual([
    { low: 3 },
  ]);
  await expect(rows.select(call("uper", "a")).toArray()).rejects.toThrow('Did you mean "upper"?');
  expect(() => call("abs")).toThrow("abs() takes 1 argument, not 0");
});

test("a query that is used twice runs once, unless it only filters a source", async () => {
  const engine = await open();
  const twice = vi.fn((k) => 2 * k);
  const rows = engine.from([1, 2, 2].map((k) => ({ k })));
  const mapped = rows.select({ k: col("k").map(twice, "float64") });
  expect(await sorted(mapped.unionAll(mapped))).toEqual([2, 2, 4, 4, 4, 4]);
  expect(twice).toHaveBeenCalledTimes(3);
  const few = rows.filter(col("k").gt(1));
  expect(await shapeOf(few.unionAll(few))).toBe("Union Filter Scan Filter Scan");
  const doubled = Array.from({ length: 30 }).reduce((last) => last.unionAll(last).distinct(), rows);
  expect(await sorted(doubled)).toEqual([1, 2]);
  engine.expectEmpty();
});

test("joins are put in the same order however they were written", async () => {
  const engine = await open();
  const table = (length, row) => engine.from(Array.from({ length }, (_, index) => row(index)));
  const facts = table(5000, (index) => ({ a: index % 100, b: index % 500, x: 1 }));
  const few = table(100, (a) => ({ a, kind: a % 50 })).filter(col("kind").eq(7));
  const many = table(500, (b) => ({ b, weight: b }));
  const orders = [
    facts
      .join(many, { on: "b" })
      .withColumns({ x: col("x").mul(2) })
      .join(few, { on: "a" }),
    many.join(few, { how: "cross" }).join(facts.withColumns({ x: col("x").mul(2) }), { on: ["a", "b"] }),
  ].map((joined) => joined.aggregate({ n: count(), x: sum("x"), weight: sum("weight") }));
  for (const query of orders) {
    expect((await query.explain()).match(/Join: inner on \w/g)).toEqual([
      "Join: inner on b",
      "Join: inner on a",
    ]);
    expect(await query.explain()).toMatch(/Scan: .* \(~5,000 rows\)/);
    expect(inAnyOrder(await query.toArray())).toEqual(inAnyOrder([{ n: 100, x: 200, weight: 23_200 }]));
  }
});

test("a thousand verbs in a chain are a few operators", async () => {
  const first = (await open()).from([{ c0: 1 }]);
  const steps = Array.from({ length: 1000 }, (_, step) => ({ [`c${step + 1}`]: col(`c${step}`).add(1) }));
  const query = steps.reduce((last, added) => last.withColumns(added), first);
  expect((await query.toArray())[0].c1000).toBe(1001);
  expect((await shapeOf(query)).split(" ").length).toBeLessThan(20);
});
