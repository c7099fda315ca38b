import { copyFileSync, mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { FileFooter } from "../../../formats/parquet/file-footer.ts";
import { LazyList } from "../../../io/compact-lists.ts";
import { localStore } from "../../../io/local/local-store.ts";
import { ParquetReader } from "../../../operators/scan/parquet/reader.ts";
import { parquetSource } from "../../../operators/scan/parquet/source.ts";
import { count } from "../../../src/index.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { interceptFileCalls } from "../../support/faults/file-calls.ts";
import { createHarness } from "../../support/harness.ts";
import { writeParquet } from "../../support/parquet.ts";

function spyOn(object, method) {
  const spy = vi.spyOn(object, method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

function setClock(ms) {
  vi.useFakeTimers({ toFake: ["Date"], now: ms });
  onTestFinished(() => void vi.useRealTimers());
}

function copies(path, names) {
  const folder = temporaryFolder();
  return names.map((name) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    copyFileSync(path, join(folder, name));
    return join(folder, name);
  });
}

const tagsOf = (tags, rows = 300) =>
  `select ${JSON.stringify(tags).replaceAll('"', "'")}[i % ${tags.length} + 1] tag from range(${rows}) t(i)`;
const countTags = (query) => query.groupBy("tag").aggregate({ n: count() }).sort("tag").toArray();

test.each([1, 2])(
  "footers are kept until their file changes, even in its middle alone: %i files",
  async (files) => {
    const padded = (tag) =>
      `select md5(i::text) a, ['a', '${tag}', 'z'][i % 3 + 1] tag, md5(a) b from range(300) t(i)`;
    const [before, after] = await Promise.all(
      ["m", "n"].map((tag) =>
        writeParquet(padded(tag), "compression uncompressed, write_bloom_filter false"),
      ),
    );
    const paths = copies(before, ["0.parquet", "1.parquet"].slice(0, files));
    const endsOf = (path) => [readFileSync(path).subarray(0, 4096), readFileSync(path).subarray(-4096)];
    expect(endsOf(after)).toEqual(endsOf(before));
    utimesSync(paths[0], 1000, 1000);
    // The next write then has a later time of change.
    await sleep(25);
    setClock(Date.now() + 10_000);
    const [engine, parse] = [await guardedEngine({ memoryLimit: "16MiB" }), spyOn(FileFooter, "parse")];
    const middleTags = async () => (await countTags(engine.read(paths))).slice(1, -1);

    for (const _ of [0, 1]) expect(await middleTags()).toEqual([{ tag: "m", n: 100 * files }]);
    expect(parse).toHaveBeenCalledTimes(files);
    writeFileSync(paths[0], readFileSync(after));
    utimesSync(paths[0], 1000, 1000);
    expect((await middleTags()).at(-1)).toEqual({ tag: "n", n: 100 });
    expect(parse).toHaveBeenCalledTimes(files + 1);
  },
);

test("the footer of a file that has only just been written serves one query", async () => {
  const paths = copies(await writeParquet(tagsOf(["a"])), ["0.parquet", "1.parquet"]);
  setClock(statSync(paths[0]).ctimeMs);
  const [engine, parse] = [await guardedEngine({ memoryLimit: "16MiB" }), spyOn(FileFooter, "parse")];
  for (const queries of [1, 2]) {
    await countTags(engine.read(paths));
    expect(parse).toHaveBeenCalledTimes(2 * queries);
  }
});

test("one task reads many files in order, with their keys and wider types", async () => {
  const names = Array.from({ length: 300 }, (_, file) => `part=${file}/data.parquet`);
  const paths = copies(await writeParquet("select i::int n from range(2) t(i)"), names);
  const [engine, tasks] = [
    await guardedEngine({ memoryLimit: "16MiB" }),
    spyOn(ParquetReader.prototype, "spec"),
  ];
  expect(await engine.read(paths, { schema: { n: "float64" } }).toArray()).toEqual(
    names.flatMap((_, part) => [0, 1].map((n) => ({ n, part }))),
  );
  // One for each file group.
  expect(tasks).toHaveBeenCalledTimes(Math.ceil(names.length / 128));
  engine.expectEmpty();
});

test("a query opens each of its first files once, for footer, dictionary and rows, and closes all", async () => {
  const names = Array.from({ length: 300 }, (_, file) => `part=${file}/data.parquet`);
  const paths = copies(await writeParquet(tagsOf(["a", "b"])), names);
  const engine = await guardedEngine({ threads: 0, memoryLimit: "16MiB" });
  const opens = new Map(paths.map((path) => [path, 0]));
  let mostOpen = 0;
  const calls = interceptFileCalls(dirname(dirname(paths[0])), ({ kind, path }) => {
    if (kind === "open") opens.set(path, opens.get(path) + 1);
    if (kind === "close") mostOpen = Math.max(mostOpen, calls.stillOpen().length);
  });
  onTestFinished(calls.restore);

  expect(await countTags(engine.read(paths))).toEqual(["a", "b"].map((tag) => ({ tag, n: 45_000 })));
  expect([...opens.values()].slice(0, 32)).toEqual(Array(32).fill(1));
  expect(mostOpen).toBeLessThanOrEqual(257);
  expect(calls.stillOpen()).toEqual([]);
});

test.each([0, 299])(
  "file %i of many is refused if it is written over once the query is planned",
  async (file) => {
    const write = (first) =>
      writeParquet(`select i + ${first} as n from range(9) t(i)`, "compression uncompressed");
    const paths = copies(
      await write(0),
      Array.from({ length: 300 }, (_, name) => `${name}.parquet`),
    );
    const other = readFileSync(await write(50));
    // The next write then has a later time of change.
    await sleep(25);
    const engine = await guardedEngine({ threads: 0, memoryLimit: "16MiB" });
    const { spec } = ParquetReader.prototype;
    spyOn(ParquetReader.prototype, "spec").mockImplementation(function () {
      writeFileSync(paths[file], other, { flag: "r+" });
      return spec.call(this);
    });
    await expect(engine.read(paths).toArray()).rejects.toThrow(
      `${paths[file]}: it changed while it was read`,
    );
  },
);

test("a value that does not fit is blamed on its own file", async () => {
  const paths = await Promise.all([1, 300, 2].map((n) => writeParquet(`select ${n} n`)));
  const query = (await guardedEngine({ memoryLimit: "16MiB" })).read(paths, { schema: { n: "int8" } });
  await expect(query.toArray()).rejects.toThrow(`Cannot read ${paths[1]}: column "n" has a value`);
});

test("files share one set of codes while that is small, however they store their other columns", async () => {
  const many = (prefix) => `select '${prefix}' || i % 600 tag from range(9000) t(i)`;
  const [first, alike, unlike, without, large, larger] = await Promise.all(
    [
      tagsOf(["m", "c"]),
      tagsOf(["c", "x"]),
      `select 1 n, * from (${tagsOf(["a", "x"])})`,
      "select 1 n",
      many("p"),
      `select 1 n, * from (${many("q")})`,
    ].map((sql) => writeParquet(sql)),
  );
  const { scope } = await createHarness();
  const entriesOf = async (...paths) => {
    const source = await parquetSource({ store: localStore, paths: LazyList.of(paths) }).open(scope, {});
    const { schema } = await source.scan({ columns: [0], allowCodes: true, rowLimit: Infinity });
    return schema[0].dictionary?.latin1Entries;
  };
  expect(await entriesOf(first, alike)).toEqual(["c", "m", "x"]);
  expect(await entriesOf(first, without, unlike, alike)).toEqual(["a", "c", "m", "x"]);
  expect(await entriesOf(large, without)).toHaveLength(600);
  expect(await entriesOf(large, larger)).toBeUndefined();

  const engine = await guardedEngine({ memoryLimit: "16MiB" });
  expect(await countTags(engine.read([first, without, unlike, alike]))).toEqual([
    { tag: "a", n: 150 },
    { tag: "c", n: 300 },
    { tag: "m", n: 150 },
    { tag: "x", n: 300 },
    { tag: null, n: 1 },
  ]);
  expect(await countTags(engine.read([large, larger]))).toHaveLength(1200);
});

test("of more footers than the cache holds, the first stay and the others are read again", async () => {
  const columns = Array.from({ length: 200 }, (_, column) => `${column} c${column}`);
  const names = Array.from({ length: 80 }, (_, file) => `${file}.parquet`);
  const paths = copies(await writeParquet(`select ${columns}`), names);
  const engine = await guardedEngine({ threads: 0, memoryLimit: "2MiB" });
  const parse = spyOn(FileFooter, "parse");
  expect(await engine.read(paths).select("c7").toArray()).toEqual(names.map(() => ({ c7: 7 })));
  const timesRead = (path) => parse.mock.calls.filter(([read]) => read === path).length;
  expect(timesRead(paths[0])).toBe(1);
  expect(timesRead(paths.at(-1))).toBeGreaterThan(1);
});
