import { once } from "node:events";
import { chmodSync, createWriteStream, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { PassThrough, Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { tableFromIPC } from "apache-arrow";
import { sum } from "spillway";
import { expect, onTestFinished, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { columnOf, firstDifference, idsByKey, keyedTable, tableOf } from "../support/tables.ts";

const ARROW = { format: "arrow" };
const smallEngine = (options = {}) => guardedEngine({ memoryLimit: "1MiB", ...options });

test("a slow stream sets the pace, keeps the chunks that it was given, and is ended", async () => {
  const engine = await smallEngine({ threads: 2 });
  const table = keyedTable(150_000, 999);
  const chunks = [];
  let mostQueued = 0;
  const stream = new Writable({
    write(chunk, _, done) {
      chunks.push(chunk);
      mostQueued = Math.max(mostQueued, this.writableLength);
      setTimeout(done);
    },
  });

  const stats = await engine.from(table).sort("key").write(stream, ARROW);

  expect(stats.spillCount).toBeGreaterThan(0);
  expect(firstDifference(columnOf(tableFromIPC(Buffer.concat(chunks)), "id"), idsByKey(table))).toBe(-1);
  expect(mostQueued).toBeLessThanOrEqual(64 * 1024);
  expect(stream.writableFinished).toBe(true);
  engine.expectEmpty();
});

test("with end: false, a Node or web stream is left open and free", async () => {
  const query = (await smallEngine()).from(keyedTable(5, 3));
  const stream = new PassThrough();
  const listeners = stream.eventNames();
  await query.write(stream, { ...ARROW, end: false });
  expect(stream.eventNames()).toEqual(listeners);
  const bytes = await buffer(stream.end("!"));
  expect(bytes.toString("latin1")).toMatch(/^ARROW1.*ARROW1!$/s);

  const { readable, writable } = new TransformStream();
  const received = buffer(readable);
  await query.write(writable, { ...ARROW, end: false });
  await query.write(writable, ARROW);
  expect((await received).length).toBe(2 * (bytes.length - 1));
});

test("a failure before the first byte leaves the stream untouched, and a later one destroys it", async () => {
  const engine = await smallEngine();
  const untouched = new PassThrough();
  const overflowing = engine
    .from(tableOf({ x: BigInt64Array.of(2n ** 62n, 2n ** 62n) }))
    .aggregate({ x: sum("x") });
  await expect(overflowing.write(untouched, ARROW)).rejects.toMatchObject({ code: "OVERFLOW" });
  expect([untouched.readableLength, untouched.writableEnded, untouched.destroyed]).toEqual([0, false, false]);

  const failure = new Error("the cursor broke");
  async function* breaking() {
    yield* keyedTable(50_000, 3).batches;
    throw failure;
  }
  const destroyed = new PassThrough().resume();
  await expect(engine.from(breaking()).write(destroyed, ARROW)).rejects.toBe(failure);
  expect(destroyed.errored).toBe(failure);
  engine.expectEmpty();
});

test("a stream that fails, has closed or stalls until an abort stops the query", async () => {
  const engine = await smallEngine();
  const query = engine.from(keyedTable(100_000, 999)).sort("key");
  const unwritable = createWriteStream(join(temporaryFolder(), "no such folder", "out.arrow"));
  await expect(query.write(unwritable, ARROW)).rejects.toMatchObject({
    code: "OUTPUT_IO",
    cause: { code: "ENOENT" },
  });
  await expect(query.write(new PassThrough().destroy(), ARROW)).rejects.toMatchObject({ code: "OUTPUT_IO" });

  const control = new AbortController();
  const stalled = new Writable({ write: () => sleep(1).then(() => control.abort("too slow")) });
  await expect(query.write(stalled, { ...ARROW, signal: control.signal })).rejects.toBe("too slow");
  expect(stalled.destroyed).toBe(true);
  engine.expectEmpty();
});

test("a stream whose write was replaced by one that never calls back sets the pace too", async () => {
  const query = (await smallEngine()).from(keyedTable(50_000, 999));
  const [plain, wrapped] = [new PassThrough(), new PassThrough()];
  let mostQueued = 0;
  wrapped.write = (chunk) => {
    mostQueued = Math.max(mostQueued, wrapped.writableLength);
    return PassThrough.prototype.write.call(wrapped, chunk);
  };
  const writing = Promise.all([plain, wrapped].map((stream) => query.write(stream, { format: "csv" })));

  expect((await buffer(plain)).equals(await buffer(wrapped))).toBe(true);
  await writing;
  expect(mostQueued).toBeLessThanOrEqual(64 * 1024);
});

test("a web stream that is locked is refused", async () => {
  const stream = new WritableStream();
  stream.getWriter();
  const query = (await smallEngine()).from([{ id: 1 }]);
  await expect(query.write(stream, ARROW)).rejects.toMatchObject({ code: "OUTPUT_IO" });
});

test.skipIf(process.platform === "win32")(
  "a file or folder that is replaced keeps its permissions",
  async () => {
    const query = (await smallEngine()).from([{ id: 1, n: 2 }]);
    for (const options of [ARROW, { partitionBy: "id", existing: "replace" }]) {
      const path = join(temporaryFolder(), "out");
      await query.write(path, options);
      chmodSync(path, 0o770);
      await query.write(path, options);
      expect(statSync(path).mode & 0o777).toBe(0o770);
    }
  },
);

test("an HTTP client that leaves stops an endless query", async () => {
  const engine = await smallEngine();
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const fetching = fetch(`http://127.0.0.1:${server.address().port}`).then(({ body }) => body.cancel());
  const [, response] = await once(server, "request");
  function* endless() {
    for (;;) yield* keyedTable(1000, 3).batches;
  }

  await expect(engine.from(endless()).write(response, ARROW)).rejects.toMatchObject({ code: "OUTPUT_IO" });
  await fetching;
  engine.expectEmpty();
});

test("text named .gz is one gzip member, and other formats are refused", async () => {
  const engine = await smallEngine({ threads: 2 });
  const [plain, zipped] = ["out.csv", "out.csv.gz"].map((name) => join(temporaryFolder(), name));
  const query = engine.from(keyedTable(100_000, 999));
  await Promise.all([query.write(plain), query.write(zipped)]);

  const [text, bytes] = [readFileSync(plain), readFileSync(zipped)];
  expect(gunzipSync(bytes).equals(text)).toBe(true);
  expect(bytes.readUInt32LE(bytes.length - 4)).toBe(text.length);
  await expect(query.write(`${plain}.arrow.gz`)).rejects.toMatchObject({ code: "INVALID_QUERY" });

  const failure = new Error("the cursor broke");
  async function* breaking() {
    yield* keyedTable(50_000, 3).batches;
    throw failure;
  }
  await expect(engine.from(breaking()).write(zipped)).rejects.toBe(failure);
  expect(readFileSync(zipped).equals(bytes)).toBe(true);
  engine.expectEmpty();
});
