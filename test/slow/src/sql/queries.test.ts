import { describe, test } from "vitest";
import { sqlFixture } from "../../../support/sql.ts";

const { folder, expectSameAsDuckDb } = sqlFixture();
const each = (title, queries, options) =>
  describe(title, () =>
    test.each(queries.trim().split(/\n\s*/))("%s", (text) =>
      expectSameAsDuckDb(text.replaceAll("FOLDER", folder), options),
    ),
  );

each(
  "names",
  `select * from people
  select ID, name, p.Pay from People P
  select id as Key, pay Amount, team as "A b", id as ${"Long".repeat(20)}, 1 as Year, 2 as from from people
  select count(*), sum(id), max(pay) from people
  select id as distinct from 'FOLDER/people.parquet'
  select t.*, p.id from people p, teams t
  select * from teams as t(A, b)
  select * from people join teams using (TEAM)
  select * from people full join teams using (team)
  select * from people natural right join teams
  select home.city, people.home.zip from people
  with X(A) as (select id, team from people) select * from x
  select * from (values (1, 'a'), (2.5, null))
  select people.id from 'FOLDER/people.parquet', 'FOLDER/t*.parquet' t
  select id from read_parquet('FOLDER/people.parquet') join "FOLDER/sites.parquet" on id = site`,
  { names: true },
);

each(
  "expressions",
  `select 1, -2.50, 1e3, .5, 1_000, 99999999999999999999, 'it''s', true, null;
  select id + 7 // 2 * 3, pay // 2, id % 2, -id, +id, id / 2, pay * 0.1, id == 2, id != 2 from people
  select case when pay > 100 then 'high' when pay > 50 then 'mid' end, case team when 10 then 1 else 0.5 end from people
  select nullif(team, 10), coalesce(pay, 0), ifnull(name, '?'), if(id > 2, 'a', 'b') from people
  select greatest(team, pay, id), least(team, pay), greatest(team) from people
  select team in (10, 40), team not in (10, null), id between 2 and 4, pay not between 20 and 100 from people
  select team is distinct from 10, team is not distinct from null, pay > 90 is true, pay > 90 is not false, (pay > 9) is unknown from people
  select name like 'A%', name not ilike 'B_', name like '%!_%' escape '!', name || '-' || id, concat(name, id) from people
  select upper(name), length(name), substring(name from 2 for 1), substr(name, 2), trim(both 'A' from name), rtrim(name, 'a') from people
  select replace(name, 'a', 'o'), contains(name, 'd'), starts_with(name, 'A'), suffix(name, 'é') from people
  select cast(pay as int), pay::varchar, id::double / 4, '12'::bigint, pay::decimal(9,1), try_cast(name as int), 0.5::float from people
  select round(pay, 1), floor(pay), ceiling(pay), abs(-pay), mod(id, 2) from people
  select hired + 1, 2 + hired, hired - 30, hired - date '2020-01-01', hired < '2020-02-01' from people
  select hired + interval '1' month, hired - interval 2 years, interval '1 year 1 month 2 days 03:04:05' + hired from people
  select hired + interval (id) week, hired + id * interval 90 minutes, date_add(hired, interval '1.5 hours'), hired + to_days(id) from people
  select extract(year from hired), month(hired), date_part('dow', hired), date_trunc('month', hired), date_diff('month', date '2020-01-01', hired) from people
  select id from people where hired <= date '2020-03-01' - interval '1' day and hired < now() and hired < current_date
  select (home).zip, home['city'], struct_extract(home, 'zip') from people
  select id + 1 as next, next * 2 from people where next > 3
  select 'é' as é, /* from 'x' */ 'from' from teams -- 'y'`,
);

each(
  "groups",
  `select team, count(*), count(pay), sum(pay), avg(pay), min(name), max(hired) from people group by team
  select team + 1 as t, name, sum(id) from people group by t, 2
  select upper(name), 1, sum(id) / count(*) from people group by all
  select sum(id) from people group by all
  select (id % 2) * 10 + max(id) from people group by id % 2
  select p.team from people p group by (team, name)
  select team, sum(pay) as pay from people group by team having pay > 50 and count(*) > 0 order by max(id) desc
  select count(*), sum(id) from people where false
  select 1 from people having count(*) > 2
  select 1 from people group by ()
  select count(distinct name), sum(distinct pay), count(*) filter (where id > 2), sum(id) filter (where team = 10) from people
  select median(id), quantile_cont(id, 0.3), quantile(id, 0.3), variance(pay), stddev_samp(id) from people
  select team, list(id order by id desc), string_agg(name, '+' order by id desc) from people group by 1
  select string_agg(name), any_value(1) from people`,
);

each(
  "order",
  `select id, pay from people order by pay desc nulls first, 1 desc
  select -id as id from people order by id
  select name from people order by team, -id limit 3 offset 1
  select team, name from people order by all desc
  select id from people order by id offset 3
  select id from people order by id limit all
  select id from people order by id fetch first 2 rows only
  select distinct name, team from people
  select distinct pay from people order by pay desc
  select distinct on (team) team, id from people order by team, pay, id
  select distinct on (1) name, id from people order by id desc limit 2
  select team from people union select team from teams
  select id, name from people union all select site, label from sites union all select 1.5, null order by 2, id limit 7
  (select id from people order by id limit 1) union all (select site from sites order by 1 desc limit 1)
  with a as (select * from people where id > 1), b as (select * from a where id < 5) select a.id, b.id from a, b
  with people as (select id + 10 as id from people) select * from people`,
);

each(
  "joins",
  `${["", "inner", "left", "left outer", "right", "full"].map((how) => `select id, label from people p ${how} join teams t on p.team = t.team and pay > 50 and site < 2 and id <> site`).join("\n")}
  select id from people p semi join teams t on p.team = t.team and label <> 'red'
  select * from people anti join (select team from teams) using (team)
  select id, label from people left join sites on id < site
  select id, label from people full join sites on id + 1 = site or id = 5
  select id, label from people cross join sites
  select id, t.label, s.label from people p, sites s, teams t where p.team = t.team and t.site = s.site
  select a.id, b.id, c.id from people a, people b, people c where a.team = b.team and c.team = b.team and a.id + 1 = c.id
  select a.id, site from people a, people b, teams t where a.id = t.site and b.id = t.site and a.team / 10 = t.site
  select a.id, b.id from people a, people b, sites where a.id = b.home.zip and a.id = site and site = b.id - 4
  select id, site from people p, teams t where (p.team = t.team and id = 1) or (p.team = t.team and site = 2)
  select team, people.team, teams.team from people full join teams using (team) where team > 10
  select id, s.label from people left join (teams t join sites s using (site)) using (team) where s.label is null or id = 1
  select id, t.label, s.label from people left join teams t using (team) join sites s on s.site = coalesce(t.site, 3)
  select t.label, count(id) from teams t left join people p on p.team = t.team and name not like 'b%' group by 1`,
);

each(
  "subqueries",
  `${["team from teams", "team from teams where team > 0", "team from teams where false", "null::int"].flatMap((values) => [`select id from people where team in (select ${values})`, `select id from people where team not in (select ${values})`, `select id, team in (select ${values}), id = 1 or team not in (select ${values}) from people`]).join("\n")}
  select id from people where team = any (select team from teams) and id <> all (select site from teams where site = 1)
  select id, pay - (select avg(pay) from people), (select label from sites where site = 9) from people
  select id from people where team = (select team from teams where label = 'red')
  select team from people group by team having sum(id) > (select max(site) from sites) or count(*) in (select site + 1 from sites)
  select sum(id * (select count(*) from sites)) from people
  select id from people order by id in (select site from teams), id desc
  select exists (select * from sites), not exists (select 1 from sites where false)
  select id, label from people left join teams t on people.team = t.team and site + id > (select 2) and id in (select site from sites)
  select max(n) from (select team, count(*) n from (select * from people where id < 5) x group by 1) y`,
);

each(
  "corners",
  `select id, team, from people group by id, team, order by id,
  select 'a' from people group by all
  select string_agg(distinct name order by name desc), list(distinct team order by team nulls first), list(id order by pay, id) from people
  select team, list(distinct pay order by pay desc), count(distinct pay) from people group by team
  select team in (select team from teams), count(*) from people group by team in (select team from teams)
  select hired + interval '1 mon 2h 5 min' from people
  select id, label from people, teams where (people.team = teams.team and id = 1) or (people.team = teams.team and site = 2)
  select id, label from people, teams where people.team = teams.team or (people.team = teams.team and site = 2)
  select 1 union all select 1 union select 2 union all (select 2 union all select 2 limit 1)`,
);
