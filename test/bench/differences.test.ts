import { describe, expect, it } from "vitest";
import {
  differenceInGroups,
  differenceInOrder,
  differenceWithTies,
  type Rows,
  type Values,
} from "../../bench/compare/differences.ts";

const APPLE = [1, "apple", 0.3];
const PEAR = [2, "pear", null];

async function* rows(...values: Values[]): Rows {
  yield* values;
}

describe("results in order", () => {
  it("match across the engines' spellings of an integer, and rounding of a float", async () => {
    const respelt = ["1", "apple", 0.1 + 0.2];
    expect(await differenceInOrder(rows(APPLE, PEAR), rows(respelt, PEAR))).toBeUndefined();
  });

  it.each([
    ["swapped rows", [PEAR, APPLE], "row 1 is"],
    ["a missing row", [APPLE], "missing after the first 1"],
    ["an extra row", [APPLE, PEAR, PEAR], "one too many"],
    ["a float that is off", [[1, "apple", 0.3000001], PEAR], "row 1 is"],
    ["text in place of null", [APPLE, [2, "pear", "null"]], "row 2 is"],
    ["a missing column", [APPLE, [2, "pear", undefined]], "row 2 is"],
  ])("differ by %s", async (_name, actual, message) => {
    expect(await differenceInOrder(rows(...actual), rows(APPLE, PEAR))).toContain(message);
  });

  it("allow large integers no tolerance", async () => {
    expect(await differenceInOrder(rows([2 ** 50]), rows([2 ** 50 + 1]))).toBeDefined();
  });
});

describe("groups", () => {
  it("match in any order", async () => {
    expect(await differenceInGroups(rows(PEAR, APPLE), rows(APPLE, PEAR), 2)).toBeUndefined();
  });

  it.each([
    ["a repeated group", [APPLE, APPLE, PEAR], "is repeated"],
    ["a missing group", [PEAR], "1 groups are missing"],
    ["a wrong aggregate", [APPLE, [2, "pear", 0]], "not [2,"],
  ])("differ by %s", async (_name, actual, message) => {
    expect(await differenceInGroups(rows(...actual), rows(APPLE, PEAR), 2)).toContain(message);
  });
});

describe("results with ties under a limit", () => {
  // They are ordered by the letter alone.
  const rowsOf = (text: string): Values[] => text.split(" ").map((row) => [...row]);
  const [rising, falling] = ["a1 b1 b2 c1 c2 c2 c3 d1", "a1 b2 b1 c3 c2 c2 c1 d1"].map(rowsOf);

  it.each(["a1 b1 b2 c1 c2", "a1 b2 b1 c3 c1", "a1 b1 b2 c2 c2"])("may be %s", (text) => {
    expect(differenceWithTies(rowsOf(text), rising, falling, 5)).toBeUndefined();
  });

  it.each([
    ["b1 a1 b2 c1 c2", "row 1 is"],
    ["a1 b1 c1 c2 c3", "row 3 is"],
    ["a1 b1 b2 c1 c1", "row 5 is"],
    ["a1 b1 b2 c1 c4", "row 5 is"],
    ["a1 b1 b2 c1 d1", "row 5 is"],
    ["a1 b1 b2 c1", "4 rows, not 5"],
    ["a1 b1 b2 c1 c2 c2", "6 rows, not 5"],
  ])("may not be %s", (text, difference) => {
    expect(differenceWithTies(rowsOf(text), rising, falling, 5)).toContain(difference);
  });
});
