import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { col, count, desc, sum } from "spillway";
import { describe, expect, test } from "vitest";
import { convertKey, inferKey } from "../../formats/hive/infer-key.ts";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { columnsOf, folderWith } from "../support/folders.ts";

const smallEngine = (options = {}) => guardedEngine({ memoryLimit: "2MiB", ...options });
const valuesOf = async (query, options = {}) => (await query.toArray(options)).map(Object.values);
const NULL = "__HIVE_DEFAULT_PARTITION__";

/** One file for each spelling of the key `k`, in that order. */
const keyedBy = (spellings) =>
  folderWith(
    Object.fromEntries(
      spellings.map((spelling, id) => [
        `${String(id).padStart(4, "0")}/k=${spelling}/a.csv`,
        `id,n\n${id},0\n`,
      ]),
    ),
  );

describe.each(["parquet", "arrow", "csv", "csv.gz", "ndjson"])("in %s", (extension) => {
  async function folderOf(engine, files) {
    const folder = temporaryFolder();
    for (const [name, rows] of Object.entries(files)) {
      const path = join(folder, `${name}.${extension}`);
      mkdirSync(dirname(path), { recursive: true });
      await engine.from(rows).write(path);
    }
    return folder;
  }

  test("key=value folders are columns, by a folder, a glob or one file", async () => {
    const engine = await smallEngine();
    const folder = await folderOf(engine, {
      "year=2025/city=S%C3%A3o%20Paulo/a": [{ id: 1n }, { id: 2n }],
      "Year=2026/a": [{ id: 3n }],
      "z/a": [{ id: 4n }],
    });
    const query = engine.read(folder);

    expect(await columnsOf(query)).toEqual(["id: int64", "Year: int64", "city: string"]);
    expect(await valuesOf(query)).toEqual([
      [3, 2026, null],
      [1, 2025, "São Paulo"],
      [2, 2025, "São Paulo"],
      [4, null, null],
    ]);
    expect(await valuesOf(query.select("city").limit(2))).toEqual([[null], ["São Paulo"]]);
    expect(
      await valuesOf(engine.sql(`select id from '${folder}/**/*.${extension}' where year = 2026`)),
    ).toEqual([[3]]);
    const file = join(folder, `Year=2026/a.${extension}`);
    expect(await engine.read(file).toArray()).toEqual([{ id: 3, Year: 2026 }]);
    expect(await engine.read(file, { hivePartitioning: false }).toArray()).toEqual([{ id: 3 }]);
    expect(await engine.read(file, { schema: { Year: "string", id: "int8" } }).toArray()).toEqual([
      { id: 3, Year: "2026" },
    ]);
    engine.expectEmpty();
  });

  test("a file's own column wins, file by file, whatever its case", async () => {
    const engine = await smallEngine();
    const folder = await folderOf(engine, {
      "k=1/a": [
        { id: 1n, K: 10n },
        { id: 2n, K: null },
      ],
      "k=2/a": [{ id: 3n }],
      "k=none/a": [{ id: 4n, K: 40n }],
    });

    expect(await columnsOf(engine.read(folder))).toEqual(["id: int64", "K: int64"]);
    expect(await valuesOf(engine.read(folder))).toEqual([
      [1, 10],
      [2, null],
      [3, 2],
      [4, 40],
    ]);
    expect(await columnsOf(engine.read(folder, { schema: { K: "int16" } }))).toEqual([
      "id: int64",
      "K: int16",
    ]);
    expect(await valuesOf(engine.read(folder, { schema: { K: "int16" } }).select("K"))).toEqual([
      [10],
      [null],
      [2],
      [40],
    ]);
  });

  test("every batch of a large file gets its own file's keys, with workers", async () => {
    const engine = await smallEngine({ threads: 2 });
    const rows = (length) => Array.from({ length }, (_, id) => ({ id: BigInt(id), text: `t${id % 7}` }));
    const long = "x".repeat(200);
    const folder = await folderOf(engine, {
      "k=a/a": rows(20_000),
      "k=b/a": rows(1),
      [`k=${long}/a`]: rows(9000),
    });
    const totals = engine
      .read(folder)
      .groupBy("k")
      .aggregate({ rows: count(), ids: sum("id") })
      .sort("k");

    expect((await valuesOf(totals)).map(([k, n, ids]) => [k, n, Number(ids)])).toEqual([
      ["a", 20_000, 199_990_000],
      ["b", 1, 0],
      [long, 9000, 40_495_500],
    ]);
    const one = engine.read(join(folder, "k=a")).sort(desc("text"), "id").limit(1);
    expect(await valuesOf(one)).toEqual([[6, "t6", "a"]]);
    engine.expectEmpty();
  });
});

test.each([
  ["int64", ["1", "-20", NULL, "NULL", ""], [1, -20, null, null, null]],
  ["string", ["007", "8"], ["007", "8"]],
  ["float64", ["1", "2.5", "1e%2B21", "NaN", "-0.0"], [1, 2.5, 1e21, Number.NaN, -0]],
  ["decimal(38,0)", ["1", "99999999999999999999"], ["1", "99999999999999999999"]],
  ["bool", ["true", "False"], [true, false]],
  ["date", ["2026-03-04", NULL], ["2026-03-04", null]],
  ["timestamp", ["2026-03-04%2013%3A45%3A00.5"], [new Date("2026-03-04T13:45:00.500Z")]],
  ["timestamp", ["2026-03-04%2013%3A45%3A00%2B02"], [new Date("2026-03-04T11:45:00Z")]],
  ["date", ["25.04.2026", "03.04.2026"], ["2026-04-25", "2026-04-03"]],
  ["date", ["2026-3-4", "4%20Mar%202026"], ["2026-03-04", "2026-03-04"]],
  ["string", ["03-04-2026", "05-06-2026"], ["03-04-2026", "05-06-2026"]],
  ["string", ["a", "NULL", "", NULL, `%5F${NULL.slice(1)}`], ["a", "NULL", "", null, NULL]],
  [
    "string",
    ["a+b%2Fc", "100%", "100%ff", "é", "a=b", "%22%0A,"],
    ["a+b/c", "100%", "100%ff", "é", "a=b", '"\n,'],
  ],
  ["null", [NULL], [null]],
])("a key is %s, as a column of text would be: %j", async (type, spellings, values) => {
  const query = (await smallEngine()).read(keyedBy(spellings)).select("k");

  expect(await columnsOf(query)).toEqual([`k: ${type}`]);
  expect((await valuesOf(query)).flat()).toEqual(values);
});

test("every one of very many values counts for a key's type", () => {
  const texts = Array.from({ length: 2000 }, (_, value) => String(value));
  const values = convertKey(texts, inferKey(texts));

  expect(values.map((bytes) => String(Buffer.from(bytes).readBigInt64LE()))).toEqual(texts);
  expect(inferKey([...texts, "007"]).type).toEqual({ kind: "string" });
});

test("schema gives a key's type, and a folder that does not fit is named", async () => {
  const engine = await smallEngine();
  const folder = keyedBy(["01", "300"]);

  expect(await valuesOf(engine.read(folder, { schema: { k: "int16" } }).select("k"))).toEqual([[1], [300]]);
  await expect(engine.read(folder, { schema: { k: "int8" } }).toArray()).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringMatching(/k=300.a\.csv: its folder has "300" for "k", which int8 cannot hold/),
  });
  expect(() => engine.read(folder, { hivePartitioning: "yes" })).toThrow(
    /hivePartitioning must be true or false/,
  );
  expect(() => engine.from([], { hivePartitioning: true })).toThrow(/no option "hivePartitioning"/);
});

test("an error about a key that is text names the first folder that made it so", async () => {
  const query = (await smallEngine()).read(keyedBy(["1", "2", NULL, "n%2Fa", "3", "x"]));

  await expect(query.aggregate({ k: sum("k") }).toArray()).rejects.toThrow(
    /k=n%2Fa.a\.csv has "n\/a"\. Give its type in schema/,
  );
});

test("a file with no header owns the columns that it borrows the names of", async () => {
  const folder = folderWith({ "k=1/a.csv": "id,k\n1,10\n", "k=2/a.csv": "2,20\n3,30\n", "k=x/a.csv": "" });

  expect(await valuesOf((await smallEngine()).read(folder).select("k"))).toEqual([[10], [20], [30]]);
});

test("an option may name a column that only some of the files have", async () => {
  const folder = folderWith({ "k=1/a.csv": "id,k,day\n1,1,03/04/2026\n", "k=2/a.csv": "id,n\n2,0\n" });
  const query = (await smallEngine()).read(folder, { dateFormat: { day: "DD/MM/YYYY" } });

  expect(await valuesOf(query.select("k", "day"))).toEqual([
    [1, "2026-04-03"],
    [2, null],
  ]);
});

test("a column of text widens to hold the keys of the files that lack it", async () => {
  const folder = folderWith({
    "k=1/a.csv": "id,k\n1,1\n",
    "k=2x/a.csv": "id,n\n2,0\n",
    "k=3/a.csv": "id,n\n3,0\n",
  });

  expect(await valuesOf((await smallEngine()).read(folder).select("k"))).toEqual([["1"], ["2x"], ["3"]]);
});

test("a query that starts again with a wider type keeps its keys", async () => {
  const folder = folderWith({
    "k=1/a.csv": "id,n\n1,1\n",
    "k=2/a.csv": `id,n\n${"2,1\n".repeat(20_000)}2,0.5\n`,
  });
  const query = (await smallEngine()).read(folder, { schema: { k: "int8" } });

  expect(
    await valuesOf(
      query
        .groupBy("k")
        .aggregate({ n: sum("n") })
        .sort("k"),
    ),
  ).toEqual([
    [1, 1],
    [2, 20_000.5],
  ]);
});

test("only the folders that a file lies in count, and of two with one key the inner", async () => {
  const engine = await smallEngine();
  const folder = folderWith({ "k=1/k=2/j=3.csv": "id,n\n1,0\n", "a.csv": "id,n\n2,0\n" });

  expect(await engine.read(join(folder, "k=1")).toArray()).toEqual([{ id: 1, n: 0, k: 2 }]);
  expect(await engine.read(`${folder}/k=1/../a.csv`).toArray()).toEqual([{ id: 2, n: 0 }]);
});

test("row groups are still skipped beside a condition on a key", async () => {
  const engine = await smallEngine();
  const folder = join(temporaryFolder(), "out");
  await engine.from([1, 2, 3].map((id) => ({ id, k: `k${id}` }))).write(folder, { partitionBy: "k" });
  const query = engine.read(folder).filter(col("id").gt(1)).filter(col("k").ne("k3"));

  expect(await query.explain()).toMatch(/reads 2 of 3 files.*skips 1 of 2 row groups/);
  expect(await query.toArray()).toEqual([{ id: 2, k: "k2" }]);
});

test.each([
  ["03-04-2026", { dateFormat: "MM-DD-YYYY" }],
  ["20260304", { dateFormat: { K: "YYYYMMDD" } }],
  ["04.03.26", { dateFormat: "DD.MM.YY", schema: { k: "date" } }],
  ["2026-03-04", { dateFormat: "DD/MM/YYYY" }],
])("reads the key %s with %j", async (spelling, options) => {
  const { read } = await smallEngine();
  expect(await valuesOf(read(keyedBy([spelling]), options).select("k"))).toEqual([["2026-03-04"]]);
});

test("rows keep their own keys after a file that is empty, whether or not they are sorted", async () => {
  const folder = temporaryFolder();
  for (const [key, text] of ["", "id\n1\n", "", "id\n3\n"].entries()) {
    mkdirSync(join(folder, `key=${key}`));
    writeFileSync(join(folder, `key=${key}`, "part.csv"), text);
  }
  const query = (await guardedEngine({ memoryLimit: "4MiB" })).read(folder);
  const expected = [1, 3].map((id) => ({ id, key: id }));

  expect([await query.toArray(), await query.sort("id").toArray()]).toEqual([expected, expected]);
});
