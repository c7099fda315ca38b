// Work that grew with the product of the two lengths would take each of these many minutes.
import { col, concat, Engine, lit } from "spillway";
import { expect, test } from "vitest";

const [s, p] = [col("s"), col("p")];
const HALF = "a".repeat(500_000);
const TEXT = `${"a".repeat(12_000_000)}b${HALF}a`;
const PART = `${HALF}b${HALF}`;
const BLANKS = PART.replaceAll("aa", "a_");
const around = (before, after) => concat(lit(before), p, lit(after));

test.each([
  ["contains", PART, s.contains(p), true],
  ["replace", PART, s.replace(p, "").length(), TEXT.length - PART.length],
  ["LIKE with a constant", "", s.like(`%${PART}%`), true],
  ["LIKE", PART, s.like(around("%", "%")), true],
  ["LIKE with blanks", BLANKS, s.like(around("%", "%")), true],
  ["ILIKE with blanks that fails", BLANKS.toUpperCase(), s.ilike(around("%", "__%")), false],
  ["LIKE with blanks at the end", "_".repeat(1_000_000), s.like(around("%", "")), true],
  ["trim", `${"é".repeat(500_000)}a`, s.trim(p).length(), 1],
])("%s ends, on a value and a pattern of megabytes", async (_, pattern, x, expected) => {
  const engine = new Engine({ memoryLimit: "256MiB", threads: 0 });

  expect(
    await engine
      .from([{ s: TEXT, p: pattern }])
      .select({ x })
      .toArray(),
  ).toEqual([{ x: expected }]);
  await engine.close();
});
