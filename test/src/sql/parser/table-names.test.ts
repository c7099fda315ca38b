import { expect, test } from "vitest";
import { tableNamesIn } from "../../../../src/sql/parser/parse.ts";
import { SqlText } from "../../../../src/sql/parser/tokens.ts";

test.each([
  ['select x, y from A p, "B c" join d using (x, y) where x in (y, z) order by x, y', ["a", "b c", "d"]],
  ["from (a join (from b) on f(x, y)), p: c, range(n) with ordinality, d select x, y", ["a", "b", "c", "d"]],
  ["table a union (pivot b on x) union from (unpivot c on x) pivot (sum(x) for y in (z))", ["a", "b", "c"]],
  ["select extract(year from x), x is distinct from y, t.from, 1 as from, z from a", ["a"]],
  ["select trim((from a) from x)", ["a"]],
  ["with a(x) as (from a), b as materialized (from c) from a, b, d", ["a", "c", "d"]],
  ["selec x,, from a join b where ) (", ["a", "b"]],
  ["select x from a where y = 'open", []],
])("%s", (text, names) => {
  expect([...tableNamesIn(new SqlText(text))]).toEqual(names);
});
