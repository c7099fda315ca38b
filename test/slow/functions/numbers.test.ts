import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { call, col, Engine } from "../../../src/index.ts";
import { sqlFixture } from "../../support/sql.ts";

const { engine, folder, expectColumnsAsDuckDb } = sqlFixture();
engine.register("t", engine.sql("select i from range(1000) t(i)"));
const rowsOf = async (text, values, on = engine) => (await on.sql(text, values).toArray()).map(Object.values);
const first = async (text, values) => (await rowsOf(text, values))[0];
const lines = (text) => text.trim().split(/\s*(?:\n|;)\s*/);
const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 16, numRuns });

const EDGES = [
  null,
  0,
  "-0.0",
  1,
  -1,
  2,
  0.5,
  -2.5,
  3.5,
  10,
  45.45,
  170.5,
  200,
  1e-300,
  5e-324,
  1.7e308,
  "inf",
  "-inf",
  "nan",
];
const FLOATS = [
  "double",
  [...EDGES, ...sample(fc.integer(), 60).map((integer, place) => integer / 7 ** (place % 14))],
];
const BIG = [2n ** 63n - 1n, 1n - 2n ** 63n, 2n ** 62n];
const INTEGERS = ["bigint", [null, 0, 1, -1, 12, -18, 45, 255, ...BIG, ...sample(fc.integer(), 10)]];

describe("functions of numbers give what DuckDB gives", () => {
  test("of one float", () =>
    expectColumnsAsDuckDb({ x: FLOATS }, [
      ...`sqrt cbrt exp ln log log2 log10 degrees radians sin cos tan cot asin acos atan sinh cosh tanh asinh acosh atanh
        gamma lgamma even trunc sign isnan isinf isfinite signbit @`
        .split(/\s+/)
        .map((name) => `${name}(x)`),
      "x ** 2",
      "pi() * x",
    ]));

  test("of two floats", () =>
    expectColumnsAsDuckDb(
      { x: FLOATS, y: ["double", EDGES] },
      lines(`x ^ y; pow(y, x); atan2(x, y); log(x, y); fdiv(x, y); fmod(x, y); nextafter(x, y) - x
        (nextafter(try_cast(x as float), try_cast(y as float))::double - try_cast(x as float)::double)`),
    ));

  test("rounding", () =>
    expectColumnsAsDuckDb(
      {
        x: ["double", FLOATS[1].filter((x) => !(Math.abs(x) > 1e15)).concat(-35, 25, 0.125, -0.375)],
        n: ["integer", [null, -300, -3, -1, 0, 1, 2, 400]],
      },
      lines(`round(x, n); round_even(x, n); trunc(x, n); round(try_cast(x as bigint), n); trunc(try_cast(x as bigint), n)
        round_even(try_cast(x as bigint), n); sign(try_cast(x as decimal(20,3)))`).concat(
        [-1, 0, 2, 5].flatMap((digits) =>
          ["trunc", "round_even"].map((name) => `${name}(try_cast(x as decimal(20,3)), ${digits})`),
        ),
      ),
    ));

  test("of integers", () =>
    expectColumnsAsDuckDb(
      { a: INTEGERS, b: INTEGERS },
      lines(`a & b; a | b; xor(a, b); ~a; a >> (b % 70); (abs(a) % 1000) << (abs(b) % 50); bit_count(a); gcd(a, b); lcm(a % 100000, b % 100000)
        ~try_cast(a as utinyint); ~try_cast(a as ubigint); bit_count(try_cast(a as tinyint)); try_cast(a as ubigint) & 255
        try_cast(a as ubigint) >> 3; (a::hugeint * 1000) | b; xor(a::hugeint, b); ~(a::hugeint); gcd(a::hugeint * 6, b); lcm(a::hugeint, b)
        abs(a)::hugeint << 40; a::hugeint >> 70; bit_count(abs(a)::hugeint * 9); factorial((abs(a) % 34)::int); binom((abs(a) % 120)::int, (abs(b) % 70)::int)`),
    ));

  test("types and UUIDs", () =>
    expectColumnsAsDuckDb(
      { u: ["uuid", [null, "019b7a2e-5c3f-7abc-8def-0123456789ab"]] },
      lines(`uuid_extract_version(u); epoch_ms(uuid_extract_timestamp(u)); typeof(u); typeof([1.5]); typeof(null); typeof(now())
        typeof({a: 1::utinyint, "b c": 'x'}); typeof((true, 1::float)); typeof('2026-01-01'::timestamp_ms); cast_to_type('2', 1.5)`),
    ));
});

test.each([
  ["(i + 1) << 63", "OVERFLOW", "<< 63"],
  ["1 << (i - 1)", "INVALID_INPUT", "-1"],
  ["gcd(-9223372036854775808, i)", "OVERFLOW", "gcd("],
  ["lcm(9223372036854775807, i + 2)", "OVERFLOW", "9223372036854775807"],
  ["factorial(34 + i)", "OVERFLOW", "34"],
  ["binom(9000000000000000000, 4000000000000000000 + i)", "OVERFLOW", "binom("],
  ["round_even(9223372036854775807, i - 1)", "OVERFLOW", "round_even("],
  ["i & 1.5", "INVALID_QUERY", "needs an integer"],
  ["sqrt(i::varchar)", "INVALID_QUERY", "needs numbers"],
  ["error('stop')", "INVALID_INPUT", "stop"],
  ["case when i = 1 then error('stop') else i end", "INVALID_INPUT", "stop"],
  ["case when i = 0 then 'a' else error('row ' || i) end", "INVALID_INPUT", "row 1"],
])("%s is %s", async (written, code, words) => {
  await expect(first(`select ${written} from range(2) t(i)`)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(words),
  });
});

test("powers and logarithms are exact where they can be, and else at most one float from DuckDB's", async () => {
  const exact = `select count(*) filter (pow(10, i % 23) = ('1e' || i % 23)::double and log10(('1e' || i % 300)::double) = i % 300
    and log2(pow(2, i - 500)) = i - 500 and pow(i, 3) = i * i * i and pow(i * i, 0.5) = i and pow(i, 1) = i and pow(i, 0) = 1) from t`;
  expect(await first(exact)).toEqual([1000]);
  await expectColumnsAsDuckDb(
    {
      x: [
        "double",
        sample(fc.integer({ min: 1 }), 150).flatMap((n, place) => [
          n / 7 ** (place % 16),
          1 + (-0.7) ** (place % 90) / 3,
        ]),
      ],
      y: ["double", [-31.7, -1, 0.3, 1.5, 25]],
    },
    ["ln(x)", "log2(x)", "pow(x, y)", "exp(x % 600 + y)"],
    Number.EPSILON,
  );
});

test("error() is quiet where no row gets to it", async () => {
  expect(
    await first("select sum(if(i < 9, i, error('stop')))::int, count(error(null)) from range(3) t(i)"),
  ).toEqual([3, 0]);
});

test("hash() is one for equal values, and spreads others", async () => {
  expect(
    await first(`select hash(0.0::double) = hash(-0.0::double), hash([0.0::double]) = hash([-0.0::double]), hash(1, 2) = hash(2, 1), hash(null) is null,
      hash(-5::int) = hash(-5::hugeint), count(distinct hash(i)), count(distinct hash('a long prefix ' || i)), count(distinct hash(i::varchar) % 64)
      from range(50000) t(i)`),
  ).toEqual([true, true, false, false, true, 50_000, 50_000, 64]);
});

// Each bound on a random count is more than eight standard deviations from its mean.
describe("random values", () => {
  const isNear = (count, mean) => Math.abs(count - mean) < 8 * Math.sqrt(mean);

  test("are uniform and never repeat, across threads and spills", async () => {
    const parallel = new Engine({ memoryLimit: "16MiB", threads: 2 });
    const text = `select count(distinct r), count(distinct u), count(*) filter (r < 0.1), count(*) filter (r < s), min(r) >= 0 and max(r) < 1
      from (select random() r, random() s, uuid() u from range(400000))`;
    const [[numbers, uuids, low, below, isInRange]] = await rowsOf(text, [], parallel).finally(() =>
      parallel.close(),
    );
    expect([numbers >= 399_998, uuids, isNear(low, 40_000), isNear(below, 200_000), isInRange]).toEqual([
      true,
      400_000,
      true,
      true,
      true,
    ]);
  });

  test("differ between runs, and UUIDs have their versions", async () => {
    const query = engine.sql(
      "select random(), uuid(), uuidv7(), abs(epoch_ms(uuid_extract_timestamp(uuidv7())) - epoch_ms(now()))",
    );
    const [one, other] = [
      Object.values((await query.toArray())[0]),
      Object.values((await query.toArray())[0]),
    ];
    expect(one.map((value, place) => value === other[place])).toEqual([false, false, false, true]);
    expect(one.slice(1, 3).join()).toMatch(/^.{14}4.{4}[89ab].{16},.{14}7.{4}[89ab].{16}$/);
  });

  test.each([
    [
      "one column that is read twice",
      "select count(*) from (select r a, r || '' b from (select random() r from t)) where a::varchar = b",
      1000,
    ],
    ["two calls", "select count(*) from t where random() = random()", 0],
    [
      "a filter on a column",
      "select count(*) from (from (select random() r from t) where r < 0.5 limit 5000) where r >= 0.5",
      0,
    ],
    [
      "a filter on an alias",
      "select count(*) filter (r >= 0.5) from (select random() r from t where r < 0.5)",
      0,
    ],
    ["a column of codes", "select count(distinct label || uuid()) from sites, t", 3000],
    ["a side of a join", "select count(distinct r) from (select random() r from range(10)), t", 10],
    ["the pairs of a join", "select count(distinct random()) from range(10), t", 10_000],
    ["a lateral subquery", "select count(distinct r) from t, lateral (select random() r, i % 2)", 1000],
    [
      "a pick for each row",
      "select count(distinct (select j from range(10) u(j) where j % 2 = i % 2 order by random() limit 1)) from t",
      10,
    ],
    ["a scalar subquery", "select count(distinct (select random())) from t", 1],
    ["a correlated subquery", "select count(distinct (select random() + i % 2)) from t", 1000],
    [
      "a correlated total",
      "select count(distinct (select sum(random() + i % 2 + range) from range(3))) from t",
      1000,
    ],
    [
      "WITH, used twice",
      "with w as (select i, random() r from t) select count(*) from w a join w b using (i, r)",
      1000,
    ],
    [
      "the branches of a union",
      "select count(*) from (select random() from t union select random() from t)",
      2000,
    ],
    ["VALUES", "select count(distinct r) from (values (random()), (random())) v(r)", 2],
    [
      "groups",
      "select count(distinct r) from (select i % 7, random() r from t group by all) having count(*) > 0",
      7,
    ],
    [
      "a key that is written twice",
      "select count(distinct k) from (select floor(random() * 5) k, count(*) from t group by floor(random() * 5))",
      5,
    ],
    [
      "an order that is written twice",
      "select count(*) from (select random() r from t order by random() limit 100) where r > 0.3",
      0,
    ],
    ["a window", "select count(distinct n) from (select rank() over (order by random()) n from t)", 1000],
    ["what IN compares", "select count(distinct floor(random() * 2) in (select 1)) from t", 2],
    [
      "a lambda",
      "select count(distinct r) from (select unnest(list_transform([1, 2, 3], lambda x: random())) r from t)",
      3000,
    ],
  ])("in %s", async (_, text, count) => {
    expect(await first(text)).toEqual([count]);
  });

  test.each(["inner", "left"])("are drawn for each pair of an %s join", async (how) => {
    const text = `select count(j), count(distinct i), count(distinct j) from range(100) a(i) ${how} join range(100) b(j) on random() < 0.5`;
    const [pairs, ...sides] = await first(text);
    expect([isNear(pairs, 5000), ...sides]).toEqual([true, 100, 100]);
  });

  test("are drawn once for a query that the builder uses twice", async () => {
    const path = join(folder, "numbers.parquet");
    await engine.sql("from t").write(path);
    const drawn = engine
      .read(path)
      .withColumns({ r: call("random") })
      .filter(col("r").lt(2));
    expect(await drawn.intersect(drawn).toArray()).toHaveLength(1000);
  });

  test("make samples of a number or a share of rows, before WHERE", async () => {
    const counts = (clause) =>
      first(`select count(*), count(distinct i), max(i) > 50000 from range(100000) t(i) ${clause}`);
    for (const clause of [
      "using sample 500",
      "tablesample reservoir(500 rows)",
      "using sample 0.5% (reservoir)",
    ])
      expect(await counts(clause)).toEqual([500, 500, true]);
    for (const clause of [
      "using sample 10%",
      "tablesample bernoulli(10 percent)",
      "where i % 2 = 1 using sample 20000",
    ])
      expect(isNear((await counts(clause))[0], 10_000)).toBe(true);
    expect(await counts("using sample 200000")).toEqual([100_000, 100_000, true]);
    expect(await counts("using sample 100%")).toEqual([100_000, 100_000, true]);
    expect(
      await first("select count(*), count(distinct a.i) from t a tablesample 10, t b tablesample (?)", [7]),
    ).toEqual([70, 10]);
  });

  test.each(["5% (bernoulli, $1)", "reservoir(50) repeatable ($1)"])(
    "make the same sample again by %s",
    async (clause) => {
      const drawn = (seed, where = "") => rowsOf(`from t ${where} using sample ${clause} order by i`, [seed]);
      const rows = await drawn(1);
      expect(await drawn(1)).toEqual(rows);
      expect(await drawn(1, "where i >= 500")).toEqual(rows.filter(([i]) => i >= 500));
      expect(await drawn(2)).not.toEqual(rows);
    },
  );
});
