import { describe, expect, test } from "vitest";
import { KiB } from "../../../memory/sizes.ts";
import { joinOperator } from "../../../operators/join/join.ts";
import { checkJoin, referenceJoin } from "../../support/join-rig.ts";
import { BOTH_WAYS, drawn, INT32, INT64, idsAscend, SMALL, side } from "../../support/join-sides.ts";

describe.each(BOTH_WAYS)("$how join, $build building", ({ how, build }) => {
  const sides = (stride, fewer = 1) => ({
    how,
    build,
    left: drawn(1800 / fewer, 1500 / fewer, 1, stride),
    right: drawn(1500 / fewer, 1800 / fewer, 2, stride),
  });

  test.each([1, 7, 1e9])("joins keys %d apart in memory", async (stride) => {
    expect((await checkJoin({ ...sides(stride, 3), harness: SMALL })).spillCount).toBe(0);
  });

  test.each([0, 40 * KiB])("spills with %d bytes beyond the minimum", async (spare) => {
    expect(
      (await checkJoin({ ...sides(1e9, spare ? 2 : 12), spare, harness: SMALL })).spillCount,
    ).toBeGreaterThan(0);
  });

  test("keeps its marks and its place when shrunk again and again, with a condition", async () => {
    const [left, right] = [drawn(600, 200, 3), drawn(550, 260, 4)];
    const setting = { how, build, left, right, ...idsAscend(left, right), shrinkEvery: 4, harness: SMALL };
    expect((await checkJoin(setting)).spillCount).toBeGreaterThan(0);
  });

  test("joins a key that outgrows memory on both sides in chunks", async () => {
    const hot = (first) => side([INT64, INT32], 180, (row) => [row % 10 ? 7 : first + row, first + row]);
    const [left, right] = [hot(1155), hot(1000)];
    const setting = { how, build, left, right, ...idsAscend(left, right), spare: 0, harness: SMALL };
    expect((await checkJoin(setting)).spillCount).toBeGreaterThan(0);
  });

  test("copes with an empty side, and reads the other only if it must", async () => {
    const { logs } = await checkJoin({ ...sides(1, 6), [build]: drawn(0), harness: SMALL });
    const mustRead = { left: ["right", "full"], right: ["left", "full", "anti", "mark"] }[build].includes(
      how,
    );
    expect(logs[0].batches + logs[1].batches > 0).toBe(mustRead);
  });
});

describe.each(["left", "right"])("mark join, %s building", (build) => {
  const [left, right] = [drawn(900, 300, 1), drawn(700, 400, 2)];
  const setting = { how: "mark", build, left, right, harness: SMALL };

  test.each([Infinity, 0])("gives the mark alone, with %d bytes beyond the minimum", async (spare) => {
    const expected = referenceJoin(setting).map((row) => row.slice(-1));
    const { spillCount } = await checkJoin({
      ...setting,
      spare,
      output: [{ side: "left", column: 3 }],
      expected,
    });
    expect(spillCount > 0).toBe(spare === 0);
  });

  test("needs no keys", async () => {
    const few = { ...setting, keys: 0, left: drawn(300, 9, 1), right: drawn(200, 9, 2) };
    await checkJoin(few);
    const { spillCount } = await checkJoin({ ...few, ...idsAscend(few.left, few.right), spare: 0 });
    expect(spillCount).toBeGreaterThan(0);
  });
});

test("a mark is a bool with the name that it is given", () => {
  const { schema } = joinOperator({
    left: drawn(0),
    right: drawn(0),
    how: "mark",
    leftKeys: [0],
    rightKeys: [0],
    estimatedBytes: { left: 1, right: 1 },
    output: [{ side: "left", column: 3 }],
    markName: "found",
  });
  expect(schema).toEqual([{ name: "found", type: { kind: "bool" } }]);
});
