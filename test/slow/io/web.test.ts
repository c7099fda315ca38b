import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import { makeVector, Table, tableToIPC, vectorFromArray } from "apache-arrow";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { HttpObject } from "../../../io/remote/http-object.ts";
import { joinRanges } from "../../../operators/scan/prefetcher.ts";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../../support/engine.ts";
import { withoutBackOff } from "../../support/s3.ts";
import { answerFor, webServer } from "../../support/web-server.ts";

const ROWS = 61_440;
const TOTALS = { n: ROWS, ids: (ROWS * (ROWS - 1)) / 2, kinds: 3 };
const KINDS_OF_SERVER = {
  "with ranges": {},
  "without ranges": { ranges: false },
  "with no ranges, tags or lengths": { ranges: false, tags: false, lengths: false },
};

const NEVER = new Promise(() => {});

let made = null;

function objectAt({ origin }) {
  return new HttpObject("t", "t", (headers, tries) =>
    tries.send({ method: "GET", origin, path: "/t", headers }),
  );
}

async function until(isSo) {
  while (!isSo()) await new Promise((resolve) => setTimeout(resolve, 5));
}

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

  test("gives an empty file", async () => {
    const { server, at } = await setUp(features);
    server.files["empty.csv"] = server.files.empty = Buffer.alloc(0);
    expect(await at("empty.csv").toArray()).toEqual([]);
    await expect(at("empty").toArray()).rejects.toThrow("its format is not known");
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

test.each([
  ["calls a part 200", (answer) => ({ ...answer, status: 200 })],
  ["names the range, and sends the whole", (answer, _, bytes) => ({ ...answer, status: 200, body: bytes })],
  ["refuses every range", (answer, { range }) => (range ? { status: 416 } : answer)],
  [
    "refuses a range that ends after the file",
    (answer, { range }, { length }) =>
      range?.split("-")[1] >= length
        ? { status: 416, headers: { "content-range": `bytes */${length}` } }
        : answer,
  ],
])("no row is lost from a server that %s", async (_, alter) => {
  const { server, at, totalsOf } = await setUp();
  server.files["short.csv"] = Buffer.from("id\n1\n");
  server.alter = (answer, { url, headers }) => alter(answer, headers, server.files[url.slice(1)]);
  expect(await at("short.csv").toArray()).toEqual([{ id: 1 }]);
  for (const name of ["t.csv", "t.parquet"]) expect(await totalsOf(at(name)).toArray()).toEqual([TOTALS]);
});

test("a range that is refused is not the end of a file whose server has none", async () => {
  const server = await webServer({ t: Buffer.from("0123") }, { lengths: false });
  server.alter = (answer, { headers }) => (headers.range ? { status: 416 } : answer);
  const object = objectAt(server);
  let text = "";
  for (const range of [
    { start: 0, end: 2 },
    { start: 2, end: Infinity },
  ])
    for await (const piece of object.download(range, new AbortController().signal)) text += piece;
  expect(text).toBe("0123");
});

describe("a silent server", () => {
  const bytes = Buffer.from("0123456789");

  /** Time passes only when the test says so. */
  async function download(alter) {
    const server = Object.assign(await webServer({ t: bytes }), { alter });
    withoutBackOff();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], now: 0 });
    onTestFinished(() => void vi.useRealTimers());
    const all = { start: 0, end: Infinity };
    return { server, pieces: objectAt(server).download(all, new AbortController().signal) };
  }

  test("is given up after three tries and a minute", async () => {
    const { pieces } = await download(() => vi.advanceTimersToNextTimer() && null);
    await expect(pieces.next()).rejects.toMatchObject({
      code: "REMOTE_IO",
      message: "Cannot read t: the server was silent for 30 s, at the last of 3 tries.",
    });
    expect(Date.now()).toBe(60_000);
  });

  test.each([
    ["is asked for the rest of a body", false, ["bytes=0-", "bytes=1-9"]],
    ["is not blamed for a slow reader", true, ["bytes=0-"]],
  ])("%s", async (_, isReaderSlow, ranges) => {
    let resume = null;
    const goOn = new Promise((resolve) => {
      resume = resolve;
    });
    const { server, pieces } = await download((answer, _, number) =>
      number === 1 ? { ...answer, cutAt: 0.1, goOn } : answer,
    );
    let text = "";
    for await (const piece of pieces) {
      text += piece;
      if (String(piece) !== "0") continue;
      if (isReaderSlow) {
        vi.advanceTimersByTime(10_000);
        resume();
      } else setImmediate(() => vi.advanceTimersByTime(10_000));
    }
    expect([text, server.requests.map(({ headers }) => headers.range)]).toEqual([String(bytes), ranges]);
  });

  test("does not keep its query from giving memory back", async () => {
    const { server, engine, at } = await setUp();
    let resume = null;
    const goOn = new Promise((resolve) => {
      resume = resolve;
    });
    server.alter = (answer, _, number) => (number === 2 ? { ...answer, cutAt: 0.9, goOn } : answer);
    const grouped = rowsWithStats(engine.sql("select min(id) as id from $1 group by noise", [at("t.csv")]));
    const { pool, spillSpace } = engine.core;
    await until(() => spillSpace.bytesOnDisk > 0.9 * server.files["t.csv"].length);
    await Promise.all(pool.reservations.map((reservation) => reservation.shrink()));
    resume();
    const { rows, stats } = await grouped;
    expect([new Set(rows.map(({ id }) => id)).size, rows.length]).toEqual([ROWS, ROWS]);
    expect(stats.spilledBytes).toBeGreaterThan(0);
    expect(server.requests).toHaveLength(2);
    engine.expectEmpty();
  });

  test("is hung up on when the query ends, with no disk to keep its text on", async () => {
    const { server, at } = await setUp({}, { spill: { limit: 0 } });
    const text = Buffer.concat([Buffer.from("id\n"), Buffer.alloc(2 ** 23, "1\n")]);
    const packed = gzipSync(text, { level: 1 });
    const sockets = [];
    server.alter = (_, request) => {
      const answer = answerFor(request, packed);
      if (answer.body.length === 1) return answer;
      sockets.push(request.socket);
      return { ...answer, cutAt: 0.2, goOn: NEVER };
    };
    expect(await at("ones.csv.gz").limit(1).toArray()).toEqual([{ id: 1 }]);
    await until(() => sockets.every(({ destroyed }) => destroyed));
    // A download that had gone on would have been resumed after its silence.
    expect(new Set(server.requests.map(({ headers }) => headers.range))).toEqual(
      new Set(["bytes=0-0", `bytes=0-${packed.length - 1}`]),
    );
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

test("Parquet is read with no disk, though its memory is wanted", async () => {
  const { at, engine } = await setUp({}, { spill: { limit: 0 } });
  expect(await engine.whileShrinking(at("t.parquet").analyze(), 3)).toMatchObject({
    rows: ROWS,
    spilledBytes: 0,
  });
  engine.expectEmpty();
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
  async function withBatches(threads, spill = {}) {
    const rig = await setUp({}, { threads, spill });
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

  test("is not read further ahead than the disk allows", async () => {
    const { at, engine } = await withBatches(0, { limit: "12MiB" });
    const sums = engine.sql("select max(id + a + b) as most, min(kind) as kind from $1", [at("b.arrow")]);
    const { rows, stats } = await engine.whileShrinking(rowsWithStats(sums), 1);
    expect(rows).toEqual([{ most: 3 * 599_999, kind: "a" }]);
    expect(stats.spilledBytes).toBeGreaterThan(0);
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
