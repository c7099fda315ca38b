import { expect, test } from "vitest";
import { parse } from "./support.ts";

const TOO_DEEP = { code: "INVALID_QUERY", message: expect.stringContaining("nested more than 1000 deep") };

/** The start, what opens a level, the innermost part, and what closes a level. */
const NESTINGS = [
  ["select ", "", "a", " + a"],
  ["select ", "", "a", "::b"],
  ["select ", "", "a", ".f()"],
  ["select ", "", "a", "[1]"],
  ["select ", "not ", "a", ""],
  ["select ", "f(", "a", ")"],
  ["select ", "(a + ", "a", ")"],
  ["select ", "(", "a", " + a)"],
  ["select ", "[", "a", "]"],
  ["select ", "case when a then ", "a", " end"],
  ["select ", "(select ", "a", ")"],
  ["", "from (", "select 1", ")"],
  ["", "with a as (", "select 1", ") select 1"],
  ["from ", "a join ", "a", " on b"],
  ["select 1 group by ", "grouping sets (", "a", ")"],
];

test.each(NESTINGS)("%s%s%s%s may be nested 1,000 deep and no more", async (start, open, inner, close) => {
  const nest = (depth) => parse(start + open.repeat(depth) + inner + close.repeat(depth));
  await expect(nest(1000)).resolves.toHaveProperty("query");
  await expect(nest(1001)).rejects.toMatchObject(TOO_DEEP);
  await expect(nest(100_000)).rejects.toMatchObject(TOO_DEEP);
});

test("the levels of a type count too", async () => {
  await expect(parse(`select a::b${"[]".repeat(1001)}`)).rejects.toMatchObject(TOO_DEEP);
  await expect(parse(`select a::${"struct(a ".repeat(100_000)}`)).rejects.toMatchObject(TOO_DEEP);
});

test("chains add up through brackets", async () => {
  const chain = " + a".repeat(600);
  await expect(parse(`select (a${chain})${chain}`)).rejects.toMatchObject(TOO_DEEP);
  await expect(parse(`select (a${chain}) * (a${chain})`)).resolves.toHaveProperty("query");
});

test.each(["select ", "from ", "", "select a in "])("brackets after '%s' are read once", async (start) => {
  const nest = (depth) => parse(`${start}${"(".repeat(depth)}select 1${")".repeat(depth)}`);
  await expect(nest(900)).resolves.toHaveProperty("query");
  await expect(nest(100_000)).rejects.toMatchObject(TOO_DEEP);
});

test.each([
  ["select a", " or a = 1", ""],
  ["select a in (1", ", -1", ")"],
  ["select case", " when a then b", " end"],
  ["values (1)", ", (1)", ""],
  ["table a", " union table a", ""],
  ["from a", " left join (from b) on c", ""],
  ["from a", ", f(1)", ""],
  ["from a(b", ", b", ")"],
  ["select 1", ";", ""],
])("%s%s… may be of any length, gives turns and stops at an abort", async (start, part, end) => {
  const text = start + part.repeat(10_000) + end;
  let turns = 0;
  await parse(text, { owesTurn: () => true, giveTurnIfOwed: async () => turns++ });
  expect(turns).toBeGreaterThan(1);
  const abort = new Error("aborted");
  await expect(
    parse(text, { owesTurn: () => true, giveTurnIfOwed: () => Promise.reject(abort) }),
  ).rejects.toBe(abort);
});

test("a text may have 16 MiB", async () => {
  const ofBytes = (bytes) => parse(`select '${"é".repeat(2 ** 22)}'`.padEnd(bytes - 2 ** 22));
  await expect(ofBytes(2 ** 24)).resolves.toHaveProperty("query");
  await expect(ofBytes(2 ** 24 + 1)).rejects.toThrow("longer than 16 MiB");
});

test("a number may not go on for ever", async () => {
  await expect(parse(`select 0x${"f".repeat(100_000)}`)).rejects.toThrow("more than 2000 digits");
});
