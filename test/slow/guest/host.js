// A program that embeds the built engine. Its first argument names what it does; it ends by itself.
import assert from "node:assert/strict";
import { createHook } from "node:async_hooks";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { cachedDataVersionTag } from "node:v8";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

const ROWS = 200_000;
const OPTIONS = { memoryLimit: "4MiB", threads: 2, spill: { directory: "." } };

function* rows(count) {
  for (let id = 0; id < count; id++) yield { id, key: (id * 7919) % ROWS, text: `row ${id}` };
}

function listeners() {
  return process.eventNames().map((name) => [name, process.listenerCount(name)]);
}

/** Counts the threads that this one starts from now on. */
function watchWorkers() {
  const seen = { workers: 0 };
  const init = (_, type) => {
    if (type === "WORKER") seen.workers++;
  };
  createHook({ init }).enable();
  return seen;
}

async function sortOnWorkers(Engine, options = OPTIONS) {
  const seen = watchWorkers();
  const engine = new Engine(options);
  const sorted = engine.from(() => rows(ROWS)).sort("key");
  const result = sorted.rows();
  let expected = 0;
  for await (const { key } of result) assert.equal(key, expected++);
  assert.equal(expected, ROWS);
  assert.ok(result.stats.spilledBytes > 0);
  assert.equal(seen.workers, 2);
  return { engine, sorted };
}

async function succeed(engine, sorted) {
  for (const path of ["out.csv.gz", "out.ndjson", "out.arrow", "out.parquet"]) {
    await sorted.limit(1000).write(path);
    assert.equal((await engine.read(path).toTable()).numRows, 1000);
  }
  // More than the ten listeners at which Node warns of a leak, on one signal and on one stream.
  const { signal } = new AbortController();
  const stream = new Writable({ write: (_chunk, _encoding, done) => done() });
  const counting = engine.sql("select count(*) as n from 'out.parq*'");
  const counts = await Promise.all(Array.from({ length: 30 }, () => counting.toArray({ signal })));
  assert.deepEqual(counts, Array(30).fill([{ n: 1000 }]));
  for (let turn = 0; turn < 30; turn++) await counting.write(stream, { format: "csv", end: false, signal });
}

async function fail(engine, sorted, col) {
  const own = new Error("the host's own");
  async function* failing() {
    yield* rows(20_000);
    throw own;
  }
  const broken = new Writable({ write: (_chunk, _encoding, done) => done(own) });
  writeFileSync("bad.parquet", "PAR1 nothing PAR1");
  await assert.rejects(engine.sql("select from from").toArray(), { code: "INVALID_QUERY" });
  await assert.rejects(engine.read("bad.parquet").toArray(), { code: "INVALID_INPUT" });
  await assert.rejects(sorted.select({ n: col("id").cast("int8") }).analyze(), { code: "OVERFLOW" });
  await assert.rejects(sorted.write("bad.parquet/out.csv"), { code: "OUTPUT_IO" });
  await assert.rejects(engine.from(failing()).join(sorted, { on: "id" }).analyze(), own);
  await assert.rejects(sorted.write(broken, { format: "csv" }));
}

async function abort(engine) {
  const endless = engine.from(() => rows(Infinity));
  const queries = [endless.sort("key"), endless.distinct(), endless.join(endless, { on: "id" })];
  for (const delayMs of [0, 20, 200]) {
    const signal = AbortSignal.timeout(delayMs);
    const aborted = queries.map((query, index) => query.write(`${index}.parquet`, { signal }));
    await Promise.all(aborted.map((query) => assert.rejects(query, { name: "TimeoutError" })));
  }
  const closed = assert.rejects(queries[0].analyze(), { code: "CLOSED" });
  await sleep(50);
  await engine.close();
  await closed;
}

/** Without workers, the codecs that come from packages are loaded among the host's own globals. */
async function useCodecsInPlace(Engine) {
  for (const compression of ["zstd", "lz4"]) {
    const engine = new Engine({ ...OPTIONS, threads: 0, spill: { directory: ".", compression } });
    const sorted = engine.from(rows(ROWS)).sort("key");
    assert.ok((await sorted.analyze()).spilledBytes > 0);
    await engine.from(rows(10)).write("out.csv.zst");
    await engine.close();
  }
}

/** Runs one of `SCENES` in a thread, until it has reported. */
async function inThread(scene) {
  const worker = new Worker(new URL(import.meta.url), { workerData: scene });
  const exited = once(worker, "exit");
  await once(worker, "message");
  return { worker, exited };
}

/** Leaves a sort spilling for ever. */
async function startEndless() {
  const { engine } = await sortOnWorkers((await import("spillway")).Engine);
  const endless = engine.from(rows(Infinity)).sort("key");
  await new Promise((resolve, reject) => {
    endless.analyze({ onProgress: ({ spilledBytes }) => spilledBytes > 0 && resolve() }).catch(reject);
  });
  parentPort.postMessage("spilling");
}

const SCENES = {
  async quiet() {
    const added = [];
    process.on("newListener", (name) => added.push(name));
    const before = { listeners: listeners(), flags: cachedDataVersionTag() };
    const { Engine, col } = await import("spillway");
    const { engine, sorted } = await sortOnWorkers(Engine, {
      ...OPTIONS,
      memoryLimit: "6MiB",
      spill: { directory: ".", compression: "zstd" },
    });
    await succeed(engine, sorted);
    await fail(engine, sorted, col);
    await abort(engine);
    await useCodecsInPlace(Engine);
    assert.deepEqual(added, []);
    assert.deepEqual({ listeners: listeners(), flags: cachedDataVersionTag() }, before);
  },

  /** With one query finished, and another that holds spill files and is never pulled again. */
  async forget() {
    const { engine, sorted } = await sortOnWorkers((await import("spillway")).Engine);
    assert.deepEqual(await engine.sql("select 1 as one").toArray(), [{ one: 1 }]);
    globalThis.kept = sorted.rows({ onProgress() {} })[Symbol.asyncIterator]();
    await globalThis.kept.next();
    assert.ok(engine.stats().spillFiles > 0);
    parentPort?.postMessage("forgotten");
  },

  spill: startEndless,

  async spillAndExit() {
    await startEndless();
    process.exit(7);
  },

  async threadEnds() {
    assert.deepEqual(await (await inThread("forget")).exited, [0]);
  },

  async threadExits() {
    assert.deepEqual(await (await inThread("spillAndExit")).exited, [7]);
  },

  async threadIsTerminated() {
    assert.equal(await (await inThread("spill")).worker.terminate(), 1);
    await sortOnWorkers((await import("spillway")).Engine);
  },
};

await SCENES[isMainThread ? process.argv[2] : workerData]();
if (isMainThread) writeFileSync("finished", "");
