import { tableFromArrays } from "apache-arrow";
import { expect, test, vi } from "vitest";
import { col, count, desc, type Expression, lit, stringAgg, sum } from "../../../src/index.ts";
import { guardedEngine, rowsWithStats } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";
import { shapeOf } from "../../support/plans.ts";

const PEOPLE = [
  { name: "Ann", age: 30, tags: ["a"] },
  { name: "Bo", age: 41, tags: [] },
];

test.each([
  ["filter", (query) => query.filter(col("agee").gt(1))],
  ["select", (query) => query.select({ x: col("agee").add(1) })],
  ["withColumns", (query) => query.withColumns({ x: col("agee") })],
  ["drop", (query) => query.drop("agee")],
  ["rename", (query) => query.rename({ agee: "x" })],
  ["sort", (query) => query.sort(desc("agee"))],
  ["groupBy", (query) => query.groupBy("agee").head(1)],
  ["aggregate", (query) => query.aggregate({ x: sum("agee") })],
  ["join", (query) => query.join(query, { on: "agee" })],
])("%s names itself and the nearest column", async (verb, build) => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  await expect(build(engine.from(PEOPLE)).explain()).rejects.toMatchObject({
    code: "INVALID_QUERY",
    message: `${verb}(): there is no column "agee". Did you mean "age"?`,
  });
});

test.each([
  [/^filter\(\).*"age"/, (query) => query.filter(col("age"))],
  [
    /^withColumns\(\): add\(\).*"name"/,
    (query) => query.withColumns({ x: col("name").add(1) }).select("age"),
  ],
  [/^sort.*"tgas"/, (query) => query.sort("tgas").aggregate({ n: count() })],
  [/^unionAll\(\).*"age"/, (query) => query.unionAll(query.select({ age: col("name") }))],
  [/^rename\(\).*two columns "age"/, (query) => query.rename({ name: "age" })],
  [/^drop\(\).*no columns/, (query) => query.drop("name", "age", "tags")],
  [/^join\(\).*"age".*"name"/, (query) => query.join(query, { leftOn: "age", rightOn: "name" })],
  [
    /^join\(\).*two columns "age_right"/,
    (query) => query.withColumns({ age_right: lit(1) }).join(query, { on: "name" }),
  ],
])("%s is found before a row is read, even in a part that is not needed", async (message, build) => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  await expect(build(engine.from(PEOPLE)).explain()).rejects.toThrow(message);
});

test("withColumns replaces in place or appends, and reads the columns as they were", async () => {
  const people = (await guardedEngine({ memoryLimit: "1MiB" })).from(PEOPLE).drop("tags").limit(1);
  const changed = people.withColumns({ twin: col("age"), name: col("age").add(1), age: col("name") });
  expect(JSON.stringify(await changed.toArray())).toBe('[{"name":31,"age":"Ann","twin":30}]');
  expect(JSON.stringify(await people.rename({ name: "age", age: "name" }).toArray())).toBe(
    '[{"age":"Ann","name":30}]',
  );
});

test("expressions serve as sort keys, group keys and arguments", async () => {
  const numbers = (await guardedEngine({ memoryLimit: "2MiB" })).from([1, 2, 3, 4, 5].map((x) => ({ x })));
  expect((await numbers.sort(col("x").mod(2), desc("x")).toArray()).map(({ x }) => x)).toEqual([
    4, 2, 5, 3, 1,
  ]);
  const groups = numbers
    .groupBy({ odd: col("x").mod(2) })
    .aggregate({ squares: sum(col("x").mul(col("x"))) });
  expect(await groups.sort("odd").toArray()).toEqual([
    { odd: 0, squares: 20 },
    { odd: 1, squares: 35 },
  ]);
  const asText = numbers.aggregate({ all: stringAgg(col("x").cast("int32"), "-") });
  expect(await asText.toArray()).toEqual([{ all: "1-2-3-4-5" }]);
});

test("unionAll matches by name, unifies types and fills in nulls", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const first = engine.from([{ a: 1, b: "x" }], { schema: { a: "int32" } });
  const both = first.unionAll(engine.from([{ c: true, a: 2.5 }])).unionAll(first);
  expect((await both.schema()).map(({ name, type }) => `${name} ${type}`)).toEqual([
    "a float64",
    "b string",
    "c bool",
  ]);
  expect(await both.toArray()).toEqual([
    { a: 1, b: "x", c: null },
    { a: 2.5, b: null, c: true },
    { a: 1, b: "x", c: null },
  ]);
});

test("a column that cannot be read is an error only where its values are used", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const source = engine
    .read([await writeParquet("select 1 a, 2 b"), await writeParquet("select 1 a, 'x' b")])
    .limit(1);
  const passedOn = source.rename({ b: "c" }).unionAll(source).sort("a");
  expect(await passedOn.select("a").toArray()).toEqual([{ a: 1 }, { a: 1 }]);
  for (const query of [
    passedOn,
    source.filter(col("b").isNull()).select("a"),
    source.distinct().select("a"),
  ]) {
    await expect(query.toArray()).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringContaining('"b"'),
    });
  }
});

test("a one-shot source that is used twice is refused before any row, and closed", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const closed = vi.fn(() => ({ done: true }));
  const endless = { [Symbol.iterator]: () => ({ next: () => ({ value: { x: 1 } }), return: closed }) };
  await expect(engine.from(endless).unionAll(engine.from(endless)).limit(1).toArray()).rejects.toMatchObject({
    code: "INVALID_QUERY",
    message: expect.stringContaining("only once"),
  });
  expect(closed).toHaveBeenCalledOnce();
});

test("a union of very many inputs is one operator, and needs the memory of one", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  let all = engine.from([{ x: 0 }]);
  for (let x = 1; x < 1000; x++) all = all.unionAll(engine.from([{ x }]));
  const { rows, stats } = await rowsWithStats(all);
  expect(rows.map(({ x }) => x)).toEqual([...Array(1000).keys()]);
  expect(stats.operators.filter(({ name }) => name === "Union")).toHaveLength(1);
  engine.expectEmpty();
});

test("the inputs of a union may spill, or be stopped early, in the memory that they share", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB", threads: 2 });
  const numbers = engine.from(tableFromArrays({ x: Float64Array.from({ length: 200_000 }, (_, x) => x) }));
  const early = numbers
    .sort(desc("x"))
    .withColumns({ x: col("x").add(1) })
    .limit(2, 100_000);
  const all = early.unionAll(numbers.filter(col("x").gt(4)).limit(1)).unionAll(early);
  const { rows, stats } = await engine.whileShrinking(rowsWithStats(all));
  expect(rows.map(({ x }) => x)).toEqual([100_000, 99_999, 5, 100_000, 99_999]);
  expect(stats.spillCount).toBeGreaterThan(0);
  engine.expectEmpty();
});

test.each(["objects", "ndjson"])(
  "a union goes on past a source of %s that is stuck beyond its limit",
  async (format) => {
    const engine = await guardedEngine({ memoryLimit: "8MiB" });
    const rows = Array.from({ length: 6000 }, (_, x) => ({ x, filler: "a".repeat(200) }));
    async function* stuck() {
      yield* format === "objects" ? rows : rows.map((row) => `${JSON.stringify(row)}\n`);
      await new Promise(() => {});
    }
    const source = engine
      .from(stuck, format === "objects" ? {} : { format, schema: { x: "int32" } })
      .select("x");
    const last = source.filter(col("x").eq(5999)).limit(1);
    expect(await last.unionAll(engine.from([{ x: -1 }])).toArray()).toEqual([{ x: 5999 }, { x: -1 }]);
    engine.expectEmpty();
  },
);

test("chains of thousands of verbs are planned and run", async () => {
  const engine = await guardedEngine({ memoryLimit: "64MiB", unguarded: true });
  const start = engine.from([{ x: 0 }, { x: -1e9 }]);
  let [added, filtered, doubled] = [start, start, engine.from([{ x: 1 }])];
  for (let step = 0; step < 8000; step++) added = added.withColumns({ x: col("x").add(1) });
  for (let step = 0; step < 200; step++)
    filtered = filtered.withColumns({ x: col("x").add(1) }).filter(col("x").gt(step));
  for (let step = 0; step < 100; step++) doubled = doubled.withColumns({ x: col("x").add(col("x")) });
  expect(await added.limit(1).toArray()).toEqual([{ x: 8000 }]);
  expect((await shapeOf(added)).split(" ").length).toBeLessThan(200);
  expect(await filtered.toArray()).toEqual([{ x: 200 }]);
  expect(await doubled.toArray()).toEqual([{ x: 2 ** 100 }]);
});

test("the deepest expression that can be built is planned and run", async () => {
  const rows = (await guardedEngine({ memoryLimit: "16MiB", unguarded: true })).from([{ x: 998 }, { x: -1 }]);
  const steps = [...Array(999).keys()];
  const any = steps.map((step) => col("x").eq(step)).reduce((either, or) => either.or(or));
  const total = steps.reduce((soFar) => soFar.add(1), col("x") as Expression);
  expect(await rows.filter(any).select({ total }).toArray()).toEqual([{ total: 1997 }]);
});
