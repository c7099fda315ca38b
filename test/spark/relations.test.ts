import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { col, count, desc, lag, list, rowNumber, stringAgg, sum } from "spillway";
import { afterAll, describe, expect, test } from "vitest";
import { bothEngines, verdictOn } from "../support/spark.ts";

const engines = bothEngines();
const FLOATS = [Number.NaN, -0, 0, 0.1, null, -2.5, Infinity, 0.1, 7, -Infinity, Number.NaN];
const ROWS = Array.from({ length: 23 }, (_, id) => ({
  id,
  g: [1, 2, null, 1][id % 4],
  k: id % 7 === 3 ? null : (id * 5) % 6,
  x: id % 5 === 2 ? null : ((id * 37) % 11) - 3,
  f: FLOATS[id % FLOATS.length],
  s: ["é", "a", null, "", "b'"][id % 5],
}));
const TYPED = `SELECT CAST(id AS INT) AS id, CAST(g AS INT) AS g, CAST(k AS INT) AS k, CAST(x AS INT) AS x, f, s,
  CAST(x AS BIGINT) + 9007199254740993000 AS big, CAST(x * 1.25 AS DECIMAL(9, 2)) AS d, x / 10 AS tenth,
  DATE '2024-02-27' + CAST(k AS INT) AS day FROM given`;
engines.local.register("given", engines.local.from(ROWS));
const path = join(mkdtempSync(join(tmpdir(), "spillway-")), "t.parquet");
await engines.local.sql(TYPED).write(path);
afterAll(() => rmSync(dirname(path), { recursive: true }));
for (const engine of Object.values(engines)) engine.register("t", engine.read(path));

const verdictOf = (text) => verdictOn(engines, (engine) => engine.sql(text));
const each = (calls, after = "") => calls.map((call, place) => `${call} ${after} AS v${place}`).join(", ");

// biome-ignore format: a list
const IN_ANY_ORDER = [
  "count(*)", "count(DISTINCT f)", "sum(x)", "sum(d) FILTER (k > 1)", "avg(big)", "avg(d)", "min(f)", "max(s)", "bool_and(x > 0)", "bit_xor(x)",
  "median(x)", "median(f)", "median(s)", "median(day)", "quantile_cont(d, 0.9)", "quantile_cont(tenth, 1 / 3)", "quantile_disc(x, -0.25)", "product(tenth)",
];
// biome-ignore format: a list
const IN_ORDER = [
  "list(x)", "list(s) FILTER (k > 2)", "string_agg(s, ' ''')", "first(x)", "last(s)", "list(id ORDER BY s DESC, k NULLS FIRST, id)",
  "arg_max(s, id)", "first(id ORDER BY k DESC, s, d NULLS FIRST, id DESC)",
];

describe("gives the embedded engine's answer", () => {
  // biome-ignore format: a table
  test.each(Object.entries({
    "aggregates": `SELECT g, ${each([...IN_ANY_ORDER, ...IN_ORDER, "list(DISTINCT f ORDER BY f)"])} FROM (FROM t ORDER BY k) GROUP BY g ORDER BY g`,
    "aggregates of no rows": `SELECT ${each([...IN_ANY_ORDER, ...IN_ORDER])} FROM (FROM t ORDER BY k) WHERE id < 0`,
    "moments": `SELECT g, ${each(["variance(big)", "stddev(f)", "var_pop(d)", "skewness(d * d)", "kurtosis(d)", "corr(big, d)", "corr(d, g)", "regr_intercept(d, k)", "geomean(k)"])} FROM t GROUP BY g ORDER BY g`,
    "aggregates that are made of others": `SELECT ${each(["mode(k)", "entropy(k)", "mad(x)", "arg_min(id, k, 6)", "histogram(k)"])} FROM t`,
    "grouping sets": "SELECT g, k, grouping(g, k), avg(d), count(*) FROM t GROUP BY CUBE (g, k) ORDER BY ALL",
    "keys of floats": "SELECT f, count(*) FROM t GROUP BY f ORDER BY f",
    "window functions": `SELECT id, ${each(["row_number()", "rank()", "dense_rank()", "percent_rank()", "cume_dist()", "ntile(3)", "lag(x, 2, id)", "lead(x, -1)", "lead(x IGNORE NULLS)", "first_value(x IGNORE NULLS)", "last_value(s)", "nth_value(x, 3)", "nth_value(x, g)"], "OVER (PARTITION BY g ORDER BY k DESC)")} FROM t ORDER BY id`,
    "aggregates in frames": `SELECT id, ${each([...IN_ANY_ORDER, ...IN_ORDER, "variance(big)"], "OVER (PARTITION BY g ORDER BY k ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING)")} FROM t ORDER BY id`,
    "frames": `SELECT id, ${each([
      "id DESC ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING", "k GROUPS BETWEEN 2 PRECEDING AND 1 PRECEDING", "k DESC RANGE BETWEEN 1.5 PRECEDING AND UNBOUNDED FOLLOWING",
      "big RANGE BETWEEN UNBOUNDED PRECEDING AND 1000000000000000000 FOLLOWING", "f RANGE BETWEEN 2.5 PRECEDING AND CURRENT ROW", "d NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 2.5 FOLLOWING",
      "day RANGE BETWEEN INTERVAL 36 HOURS PRECEDING AND 1 FOLLOWING", "k RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING", "k NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
    ].map((frame) => `list(id ORDER BY id) OVER (ORDER BY ${frame})`))} FROM t ORDER BY id`,
    "limits and ties": "(FROM t ORDER BY k LIMIT 4 OFFSET 2) UNION ALL (FROM t ORDER BY g DESC LIMIT 3000000000 OFFSET 19) UNION ALL (FROM t LIMIT (SELECT 2))",
    "rows made of one": "SELECT id, name, value, unnest([id, g]) FROM (UNPIVOT t ON k, x) ORDER BY g",
    "a range with its ordinals": "FROM range(5, 9) WITH ORDINALITY",
    "subqueries": "SELECT id, x IN (SELECT k FROM t u WHERE u.g = t.g), (SELECT s FROM t u WHERE u.k < t.k ORDER BY id DESC LIMIT 1 OFFSET 1) FROM t ORDER BY id",
    "an as-of join": "SELECT t.id, u.id FROM t ASOF LEFT JOIN t u ON t.g = u.g AND t.x > u.k ORDER BY ALL",
    "a pivot": "PIVOT t ON g USING sum(x) GROUP BY s ORDER BY s",
    "one set of rows for each reader": "WITH w AS (SELECT g, id FROM t GROUP BY ALL LIMIT 5) SELECT count(*) FROM w a JOIN w b USING (id)",
    "no failure for a row that a join drops": `SELECT count(*) FROM (SELECT CAST(a.v AS INT) AS n FROM (VALUES (1, '1'), (2, 'x'), (30, 'x')) a(id, v) JOIN t USING (id) WHERE g = 2) WHERE n > 0 AND n IN (SELECT k FROM t)`,
    "a sum that overflows": "SELECT sum(big) FROM t",
  }))("for %s", async (_, text) => {
    expect(await verdictOf(text)).toBe("same");
  });

  test("for the builder's windows, and its verbs after a sort", async () => {
    const windows = (engine) =>
      engine
        .read(path)
        .withColumns({ n: rowNumber().over({ partitionBy: "g", orderBy: "k" }), before: lag("x").over({}) })
        .withColumns({ total: sum("n").over({ orderBy: desc("s"), rows: [-1, Infinity] }) });
    expect(await verdictOn(engines, windows)).toBe("same");
    const heads = (engine) =>
      windows(engine)
        .sort("k")
        .groupBy("g")
        .head(2)
        .sort("id")
        .aggregate({ all: list("total"), n: count() });
    expect(await verdictOn(engines, heads)).toBe("same");
  });
});

describe("refuses", () => {
  test.each([
    [/under head.*Sort them first/, (rows) => rows.groupBy("g").head(1)],
    [
      /under list.*Sort them first/,
      (rows) => rows.withColumns({ n: rowNumber().over({}) }).aggregate({ l: list("n") }),
    ],
    [/under stringAgg.*Sort them first/, (rows) => rows.groupBy("g").aggregate({ l: stringAgg("s") })],
    [/a limit with no sort/, (rows) => rows.filter(col("s").cast("int32").gt(0)).limit(1)],
    [
      /so many steps/,
      (rows) =>
        Array.from({ length: 500 }).reduce((query) => query.sort("k").limit(9).filter(col("x").gt(0)), rows),
    ],
    [
      /so many steps/,
      (rows) =>
        Array.from({ length: 38 }).reduce(
          (query) => query.sort("k").limit(9).filter(col("x").gt(0)).filter(col("big").add(1).gt(0)),
          rows,
        ),
    ],
  ])("with %s", async (message, build) => {
    await expect(build(engines.spark.read(path)).toArray()).rejects.toThrow(message);
  });

  test.each([
    [/EXCLUDE/, "SELECT sum(x) OVER (ORDER BY k ROWS 1 PRECEDING EXCLUDE TIES) FROM t"],
    [/months/, "SELECT sum(x) OVER (ORDER BY day RANGE INTERVAL 1 MONTH PRECEDING) FROM t"],
    [/no constant/, "SELECT lag(x, k) OVER (ORDER BY id) FROM t"],
    [/has a map/, "SELECT DISTINCT h FROM (SELECT histogram(k) AS h FROM t GROUP BY g)"],
    [/full as-of/, "FROM t ASOF FULL JOIN t u ON t.x > u.k"],
  ])("with %s", async (message, text) => {
    await expect(engines.spark.sql(text).toArray()).rejects.toThrow(message);
  });
});
