import { describe, expect, test } from "vitest";
import { sqlFixture } from "../../../support/sql.ts";

const { engine, expectSameAsDuckDb } = sqlFixture();

const FORMS = {
  "in each clause": [
    "select id, (select label from teams t where t.team = p.team) as label from people p",
    "select id from people p where exists (from teams t where t.team = p.team)",
    "select id from people p where not exists (from teams t where t.team = p.team)",
    "select team from people p group by team having count(*) > (select count(*) from teams t where t.team = p.team)",
    "select id from people p order by (select site from teams t where t.team = p.team) desc, id",
    "select sum((select site from teams t where t.team = p.team)) as sites from people p",
    "select id, label from people p join teams t on t.team = (select min(team) from teams u where u.team > p.team)",
    "select id, label from people p left join teams t on t.team = p.team and t.site in (select site from sites where label < 'o')",
    "select team, (select count(*) from sites where site < max(p.id)) as sites from people p group by team",
  ],
  "IN, ANY and ALL, with nulls": [
    "select id, team in (select team from teams) as found from people",
    "select id from people where team not in (select team from teams)",
    "select id from people where team not in (select team from teams where team > 10)",
    "select id, team not in (select team from teams t where t.site <= p.id) as missing from people p",
    "select id, team in (select team from teams where false) as found from people",
    "select id, pay > any (select pay from people q where q.id < p.id) as beats from people p",
    "select id, pay >= all (select pay from people q where q.team = p.team) as best from people p",
    "select id from people where (team, id) in (select team, site from teams)",
    "select id from people where (team, id) not in (select team, site from teams where team is not null)",
  ],
  "correlated by": [
    "select id, (select count(*) from teams t where t.team = site.team) as n from people site",
    "select id, (select count(*) from people q where q.pay < p.pay) as place from people p",
    "select id, (select label from teams t where t.team is not distinct from p.team) as label from people p",
    "select id, (select count(*) from teams t where t.team = p.team or t.site = p.id) as n from people p",
    "select id, (select max(site + p.id) from sites) as most from people p",
    "select id, (select p.pay) as pay from people p",
  ],
  "with, inside": [
    "select label from teams t where (select count(*) from people p where p.team = t.team) = 0",
    "select label, (select count(*) from people p where p.team = t.team having count(*) < 2) as n from teams t",
    `select label from teams t where 2 in (select count(*) from people p where p.team <= t.team group by "Name")`,
    "select label, (select count(*) from (select distinct pay from people p where p.id > t.site)) as n from teams t",
    "select label, (select id from people p where p.team <= t.team order by id desc limit 1 offset 1) as id from teams t",
    "select id from people p where 2 in (select site from teams t where t.team = p.team union all select p.id)",
    "select id, (select count(s.site) from teams t left join sites s on s.site = t.site and s.site < p.id) as n from people p",
    "select id, (select count(*) from teams t full join (from sites where site <= p.id) s using (site)) as n from people p",
  ],
  nested: [
    "select id from people p where exists (from teams t where t.team = p.team and exists (from sites s where s.site = t.site and s.site < p.id))",
    `select label, (select sum((select count(*) from people p where p.team = t.team
      and p.id not in (select site from sites u where u.site > s.site))) from teams t where t.site <= s.site) as n from sites s`,
  ],
  LATERAL: [
    "select label, id from teams t, lateral (select id from people p where p.team = t.team order by pay desc limit 1) best",
    "select label, id from teams t left join lateral (select id from people p where p.team > t.team) later on true",
    "select label, n from teams t, lateral (select count(*) as n from people p where p.team = t.team) members",
    "select label, i from sites, range(site) r(i)",
  ],
  "WITH, used twice": [
    "with paid as (select id, pay from people where pay > 20) select id from paid where pay = (select min(pay) from paid)",
    "with t as (select team, count(*) as n from people group by team) select a.team, b.team as other from t a join t b on a.n > b.n",
  ],
  "set operations": [
    ...["except", "except all", "intersect", "intersect all"].map(
      (operator) =>
        `select team from people ${operator} select team from teams where team <> 20 or team is null`,
    ),
    "select site, label from sites union by name select label, team from teams",
    "select id from people p where exists (select site from teams intersect select p.id)",
  ],
  joins: [
    ...["join", "left join", "right join", "full join"].map(
      (join) => `select id, label from people p ${join} teams t on p.team > t.team or p.id = t.site`,
    ),
    "select id from people p anti join teams t on p.team < t.team",
    `select p.id, t.label, s.label as place, q.id as other from people p left join teams t on t.team = p.team
      full join sites s on s.site = t.site join people q on q.id >= s.site semi join teams u on u.team = q.team`,
  ],
  aggregates: [
    "select id, (select sum((select p.id)) from sites) as thrice from people p",
    `select team, string_agg("Name", '/' order by id desc) as late, string_agg("Name", '/' order by pay, id) as cheap,
      count(distinct pay) as pays, sum(pay) filter (where id > 1) as rest from people group by team`,
    `select label, (select string_agg(distinct "Name", '/' order by "Name") filter (where id > t.site) from people) as names from teams t`,
  ],
};

describe.each(Object.entries(FORMS))("%s", (_form, queries) => {
  test.each(queries)("%s", (query) => expectSameAsDuckDb(query));
});

// Each of these was once wrong.
test.each([
  [
    "a subquery sorts by an aggregate of the query around it",
    "select team, 2 in (select max(p.id) from sites order by 1 limit 1) as found from people p group by team",
  ],
  [
    "a subquery under a correlated OFFSET is decorrelated too",
    `select id, (select (select p.id + site from sites s where s.site = t.site) from teams t order by 1 limit 1 offset 1) as second
      from people p`,
  ],
  [
    "a group is compared with a subquery whose column is a subquery",
    "select team, team in (select (select min(team) from teams) from sites) as is_first from people group by team",
  ],
])("%s", (_title, query) => expectSameAsDuckDb(query));

// DuckDB refuses it, so it is compared with the same condition in no subquery.
test("the ON of a full join may have a subquery of both sides", async () => {
  const rowsOn = (condition) =>
    engine
      .sql(`select p.*, t.label, t.team from people p full join teams t on ${condition} order by all`)
      .toArray();
  const expected = await rowsOn("p.team = t.team and p.id > 1");
  expect(expected.filter(({ id, label }) => id === null || label === null).length).toBeGreaterThan(2);
  expect(await rowsOn("(select p.team = t.team) and p.id > 1")).toEqual(expected);
  expect(await rowsOn("exists (from people q where q.id = p.id and q.team = t.team and q.id > 1)")).toEqual(
    expected,
  );
});

test("an aggregate stays in a query whose columns only its subquery reads", async () => {
  const text = "select (select sum(p.id + (select s.site)) from sites s) as total from people p where id = 2";
  expect(await engine.sql(text).toArray()).toEqual([{ total: 12 }]);
});

test("a subquery cannot read the alias of another", async () => {
  const query = engine.sql(
    "select (select site from sites where site = id) as own, (select own + 1) from people",
  );
  await expect(query.toArray()).rejects.toThrow("an alias of another subquery is not supported");
});

test("an aggregate cannot be inside another by way of a subquery", async () => {
  const query = engine.sql(
    "select sum((select min(site) from sites where site < (select max(p.id)))) from people p",
  );
  await expect(query.toArray()).rejects.toThrow("An aggregate cannot be inside another");
});

test.each([2, 3, 4])(
  "IN of a row of %i values is open just where a null could hide a match",
  async (width) => {
    const columns = Array.from({ length: width }, (_, place) => `c${place}`);
    const values = columns.map((name, place) => `nullif(range // ${3 ** place} % 3, 2) as ${name}`);
    const matches = columns.map((name) => `u.${name} = t.${name}`).join(" and ");
    const answers = (test) =>
      engine
        .sql(`with t as (select range as id, ${values} from range(${3 ** width}))
        select g.range as g, id, ${test} as found from t, range(${3 ** width}) g order by all`)
        .toArray();
    const rows = "from t u where u.id in (g.range, g.range * 5 % 7)";
    expect(await answers(`(${columns}) in (select ${columns} ${rows})`)).toEqual(
      await answers(`(select case when count(*) filter (${matches}) > 0 then true
      when count(*) filter ((${matches}) is null) = 0 then false end ${rows})`),
    );
  },
);

test.each(["double", "float"])("a subquery sees the sign of an outer zero: %s", async (type) => {
  const rows = await engine
    .sql(`select (select max(if(site > 0, x::text, null)) from sites) as text, (select x from sites group by site limit 1) as same,
        (select (select min(team / x) + sites.site from teams) from sites order by site limit 1) as inverse
      from (select id, ['0', '-0', null, '-2', '0'][id]::${type} as x from people) order by id`)
    .toArray();
  expect(rows.map(({ same }) => same)).toEqual([0, -0, null, -2, 0]);
  expect(rows.map(({ text }) => text && Number(text))).toEqual([0, -0, null, -2, 0]);
  expect(rows.slice(0, 2).map(({ inverse }) => inverse)).toEqual([Infinity, -Infinity]);
});
