import { expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine, expectSameAsDuckDb } = sqlFixture();

const ODD = `(values (1, 'a', 10), (1, 'A', 9), (2, '', 100), (2, null, 9), (3, 'g', 1), (null, '$0', 2)) t(g, k, x)`;
const WIDE = "(select i % 7 as g, i * i % 311 as k, i % 2 as j, i as x from range(900) t(i))";

test.each([
  "pivot people on team using sum(pay) group by name",
  "pivot (select team, name from people) on name",
  "pivot people on team, name using sum(id) as s, COUNT(*), min(hired) group by pay",
  "pivot people on (team, name) using max(id) group by pay",
  "pivot people on year(hired) || 'x', pay > 50 using coalesce(sum(id), -1) group by team",
  "pivot people on not team = 10 using max(name) group by pay",
  "pivot (select team, id, name from people) on team in (20, 10 as ten, null, 99) using list(id)",
  "pivot people on name in (Ada, 'bo') using string_agg(id::varchar, '-' order by id desc) group by pay",
  "pivot people on team in (select team from teams order by label) using median(id) group by name",
  "pivot people on hired using count(distinct name) group by team",
  "pivot people on pay in (80.00, 15.25) using count(*) group by team",
  "pivot people using sum(id) as s, count(*) group by team",
  "pivot people group by team",
  "pivot (from people where id < 0) on team using sum(id) group by name",
  "from (select id, team from people where id < 0) pivot (count(*) as n, sum(id) as s for team in (10))",
  "from people pivot (sum(id) for (team, name) in ((10, 'Ada'), (null, null) as none) pay in (80.00) group by hired) p(day)",
  "with p(name, p10, p20) as (pivot people on team using sum(id) group by name) pivot p on name using max(p10) group by p20",
  `select id, (select "10" from (pivot (from people where id <= o.id) on team in (10) using sum(id) group by name) where name = 'bo') as n from people o`,
  `pivot (from ${ODD}) on k using sum(x)`,
  `pivot (from ${ODD}) on x using max(k) order by g`,
  `pivot ${WIDE} on k, j using sum(x) as s, count(*) as n`,
  "unpivot people on id, team, pay",
  "unpivot (select id, team, pay from people) on * exclude (id) into name what value amount order by id, what",
  "unpivot people on columns('^(id|team)$') as 'the \\1'",
  "unpivot people on id::varchar, 'name' as who, (team + 1)::varchar",
  "from people unpivot include nulls (v for n in (id, team))",
  "from people unpivot ((a, b) for n in ((id, name) as first, (team, name)))",
  "select name, count(*) as n from (unpivot (select id, team from people) on columns(*)) group by name",
  "select id, (select sum(value) from (unpivot (select o.id as a, team from teams) on a, team)) as s from people o",
  "unpivot (select [id] as a, [team, 1] as b from people) on a, b",
])("%s", (text) => expectSameAsDuckDb(text, { names: true }));

test("a pivot's aggregate keeps its FILTER, and its values may be passed", async () => {
  const text = "pivot (select team, id from people) on team in ($1) using sum(id) filter (id > 1)";
  expect(await engine.sql(text, [[10, 20]]).toArray()).toEqual([{ 10: 2, 20: 3 }]);
});

test.each([
  ["pivot people on team using id", "needs an aggregate"],
  ["pivot people on team using sum(id) + pay", "only inside one"],
  ["pivot people on 'team'", "not a constant"],
  ["pivot people on team in (10, '10')", 'lists the value "10" twice'],
  ["pivot people on team in (id + 1)", 'There is no column "id"'],
  ["pivot people on (team, id) in (1)", "2, not 1"],
  ["pivot people on team in (from teams)", "1, not 3"],
  ["pivot (from range(200) t(i)) on i, i + 1", "more than 16384 columns"],
  ["pivot (select team from people where id < 0) on team", "no columns"],
  [
    "select (select count(*) from (pivot (from teams where site = id) on team)) from people",
    "a query around it",
  ],
  ["unpivot people on id, name", 'cannot mix "id" (int32) with "Name" (string)'],
  ["unpivot people on (id, team)", "1, not 2"],
  ["unpivot people on 1", "needs a column"],
  ["unpivot (select 0.12345678901234567891 as a, 1e0 as b) on a, b", "would round a value of a"],
])("%s is refused", async (text, problem) => {
  await expect(engine.sql(text).toArray()).rejects.toMatchObject({
    code: "INVALID_QUERY",
    message: expect.stringContaining(problem),
  });
});

test("a listed number finds its rows among floats and decimals, but is not rounded to", async () => {
  const rows = "(values (1::double, 1.5::decimal(4, 2)), (2, 1.56)) t(f, d)";
  expect(await engine.sql(`pivot (select f from ${rows}) on f in (1, 2.0, 3)`).toArray()).toEqual([
    { 1: 1, "2.0": 1, 3: 0 },
  ]);
  expect(await engine.sql(`pivot (select d from ${rows}) on d in (1.5, 1.555)`).toArray()).toEqual([
    { 1.5: 1, 1.555: 0 },
  ]);
});
