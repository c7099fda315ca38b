import { call, col } from "spillway";
import { expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine, expectSameAsDuckDb } = sqlFixture();
const ROWS = "from (values (0, [1, 0]), (1, [2, 4]), (0, [])) t(n, l)";
const values = async (expression) =>
  (await engine.sql(`select ${expression} v ${ROWS}`).toArray()).map(({ v }) => v);

test("explode keeps the order of rows and of columns", async () => {
  const rows = [["a", null, "b"], [], null, ["c"]].map((tags, id) => ({ tags, id }));
  const exploded = await engine.from(rows).explode("tags").toArray();
  expect(exploded.map(Object.values)).toEqual([
    ["a", 0],
    [null, 0],
    ["b", 0],
    ["c", 3],
  ]);
  const sorted = engine.from(rows).select({ tags: call("list_sort", col("tags"), "desc") });
  expect((await sorted.explode("tags").limit(2).toArray()).map(({ tags }) => tags)).toEqual(["b", "a"]);
  await expect(engine.from(rows).explode("id").schema()).rejects.toThrow("explode() needs a list");
});

test("an item fails only a row that reaches it", async () => {
  await expect(values("[8 // x for x in l]")).rejects.toMatchObject({
    code: "OVERFLOW",
    message: expect.stringContaining("8 // x divides by zero, for 8 and 0"),
  });
  await expect(values("[[y // x for y in l] for x in l]")).rejects.toThrow("divides by zero, for 1 and 0");
  expect(await values("if(n > 0, [[y // x for y in l] for x in l], null)")).toEqual([
    null,
    [
      [1, 2],
      [0, 1],
    ],
    null,
  ]);
  expect(await values("[8 // x for x in l if x > 0]")).toEqual([[8], [4, 2], []]);
  expect(await values("[if(x > 1, 8 // n, 0) for x in l]")).toEqual([[0, 0], [8, 8], []]);
  expect(await values("[8 // len(l) for x in l]")).toEqual([[4, 4], [4, 4], []]);
});

test("a lambda draws for each item, and reads an alias's one draw", async () => {
  const counts =
    "list_unique(flatten([[random() for y in [1, 2]] for x in [1, 2, 3]])) own, list_unique([r for x in [1, 2]]) shared";
  expect(await engine.sql(`select random() r, ${counts}`).toArray()).toMatchObject([{ own: 6, shared: 1 }]);
});

test("a list's length is taken before its items, so they get no copy of it", async () => {
  const query = engine.sql(`select unnest(l) / len(l) part, 8 // len(l) whole ${ROWS}`);
  expect(await query.explain()).toMatch(/Unnest.*\n.*8 \/\/ length\(l\)/);
  expect((await query.toArray()).map(({ part }) => part)).toEqual([0.5, 0, 1, 2]);
});

test("a subquery of a list's items goes by its row's number, so they get no copy of it", async () => {
  const sum = "(select sum(u + n) from unnest(l) x(u))";
  expect(await engine.sql(`select ${sum} ${ROWS}`).explain()).toMatch(/Aggregate: by row, col0;/);
  await expectSameAsDuckDb(`
    select ${sum}, (select sum(u + len(l)) from unnest(l) x(u)), (select u from unnest(l) x(u) order by u limit 1),
      (select count(*) from unnest([n, 2]) y(v) where exists (from unnest(l) x(u) where u = v))
    ${ROWS}, range(2)`);
});

test.each([
  ["map(l, [n])", "INVALID_INPUT", "as many keys as values"],
  ["map([n, 1], [1, 2])", "INVALID_INPUT", "keys that differ and are not null"],
  ["list_reduce(l, lambda a, b: a + b)", "INVALID_INPUT", "a first value for an empty list"],
  ["l[1:2:n]", "INVALID_INPUT", "a step that is not 0"],
  ["('[' || n)::int[]", "INVALID_INPUT", '"[0"'],
  ["list_sum([9223372036854775807, n])", "OVERFLOW", "does not fit int64"],
  ["list_sum([99999999999999999999999999999999999999, n])", "OVERFLOW", "does not fit decimal(38,0)"],
  ["list_reduce([1.5, 2.5], lambda a, b: a * b)", "INVALID_QUERY", "a lambda that keeps to decimal"],
  ["list_transform(l, 1)", "INVALID_QUERY", "needs a lambda"],
  ["list_transform(l, lambda a, b, c: 1)", "INVALID_QUERY", "takes 1 or 2 parameters"],
  ["[sum(x) for x in [1]]", "INVALID_QUERY", 'cannot read "x"'],
  ["[(select 1) for x in l]", "INVALID_QUERY", "A subquery in a lambda"],
  ["list_sort(l, 'up')", "INVALID_QUERY", "'ASC' or 'DESC'"],
  ["list_aggregate(l, 'summ')", "INVALID_QUERY", 'Did you mean "sum"'],
  ["unnest(n)", "INVALID_QUERY", "unnest() needs a list"],
  ["unnest({a: 1}) + 1", "INVALID_QUERY", "a whole item of SELECT"],
  ["sum(unnest(l))", "INVALID_QUERY", "unnest() can stand only"],
  ["sum(unnest(l)) over ()", "INVALID_QUERY", "unnest() can stand only"],
  ["(select unnest(l) u where u > 1)", "INVALID_QUERY", "unnest() can stand only"],
])("%s is %s", async (expression, code, text) => {
  await expect(values(expression)).rejects.toMatchObject({ code, message: expect.stringContaining(text) });
});
