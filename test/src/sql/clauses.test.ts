import { describe, expect, test, vi } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine, expectSameAsDuckDb } = sqlFixture();

describe("as in DuckDB, with its names", () => {
  test.each([
    "from people",
    "from people select id, pay where id > 2",
    "select * exclude (home, hired) replace (id * 2 as id) rename (pay as wage) from people",
    "select p.* exclude home, t.* exclude (team) from people p join teams t using (team)",
    "select * exclude (teams.label) from teams join sites using (site)",
    "select * replace (site + 1 as site) from teams natural full join (select site from sites)",
    "select home.* exclude (zip) from people",
    "select * like '%e' from teams",
    "select columns('^(id|pay)$') from people",
    "select max(columns(* exclude (home, hired, pay))) from people",
    "select columns(['team', 'id']) from people where columns(['id', 'team']) > 2",
    "select columns(lambda name: name like 't%') from people",
    "select columns('(te)(am)') as '\\2_\\1' from people",
    "select coalesce(*columns(['team', 'id'])) as first from people",
    "select n: id, name.upper().length() as size, #3 as third from people",
    "select id, pay from people union all by name select 7 as PAY, 'x' as extra",
    "select * from range(3), generate_series(5, 1, -2)",
    "select *, range from range(2) a join range(3) b using (range)",
    "select *, i + j.j as total, range, j.generate_series from range(3) i, generate_series(i, 2) j",
  ])("%s", (text) => expectSameAsDuckDb(text, { names: true }));
});

describe("as in DuckDB", () => {
  test.each([
    "select team from people except select team from teams",
    "select team from people intersect select team from teams",
    "select team, pay from people except all select 10, 80",
    "select i % 3 from range(10) t(i) except all select i % 4 from range(7) t(i)",
    "select i % 3 from range(10) t(i) intersect all select i % 4 from range(7) t(i)",
    "select 1 union select 2 intersect select 3 except select 4 union all select 1",
    "select id + 1 as a from people union select team as b from teams order by b",
    "select id from people order by id limit 1 + 1 offset 4 // 2",
    "select id from people order by id desc limit (select count(*) from sites) offset (select min(site) from sites)",
    "select id from people order by id limit null offset '3'",
    "select * from range(0)",
    "select * from range(5, 2)",
    "select * from range(2, 11, 3) union all select * from generate_series(2, 11, 3)",
    "select * from range(-9223372036854775807, 9223372036854775807, 9223372036854775807)",
    "select * from range(null)",
    "select * from range(100000000000) limit 3",
    "select id, i from people, range(id, 4) t(i)",
    "select * from range(date '2020-02-27', date '2020-03-02', interval 1 day)",
    "select * from generate_series(timestamp '2020-01-15 10:00:00', timestamp '2020-05-15 10:00:00', interval 2 month)",
    "select * from range(timestamp '2020-05-15', timestamp '2020-01-15', interval '-1 month')",
    "select list(id), list(pay order by pay desc), string_agg(name, '-' order by hired) from people",
    "select team, list(id order by id desc) filter (pay > 50), list(id order by name nulls first, id) from people group by team",
    "select list(distinct team order by team desc), list(distinct team order by team), count(*) from people",
    "select string_agg(distinct team * 5, ',' order by team * 5) from people",
    "select team, any_value(name order by id desc), any_value(pay order by id) filter (where id > 1) from people group by all",
    "select list(id) filter (where false), count(*) filter (where id > 2) from people",
    "select 0.1::float in (select 0.1)",
    "select [id, team] from people order by [team, id] desc",
    "select id from people where id % 2 and team >= all ([10, 20])",
    "select id + 1 as id from people group by id + 1 order by -(id + 1)",
    "select team, sum(id) as id from people group by team having id > 3",
    `select n % 3 as k, ${[0, 0.25, 0.3, 1 / 3, 1].flatMap((part, index) => ["disc", "cont"].map((how) => `quantile_${how}(nullif(n, 4), ${part} order by n desc) as ${how}${index}`))},
      quantile_disc(n::text, 0.25 order by 1 + n desc) as text from range(25) t(n) group by k`,
  ])("%s", (text) => expectSameAsDuckDb(text));
});

test("each ? is the next parameter", async () => {
  const query = engine.sql(
    "select id, (select ?) as a, (select ?) as b from people where id in (?) limit ?",
    ["x", "y", [2, 3], 1],
  );
  expect(await query.toArray()).toEqual([{ id: 2, a: "x", b: "y" }]);
});

test("a WITH query that is used twice runs once, even of a one-shot source", async () => {
  const rows = [1, 2, 3].map((n) => ({ n }));
  const make = vi.fn(() => rows.values());
  for (const source of [make, rows.values()]) {
    const text =
      "with t as (from $1) select a.n from t a, t b where a.n = b.n + 1 and a.n < (select max(n) from t)";
    expect(await engine.sql(text, [engine.from(source)]).toArray()).toEqual([{ n: 2 }]);
  }
  expect(make).toHaveBeenCalledOnce();
});

test("what a WITH query keeps for its readers spills, and is no more than they want", async () => {
  const common = "with t as (select i, 'row ' || i * 7919 as name from range(1500000) r(i))";
  const whole = await engine
    .sql(`${common} select max(name) from t union all select min(name) from t`)
    .analyze();
  expect(whole.rows).toBe(2);
  expect(whole.spilledRows).toBeGreaterThan(750_000);
  expect(whole.spilledRows).toBeLessThanOrEqual(1_500_000);
  const few = await engine
    .sql(`${common} select name from t where i < 2 union all select name from t where i = 9`)
    .analyze();
  expect(few).toMatchObject({ rows: 3, spilledRows: 0 });
});

test.each([
  ["select count(*) as n from $1 a join $1 b on a.k is not distinct from b.k", 40_002],
  ["select count(*) as n from $1 a where a.k + 1 not in (select k from $1 where k is not null)", 1],
  ["select count(k + 1 in (select k from $1)) as n from $1", 39_997],
  ["select count(*) as n from $1 a where (k, k) not in (select k + 1, k + 1 from $1 where k is not null)", 1],
  ["select count(*) as n from $1 a where k >= all (select k from $1 where k is not null)", 1],
])("no two sides of 40,000 rows are compared pair by pair in %s", async (text, n) => {
  const query = engine.sql(text, [
    engine.sql("select case when i > 1 then i end as k from range(40000) t(i)"),
  ]);
  expect(await query.toArray()).toEqual([{ n }]);
  // A join has equal keys, or else a side of very few rows.
  const { operators } = await query.analyze();
  for (const [index, { name, detail, depth }] of operators.entries()) {
    const sides = operators
      .slice(index + 1)
      .filter((input) => input.depth === depth + 1)
      .slice(0, 2);
    if (name === "Join" && !/ on [^,]* = /.test(detail))
      expect(Math.min(...sides.map(({ rows }) => rows))).toBeLessThan(3);
  }
});
