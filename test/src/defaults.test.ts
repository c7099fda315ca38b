import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import os from "node:os";
import { afterEach, expect, test, vi } from "vitest";
import { MiB } from "../../memory/sizes.ts";
import { engineSettings } from "../../src/options/engine-options.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  syncBuiltinESMExports();
});

/** The limit in MiB and the threads, on a host of 64 cores and 8 GiB. */
function settingsIn({ size = 0, cgroup = {} }, options = {}) {
  const { readFileSync } = fs;
  vi.spyOn(process, "constrainedMemory").mockReturnValue(size * MiB);
  vi.spyOn(os, "totalmem").mockReturnValue(8192 * MiB);
  vi.spyOn(os, "availableParallelism").mockReturnValue(64);
  vi.spyOn(fs, "readFileSync").mockImplementation((path, encoding) => {
    const [, file] = String(path).split("/sys/fs/cgroup/");
    return cgroup[file] ?? readFileSync(file ? "/no such file" : path, encoding);
  });
  syncBuiltinESMExports();
  const { memoryLimit, threads } = engineSettings(options);
  return [memoryLimit / MiB, threads];
}

test.each([
  [96, {}, 8, 0],
  [128, {}, 16, 0],
  [192, {}, 48, 0],
  [256, {}, 64, 2],
  [512, {}, 128, 10],
  [1024, {}, 256, 26],
  [0, {}, 2048, 64],
  [2 ** 44, {}, 2048, 64],
  [128, { memoryLimit: "24MiB" }, 24, 0],
  [512, { memoryLimit: "320MiB" }, 320, 2],
  [512, { memoryLimit: "16MiB" }, 16, 2],
  [128, { threads: 1 }, 8, 1],
  [256, { threads: 6 }, 26, 6],
])("in a container of %i MiB, %o gives %i MiB and %i threads", (size, options, ...expected) => {
  expect(settingsIn({ size }, options)).toEqual(expected);
});

test("Lambda's size is that of a container", () => {
  vi.stubEnv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128");
  expect(settingsIn({})).toEqual([16, 0]);
});

test.each([
  [{ "cpu.max": "150000 100000\n" }, 2],
  [{ "cpu.max": "max 100000\n" }, 64],
  [{ "cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n" }, 1],
  [{ "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n" }, 64],
])("the quota %j allows %i threads", (cgroup, threads) => {
  expect(settingsIn({ cgroup })).toEqual([2048, threads]);
});
