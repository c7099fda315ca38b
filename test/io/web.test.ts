import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import { makeVector, Table, tableToIPC, vectorFromArray } from "apache-arrow";
import { describe, expect, test } from "vitest";
import { joinRanges } from "../../operators/scan/prefetcher.ts";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../support/engine.ts";
import { webServer } from "../support/web-server.ts";

const ROWS = 61_440;
const TOTALS = { n: ROWS, ids: (ROWS * (ROWS - 1)) / 2, kinds: 3 };
const KINDS_OF_SERVER = {
  "with ranges": {},
  "without ranges": { ranges: false },
  "with no ranges, tags or lengths": { ranges: false, tags: false, lengths: false },
};

let made = null;

/** One table in each format. The Parquet file has 15 row groups, and its `noise` is most of it. */
function sampleFiles() {
  made ??= (async () => {
    const folder = temporaryFolder();
    const instance = await DuckDBInstance.create();
    const table = `select i as id, ['a', 'b', 'c'][i % 3 + 1] as kind, md5(i::text) as noise from range(${ROWS}) t(i)`;
    await (await instance.connect()).run(`copy (${table}) to '${folder}/t.parquet' (row_group_size 4096)`);
    instance.closeSync();
    const engine = await guardedEngine({ memoryLimit: "16MiB" });
    const names = ["t.parquet", "t.csv", "t.ndjson", "t.arrow"];
    for (const name of names.slice(1)) await engine.read(join(folder, names[0])).write(join(folder, name));
    const files = Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name))]));
    return { ...files, "t.csv.gz": gzipSync(files["t.csv"], { level: 1 }), bare: files["t.parquet"] };
  })();
  return made;
}

async function setUp(features = {}, options = {}) {
  const server = await webServer({ ...(await sampleFiles()) }, features);
  const engine = await guardedEngine({ memoryLimit: "16MiB", ...options });
  const at = (name, read) => engine.read(`${server.origin}/${name}`, read);
  const totalsOf = (t) =>
    engine.sql("select count(*) as n, sum(id)::bigint as ids, count(distinct kind) as kinds from $t", { t });
  return { server, engine, at, totalsOf };
}

describe.each(Object.entries(KINDS_OF_SERVER))("a server %s", (_, features) => {
  test("gives each format, and no file twice", async () => {
    const { server, engine, at, totalsOf } = await setUp(features, { threads: 2 });
    for (const [name, bytes] of Object.entries(server.files)) {
      server.requests.length = 0;
      expect(await totalsOf(at(name)).toArray(), name).toEqual([TOTALS]);
      expect(server.sentBytes, name).toBeLessThan(1.02 * bytes.length);
      engine.expectEmpty();
    }
  });

  test("is not asked again for a second pass over text", async () => {
    const { server, engine, at } = await setUp(features);
    server.files["late.csv"] = Buffer.concat([server.files["t.csv"], Buffer.from("last,a,x\n")]);
    const rows = await engine
      .sql("select max(a.id) as id from $t a join $t b using (noise)", { t: at("late.csv") })
      .toArray();
    expect(rows).toEqual([{ id: "last" }]);
    expect(server.sentBytes).toBe(server.files["late.csv"].length);
    engine.expectEmpty();
  });

  test.each(["t.parquet", "t.csv"])("has a body of %s that was cut resumed", async (name) => {
    const { server, engine, at, totalsOf } = await setUp(features);
    server.alter = (answer, _, number) => (number <= 3 ? { ...answer, cutAt: number / 5 } : answer);
    expect(await totalsOf(at(name)).toArray()).toEqual([TOTALS]);
    engine.expectEmpty();
  });

  test("whose object changes is refused, though its size stays", async () => {
    const { server, engine, at, totalsOf } = await setUp(features);
    server.alter = (answer) => {
      server.files["t.csv"] = Buffer.from(String(server.files["t.csv"]).replace("\n1,", "\n7,"));
      server.alter = undefined;
      return { ...answer, cutAt: 0.9 };
    };
    await expect(totalsOf(at("t.csv")).toArray()).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringContaining("changed while it was read"),
    });
    engine.expectEmpty();
  });
});

describe("Parquet from a server", () => {
  test("is fetched only in the row groups and columns that are needed, several at a time", async () => {
    const { server, at, engine } = await setUp();
    let [waiting, most] = [0, 0];
    server.alter = async () => {
      most = Math.max(most, ++waiting);
      await new Promise((resolve) => setTimeout(resolve, 20));
      waiting--;
    };
    const query = engine.sql("select count(*) as n from $t where id % 2 = 0 and id >= $least", {
      t: at("t.parquet"),
      least: ROWS / 3,
    });
    const { rows, stats } = await rowsWithStats(query);
    expect(rows).toEqual([{ n: ROWS / 3 }]);
    expect(server.sentBytes).toBeLessThan(server.files["t.parquet"].length / 10);
    expect(server.requests).toHaveLength(2 + 10);
    expect(most).toBeGreaterThan(1);
    expect(stats.spilledBytes).toBe(0);
  });

  test.each([0, 2])("moves to disk when its memory is wanted, on %i threads", async (threads) => {
    const { at, engine } = await setUp({}, { threads });
    const local = await engine.from((await sampleFiles())["t.parquet"], { format: "parquet" }).toArray();
    const { rows, stats } = await engine.whileShrinking(rowsWithStats(at("t.parquet")), 3);
    expect(rows).toHaveLength(ROWS);
    expect(rows.findIndex(({ id, noise }, row) => id !== row || noise !== local[row].noise)).toBe(-1);
    expect(stats.spilledBytes).toBeGreaterThan(0);
    engine.expectEmpty();
  });

  test("is read anew once it has been replaced", async () => {
    const { server, at, engine, totalsOf } = await setUp();
    await totalsOf(at("t.parquet")).toArray();
    const path = join(temporaryFolder(), "new.parquet");
    await engine.from([{ id: 5, kind: "z" }]).write(path);
    server.files["t.parquet"] = readFileSync(path);
    expect(await totalsOf(at("t.parquet")).toArray()).toEqual([{ n: 1, ids: 5, kinds: 1 }]);
  });
});

test("text is read with no disk to keep it on", async () => {
  const { at, totalsOf, engine } = await setUp({}, { spill: { limit: 0 } });
  expect(await totalsOf(at("t.csv")).toArray()).toEqual([TOTALS]);
  engine.expectEmpty();
});

test("headers and a password follow a redirect only within their origin", async () => {
  const [{ server, engine, totalsOf }, other] = [await setUp(), await webServer(await sampleFiles())];
  const next = { "/first.csv": "/second.csv", "/second.csv": `${other.origin}/t.csv` };
  server.alter = (_, { url }) => ({ status: 302, headers: { location: next[url] } });
  const address = `${server.origin.replace("//", "//ann:p%40ss@")}/first.csv`;
  expect(await totalsOf(engine.read(address, { headers: { "X-Key": "k" } })).toArray()).toEqual([TOTALS]);
  const secretsIn = ({ requests }) => [
    ...new Set(requests.map(({ headers }) => `${headers["x-key"]} ${headers.authorization}`)),
  ];
  expect(secretsIn(server)).toEqual([`k Basic ${btoa("ann:p@ss")}`]);
  expect(secretsIn(other)).toEqual(["undefined undefined"]);
});

test("addresses that differ in their queries are different files, and no query is shown", async () => {
  const { server, engine, at } = await setUp();
  server.alter = (_, { url }) =>
    url.endsWith("bad") ? { status: 403 } : { status: 200, body: Buffer.from(`page\n${url.at(-1)}\n`) };
  const pages = engine.read([1, 2].map((page) => new URL(`${server.origin}/p.csv?secret=${page}`)));
  expect(await pages.toArray()).toEqual([{ page: 1 }, { page: 2 }]);
  expect(await pages.explain()).not.toContain("secret");
  const error = await at("p.csv?secret=bad")
    .toArray()
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "REMOTE_IO", message: expect.stringMatching(/p\.csv.*403 Forbidden/) });
  expect(error.message).not.toContain("secret");
});

test("a missing file is bad input, and is not tried again", async () => {
  const { server, at } = await setUp();
  await expect(at("none.parquet").toArray()).rejects.toMatchObject({ code: "INVALID_INPUT" });
  expect(server.requests).toHaveLength(1);
});

test.each(["t.parquet", "t.csv"])(
  "an abort does not wait for a server that is silent within %s",
  async (name) => {
    const { server, at, totalsOf, engine } = await setUp();
    const control = new AbortController();
    server.alter = (_, { headers }) => {
      if (!/^bytes=(4|524288)-/.test(headers.range)) return undefined;
      control.abort("enough");
      return null;
    };
    await expect(totalsOf(at(name)).toArray({ signal: control.signal })).rejects.toBe("enough");
    engine.expectEmpty();
  },
);

test("ranges are joined across the smallest gaps, as far as those add little", () => {
  const ranges = [
    [0, 40],
    [42, 60],
    [160, 190],
    [200, 210],
  ].map(([start, end]) => ({ start: start * 1e4, end: end * 1e4 }));
  expect(joinRanges(ranges.toReversed())).toEqual([
    { start: 0, end: 60e4 },
    { start: 160e4, end: 210e4 },
  ]);
});

describe("an Arrow file from a server", () => {
  async function withBatches(threads) {
    const rig = await setUp({}, { threads });
    const kinds = vectorFromArray(Array.from({ length: 50_000 }, (_, row) => "abc"[row % 3]));
    const batches = Array.from({ length: 12 }, (_, batch) => {
      const id = Int32Array.from({ length: 50_000 }, (_, row) => batch * 50_000 + row);
      return new Table({
        id: makeVector(id),
        kind: kinds,
        a: makeVector(Float64Array.from(id)),
        b: makeVector(Float64Array.from(id)),
      }).batches[0];
    });
    rig.server.files["b.arrow"] = Buffer.from(tableToIPC(new Table(batches), "file"));
    rig.server.files["b.arrows"] = Buffer.from(tableToIPC(new Table(batches), "stream"));
    return rig;
  }
  const totals = { n: 600_000, ids: 599_999 * 300_000, kinds: 3 };

  test("is fetched only in the columns and batches that are needed", async () => {
    const { server, at, totalsOf, engine } = await withBatches(2);
    expect(await totalsOf(at("b.arrow")).toArray()).toEqual([totals]);
    expect(server.sentBytes).toBeLessThan(0.4 * server.files["b.arrow"].length);
    server.requests.length = 0;
    expect(await at("b.arrow").limit(1).toArray()).toEqual([{ id: 0, kind: "a", a: 0, b: 0 }]);
    expect(server.sentBytes).toBeLessThan(0.7 * server.files["b.arrow"].length);
    engine.expectEmpty();
  });

  test.each(["b.arrow", "b.arrows"])("%s is read while its memory is taken back", async (name) => {
    const { at, totalsOf, engine } = await withBatches(0);
    expect(await engine.whileShrinking(totalsOf(at(name)).toArray())).toEqual([totals]);
    engine.expectEmpty();
  });
});

test("Parquet is read from bytes, chunks and streams", async () => {
  const { server, engine, totalsOf } = await setUp({}, { threads: 2 });
  const bytes = server.files["t.parquet"];
  const chunks = [bytes.subarray(0, 999), bytes.subarray(999)];
  for (const data of [
    bytes,
    new Uint8Array(bytes).buffer,
    chunks,
    Readable.from(chunks),
    () => new Blob(chunks).stream(),
  ])
    expect(await totalsOf(engine.from(data, { format: "parquet" })).toArray()).toEqual([TOTALS]);
  await expect(engine.from(chunks.slice(0, 1), { format: "parquet" }).toArray()).rejects.toThrow(
    /engine.from.*truncated/,
  );
  engine.expectEmpty();
});

test("text that is packed against the request is unpacked if it is gzip, and else refused", async () => {
  const text = "id\n1\n";
  const server = await webServer({ "gzip.csv": gzipSync(text), "br.csv": brotliCompressSync(text) });
  server.alter = (answer, { url }) => ({
    ...answer,
    headers: { ...answer.headers, "content-encoding": url.slice(1, -4) },
  });
  const engine = await guardedEngine({ memoryLimit: "16MiB" });
  expect(await engine.read(`${server.origin}/gzip.csv`).toArray()).toEqual([{ id: 1 }]);
  await expect(engine.read(`${server.origin}/br.csv`).toArray()).rejects.toThrow("packed as br");
});

test("dictionaries in zstd are read, though the calling thread has not loaded that", async () => {
  const [path, rows] = [
    join(temporaryFolder(), "t.parquet"),
    Array.from({ length: 3000 }, (_, id) => ({ kind: "abc"[id % 3].repeat(40) })),
  ];
  await (await guardedEngine({ memoryLimit: "16MiB" })).from(rows).write(path, { compression: "zstd" });
  const server = await webServer({ "t.parquet": readFileSync(path) });
  const engine = await guardedEngine({ memoryLimit: "16MiB", threads: 1 });
  const query = engine.sql("select kind, count(*) as n from $1 group by 1 order by 1", [
    engine.read(`${server.origin}/t.parquet`),
  ]);
  expect(await query.toArray()).toEqual(rows.slice(0, 3).map((row) => ({ ...row, n: 1000 })));
});
