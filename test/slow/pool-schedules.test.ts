import { expect, onTestFinished, test, vi } from "vitest";
import { OUTCOMES, runSchedule } from "../support/pool-schedules.ts";

test("no seeded schedule ends in a deadlock, an overlap or a leak", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const seen = new Set();
  for (let seed = 1000; seed < 1300; seed++)
    for (const outcome of await runSchedule(seed, vi)) seen.add(outcome);
  expect(seen).toEqual(new Set(OUTCOMES));
});
