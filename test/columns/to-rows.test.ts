import assert from "node:assert";
import { inspect } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { rowReader } from "../../columns/to-rows.ts";
import { dateText } from "../../columns/value-text.ts";
import { createHarness } from "../support/harness.ts";
import { SAMPLE_COLUMNS, SAMPLE_SCHEMA, SAMPLES } from "../support/sample-columns.ts";
import {
  int,
  list,
  littleEndian,
  makeTypedBatch,
  membersOf,
  monthDayNano,
  struct,
} from "../support/typed-values.ts";

async function rowsOf(schema, columns, options = {}, start = 0) {
  const { machine, admit } = await createHarness({ limit: 2 ** 20 });
  const { block, rows } = makeTypedBatch(await admit(), schema, columns);
  const result = rowReader(schema, options)(machine, block.address, start, rows);
  block.release();
  return result;
}

async function valuesOf(type, stored, options) {
  return (await rowsOf([{ name: "x", type }], [stored], options)).map(({ x }) => x);
}

const overflow = (option) => ({ code: "OVERFLOW", message: expect.stringContaining(option) });

test.each([0, 1])("gives every type exactly, from row %i, as copies", async (start) => {
  const rows = await rowsOf(SAMPLE_SCHEMA, SAMPLE_COLUMNS, { int64: "bigint", timestamp: "string" }, start);
  for (const { name, exact } of SAMPLES) expect(rows.map((row) => row[name])).toEqual(exact.slice(start));
});

test("64-bit integers are numbers up to 2^53", async () => {
  const int64 = { kind: "int", bits: 64, signed: true };
  expect(await valuesOf(int64, [2n ** 53n, 1n - 2n ** 53n, -1n])).toEqual([2 ** 53, 1 - 2 ** 53, -1]);
  for (const value of [2n ** 53n + 1n, -(2n ** 53n) - 1n]) {
    await expect(valuesOf(int64, [value])).rejects.toMatchObject(overflow('{ int64: "bigint" }'));
  }
  await expect(valuesOf({ ...int64, signed: false }, [2n ** 64n - 1n])).rejects.toMatchObject(
    overflow("int64"),
  );
});

test.each([1, 2, 3, 4])("decimals of scale %i keep every digit on both sides of 2^53", async (scale) => {
  const sizes = Array.from({ length: 3000 }, (_, step) => 2n ** 53n + 5n - BigInt(step));
  const stored = [...sizes, ...sizes.map((size) => -size)];
  const expected = stored.map((value) => `${String(value).slice(0, -scale)}.${String(value).slice(-scale)}`);
  expect(await valuesOf({ kind: "decimal", precision: 18, scale }, stored)).toEqual(expected);
});

test("a decimal as a number is the nearest one", async () => {
  const asNumbers = (scale, stored) =>
    valuesOf({ kind: "decimal", precision: 38, scale }, stored, { decimal: "number" });
  expect(await asNumbers(2, [-30n, 10n ** 30n + 1n])).toEqual([-0.3, 1e28]);
  expect(await asNumbers(30, [7n])).toEqual([7e-30]);
});

test("timestamps are Dates, rounded down, while a Date can hold them", async () => {
  expect(await valuesOf({ kind: "timestamp", unit: "us" }, [-1n, 1999n])).toEqual([
    new Date(-1),
    new Date(1),
  ]);
  const seconds = { kind: "timestamp", unit: "s" };
  expect(await valuesOf(seconds, [8_640_000_000_000n])).toEqual([new Date(8.64e15)]);
  await expect(valuesOf(seconds, [8_640_000_000_001n])).rejects.toMatchObject(
    overflow('{ timestamp: "string" }'),
  );
  expect(await valuesOf(seconds, [2n ** 63n - 1n], { timestamp: "string" })).toEqual([
    "+292277026596-12-04T15:30:07Z",
  ]);
});

test("dates are written as a Date writes them, in any year", () => {
  const near = Array.from({ length: 150_000 }, (_, index) => index - 800_000);
  const far = Array.from({ length: 2000 }, (_, index) => (index - 1000) * 99_991);
  const isoDate = (days) => new Date(days * 86_400_000).toISOString().split("T")[0];
  expect([...near, ...far].filter((days) => dateText(days) !== isoDate(days))).toEqual([]);
});

test("short and long ASCII strings", async () => {
  const texts = ["", "a", "twelve bytes", "thirteen byte", null, "z"];
  expect(await valuesOf({ kind: "string" }, texts)).toEqual(texts);
});

test("a column named __proto__ is an ordinary property", async () => {
  const rows = await rowsOf([{ name: "__proto__", type: { kind: "binary" } }], [["a", null]]);
  expect(rows.map(Object.entries)).toEqual([[["__proto__", Uint8Array.of(97)]], [["__proto__", null]]]);
  expect(rows.map(Object.getPrototypeOf)).toEqual([Object.prototype, Object.prototype]);
});

test.each(["plain", "constructor", "toString", "0", ""])(
  "rows with a column %j are plain objects",
  async (name) => {
    const rows = await rowsOf([{ name, type: int(8) }], [[1n, null]]);
    assert.deepStrictEqual(rows, [{ [name]: 1 }, { [name]: null }]);
    expect(inspect(rows[0])).toBe(inspect({ [name]: 1 }));
  },
);

test("rows are the same where code may not be generated", async () => {
  const schema = [...SAMPLE_SCHEMA, { name: '"}); \\\u2028`', type: int(8) }];
  const read = () =>
    rowsOf(schema, [...SAMPLE_COLUMNS, [1n, null, 3n]], { int64: "bigint", timestamp: "string" });
  const refuse = vi.fn(() => {
    throw new EvalError("Code generation from strings disallowed for this context");
  });
  vi.stubGlobal("Function", new Proxy(Function, { construct: refuse }));
  onTestFinished(() => void vi.unstubAllGlobals());
  const looped = await read();
  expect(refuse).toHaveBeenCalled();
  vi.unstubAllGlobals();
  const generate = vi.fn(Reflect.construct);
  vi.stubGlobal("Function", new Proxy(Function, { construct: generate }));
  expect((await read()).map(Object.entries)).toEqual(looped.map(Object.entries));
  await read();
  expect(generate).toHaveReturnedTimes(1);
});

test("dates and decimals that repeat, collide or pass 32 bits", async () => {
  const stored = Array.from({ length: 30_000 }, (_, row) => ((row * 4096) % 50_001) * (row % 7 ? 1 : -997));
  expect(await valuesOf({ kind: "date" }, stored)).toEqual(stored.map(dateText));
  const cents = [...stored, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), -(2 ** 31) - 1, 100_000, 100_500];
  expect(await valuesOf({ kind: "decimal", precision: 18, scale: 2 }, cents)).toEqual(
    cents.map((value) => (value / 100).toFixed(2)),
  );
});

const wide = (scale) => ({ kind: "wideDecimal", precision: 76, scale });

test.each([
  [{ kind: "time", unit: "s" }, 86_400n, "24:00:00"],
  [{ kind: "time", unit: "ms" }, 49_500_250n, "13:45:00.250"],
  [{ kind: "time", unit: "us" }, -1n, "-00:00:00.000001"],
  [{ kind: "time", unit: "ns" }, 90_061_000_000_001n, "25:01:01.000000001"],
  [{ kind: "duration", unit: "s" }, -(2n ** 63n), "-PT9223372036854775808S"],
  [{ kind: "duration", unit: "ms" }, 1500n, "PT1.500S"],
  [{ kind: "uuid" }, littleEndian(0xabn + (1n << 127n), 16), "ab000000-0000-0000-0000-000000000080"],
  [{ kind: "interval", unit: "months" }, littleEndian(-3, 4), { months: -3, days: 0, nanoseconds: 0n }],
  [
    { kind: "interval", unit: "dayTime" },
    littleEndian(2n + (-5n << 32n), 8),
    { months: 0, days: 2, nanoseconds: -5_000_000n },
  ],
  [
    { kind: "interval", unit: "monthDayNano" },
    monthDayNano(1, -2, 3),
    { months: 1, days: -2, nanoseconds: 3n },
  ],
  [wide(2), littleEndian(-(10n ** 75n) - 1n, 32), `-1${"0".repeat(73)}.01`],
  [wide(-3), littleEndian(12, 32), "12000"],
  [wide(-(2 ** 31)), littleEndian(12, 32), "12e+2147483648"],
  [{ kind: "string" }, "\ufeffé", "\ufeffé"],
  [{ kind: "binary" }, "a", Uint8Array.of(97)],
  [{ kind: "float", bits: 32 }, -0.5, -0.5],
  [{ kind: "decimal", precision: 38, scale: 1 }, -(10n ** 30n), `-1${"0".repeat(29)}.0`],
])("%o, alone and in a list", async (type, stored, value) => {
  const columns = [
    [null, stored],
    [null, [stored, null, stored]],
  ];
  expect(await rowsOf(membersOf({ a: type, b: list(type) }), columns)).toEqual([
    { a: null, b: null },
    { a: value, b: [value, null, value] },
  ]);
});

test("structs are objects, maps lists of entries, and unions their member", async () => {
  const type = struct({
    ["__proto__"]: struct({}),
    map: { kind: "map", key: { kind: "string" }, value: list({ kind: "bool" }) },
    either: list({ kind: "union", members: membersOf({ n: int(8), s: { kind: "string" } }) }),
  });
  const stored = [
    [],
    Object.entries({ a: [1n], b: null }),
    [
      [1, "x"],
      [0, -1n],
      [0, null],
    ],
  ];
  expect((await valuesOf(type, [stored, [null, [], null]])).map(Object.entries)).toEqual([
    [
      ["__proto__", {}],
      [
        "map",
        [
          { key: "a", value: [true] },
          { key: "b", value: null },
        ],
      ],
      ["either", ["x", -1, null]],
    ],
    [
      ["__proto__", null],
      ["map", []],
      ["either", null],
    ],
  ]);
});

test("the options reach nested and wide values", async () => {
  const stored = [[[2n ** 60n]]];
  await expect(valuesOf(list(list(int(64))), stored)).rejects.toMatchObject(overflow('Column "x"'));
  expect(await valuesOf(list(list(int(64))), stored, { int64: "bigint" })).toEqual(stored);
  expect(await valuesOf(wide(1), [littleEndian(-25, 32)], { decimal: "number" })).toEqual([-2.5]);
});
