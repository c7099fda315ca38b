import { expect, test } from "vitest";
import { describe } from "../../functions/describe.ts";
import { functionsOf } from "../../functions/families.ts";
import { FUNCTION_NAMES, functionNamed, sectionsOf } from "../../functions/names.ts";
import { bindCall } from "../../functions/registry.ts";
import { col } from "../../src/index.ts";
import { guardedEngine } from "../support/engine.ts";
import {
  BOOLEAN,
  call,
  cast,
  column,
  DATE,
  decimal,
  expectCallsAsDuckDb,
  FLOAT,
  INTEGER,
  struct,
  TEXT,
} from "../support/sql-calls.ts";

test("no two entries have one name or one method", () => {
  const entries = Object.values(sectionsOf(functionsOf)).flat();
  for (const keys of [entries.flatMap(({ names }) => names), entries.flatMap(({ method }) => method ?? [])])
    expect(keys.filter((key, index) => keys.indexOf(key) !== index)).toEqual([]);
  expect(functionNamed("mean")).toMatchObject({ names: ["avg", "mean"] });
  expect(functionNamed("constructor")).toBeUndefined();
  expect(FUNCTION_NAMES).toEqual(expect.arrayContaining(["abs", "add", "sum", "starts_with"]));
  expect(FUNCTION_NAMES.filter((name) => ["+", "case", "like", "subscript"].includes(name))).toEqual([]);
});

test("the number of arguments is checked", () => {
  expect(() => call("abs", 1, 2)).toThrow("abs() takes 1 argument, not 2.");
  expect(() => call("round")).toThrow("round() takes 1 or 2 arguments, not 0.");
  expect(() => call("concat")).toThrow("concat() takes at least 1 argument, not 0.");
  expect(() => call("now", 1)).toThrow("now() takes 0 arguments, not 1.");
});

test("a call of constants is a constant, and the clock is that of the run", () => {
  expect(call("+", 1, call("-", 3))).toMatchObject({ kind: "constant", value: -2n });
  expect(describe(call("today"))).toBe("2026-03-04");
  expect(call("millisecond", call("now"))).toMatchObject({ value: 7089n });
  expect(call("current_localtimestamp").type).toEqual({ kind: "timestamp", unit: "us" });
});

test("SQL's operators and conditional functions mean what DuckDB's do", async () => {
  const numbers = [null, "0", "1", "-2"];
  const inputs = [
    ["a", INTEGER, numbers],
    ["b", INTEGER, numbers],
    ["p", BOOLEAN, [null, "true", "false"]],
    ["s", TEXT, [null, "", "b"]],
  ];
  await expectCallsAsDuckDb(inputs, ({ a, b, p, s }) => [
    [call("and", a, p, b), "a and p and b"],
    [call("or", a, p), "a or p"],
    [call("not", a), "not a"],
    [call("not", call("is null", a)), "a is not null"],
    [call("is true", a), "a is true"],
    [call("is false", p), "p is false"],
    [call("is unknown", p), "p is unknown"],
    [call("is not distinct from", a, b), "a is not distinct from b"],
    [call("=", p, a), "p = a"],
    [call("<", a, p), "a < p"],
    [call("between", p, a, b), "p between a and b"],
    [call("in", p, 2, 1), "p in (2, 1)"],
    [call("in", a, true, b), "a in (true, b)"],
    [call("case", a, "x", p, s), "case when a then 'x' when p then s end"],
    [call("case of", a, 1, "one", b, "b", s), "case a when 1 then 'one' when b then 'b' else s end"],
    [call("if", a, b, 7), "if(a, b, 7)"],
    [call("ifnull", a, b), "ifnull(a, b)"],
    [call("nullif", a, b), "nullif(a, b)"],
    [call("greatest", a, b, null), "greatest(a, b, null)"],
    [call("least", a, 0, b), "least(a, 0, b)"],
    [call("least", s, "a"), "least(s, 'a')"],
    [call("-", call("+", a)), "-(+a)"],
    [call("||", s, a), "s || a"],
  ]);
});

test("the functions of dates have their unit first", async () => {
  const days = [null, "2020-02-29", "2021-01-03"];
  await expectCallsAsDuckDb(
    [
      ["d", DATE, days],
      ["e", DATE, days],
    ],
    ({ d, e }) => [
      ...[
        "year",
        "weekofyear",
        "dayofmonth",
        "weekday",
        "isodow",
        "dayofyear",
        "isoyear",
        "century",
        "hour",
      ].map((name) => [call(name, d), `${name}(d)`]),
      [call("date_part", "month", d), "date_part('month', d)"],
      [call("date_trunc", "month", d), "date_trunc('month', d)"],
      [call("date_diff", "month", d, e), "date_diff('month', d, e)"],
      [call("-", d, e), "d - e"],
      [call("+", 1, d), "1 + d"],
    ],
  );
});

test("the builder takes no number for a condition, and compares none with a bool", () => {
  const [a, p] = [column("a", INTEGER[0]), column("p", BOOLEAN[0])];
  for (const method of ["and", "or", "when"])
    expect(() => bindCall(method, [a, p])).toThrow("needs a condition");
  for (const method of ["eq", "isIn"]) expect(() => bindCall(method, [a, p])).toThrow("cannot mix");
});

test("beside a float32, a decimal with a fraction is the nearest float32", async () => {
  const texts = [null, "0.1", "0.5", "0.7", "16777217"];
  const tenth = cast("0.1", decimal(2, 1)[0]);
  await expectCallsAsDuckDb(
    [
      ["f", FLOAT, texts],
      ["d", decimal(12, 1), texts],
    ],
    ({ f, d }) => [
      ...["=", "<", ">="].map((sign) => [call(sign, f, d), `f ${sign} d`]),
      [call("=", d, cast("0.1", FLOAT[0])), "d = 0.1::float"],
      [call("in", f, tenth, d), "f in (0.1, d)"],
      [call("=", call("row", f), call("row", d)), "row(f) = row(d)"],
      [call("=", struct({ x: f }), struct({ x: d })), "{x: f} = {x: d}"],
    ],
  );
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 0 });
  const as = (type) => engine.from([{ x: "0.1" }, { x: "0.7" }]).select({ x: col("x").cast(type) });
  expect(await as("float32").join(as("decimal(2,1)"), { on: "x", how: "semi" }).toArray()).toHaveLength(2);
});

test("a float that is not finite has DuckDB's text", async () => {
  await expectCallsAsDuckDb([["f", FLOAT, ["nan", "inf", "-inf", "1.5"]]], ({ f }) => [[f, "f"]]);
});
