import { describe, expect, test } from "vitest";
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
    expect((await sweep(abortAtJob)).rejected).toBeGreaterThan(0);
    expect((await sweep(failJob)).rejected).toBeGreaterThan(0);
  });
});
