import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { keyedTable } from "../support/tables.ts";

const ROWS = 600_000;

/** Runs a program that can collect garbage, and gives what it reports. It must end by itself, and in silence. */
async function report(body) {
  const path = join(temporaryFolder(), "input.parquet");
  await (await guardedEngine({ memoryLimit: "16MiB" })).from(keyedTable(ROWS, 999)).write(path);
  const program = `
    import { getEventListeners } from "node:events";
    import { existsSync, readdirSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    import { Engine } from "spillway";
    const newEngine = () => new Engine({ memoryLimit: "2MiB", threads: 2 });
    const sortOn = (engine) => engine.read(${JSON.stringify(path)}).sort("key");
    const descriptors = () => (existsSync("/proc/self/fd") ? readdirSync("/proc/self/fd").length : 0);
    async function collectUntil(isDone, tries = 200) {
      for (; tries > 0 && !isDone(); tries--) {
        await sleep(20);
        gc();
      }
    }
    let workers = 0;
    process.on("worker", (worker) => {
      workers++;
      worker.on("exit", () => workers--);
    });
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const flags = ["--expose-gc", "--input-type=module", "-e", program];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, flags);
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

test("a dropped iterator gives back its memory, descriptors, spill files, timer and listener", async () => {
  const { held, after, ...left } = await report(`
    const engine = newEngine();
    const { signal } = new AbortController();
    let reports = 0;
    const onProgress = () => reports++;
    const drop = async (stream) => void (await stream[Symbol.asyncIterator]().next());
    await sortOn(engine).analyze();
    await drop(sortOn(engine).batches());
    await collectUntil(() => engine.stats().running === 0);
    const before = descriptors();
    await drop(sortOn(engine).rows({ signal, onProgress }));
    const held = engine.stats();
    await collectUntil(() => engine.stats().running === 0 && descriptors() <= before);
    reports = 0;
    await sleep(250);
    const listeners = getEventListeners(signal, "abort").length;
    return { held, after: engine.stats(), reports, listeners, descriptors: Math.max(descriptors() - before, 0) };`);
  expect(held.spillFiles).toBeGreaterThan(0);
  expect(after).toMatchObject({ reservedBytes: 0, spillFiles: 0, spillBytesOnDisk: 0, running: 0 });
  expect(left).toEqual({ reports: 0, listeners: 0, descriptors: 0 });
});

test("a forgotten engine's workers and memory go, even with an iterator left open", async () => {
  const outcome = await report(`
    const memories = [];
    WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
      construct(Memory, [options]) {
        const memory = new Memory(options);
        if (options.shared) memories.push(new WeakRef(memory));
        return memory;
      },
    });
    await (async () => {
      await sortOn(newEngine()).analyze();
      await sortOn(newEngine()).rows()[Symbol.asyncIterator]().next();
    })();
    const hadWorkers = workers > 0;
    const live = () => memories.filter((memory) => memory.deref()).length;
    await collectUntil(() => workers === 0 && live() === 0);
    return { hadWorkers, workers, hadMemory: memories.length > 0, memories: live() };`);
  expect(outcome).toEqual({ hadWorkers: true, workers: 0, hadMemory: true, memories: 0 });
});

test("a query, an iterator and a pending call go on after all else of theirs is collected", async () => {
  const outcome = await report(`
    const engines = [];
    const sortOnForgotten = () => {
      const engine = newEngine();
      engines.push(new WeakRef(engine));
      return sortOn(engine);
    };
    const query = sortOnForgotten();
    await query.analyze();
    const iterator = sortOnForgotten().batches()[Symbol.asyncIterator]();
    let rows = (await iterator.next()).value.numRows;
    let first;
    sortOnForgotten().rows()[Symbol.asyncIterator]().next().then(({ value }) => (first = value));
    await collectUntil(() => first);
    await collectUntil(() => false, 5);
    const live = engines.filter((engine) => engine.deref()).length;
    for await (const batch of iterator) rows += batch.numRows;
    return { live, rows, again: (await query.analyze()).rows, key: first.key };`);
  expect(outcome).toEqual({ live: 0, rows: ROWS, again: ROWS, key: 0 });
});
