import { describe, expect, test } from "vitest";
import { checkJoin } from "../../support/join-rig.ts";
import { drawn, INT32, INT64, SMALL, STRING, side } from "../../support/join-sides.ts";
import { SAMPLES } from "../../support/sample-columns.ts";
import { randomIntegers } from "../../support/tables.ts";

describe("keys", () => {
  test.each(SAMPLES)("may be $name", async ({ type, stored }) => {
    const [left, right] = [7, 5].map((count) => side([type, INT32], count, (row) => [stored[row % 3], row]));
    await checkJoin({ how: "full", left, right, harness: SMALL });
  });

  test.each([32, 64])("of float%d join NaN with NaN and -0 with 0, and come out unchanged", async (bits) => {
    const values = [0, -0, NaN, 1.5, null, -Infinity];
    const [left, right] = [6, 4].map((count) =>
      side([{ kind: "float", bits }], count, (row) => [values[row]]),
    );
    await checkJoin({ how: "full", left, right, harness: SMALL });
  });

  test("may be nested, with floats inside", async () => {
    const list = (...items) => {
      const elements = items.map((item) =>
        Buffer.concat([Buffer.of(1), Buffer.from(Float64Array.of(item).buffer)]),
      );
      return Buffer.concat([Buffer.from(Uint32Array.of(items.length).buffer), ...elements]);
    };
    const otherNaN = list(NaN).fill(0xff, 5);
    const [left, right] = [
      [list(1, -0), list(NaN), list(2), list()],
      [list(1, 0), otherNaN, list(3), list()],
    ].map((lists) => side([{ kind: "list", item: { kind: "float", bits: 64 } }], 4, (row) => [lists[row]]));
    const expected = [0, 1, 3].map((row) => [...left.rows[row], ...right.rows[row]]);
    await checkJoin({ how: "inner", left, right, expected, harness: SMALL });
  });

  test.each([
    [INT32, STRING, SAMPLES[9].type],
    [SAMPLES[1].type, SAMPLES[2].type, SAMPLES[1].type],
  ])("may be several, in memory and spilled (%#)", async (...types) => {
    const next = randomIntegers(5);
    const value = (type) => (next(30) === 0 ? null : type === STRING ? `k${next(12)}` : next(12));
    const [left, right] = [600, 600].map((count) =>
      side([...types, INT32], count, (row) => [...types.map(value), row]),
    );
    await checkJoin({ how: "full", keys: 3, left, right, harness: SMALL });
    expect(
      (await checkJoin({ how: "full", keys: 3, left, right, spare: 0, harness: SMALL })).spillCount,
    ).toBeGreaterThan(0);
  });

  test("with equal hashes are told apart", async () => {
    // Among so many, a few share their 32 bits of hash.
    const next = randomIntegers(6);
    const [left, right] = [0, 1].map((odd) =>
      side([INT64], 100_000, () => [next(2 ** 30) * 2 ** 22 + 2 * next(2 ** 20) + odd]),
    );
    await checkJoin({ how: "inner", left, right, expected: [] });
  });

  test.each(["auto", "none"])("may be none, and so may the columns (%s)", async (compression) => {
    const harness = { ...SMALL, spill: { compression } };
    await checkJoin({
      how: "left",
      keys: 0,
      left: drawn(30, 9, 1),
      right: drawn(200, 9, 2),
      spare: 0,
      harness,
    });
    const [left, right] = [90, 70].map((count) => side([], count, () => []));
    const { spillCount } = await checkJoin({
      how: "inner",
      keys: 0,
      left,
      right,
      spare: 0,
      shrinkEvery: 5,
      harness,
    });
    expect(spillCount).toBeGreaterThan(0);
  });
});
