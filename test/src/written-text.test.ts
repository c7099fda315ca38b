import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { col } from "spillway";
import { describe, expect, test } from "vitest";
import { splitFrames } from "../../formats/codecs/zstd.ts";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { openOracle } from "../support/random-tables.ts";
import { keyedTable } from "../support/tables.ts";

const smallEngine = () => guardedEngine({ memoryLimit: "2MiB", threads: 0 });

async function bytesOf(query, options) {
  const stream = new PassThrough();
  return (await Promise.all([buffer(stream), query.write(stream, { format: "csv", ...options })]))[0];
}

const textOf = async (query, options) => (await bytesOf(query, options)).toString();

describe("formulas", () => {
  const RUN = [
    ...["=1+2", "=", "+SUM(A1)", "-2+LOG10(5)", "@cmd|' /C calc'!A0", "-1+СУММ(1)", "+T.DIST.2T(1)"],
    ...[" =1", "\t=1", "\r\n=1", "\u00a0\u3000=1", "'=1", "'' '+a(1)"],
  ];
  const HARMLESS = [
    ...[
      "+1 (555) 010-2000",
      "+44(0)20",
      "+1\u00a0(555)",
      "+1\u2011(555)",
      "@ann",
      "@ann (Ann Lee)",
      "-5",
      "-",
    ],
    ...["a=1", "f(x)|y", "'tis", "'", "'+1"],
  ];
  const linesOf = async (query, options) => (await textOf(query, { header: false, ...options })).split("7\n");

  test.each([",", "\t", ";", "'"])(
    "only what a spreadsheet would run is escaped, beside %j",
    async (delimiter) => {
      const query = (await smallEngine()).from([...RUN, ...HARMLESS].map((text) => ({ text, n: 7 })));
      const lines = await linesOf(query, { delimiter });
      const plain = await linesOf(query, { delimiter, escapeFormulas: false });
      expect(lines.slice(0, RUN.length)).toEqual(RUN.map((text) => `"'${text}"${delimiter}`));
      expect(lines.slice(RUN.length)).toEqual(plain.slice(RUN.length));
      expect(plain[0]).toBe(`=1+2${delimiter}`);
    },
  );

  test.each([",", "\t", "'"])("every string and name comes back as it was, beside %j", async (delimiter) => {
    const unit = fc.constantFrom(...`''=+-@|( a1"\t\n\r\u00a0é,`);
    const texts = [
      ...RUN,
      ...HARMLESS,
      ...fc.sample(fc.string({ unit, maxLength: 7 }), { seed: 1, numRuns: 3000 }),
    ];
    const rows = texts.map((text) => ({ "=a": text, "'=b": Buffer.from(text) }));
    const engine = await smallEngine();
    const bytes = await bytesOf(engine.from(rows), { delimiter });
    const schema = { "=a": "string", "'=b": "binary" };
    const back = await engine.from(bytes, { format: "csv", delimiter, header: true, schema }).toArray();
    expect(back.map((row) => ({ ...row, "'=b": Buffer.from(row["'=b"]) }))).toEqual(rows);
  });

  test("names are escaped too, and neither binary, nested values nor NDJSON begin a formula", async () => {
    const query = (await smallEngine()).from([{ "=a": Buffer.from("=1"), b: Buffer.from("'=1"), c: ["=1"] }]);
    expect(await textOf(query)).toBe(`"'=a",b,c\n\\x3D1,\\x27=1,"[""=1""]"\n`);
    expect(await textOf(query.select("c"), { format: "ndjson" })).toBe('{"c":["=1"]}\n');
  });
});

test("whole floats are written as JavaScript prints them, and cast to text as before", async () => {
  const values = [1, -7, 0, -0, 1.5, 2 ** 53 - 1, 2 ** 53, 1e21];
  const texts = ["1", "-7", "0", "-0.0", "1.5", "9007199254740991", "9007199254740992.0", "1e+21"];
  const query = (await smallEngine()).from(values.map((x) => ({ x, y: { z: [x] } })));
  expect(await textOf(query, { format: "tsv", header: false })).toBe(
    texts.map((text) => `${text}\t"{""z"":[${text}]}"\n`).join(""),
  );
  expect(await textOf(query, { format: "ndjson" })).toBe(
    texts.map((text) => `{"x":${text},"y":{"z":[${text}]}}\n`).join(""),
  );
  const cast = query.limit(1).select({ x: col("x").cast("string"), y: col("y").cast("string") });
  expect(await cast.toArray()).toEqual([{ x: "1.0", y: '{"z":[1.0]}' }]);
});

test.each([
  [{ a: "string", b: "uuid", c: "int32", d: "date" }, ',,"",'],
  [{ a: "string", b: "list<int32>" }, ',""'],
  [{ a: "string", b: "binary" }, '"",'],
  [{ a: "float64", b: "null" }, '"",'],
  [{ a: "int32" }, '""'],
  [{ a: "string" }, ""],
])("a row of nulls in %o is written as %j", async (schema, line) => {
  const query = (await smallEngine()).from([{ a: null }], { schema });
  expect(await textOf(query, { header: false })).toBe(`${line}\n`);
});

test("rows of nulls are read back, also at the end and in a file of one column", async () => {
  const engine = await smallEngine();
  const [nulls, full] = [
    { s: null, n: null },
    { s: "x", n: 1.5 },
  ];
  for (const names of [["s", "n"], ["s"], ["n"]]) {
    const query = engine.from([nulls, full, nulls, nulls]).select(...names);
    expect(await engine.from(await bytesOf(query), { format: "csv" }).toArray()).toEqual(
      await query.toArray(),
    );
  }
});

test("bom marks the start of the text, once, inside its compression", async () => {
  const query = (await smallEngine()).from([{ é: 1 }]);
  expect(await textOf(query, { bom: true })).toBe("\ufeffé\n1\n");
  expect(await textOf(query.limit(0), { bom: true, format: "tsv" })).toBe("\ufeffé\n");
  const packed = await bytesOf(query, { bom: true, header: false, compression: "gzip" });
  expect(gunzipSync(packed).toString()).toBe("\ufeff1\n");
});

describe("compression", () => {
  const ZSTD_MAGIC = 0xfd2fb528;

  test("zstd is one frame however long, for files, streams and several writes at once", async () => {
    const [oracle, folder, engine] = [await openOracle(), temporaryFolder(), await smallEngine()];
    const query = engine.from(keyedTable(200_000, 999));
    const names = ["a.csv.zst", "a.tsv.ZST", "a.jsonl.zst"];
    await Promise.all(names.map((name) => query.write(join(folder, name))));
    for (const name of names) {
      const reader = name.includes("json") ? "read_json" : "read_csv";
      const from = `${reader}('${join(folder, name)}', compression = 'zstd')`;
      expect(splitFrames(readFileSync(join(folder, name)))).toHaveLength(1);
      expect(await oracle.rows(`select count(distinct id) = 200000 and max(key) < 999 from ${from}`)).toEqual(
        [[true]],
      );
    }
    expect((await bytesOf(query, { compression: "zstd" })).equals(readFileSync(join(folder, names[0])))).toBe(
      true,
    );
    engine.expectEmpty();
  });

  test("the option overrules the extension, and names the files of partitions", async () => {
    const [folder, query] = [temporaryFolder(), (await smallEngine()).from([{ k: "x", n: 1 }])];
    await query.write(join(folder, "plain.csv.gz"), { compression: "none" });
    expect(readFileSync(join(folder, "plain.csv.gz"), "utf8")).toBe("k,n\nx,1\n");
    await query.write(join(folder, "packed.ndjson"), { compression: "gzip" });
    expect(gunzipSync(readFileSync(join(folder, "packed.ndjson"))).toString()).toBe('{"k":"x","n":1}\n');

    await query.write(join(folder, "parts"), { format: "csv", compression: "zstd", partitionBy: "k" });
    const [part] = readdirSync(join(folder, "parts", "k=x"));
    expect(part).toMatch(/\.csv\.zst$/);
    expect(readFileSync(join(folder, "parts", "k=x", part)).readUInt32LE()).toBe(ZSTD_MAGIC);
    await expect(query.write(join(folder, "a.parquet.zst"))).rejects.toThrow("Only text is written as .zst");
  });

  test("a stream that fails midway fails the query, and the next write is whole", async () => {
    const engine = await smallEngine();
    const query = engine.from(keyedTable(100_000, 999));
    const whole = await bytesOf(query, { compression: "zstd" });
    const broken = new Writable({ write: (_, __, done) => done(new Error("gone")) });
    await expect(query.write(broken, { format: "csv", compression: "zstd" })).rejects.toThrow("gone");
    expect((await bytesOf(query, { compression: "zstd" })).equals(whole)).toBe(true);
    engine.expectEmpty();
  });
});
