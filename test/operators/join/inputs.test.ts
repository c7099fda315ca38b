import { describe, expect, test, vi } from "vitest";
import { KiB } from "../../../memory/sizes.ts";
import { checkJoin, referenceJoin, startJoin } from "../../support/join-rig.ts";
import { drawn, SMALL } from "../../support/join-sides.ts";

describe("inputs", () => {
  test("output is not held back for a source that stalls, and nor is an early end", async () => {
    const { promise, resolve } = stall();
    const left = { ...drawn(20, 5, 1), batchRows: 10, before: (row) => row > 0 && promise };
    const right = drawn(20, 5, 2);
    const join = await startJoin({ how: "inner", left, right, harness: { ...SMALL, threads: 2 } });
    const expected = referenceJoin({ how: "inner", left: { rows: left.rows.slice(0, 10) }, right });
    expect(join.rowsOf((await join.batches.next()).value)).toHaveLength(expected.length);
    await join.batches.return();
    resolve();
    await join.expectNothingHeld();
    await vi.waitFor(() => expect(join.logs[0].hasEnded).toBe(true));
  });

  test("an early end gives back the memory and the files", async () => {
    const setting = {
      how: "full",
      left: drawn(9000, 5000, 1),
      right: drawn(9000, 5000, 2),
      spare: 100 * KiB,
    };
    const join = await startJoin({ ...setting, harness: SMALL });
    join.rowsOf((await join.batches.next()).value);
    expect(join.spillSpace.openFiles).toBeGreaterThan(0);
    await join.batches.return();
    await join.expectNothingHeld();
  });

  test("an input's error comes through unchanged", async () => {
    const error = new Error("The cursor broke.");
    const left = { ...drawn(2000, 50, 1), before: (row) => row > 0 && Promise.reject(error) };
    await expect(checkJoin({ how: "inner", left, right: drawn(50, 50, 2), harness: SMALL })).rejects.toBe(
      error,
    );
  });
});

function stall() {
  let resolve = () => {};
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
