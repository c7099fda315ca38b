import { expect, test } from "vitest";
import { col, count, desc, list, lit, max, sum } from "../../../src/index.ts";
import { guardedEngine } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";
import { checkedRows, inAnyOrder, planOf, shapeOf } from "../../support/plans.ts";

const ROWS = Array.from({ length: 40 }, (_, row) => ({
  a: row,
  b: (row * 7) % 5,
  g: row % 3,
  s: `s${row % 4}`,
}));
const [a, b, g] = ["a", "b", "g"].map((name) => col(name));

async function table(rows = ROWS, schema: Record<string, string> = { a: "int32", b: "int32", g: "int32" }) {
  return (await guardedEngine({ memoryLimit: "4MiB", unguarded: true })).from(rows, { schema });
}

const ORDERED = [
  ["a true filter goes", (t) => t.filter(lit(1).lt(2)), "Scan"],
  ["a false filter reads nothing", (t) => t.sort("b").filter(a.gt(1).and(lit(1).gt(2))), "Values"],
  [
    "filters and projections become one",
    (t) =>
      t
        .filter(a.gt(1))
        .withColumns({ c: b.add(1) })
        .filter(col("c").gt(2))
        .rename({ c: "d" }),
    "Filter Scan",
  ],
  ["plain columns are only renamed", (t) => t.rename({ a: "z" }).select("s", "z"), "Select Scan"],
  ["a filter passes a sort", (t) => t.sort("b").filter(a.gt(5)), "Sort Filter Scan"],
  [
    "a filter enters a union",
    (t) => t.unionAll(t.drop("b")).filter(b.gt(2)),
    "Union Filter Scan Compute Values",
  ],
  ["a filter stays above a limit", (t) => t.limit(9).filter(a.gt(5)), "Filter Limit Scan"],
  ["a filter stays above a top", (t) => t.sort("b").limit(9).filter(a.gt(5)), "Filter Top Scan"],
  [
    "a filter stays above an aggregate without keys",
    (t) => t.aggregate({ n: count() }).filter(col("n").gt(1)),
    "Filter Aggregate Scan",
  ],
  [
    "a limit passes a projection",
    (t) =>
      t
        .withColumns({ c: a.add(1) })
        .limit(9, 2)
        .limit(30, 3),
    "Compute Limit Scan",
  ],
  ["a limit enters a union", (t) => t.unionAll(t).limit(5, 38), "Limit Union Limit Scan Limit Scan"],
  ["a sort and a limit are a top", (t) => t.sort(b.neg()).select("a").limit(5), "Select Top Compute Scan"],
  ["an offset is taken from the top", (t) => t.sort("b").limit(5, 3), "Limit Top Scan"],
  ["two sorts are one", (t) => t.sort(desc("a")).drop("a").sort("b"), "Select Sort Scan"],
  ["a sort under a top is not lost", (t) => t.sort(desc("a")).sort("b").limit(7), "Top Scan"],
] as const;

test.each(ORDERED)("%s", async (_, build, shape) => {
  const query = build(await table());
  expect(await shapeOf(query)).toBe(shape);
  await checkedRows(query);
});

const UNORDERED = [
  [
    "a filter on keys passes an aggregate",
    (t) =>
      t
        .groupBy("g")
        .aggregate({ n: sum("a") })
        .filter(col("n").gt(250).and(g.gt(0))),
    "Filter Aggregate Filter Scan",
  ],
  [
    "and so does what an OR asks of the keys in each branch",
    (t) =>
      t
        .groupBy("g")
        .aggregate({ n: sum("a") })
        .filter(g.eq(0).and(col("n").gt(250)).or(g.eq(1))),
    "Filter Aggregate Filter Scan",
  ],
  [
    "but not if a branch asks nothing of them",
    (t) =>
      t
        .groupBy("g")
        .aggregate({ n: sum("a") })
        .filter(col("n").gt(250).or(g.eq(1))),
    "Filter Aggregate Scan",
  ],
  ["a filter passes distinct", (t) => t.select("b", "g").distinct().filter(b.gt(g)), "Aggregate Filter Scan"],
  [
    "only a filter on keys passes a head",
    (t) =>
      t
        .groupBy("g")
        .head(2)
        .filter(a.gt(2).and(g.lt(2))),
    "Filter Head Filter Scan",
  ],
  ["a sort and a head are one", (t) => t.sort(desc("a")).groupBy("g").head(2), "Head Scan"],
  [
    "also through a projection",
    (t) =>
      t
        .sort(desc("a"))
        .select({ g, c: b.add(1) })
        .groupBy("g")
        .head(2),
    "Select Head Compute Scan",
  ],
  [
    "a sort under a sum goes",
    (t) =>
      t
        .sort("b")
        .groupBy("g")
        .aggregate({ n: sum("a") }),
    "Aggregate Scan",
  ],
  [
    "and so does one under a list that is not used",
    (t) =>
      t
        .sort("b")
        .aggregate({ n: max("a"), all: list("a") })
        .select("n"),
    "Aggregate Scan",
  ],
  [
    "a sort under a limit stays",
    (t) =>
      t
        .sort("b")
        .limit(3)
        .aggregate({ n: sum("a") }),
    "Aggregate Select Top Scan",
  ],
  [
    "an aggregate with nothing used still has its row",
    (t) => t.aggregate({ n: sum("a") }).select({ one: lit(1) }),
    "Compute Range",
  ],
] as const;

test.each(UNORDERED)("%s", async (_, build, shape) => {
  const query = build(await table());
  expect(await shapeOf(query)).toBe(shape);
  expect(await checkedRows(query, inAnyOrder)).not.toEqual([]);
});

test("a sort under a list stays", async () => {
  const query = (await table())
    .limit(3)
    .sort(desc("a"))
    .aggregate({ all: list("a") });
  expect(await query.toArray()).toEqual([{ all: [2, 1, 0] }]);
});

test("constants are folded, and only the columns that are used are read", async () => {
  const query = (await table()).withColumns({ c: a.add(lit(2).mul(3)), d: b.add(1) }).select("c");
  expect(await planOf(query)).toEqual(["Compute: c = a + 6", "  Scan: a"]);
});

test("what every branch of an or asks moves on its own", async () => {
  const n = col("n");
  const groups = (await table()).groupBy("g").aggregate({ n: sum("a") });
  const query = groups.filter(
    g
      .eq(1)
      .and(n.gt(500))
      .or(n.lt(250).and(g.eq(1))),
  );
  expect((await planOf(query))[2]).toMatch(/Filter: g = 1;/);
  expect(await checkedRows(query)).toEqual([{ g: 1, n: 247 }]);
});

test("a condition that may fail does not overtake its guard", async () => {
  const t = await table([{ g: 1000 }, { g: 1 }, { g: 1 }] as typeof ROWS, { g: "int32" });
  const fails = g.cast("int8").gt(0);
  const groups = t.groupBy("g").aggregate({ n: count() });
  expect(await groups.filter(col("n").gt(1)).filter(fails).toArray()).toEqual([{ g: 1, n: 2 }]);
  const guarded = t.filter(g.lt(100)).select({ small: g.cast("int8") });
  expect(await guarded.filter(col("small").gt(0)).toArray()).toHaveLength(2);
  await expect(groups.filter(fails).toArray()).rejects.toMatchObject({ code: "OVERFLOW" });
});

test("a condition that tells -0 from 0 does not pass the group that they share", async () => {
  const t = await table([{ a: -0 }, { a: 0 }, { a: Number.NaN }] as typeof ROWS, {});
  const groups = t.groupBy("a").aggregate({ n: count() });
  expect(await groups.filter(lit(1).div(a).gt(0).and(a.lt(1))).toArray()).toEqual([{ a: 0, n: 2 }]);
  expect(await shapeOf(groups.filter(lit(1).div(a).gt(0)))).toBe("Filter Aggregate Scan");
  expect(await shapeOf(groups.filter(a.gt(0)))).toBe("Aggregate Filter Scan");
});

test("strings that travel as codes come out as strings, whatever is between", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const t = engine.read(await writeParquet("select i::int a, 's' || i % 3 s from range(3000) t(i)"));
  const some = t.filter(col("s").ne("s1")).withColumns({ copy: col("s"), c: a.add(1) });
  const last = { a: 2999, s: "s2", copy: "s2", c: 3000 };
  expect(await some.sort(desc("a")).limit(1).toArray()).toEqual([last]);
  expect(await some.limit(1, 1999).toArray()).toEqual([last]);
  expect((await some.unionAll(some).toArray()).at(-1)).toEqual(last);
  expect(
    await some
      .groupBy("copy")
      .aggregate({ s: max("s") })
      .sort("s")
      .toArray(),
  ).toEqual([
    { copy: "s0", s: "s0" },
    { copy: "s2", s: "s2" },
  ]);
  engine.expectEmpty();
});
