import { execFileSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { abortAtCall, exhaustPool, failCall, shortCall } from "../support/faults/faults.ts";
import { interceptFileCalls } from "../support/faults/file-calls.ts";
import { SCENARIOS } from "../support/faults/scenarios.ts";
import { sweeperOf } from "../support/faults/sweep.ts";

// A sample: test/slow/fault-sweep/ has every fault at every place.

test("a spilling sort comes through a full disk and a full pool", async () => {
  const sweep = await sweeperOf(SCENARIOS["a sort, Parquet to Arrow"]);
  expect((await sweep(failCall("write", "ENOSPC"), { step: 17 })).rejected).toBeGreaterThan(0);
  expect((await sweep(exhaustPool, { isLasting: true, step: 17 })).struck).toBeGreaterThan(0);
});

test("a file is replaced exactly when its query resolves", async () => {
  const sweep = await sweeperOf(SCENARIOS["UTF-16 to a link"]);
  for (const fault of [abortAtCall, failCall("close", "EIO"), failCall("other", "EIO")]) {
    const { struck, rejected } = await sweep(fault);
    expect(rejected).toBeGreaterThan(0);
    expect(rejected).toBeLessThan(struck);
  }
  expect((await sweep(shortCall("read", () => 1))).struck).toBeGreaterThan(0);
});

test("neither closing the engine nor a report of progress fails a write that is being put in place", async () => {
  const folder = realpathSync(temporaryFolder());
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const phases = [];
  const files = interceptFileCalls(folder, ({ kind }) => {
    if (kind !== "rename") return;
    queueMicrotask(() => {
      vi.advanceTimersByTime(1000);
      void engine.core.close();
    });
  });
  onTestFinished(files.restore);
  const path = join(folder, "a.csv");
  await engine.from([{ a: 1 }]).write(path, { onProgress: ({ phase }) => phases.push(phase) });
  expect(phases).toEqual(["planning", "done"]);
  expect(readFileSync(path, "utf8")).toMatch(/^a\n1/);
  await expect(engine.from([{ a: 1 }]).toArray()).rejects.toMatchObject({ code: "CLOSED" });
});

test.skipIf(process.platform === "win32").each(["a.parquet", "a"])(
  "a pipe named %s is refused",
  async (name) => {
    const path = join(temporaryFolder(), name);
    execFileSync("mkfifo", [path]);
    const engine = await guardedEngine({ memoryLimit: "4MiB" });
    await expect(engine.read(path).toArray()).rejects.toThrow("it is not a regular file");
  },
);
