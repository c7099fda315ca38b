import { describe, expect, it } from "vitest";
import { differenceWithTies, type Values } from "../../bench/verify.ts";

const APPLE = [1, "apple", 0.3];
const PEAR = [2, "pear", null];
const differenceInOrder = (actual: Values[], expected: Values[]) =>
  differenceWithTies(actual, expected, expected, Infinity);

describe("results in order", () => {
  it("match across the engines' spellings of an integer, and rounding of a float", () => {
    expect(differenceInOrder([APPLE, PEAR], [["1", "apple", 0.1 + 0.2], PEAR])).toBeUndefined();
  });

  it.each([
    ["swapped rows", [PEAR, APPLE], "row 1 is"],
    ["a missing row", [APPLE], "1 rows, not 2"],
    ["an extra row", [APPLE, PEAR, PEAR], "3 rows, not 2"],
    ["a float that is off", [[1, "apple", 0.3000001], PEAR], "row 1 is"],
    ["text in place of null", [APPLE, [2, "pear", "null"]], "row 2 is"],
    ["a missing column", [APPLE, [2, "pear", undefined]], "row 2 is"],
  ])("differ by %s", (_name, actual, message) => {
    expect(differenceInOrder(actual, [APPLE, PEAR])).toContain(message);
  });

  it("allow large integers no tolerance", () => {
    expect(differenceInOrder([[2 ** 50]], [[2 ** 50 + 1]])).toBeDefined();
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
