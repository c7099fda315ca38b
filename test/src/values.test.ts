import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { withDuckDb } from "../../bench/support.ts";
import { coalesce, col, lit, when } from "../../src/index.ts";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";

const open = () => guardedEngine({ memoryLimit: "8MiB", threads: 0 });
const valuesOf = async (query, options = {}) => (await query.toArray(options)).flatMap(Object.values);

async function csvOf(query) {
  const chunks = [];
  await query.write(new WritableStream({ write: (chunk) => void chunks.push(Buffer.from(chunk)) }), {
    format: "csv",
    header: false,
  });
  return Buffer.concat(chunks).toString().trimEnd();
}

describe("a Date is an instant", () => {
  const at = new Date(0);

  test("wherever it comes in", async () => {
    const engine = await open();
    const one = engine.from([{ n: 1, at }]);
    for (const query of [
      one.select("at"),
      engine.from([{ at }].values()),
      engine.from([{ at }], { schema: { at: "timestamp(ms)" } }),
      engine.from([{ at: [{ inner: at }] }]),
      one.select({ at: lit(at) }),
      one.select({ at: col("n").map(() => at, "timestamp") }),
      engine.from([{ at: "1970-01-01" }], { schema: { at: "date" } }).unionAll(one.select("at")),
      engine.sql("select $1", [at]),
      engine.sql("select '1970-01-01 02:00:00+02'::timestamptz"),
      engine.sql("select timestamp with time zone '1970-01-01 00:00:00'"),
    ])
      expect(await csvOf(query)).toMatch(/1970-01-01T00:00:00\.0+Z\W*$/);
    expect(await csvOf(engine.sql("select now()"))).toMatch(/Z$/);
  });

  test("but gives no zone to a column that it only fills", async () => {
    const engine = await open();
    const clock = engine.from([{ t: "2026-01-01 10:00" }, { t: null }], { schema: { t: "timestamp(s)" } });
    expect(await csvOf(clock.select({ t: coalesce(col("t"), lit(at)) }))).toBe(
      "2026-01-01T10:00:00.000\n1970-01-01T00:00:00.000",
    );
    expect(await csvOf(engine.sql("select localtimestamp"))).toMatch(/\d$/);
  });

  test("and is adjusted to UTC in Parquet", async () => {
    const path = join(temporaryFolder(), "at.parquet");
    await (await open()).from([{ at }]).write(path);
    const read = await withDuckDb((duckdb) => duckdb.runAndReadAll(`select typeof("at") from '${path}'`));
    expect(read.getRows()).toEqual([["TIMESTAMP WITH TIME ZONE"]]);
  });
});

describe.each([
  ["us", "2026-03-04T05:06:07.123456Z"],
  ["us", "1969-12-31T23:59:59.999999Z"],
  ["ns", "2026-03-04T05:06:07.000000001Z"],
])("the digits of a timestamp(%s), %s", (unit, text) => {
  test("survive every way back in", async () => {
    const engine = await open();
    const schema = { t: `timestamp(${unit})` };
    const table = engine.from([{ t: text }, { t: `${text.slice(0, 23)}Z` }], { schema });
    const [{ t }, whole] = await table.toArray();
    expect([t instanceof Date, t.getTime(), t.toJSON()]).toEqual([true, Date.parse(text), text]);
    expect(whole.t.constructor).toBe(Date);
    for (const query of [
      engine.sql("select t from $1 where t = $2", [table, t]),
      engine.sql("select t from $1 where t in ($2)", [table, [t]]),
      table.filter(col("t").eq(t)),
      table.limit(1).select({ t: lit(t) }),
      table.limit(1).select({ t: col("t").map((value) => value, schema.t) }),
      engine.from([{ t }]),
      engine.from([{ t }].values()),
      engine.from([{ s: { t } }]).select(col("s").field("t")),
      engine.from([{ t }, { t: "text" }]).limit(1),
    ])
      expect(await valuesOf(query, { timestamp: "string" })).toEqual([text]);
  });

  test("are not dropped for a coarser type", async () => {
    const engine = await open();
    const rows = await engine.from([{ t: text }], { schema: { t: `timestamp(${unit})` } }).toArray();
    await expect(engine.from(rows, { schema: { t: "timestamp(ms)" } }).toArray()).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringContaining(text),
    });
  });
});

describe("a whole number that meets a float", () => {
  async function meetings(n) {
    const engine = await open();
    const both = engine.from([{ n, x: 0.5 }], { schema: { n: n < 2n ** 63n ? "int64" : "decimal(38,0)" } });
    const nested = (value) => engine.from([{ n: { list: [value] } }]);
    return [
      both.select("n").unionAll(engine.from([{ n: 0.5 }])),
      both.select({ n: coalesce(col("n"), col("x")) }),
      both.select({ n: when(col("x").gt(0)).then(col("n")).otherwise(col("x")) }),
      both.select({ n: when(col("x").gt(0)).then(n).otherwise(col("x")) }),
      both
        .select("n")
        .join(engine.from([{ n: 0.5 }]), { on: "n", how: "full" })
        .filter(col("n").ne(0.5)),
      engine.sql("select n from $1 union all select 0.5::double", [both]),
      ...(n < 2n ** 63n ? [nested(n).unionAll(nested(0.5)).select(col("n").field("list"))] : []),
    ];
  }

  test.each([2n ** 53n + 1n, -(2n ** 53n) - 1n, 2n ** 63n - 1n, 2n ** 100n + 1n])(
    "is not rounded: %s",
    async (n) => {
      for (const query of await meetings(n))
        await expect(query.toArray()).rejects.toMatchObject({ code: "OVERFLOW" });
    },
  );

  test.each([2n ** 53n, -(2n ** 63n), 2n ** 60n + 256n, 2n ** 100n])("is kept if it fits: %s", async (n) => {
    for (const query of await meetings(n)) expect((await valuesOf(query)).flat()[0]).toBe(Number(n));
  });

  test("fails no row outside its branch, and no cast", async () => {
    const rows = (await open()).from([{ n: 2n ** 53n + 1n, x: 0.5 }]);
    const query = rows.select({ a: coalesce(col("x"), col("n")), b: col("n").cast("float64") });
    expect(await valuesOf(query)).toEqual([0.5, 2 ** 53]);
  });
});

test("field reads a map", async () => {
  const engine = await open();
  const maps = [new Map(Object.entries({ ab: [0], a: [1, 2] })), new Map([["a", null]]), new Map(), null];
  const lists = engine.from(maps.map((m) => ({ m })));
  expect(await valuesOf(lists.select(col("m").field("a")))).toEqual([[1, 2], null, null, null]);
  expect(await valuesOf(engine.sql("select m['ab'] from $1", [lists]))).toEqual([[0], null, null, null]);
  const numbered = engine.from([{ m: new Map([[6, "x"]]).set(7, "y") }], {
    schema: { m: "map<int16,string>" },
  });
  expect(await valuesOf(numbered.select(col("m").field("7")))).toEqual(["y"]);
  await expect(numbered.select(col("m").field("a")).toArray()).rejects.toThrow('can have the key "a"');
});

test.each([
  ["year", 'There are "n", "price", "l_orderKey".'],
  ["x", 'There are "n", "price", "l_orderKey".'],
  ["prize", 'Did you mean "price"?'],
  ["pirce", 'Did you mean "price"?'],
  ["N", 'Did you mean "n"?'],
  ["l_order_key", 'Did you mean "l_orderKey"?'],
])("for the unknown name %s, an error says: %s", async (name, advice) => {
  const rows = (await open()).from([{ n: 1, price: 2, l_orderKey: 3 }]);
  await expect(rows.select(name).toArray()).rejects.toThrow(`no column "${name}". ${advice}`);
});

test("an error about objects of mixed kinds says which row made them text", async () => {
  const rows = (await open()).from([{ n: 1 }, { n: 2 }, { n: "n/a" }]);
  await expect(rows.select(col("n").add(1)).toArray()).rejects.toThrow(
    /because of "n\/a" in row 3 .* beside 1 in row 1/,
  );
});
