import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decimalText } from "../../columns/value-text.ts";
import { col, lit, when } from "../../src/index.ts";
import { guardedEngine } from "../support/engine.ts";

const integer = (name, least, greatest) => ({ name, scale: 0, least, greatest });
const decimal = (digits, scale) => ({
  name: `decimal(${digits},${scale})`,
  scale,
  least: 1n - 10n ** BigInt(digits),
  greatest: 10n ** BigInt(digits) - 1n,
});
const INT64 = integer("int64", -(2n ** 63n), 2n ** 63n - 1n);
const UINT64 = integer("uint64", 0n, 2n ** 64n - 1n);
const TYPES = [
  integer("int8", -128n, 127n),
  integer("uint32", 0n, 2n ** 32n - 1n),
  INT64,
  UINT64,
  ...[
    [5, 2],
    [18, 0],
    [18, 9],
    [19, 1],
    [38, 0],
    [38, 19],
  ].map(([digits, scale]) => decimal(digits, scale)),
];

function typeNamed(name) {
  const [, digits, scale] = /decimal\((\d+),(\d+)\)/.exec(name) ?? [];
  return digits ? decimal(Number(digits), Number(scale)) : TYPES.find((type) => type.name === name);
}

/** Of every length, and the extremes. */
function valuesOf({ least, greatest }, seed) {
  const lengths = fc.nat(127).chain((bits) => fc.bigInt(-(2n ** BigInt(bits)), 2n ** BigInt(bits)));
  const drawn = fc
    .sample(lengths, { seed, numRuns: 60 })
    .filter((value) => value >= least && value <= greatest);
  return [least, greatest, 0n, 1n, 5n, ...(least < 0n ? [-1n, -5n] : []), ...drawn].slice(0, 16);
}

const given = (value, { name, scale }) => (name.startsWith("decimal") ? decimalText(value, scale) : value);
const power = (exponent) => 10n ** BigInt(exponent);
const abs = (value) => (value < 0n ? -value : value);
const fits = (value, { least, greatest }) => value !== undefined && value >= least && value <= greatest;

/** Rows whose result fits must give it, and every other must fail alone. */
async function check(engine, types, inputs, expression, expected) {
  const schema = { ...Object.fromEntries(types.map(({ name }, index) => ["ab"[index], name])), fits: "bool" };
  const query = (rows, result) => engine.from(rows, { schema }).select({ result: expression, ...result });
  const type = typeNamed((await query([]).schema())[0].type);
  const results = inputs.map((values) => expected(values, type));
  const rows = inputs.map((values, row) => ({
    ...Object.fromEntries(values.map((value, index) => ["ab"[index], given(value, types[index])])),
    fits: fits(results[row], type),
  }));
  const actual = await query(rows, { result: when(col("fits")).then(expression) }).toArray({
    int64: "bigint",
  });
  expect(actual.map(({ result }) => (typeof result === "number" ? BigInt(result) : result))).toEqual(
    results.map((value) => (fits(value, type) ? given(value, type) : null)),
  );
  const failing = rows.filter((row) => !row.fits);
  for (const row of failing.filter((_, index) => index % Math.ceil(failing.length / 2) === 0))
    await expect(query([row]).toArray({ int64: "bigint" })).rejects.toMatchObject({ code: "OVERFLOW" });
}

describe("integers and decimals are exact, or fail", () => {
  const aligned = (operate) => (a, b, aScale, bScale) => {
    const scale = Math.max(aScale, bScale);
    const [x, y] = [a * power(scale - aScale), b * power(scale - bScale)];
    return abs(x) < power(38) && abs(y) < power(38) ? operate(x, y) : undefined;
  };
  test.each([
    ["add", aligned((a, b) => a + b)],
    ["sub", aligned((a, b) => a - b)],
    ["mul", (a, b) => a * b],
    ["intDiv", aligned((a, b) => (b === 0n ? undefined : a / b))],
    ["mod", aligned((a, b) => (b === 0n ? undefined : a % b))],
  ])("%s", async (name, operate) => {
    const engine = await guardedEngine({ memoryLimit: "2MiB", unguarded: true });
    for (const [index, a] of TYPES.entries()) {
      for (const b of TYPES.filter(
        (_, other) => (index + other + name.length) % 2 === 0 || other === index,
      )) {
        const pairs = valuesOf(a, 1).flatMap((x) => valuesOf(b, 2).map((y) => [x, y]));
        await check(engine, [a, b], pairs, col("a")[name](col("b")), ([x, y]) =>
          operate(x, y, a.scale, b.scale),
        );
      }
    }
  });

  const floor = (value, unit) => (value - (((value % unit) + unit) % unit)) / unit;
  const rounding = (digits) => (value, scale) => {
    if (digits >= scale) return value;
    const unit = power(scale - digits);
    return (value < 0n ? -1n : 1n) * ((abs(value) + unit / 2n) / unit) * power(Math.max(-digits, 0));
  };
  test.each([
    ["neg", col("a").neg(), (value) => -value],
    ["abs", col("a").abs(), abs],
    ["floor", col("a").floor(), (value, scale) => floor(value, power(scale))],
    ["ceil", col("a").ceil(), (value, scale) => -floor(-value, power(scale))],
    ...[0, 1, 30, -1, -19, -50].map((digits) => [
      `round to ${digits}`,
      col("a").round(digits),
      rounding(digits),
    ]),
  ])("%s", async (_, expression, operate) => {
    const engine = await guardedEngine({ memoryLimit: "2MiB", unguarded: true });
    for (const type of TYPES) {
      const inputs = valuesOf(type, 3).map((value) => [value]);
      await check(engine, [type], inputs, expression, ([value]) => operate(value, type.scale));
    }
  });
});

test("a decimal or an integer becomes the nearest float", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  for (const type of [...TYPES, decimal(38, 38), decimal(25, 23)]) {
    const values = [1, 2, 3].flatMap((seed) => valuesOf(type, seed));
    const rows = values.map((value) => ({ a: given(value, type) }));
    const floats = await engine
      .from(rows, { schema: { a: type.name } })
      .select({ a: col("a").div(1) })
      .toArray();
    expect(floats).toEqual(rows.map(({ a }) => ({ a: Number(a) })));
  }
});

test("floats follow IEEE 754, and round half away from zero", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const values = [0, -0, 7.5, -7.5, 0.49999999999999994, 2.675, 1e300, 2 ** 53 + 2, Infinity, Number.NaN];
  const rows = values.flatMap((a) => values.map((b) => ({ a, b })));
  const [a, b] = [col("a"), col("b")];
  const computed = await engine
    .from(rows)
    .select({
      add: a.add(b),
      sub: a.sub(b),
      mul: a.mul(b),
      div: a.div(b),
      mod: a.mod(b),
      neg: a.neg(),
      abs: a.abs(),
      floor: a.floor(),
      ceil: a.ceil(),
      half: a.intDiv(2),
    })
    .toArray();
  expect(computed).toEqual(
    rows.map(({ a, b }) => ({
      add: a + b,
      sub: a - b,
      mul: a * b,
      div: a / b,
      mod: a % b,
      neg: -a,
      abs: Math.abs(a),
      floor: Math.floor(a),
      ceil: Math.ceil(a),
      half: Math.trunc(a / 2),
    })),
  );
  const rounded = async (digits) =>
    (
      await engine
        .from(values.map((a) => ({ a })))
        .select({ a: a.round(digits) })
        .toArray()
    ).map((row) => row.a);
  expect(await rounded(0)).toEqual([0, -0, 8, -8, 0, 3, ...values.slice(6)]);
  expect(await rounded(2)).toEqual([0, -0, 7.5, -7.5, 0.5, 2.68, ...values.slice(6)]);
  expect((await rounded(-1)).slice(0, 7)).toEqual([0, -0, 10, -10, 0, 0, 1e300]);
});

test("a literal takes the type of what is beside it", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const query = engine
    .from([{ price: "19.99", count: 3 }], { schema: { price: "decimal(9,2)", count: "int32" } })
    .select({
      taxed: col("price").mul(1.1),
      less: lit(1).sub(col("price")),
      text: col("price").add("0.005"),
      next: col("count").add(1),
      half: col("count").mul(0.5),
    });
  expect(await query.toArray()).toEqual([
    { taxed: "21.989", less: "-18.99", text: "19.995", next: 4, half: 1.5 },
  ]);
  expect((await query.schema()).map(({ type }) => type)).toEqual([
    "decimal(11,3)",
    "decimal(10,2)",
    "decimal(11,3)",
    "int64",
    "float64",
  ]);
});

test("a failure names the expression and the values", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const query = engine.from([{ a: 2n ** 62n, b: 0n, s: "x" }]);
  await expect(query.select({ x: col("a").mul(2) }).toArray()).rejects.toThrow(
    "a * 2 does not fit int64, for 4611686018427387904 and 2.",
  );
  await expect(query.select({ x: col("a").mod(col("b")) }).toArray()).rejects.toThrow(
    "a % b divides by zero",
  );
  await expect(query.select({ x: col("s").add(1) }).schema()).rejects.toThrow(
    'add() needs numbers, not "s" (string).',
  );
  expect(() => col("a").round(col("b"))).toThrow("must be a whole number, not the expression b");
  engine.expectEmpty();
});

test("wide products are exact on both sides of 32 and 64 bits", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const edges = [2n ** 31n - 1n, 2n ** 31n, 2n ** 32n, 2n ** 64n + 5n, 2n ** 96n].flatMap((edge) => [
    edge,
    -edge - 1n,
  ]);
  for (const edge of edges) {
    const rows = [
      [-3n, 7n],
      [2n ** 31n - 1n, -(2n ** 29n)],
      [5n, 5n],
      [edge, -3n],
      [2n, 2n],
    ];
    const table = engine.from(
      rows.map(([a, b]) => ({ a: String(a), b: String(b) })),
      { schema: { a: "decimal(30,0)", b: "decimal(18,0)" } },
    );
    expect(await engine.sql("select a * b as p from t", [], { t: table }).toArray()).toEqual(
      rows.map(([a, b]) => ({ p: String(a * b) })),
    );
  }
});
