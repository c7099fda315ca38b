import { copyFileSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, col, count, countDistinct, list, map, max, median } from "spillway";
import { Codec } from "../../../formats/parquet/metadata.ts";
import { writeSplitPage } from "../long-pages.ts";

/** Digits that hardly compress, so that few rows fill the memory. */
const textOf = (id, length) => String(Math.imul(id + 1, 0x9e3779b1) >>> 0).padEnd(length, `x${id}`);

function rowsOf(rows, keys, length = 100) {
  return Array.from({ length: rows }, (_, id) => ({ id, key: (id * 7919) % keys, text: textOf(id, length) }));
}

function groupsOf(rows, column) {
  const groups = new Map();
  for (const row of rows) groups.set(row[column], [...(groups.get(row[column]) ?? []), row]);
  return groups;
}

const SORT = {
  rows: rowsOf(400, 97),
  memoryLimit: "192KiB",
  isOrdered: true,
  spills: true,
  query: (input) => input.sort("key"),
  expected: (rows) => rows.toSorted((a, b) => a.key - b.key),
};

const AGGREGATE = {
  rows: rowsOf(1200, 97).map((row) => ({ ...row, text: textOf(row.id % 1150, 100) })),
  memoryLimit: "448KiB",
  spills: true,
  query: (input) => input.groupBy("text").aggregate({ rows: count(), last: max("id") }),
  expected: (rows) =>
    [...groupsOf(rows, "text")].map(([text, group]) => ({ text, rows: group.length, last: group.at(-1).id })),
};

const KEPT_VALUES = {
  rows: rowsOf(405, 27),
  memoryLimit: "576KiB",
  spills: true,
  query: (input) => input.groupBy("key").aggregate({ middle: median("id"), texts: countDistinct("text") }),
  expected: (rows) =>
    [...groupsOf(rows, "key")].map(([key, group]) => ({ key, middle: group[7].id, texts: group.length })),
};

/** The list is larger than a batch. */
const LONG_LIST = {
  rows: rowsOf(6, 1, 5000),
  memoryLimit: "576KiB",
  outgrowsMinimum: true,
  query: (input) => input.groupBy("key").aggregate({ texts: list("text") }),
  expected: (rows) =>
    [...groupsOf(rows, "key")].map(([key, group]) => ({ key, texts: group.map(({ text }) => text) })),
};

/** The page is unpacked to a spill file, and the scan is then stopped with that still open. */
const LONG_PAGE = {
  rows: rowsOf(1, 1),
  alter: (path) => copyFileSync(writeSplitPage(168_000, { codec: Codec.gzip, v2: false }), path),
  memoryLimit: "2MiB",
  isOrdered: true,
  spills: true,
  outgrowsMinimum: true,
  query: (input) => input.limit(8),
  expected: () => [0, 1, 2, 3, 4, 5, 6, null].map((x) => ({ x })),
};

const JOIN = {
  rows: rowsOf(900, 4000),
  memoryLimit: "352KiB",
  spills: true,
  query: (input) => input.join(input, { leftOn: "key", rightOn: "id" }).select("id", "text", "text_right"),
  expected: (rows) =>
    rows
      .filter(({ key }) => key < rows.length)
      .map(({ id, key, text }) => ({ id, text, text_right: rows[key].text })),
};

const RANGE_JOIN = {
  rows: rowsOf(220, 220),
  memoryLimit: "320KiB",
  spills: true,
  query: (input, engine) =>
    engine.sql("select n, text from range(4) t(n) asof left join $1 on 70 * n >= key and (n + id) % 2 = 0", [
      input,
    ]),
  expected: (rows) =>
    Array.from({ length: 4 }, (_, n) => {
      const matches = rows.filter(({ id, key }) => 70 * n >= key && (n + id) % 2 === 0);
      return { n, text: matches.toSorted((a, b) => b.key - a.key)[0].text };
    }),
};

const SHARED = {
  rows: rowsOf(300, 97),
  memoryLimit: "144KiB",
  isOrdered: true,
  spills: true,
  query: (input, engine) =>
    engine.sql("with t as (from $1 where key > 0) (from t limit 2) union all (from t offset 290)", [input]),
  expected(rows) {
    const kept = rows.filter(({ key }) => key > 0);
    return [...kept.slice(0, 2), ...kept.slice(290)];
  },
};

const WINDOW = {
  rows: rowsOf(200, 7, 200),
  memoryLimit: "320KiB",
  spills: true,
  query: (input, engine) =>
    engine.sql(
      "select id, lag(id) over w as last, max(text) over w = text as isBest from $1 window w as (partition by key order by id)",
      [input],
    ),
  expected: (rows) =>
    [...groupsOf(rows, "key").values()].flatMap((group) =>
      group.map(({ id, text }, place) => ({
        id,
        last: group[place - 1]?.id ?? null,
        isBest: group.slice(0, place).every((earlier) => earlier.text <= text),
      })),
    ),
};

const PIVOTS = {
  rows: rowsOf(20, 3),
  memoryLimit: "1MiB",
  query: (input) => input.unpivot(["id", "key"]).groupBy("text").pivot("name", max("value")),
  expected: (rows) => rows.map(({ id, key, text }) => ({ text, id, key })),
};

const EXPLODE = {
  rows: rowsOf(120, 3),
  isOrdered: true,
  query: (input) => input.select("id", { part: call("string_split", col("text"), "x") }).explode("part"),
  expected: (rows) => rows.flatMap(({ id, text }) => text.split("x").map((part) => ({ id, part }))),
};

const COPY = { rows: rowsOf(200, 3), isOrdered: true, query: (input) => input, expected: (rows) => rows };

const ASYNC_CALLS = {
  ...COPY,
  query: (input) =>
    input.withColumns({ text: map(["text", "id"], async (text) => text, "string", { concurrency: 3 }) }),
};

/** Values larger than a batch, whose memory the operators cannot do without. */
const LARGE_VALUES = { ...SORT, rows: rowsOf(6, 5, 30_000), outgrowsMinimum: true };

/** A row in a partition that the result has too, and one in a partition that it lacks. */
const EARLIER_ROWS = [
  { id: -1, text: "old", key: 1 },
  { id: -2, text: "old", key: 9 },
];

function partitioned(existing, keptRows) {
  const files = EARLIER_ROWS.map(({ id, text, key }) => [
    `key=${key}/part-0.csv`,
    `id,text\n${id},${text}\n`,
  ]);
  return {
    rows: rowsOf(20, 2),
    query: (input) => input,
    expected: (rows) => [...keptRows, ...rows.map(({ id, text, key }) => ({ id, text, key }))],
    input: "a.arrow",
    output: "b",
    options: { format: "csv", partitionBy: "key", existing },
    earlier: existing === "error" ? {} : Object.fromEntries(files),
  };
}

function asLink(path) {
  renameSync(path, `${path}.real`);
  symlinkSync(`${path}.real`, path);
}

const withMark = (path) => writeFileSync(path, `\ufeff${readFileSync(path, "utf8")}`, "utf16le");
const asArray = (path) => writeFileSync(path, `[${readFileSync(path, "utf8").trim().replaceAll("\n", ",")}]`);
const withoutExtension = (path) => renameSync(path, path.replace(/\.\w+$/, ""));

/**
 * The rows are written to each of `files`, which `alter` may change, and are read as `input`. The result goes to
 * the path `output` or, without one, to a stream.
 */
export const SCENARIOS = {
  "a sort, Parquet to Arrow": { ...SORT, input: "a.parquet", output: "b.arrow", asksForNoBlock: true },
  "an aggregate, CSV to Parquet": { ...AGGREGATE, input: "a.csv", output: "b.parquet" },
  "a median and a distinct count, Arrow to NDJSON": {
    ...KEPT_VALUES,
    input: "a.arrow",
    output: "b.ndjson",
  },
  "a long list, Arrow to a stream": { ...LONG_LIST, input: "a.arrow" },
  "a long page, Parquet to a stream": { ...LONG_PAGE, input: "a.parquet" },
  "a join, Parquet to CSV": { ...JOIN, input: "a.parquet", output: "b.csv" },
  "a range join, Parquet to a stream": { ...RANGE_JOIN, input: "a.parquet" },
  "an unpivot and a pivot with a first pass, Arrow to a stream": { ...PIVOTS, input: "a.arrow" },
  "an explode, Parquet to a stream": { ...EXPLODE, input: "a.parquet" },
  "a shared subplan, Arrow to a stream": { ...SHARED, input: "a.arrow" },
  "a window, Arrow to a stream": { ...WINDOW, input: "a.arrow" },
  "a sort of large values, NDJSON to a stream": { ...LARGE_VALUES, memoryLimit: "512KiB", input: "a.ndjson" },
  "an async function, Arrow to a stream": { ...ASYNC_CALLS, input: "a.arrow" },
  "a JSON array to a stream": { ...COPY, input: "a.ndjson", alter: asArray, asksForNoGrowth: true },
  "zstd to NDJSON": { ...COPY, input: "a.csv.zst", output: "b.ndjson", asksForNoGrowth: true },
  "gzip to gzip": { ...COPY, input: "a.csv.gz", output: "b.ndjson.gz" },
  "UTF-16 to a link": {
    ...COPY,
    input: "a.csv",
    alter: withMark,
    output: "b.csv",
    isLinked: true,
    asksForNoGrowth: true,
  },
  "a file with no extension to partitions": {
    ...COPY,
    isOrdered: false,
    files: ["a [1].parquet"],
    alter: withoutExtension,
    input: "a [1]",
    output: "b",
    options: { partitionBy: "key", existing: "replace" },
    earlier: { "key=old/part-0.csv": "id\n1\n" },
  },
  "partitions in a new folder": partitioned("error", []),
  "partitions that replace all": partitioned("replace", []),
  "partitions that replace their own": partitioned("replacePartitions", EARLIER_ROWS.slice(1)),
  "partitions that are appended": partitioned("append", EARLIER_ROWS),
  "a folder of partitions to a stream": {
    ...COPY,
    rows: rowsOf(20, 3),
    files: ["t/year=1/a.csv", "t/year=2/a.csv"],
    asksForNoGrowth: true,
    input: "t",
    expected: (rows) => [1, 2].flatMap((year) => rows.map((row) => ({ ...row, year }))),
  },
  "folders of Parquet files to a stream": {
    ...COPY,
    files: ["t/year=1/a.parquet", "t/year=2/a.parquet"],
    input: "t",
    expected: (rows) => [1, 2].flatMap((year) => rows.map((row) => ({ ...row, year }))),
  },
  "a glob to a stream": {
    ...COPY,
    rows: rowsOf(50, 3),
    files: ["x/a.ndjson", "y/a.ndjson"],
    alter: (path) => path.endsWith(join("y", "a.ndjson")) && asLink(path),
    input: "*/a.ndjson",
    asksForNoGrowth: true,
    expected: (rows) => [...rows, ...rows],
  },
};
