import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine, folder, expectSameAsDuckDb } = sqlFixture();

const TYPED = `select id::int i, id::utinyint u, pay, pay::double f, name, id > 2 b, hired, hired::timestamp_ms ms,
  time '10:00' + to_hours(id) t, to_days(id) span, [id] l, {a: id, 'b c': name} s, map([name || id], [id]) m,
  '1'::json j, 'a'::blob as bytes, 9007199254740993 + id big from people where name is not null`;

test.each([
  "describe people",
  `desc '${join(folder, "teams.parquet")}'`,
  `describe ${TYPED}`,
  "describe select now() as t, uuid() as u, null as n",
  "describe summarize people",
  "with a as (from teams), b as (select label from a) select column_name from (describe b)",
  "select count(*) as n from (describe table people) join (describe teams) using (column_name)",
  "select columns(* exclude (std, q25, q50, q75)) from (summarize select * exclude (home) from people)",
  "summarize select id, name from people where false",
  "select q50, round(std::double, 9) as std from (summarize select pay::double from people)",
  `select column_name, column_type, min, max, count, null_percentage from (summarize select * exclude (l, s, m) from (${TYPED}))`,
])("%s", (text) => expectSameAsDuckDb(text, { names: true }));

test("SUMMARIZE keeps the order of the columns and every digit, of any type", async () => {
  const rows = await engine.sql(`summarize select *, null as "it's" from (${TYPED})`).toArray();
  expect(rows.map((row) => row.column_name).join(" ")).toBe(
    "i u pay f Name b hired ms t span l s m j bytes big it's",
  );
  expect(rows[15]).toMatchObject({ q25: "9007199254740994", q50: "9007199254740995", approx_unique: 4 });
  expect(rows[3]).toMatchObject({ q25: "47.625", q50: "80.0", q75: "100.25" });
  expect(rows[10]).toMatchObject({ min: "[1]", max: "[5]", avg: null });
  expect(rows[16]).toMatchObject({ min: null, approx_unique: 0, count: 4, null_percentage: "100.00" });
});

test("SUMMARIZE spells out bytes that are not text", async () => {
  const text = "select min, max from (summarize values ('a'::blob), ('\\xFF\\x00'::blob))";
  expect(await engine.sql(text).toArray()).toEqual([{ min: "a", max: "\\xFF\\x00" }]);
});

test.each(["describe", "summarize"])("%s goes by the whole of a file of text", async (verb) => {
  const path = join(folder, "late.ndjson");
  writeFileSync(path, `${`{"id":1${" ".repeat(100)}}\n`.repeat(20_000)}{"id":1.5,"late":true}\n`);
  const found = [];
  for await (const row of engine.sql(`select column_type from (${verb} '${path}')`).rows())
    found.push(row.column_type);
  expect(found).toEqual(["DOUBLE", "BOOLEAN"]);
});

test("a one-shot source outlasts DESCRIBE and EXPLAIN, and is enough for the others", async () => {
  for (const last of ["summarize", "explain analyze"]) {
    const once = engine.from(
      [
        { a: 1, b: "x" },
        { a: 2, b: "y" },
      ].values(),
    );
    expect(await engine.sql("describe $1", [once]).toArray()).toHaveLength(2);
    expect(await engine.sql("explain $1", [once]).toArray()).toHaveLength(1);
    expect(await engine.sql(`${last} $1`, [once]).schema()).not.toEqual([]);
    expect(JSON.stringify(await engine.sql(`${last} $1`, [once]).toArray())).toMatch(
      /"max":"y"|Whole query: 2 rows/,
    );
  }
});

test("EXPLAIN gives the plan, and with ANALYZE what each step did", async () => {
  const text = "select name from people where id > 2 order by pay";
  expect(await engine.sql(`explain ${text}`).toArray()).toEqual([
    { explain_key: "physical_plan", explain_value: await engine.sql(text).explain() },
  ]);
  const phases = [];
  const onProgress = ({ phase }) => phases.push(phase);
  const [row] = await engine.sql(`explain analyze ${text}`).toArray({ onProgress });
  expect(row).toEqual({
    explain_key: "analyzed_plan",
    explain_value: expect.stringMatching(/^ *Sort: .*\(3 rows, /m),
  });
  expect(phases.indexOf("done")).toBe(phases.length - 1);
});

test("more EXPLAIN ANALYZE than the engine admits at once all end", async () => {
  const query = engine.sql("explain analyze from people join teams using (team) order by pay");
  expect((await Promise.all(Array.from({ length: 40 }, () => query.toArray()))).flat()).toHaveLength(40);
});

test("an abort stops EXPLAIN ANALYZE", async () => {
  const control = new AbortController();
  const reason = new Error("enough");
  engine.registerFunction("stop", () => control.abort(reason) ?? 1, { returns: "int32" });
  const query = engine.sql("explain analyze select stop(range) from range(1_000_000_000_000)");
  await expect(query.toArray({ signal: control.signal })).rejects.toBe(reason);
  expect(engine.stats()).toMatchObject({ reservedBytes: 0, running: 0 });
});

test("a table cannot describe itself", async () => {
  engine.register("circle", engine.sql("describe circle"));
  await expect(engine.sql("from circle").toArray()).rejects.toThrow("made of itself");
});
