import { expect, test } from "vitest";
import { SqlText } from "../../../../src/sql/parser/tokens.ts";
import { parse } from "./support.ts";

// A ‸ marks where the caret belongs.
test.each([
  ["‸ -- nothing\n;", "There is no query."],
  ["‸insert into t values (1)", "INSERT is not supported. Spillway runs only SELECT."],
  ["explain ‸(format json) select 1", "An option of EXPLAIN is not supported."],
  ["from (‸show t)", "SHOW is not supported. Spillway runs only SELECT."],
  ["with a as (select 1) ‸delete from t", "DELETE is not supported. Spillway runs only SELECT."],
  ["with a as (‸update t set a = 1) select 1", "UPDATE is not supported. Spillway runs only SELECT."],
  ["select 1; ‸select 2", "More than one statement is not supported."],
  ["select a into ‸other from t", "SELECT INTO is not supported."],
  ["select a from t ‸for update", "FOR UPDATE is not supported."],
  ["select a::‸enum('b')", "ENUM is not supported."],
  ["select interval '1-2' ‸year to month", "An interval with a range of units is not supported."],
  ["from t ‸at (version => 1)", "A table AT a version or a time is not supported."],
  ["from a except ‸by name from b", "EXCEPT BY NAME is not supported."],
  ["from ‸range(distinct 1)", "range() is not an aggregate."],
  ["select a < b ‸< c", "Comparisons cannot be chained. Join them with AND, or use brackets."],
  ["select 'é', a,‸, b", 'Syntax error at or near ",".'],
  ["select 1,\n  2 + ‸FROM t", 'Syntax error at or near "FROM".'],
  ["select d + 3 ‸days", 'Syntax error at or near "days".'],
  ["select 'a' ‸'b'", `Syntax error at or near "'b'".`],
  ["select sum(a) over (rows unbounded ‸following)", 'Syntax error at or near "following".'],
  ["from a join b ‸where c", 'Syntax error at or near "where".'],
  ["select a from t where‸", "Syntax error at end of input."],
  ["select (1‸", "Syntax error at end of input."],
  ["select 'é', ‸'open''", "Unterminated quoted string."],
  ['select ‸"open', "Unterminated quoted identifier."],
  ["select ‸$a$ open $b$", "Unterminated dollar-quoted string."],
  ["select 1 ‸/* a /* b */", "Unterminated /* comment."],
  ['select ‸""', "A name in quotes cannot be empty."],
  ["select ‸1__0", "An underscore in a number must stand between two digits."],
  ["select ‸e'\\xff'", "The escapes in this string are not UTF-8."],
])("%s", async (marked, problem) => {
  const error = await parse(marked.replace("‸", "")).catch((thrown) => thrown);
  const [message, shown, caret] = error.message.split("\n");
  expect([error.code, message]).toEqual(["INVALID_QUERY", problem]);
  const lines = marked.split("‸")[0].split("\n");
  expect(shown.slice(0, caret.indexOf("^"))).toBe(`line ${lines.length}: ${lines.at(-1)}`);
});

test("a caret counts characters, and lines of any ending", () => {
  const text = "a\r\nb\rc\n🦆\td e\nf";
  expect(new SqlText(text).show(text.indexOf("d"))).toBe("line 4: 🦆 d e\n          ^");
});

test("a long line is shown around the place", () => {
  const [shown, caret] = new SqlText(`${"🦆".repeat(500)}x${"🦆".repeat(500)}`).show(1000).split("\n");
  expect(shown).toBe(`line 1: …${"🦆".repeat(72)}x${"🦆".repeat(71)}…`);
  expect(caret).toBe(`${" ".repeat(81)}^`);
});
