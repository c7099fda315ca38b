import { afterAll, expect, test } from "vitest";
import { call, col, Engine } from "../../src/index.ts";

const engine = new Engine({ memoryLimit: "16MiB", threads: 0 });
afterAll(() => engine.close());

const valuesOf = async (text) => Object.values((await engine.sql(text).toArray())[0]);

test("moments lose no digits to what the values have in common", async () => {
  const of = (x) =>
    valuesOf(`select var_pop(x), skewness(x), kurtosis(x), corr(x, y), regr_slope(y, x), covar_samp(x, x) c
      from (select ${x} as x, i as y from range(3000) t(i))`);
  const expected = (await of("i * i % 101")).map((value) => expect.closeTo(value, 9));
  expect(await of("i * i % 101 + 9000000000000000000")).toEqual(expected);
  expect(await of("i * i % 101 + 1e15")).toEqual(expected);
});

test("fsum keeps what sum rounds away", async () => {
  expect(await valuesOf("select fsum(if(i = 0, 9007199254740992e0, 1)) from range(1001) t(i)")).toEqual([
    2 ** 53 + 1000,
  ]);
  expect(await valuesOf("select fsum(if(i = 1, 'inf'::double, 1)) from range(3) t(i)")).toEqual([Infinity]);
});

test("intervals are summed part by part", async () => {
  const spans = "(values (interval '1 month 2 days'), (null), (interval '-3 days 25 hours')) t(x)";
  expect(await valuesOf(`select sum(x)::text from ${spans}`)).toEqual(["1 month -1 day 25:00:00"]);
});

test("first and last take FILTER over a window", async () => {
  const framed = (name) => `${name}(i) filter (where i % 2 = 1) over (order by i rows 2 preceding)`;
  const rows = `select i, ${framed("first")} a, ${framed("last")} b from range(5) t(i)`;
  expect(await valuesOf(`select list(a order by i), list(b order by i) from (${rows})`)).toEqual([
    [null, 1, 1, 1, 3],
    [null, 1, 1, 3, 3],
  ]);
});

test("approx_count_distinct is near for any type, and takes -0 for 0", async () => {
  const values = ["i", "i / 7", "concat('a longer text ', i)", "i::decimal(30,2)", "[i]"];
  for (const count of [20, 1000, 40_000]) {
    const calls = values.map((value) => `approx_count_distinct(${value})`);
    for (const estimate of await valuesOf(`select ${calls} from range(${count}) t(i)`))
      expect(Math.abs(estimate / count - 1)).toBeLessThan(0.015);
  }
  expect(await valuesOf("select approx_count_distinct(x) from (values (0e0), (-0e0), (null)) t(x)")).toEqual([
    1,
  ]);
});

test("the approximate quantiles and the commonest values are exact", async () => {
  const calls =
    "approx_quantile(i, 0.5), approx_quantile(i / 1, [0.5]), reservoir_quantile(i, 0.9, 4), approx_top_k(least(i // 3, 2), 2)";
  expect(await valuesOf(`select ${calls} from range(10) t(i)`)).toEqual([4, [4.5], 8, [2, 0]]);
});

test("the builder calls them by groups, in pivots and over windows", async () => {
  const rows = engine.from([
    { k: "a", x: 1, y: 5 },
    { k: "a", x: 2, y: 9 },
    { k: "b", x: 4, y: 7 },
    { k: "a", x: 3, y: 1 },
  ]);
  const best = call("arg_max", col("x"), col("y"));
  const groups = rows
    .sort("y")
    .groupBy("k")
    .aggregate({
      best,
      first: call("first", col("x")),
      two: call("max", col("y"), 2),
      ends: call("quantile_disc", col("y"), call("list_value", 0, 1)),
    });
  expect(await groups.sort("k").toArray()).toEqual([
    { k: "a", best: 2, first: 3, two: [9, 5], ends: [1, 9] },
    { k: "b", best: 4, first: 4, two: [7], ends: [7, 7] },
  ]);
  const pivoted = rows
    .withColumns({ one: call("abs", 1) })
    .groupBy("one")
    .pivot("k", best);
  expect(await pivoted.toArray()).toEqual([{ one: 1, a: 2, b: 4 }]);
  const near = { rows: [-1, 0] };
  const framed = rows.select({ best: best.over(near), last: call("last", col("y")).over(near) });
  expect((await framed.toArray()).map(Object.values)).toEqual([
    [1, 5],
    [2, 9],
    [2, 7],
    [4, 1],
  ]);
});

test.each([
  ["bool_or(i)", "bool_or() needs bools"],
  ["bit_or(i / 2)", "bit_or() needs integers"],
  ["corr(i, 'a')", "corr() needs numbers"],
  ["max(i, i)", "The count of max() must be a constant whole number above 0."],
  ["arg_min(i, i, 0)", "The count of arg_min() must be"],
  ["quantile_cont(i, [0.5, null])", "The fraction of quantile_cont() must be"],
  ["wavg(distinct i, i)", "wavg() does not take DISTINCT."],
  ["sum(i) within group (order by i)", "WITHIN GROUP is for mode()"],
])("%s is refused", async (text, message) => {
  await expect(valuesOf(`select ${text} from range(3) t(i)`)).rejects.toMatchObject({
    code: "INVALID_QUERY",
    message: expect.stringContaining(message),
  });
});
