import { join } from "node:path";
import { expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine, folder } = sqlFixture();
const repeat = (count, text, separator = ", ") =>
  Array.from({ length: count }, (_, index) => text(index)).join(separator);

test("a union may have more branches than the stack has room for", async () => {
  const text = repeat(4000, (index) => `select ${index} as n`, " union all ");
  expect(await engine.sql(text).schema()).toEqual([{ name: "n", type: "int64" }]);
});

test("a hundred tables are joined without a cross product", async () => {
  const tables = repeat(100, (index) => `sites t${index}`);
  const conditions = repeat(99, (index) => `t${index}.site + 0 = t${index + 1}.site`, " and ");
  const plan = await engine.sql(`select t0.label from ${tables} where ${conditions}`).explain();
  expect(plan.match(/Join: inner on .* = /g)).toHaveLength(99);
});

const chainOf = (count, step) =>
  `with c0 as (select id from people), ${repeat(count, (index) => `c${index + 1} as (${step(`c${index}`)})`)}`;

test.each([
  [
    "aliases",
    `select a40 // 1099511627776 as id from (select id a0, ${repeat(40, (index) => `a${index} + a${index} a${index + 1}`)} from people)`,
  ],
  [
    "aliases in branches",
    `select a40 as id from (select id a0, ${repeat(40, (index) => `case when team = 10 then a${index} * 1 when pay > 20 then a${index} + 0 else a${index} - 0 end a${index + 1}`)} from people)`,
  ],
  ["NULLIF", `select ${"nullif(".repeat(40)}id${", 7)".repeat(40)} as id from people`],
  ["NOT IN", `${"select id from people where id not in (".repeat(11)}select 9${")".repeat(11)}`],
  ["WITH", `${chainOf(40, (last) => `table ${last} union table ${last}`)} table c40`],
])("a query that would double with each of its %s runs in 16 MiB", async (_, text) => {
  const rows = await engine.sql(text).sort("id").toArray();
  expect(rows.map(({ id }) => id)).toEqual([1, 2, 3, 4, 5]);
});

test("a query that doubles for good is refused", async () => {
  const steps = repeat(
    40,
    (index) => `c${index + 1} as (select id + p.id as id from (table c${index} union table c${index}))`,
  );
  const text = `select (with c0 as (select 1 as id), ${steps} select max(id) from c40) from people p`;
  await expect(engine.sql(text).explain()).rejects.toThrow("more than 100000 verbs, tables and subqueries");
});

test("VALUES of 30,000 rows and a list of 100,000 are one operator each", async () => {
  const values = `(values ${repeat(30_000, (index) => `(${index}, 'v${index}')`)}) t(n, name)`;
  const query = engine.sql(
    `select count(*) as n, max(name) as last from ${values} where n in (${repeat(100_000, (index) => 3 * index)})`,
  );
  expect(await query.toArray()).toEqual([{ n: 10_000, last: "v9999" }]);
  expect((await query.explain()).split("\n")).toHaveLength(3);
});

test("planning a long chain of WITH gives the event loop its turns, and stops on an abort", async () => {
  const query = engine.sql(
    `${chainOf(2000, (last) => `select id + 1 as id from ${last}`)} select min(id) as id from c2000`,
  );
  const control = new AbortController();
  const phases = [];
  setImmediate(() => setImmediate(() => control.abort("enough")));
  await expect(
    query.toArray({ signal: control.signal, onProgress: ({ phase }) => phases.push(phase) }),
  ).rejects.toBe("enough");
  expect(phases.filter((phase) => phase !== "planning")).toEqual([]);
  expect(await query.toArray()).toEqual([{ id: 2001 }]);
});

test.each(["parquet", "csv"])("SUMMARIZE of 300 columns of partitioned %s fits in 16 MiB", async (format) => {
  const path = join(folder, format);
  const types = ["bigint", "varchar", "decimal(12, 2)"];
  const columns = repeat(
    300,
    (index) => `(range + ${index}${index % 3 ? " + 0.25" : ""})::${types[index % 3]} as c${index}`,
  );
  await engine
    .sql(`select ${columns}, range % 2 as part from range(1001)`)
    .write(path, { format, partitionBy: "part" });
  const rows = await engine.sql(`summarize '${path}/*/*.${format}'`).toArray();
  expect(rows.map((row) => [row.column_name, row.count])).toEqual(
    Array.from({ length: 301 }, (_, index) => [index < 300 ? `c${index}` : "part", 1001]),
  );
  expect(rows[299]).toMatchObject({ min: "299.25", q25: "549.25", q50: "799.25", max: "1299.25" });
});
