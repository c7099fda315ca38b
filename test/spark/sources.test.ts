import { mkdirSync, mkdtempSync, readdirSync, rmSync, watch, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { col, count, desc } from "spillway";
import { afterAll, describe, expect, test } from "vitest";
import { bothEngines, verdictOn } from "../support/spark.ts";

const engines = bothEngines();
const { local, spark } = engines;
const long = test.runIf(process.env.SPARK_ALL);
// The server shares this disk.
const root = mkdtempSync(join(tmpdir(), "spillway-spark-"));
afterAll(() => rmSync(root, { recursive: true, force: true }));

let folders = 0;
function folderOf(files = {}) {
  const folder = join(root, String(folders++));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const same = async (build) => expect(await verdictOn(engines, build)).toBe("same");
const refused = async (build, words) =>
  expect(await verdictOn(engines, build)).toMatch(new RegExp(`^refused: .*${words}`));
const lines = (count, line) => Array.from({ length: count }, (_, row) => `${line(row)}\n`).join("");

const TYPED = {
  u8: ["uint8", 255],
  u64: ["uint64", 2n ** 64n - 1n],
  ms: ["timestamp(ms)", "0384-07-24T07:06:39.999"],
  ns: ["timestamp(ns)", "1970-01-01T00:00:00.123456789"],
  time: ["time(ms)", "00:00:01.001"],
  span: ["duration", "-100:00:01.5"],
  day: ["date", "0053-06-19"],
  id: ["uuid", "00112233-4455-6677-8899-aabbccddeeff"],
  "a.b `c": ["decimal(30,2)", "1.5"],
  float: ["float32", Number.NaN],
  list: ["list<uint8>", [1, null]],
  map: ["map<string,int64>", new Map([["a", 1n]])],
};
const pick = (place) => Object.fromEntries(Object.entries(TYPED).map(([name, both]) => [name, both[place]]));
const typed = (engine) => engine.from([pick(1), { float: 1 }], { schema: pick(0) });

describe("Parquet", () => {
  test("every type is read as it was written", async () => {
    const path = join(root, "types.parquet");
    await typed(local).write(path);
    await same((engine) => engine.read(path));
  });

  test("keys keep their types and places, in a folder named like a glob", async () => {
    const folder = join(root, "by [key] #?");
    const rows = [
      { code: "007", n: 1, day: "2026-03-04" },
      { code: "é/ *%", n: 2, day: null },
    ];
    await local.from(rows, { schema: { day: "date" } }).write(folder, { partitionBy: ["code", "day"] });
    await same((engine) => engine.read(folder, { filename: true }));
  });

  long("files differ in columns, case and types, and one is read twice", async () => {
    const [a, b] = ["b", "a"].map((name) => join(root, `${name}.parquet`));
    await local.from([{ n: 2n ** 60n, x: 1 }], { schema: { x: "int8" } }).write(a);
    await local.from([{ N: 0.5, X: 2n ** 40n, s: "s" }]).write(b);
    await same((engine) => engine.read([a, b, a]));
    await local.from([{ n: 2n ** 60n + 1n }]).write(a);
    await same((engine) => engine.read([a, b]));
  });

  long("a filter on a key spares the other files, even damaged ones", async () => {
    const folder = folderOf({ "k=2/part-0.parquet": "damaged", "_temporary/k=1/part-0.parquet": "hidden" });
    mkdirSync(join(folder, "k=1"));
    await local.from([{ x: 1 }]).write(join(folder, "k=1/part-0.parquet"));
    await same((engine) => engine.read(`${folder}/**/*.{parquet,pq}`).filter(col("k").eq(1)));
    await same((engine) => engine.read(folder));
  });

  long("the footer of a large file is found among its last lines", async () => {
    const path = join(root, "large.parquet");
    const rows = Array.from({ length: 34 }, (_, n) => ({
      n,
      text: `${n}${"x".repeat(1000)}\0`.repeat(1100),
    }));
    await local.from(rows).write(path, { compression: "none" });
    await same((engine) => engine.read(path).select("n"));
  });

  long("of very many files, one stands for all unless Spark finds that they differ", async () => {
    const folder = folderOf();
    const rows = Array.from({ length: 1001 }, (_, k) => ({ k, x: k }));
    await local.from(rows).write(folder, { partitionBy: "k" });
    await same((engine) => engine.read(folder).aggregate({ n: count() }));
    await local.from([{ x: 1, more: 2 }]).write(join(folder, "k=9/part-1.parquet"));
    await refused((engine) => engine.read(folder), "differ");
  });

  test("a missing path and a table with a log are bad input", async () => {
    const table = folderOf({ "_delta_log/0.json": "{}", "part-0.parquet": "x" });
    for (const [path, words] of [
      [join(root, "missing.parquet"), "no such file"],
      [join(root, "missing/*.csv"), "No file matches"],
      [table, "a Delta table"],
    ])
      await expect(spark.read(path).toArray()).rejects.toMatchObject({
        code: "INVALID_INPUT",
        message: expect.stringContaining(words),
      });
  });
});

describe("CSV", () => {
  test("types come from all the rows, and no value changes", async () => {
    const first = (row) => `${row},${row},${row},1.5,2026-03-04,true,"a,""b""",1,`;
    const last = `007,12345678901234567890,0.30000000000000004,-inf,2026-03-04T01:02:03.000000001, FALSE ,'=1+2,"",""`;
    const path = join(
      folderOf({
        "a.csv": `\ufeffzip,big,float,inf,at,ok,text,n,empty\r\n${lines(300, first)}\n,,,,,,,,\n${last}`,
      }),
      "a.csv",
    );
    await same((engine) => engine.read(path));
  });

  long.each([
    ["line breaks in quotes, and a row like the header", { "a.csv": 'a,b\n"x\r\ny",p\na,b\n' }],
    ["one column with blank lines", { "a.csv": 'n\n1\n\n""\n3\n\n' }],
    [
      "a title, semicolons and date orders",
      { "a.csv": "Sales\n\nday;price;to\n25.03.2026;1.234,5;01/02/2026\n01.02.2026;1,25;03/04/2026 10:11\n" },
    ],
    [
      "gzip, keys and other columns",
      { "k=01/a.tsv.gz": gzipSync("a\tb\n1\tNA\n"), "k=2/b.tsv": "B\tc\n2\t2026-01-01T00:00:00+02:00\n" },
      { nullValues: ["NA"] },
    ],
    [
      "given types",
      { "a.csv": "007,1,7.0,1.10\n#no\n+8,0,100,2\n" },
      {
        header: false,
        comment: "#",
        schema: { column0: "int8", column1: "bool", column2: "uint64", column3: "decimal(4,2)" },
      },
    ],
  ])("%s", (_, files, options) => {
    const folder = folderOf(files);
    return same((engine) => engine.read(folder, options));
  });

  long.each([
    ["ragged", "a,b\n1,2\n3\n"],
    ["oddly quoted", 'a\tb\n1\t"Untitled\n2\t12"\n'],
    ["totals", "a,b\nx,2\ny,3\nTotal,5\n"],
    ["4 Mar 2026", "a,b\n4 Mar 2026,2\n"],
  ])("refuses: %s", (words, text) => {
    const folder = folderOf({ "a.csv": text });
    return refused((engine) => engine.read(folder), words);
  });
});

describe("NDJSON", () => {
  test("types come from all the rows, and no value changes", async () => {
    const rows = lines(300, (row) =>
      JSON.stringify({ "a,1,b": row, f: row, s: `"${row}\\`, list: [1, 2, row] }),
    );
    const last =
      '{"f":0.30000000000000004,"id":-9007199254740995,"big":18446744073709551615,"o":{"x":["NaN",1e-7],"y":[]},"s":"\\ud83d\\ude00","no":null}';
    const folder = folderOf({ "a.ndjson": `${rows}\n${last}` });
    await same((engine) => engine.read(folder));
  });

  long("what Spark would change is refused, if the query uses it", async () => {
    const folder = folderOf({ "a.ndjson": '{"a":1.50,"n":1,"d":0.1234567890123456789}\n{"a":"x","n":2}\n' });
    await refused((engine) => engine.read(folder).select("a"), "different kinds");
    await refused((engine) => engine.read(folder).select("d"), "no float holds");
    await same((engine) => engine.read(folder).select("n"));
    await refused((engine) => engine.read(folderOf({ "a.json": '[{"a":1}]' })), "every line");
  });
});

describe("from", () => {
  test("every type goes there and back, and so do no rows", async () => {
    await same(typed);
    await same((engine) => engine.from([], { schema: { a: "int32" } }));
  });

  test("a one-shot source outlasts schema() and explain()", async () => {
    const query = spark.from([{ n: 1, unused: () => {} }].values()).select("n");
    expect(await query.schema()).toEqual([{ name: "n", type: "float64" }]);
    await query.explain();
    expect(await query.toArray()).toEqual([{ n: 1 }]);
    await expect(query.toArray()).rejects.toMatchObject({ code: "INVALID_QUERY" });
  });
});

describe("write", () => {
  const rows = [
    { k: "7", s: "=1+2", f: 1, n: 1n, t: new Date(-1), list: [1.5, null, Number.NaN], o: { a: 'x\n"' } },
    { k: "a/ *%", s: 'a,"b\r\nc\\', f: 1e-7, n: -5n, t: null, list: [], o: null },
    { k: null, s: "", f: -0.00025, n: 2n, t: new Date(1e12), list: null, o: { a: null } },
    { k: "7", s: null, f: null, n: null, t: null, list: null, o: null },
  ];
  const readBack = async (engine, path) => {
    const query = engine.read(path);
    return { schema: await query.schema(), rows: await query.toArray() };
  };
  const numbers = (...values) => spark.from(values.map((n) => ({ k: n % 2, n })));
  const numbersIn = async (folder) => (await local.read(folder).sort("n").toArray()).map(({ n }) => n);

  async function expectAlike(options, keyed = (query) => query) {
    const [ours, theirs] = [`${folderOf()}.${options.format}`, folderOf()];
    await keyed(local.from(rows)).write(ours, options);
    expect((await keyed(spark.from(rows)).write(theirs, options)).rows).toBe(rows.length);
    const wanted = await readBack(local, ours);
    expect(await readBack(local, theirs)).toEqual(wanted);
    if (process.env.SPARK_ALL) expect(await readBack(spark, theirs)).toEqual(wanted);
  }

  test("partitions of Parquet read back as ours do", () =>
    expectAlike({ format: "parquet", partitionBy: "k" }));

  long.each([
    { format: "csv" },
    { format: "tsv", partitionBy: ["f", "t"], compression: "gzip" },
    { format: "ndjson" },
  ])("%j reads back as ours does", (options) => expectAlike(options, (query) => query.sort(desc("n"))));

  long("a result of no rows keeps its columns", async () => {
    for (const path of [folderOf(), `${folderOf()}.csv`]) {
      expect((await numbers(1).filter(col("n").gt(1)).write(path)).rows).toBe(0);
      expect((await local.read(path).schema()).map(({ name }) => name)).toEqual(["k", "n"]);
    }
  });

  test("a replacement may read its target, and loses nothing if it fails", async () => {
    const folder = folderOf();
    await numbers(1, 2).write(folder);
    await expect(numbers(3).write(folder)).rejects.toMatchObject({ code: "OUTPUT_IO" });
    const failing = spark.from([{ n: 300 }]).withColumns({ n: col("n").cast("int8") });
    await expect(failing.write(folder, { existing: "replace" })).rejects.toMatchObject({ code: "OVERFLOW" });
    await spark.read(folder).filter(col("n").gt(1)).write(folder, { existing: "replace" });
    expect(await numbersIn(folder)).toEqual([2]);
  });

  long("partitions are appended to and replaced", async () => {
    const folder = folderOf();
    const write = (query, existing) =>
      query.withColumns({ k: col("k").cast("int32") }).write(folder, { partitionBy: "k", existing });
    await write(numbers(1, 2), "append");
    await write(numbers(3, 4), "append");
    await write(numbers(5), "replacePartitions");
    expect(await numbersIn(folder)).toEqual([2, 4, 5]);
    const empty = spark.from([{ k: "", n: 1 }]).write(folder, { partitionBy: "k", existing: "replace" });
    await expect(empty).rejects.toThrow("Spark cannot match a value");
    expect(await numbersIn(folder)).toEqual([2, 4, 5]);
  });

  test.each(["sales.csv", "k=1/.keep", "_notes/a", "part-numbers.csv", "a/b/.env", "a.csv._COPYING_"])(
    "%s is never replaced",
    async (name) => {
      const folder = folderOf({ "part-0.parquet": "old", [name]: "" });
      await expect(numbers(1).write(folder, { existing: "replace" })).rejects.toMatchObject({
        code: "OUTPUT_IO",
      });
      expect(readdirSync(folder)).toHaveLength(2);
    },
  );

  test("an append that has reached the folder is not reported as aborted", async () => {
    const folder = folderOf();
    await numbers(1).write(folder);
    const control = new AbortController();
    const watcher = watch(folder, () => control.abort());
    await numbers(2)
      .write(folder, { existing: "append", signal: control.signal })
      .finally(() => watcher.close());
    expect(await numbersIn(folder)).toEqual([1, 2]);
  });

  long("an abort leaves the old result", async () => {
    const folder = folderOf();
    await numbers(1).write(folder);
    const control = new AbortController();
    const options = { existing: "replace", signal: control.signal, onProgress: () => control.abort() };
    await expect(numbers(2).write(folder, options)).rejects.toThrow(/abort/i);
    expect(await numbersIn(folder)).toEqual([1]);
  });
});
