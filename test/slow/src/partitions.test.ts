import {
  chmodSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import * as arrow from "apache-arrow";
import { col } from "spillway";
import { describe, expect, onTestFinished, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { interceptFileCalls, systemError } from "../../support/faults/file-calls.ts";
import { columnsOf, filesIn, folderWith } from "../../support/folders.ts";
import { columnOf, firstDifference, idsByKey, keyedTable, tableOf } from "../../support/tables.ts";

const ARROW = { format: "arrow" };
const EXACT = { int64: "bigint", timestamp: "string" };
const FORMATS = ["parquet", "arrow", "csv", "ndjson"];
const NULL = "__HIVE_DEFAULT_PARTITION__";

/** `write(keys)` writes a row for each value of `k`, numbered from 1 across calls. `read()` gives `id:k` for each. */
async function setUp() {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const parent = realpathSync(temporaryFolder());
  const out = join(parent, "out");
  let id = 0;
  const write = (keys, existing, options = {}) =>
    engine
      .from(
        keys.map((k) => ({ id: ++id, k })),
        { schema: { id: "int32" } },
      )
      .write(out, { partitionBy: "k", existing, ...options });
  const read = async () => (await engine.read(out).sort("id").toArray()).map((row) => `${row.id}:${row.k}`);
  const intercept = (decide) => onTestFinished(interceptFileCalls(parent, decide).restore);
  return { engine, parent, out, write, read, intercept };
}

const refusal = (message, code = "OUTPUT_IO") => ({ code, message: expect.stringMatching(message) });

test("each partition has its rows, in order, through a spill, and not its key", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB", threads: 2 });
  const folder = join(temporaryFolder(), "out");
  const table = keyedTable(200_000, 40);

  const stats = await engine.from(table).write(folder, { ...ARROW, partitionBy: "key" });

  const parts = Array.from({ length: 40 }, (_, key) => `key=${key}/part-0.arrow`);
  expect(filesIn(folder)).toEqual(parts.toSorted());
  const tables = parts.map((part) => arrow.tableFromIPC(readFileSync(join(folder, part))));
  expect(
    firstDifference(
      tables.flatMap((part) => columnOf(part, "id")),
      idsByKey(table),
    ),
  ).toBe(-1);
  expect(tables[0].getChild("key")).toBeNull();
  expect(stats.spillCount).toBeGreaterThan(0);
  engine.expectEmpty();
});

test("no partition's value leaves the folder or passes for another", async () => {
  const { engine, parent, out } = await setUp();
  const values = ["../../up", "/root", "a\\b", "..", "", "é 100%", "a=b\0", "NULL", NULL, null];
  const table = tableOf({ "../k": values, "_n é": Int32Array.from(values, () => 1), id: values });

  await engine.from(table).write(out, { ...ARROW, partitionBy: ["../k", "_n é"] });

  const escaped = ["..%2F..%2Fup", "%2Froot", "a%5Cb", ".%2E", "", "%C3%A9%20100%25", "a%3Db%00", "%4EULL"];
  escaped.push(`%5F${NULL.slice(1)}`, NULL);
  expect(filesIn(parent)).toEqual(
    escaped.map((value) => `out/%2E.%2Fk=${value}/%5Fn é=1/part-0.arrow`).sort(),
  );
  expect(new Set(await engine.read(out).toArray())).toEqual(
    new Set(values.map((id) => ({ "../k": id, "_n é": 1, id }))),
  );
});

describe.each(["parquet", "arrow"])("%s reads back exactly", (format) => {
  const TEXTS = [
    "",
    " ",
    NULL,
    "NULL",
    "null",
    "007",
    "7",
    "..",
    ".",
    "a",
    "A",
    "%41",
    "\\x41",
    "é",
    "e\u0301",
    "語".repeat(80),
    "😀",
  ];
  test.each([
    ["string", TEXTS],
    ["string", ["1", "2"]],
    [
      "binary",
      [[], [0], [0xff, 0x2f], Buffer.from("\\x41"), Buffer.from("null")].map((bytes) =>
        Uint8Array.from(bytes),
      ),
    ],
    ["bool", [true, false]],
    ["int8", [-128, 127]],
    ["uint64", [0n, 2n ** 64n - 1n]],
    [
      "float64",
      [0, -0, 0, -0, 0.1, 1, 1e21, 2 ** 68, 5e-324, Number.MAX_VALUE, Number.NaN, Infinity, -Infinity],
    ],
    ["float32", [0.1, -0, 2 ** 40, 1e-45, 3.4e38].map(Math.fround)],
    ["decimal(5,2)", ["-1.50", "0.00"]],
    ["decimal(38,10)", ["1234567890123456789012345678.0123456789"]],
    ["date", ["2026-03-04", "0001-01-01", "-000001-12-31", "+275761-01-01"]],
    ["timestamp(s)", ["1969-12-31T23:59:59", "+100000-01-01T00:00:00"]],
    ["timestamp(ns)", ["2026-03-04T13:45:00.123456789"]],
    ["time(ms)", ["00:00:00", "23:59:59.999"]],
    ["duration(ns)", ["-PT0.000000001S", "PT360000S"]],
    ["uuid", ["00112233-4455-6677-8899-aabbccddeeff"]],
    ["null", []],
  ])("keys of %s", async (type, keys) => {
    const { engine, out } = await setUp();
    const rows = [...keys, null].map((k, id) => ({ inner: id % 2, id, k, last: "z" }));
    const query = engine.from(rows, { schema: { k: type, inner: "uint8" } });

    await query.write(out, { format, partitionBy: ["k", "inner"] });

    expect(await columnsOf(engine.read(out))).toEqual(await columnsOf(query));
    expect(await engine.read(out).sort("id").toArray(EXACT)).toEqual(await query.toArray(EXACT));
    engine.expectEmpty();
  });

  test("a timestamp's zone", async () => {
    const { engine, out } = await setUp();
    const type = new arrow.TimestampMillisecond("Asia/Tokyo");
    const table = new arrow.Table({
      at: arrow.vectorFromArray([1500], type),
      id: arrow.vectorFromArray([1]),
    });

    await engine.from(table).write(out, { format, partitionBy: "at" });

    expect(readdirSync(out)).toEqual(["at=1970-01-01T00%3A00%3A01.500Z"]);
    const at = (await engine.read(out).toTable()).getChildAt(0);
    expect([String(at.type), at.get(0)]).toEqual([String(type), 1500]);
  });
});

test.each(["csv", "ndjson"])("%s has its keys last, typed by their text", async (format) => {
  const { engine, out } = await setUp();
  const row = { zip: "007", day: "2026-03-04", at: "2026-03-04T01:02:03.000000Z", id: 1n, text: "a" };
  const query = engine.from([row], { schema: { day: "date", at: "timestamp" } });

  await query.write(out, { format, partitionBy: ["zip", "day", "at"] });

  expect(filesIn(out)).toEqual([`zip=007/day=2026-03-04/at=2026-03-04T01%3A02%3A03.000000/part-0.${format}`]);
  expect(await columnsOf(engine.read(out))).toEqual([
    "id: int64",
    "text: string",
    "zip: string",
    "day: date",
    "at: timestamp",
  ]);
  expect(await engine.read(out).toArray(EXACT)).toEqual([row]);
});

test("values that differ only in case stay apart where names ignore case", async () => {
  const { out, write, read, intercept } = await setUp();
  intercept(({ kind, path }) => {
    const isTwin = (name) => name.toLowerCase() === basename(path).toLowerCase();
    if (kind === "mkdir" && path.includes("k=") && readdirSync(dirname(path)).some(isTwin))
      return { error: systemError("EEXIST") };
  });

  await write(["ab", "AB"]);
  await write(["Ab"], "append");

  expect(await read()).toEqual(["1:ab", "2:AB", "3:Ab"]);
  expect(new Set(readdirSync(out).map((name) => name.toLowerCase())).size).toBe(3);
});

test("keys that could not be read back are refused, and nothing is written", async () => {
  const { engine, parent, out, write } = await setUp();
  const refusals = [
    [{ a: 1, b: 2 }, ["b", "a"], /names every column/],
    [{ k: 1, K: 2, n: 3 }, "k", /"k", which a reader would take for the column "K"/],
    [{ "": 1, n: 2 }, "", /an empty name/],
    [{ tags: ["a"], n: 1 }, "tags", /^partitionBy needs values with an order, but "tags" is list<string>/],
    [{ k: 1, n: 2 }, "kk", /no column "kk"/],
  ];

  for (const [row, partitionBy, message] of refusals)
    await expect(engine.from([row]).write(out, { partitionBy })).rejects.toMatchObject(
      refusal(message, "INVALID_QUERY"),
    );
  await expect(write(["a", "z".repeat(300)])).rejects.toMatchObject(
    refusal(/a value of "k" makes a folder's name longer than 255/),
  );
  await expect(write(["a"], "overwrite")).rejects.toMatchObject(refusal(/existing must be/, "INVALID_QUERY"));
  await expect(write(["a"], "append", { partitionBy: undefined })).rejects.toMatchObject({
    code: "INVALID_QUERY",
  });
  expect(readdirSync(parent)).toEqual([]);
});

describe.each(FORMATS)("existing, in %s", (format) => {
  test.each([
    ["replace", ["3:b", "4:c"], ["k=b/part-0", "k=c/part-0"]],
    ["replacePartitions", ["1:a", "3:b", "4:c"], ["k=a/part-0", "k=b/part-0", "k=c/part-0"]],
    ["append", ["1:a", "2:b", "3:b", "4:c"], ["k=a/part-0", "k=b/part-0", "k=b/part-1", "k=c/part-0"]],
  ])("%s", async (existing, rows, files) => {
    const { engine, parent, write, read } = await setUp();
    await write(["a", "b"], existing, { format });
    await write(["b", "c"], existing, { format });

    expect(await read()).toEqual(rows);
    expect(filesIn(parent)).toEqual(files.map((file) => `out/${file}.${format}`));
    expect(readdirSync(parent)).toEqual(["out"]);
    engine.expectEmpty();
  });

  test("a result with no rows reads back with its columns, and is no data to a later write", async () => {
    const { engine, out, write, read } = await setUp();
    const none = engine.from([], { schema: { k: "float32", id: "int32" } });
    const writeNone = (existing) => none.write(out, { format, partitionBy: "k", existing });

    await writeNone();
    expect([await columnsOf(engine.read(out, { format })), await read()]).toEqual([
      ["k: float32", "id: int32"],
      [],
    ]);
    await write([1], undefined, { format });
    for (const existing of ["append", "replacePartitions"]) await writeNone(existing);
    expect([filesIn(out), await read()]).toEqual([[`k=1/part-0.${format}`], ["1:1"]]);
    await writeNone("replace");
    expect(await read()).toEqual([]);
  });

  test("a folder of layout 1 opens whole, and can be added to", async () => {
    const { engine, out } = await setUp();
    cpSync(fileURLToPath(new URL(`../../fixtures/layout-1/${format}`, import.meta.url)), out, {
      recursive: true,
    });
    const [id, year] = ["parquet", "arrow"].includes(format) ? ["int32", "int16"] : ["int64", "int64"];
    const columns = [`id: ${id}`, "region: string", `year: ${year}`, "n: float64"];
    const rowOf = ([id, region, year]) => ({ id, region, year, n: id + 0.5 });
    const old = [
      [1, "007", 2025],
      [2, "a b/é", 2025],
      [3, null, 2026],
      [4, "007", 2026],
      [5, "", 2026],
    ].map(rowOf);
    const added = [
      [6, "007", 2024],
      [7, null, 2026],
      [8, "a b/é", 2025],
    ].map(rowOf);
    const write = (rows, existing) =>
      engine
        .from(rows, { schema: { id: "int32", year: "int16" } })
        .write(out, { format, partitionBy: ["year", "region"], existing });

    for (const query of [
      engine.read(out),
      engine.read(join(out, "*/*/*")),
      engine.read(out, { hivePartitioning: false }),
    ])
      expect([await columnsOf(query), await query.sort("id").toArray()]).toEqual([columns, old]);
    await write(added, "append");
    expect(await engine.read(out).sort("id").toArray()).toEqual([...old, ...added]);
    expect((await columnsOf(engine.read(out))).sort()).toEqual(columns.toSorted());
    await write([rowOf([9, "a b/é", 2025])], "replacePartitions");
    expect((await engine.read(out).sort("id").toArray()).map((row) => row.id)).toEqual([1, 3, 4, 5, 6, 7, 9]);
  });
});

test("by default a folder with data is refused, before the query does its work", async () => {
  const { engine, out, write, read } = await setUp();
  mkdirSync(out);
  await write([2025]);
  let calls = 0;
  const next = engine.from([{ id: 2, k: 2026 }]).withColumns({ id: col("id").map(() => ++calls, "int32") });

  await expect(next.write(out, { partitionBy: "k" })).rejects.toMatchObject(
    refusal(/already holds data.*\{ existing \}/),
  );
  expect([calls, await read()]).toEqual([0, ["1:2025"]]);
});

test("another tool's partitions are kept by default and by an append, and are known however they are spelt", async () => {
  const { out, write, read } = await setUp();
  const theirs = {
    _SUCCESS: "",
    "k=01/part-00000-c000.csv": "id\n8\n",
    "k=02/.000000_0.crc": "",
    "k=02/000000_0": "id\n9\n",
  };
  folderWith(theirs, out);

  await expect(write([1], undefined, { format: "csv" })).rejects.toMatchObject(refusal(/existing/));
  await write([3], "append", { format: "csv" });
  expect(filesIn(out)).toEqual([...Object.keys(theirs), "k=3/part-0.csv"]);
  await write([1], "replacePartitions", { format: "csv" });
  expect(await read()).toEqual(["2:3", "3:1", "9:02"]);
  await write([1], "replace");
  expect(filesIn(out)).toEqual(["k=1/part-0.parquet"]);
});

test.each([
  "notes.txt",
  "part-0.parquet",
  ".git/HEAD",
  "_delta_log/0.json",
  "k=a/notes.txt",
  "k=a/old/part-0.parquet",
])("a folder that holds %s is refused in every mode", async (name) => {
  const { parent, out, write } = await setUp();
  folderWith({ [name]: "mine" }, out);

  for (const existing of [undefined, "replace", "replacePartitions", "append"])
    await expect(write(["a"], existing)).rejects.toMatchObject(
      refusal(/holds .*not a partition's data.*existing/),
    );
  expect(filesIn(parent)).toEqual([join("out", name)]);
});

test.each(["append", "replacePartitions"])(
  "%s with other keys, or in another format, is refused",
  async (existing) => {
    const { engine, out, write, read } = await setUp();
    await write(["a"]);

    for (const partitionBy of ["j", ["k", "j"]]) {
      const written = engine.from([{ id: 1, j: 1, k: "a" }]).write(out, { partitionBy, existing });
      await expect(written).rejects.toMatchObject(refusal(/partitioned by "k", and partitionBy is .*"j"/));
    }
    await expect(write(["b"], existing, { format: "csv" })).rejects.toMatchObject(
      refusal(/another format than csv/),
    );
    expect(await read()).toEqual(["1:a"]);
  },
);

test("a key that was appended with another type reads as one that holds both", async () => {
  const { write, read } = await setUp();
  await write([1n]);
  await write([1.5], "append");
  expect(await read()).toEqual(["1:1", "2:1.5"]);
  await write(["x"], "append");
  expect(await read()).toEqual(["1:1", "2:1.5", "3:x"]);
});

test("a folder may be rewritten from itself", async () => {
  const { engine, out, write, read } = await setUp();
  await write(["a", "b"]);

  await engine.read(out).filter(col("k").eq("b")).write(out, { partitionBy: "k", existing: "append" });

  expect(await read()).toEqual(["1:a", "2:b", "2:b"]);
});

test("writers at once take turns, so all appends stay and only one takes an empty folder", async () => {
  const { parent, write, read } = await setUp();
  const first = await Promise.allSettled([write(["a"]), write(["a"])]);
  expect(first.flatMap(({ reason }) => reason ?? [])).toMatchObject([refusal(/already holds data/)]);

  await Promise.all([..."aabb"].map((k) => write([k], "append")));

  expect((await read()).slice(1)).toEqual(["3:a", "4:a", "5:b", "6:b"]);
  expect(readdirSync(parent)).toEqual(["out"]);
});

test.each(["replace", "append"])(
  "a file that another program adds just before %s swaps is not lost",
  async (existing) => {
    const { parent, out, write, intercept } = await setUp();
    await write(["a"]);
    intercept(({ kind, path }) => {
      if (kind === "rename" && path === out) writeFileSync(join(out, "k=a/data_0.parquet"), "theirs");
    });

    await expect(write(["b"], existing)).rejects.toMatchObject(refusal(/another program changed it/));
    expect(filesIn(parent)).toEqual(["out/k=a/data_0.parquet", "out/k=a/part-0.parquet"]);
  },
);

test("where there are no hard links, an append copies", async () => {
  const { write, read, intercept } = await setUp();
  await write(["a"]);
  intercept(({ kind }) => (kind === "link" ? { error: systemError("EPERM") } : undefined));

  await write(["a"], "append");

  expect(await read()).toEqual(["1:a", "2:a"]);
});

test.skipIf(process.platform === "win32")(
  "every new file and folder is synced before the old steps aside, and their parent after",
  async () => {
    const { engine, parent, out } = await setUp();
    const write = (k) =>
      engine.from([{ id: 1, k, j: 1 }]).write(out, { partitionBy: ["k", "j"], existing: "append" });
    await write("a");
    const steps = [];
    const { restore } = interceptFileCalls(dirname(parent), ({ kind, path }) => {
      if (kind === "sync") steps.push(path === parent ? "parent" : path.replace(/^.*\.tmp\/new/, "new"));
      if (kind === "rename" && (path === out || basename(path) === "new"))
        steps.push(`rename ${basename(path)}`);
    });
    await write("b").finally(restore);

    const made = ["new", "new/k=a", "new/k=a/j=1", "new/k=b", "new/k=b/j=1", "new/k=b/j=1/part-0.parquet"];
    expect(steps.slice(0, -3)).toEqual(expect.arrayContaining(made));
    expect(steps.slice(-3)).toEqual(["rename out", "rename new", "parent"]);
  },
);

test.skipIf(process.platform === "win32")(
  "a link is written through, and folders keep their permissions",
  async () => {
    const { parent, out, write, read } = await setUp();
    symlinkSync("real", out);
    await write(["a", "b"]);
    const modes = { real: 0o770, "real/k=a": 0o700, "real/k=b": 0o750 };
    for (const [name, mode] of Object.entries(modes)) chmodSync(join(parent, name), mode);

    await write(["b"], "replacePartitions");

    for (const [name, mode] of Object.entries(modes))
      expect(statSync(join(parent, name)).mode & 0o777).toBe(mode);
    expect(await read()).toEqual(["1:a", "3:b"]);
  },
);

test("a query that lists a folder as it is swapped gives no mixture of the two results", async () => {
  const { engine, parent, out, intercept } = await setUp();
  folderWith(
    { "out/k=a/part-0.csv": "id\n1\n", "new/k=a/part-0.csv": "id\n2\n", "new/k=b/part-0.csv": "id\n3\n" },
    parent,
  );
  intercept(({ kind, path }) => {
    if (kind !== "opendir" || path !== join(out, "k=a")) return;
    renameSync(out, join(parent, "old"));
    renameSync(join(parent, "new"), out);
  });

  await expect(engine.read(out).toArray()).rejects.toMatchObject(
    refusal(/changed while it was read/, "INVALID_INPUT"),
  );
});

test("a file is not replaced by partitions", async () => {
  const { out, write } = await setUp();
  writeFileSync(out, "mine");

  await expect(write(["a"], "replace")).rejects.toMatchObject(refusal(/it is a file/));
  expect(readFileSync(out, "utf8")).toBe("mine");
});

test("a folder that cannot be renamed is named as a mount point, and stays", async () => {
  const { parent, out, write, intercept } = await setUp();
  await write(["a"]);
  intercept(({ kind, path }) =>
    kind === "rename" && path === out ? { error: systemError("EBUSY") } : undefined,
  );

  await expect(write(["b"], "append")).rejects.toMatchObject(refusal(/mount point.*a new folder inside it/));
  expect(filesIn(parent)).toEqual(["out/k=a/part-0.parquet"]);
});

test("partitions of compressed text are data to the next write", async () => {
  const { out, write } = await setUp();
  for (const compression of ["zstd", "gzip"]) await write(["a"], "append", { format: "csv", compression });

  expect(filesIn(out)).toEqual(["k=a/part-0.csv.zst", "k=a/part-1.csv.gz"]);
});
