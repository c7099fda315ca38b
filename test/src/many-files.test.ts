import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { count, sum } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../support/engine.ts";
import { openOracle } from "../support/random-tables.ts";
import { tableOf } from "../support/tables.ts";

/** Has DuckDB write each query's rows to the Parquet file of that name. */
async function setUp(files, options = {}) {
  const folder = join(temporaryFolder(), "data (old)");
  mkdirSync(join(folder, "below"), { recursive: true });
  const oracle = await openOracle();
  for (const [name, sql] of Object.entries(files))
    await oracle.run(`copy (${sql}) to '${join(folder, name)}' (format parquet)`);
  return {
    at: (name) => join(folder, name),
    engine: await guardedEngine({ memoryLimit: "2MiB", ...options }),
  };
}

test("a glob's files come in sorted order, and a list's in its own", async () => {
  const names = ["b.parquet", "a.parquet", "below/c.parquet", "[x].pq"];
  const { at, engine } = await setUp(
    Object.fromEntries(names.map((name) => [name, `select '${name}' as name`])),
  );
  const namesIn = async (paths) => (await engine.read(paths).toArray()).map(({ name }) => name);

  expect(await namesIn(at("*.parquet"))).toEqual(["a.parquet", "b.parquet"]);
  expect(await namesIn(at("**/*.parquet"))).toEqual(["a.parquet", "b.parquet", "below/c.parquet"]);
  expect(await namesIn(names.map(at))).toEqual(names);
  await expect(namesIn(at("*.arrow"))).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringMatching(/No file matches/),
  });
  await expect(namesIn([at("a.parquet"), at("b.arrow")])).rejects.toThrow("formats differ");
  engine.expectEmpty();
});

test.each(["sales [2026]", "{a,b}", "a|b", "!old"])(
  "a folder that is really named %s is no pattern",
  async (name) => {
    const { at, engine } = await setUp({});
    mkdirSync(at(name));
    for (const file of ["!a (1).csv", "b.csv"]) writeFileSync(at(`${name}/${file}`), `name,n\n${file},1\n`);

    expect(await engine.read(at(`${name}/*.csv`)).toArray()).toHaveLength(2);
    expect(await engine.read(at(`${name}/!a (*).csv`)).toArray()).toEqual([{ name: "!a (1).csv", n: 1 }]);
  },
);

test("decimals of any width take the larger scale", async () => {
  const values = [
    ["-999999999999999999", 18, 0],
    ["123456789012345678901234.56", 26, 2],
    ["-123456789012345678901234.56", 26, 2],
    ["0.00000000000001", 15, 14],
  ];
  const sql = ([value, precision, scale]) => `select '${value}'::decimal(${precision},${scale}) price`;
  const { at, engine } = await setUp(
    Object.fromEntries(values.map((value, file) => [`${file}.pq`, sql(value)])),
  );

  expect((await engine.read(at("*.pq")).toArray()).map(({ price }) => price)).toEqual([
    "-999999999999999999.00000000000000",
    "123456789012345678901234.56000000000000",
    "-123456789012345678901234.56000000000000",
    "0.00000000000001",
  ]);
});

test("a value past the limit is no error, in whichever file it lies", async () => {
  const { at, engine } = await setUp({ "1.pq": "select 1 n", "2.pq": "select unnest([2, 300]) n" });
  const schema = { n: "int8" };
  const table = tableOf({ n: Int32Array.of(1, 2, 300) });
  for (const query of [engine.read(at("*.pq"), { schema }), engine.from(table, { schema })]) {
    expect(await query.limit(2).toArray()).toEqual([{ n: 1 }, { n: 2 }]);
    await expect(query.limit(3).toArray()).rejects.toThrow("int8 cannot hold");
  }
  engine.expectEmpty();
});

test("columns match by name, with nulls for those missing and the wider of two types", async () => {
  const { at, engine } = await setUp({
    "1.parquet":
      "select 200::utinyint n, 1.5::decimal(4,1) price, 'a' only1, 7 x, '2026-01-02 03:04:05.678'::timestamp_ms t",
    "2.parquet":
      "select '2026-01-02 00:00:00.000000001'::timestamp_ns t, 0.25::float x, -2.125::decimal(30,3) price, -3::tinyint n, true only2",
  });
  const query = engine.read(at("*.parquet"));

  expect((await query.schema()).map(({ type }) => type)).toEqual([
    "int16",
    "decimal(30,3)",
    "string",
    "float64",
    "timestamp",
    "bool",
  ]);
  expect(await query.toArray({ timestamp: "string" })).toEqual([
    { n: 200, price: "1.500", only1: "a", x: 7, t: "2026-01-02T03:04:05.678000000Z", only2: null },
    { n: -3, price: "-2.125", only1: null, x: 0.25, t: "2026-01-02T00:00:00.000000001Z", only2: true },
  ]);
  expect(await query.select("only2").toArray()).toEqual([{ only2: null }, { only2: true }]);
});

test("a column whose types clash, or whose value would change, is an error only if it is used", async () => {
  const { at, engine } = await setUp({
    "1.parquet": "select 1 id, 5 code, 9007199254740993 size",
    "2.parquet": "select 2 id, '05' code, 0.5::double size",
  });
  const query = engine.read(at("*.parquet"));

  expect(await query.select("id").toArray()).toEqual([{ id: 1 }, { id: 2 }]);
  await expect(query.select("code").toArray()).rejects.toThrow(
    /"code".* is string in .*2\.parquet, but int32/,
  );
  await expect(query.select("size").toArray()).rejects.toThrow(
    /1\.parquet: column "size" has a value that float64 cannot/,
  );
  engine.expectEmpty();
});

test("schema converts a typed column exactly, or fails", async () => {
  const { at, engine } = await setUp({
    "a.parquet":
      "select * from values (-1::bigint, encode('é'), '\\xFF'::blob), (300, null, null) t(n, text, junk)",
  });
  const read = (schema) =>
    engine
      .read(at("a.parquet"), { schema })
      .select(...Object.keys(schema))
      .toArray();

  expect(await read({ n: "int16", text: "string" })).toEqual([
    { n: -1, text: "é" },
    { n: 300, text: null },
  ]);
  for (const schema of [{ n: "int8" }, { n: "uint64" }, { n: "date" }, { junk: "string" }]) {
    await expect(read(schema)).rejects.toMatchObject({ code: "INVALID_INPUT" });
  }
  await expect(read({ txet: "string" })).rejects.toThrow('Did you mean "text"?');
  const table = engine.from(tableOf({ n: Int32Array.of(4) }), { schema: { n: "float64" } });
  expect([await table.schema(), await table.toArray()]).toEqual([
    [{ name: "n", type: "float64" }],
    [{ n: 4 }],
  ]);
});

test.skipIf(process.platform !== "linux")(
  "many files feed a spilling query with a bounded number open",
  async () => {
    const sql = (file) =>
      `select (${file} * 4000 + i)::${file % 2 ? "int" : "bigint"} id, md5(i::text) txt from range(4000) t(i)`;
    const files = Object.fromEntries(Array.from({ length: 40 }, (_, file) => [`${file}.parquet`, sql(file)]));
    const { at, engine } = await setUp(files, { threads: 2 });
    for (let copy = 0; copy < 300; copy++) copyFileSync(at("0.parquet"), at(`${copy}.pq`));
    const descriptors = () => readdirSync("/proc/self/fd").length;
    const before = descriptors();
    let most = 0;
    for await (const _ of engine.read(at("*.pq")).select("id").batches())
      most = Math.max(most, descriptors());
    // Those that stay open, and one for each thread.
    expect(most).toBeLessThanOrEqual(before + 256 + 2);
    expect(descriptors()).toBeLessThanOrEqual(before);

    const query = engine
      .read(at("*.parquet"))
      .distinct()
      .aggregate({ rows: count(), ids: sum("id") });
    const { rows, stats } = await engine.whileShrinking(rowsWithStats(query));
    expect(rows).toEqual([{ rows: 160_000, ids: (160_000 * 159_999) / 2 }]);
    expect(stats.spillCount).toBeGreaterThan(0);
    engine.expectEmpty();
  },
);

test("more than a million files are refused before any is opened", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const paths = Array(1_000_001).fill(join(temporaryFolder(), "missing.csv"));

  await expect(engine.read(paths).toArray()).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringContaining("more than 1000000 files"),
  });
});
