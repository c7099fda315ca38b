import { describe, expect, test } from "vitest";
import { failCall, shortCall } from "../../support/faults/faults.ts";
import { SCENARIOS } from "../../support/faults/scenarios.ts";
import { sweeperOf } from "../../support/faults/sweep.ts";

const LASTING = { isLasting: true };
const half = (wanted) => Math.ceil(wanted / 2);

describe.each(Object.entries(SCENARIOS))("%s", (_, scenario) => {
  test.each([
    ["open", "EMFILE", "ENOSPC"],
    ["read", "EIO", "EIO"],
    ["write", "EIO", "ENOSPC"],
    ["close", "EIO", "ENOSPC"],
    ["other", "EIO", "ENOSPC"],
  ])("%s calls fail: each with %s, and from each on with %s", async (kind, code, lastingCode) => {
    const sweep = await sweeperOf(scenario);
    expect((await sweep(failCall(kind, code))).rejected).toBeGreaterThan(0);
    expect((await sweep(failCall(kind, lastingCode), LASTING)).rejected).toBeGreaterThan(0);
  });

  test.each(scenario.output || scenario.spills ? ["read", "write"] : ["read"])(
    "each %s stops after a byte, and all stop halfway",
    async (kind) => {
      const sweep = await sweeperOf(scenario);
      expect((await sweep(shortCall(kind, () => 1))).struck).toBeGreaterThan(0);
      expect((await sweep(shortCall(kind, half), { ...LASTING, step: Infinity })).struck).toBe(1);
    },
  );
});
