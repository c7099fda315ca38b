import { expect, test } from "vitest";
import { coalesce, col, count, lit } from "../../../src/index.ts";
import { guardedEngine } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";
import { checkedRows, inAnyOrder, planOf, shapeOf } from "../../support/plans.ts";

const LEFT = [1, 2, 2, 3, null].map((k, a) => ({ a, k }));
const RIGHT = [2, 3, 3, 4, null].map((k, b) => ({ k, b: b === 1 ? null : b }));
const KINDS = ["inner", "left", "right", "full", "semi", "anti"] as const;
const [a, b, k] = ["a", "b", "k"].map((name) => col(name));

async function sides() {
  const engine = await guardedEngine({ memoryLimit: "4MiB", unguarded: true });
  return { engine, left: engine.from(LEFT), right: engine.from(RIGHT) };
}

test("a key of on comes out once in the left's place, and another clash gets the suffix", async () => {
  const { engine } = await sides();
  const left = engine.from([{ x: "l", k: 1 }], { schema: { k: "int32" } });
  const right = engine.from([{ k: 2.5, x: "r" }]);
  const rowsOf = async (options) => inAnyOrder(await left.join(right, options).toArray());
  const [onlyLeft, onlyRight] = ['{"x":"l","k":1,"x_right":null}', '{"x":null,"k":2.5,"x_right":"r"}'];
  expect(await rowsOf({ on: "k", how: "left" })).toEqual([onlyLeft]);
  expect(await rowsOf({ on: "k", how: "right" })).toEqual([onlyRight]);
  expect(await rowsOf({ on: "k", how: "full" })).toEqual([onlyLeft, onlyRight]);
  expect(await rowsOf({ on: "k", how: "anti" })).toEqual(['{"x":"l","k":1}']);
  expect(await rowsOf({ leftOn: "k", rightOn: "k", how: "left", suffix: "2" })).toEqual([
    '{"x":"l","k":1,"k2":null,"x2":null}',
  ]);
});

test("keys of different types compare by value, and a query may be joined with itself", async () => {
  const { engine, left } = await sides();
  const integers = engine.from([{ k: 2n ** 53n + 1n }, { k: 2n }]);
  expect(await integers.join(engine.from([{ k: 2 ** 53 }, { k: 2 }]), { on: "k" }).toArray()).toEqual([
    { k: 2 },
  ]);
  const pairs = left.join(left, { on: "k" }).filter(a.lt(col("a_right")));
  expect(await pairs.toArray()).toEqual([{ a: 1, k: 2, a_right: 2 }]);
});

test.each(KINDS)("filters above a join of kind %s keep their meaning", async (how) => {
  const { left, right } = await sides();
  const ofLeft = [a.gt(1), a.isNull(), k.eq(3), k.isNull(), k.gt(2).or(a.eq(0)), lit(false)];
  const ofBoth = [
    b.gt(0),
    b.isNull(),
    a.lt(b),
    coalesce(b, lit(9)).gt(2),
    a.eq(1).and(b.eq(0)).or(a.eq(3).and(b.isNull())),
  ];
  for (const condition of how === "semi" || how === "anti" ? ofLeft : [...ofLeft, ...ofBoth])
    await checkedRows(left.join(right, { on: "k", how }).filter(condition), inAnyOrder);
  await checkedRows(left.filter(k.gt(2)).join(right, { on: "k", how }), inAnyOrder);
  await checkedRows(left.join(right.filter(k.gt(2)), { on: "k", how }), inAnyOrder);
});

test.each([
  ["inner", a.gt(1).and(b.gt(0)), "inner", "Join Filter Scan Filter Scan"],
  ["inner", k.eq(3), "inner", "Join Filter Scan Filter Scan"],
  [
    "inner",
    a
      .eq(1)
      .and(b.eq(0))
      .or(a.eq(3).and(b.eq(2))),
    "inner",
    "Join Filter Scan Filter Scan",
  ],
  ["left", a.gt(1), "left", "Join Filter Scan Scan"],
  ["left", b.isNull(), "left", "Filter Join Scan Scan"],
  ["left", b.add(1).gt(0), "inner", "Join Scan Filter Scan"],
  ["anti", k.eq(3), "anti", "Join Filter Scan Filter Scan"],
  ["full", a.gt(1), "left", "Compute Join Filter Scan Scan"],
  ["full", a.lt(b), "inner", "Compute Join Scan Scan"],
] as const)("a join of kind %s is planned for filter %#", async (how, condition, planned, shape) => {
  const { left, right } = await sides();
  const query = left.join(right, { on: "k", how }).filter(condition);
  expect(await shapeOf(query)).toBe(shape);
  expect(await query.explain()).toContain(`Join: ${planned} on k = k`);
});

test("a filter on a key below a join reaches the other side, and a sort there goes", async () => {
  const { left, right } = await sides();
  const renamed = left.filter(k.gt(2)).sort("a").rename({ k: "key" });
  const plan = await planOf(renamed.join(right, { leftOn: "key", rightOn: "k" }).aggregate({ n: count() }));
  expect(plan.filter((line) => line.includes("Filter: k > 2"))).toHaveLength(2);
  expect(plan.join()).not.toContain("Sort");
});

test.each(["int64", "uint32", "float64"])(
  "a filter on a key that is widened to meet %s reaches that",
  async (type) => {
    const { engine } = await sides();
    const [left, right] = [
      engine.from(LEFT, { schema: { k: "int8" } }),
      engine.from(RIGHT, { schema: { k: type } }),
    ];
    const query = left.join(right, { on: "k" }).filter(k.gt(2)).select("a", "b");
    expect((await planOf(query)).filter((line) => line.includes("k > 2"))).toHaveLength(2);
    expect(inAnyOrder(await query.toArray())).toEqual(['{"a":3,"b":2}', '{"a":3,"b":null}']);
  },
);

test("a condition that may fail sees only the rows that the join keeps", async () => {
  const { engine, right } = await sides();
  const left = engine.from([
    { k: 2, a: 1n },
    { k: 9, a: 2n ** 62n },
  ]);
  expect(await left.join(right, { on: "k" }).filter(a.mul(4).gt(0)).toArray()).toEqual([
    { k: 2, a: 1, b: 0 },
  ]);
});

test.each(KINDS)("the condition of a join of kind %s gives its keys and its sides' filters", async (how) => {
  const { engine } = await sides();
  const where = col("k_right").eq(col("k")).and(col("a").gt(1), col("b").gt(0));
  const query = engine.from(LEFT).join(engine.from(RIGHT), { how, where });
  const filtered = { inner: "ab", left: "b", right: "a", full: "", semi: "ab", anti: "b" }[how];
  const plan = await query.explain();
  expect([...plan.matchAll(/Filter: (\w)/g)].map(([, name]) => name).join("")).toBe(filtered);
  expect(plan).toContain(`Join: ${how} on k = k`);
  expect(await checkedRows(query, inAnyOrder)).not.toEqual([]);
});

test("strings that travel as codes can be payload or keys of a join", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const left = engine.read(await writeParquet("select i k, 's' || i % 2 s from range(3000) t(i)"));
  const right = engine.read(await writeParquet("select i k, 's' || (i % 3 + 1) t from range(1500) t(i)"));
  const counts = left.join(right, { on: "k", how: "left" }).groupBy("s", "t").aggregate({ n: count() });
  expect((await counts.sort("s", "t").toArray()).slice(2, 4)).toEqual([
    { s: "s0", t: "s3", n: 250 },
    { s: "s0", t: null, n: 750 },
  ]);
  const matched = left.join(right, { leftOn: "s", rightOn: "t", how: "semi" });
  expect(await matched.groupBy("s").aggregate({ n: count() }).toArray()).toEqual([{ s: "s1", n: 1500 }]);
  engine.expectEmpty();
});
