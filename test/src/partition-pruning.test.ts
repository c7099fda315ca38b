import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { col, count } from "spillway";
import { describe, expect, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { columnsOf, filesIn, folderWith } from "../support/folders.ts";
import { webServer } from "../support/web-server.ts";

const smallEngine = () => guardedEngine({ memoryLimit: "4MiB" });
const valuesOf = async (query) => (await query.toArray()).map(Object.values);
const idsOf = async (query) => (await query.toArray()).map(({ id }) => id).sort();
const DAMAGE = Buffer.from([0x1f, 0x8b, 8, 0xff, 0xff, 0xff, 0, 1, 2, 3, 4, 5, 6]);

async function folderOf(engine, extension, files) {
  const folder = temporaryFolder();
  for (const [name, rows] of Object.entries(files)) {
    const path = join(folder, `${name}.${extension}`);
    mkdirSync(dirname(path), { recursive: true });
    if (rows === DAMAGE) writeFileSync(path, rows);
    else await engine.from(rows).write(path);
  }
  return folder;
}

/** With `t` for the folder, and `u` for two ids. */
const over = (folder, text) =>
  text.replaceAll(/\bu\b/g, "(values (1), (4)) u(id)").replaceAll(/\bt\b/g, `'${folder}'`);
const row = (id) => [{ id: BigInt(id), note: `n${id}` }];
const DAMAGED_ENDS = {
  "year=2019/city=bad/a": DAMAGE,
  "year=2020/city=oslo/a": row(1),
  "year=2020/city=rome/a": row(2),
  "year=2021/city=__HIVE_DEFAULT_PARTITION__/a": row(3),
  "year=2021/city=oslo/a": row(4),
  "year=2022/city=worse/a": DAMAGE,
};

describe.each(["parquet", "arrow", "csv", "ndjson"])("in %s", (extension) => {
  test("a filter on keys opens no other partition", async () => {
    const engine = await smallEngine();
    const folder = await folderOf(engine, extension, DAMAGED_ENDS);
    const all = engine.read(folder);

    await expect(all.toArray()).rejects.toMatchObject({ code: "INVALID_INPUT" });
    expect(await valuesOf(all.filter(col("year").eq(2020)))).toEqual([
      [1, "n1", 2020, "oslo"],
      [2, "n2", 2020, "rome"],
    ]);
    expect(
      await idsOf(engine.sql(`select id from '${folder}' where city = $1 and id > 1`, ["oslo"])),
    ).toEqual([4]);
    const none = all.filter(col("year").eq(1999));
    expect(await columnsOf(none)).toEqual(["id: int64", "note: string", "year: int64", "city: string"]);
    expect(await valuesOf(none.aggregate({ rows: count() }))).toEqual([[0]]);
    expect(await none.explain()).toMatch(/reads 0 of 6 files/);
    engine.expectEmpty();
  });

  test("no request goes to another partition", async () => {
    const engine = await smallEngine();
    const folder = await folderOf(engine, extension, DAMAGED_ENDS);
    const names = filesIn(folder);
    const server = await webServer(
      Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name))])),
    );
    const query = engine
      .read(
        names.map((name) => `${server.origin}/${name}?key=secret`),
        { filename: true },
      )
      .filter(col("city").eq("rome"));

    const [{ id, filename }] = await query.toArray();
    expect([id, filename.split("?")[0]]).toEqual([2, `${server.origin}/${names[2]}`]);
    expect(filename).not.toContain("secret");
    expect([...new Set(server.requests.map(({ url }) => url))]).toEqual([`/${names[2]}?key=secret`]);
  });

  test("a filtered read has the columns of its files, or of all if it names one that those lack", async () => {
    const engine = await smallEngine();
    const folder = await folderOf(engine, extension, {
      "k=1/a": [{ id: 1n, n: 1n }],
      "k=2/a": [{ id: 2n, n: 0.5, extra: "x" }],
    });
    const first = (options) => engine.read(folder, options).filter(col("k").eq(1));

    expect(await columnsOf(engine.read(folder))).toEqual([
      "id: int64",
      "n: float64",
      "extra: string",
      "k: int64",
    ]);
    expect(await columnsOf(first())).toEqual(["id: int64", "n: int64", "k: int64"]);
    expect(await valuesOf(first().select("id", "extra"))).toEqual([[1, null]]);
    expect(await valuesOf(first({ schema: { extra: "string" } }).select("id", "extra"))).toEqual([[1, null]]);
  });

  test("a file's own column of a key's name is what a filter tests", async () => {
    const engine = await smallEngine();
    const folder = await folderOf(engine, extension, {
      "k=1/a": [{ id: 1n, k: 2n }],
      "k=2/a": [{ id: 2n, k: 7n }],
      z: [{ id: 3n, k: 7n }],
    });

    expect(await idsOf(engine.read(folder).filter(col("k").eq(2)))).toEqual([1]);
    expect(await idsOf(engine.read(join(folder, `k*/*`)).filter(col("k").eq(7)))).toEqual([2]);
    expect(await idsOf(engine.read(folder).filter(col("k").eq(7)))).toEqual([2, 3]);
  });

  test("filename is the path of each row's file, and a filter on it opens no other", async () => {
    const engine = await smallEngine();
    const folder = await folderOf(engine, extension, { a: DAMAGE, b: row(1), c: [...row(2), ...row(3)] });
    const [a, b, c] = filesIn(folder).map((name) => join(folder, name));
    const sound = engine.read(folder, { filename: "origin" }).filter(col("origin").ne(a));

    expect(await valuesOf(sound.groupBy("origin").aggregate({ rows: count() }).sort("origin"))).toEqual([
      [b, 1],
      [c, 2],
    ]);
    expect(await engine.read(b, { filename: true }).toArray()).toEqual([{ id: 1, note: "n1", filename: b }]);
    await expect(engine.read(b, { filename: "Note" }).toArray()).rejects.toMatchObject({
      code: "INVALID_QUERY",
      message: expect.stringContaining('already has a column "note"'),
    });
  });
});

test("any condition on keys alone spares the other partitions, wherever it stands", async () => {
  const engine = await smallEngine();
  const folder = await folderOf(engine, "parquet", DAMAGED_ENDS);
  const t = engine.read(folder);
  const cases = [
    ["select id from t where year in (2020, 2021) and city is not null", [1, 2, 4]],
    ["select id from t where year between 2021 and 2021", [3, 4]],
    ["select id from t where city like '%o' or city is null", [1, 3, 4]],
    ["select id from t where upper(city) = 'ROME'", [2]],
    ["select id from t where not (year < 2020 or year > 2020)", [1, 2]],
    ["select id from t where year || city = '2021oslo'", [4]],
    ["select id from t where (year = 2020 and id > 1) or (year = 2021 and note = 'n3')", [2, 3]],
    ["select id from (select * exclude (note), year - 2000 as y from t) where y = 21", [3, 4]],
    [
      "select id from (select note, year, max(id) as id from t group by note, year) where year = 2020",
      [1, 2],
    ],
    ["select id from t join u using (id) where year = 2021", [4]],
    ["select a.id + b.id as id from t a, t b where a.city = 'rome' and b.year = 2021", [5, 6]],
    ["select id from (from t union all from t) where city = 'rome'", [2, 2]],
    ["select id from u where id in (select id from t where year = 2020)", [1]],
    [
      "with c as (from t) select id from c where city = 'rome' union all select id from c where year = 2021",
      [2, 3, 4],
    ],
  ];
  for (const [text, ids] of cases) expect(await idsOf(engine.sql(over(folder, text))), text).toEqual(ids);

  const renamed = t
    .drop("note")
    .rename({ year: "y" })
    .withColumns({ twice: col("id").mul(2) });
  expect(await idsOf(renamed.filter(col("y").eq(2021).and(col("twice").gt(6))))).toEqual([4]);
  expect(await t.filter(col("year").eq(2020)).explain()).toMatch(/reads 2 of 6 files/);
});

test("a condition that does not reach the scan, or may fail, changes no result", async () => {
  const engine = await smallEngine();
  const folder = folderWith({
    "k=1/a.csv": "id,n\n1,5\n",
    "k=2/a.csv": "id,n\n2,6\n",
    "k=x/a.csv": "id,n\n3,7\n",
  });
  const cases = [
    ["select id from (from t limit 1) where k = '2'", []],
    ["select id from (select *, row_number() over (order by id) as r from t) where k = '2' and r = 2", [2]],
    ["select id from t where k = '1' or n = 7", [1, 3]],
    ["select a.id from t a left join t b on a.k = '1' and a.id = b.id", [1, 2, 3]],
    ["select id from t where n < 7 and k::int = 2", [2]],
    ["select id from t where k = '1' or random() < 2", [1, 2, 3]],
  ];
  for (const [text, ids] of cases) expect(await idsOf(engine.sql(over(folder, text))), text).toEqual(ids);
  await expect(engine.sql(over(folder, "select id from t where k::int = 2")).toArray()).rejects.toThrow(
    /"x"/,
  );
});

test("a key is tested in the type that its files recorded", async () => {
  const engine = await smallEngine();
  const folder = join(temporaryFolder(), "out");
  await engine.from(["10", "9", "100"].map((k, id) => ({ id, k }))).write(folder, { partitionBy: "k" });

  expect(await idsOf(engine.read(folder).filter(col("k").gt("50")))).toEqual([1]);
  writeFileSync(join(folder, "k=9/part-0.parquet"), DAMAGE);
  expect(await idsOf(engine.sql(`from '${folder}' where k like '1%'`))).toEqual([0, 2]);
});

test.each([
  ["a date order", ";", "13/01/2024", "01/02/2024", "2024-02-01", { dateFormat: "DD/MM/YYYY" }],
  ["a decimal comma", ";", "1,5", "1,234", 1.234, { decimalSeparator: "," }],
  ["a point between thousands", "\t", "1,5", "1.234", 1234, { decimalSeparator: "," }],
])(
  "a filtered read takes %s from the files that it rules out",
  async (_, mark, shown, open, value, option) => {
    const engine = await smallEngine();
    const text = (cell) => `id${mark}v\n1${mark}${cell}\n`;
    const folder = folderWith({ "k=1/a.csv": text(shown), "k=2/a.csv": text(open) });
    const second = (options) => engine.read(folder, options).filter(col("k").eq(2));

    expect(await valuesOf(second().select("v"))).toEqual([[value]]);
    expect(await valuesOf(second(option).select("v"))).toEqual([[value]]);
    for (const query of [second().select("id"), second(option), engine.read(folder).filter(col("k").eq(1))])
      expect(await query.explain()).toMatch(/reads 1 of 2 files/);
  },
);

test("all_varchar opens no other partition", async () => {
  const engine = await smallEngine();
  const folder = folderWith({ "k=1/a.csv": "a,b\n1.50,2\n", "k=2/a.csv": DAMAGE });
  const read = (more) => `from read_csv('${folder}'${more}) where k = 1`;

  expect(await valuesOf(engine.sql(read(", all_varchar = true, types = {B: 'int'}")))).toEqual([
    ["1.50", 2, 1],
  ]);
  expect(
    await valuesOf(engine.sql(`from (${read("")}) join (${read(", all_varchar = true")}) using (k)`)),
  ).toEqual([[1.5, 2, 1, "1.50", "2"]]);
});

test("filename must be a name, and one that no key has", async () => {
  const engine = await smallEngine();
  const folder = folderWith({ "k=1/a.csv": "id,n\n1,5\n" });

  expect(() => engine.read(folder, { filename: "" })).toThrow(/filename must be true, false or a name/);
  await expect(engine.read(folder, { filename: "K" }).toArray()).rejects.toThrow(/already has a column "k"/);
});
