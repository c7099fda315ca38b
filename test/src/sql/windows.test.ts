import { describe, expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine, expectSameAsDuckDb } = sqlFixture();

describe("as in DuckDB", () => {
  test.each([
    "select id, rank() over w, dense_rank() over w, percent_rank() over w, cume_dist() over w from people window w as (order by pay desc)",
    "select id, rank() over (), dense_rank() over (), count(*) over () from people",
    'select id, ntile(2) over w, lag(name, 1, 0) over w, lead("default" := 0.6, col := team) over w from people window w as (order by id)',
    "select id, last(pay ignore nulls) over (order by id), first(home) over (order by id desc), nth_value(team, id) over (order by id) from people",
    "select id, sum(id) over v, min(id) over (w order by id desc) from people window w as (partition by name), u as (w order by id), v as (u rows 1 preceding)",
    "select id, count(distinct pay) filter (id > 1) over (order by id), list(id order by name, id) over (partition by pay) from people",
    "select id, string_agg(distinct name) over (order by id rows between 1 preceding and 3 following) from people",
    ...[
      "order by pay",
      "partition by team order by pay desc range between 50 preceding and 50 following exclude group",
      "order by team range between id * 4 preceding and current row",
      "order by team groups 1 preceding exclude ties",
      "order by team range unbounded preceding exclude current row",
    ].map((window) => `select id, list(id order by id) over (${window}) from people`),
    "select id, count(*) over (partition by [team] order by home) from people",
    "select id, sum(id) over (order by pay desc range between 40.5 preceding and id following exclude ties) from people",
    "select id, sum(id) over (order by team groups between 1 preceding and 1 following exclude group) from people",
    "select id, sum(id) over (order by hired range between interval '1 month' preceding and 29 following) from people",
    "select id, sum(id) over (order by hired desc range interval (id * 300) hours preceding) from people",
    "select team, sum(pay), sum(sum(pay)) over (order by team), rank() over (order by count(*)) from people group by team having min(id) <> 3",
    "select team % 20, max(count(*)) over (partition by team % 20) from people group by team % 20 qualify rank() over (order by max(id)) > 1",
    "select id, row_number() over (partition by team order by id desc) as place from people qualify place = 1 and id < 5",
    "select id, quantile_disc(id, 0.25 order by id desc) over (order by id) from people",
    "select distinct count(*) over (partition by pay) from people",
    "select id from people order by rank() over (order by team desc), id",
    "select id, sum((select site from teams where teams.team = people.team)) over (order by id rows (select 2) preceding) from people",
    "select id, (select max(place) from (select rank() over (order by site) place from teams where teams.team <= people.team)) from people",
    "select id, label from people, lateral (select label from teams qualify row_number() over (order by abs(teams.team - id * 7), label) = 1)",
  ])("%s", (text) => expectSameAsDuckDb(text));
});

const LIMITS =
  "(values (-9223372036854775808), (-9223372036854775807), (9223372036854775806), (9223372036854775807)) t(k)";
const FLOATS = "(values ('-inf'::double), (0), ('inf'::double), ('nan'::double)) t(k)";
const TIMES = "(values (time '00:10'), (time '00:50'), (time '23:30')) t(k)";

test.each([
  [LIMITS, "1 preceding and 1 following", [2, 2, 2, 2]],
  [LIMITS, "2 preceding and 1 preceding", [0, 1, 0, 1]],
  [LIMITS, "1 following and 9223372036854775807 following", [1, 0, 1, 0]],
  [LIMITS, "0.9e0 preceding and 1.5e0 following", [2, 1, 2, 1]],
  [LIMITS, "0.5e0 following and 1e300 following", [3, 2, 1, 0]],
  [LIMITS, "(k % 2) * (k % 2) preceding and current row", [1, 2, 1, 2]],
  [FLOATS, "'inf'::double preceding and 'inf'::double following", [3, 3, 3, 1]],
  [FLOATS, "unbounded preceding and 'inf'::double preceding", [1, 1, 3, 4]],
  [FLOATS, "'inf'::double following and unbounded following", [4, 2, 2, 1]],
  [TIMES, "interval 1 hour preceding and interval 1 hour following", [2, 2, 1]],
])("a range neither overflows nor rounds: %s, %s", async (table, ends, counts) => {
  const text = `select count(*) over (order by k range between ${ends}) as n from ${table} order by k`;
  expect((await engine.sql(text).toArray()).map(({ n }) => n)).toEqual(counts);
});

test.each(["rows team", "rows 3 - id", "groups 3 - id", "range 0 / (id - 1)", "range team"])(
  "a bad offset fails for its row: %s",
  (frame) =>
    expect(
      engine.sql(`select sum(id) over (order by id ${frame} preceding) from people`).toArray(),
    ).rejects.toMatchObject({
      code: "INVALID_QUERY",
      message: expect.stringContaining("cannot be negative, null or NaN"),
    }),
);

test("a frame that peers share is listed once", async () => {
  const text = "select string_agg(distinct (i % 7)::varchar) over (order by i % 3) from range(300) t(i)";
  const { operators } = await engine.sql(text).analyze();
  expect(operators.filter(({ name }) => name === "Repeat").map(({ rows }) => rows)).toEqual([
    100 + 200 + 300,
  ]);
});
