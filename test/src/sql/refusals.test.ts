import { expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine } = sqlFixture();

test("an expression too deep to plan is refused", async () => {
  await expect(engine.sql(`select id${" + 1".repeat(1100)} from people`).toArray()).rejects.toThrow(
    "nested more than",
  );
});

// A ‸ marks where the caret belongs.
test.each([
  ["‸insert into people values (1)", "INSERT is not supported"],
  ["select hired::‸timestamp(12) from people", "This size for timestamp is not supported"],
  ["‸describe people", "DESCRIBE is not supported"],
  ["with a as (select 1) ‸delete from people", "DELETE is not supported"],
  ["with a as (‸update people set id = 1 returning id) select 1", "UPDATE is not supported"],
  ["select 1; ‸select 2", "More than one statement"],
  ["‸ -- nothing", "There is no query"],
  ["select ‸rank() from people", "needs OVER"],
  ["select ‸abs(id) over () from people", "neither a window function nor an aggregate"],
  ["select ‸rank(id) over () from people", "takes 0 arguments"],
  ["select ‸ntile(2 ignore nulls) over () from people", "no nulls to ignore"],
  ["select ‸lag(distinct id) over () from people", "is not an aggregate"],
  ["select lag(id, ‸steps := 1) over () from people", "takes each of col, offset, default once"],
  ["select sum(id) over ‸v from people window w as ()", 'There is no window "v"'],
  ["select 1 from people window w as (), ‸W as ()", "two windows named"],
  ["select sum(id) over (‸w order by id) from people window w as (order by pay)", "has an ORDER BY already"],
  ["select sum(id) over ‸(rows -1 preceding) from people where false", "cannot be negative"],
  ["select sum(id) over ‸(rows null preceding) from people", "cannot be negative, null"],
  ["select sum(id) over ‸(order by id range 'nan'::double preceding) from people", "or NaN"],
  [
    "select sum(id) over ‸(order by hired range interval '-1 day' preceding) from people",
    "cannot be negative",
  ],
  ["select sum(id) over ‸(order by id, pay range 1 preceding) from people", "exactly one key, not 2"],
  ["select sum(id) over ‸(range 1 preceding) from people", "exactly one key, not 0"],
  ["select sum(id) over ‸(order by name range 1 preceding) from people", "an order by numbers"],
  ["select sum(id) over ‸(order by id range interval 1 day preceding) from people", "an order by a date"],
  ["select sum(id) over ‸(order by hired rows interval 1 day preceding) from people", "takes a number"],
  ["select sum(id) over ‸(rows between 1 following and current row) from people", "start after its end"],
  ["select id from people where ‸rank() over () = 1", "A window function can stand only"],
  ["select ‸rank() over () as r from people group by r", "A window function can stand only"],
  ["select 1 from people having ‸rank() over () = 1", "A window function can stand only"],
  ["select 1 from people join teams on ‸rank() over () = 1", "A window function can stand only"],
  ["select sum(‸rank() over ()) from people", "inside an aggregate"],
  ["select sum(id) over (order by ‸rank() over ()) from people", "inside another"],
  ["select sum(‸id) over () from people group by team", 'no one value of "id"'],
  ["select ‸rank(order by id) over () from people", "ORDER BY inside rank()"],
  ["select * from people ‸tablesample bernoulli (5)", "takes a percentage"],
  ["with ‸recursive a as (select 1) select * from a", "WITH RECURSIVE"],
  ["select id into ‸other from people", "SELECT INTO"],
  ["select id from people ‸for update", "FOR UPDATE"],
  ["select id from people order by id fetch first ‸1 row with ties", "WITH TIES"],
  ["select name ‸collate nocase from people", "COLLATE"],
  ["select id ‸<<= 2 from people", "The operator <<="],
  ["select hired + ‸interval '1 fortnight' from people", "is not an interval"],
  ["select ‸uper(name) from people", 'uper() is not supported. Did you mean "upper"?'],
  ["select ‸upper(distinct name) from people", "upper() is not an aggregate"],
  ["select ‸round() from people", "round() takes 1 or 2 arguments, not 0"],
  ["select id::‸varchr from people", 'Did you mean "varchar"?'],
  ["select * from read_csv('a.csv', ‸header = true)", "An option of read_csv()"],
  ["select * from ‸peple", 'There is no table "peple". Did you mean "people"?'],
  ["select * from ‸data.csv", "A path goes in single quotes"],
  ["select 'é',\n  ‸nme from people", 'There is no column "nme". Did you mean "Name"?'],
  ["select ‸q.id from people p", 'There is no table or column "q"'],
  ["select ‸team from people, teams", "is ambiguous"],
  ["select ‸id, count(*) from people group by team", 'no one value of "id"'],
  ["select id from people where ‸sum(id) > 1", "An aggregate can stand only"],
  ["select max(‸sum(id)) from people", "inside another"],
  ["select ‸grouping(id) from people group by rollup (team)", "must be a key of GROUP BY"],
  ["select ‸grouping(id) from people", "must be a key of GROUP BY"],
  ["select 1 from people where ‸grouping(id) = 0 group by id", "can stand only"],
  ["select sum(‸grouping(id)) from people group by cube (id)", "inside another"],
  ["select ‸grouping() from people", "tells of 1 to 63 keys, not 0"],
  ["select id from people order by ‸2", "There is no column 2"],
  ["select id from people order by ‸'id'", "A constant orders nothing"],
  ["select id from people limit ‸-1", "LIMIT must be a whole number"],
  ["select 1 union select ‸1, 2", "This has 2 columns"],
  ["select 1 ‸in (select 1, 2)", "must have one column"],
  ["select ‸(select id from people)", "more than one row"],
  ["select name ‸* 2 from people", 'needs numbers, not "Name" (string)'],
  ["select ‸sum(name) from people", "needs numbers"],
  ["select 1 from people join teams on name ‸= site", "cannot mix"],
  ["select 'é', a,‸, b", 'Syntax error at or near ","'],
  ["select 'é', ‸'open", "Unterminated quoted string"],
  ["select id from people where‸", "Syntax error at end of input"],
  ["select hired + ‸to_days(distinct id) from people", "to_days() is not an aggregate"],
  ["select id from people ‸union all select name from people", "UNION cannot mix"],
  [
    "select hired ‸> 5 from people",
    '> cannot mix "hired" (date) with 5 (int64). Give them one type with CAST.',
  ],
  ["select ‸upper(id) from people", "Use CAST(… AS VARCHAR)."],
  ["select ‸case when true then name else 0 end from people", "CASE cannot mix"],
  ["select list(distinct id order by ‸team) from people", "only by its argument"],
  ["select id from people using sample ‸200%", "from 0 to 100"],
  ["with a as (select ‸nope from people) table a", 'There is no column "nope"'],
  ["select * exclude (‸nope) from people", 'There is no column "nope" to EXCLUDE'],
  ["select id from people except select ‸1, 2", "This has 2 columns"],
  ["select columns(‸'^z') from people", "COLUMNS selects no column"],
  ["select * from ‸range('a')", "range() needs integers"],
  ["select * from ‸range(1, 2, 0)", "cannot be 0"],
  ["select * from people ‸right join (select id) on true", "whose right reads its left"],
  ["select (select ‸id from sites) from people group by team", 'no one value of "id"'],
  ["select id from people where (select ‸sum(id)) > 1", "An aggregate can stand only"],
  ["select ‸(select label from teams where teams.site = sites.site) from sites", "more than one row"],
  ["select id from people limit ‸id", 'There is no column "id"'],
  ["select id from people limit ‸(select -1)", "LIMIT must be a whole number"],
  ["select ‸$1", "Nothing was passed for $1"],
])("%s", async (marked, message) => {
  const error = await engine
    .sql(marked.replace("‸", ""))
    .toArray()
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "INVALID_QUERY", message: expect.stringContaining(message) });
  const [shown, caret] = error.message.split("\n").slice(-2);
  const lines = marked.split("‸")[0].split("\n");
  expect(shown.slice(0, caret.indexOf("^"))).toBe(`line ${lines.length}: ${lines.at(-1)}`);
});
