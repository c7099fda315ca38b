import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WorkerThread } from "../../../runtime/workers.ts";
import { abortAtCall, abortAtJob, failJob } from "../../support/faults/faults.ts";
import { SCENARIOS } from "../../support/faults/scenarios.ts";
import { sweeperOf } from "../../support/faults/sweep.ts";

describe.each(Object.entries(SCENARIOS))("%s", (_, scenario) => {
  test("an abort comes during each file call", async () => {
    const sweep = await sweeperOf(scenario);
    expect((await sweep(abortAtCall)).rejected).toBeGreaterThan(0);
  });

  test.each([0, 2])("an abort comes at each job, and each job fails, with %i workers", async (threads) => {
    const sweep = await sweeperOf(scenario, threads);
    const request = vi.spyOn(WorkerThread.prototype, "request");
    onTestFinished(() => request.mockRestore());
    const { rejected } = await sweep(abortAtJob);
    expect(rejected).toBeGreaterThan(0);
    expect(request.mock.calls.length > rejected).toBe(threads > 0);
    request.mockRestore();
    expect((await sweep(failJob)).rejected).toBeGreaterThan(0);
  });
});
