import { describe, expect, test } from "vitest";
import { coalesce, col, lit, when } from "../../src/index.ts";
import { guardedEngine } from "../support/engine.ts";

async function resultsOf(rows, expression, schema = {}) {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const results = await engine.from(rows, { schema }).select({ result: expression }).toArray();
  engine.expectEmpty();
  return results.map(({ result }) => result);
}

const pairsOf = (as, bs = as) => as.flatMap((a) => bs.map((b) => ({ a, b })));
const [a, b] = [col("a"), col("b")];

test("a null is a value that is not known", async () => {
  const rows = pairsOf([true, false, null]);
  const [T, F, N] = [true, false, null];
  expect(await resultsOf(rows, a.and(b))).toEqual([T, F, N, F, F, F, N, F, N]);
  expect(await resultsOf(rows, a.or(b))).toEqual([T, T, T, T, F, N, T, N, N]);
  expect(await resultsOf(rows, b.not())).toEqual([F, T, N, F, T, N, F, T, N]);
  expect(await resultsOf(rows, a.eq(b))).toEqual([T, F, N, F, T, N, N, N, N]);
  expect(await resultsOf(rows, a.isNull().or(b.isNotNull()))).toEqual([T, T, F, T, T, F, T, T, T]);
  expect(await resultsOf(rows, coalesce(a, b))).toEqual([T, T, T, F, F, F, T, F, N]);
  expect(await resultsOf(rows, when(a).then("a").when(b).then("b"))).toEqual([
    "a",
    "a",
    "a",
    "b",
    N,
    N,
    "b",
    N,
    N,
  ]);
  expect(await resultsOf(rows, when(b).then(1).otherwise(2.5))).toEqual([
    1, 2.5, 2.5, 1, 2.5, 2.5, 1, 2.5, 2.5,
  ]);
});

describe("comparisons go by value", () => {
  const ORDERS = { eq: [0], ne: [-1, 1], lt: [-1], le: [-1, 0], gt: [1], ge: [0, 1] };
  const big = 2n ** 53n;
  // Each value is given with its place among those of both columns.
  test.each(
    [
      [
        "float64",
        [
          [-Infinity, 0],
          [-0, 1],
          [0, 1],
          [Infinity, 2],
          [Number.NaN, 3],
        ],
      ],
      [
        "int64",
        [
          [-(2n ** 63n), 0],
          [-1n, 1],
          [2n ** 32n, 2],
          [2n ** 63n - 1n, 3],
        ],
      ],
      [
        "string",
        [
          ["", 0],
          ["a", 1],
          ["a\0", 2],
          [`${"x".repeat(40)}a`, 3],
          [`${"x".repeat(40)}b`, 4],
          ["\uffff", 5],
          ["😀", 6],
        ],
      ],
      [
        "bool",
        [
          [false, 0],
          [true, 1],
        ],
      ],
      [
        "int64",
        [
          [big, 1],
          [big + 1n, 2],
          [2n ** 63n - 1n, 3],
          [-1n, 0],
        ],
        "float64",
        [
          [2 ** 53, 1],
          [2 ** 63, 4],
          [-0.5, 0.5],
          [Number.NaN, 5],
        ],
      ],
      [
        "float64",
        [
          [2 ** 64, 3],
          [-1, 0],
          [2 ** 63, 1],
        ],
        "uint64",
        [
          [2n ** 64n - 1n, 2],
          [2n ** 63n, 1],
          [2n ** 63n + 1n, 1.5],
        ],
      ],
      [
        "uint64",
        [
          [0n, 1],
          [2n ** 64n - 1n, 2],
        ],
        "int8",
        [
          [-1, 0],
          [0, 1],
        ],
      ],
      [
        "decimal(38,0)",
        [
          ["9".repeat(38), 3],
          [`-${"9".repeat(38)}`, 0],
          ["1", 1],
        ],
        "decimal(38,30)",
        [
          ["1", 1],
          ["1.5", 2],
        ],
      ],
      [
        "decimal(5,2)",
        [
          ["0.10", 1],
          ["0.30", 2],
        ],
        "float64",
        [
          [0.1, 1],
          [0.1 + 0.2, 3],
        ],
      ],
      [
        "date",
        [
          ["2020-01-01", 1],
          ["9999-12-31", 3],
        ],
        "timestamp(ns)",
        [
          ["2020-01-01T00:00:00Z", 1],
          ["2020-01-01T00:00:00.000000001Z", 2],
        ],
      ],
    ].map(([aType, as, bType = aType, bs = as]) => [aType, bType, as, bs]),
  )("%s with %s", async (aType, bType, as, bs) => {
    const engine = await guardedEngine({ memoryLimit: "2MiB" });
    const pairs = pairsOf(as, bs);
    const source = engine.from(
      pairs.map(({ a, b }) => ({ a: a[0], b: b[0] })),
      { schema: { a: aType, b: bType } },
    );
    const each = (answer) => Object.fromEntries(Object.keys(ORDERS).map((name) => [name, answer(name)]));
    expect(await source.select(each((name) => a[name](b))).toArray()).toEqual(
      pairs.map(({ a, b }) => each((name) => ORDERS[name].includes(Math.sign(a[1] - b[1])))),
    );
  });

  test.each([
    ["int8", [1, 2, 3], a.gt(1.5), [false, true, true]],
    ["int8", [1, 127], a.lt(1000), [true, true]],
    ["int64", [big, big + 1n], a.eq(2 ** 53), [true, false]],
    ["int64", [1n], a.lt(Infinity).and(a.gt(1e-300)), [true]],
    ["float32", [0.5, Math.fround(0.1)], a.eq(0.1), [false, true]],
    ["float32", [2 ** 24], a.eq(2 ** 24 + 1), [false]],
    ["float64", [2 ** 53], a.eq(big + 1n), [false]],
    ["decimal(15,2)", ["0.04", "0.05", "0.07", "0.08"], a.between(0.05, "0.07"), [false, true, true, false]],
    ["date", ["1998-09-02", "1998-09-03"], a.le("1998-09-02"), [true, false]],
    ["date", ["1998-09-02", "1998-09-03"], a.lt(new Date("1998-09-02T12:00Z")), [true, false]],
    ["timestamp(s)", ["2020-01-01T00:00:00Z"], a.lt("2020-01-01 00:00:00.5"), [true]],
    ["binary", [Buffer.from("é")], a.eq("é"), [true]],
  ])("%s with a literal (%#)", async (type, values, expression, expected) => {
    expect(
      await resultsOf(
        values.map((a) => ({ a })),
        expression,
        { a: type },
      ),
    ).toEqual(expected);
  });

  test.each([
    ["int64", a.eq("02134")],
    ["string", a.gt(1)],
    ["date", a.lt("yesterday")],
    ["list<int64>", a.lt(1)],
    ["int64", a.isIn([1, "x"])],
    ["int64", when(a).then(1)],
    ["bool", when(a).then(1).otherwise("2")],
  ])("%s in the wrong company is refused (%#)", async (type, expression) => {
    await expect(resultsOf([], expression, { a: type })).rejects.toMatchObject({ code: "INVALID_QUERY" });
  });
});

test.each([
  ["int32", -(2n ** 31n), 2n ** 31n - 1n],
  ["uint32", 0n, 2n ** 32n - 1n],
  ["int64", -(2n ** 63n), 2n ** 63n - 1n],
])("a filter keeps the %s values within its bounds", async (type, least, greatest) => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const edges = [least, least + 1n, 5n, greatest / 2n + 1n, greatest];
  // Long runs that pass or fail whole, between stretches that are mixed.
  const values = Array.from({ length: 301 }, (_, row) =>
    row % 61 === 0 ? null : edges[row % 100 < 60 ? 2 : row % 5],
  );
  const source = engine.from(
    values.map((a, row) => ({ a, row })),
    { schema: { a: type } },
  );
  for (const [low, high] of edges.flatMap((low) => edges.map((high) => [low, high]))) {
    const kept = await source
      .filter(a.gt(low).and(a.le(high)))
      .select("row", { twice: col("row").mul(2) })
      .toArray();
    expect(kept).toEqual(
      values.flatMap((value, row) =>
        value !== null && value > low && value <= high ? { row, twice: 2 * row } : [],
      ),
    );
  }
  engine.expectEmpty();
});

test("isIn finds values in a list of any length", async () => {
  const numbers = Array.from({ length: 3000 }, (_, a) => ({ a: a - 10 }));
  const thirds = Array.from({ length: 50_000 }, (_, index) => 3 * (49_999 - index));
  const expected = numbers.map(({ a }) => a >= 0 && a % 3 === 0);
  for (const type of ["int32", "float64", "decimal(30,2)"])
    expect(await resultsOf(numbers, a.isIn(thirds), { a: type })).toEqual(expected);
  expect(
    await resultsOf(
      numbers.map(({ a }) => ({ a: `${a}` })),
      a.isIn(thirds.map(String)),
    ),
  ).toEqual(expected);

  const rows = [
    { a: 1n, b: 2n },
    { a: 2n, b: 2n },
    { a: null, b: 2n },
  ];
  expect(await resultsOf(rows, a.isIn([1, null]))).toEqual([true, null, null]);
  expect(await resultsOf(rows, a.isIn([1.5]))).toEqual([false, false, null]);
  expect(await resultsOf(rows, a.isIn([7, b]))).toEqual([false, true, null]);
  expect(await resultsOf(rows, a.isIn([]))).toEqual([false, false, false]);
  expect(await resultsOf([{ a: -0 }, { a: Number.NaN }, { a: 1 }], a.isIn([Number.NaN, 0]))).toEqual([
    true,
    true,
    false,
  ]);
});

test("nulls and rows outside a branch raise nothing", async () => {
  const rows = [
    { a: 6n, b: 0n },
    { a: 6n, b: 3n },
    { a: 6n, b: null },
  ];
  const ratio = a.intDiv(b);
  expect(await resultsOf(rows, when(b.ne(0)).then(ratio).otherwise(-1))).toEqual([-1, 2, -1]);
  expect(await resultsOf(rows, when(b.eq(0)).then(-1).when(ratio.gt(1)).then(ratio))).toEqual([-1, 2, null]);
  expect(await resultsOf(rows, b.ne(0).and(ratio.eq(2)))).toEqual([false, true, null]);
  expect(await resultsOf(rows, b.eq(0).or(ratio.eq(3)))).toEqual([true, false, null]);
  expect(await resultsOf(rows, coalesce(a, ratio, lit(1).mod(0)))).toEqual([6, 6, 6]);
  // The same step inside a branch and outside it is not excused for both.
  await expect(resultsOf(rows, when(b.ne(0)).then(ratio).otherwise(0).add(ratio))).rejects.toMatchObject({
    code: "OVERFLOW",
  });
});
