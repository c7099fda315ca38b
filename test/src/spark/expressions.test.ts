import { expect, test } from "vitest";
import { decimalOf, FLOAT64, STRING } from "../../../functions/types/exact-types.ts";
import { ExpressionWriter } from "../../../src/spark/expressions.ts";
import { call, cast, column } from "../../support/sql-calls.ts";

const [s, x] = [column("s", STRING), column("x", FLOAT64)];
const spelt = (expression) => new ExpressionWriter().of(expression);

test.each([
  [call("length", call("strip_accents", s)), "strip_accents(s)"],
  [call("concat", s, x), "in concat(s, cast(x, string)), where float64 gives string"],
  [cast(s, { kind: "time", unit: "us" }), "cast(s, time"],
  [call("regexp_matches", s, "(ab)*c"), "regexp_matches(s,"],
  [call("regexp_matches", s, s), "regexp_matches(s, s)"],
  [call("regexp_replace", s, "a*", "b", "g"), "regexp_replace(s,"],
  [
    call("<", column("a", decimalOf(38, 0)), column("b", decimalOf(38, 9))).inputs[0],
    "decimal(38,0) gives decimal(38,9)",
  ],
])("a refusal names what was written: %#", (expression, words) => {
  expect(() => spelt(expression)).toThrow(
    expect.objectContaining({ code: "INVALID_QUERY", message: expect.stringContaining(words) }),
  );
});

test("an expression that would swamp Spark's parser is refused", () => {
  const nested = Array.from({ length: 200 }).reduce((inner) => call("floor", call("/", 1, inner)), x);
  expect(() => spelt(nested)).toThrow("an expression this large");
});

test("so are many expressions that would swamp it together", () => {
  const expressions = new ExpressionWriter();
  const nested = () => Array.from({ length: 50 }).reduce((inner) => call("floor", call("/", 1, inner)), x);
  expressions.of(nested());
  expect(() => Array.from({ length: 50 }, () => expressions.of(nested()))).toThrow(
    "so many large expressions",
  );
});

test("nested calls that use their input twice do not double in length", () => {
  const nested = Array.from({ length: 40 }).reduce((inner) => call("floor", call("/", 1, inner)), x);
  expect(spelt(nested).length).toBeLessThan(40 * 1000);
});

test("what Parquet's reader can test stays bare", () => {
  const day = column("day", { kind: "date" });
  expect(spelt(call("like", s, "ab%"))).toBe("(startswith(c0, 'ab'))");
  expect(spelt(call("in", s, "b", "a"))).toBe("(c0 IN ('a','b'))");
  expect(spelt(call(">=", day, "1970-01-02"))).toMatch(/^\(c0 >= date_from_unix_date\(/);
});
