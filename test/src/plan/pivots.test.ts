import { expect, test } from "vitest";
import { col, sum, when } from "../../../src/index.ts";
import { guardedEngine } from "../../support/engine.ts";
import { checkedRows, inAnyOrder, shapeOf } from "../../support/plans.ts";

const SALES = Array.from({ length: 300 }, (_, row) => ({
  shop: row % 23 === 0 ? null : row % 7,
  month: row % 31 === 0 ? null : (row * row) % 29,
  name: `month ${row % 27}`,
  amount: row % 5 === 0 ? null : row - 100,
}));
const MONTHS = [...Array(24).keys()];

const smallEngine = () => guardedEngine({ memoryLimit: "8MiB", unguarded: true });

async function ofSales(sql) {
  const engine = await smallEngine();
  const sales = engine.from(SALES, { schema: { shop: "int32", month: "int32", amount: "int64" } });
  return engine.sql(sql, [], { sales });
}

async function expectPivoted(query, isPivoted = true) {
  expect((await shapeOf(query)).match(/Aggregate/g).length > 1).toBe(isPivoted);
  await checkedRows(query, inAnyOrder);
}

const pivotOf = (cell, others = "") =>
  `select shop, ${others} ${MONTHS.map((month) => `${cell.replaceAll("#", month)} as m${month}`)} from sales group by shop`;

test.for([
  ["sum(case when month = # then amount end)"],
  ["sum(case month when # then amount / 4 else 0 end)"],
  ["sum(case when # = month then 1 else 0 end)"],
  ["count(*) filter (where name = 'month #')"],
  ["count(distinct amount % 3) filter (where month = #)"],
  ["avg(amount) filter (where month % 26 = #)"],
  ["max(name) filter (where month = #)"],
  ["sum(amount) filter (where month = # and name = 'month 4')"],
  ["sum(case when month % 5 = # % 5 and month = # then amount else 0 end)"],
  // It would fail for the months that have no column.
  ["sum(case when month = # then (month + 104)::tinyint end)"],
  ["sum(amount) filter (where month = #)", "count(*), sum(amount), avg(amount), min(name),"],
])("a pivot of %s groups by its label first", async ([cell, others]) => {
  await expectPivoted(await ofSales(pivotOf(cell, others)));
});

test.for([
  ["sum(case when month = # then amount else 1 end)"],
  ["min(case when month = # then amount else 0 end)"],
  ["sum(case when month = # then amount + # end)"],
  ["sum(amount) filter (where month > #)"],
  ["sum(amount) filter (where month = # and (month + 104)::tinyint = # + 104)"],
  ["sum(amount) filter (where month = #)", "variance(amount),"],
])("a pivot of %s stays as it is", async ([cell, others]) => {
  await expectPivoted(await ofSales(pivotOf(cell, others)), false);
});

test("the builder's pivot groups by its label too, and a total beside it is checked only as a whole", async () => {
  const engine = await smallEngine();
  const cells = MONTHS.map((month) => [`m${month}`, sum(when(col("month").eq(month)).then(col("amount")))]);
  const pivot = (amounts) =>
    engine
      .from(amounts.map((amount) => ({ shop: 1, month: amount > 0n ? 99 : 1, amount })))
      .groupBy("shop")
      .aggregate({ total: sum("amount"), ...Object.fromEntries(cells) });
  const large = 2n ** 62n;

  expect(await shapeOf(pivot([1n]))).toContain("Sort Aggregate");
  const [{ total, m1 }] = await pivot([large, large, -large]).toArray({ int64: "bigint" });
  expect([total, m1]).toEqual([large, -large]);
  await expect(pivot([large, large]).toArray()).rejects.toMatchObject({ code: "OVERFLOW" });
});
