import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { referenceTo } from "../../../../functions/expression.ts";
import { bindCall } from "../../../../functions/registry.ts";
import { literalOf } from "../../../../functions/types/constants.ts";
import { KiB, MiB } from "../../../../memory/sizes.ts";
import { checkJoin, startJoin } from "../../../support/join-rig.ts";
import { BOTH_WAYS, drawn, INT32, INT64, SMALL, STRING, side } from "../../../support/join-sides.ts";

describe("memory", () => {
  test.each(["full", "semi", "mark"])("a %s join on workers spills and shrinks", async (how) => {
    const setting = {
      how,
      build: "left",
      left: drawn(5000, 4000, 1, 1e6),
      right: drawn(5000, 5000, 2, 1e6),
    };
    const harness = { ...SMALL, threads: 2 };
    expect(
      (await checkJoin({ ...setting, spare: 120 * KiB, shrinkEvery: 50, harness })).spillCount,
    ).toBeGreaterThan(0);
  });

  test.each([1, 3000, 9000, 12_000])(
    "a shrink at the yield after row %d gives back everything",
    async (at) => {
      // One row matches several batches' worth, and the unmatched build rows come last.
      const right = side([INT32, INT32], 12_000, (row) => [row < 4000 ? 0 : row, row]);
      const left = side([INT32, INT32], 900, (row) => [row % 800, row]);
      const held = [];
      const atBatch = async ({ reservation, jobs }, rows) => {
        if (rows < at || held.length > 0) return;
        // The join works ahead until its consumer holds it up.
        for (let seen = 0; seen < jobs.length; ) {
          seen = jobs.length;
          for (let turn = 0; turn < 20; turn++) await setTimeout(1);
        }
        await reservation().shrink();
        held.push(reservation().growthBytes);
      };
      const { spillCount } = await checkJoin({
        how: "full",
        left,
        right,
        atBatch,
        harness: { ...SMALL, limit: 640 * KiB },
      });
      expect([held, spillCount > 0]).toEqual([[0], true]);
    },
  );

  test.each([Infinity, 1000])(
    "the other side builds if the chosen one outgrows memory (%d)",
    async (left) => {
      const setting = {
        how: "full",
        left: drawn(100, 900, 1),
        right: drawn(12_000, 900, 2),
        spare: 200 * KiB,
      };
      const estimatedBytes = { left, right: left === Infinity ? left : 1 };
      const { spilledRows } = await checkJoin({ ...setting, estimatedBytes, harness: SMALL });
      expect(spilledRows).toBeLessThan(6000);
    },
  );

  test("a small build side that finds the pool full does not make the other spill", async () => {
    const [left, right] = [5000, 25].map((count) => side([INT32], count, (row) => [row % 30]));
    const { spilledRows } = await checkJoin({ how: "left", left, right, spare: 0, harness: SMALL });
    expect(spilledRows).toBe(0);
  });

  test("probe rows that cannot match are not spilled", async () => {
    const [left, right] = [
      side([INT32], 40_000, (row) => [row]),
      side([INT32, STRING], 4000, (row) => [row, "x".repeat(80)]),
    ];
    const { spilledRows } = await checkJoin({ how: "inner", left, right, spare: 200 * KiB, harness: SMALL });
    expect(spilledRows).toBeGreaterThan(4000);
    expect(spilledRows).toBeLessThan(20_000);
  });

  test.each(BOTH_WAYS.slice(-6))("a hot key takes a $how join few jobs, $build building", async (way) => {
    const [left, right] = [0, 1].map(() => side([INT64], 12_000, (row) => [row === 0 ? -(2 ** 50) : 7]));
    for (const spare of [Infinity, 100 * KiB]) {
      const { steps } = await checkJoin({ ...way, left, right, spare, harness: { batchBytes: 32 * KiB } });
      expect(steps()).toBeLessThan(spare === Infinity ? 60 : 400);
    }
  });

  test.each(BOTH_WAYS.slice(-6))("no keys take a $how join few jobs, $build building", async (way) => {
    const [left, right] = [0, 1].map(() => side([INT64], 40_000, (row) => [row]));
    for (const spare of [Infinity, 100 * KiB]) {
      const harness = { batchBytes: 32 * KiB };
      const { steps } = await checkJoin({ ...way, left, right, keys: 0, spare, harness });
      expect(steps()).toBeLessThan(spare === Infinity ? 200 : 1300);
    }
  });

  test("values of 1 MiB are spilled, joined, and seen by a condition", async () => {
    const wide = (row) => [row % 12, row % 3 ? "short" : String.fromCharCode(97 + (row % 26)).repeat(MiB)];
    const [left, right] = [side([INT32, STRING], 30, wide), side([INT32, STRING], 60, wide)];
    const upper = bindCall("upper", [referenceTo(left.schema[1])]);
    const condition = bindCall("lt", [upper, literalOf("H")]);
    const setting = {
      how: "left",
      left,
      right,
      condition,
      passes: ([, text]) => text < "h",
      harness: { limit: 24 * MiB },
    };
    expect((await checkJoin(setting)).spillCount).toBeGreaterThan(0);
  });

  test("a build side that comes a row at a time stays in memory", async () => {
    const right = { ...side([INT64], 17_000, (row) => [row % 9000]), batchRows: 1 };
    expect(
      (await checkJoin({ how: "right", left: drawn(500, 9000, 1), right, harness: SMALL })).spillCount,
    ).toBe(0);
  });
});

describe("a build side that is somewhat too large", () => {
  const sides = (how, build) => {
    const [many, few] = [drawn(2400, 2400, 1, 1e9), drawn(2000, 3000, 2, 1e9)];
    const [left, right] = build === "left" ? [few, many] : [many, few];
    return { how, build, left, right, spare: 90 * KiB, harness: SMALL };
  };
  const routes = (jobs) => jobs.filter((name) => name === "route").length;

  test.each(BOTH_WAYS)("spares many probe rows a spill: $how, $build building", async ({ how, build }) => {
    const { spilledRows, jobs } = await checkJoin(sides(how, build));
    expect(routes(jobs)).toBeGreaterThan(0);
    expect(spilledRows).toBeLessThan(2000 + 2400 * 0.6);
  });

  test("is not set aside for a side that is expected to be larger than the rows that overflowed", async () => {
    const setting = {
      how: "inner",
      left: drawn(100, 900, 1),
      right: drawn(12_000, 900, 2),
      spare: 200 * KiB,
    };
    const estimatedBytes = { left: 160 * KiB, right: 1 };
    expect(routes((await checkJoin({ ...setting, estimatedBytes, harness: SMALL })).jobs)).toBeGreaterThan(0);
  });

  test.each(["full", "anti", "mark"])(
    "loses no row of a %s join that is shrunk as it routes",
    async (how) => {
      const shrinksAt = (jobs) => jobs.at(-2) === "route" && routes(jobs) === 2;
      expect(routes((await checkJoin({ ...sides(how, "right"), shrinksAt })).jobs)).toBeGreaterThan(2);
    },
  );

  test("routes within the minimum when the pool fills up", async () => {
    const atBatch = ({ pool }) => {
      for (let size = 64 * KiB; size >= 64; size /= 2) while (pool.take(size));
    };
    const setting = { ...sides("full", "right"), atBatch };
    expect(routes((await checkJoin(setting)).jobs)).toBeGreaterThan(2);
  });

  test("gives back the memory and the files at an early end", async () => {
    const join = await startJoin(sides("full", "right"));
    join.rowsOf((await join.batches.next()).value);
    expect(routes(join.jobs)).toBeGreaterThan(0);
    await join.batches.return();
    await join.expectNothingHeld();
  });
});

test("has room in its minimum for rows that are wider than a piece of a small batch", async () => {
  const rows = side([INT64, INT32, STRING], 40, (row) => [row, row, "x".repeat(900)]);
  const harness = { ...SMALL, batchBytes: 8 * KiB };
  const { spillCount } = await checkJoin({ how: "inner", left: rows, right: rows, spare: 0, harness });
  expect(spillCount).toBeGreaterThan(0);
});

test.each(BOTH_WAYS.filter(({ how }) => how === "full" || how === "mark"))(
  "a $how join that is shrunk at every other job still ends, $build building",
  async ({ how, build }) => {
    const [left, right] = [drawn(900, 300, 5), drawn(400, 300, 6)];
    const shrinksAt = ({ length }) => {
      if (length > 6000) throw new Error("Its evictions leave it no step between them.");
      return length % 2 === 0;
    };
    const setting = { how, build, left, right, spare: 30 * KiB, shrinksAt, harness: SMALL };
    expect((await checkJoin(setting)).spillCount).toBeGreaterThan(0);
  },
);

test.each([0, 2])(
  "a table is not loaded again while it is still being spilled, on %i threads",
  async (threads) => {
    const [left, right] = [30_000, 9000].map((count) => side([INT64], count, (row) => [row % 9000]));
    const atBatch = ({ reservation }, rows) =>
      void (rows < 20_000 && rows % 7 === 1 && reservation()?.shrink());
    const { spillCount } = await checkJoin({
      how: "inner",
      left,
      right,
      atBatch,
      harness: { ...SMALL, threads },
    });
    expect(spillCount).toBeGreaterThan(0);
  },
);
