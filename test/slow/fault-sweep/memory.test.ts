import { describe, expect, test } from "vitest";
import {
  amidShrinks,
  exhaustPool,
  failCall,
  refuseBlock,
  refuseGrowth,
} from "../../support/faults/faults.ts";
import { SCENARIOS } from "../../support/faults/scenarios.ts";
import { sweeperOf } from "../../support/faults/sweep.ts";

const LASTING = { isLasting: true };

describe.each(Object.entries(SCENARIOS))("%s", (_, scenario) => {
  test("growth is refused: each time, and from each time on", async () => {
    const sweep = await sweeperOf(scenario);
    expect((await sweep(refuseGrowth)).struck === 0).toBe(scenario.asksForNoGrowth ?? false);
    const { struck, rejected } = await sweep(exhaustPool, LASTING);
    expect(struck === 0).toBe(scenario.asksForNoGrowth ?? false);
    expect(rejected > 0).toBe(scenario.outgrowsMinimum ?? false);
  });

  test("each block that an operator cannot do without is refused", async () => {
    const sweep = await sweeperOf(scenario);
    for (const options of [{}, LASTING]) {
      const { struck, rejected } = await sweep(refuseBlock, options);
      if (scenario.asksForNoBlock) expect(struck).toBe(0);
      else expect(rejected).toBeGreaterThan(0);
    }
  });
});

test.each(Object.entries(SCENARIOS).filter(([, { spills }]) => spills))(
  "%s: writes fail while the operators are made to shrink",
  async (_, scenario) => {
    const sweep = await sweeperOf(scenario);
    expect((await sweep(amidShrinks(failCall("write", "ENOSPC")), { step: 7 })).rejected).toBeGreaterThan(0);
  },
);
