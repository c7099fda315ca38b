import { expect, test } from "vitest";
import { col, lit } from "../../../src/index.ts";
import { guardedEngine } from "../../support/engine.ts";
import { checkedRows, shapeOf } from "../../support/plans.ts";

const TRADES = [
  { symbol: "a", time: 5, size: 1 },
  { symbol: "a", time: 2, size: 2 },
  { symbol: "b", time: 1, size: 3 },
  { symbol: "a", time: null, size: 4 },
  { symbol: null, time: 9, size: 5 },
];
const QUOTES = [
  { symbol: "a", time: 4, price: 10 },
  { symbol: "a", time: 4, price: 11 },
  { symbol: "a", time: 2, price: 12 },
  { symbol: "b", time: 3, price: 14 },
  { symbol: "b", time: 3, price: 13 },
  { symbol: "a", time: null, price: 15 },
  { symbol: null, time: 1, price: 16 },
];

async function tables() {
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 0, unguarded: true });
  const [trades, quotes] = [engine.from(TRADES), engine.from(QUOTES)];
  return { engine, trades, quotes, sql: (text) => engine.sql(text, [], { trades, quotes }) };
}

const pricesOf = async (query) => (await checkedRows(query.sort("size"))).map(({ price }) => price);

test("joinAsOf takes the nearest row, the last of those that tie, and none for a null", async () => {
  const { trades, quotes } = await tables();
  const options = { on: "time", by: "symbol" };
  expect(await trades.joinAsOf(quotes, options).sort("size").limit(1).toArray()).toEqual([
    { ...TRADES[0], price: 11 },
  ]);
  expect(await pricesOf(trades.joinAsOf(quotes, options))).toEqual([11, 12, null, null, null]);
  expect(await pricesOf(trades.joinAsOf(quotes, { ...options, how: "inner" }))).toEqual([11, 12]);
  const forward = { ...options, direction: "forward" };
  expect(await pricesOf(trades.joinAsOf(quotes, forward))).toEqual([null, 12, 13, null, null]);
  expect(await pricesOf(trades.joinAsOf(quotes.sort("price"), forward))).toEqual([null, 12, 14, null, null]);
  const later = { leftOn: col("time").sub(1), rightOn: "time" };
  expect(await pricesOf(trades.joinAsOf(quotes, later))).toEqual([11, 16, null, null, 11]);
});

test("a side may have no rows, or only nulls", async () => {
  const { trades, quotes } = await tables();
  const blank = (query) => query.withColumns({ time: lit(null), symbol: lit(null) });
  for (const [left, right] of [
    [trades, quotes.limit(0)],
    [trades, blank(quotes)],
    [blank(trades), quotes],
    [blank(trades), blank(quotes)],
  ])
    expect(await pricesOf(left.joinAsOf(right, { on: "time", by: "symbol" }))).toEqual(Array(5).fill(null));
});

test("what comes after an as-of join does not change which row is the nearest", async () => {
  const { sql } = await tables();
  const joined = "trades t asof join quotes q using (symbol, time)";
  for (const [rest, prices] of [
    ["where price <> 11", [12]],
    ["where price + size <> 12", [12]],
    ["join (values (10), (12)) v(p) on p = price", [12]],
    ["join (values (10), (12)) v(p) on p = price join (values (1), (2)) w(s) on s = size", [12]],
  ])
    expect(await pricesOf(sql(`select size, price from ${joined} ${rest}`)), rest).toEqual(prices);
  const inner =
    "select max(price) from trades t asof join quotes q on t.time >= q.time where t.size = 1 and price < p";
  const outer = sql(`select p as size, (${inner}) as price from (values (11), (12)) v(p)`);
  expect(await pricesOf(outer)).toEqual([null, 11]);
  const single = "select size, 0 as price from trades t asof join (select 5 as time) using (time)";
  expect(await pricesOf(sql(single))).toEqual([0, 0]);
});

test("an as-of join without exactly one inequality is refused, and so are bad options", async () => {
  const { trades, quotes, sql } = await tables();
  const on = (condition) => sql(`from trades t asof join quotes q on ${condition}`).toArray();
  await expect(on("t.time = q.time and t.time > 1")).rejects.toThrow(/one inequality.*has none/);
  await expect(on("t.time between q.time and q.price")).rejects.toThrow(/one inequality.*has 2/);
  for (const [options, message] of [
    [{ by: "symbol" }, "joinAsOf() needs either { on }, or both { leftOn, rightOn }."],
    [{ on: ["symbol", "time"] }, "for equal keys, by"],
    [{ on: "time", by: ["time"] }, '"time" twice'],
    [{ on: "time", direction: "nearest" }, "direction"],
    [{ on: "time", how: "full" }, "how"],
  ])
    expect(() => trades.joinAsOf(quotes, options)).toThrow(message);
  await expect(trades.joinAsOf(quotes, { leftOn: "time", rightOn: "symbol" }).toArray()).rejects.toThrow(
    "joinAsOf()",
  );
});

test("only a join with many pairs to try is sorted or split", async () => {
  const { sql } = await tables();
  const shape = (rows, on) => shapeOf(sql(`from range(100000) a(x) join range(${rows}) b(y) on ${on}`));
  const band = "x between y and y + 2";
  expect(await shape(1000, band)).toContain("RangeJoin");
  expect(await shape(1000, "not (x < y or x > y + 2)")).toContain("RangeJoin");
  expect(await shape(10, band)).not.toContain("RangeJoin");
  expect(await shape(100000, `x = 2 * y and ${band}`)).not.toContain("RangeJoin");
  expect(await shape(1000, "x = y or x = 2 * y")).toContain("Union");
  expect(await shape(10, "x = y or x = 2 * y")).not.toContain("Union");
});

test("a value that may fail stays behind its guard", async () => {
  const { sql } = await tables();
  const texts = "(select x, case when x % 2 = 0 then x::text else 'none' end as s from range(400) t(x))";
  for (const [on, n] of [
    ["s <> 'none' and s::bigint between y and y + 1", 399],
    ["s <> 'none' and s::bigint = y or x = y + 399", 201],
  ]) {
    const query = sql(`select count(y) as n from ${texts} left join range(400) b(y) on ${on}`);
    expect(await shapeOf(query)).toContain("WithShared");
    expect(await query.toArray()).toEqual([{ n }]);
  }
});

test("bands whose ends may overflow link their tables, and a condition on one side is not tried on pairs", async () => {
  const { sql } = await tables();
  const chain = sql(`select count(*) as n from range(500) a(x), range(500) b(y), range(500) c(z)
    where x between z - 1 and z + 1 and z between y + 1 and y + 1`);
  expect((await shapeOf(chain)).match(/\w*Join/g)).toEqual(["RangeJoin", "RangeJoin"]);
  expect(await chain.toArray()).toEqual([{ n: 3 * 499 - 1 }]);
  const outer = sql("from trades t asof left join quotes q on t.time >= q.time and size > 1");
  expect(await outer.explain()).toMatch(/RangeJoin: left, as of \(/);
  expect(await pricesOf(outer)).toEqual([null, 12, 16, null, 11]);
});

test("values that are larger than a batch are compared, tried and fetched", async () => {
  const engine = await guardedEngine({ memoryLimit: "16MiB", threads: 0 });
  const rows = (length) =>
    engine.from(
      Array.from({ length }, (_, x) => ({ x, s: "x".repeat(x % 100 === 0 ? 300_000 : 1) + (1000 + x) })),
    );
  const query = engine.sql(
    `select count(*) as n, sum(length(b.s)) as bytes from $1 a left join $2 b
     on a.x >= b.x and a.s <= b.s and upper(a.s || b.s) = upper(b.s || a.s)`,
    [rows(101), rows(1100)],
  );
  expect(await shapeOf(query)).toContain("RangeJoin");
  expect(await query.toArray()).toEqual([{ n: 101, bytes: 2 * 300_004 + 99 * 5 }]);
});
