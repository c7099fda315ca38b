import { expect, test } from "vitest";
import { castTo } from "../../functions/casts/cast.ts";
import { STRING } from "../../functions/types/exact-types.ts";
import { orderKeyOf } from "../../functions/types/order.ts";
import {
  BOOLEAN,
  call,
  cast,
  column,
  DATE,
  DOUBLE,
  decimal,
  evaluate,
  expectCallsAsDuckDb,
  FLOAT,
  INTEGER,
  struct,
  TEXT,
} from "../support/sql-calls.ts";

const list = (...items) => call("list_value", ...items);
const row = (...values) => call("row", ...values);

test.each([
  [INTEGER, ["-300", "-1", "0", "256"]],
  [
    [{ kind: "int", bits: 64, signed: false }, "ubigint"],
    ["0", "255", "18446744073709551615"],
  ],
  [decimal(30, 1), ["-20000000000000000000.5", "-0.1", "1", "20000000000000000000"]],
  [DOUBLE, ["-1.5", "-0.0", "0", "inf", "nan"]],
  [FLOAT, ["-inf", "-0.0", "0", "0.1", "nan"]],
  [TEXT, ["", "\0", "\u0001", "\u0002", "a", "a\0"]],
  [BOOLEAN, ["false", "true"]],
  [DATE, ["1969-12-31", "2026-03-04"]],
])("lists, rows and structs of %j order as DuckDB's do", async (type, texts) => {
  const inputs = ["a", "b", "c"].map((name) => [name, type, [null, ...texts]]);
  await expectCallsAsDuckDb(inputs, ({ a, b, c }) => [
    ...["<", ">=", "=", "<>"].flatMap((sign) => [
      [call(sign, list(a, b), list(c)), `[a, b] ${sign} [c]`],
      [call(sign, row(a, b), row(b, c)), `(a, b) ${sign} (b, c)`],
      [call(sign, list(list(a), list(b)), list(list(c, b))), `[[a], [b]] ${sign} [[c, b]]`],
      [
        call(sign, struct({ x: list(a), y: b }), struct({ y: a, x: list(c) })),
        `{x: [a], y: b} ${sign} {y: a, x: [c]}`,
      ],
    ]),
    [call("between", list(a), list(b), list(c, a)), "[a] between [b] and [c, a]"],
    [call("in", row(a, b), row(b, a), row(c, null)), "(a, b) in ((b, a), (c, null))"],
    [call("length", call("greatest", list(a), null, list(b, c))), "length(greatest([a], null, [b, c]))"],
    [call("is not distinct from", call("subscript", list(a, b), 2), c), "[a, b][2] is not distinct from c"],
  ]);
});

test("rows go by position, and each member meets the other's as it would alone", async () => {
  const inputs = [
    ["a", INTEGER, [null, "1", "2"]],
    ["d", decimal(4, 1), [null, "1", "1.5"]],
    ["day", DATE, ["2020-01-01", "2021-01-01"]],
  ];
  await expectCallsAsDuckDb(inputs, ({ a, d, day }) => [
    [call("<", row(a, d), row(d, a)), "(a, d) < (d, a)"],
    [call("=", row(a, d), struct({ y: 1, x: a })), "(a, d) = {y: 1, x: a}"],
    [call("=", row(day, a), row("2020-01-01", 1)), "(day, a) = ('2020-01-01', 1)"],
    [call("=", row(row(a), 1), row(row(d), 1)), "(row(a), 1) = (row(d), 1)"],
    [call("=", call("if", a, row(a), null), row(d)), "if(a, row(a), null) = row(d)"],
    [call("=", struct({ x: a, y: d }), struct({ y: a, x: d })), "{x: a, y: d} = {y: a, x: d}"],
    [list(struct({ x: a }), null, row(2)), "to_json([{x: a}, null, row(2)])"],
  ]);
  expect(() => call("=", row(1, 2), row(1, 2, 3))).toThrow("cannot mix");
  expect(call("=", list(row(1, 2)), list(struct({ x: 1, y: 2 }))).value).toBe(true);
  expect(() => call("=", list(row(1, 2)), list(struct({ x: 1 })))).toThrow("cannot mix");
});

test("a subscript counts from 1, and from -1 at the end", async () => {
  const places = [null, "-4", "-3", "-1", "0", "1", "2", "3", "4"];
  await expectCallsAsDuckDb(
    [
      ["i", INTEGER, places],
      ["s", TEXT, [null, "", "héy"]],
    ],
    ({ i, s }) => [
      [call("subscript", list(i, 7, null), i), "[i, 7, null][i]"],
      [
        call("subscript", call("if", call("is null", s), null, list(s, "x")), i),
        "if(s is null, null, [s, 'x'])[i]",
      ],
      [call("subscript", list(list(s), list(), null), i), "to_json([[s], [], null][i])"],
      [call("subscript", s, i), "s[i]"],
      [call("subscript", row(i, s), 2), "(i, s)[2]"],
      [call("subscript", struct({ Name: s }), "name"), "{Name: s}['name']"],
      [struct({ i, inner: struct({ s }) }), 'to_json({i: i, "inner": {s: s}})'],
    ],
  );
  expect(() => call("subscript", list(1), 1.5)).toThrow("needs an integer");
  expect(() => call("subscript", row(1, 2), 3)).toThrow("a place from 1 to 2");
  expect(() => call("subscript", 1, 1)).toThrow("needs a list, a struct, a map or a string");
});

test("a map has an order, and is subscripted by a key", async () => {
  // A map is stored as a list of its entries is.
  const mapOf = (...entries) => ({
    ...list(...entries.map(([key, value]) => row(cast(key, INTEGER[0]), value))),
    type: { kind: "map", key: INTEGER[0], value: STRING },
  });
  const map = mapOf([2, "b"], [1, "a"]);
  const values = [1, "2", 3, 1.5, null].map((key) => call("subscript", map, key).value?.toString());
  expect(values).toEqual(["a", "b", undefined, undefined, undefined]);
  expect(call("<", mapOf([1, "z"]), map).value).toBe(true);
  const key = column("k", STRING);
  const [found] = await evaluate(
    [call("subscript", map, castTo(key, INTEGER[0]))],
    new Map([[key, ["2", "3"]]]),
  );
  expect(found.map((value) => value?.toString())).toEqual(["b", undefined]);
});

test("a struct needs a name of its own for each value", () => {
  expect(call("struct_pack", column("a", STRING)).type.members).toEqual([{ name: "a", type: STRING }]);
  expect(() => call("struct_pack", 1)).toThrow("a name for each value");
  expect(() => struct({ a: 1, A: 2 })).toThrow('two fields named "A"');
});

test("what is flat or has no order is its own key", () => {
  const wide = column("w", { kind: "list", item: { kind: "wideDecimal", precision: 50, scale: 0 } });
  for (const expression of [column("s", STRING), wide]) expect(orderKeyOf(expression)).toBe(expression);
  expect(() => call("<", wide, wide)).toThrow("values with an order");
});

test("lists that do not all fit the heap are made a few rows at a time", async () => {
  const s = column("s", STRING);
  const texts = Array.from({ length: 150 }, (_, index) => `${index}`.padEnd(2000, "x"));
  const [items, less] = await evaluate(
    [call("subscript", list("a", s), -1), call("<", list(s), list("2"))],
    new Map([[s, texts]]),
  );
  expect(items.map(String)).toEqual(texts);
  expect(less).toEqual(texts.map((text) => text < "2"));
});
