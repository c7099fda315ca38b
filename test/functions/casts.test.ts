import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseType } from "../../columns/type-names.ts";
import { tryCastTo } from "../../functions/casts/cast.ts";
import { foldConstants } from "../../functions/fold.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { col } from "../../src/index.ts";
import { EXACTLY, expectAsDuckDb, failure, valueComputer } from "../support/duckdb-expressions.ts";
import { guardedEngine } from "../support/engine.ts";

const SQL_TYPES = {
  bool: "boolean",
  int8: "tinyint",
  int32: "integer",
  int64: "bigint",
  float32: "float",
  float64: "double",
  "decimal(5,0)": "decimal(5,0)",
  "decimal(9,2)": "decimal(9,2)",
  "decimal(30,3)": "decimal(30,3)",
};
const cast = (name, type, sql = SQL_TYPES[type] ?? type) => [col(name).cast(type), `${name}::${sql}`];
const UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";

describe("as in DuckDB", () => {
  test("among numbers, bools and their text", () => {
    const input = `select x, x::double as f, x::float as single, x::int as whole, x > 0 as truth, x::decimal(30,3) as wide,
      abs(x)::ubigint as big, ' ' || x || chr(9) as text, (x * 100) || 'e-2' as exponent
      from (select case when i % 97 > 0 then (i * 0.625)::decimal(9,3) end as x from range(-200, 200) as r(i))`;
    const numbers = ["x", "f", "single", "whole", "truth", "wide", "big"];
    const types = Object.keys(SQL_TYPES);
    return expectAsDuckDb(input, [
      ...numbers.flatMap((name) => types.map((type) => cast(name, type))),
      ...["text", "exponent"].flatMap((name) => types.slice(1).map((type) => cast(name, type))),
      ...numbers.map((name) => cast(name, "string")),
    ]);
  });

  test("floats to decimals", () =>
    expectAsDuckDb("select (i - 2000) / 1000 as f from range(4000) as r(i)", [cast("f", "decimal(9,2)")]));

  test("odd spellings of numbers", () => {
    const texts = [
      "+5",
      ".5",
      "5.",
      "-2.5",
      "15e-1",
      "1E2",
      "1_000",
      "1_0.5_0",
      "007",
      "0.04",
      "0.5e-9",
      "99.995",
    ];
    const types = ["int32", "float64", "decimal(9,2)"];
    return expectAsDuckDb(
      `select unnest(${JSON.stringify(texts).replaceAll('"', "'")}) as s`,
      types.map((type) => cast("s", type)),
    );
  });

  test("among dates, times and their text", () => {
    const input = `select *, us::varchar as text, us::date as d, us::time as t, us::time::varchar as clock from (
      select make_timestamp(((hash(i) >> 9)::bigint - (1::bigint << 54)) // step * step) as us
      from (select i, (10 ** (i % 7))::bigint as step from range(2000) as r(i)))`;
    const coarser = (name, unit) => [
      col(name).cast(`timestamp(${unit})`).cast("timestamp"),
      `${name}::timestamp_${unit}::timestamp`,
    ];
    return expectAsDuckDb(input, [
      ...["us", "text"].flatMap((name) => [
        cast(name, "date"),
        cast(name, "time"),
        coarser(name, "s"),
        coarser(name, "ms"),
      ]),
      ...["us", "d", "t"].map((name) => cast(name, "string")),
      cast("d", "timestamp"),
      cast("text", "timestamp"),
      cast("clock", "time"),
    ]);
  });
});

test("every float comes back from its text", async () => {
  const compute = await valueComputer();
  const doubles = fc.sample(fc.double(), { numRuns: 3000, seed: 1 });
  const float32s = fc.sample(fc.float(), { numRuns: 3000, seed: 2 });
  expect(await compute(doubles, "string", (x) => x.cast("float64"))).toEqual(doubles);
  expect(await compute(float32s, "float32", (x) => x.cast("string").cast("float32"))).toEqual(float32s);
});

test("text of any length becomes the nearest float", async () => {
  const compute = await valueComputer();
  const texts = fc.sample(fc.stringMatching(/^-?\d{1,40}\.\d{0,40}(e-?\d{1,2})?$/, { size: "medium" }), {
    numRuns: 3000,
    seed: 3,
  });
  texts.push("9007199254740993", `9007199254740993.${"0".repeat(900)}1`, "2.4703282292062328e-324", "1e-400");
  expect(await compute(texts, "float64", (x) => x)).toEqual(texts.map(Number));
});

test.each([
  [0.1, "float64", "decimal(38,30)", "0.100000000000000000000000000000"],
  [0.1, "float32", "decimal(12,11)", "0.10000000000"],
  [-1e23, "float64", "decimal(38,0)", "-100000000000000000000000"],
  [2 ** 63, "float64", "decimal(38,0)", "9223372036854775808"],
  [2 ** 63, "float64", "uint64", 2n ** 63n],
  [2n ** 60n + 2n ** 36n + 1n, "int64", "float32", 2 ** 60 + 2 ** 37],
  ["16777217.0000000001", "string", "float32", 16777218],
  ["18446744073709551615", "string", "uint64", 2n ** 64n - 1n],
  ["-9223372036854775808.4", "string", "int64", -(2n ** 63n)],
  ["0x1F", "string", "int8", 31],
  ["0b101", "string", "int8", 5],
  ["-Inf", "string", "float32", Number.NEGATIVE_INFINITY],
  ["Y", "string", "bool", true],
  [" false", "string", "bool", false],
  ["2020-01-01 23:00:00-05", "timestamp", "string", "2020-01-02 04:00:00"],
  ["2020-01-01 23:00:00-05", "date", "string", "2020-01-01"],
  ["4 SEPTEMBER 2026", "date", "string", "2026-09-04"],
  ["-0043-03-15", "date", "string", "0044-03-15 (BC)"],
  ["123456-03-15T01:02:03.5Z", "timestamp(ms)", "string", "123456-03-15 01:02:03.5"],
  ["-100:30:00.25", "duration(ms)", "string", "-100:30:00.25"],
  [`{${UUID.replaceAll("-", "").toUpperCase()}}`, "uuid", "string", UUID],
  ["né", "binary", "string", "né"],
  ["0123456789abcdef", "binary", "uuid", "30313233-3435-3637-3839-616263646566"],
])("%s, as %s and then %s, is %s", async (value, from, to, expected) => {
  const compute = await valueComputer();
  expect(await compute([null, value], from, (x) => x.cast(to))).toEqual([null, expected]);
});

test.each([
  ["12abc", "string", "int32", "INVALID_INPUT", '"12abc"'],
  ["", "string", "float64", "INVALID_INPUT", "float64)"],
  ["1__0", "string", "decimal(3,0)", "INVALID_INPUT", "1__0"],
  ["2023-02-29", "string", "date", "INVALID_INPUT", "2023-02-29"],
  ["1:00:075", "string", "duration(s)", "INVALID_INPUT", "1:00:075"],
  ["1:00:09e1", "string", "duration(s)", "INVALID_INPUT", "1:00:09e1"],
  ["1:00:00.9e2", "string", "duration(s)", "INVALID_INPUT", "1:00:00.9e2"],
  ["maybe", "string", "bool", "INVALID_INPUT", "maybe"],
  [UUID.slice(1), "string", "uuid", "INVALID_INPUT", UUID.slice(1)],
  [UUID, "binary", "uuid", "INVALID_INPUT", "uuid"],
  [Uint8Array.of(0xc3), "binary", "string", "INVALID_INPUT", "0xc3"],
  ["127.5", "string", "int8", "OVERFLOW", "127.5"],
  ["9223372036854775808", "string", "int64", "OVERFLOW", "int64"],
  ["99.95", "string", "decimal(3,1)", "OVERFLOW", "99.95"],
  ["1e400", "string", "float64", "OVERFLOW", "1e400"],
  ["2300-01-01", "string", "timestamp(ns)", "OVERFLOW", "2300-01-01"],
  [1e39, "float64", "float32", "OVERFLOW", "1e+39"],
  [2 ** 63, "float64", "int64", "OVERFLOW", "cast(x, int64)"],
  [-1, "float64", "uint64", "OVERFLOW", "-1"],
  [Number.NaN, "float64", "int32", "OVERFLOW", "NaN"],
  [Number.POSITIVE_INFINITY, "float64", "decimal(9,2)", "OVERFLOW", "Infinity"],
  [300n, "int64", "uint8", "OVERFLOW", "cast(x, uint8)"],
  [1, "float64", "date", "INVALID_QUERY", "addInterval"],
  ["2020-01-01", "date", "time", "INVALID_QUERY", "cannot make time"],
  ["[1", "string", "list<int32>", "INVALID_INPUT", "list<int32>"],
  [1, "int32", "list<int32>", "INVALID_QUERY", "list<int32>"],
])("%s, as %s and then %s, is %s", async (value, from, to, code, text) => {
  const compute = await valueComputer();
  await expect(compute([value], from, (x) => x.cast(to))).rejects.toMatchObject(failure(code, text));
});

test("nested values become JSON, however long", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 1 });
  const valueAt = (row) => ({
    tags: ['a"', null, "x".repeat(row === 500 ? 300_000 : row)],
    share: row + 0.5,
  });
  const rows = Array.from({ length: 1000 }, (_, row) => ({ x: row % 7 === 0 ? null : valueAt(row) }));
  const found = await engine
    .from(rows)
    .select({ x: col("x").cast("string") })
    .toArray(EXACTLY);
  expect(found).toEqual(rows.map(({ x }) => ({ x: x && JSON.stringify(x) })));
  engine.expectEmpty();
});

test.each([
  ["12", "int8", 12n],
  ["x", "int8", null],
  [300, "int8", null],
  [1e300, "decimal(9,2)", null],
  ["1e400", "float64", null],
  ["x", "uuid", null],
])("an attempt to cast %s to %s gives %s", (literal, type, value) => {
  expect(foldConstants(tryCastTo(literalOf(literal), parseType(type)))).toMatchObject({
    kind: "constant",
    value,
  });
});
