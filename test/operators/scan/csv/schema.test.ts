import { describe, expect, test } from "vitest";
import { failure, piecesOf, setUp, valuesOf } from "../../../support/csv.ts";

describe("a given schema", () => {
  test.each([
    ["int8", "-128", -128, "128"],
    ["uint32", "007.0", 7, "-1"],
    ["int64", "+5", 5, "2.6"],
    ["float32", "7.038531e-26", 7.038530691851209e-26, "16777217"],
    ["float64", "0.10000000000000001", 0.1, "9007199254740993"],
    ["decimal(5,2)", "-1.5", "-1.50", "1.234"],
    ["decimal(20,2)", "1e17", "100000000000000000.00", "1e18"],
    ["bool", "1", true, "2"],
    ["time(ms)", "1:02:03.5 PM", "13:02:03.500", "25:00"],
    ["timestamp", "10000-01-01", new Date("+010000-01-01"), "999999-01-01"],
    ["timestamp(s)", "1969-12-31 23:59:59", new Date(-1000), "1970-01-01 00:00:00.5"],
    ["uuid", "00112233-4455-6677-8899-AABBCCDDEEFF", "00112233-4455-6677-8899-aabbccddeeff", "0011"],
  ])("reads %s exactly or not at all", async (type, good, value, bad) => {
    const { csv } = await setUp();
    const options = { schema: { v: type } };
    expect(await valuesOf(csv(`v\n${good}\n\n`, options))).toEqual([[value], [null]]);
    await expect(csv(`v\n${good}\n${bad}\n`, options).analyze()).rejects.toMatchObject(
      failure("INVALID_INPUT", /\.csv, line 3: .* in column "v" does not fit/),
    );
  });

  test("takes late thousands beside decimal commas, and is named only where it would do", async () => {
    const { csv, from } = await setUp();
    const late = (early, value) => `v;w\n${`${early};${"x".repeat(99)}\n`.repeat(11_000)}${value};y\n`;
    const rows = await csv(late("1,5", "1.234,5"), { schema: { v: "decimal(9,1)" } }).toArray();
    expect([rows[0].v, rows.at(-1).v]).toEqual(["1.5", "1234.5"]);
    await expect(from(piecesOf(late("1", "2,5"), 5000), { format: "csv" }).analyze()).rejects.toMatchObject(
      failure("INVALID_INPUT", /"v": "string"/),
    );
  });

  test("reads a plus before a decimal comma, and no integer that may be a thousand", async () => {
    const { csv } = await setUp();
    expect(await valuesOf(csv("v;w\n+12,50;x\n-03,2;y\n", { schema: { v: "decimal(9,2)" } }))).toEqual([
      ["12.50", "x"],
      ["-3.20", "y"],
    ]);
    await expect(csv("v;w\n1.000;x\n", { schema: { v: "int64" } }).analyze()).rejects.toMatchObject(
      failure("INVALID_INPUT", /"1.000" in column "v" does not fit/),
    );
  });

  test("reads bytes as they are written", async () => {
    const { csv } = await setUp();
    expect(await valuesOf(csv("v\na\\x00\\xFFb\n\\x4\n", { schema: { v: "binary" } }))).toEqual([
      [Uint8Array.of(97, 0, 255, 98)],
      [Uint8Array.of(92, 120, 52)],
    ]);
  });

  test("names the nearest column, and the option for ambiguous dates", async () => {
    const { csv } = await setUp();
    await expect(csv("zip\n1\n", { schema: { zap: "string" } }).schema()).rejects.toMatchObject(
      failure("INVALID_QUERY", /Did you mean "zip"/),
    );
    await expect(csv("d\n03/04/2026\n", { schema: { d: "date" } }).analyze()).rejects.toMatchObject(
      failure("INVALID_INPUT", /dateFormat/),
    );
  });

  test.each([
    { delimiter: ";;" },
    { header: 1 },
    { columns: ["a", "a"] },
    { nullValues: "NA" },
    { dateFormat: "DD/MM" },
    { encoding: "ebcdic" },
  ])("refuses %j", async (options) => {
    const { csv } = await setUp();
    expect(() => csv("a\n", options)).toThrow(Object.keys(options)[0]);
  });
});
