import { mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { interceptFileCalls, systemError } from "../support/faults/file-calls.ts";
import { folderWith } from "../support/folders.ts";

const smallEngine = () => guardedEngine({ memoryLimit: "2MiB" });
const csv = (id) => `id,n\n${id},0\n`;
const idsOf = async (query) => (await query.toArray()).map(({ id }) => id);
const withLinks = test.skipIf(process.platform === "win32");

test("a folder is all its data files, at any depth, in read and in SQL", async () => {
  const engine = await smallEngine();
  const folder = folderWith({
    "a.csv": csv(1),
    "b/c/d.CSV": csv(2),
    "b/part-00000": csv(3),
    "c [1]/e.txt": csv(4),
    LICENSE: "words",
    "README.txt": "words",
    "chart.png": "pixels",
    "a.csv.bak": csv(9),
  });

  expect(await idsOf(engine.read(folder))).toEqual([1, 2, 3, 4]);
  expect(await idsOf(engine.read([join(folder, "c [1]"), `${folder}/b/`]))).toEqual([4, 2, 3]);
  expect(await idsOf(engine.sql(`select id from '${folder}'`))).toEqual([1, 2, 3, 4]);
});

test("in a folder of several formats, the format chooses, and nothing else does", async () => {
  const engine = await smallEngine();
  const folder = folderWith({ "a.csv": csv(1), "b.ndjson": '{"id":2}\n' });

  await expect(engine.read(folder).toArray()).rejects.toThrow(/b\.ndjson together with .*a\.csv/);
  expect(await idsOf(engine.read(folder, { format: "ndjson" }))).toEqual([2]);
  expect(await idsOf(engine.read(folderWith({ "a.log": csv(5) }), { format: "csv" }))).toEqual([5]);
  expect(await idsOf(engine.read(folderWith({ "a.ndjson": '{"id":6}', "notes.txt": "words" })))).toEqual([6]);
});

test("folders and wildcards pass over hidden names and writers' own, but no key=value folder", async () => {
  const engine = await smallEngine();
  const folder = folderWith({
    _SUCCESS: "",
    "._SUCCESS.crc": "crc",
    _metadata: "PAR1",
    "_temporary/0/k=1/part-0.csv": csv(7),
    ".hidden/a.csv": csv(8),
    "_k=1/part-0.csv": csv(1),
    "_k=1/.part-0.csv.crc": "crc",
    "_k=1/part-0.csv.crc": "crc",
    "_k=1/_draft.csv": csv(9),
    "_k=1/~$part-0.csv": "lock",
    "_k=2/.j=1/part-0.csv": csv(2),
  });

  for (const pattern of ["", "**", "**/*", "**/*.csv", "*=*/**/*.csv"])
    expect(await idsOf(engine.read(join(folder, pattern))), pattern).toEqual([1, 2]);
  const asked = {
    "**/_*.csv": [9],
    "_temporary/**/*.csv": [7],
    ".*/*.csv": [8],
    "{_temporary/0/k=1,_k=1}/*": [1, 7],
  };
  for (const [pattern, ids] of Object.entries(asked))
    expect(await idsOf(engine.read(join(folder, pattern))), pattern).toEqual(ids);
});

test.each([
  ["Delta", "_delta_log/00000000000000000000.json", "k=1"],
  ["Iceberg", "metadata/00001-5f2a.metadata.json", "data/k=1"],
  ["Hudi", ".hoodie/hoodie.properties", "k=1"],
])("a %s table is refused by name, however its files are reached", async (name, log, partition) => {
  const engine = await smallEngine();
  const folder = folderWith({
    [`table/${log}`]: "{}",
    [`table/${partition}/a.csv`]: csv(1),
    "plain/metadata/a.csv": csv(2),
  });
  const refusal = {
    code: "INVALID_INPUT",
    message: expect.stringContaining(`table: it is ${name === "Iceberg" ? "an" : "a"} ${name} table`),
  };

  for (const pattern of [
    "",
    "table",
    "**/*.csv",
    "table/**/*.csv",
    `table/${partition}`,
    `t*/${partition}/*`,
    `table/${partition}/*`,
  ])
    await expect(engine.read(join(folder, pattern)).toArray(), pattern).rejects.toMatchObject(refusal);
  await expect(engine.read(folderWith({ [log]: "{}" })).toArray()).rejects.toThrow(name);
  expect(await idsOf(engine.read(join(folder, "*/metadata/*.csv")))).toEqual([2]);
  expect(await idsOf(engine.read(join(folder, "table", partition, "a.csv")))).toEqual([1]);
});

withLinks("a file that links reach twice is read once, under its real path", async () => {
  const engine = await smallEngine();
  const folder = folderWith({ "year=2025/a.csv": csv(1), "year=2026/a.csv": csv(2) });
  symlinkSync("year=2026", join(folder, "latest"));
  symlinkSync("year=2025/a.csv", join(folder, "first.csv"));
  symlinkSync(folderWith({ "a.csv": csv(3) }), join(folder, "z-elsewhere"));
  symlinkSync("nothing", join(folder, "dangling"));

  for (const pattern of ["", "**/*.csv", "*/*.csv"]) {
    const rows = await engine.read(join(folder, pattern)).select("id", "year").toArray();
    expect(rows.map(Object.values), pattern).toEqual([
      [1, 2025],
      [2, 2026],
      [3, null],
    ]);
  }
  expect(await idsOf(engine.read(join(folder, "**/latest/*.csv")))).toEqual([2]);
});

withLinks(".. after a wildcard leads where it does in a shell", async () => {
  const engine = await smallEngine();
  const folder = folderWith({
    "x.csv": csv(1),
    "far/x.csv": csv(2),
    "far/inner/y.csv": csv(3),
    "far/other/y.csv": csv(4),
    "far/table/_delta_log/0.json": "{}",
    "far/table/z.csv": csv(5),
  });
  symlinkSync("far/inner", join(folder, "l1"));
  const idsIn = (pattern) => idsOf(engine.read(`${folder}/${pattern}`));

  expect(await idsIn("l*/../x.csv")).toEqual([2]);
  expect(await idsIn("l*/../*/y.csv")).toEqual([3, 4]);
  expect(await idsIn("l*/../../x.csv")).toEqual([1]);
  expect(await idsIn("{l1,far}/../x.csv")).toEqual([1, 2]);
  expect(await idsIn("far/*/../x.csv")).toEqual([2]);
  expect(await idsIn("far/**/../x.csv")).toEqual([1, 2]);
  for (const pattern of ["none*/../x.csv", "none/../*.csv", "l*/.."])
    await expect(idsIn(pattern), pattern).rejects.toThrow("No file matches");
  await expect(idsIn("l*/../table/*.csv")).rejects.toThrow("it is a Delta table");
});

withLinks("circles of links end", async () => {
  const engine = await smallEngine();
  const ids = [...Array(12).keys()];
  const name = (id) => String(id).padStart(2, "0");
  const folder = folderWith(Object.fromEntries(ids.map((id) => [`${name(id)}/a.csv`, csv(id)])));
  for (const from of ids)
    for (const to of ids) symlinkSync(`../${name(to)}`, join(folder, name(from), `to-${to}`));
  symlinkSync("..", join(folder, "00", "up"));
  symlinkSync("self", join(folder, "self"));

  expect(await idsOf(engine.read(join(folder, "**/*.csv")))).toEqual(ids);
});

test.each(["EACCES", "ENOENT", "EIO"])(
  "a folder that gives %s is an error, if it may hold a match",
  async (code) => {
    const engine = await smallEngine();
    const folder = realpathSync(folderWith({ "a.csv": csv(1), "open/a.csv": csv(2), "shut/a.csv": csv(3) }));
    const { restore } = interceptFileCalls(folder, ({ kind, path }) =>
      kind === "opendir" && path.endsWith("shut") ? { error: systemError(code) } : undefined,
    );
    onTestFinished(restore);

    for (const pattern of ["", "**/*.csv", "*/a.csv", "shut/*.csv"]) {
      await expect(engine.read(join(folder, pattern)).toArray(), pattern).rejects.toMatchObject({
        code: "INVALID_INPUT",
        message: expect.stringMatching(`Could not list the files in .*shut \\(${code}`),
      });
    }
    expect(await idsOf(engine.read([join(folder, "*.csv"), join(folder, "o*/*.csv")]))).toEqual([1, 2]);
  },
);

test("a folder with no data files says so", async () => {
  const engine = await smallEngine();
  const marked = folderWith({ _SUCCESS: "" });
  mkdirSync(join(marked, "k=1"));

  for (const folder of [temporaryFolder(), marked]) {
    await expect(engine.read(folder).toArray()).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringContaining(`${folder}: the folder holds no data files`),
    });
  }
});
