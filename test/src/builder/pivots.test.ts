import { expect, test } from "vitest";
import { count, list, max, sum } from "../../../src/index.ts";
import { guardedEngine } from "../../support/engine.ts";

const SALES = [
  { shop: "a", month: 10, amount: 1 },
  { shop: "a", month: 2, amount: 2 },
  { shop: "b", month: null, amount: 4 },
  { shop: "a", month: 2, amount: 8 },
];

const smallEngine = (options) => guardedEngine({ memoryLimit: "8MiB", threads: 0, ...options });
const namesOf = async (query) => (await query.schema()).map(({ name }) => name);

test("a pivot finds its values, in their order and with the null", async () => {
  const query = (await smallEngine()).from(SALES).groupBy("shop").pivot("month", sum("amount"));
  expect(await namesOf(query)).toEqual(["shop", "2", "10", "NULL"]);
  expect(await query.explain()).toContain("Aggregate");
  expect(await query.sort("shop").toArray()).toEqual([
    { shop: "a", 2: 10, 10: 1, NULL: null },
    { shop: "b", 2: null, 10: null, NULL: 4 },
  ]);
});

test("listed values keep every group, and need no first pass", async () => {
  const engine = await smallEngine();
  const pivoted = (aggregate) =>
    engine
      .from(SALES.values())
      .groupBy("shop")
      .pivot("month", aggregate, { values: [2, 2.5] })
      .sort("shop")
      .toArray();
  expect(await pivoted(list("amount"))).toEqual([
    { shop: "a", 2: [2, 8], 2.5: null },
    { shop: "b", 2: null, 2.5: null },
  ]);
  expect(await pivoted(count())).toEqual([
    { shop: "a", 2: 2, 2.5: 0 },
    { shop: "b", 2: 0, 2.5: 0 },
  ]);
});

test("the rows of a value that is not listed overflow no sum", async () => {
  const rows = [1, 2, 2].map((month) => ({ month, amount: 2n ** 62n }));
  const query = (await smallEngine())
    .from(rows)
    .groupBy()
    .pivot("month", sum("amount"), { values: [1] });
  expect(await query.toArray({ int64: "bigint" })).toEqual([{ 1: 2n ** 62n }]);
});

test("no value is lost to the name of another", async () => {
  const labels = ["", "''", "NULL", "__proto__", "a", "A", "key", "key_1", null];
  const rows = labels.map((label, place) => ({ key: -1, label, place }));
  const [row] = await (await smallEngine()).from(rows).groupBy("key").pivot("label", max("place")).toArray();
  expect(Object.entries(row)).toEqual([
    ["key", -1],
    ["''", 0],
    ["''_1", 1],
    ["A", 5],
    ["NULL", 2],
    ["__proto__", 3],
    ["a", 4],
    ["key_2", 6],
    ["key_1", 7],
    ["NULL_1", 8],
  ]);
});

test.for([
  ["floats", [0, -0, Number.NaN, 1.5], [2, 1, 1]],
  ["bools", [true, false, true], [1, 2]],
  ["lists", [[0.5, 0], [0.5, -0], [], null], [2, 1, 1]],
  ["nulls", [null, null], [2]],
])("a pivot on %s counts every row", async ([, labels, counts]) => {
  const query = (await smallEngine())
    .from(labels.map((label) => ({ label })))
    .groupBy()
    .pivot("label", count());
  const [row] = await query.toArray();
  expect((await namesOf(query)).map((name) => row[name])).toEqual(counts);
});

test("an input that cannot be read twice, or differs then, is refused", async () => {
  const engine = await smallEngine();
  const pivoted = (data) => engine.from(data).groupBy().pivot("month", count()).toArray();
  let month = 0;
  await expect(pivoted(SALES.values())).rejects.toThrow("reads its input twice");
  await expect(pivoted(() => [{ month: month++ }])).rejects.toThrow("that its first pass did not");
});

test("a first pass leaves a one-shot source beside it unread", async () => {
  const engine = await smallEngine();
  const counts = engine.from(SALES).groupBy("shop").pivot("month", count());
  const query = engine.from([{ shop: "b" }].values()).join(counts, { on: "shop" });
  expect(await query.toArray()).toEqual([{ shop: "b", 2: 0, 10: 0, NULL: 1 }]);
});

test("an unpivot keeps the order of rows and their nulls, and reads its input once", async () => {
  const names = Array.from({ length: 150 }, (_, place) => `c${place}`);
  const cellOf = (id, place) => ((id + place) % 7 === 0 ? null : "x".repeat(place % 5) + id);
  const rows = Array.from({ length: 60 }, (_, id) => ({
    id,
    ...Object.fromEntries(names.map((name, place) => [name, cellOf(id, place)])),
  }));
  const engine = await smallEngine({ memoryLimit: "2MiB", threads: 2 });
  const query = engine.from(rows.values()).unpivot(names, { name: "column", value: "text" });
  expect(await query.toArray()).toEqual(
    rows.flatMap(({ id }) => names.map((column, place) => ({ id, column, text: cellOf(id, place) }))),
  );
});

test("an unpivot changes no value", async () => {
  const engine = await smallEngine();
  const values = (whole) =>
    engine
      .from([{ whole, float: 0.5 }])
      .unpivot(["whole", "float"])
      .select("value")
      .toArray();
  expect(await values(3n)).toEqual([{ value: 3 }, { value: 0.5 }]);
  await expect(values(2n ** 53n + 1n)).rejects.toMatchObject({ code: "OVERFLOW" });
  const digits = engine
    .sql("select 0.1::decimal(38, 20) as a, null::decimal(18, 2) as b, 1e0 as c")
    .unpivot(["a", "b", "c"]);
  expect((await digits.toArray()).map(({ value }) => value)).toEqual([0.1, null, 1]);
});

test.for([
  ["an aggregate such as", (sales) => sales.groupBy().pivot("month", "amount")],
  ["must be an array", (sales) => sales.groupBy().pivot("month", count(), { values: 2 })],
  ['no option "value"', (sales) => sales.groupBy().pivot("month", count(), { value: [2] })],
  ["cannot mix", (sales) => sales.groupBy().pivot("month", count(), { values: ["may"] })],
  ["twice", (sales) => sales.groupBy().pivot("month", count(), { values: [2, 2n] })],
  ["an array of names", (sales) => sales.unpivot("month")],
  ["at least one column", (sales) => sales.unpivot([])],
  ["cannot mix", (sales) => sales.unpivot(["shop", "month"])],
  ['two columns "shop"', (sales) => sales.unpivot(["month"], { name: "shop" })],
])("a mistake is told: %s", async ([problem, build]) => {
  const sales = (await smallEngine()).from(SALES);
  await expect(async () => build(sales).toArray()).rejects.toThrow(problem);
});
