import { expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine, expectSameAsDuckDb } = sqlFixture();

test.each([
  "select team, name, count(*), sum(pay), avg(pay), avg(id), min(hired) from people group by rollup (team, name)",
  "select team, name, grouping(team, name), grouping_id(name), count(pay) from people group by cube (team, name)",
  "select team, home, hired, count(*) from people group by grouping sets (team, (home, hired), team, (), ())",
  "select id, team, pay from people group by id, rollup (team), grouping sets (cube (pay, (id, team)), pay)",
  "select team, count(distinct pay), median(id), list(name order by id desc), count(*) filter (id > 2) from people group by rollup (1)",
  "select team, count(*), count(distinct id), sum(id), list(id) from people where id > 9 group by grouping sets (team, (), ())",
  "select team, count(*), avg(id), grouping(team) from people where id > 9 group by rollup (team)",
  "select team, grouping(team) from people group by team",
  "select a, b, grouping(a, b), count(*) from (select team as a, team as b from people) group by cube (a, b)",
  "with t as (select id % 2 as a, id % 2 as b from people) select a, b, count(*) from t group by rollup (a, b)",
  "select team, name, grouping() from people group by rollup (team), cube (name, team)",
  "select 'all' as label, 'all', team + 1, sum(team) from people group by rollup (label, team + 1)",
  "select team, count(*) from people group by rollup (team) having team is null",
  "select * from (select team, name, count(*) from people group by name, rollup (team)) where team is null and name > 'B'",
  "select count(*) from people group by rollup (team) having grouping(team) = 1 or team = 10 order by grouping(team), 1",
  "select team, (select count(*) from teams t where t.team = p.team) from people p group by rollup (team)",
  "select site, g.* from teams t, (select name, count(*) from people p where p.team = t.team group by rollup (name)) g",
])("%s", (text) => expectSameAsDuckDb(text));

test("a subquery may ask for the grouping of the query around it", async () => {
  const text = "select (select grouping(site)) as g from sites group by rollup (site) order by g";
  expect((await engine.sql(text).toArray()).map(({ g }) => g)).toEqual([0, 0, 0, 1]);
});

test("a rollup reads its input once, and repeats its groups and not its rows", async () => {
  const text = "select count(*), avg(i) from range(1000) t(i) group by rollup (i % 2, i % 5)";
  const { operators } = await engine.sql(text).analyze();
  expect(operators.filter(({ name }) => name === "Repeat").map(({ rows }) => rows)).toEqual([30]);
  expect(operators.filter(({ name }) => name === "Range")).toHaveLength(1);
});

test.each(["i * 3074457345618258", "(i * 1e11 / 7)::decimal(18, 3)", "i::int", "i / 4", "i % 3 = 0", "null"])(
  "the mean of %s is that of a plain aggregate, to the last bit",
  async (value) => {
    const text = `select avg(${value}) as mean from range(3000) t(i)`;
    const total = engine.sql(`${text} group by rollup (i % 7) having grouping(i % 7) = 1`);
    expect(await total.toArray()).toEqual(await engine.sql(text).toArray());
  },
);

test("a sum does not overflow in groups that no set asks for", async () => {
  const text = `select sum(9000000000000000000 * (1 - (i + i // 2) % 2 * 2)) as total from range(400) t(i)
    group by grouping sets (i % 2 = 0, i % 4 < 2)`;
  expect(await engine.sql(text).toArray()).toEqual(Array(4).fill({ total: 0 }));
});

const ones = (count) => Array(count).fill("site").join(", ");

test.each([
  [`cube (${ones(100)})`],
  [`rollup (${ones(4096)})`],
  [`cube (${ones(12)}), rollup (site)`],
  [`grouping sets (cube (${ones(12)}), ())`],
])("too many sets are refused at once: %#", async (sets) => {
  const query = engine.sql(`select 1 from sites group by ${sets}`);
  await expect(query.schema()).rejects.toThrow("more than 4096 grouping sets");
});

test("the most sets, and the most keys of grouping()", async () => {
  const cube = engine.sql(`select count(*) as n from (select 1 from sites group by cube (${ones(12)}))`);
  expect(await cube.toArray()).toEqual([{ n: 4095 * 3 + 1 }]);
  const of = (count) =>
    engine.sql(
      `select grouping(${ones(count)}) as g from sites group by rollup (site) order by g desc limit 1`,
    );
  expect(await of(63).toArray({ int64: "bigint" })).toEqual([{ g: 2n ** 63n - 1n }]);
  await expect(of(64).schema()).rejects.toThrow("1 to 63 keys, not 64");
});
