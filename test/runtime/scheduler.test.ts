import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { acquireMemory, poolExtent } from "../../memory/shared-memory.ts";
import { MiB } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import { kernelModule, Machine } from "../../runtime/machine.ts";
import { Scheduler } from "../../runtime/scheduler.ts";
import { TaskScope } from "../../runtime/task-scope.ts";
import { temporaryFolder } from "../support/temporary-folder.ts";

const STAND_IN_WORKER = `
  const { parentPort, threadId } = require("node:worker_threads");
  parentPort.on("message", ({ input }) => (input === "die" ? process.exit(1) : parentPort.postMessage({ output: threadId })));
  parentPort.postMessage({ output: undefined });
`;
const whereAmI = defineJob("where am I", () => "in place");

function newScheduler(threads, source = STAND_IN_WORKER) {
  const scheduler = new Scheduler(
    new Machine(kernelModule(), acquireMemory(MiB)),
    threads,
    async () => source,
  );
  onTestFinished(() => scheduler.close());
  return scheduler;
}

test("jobs run in place until workers are ready, and then on all of them", async () => {
  const scheduler = newScheduler(2);
  expect(await scheduler.run(whereAmI, "")).toBe("in place");
  await scheduler.startWorkers();
  const places = await Promise.all(Array.from({ length: 8 }, () => scheduler.run(whereAmI, "")));
  expect(new Set(places).size).toBe(2);
  expect(places).not.toContain("in place");
});

test("jobs run in place where no worker can start", async () => {
  const scheduler = newScheduler(2, "throw new Error('no threads here')");
  await scheduler.startWorkers();
  expect(await scheduler.run(whereAmI, "")).toBe("in place");
});

test("a worker that dies fails its job as INTERNAL, and is replaced", async () => {
  const scheduler = newScheduler(1);
  await scheduler.startWorkers();
  await expect(scheduler.run(whereAmI, "die")).rejects.toMatchObject({ code: "INTERNAL" });
  await scheduler.run(whereAmI, "");
  await scheduler.startWorkers();
  expect(await scheduler.run(whereAmI, "")).toBeTypeOf("number");
});

test("workers that could not start are tried again later", async () => {
  const flag = join(temporaryFolder(), "may start");
  const scheduler = newScheduler(
    1,
    `require("node:fs").statSync(${JSON.stringify(flag)});${STAND_IN_WORKER}`,
  );
  await scheduler.startWorkers();
  writeFileSync(flag, "");
  expect(await scheduler.run(whereAmI, "")).toBe("in place");
  const runAfterStart = () => scheduler.startWorkers().then(() => scheduler.run(whereAmI, ""));
  await expect.poll(runAfterStart, { timeout: 30_000 }).toBeTypeOf("number");
});

test("a query of short jobs passes the long ones that others have queued, and none starves", async () => {
  const scheduler = newScheduler(0);
  const order = [];
  let clock = 0;
  const now = vi.spyOn(performance, "now").mockImplementation(() => clock);
  onTestFinished(() => now.mockRestore());
  const work = defineJob("work", (_, { name, ms }) => {
    clock += ms;
    order.push(name);
  });
  const [large, small] = [new AbortController().signal, new AbortController().signal];
  const queue = (count, input, signal) =>
    Array.from({ length: count }, () => scheduler.run(work, input, signal));
  await Promise.all([...queue(3, { name: "L", ms: 10 }, large), ...queue(8, { name: "s", ms: 3 }, small)]);
  expect(order.join("")).toBe("LssssLsssLs");
});

test("a small query's jobs run in place beside idle workers, until they have taken long", async () => {
  const scheduler = newScheduler(1);
  await scheduler.startWorkers();
  let clock = performance.now();
  const now = vi.spyOn(performance, "now").mockImplementation(() => clock);
  onTestFinished(() => now.mockRestore());
  const slow = defineJob("slow", () => {
    clock += 6;
    return "in place";
  });
  const [small, large] = [new AbortController().signal, new AbortController().signal];
  scheduler.expectInput(small, 1000);
  scheduler.expectInput(large, MiB);
  const places = [];
  for (const signal of [large, small, small, small, small])
    places.push(await scheduler.run(slow, "", signal));
  expect(places.map((place) => place === "in place")).toEqual([false, true, true, true, false]);
});

test("a kernel that traps is INTERNAL", async () => {
  const trap = defineJob("trap", ({ kernels }) => kernels.fillBytes(2 ** 32 - 8, 0, 64));
  await expect(newScheduler(0).run(trap, undefined)).rejects.toMatchObject({ code: "INTERNAL" });
});

test("the event loop gets a turn between jobs that run in place", async () => {
  const scheduler = newScheduler(0);
  let fired = false;
  setTimeout(() => {
    fired = true;
  });
  let jobs = 0;
  for (; !fired && jobs < 1e6; jobs++) await scheduler.run(whereAmI, "");
  expect(fired).toBe(true);
});

test("a scope cleans up only after its running work, and drops the jobs still queued", async () => {
  const scope = new TaskScope(newScheduler(0), new AbortController());
  const events = [];
  scope.defer(() => void events.push("cleanup"));
  const slow = scope.track(
    () => new Promise((resolve) => setTimeout(() => resolve(events.push("work")), 20)),
  );
  const queued = scope.run(
    defineJob("late", () => events.push("queued job")),
    undefined,
  );
  const outcomes = Promise.allSettled([slow, queued]);

  await scope.close("stopped");

  expect(events).toEqual(["work", "cleanup"]);
  expect((await outcomes).map(({ reason }) => reason)).toEqual(["stopped", "stopped"]);
});

test("loading the kernels writes nothing in the pool", () => {
  const memory = new WebAssembly.Memory({ initial: 16, maximum: 16, shared: true });
  const { address, size } = poolExtent(MiB);
  const pool = new Uint8Array(memory.buffer, address, size).fill(1);
  new Machine(kernelModule(), memory);
  expect(pool.every((byte) => byte === 1)).toBe(true);
});
