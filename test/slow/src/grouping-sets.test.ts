import { expect, test } from "vitest";
import { withDuckDb } from "../../../bench/support.ts";
import { Engine } from "../../../src/index.ts";

const ROWS = "(select i, i * 7919 % 50021 as a, 'key ' || i % 3 as b from range(150000) t(i))";

test.each([
  ["whose groups are aggregated again", "sum(i) + count(*) + max(i) + floor(avg(i))::bigint"],
  [
    "whose rows are repeated",
    "count(distinct i % 11) + quantile_disc(i, 0) + length(string_agg(b, '' order by i))",
  ],
])("a cube %s spills", async (_, value) => {
  const text = `select sum(v * (g + 1) * (coalesce(a, -1) % 13 + digit))::varchar as digest, count(*)::varchar as n
    from (select a, coalesce(substr(b, 5)::int, 5) as digit, grouping(a, b) as g, ${value} as v
      from ${ROWS} group by cube (a, b))`;
  const expected = await withDuckDb(async (duckdb) => (await duckdb.runAndReadAll(text)).getRowObjects());
  const engine = new Engine({ memoryLimit: "6MiB", threads: 2 });
  try {
    const rows = engine.sql(text).rows();
    const actual = [];
    for await (const row of rows) actual.push({ ...row });
    expect(actual).toEqual(expected);
    expect(rows.stats.spilledBytes).toBeGreaterThan(0);
  } finally {
    await engine.close();
  }
});
