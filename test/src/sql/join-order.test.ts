import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { withDuckDb } from "../../../bench/support.ts";
import { sqlFixture } from "../../support/sql.ts";

const { engine, folder } = sqlFixture();

const TABLES = {
  facts: "select i % 1000 as a, i % 997 as b from range(20000) t(i)",
  lefts: "select i as a, date '2020-01-01' + i::int as day, 'k' || i % 2 as kind from range(1000) t(i)",
  rights: "select i as b, i::decimal(9,2) as price, 'k' || i % 50 as sort from range(1000) t(i)",
};

beforeAll(() =>
  withDuckDb(async (connection) => {
    for (const [name, select] of Object.entries(TABLES)) {
      const path = join(folder, `${name}.parquet`);
      await connection.run(`copy (${select}) to '${path}'`);
      engine.register(name, engine.read(name === "rights" ? [path, path] : path));
    }
  }),
);

test.each([
  ["day >= '2021-01-01' and day < '2021-01-05' and price < 100", "a"],
  ["day >= '2020-02-01' and day < '2022-01-01' and price > 990", "b"],
  ["kind = 'k1' and sort = 'k1'", "b"],
  ["kind = 'k1' and sort <> 'k1'", "a"],
  ["day < '2020-12-01' and sort like '%k%1%'", "b"],
  ["(day = '2020-01-02' and price > 5) or (day < '2020-01-02' and price > 6)", "a"],
])("with %s, the join on %s comes first", async (conditions, key) => {
  const text = `select count(*) from facts f, lefts l, rights r where f.a = l.a and f.b = r.b and (${conditions})`;
  const joins = (await engine.sql(text).explain()).match(/Join: .*/g);
  expect(joins.at(-1)).toMatch(`on ${key} = `);
});

test("an equality that every branch of an OR has is one key", async () => {
  const text = "select day from facts f, lefts l where (f.a = l.a and b = 1) or (f.a = l.a and kind = 'k1')";
  expect((await engine.sql(text).explain()).match(/a = a,/g)).toHaveLength(1);
});

test.each([
  "t.text::int = l.a",
  "t.text::int = l.a and t.text::int >= 0",
  "t.text::int + 0 = l.a and l.a < 5",
])("%s sees only the rows that a table's own join keeps", async (condition) => {
  const table = `select text from (select if(range < 2, range::text, 'x') as text, range as b from range(3))
    join facts using (b) where a + b = 2 * b and b * a < 2`;
  const text = `with t as (${table}) select distinct l.a from t join lefts l on ${condition} order by 1`;
  expect(await engine.sql(text).toArray()).toEqual([{ a: 0 }, { a: 1 }]);
});

test.each(["<", ">=", "<>"])(
  "a test by %s of many rows to a key looks at their extremes",
  async (operator) => {
    const matches = `from lefts r where r.kind = l.kind and r.a ${operator} l.a and r.a % 998 < 3`;
    const [tested, counted] = [`not exists (${matches})`, `(select count(*) ${matches}) = 0`].map(
      (condition) => engine.sql(`select a from lefts l where ${condition} order by a`),
    );
    expect(await tested.explain()).toMatch(/Aggregate.*(min|max)\(a\)/);
    expect(await tested.toArray()).toEqual(await counted.toArray());
  },
);
