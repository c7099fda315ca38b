import { expect, test } from "vitest";
import { KiB, MiB } from "../../memory/sizes.ts";
import { chooseSizing } from "../../src/execution/sizing.ts";

test("a plan with a reduced minimum has the smallest batches only if they are much of its minimum", () => {
  const crowded = { memoryLimit: 64 * MiB, threads: 2, estimatedBytes: Infinity, mostBytes: KiB };
  const batchBytesBeside = (fixedBytes) =>
    chooseSizing([{ minimumBytes: ({ batchBytes }) => fixedBytes + 4 * batchBytes }], crowded).batchBytes;
  expect(batchBytesBeside(0)).toBeLessThanOrEqual(10 * KiB);
  expect(batchBytesBeside(MiB)).toBeGreaterThan(48 * KiB);
});
