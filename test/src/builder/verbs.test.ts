import {
  coalesce,
  col,
  concat,
  count,
  desc,
  Engine,
  list,
  lit,
  quantile,
  stringAgg,
  sum,
  when,
} from "spillway";
import { afterAll, expect, test } from "vitest";

const engine = new Engine({ memoryLimit: "32MiB", threads: 0 });
afterAll(() => engine.close());

const people = engine.from([
  { id: 1, name: "Ada", team: "red", age: 36, active: true },
  { id: 2, name: "Bo", team: "blue", age: null, active: false },
  { id: 3, name: "Cy", team: "red", age: 20, active: true },
]);

async function values(expression, query = people) {
  return (await query.select({ value: expression }).toArray()).map(({ value }) => value);
}

async function names(query) {
  return (await query.schema()).map(({ name }) => name);
}

test("select mixes names, expressions and objects, in the order given", async () => {
  const query = people.select({ who: "name", next: col("age").add(1) }, "id", col("team")).limit(1);
  expect(await names(query)).toEqual(["who", "next", "id", "team"]);
  expect(await query.toArray()).toEqual([{ who: "Ada", next: 37, id: 1, team: "red" }]);
});

test("a bare expression is named by its text", async () => {
  const keys = [
    col("age").mul(lit(1).sub(col("id"))),
    col("name").replace("'", "").lower(),
    col("id").cast("int8"),
  ];
  const texts = ["age * (1 - id)", "lower(replace(name, '''', ''))", "cast(id as int8)"];
  expect(await names(people.select(...keys))).toEqual(texts);
  expect(await names(people.groupBy(...keys).aggregate({}))).toEqual(texts);
});

test("withColumns replaces in place, and rename swaps", async () => {
  const query = people
    .withColumns({ old: "id", id: col("id").neg() })
    .drop("age", "active")
    .rename({ name: "team", team: "name" });
  expect(await names(query)).toEqual(["id", "team", "name", "old"]);
  expect(await query.limit(1).toArray()).toEqual([{ id: -1, team: "Ada", name: "red", old: 1 }]);
});

test("a bare string is a column in verbs and conditions, and a literal in methods and branches", async () => {
  expect(await values("id", people.filter("active"))).toEqual([1, 3]);
  expect(await values(col("name").eq("name"))).toEqual([false, false, false]);
  expect(await values(when("active").then("name").otherwise("team"))).toEqual(["name", "team", "name"]);
  expect(await values(concat(col("name"), lit("name")))).toEqual(["Adaname", "Boname", "Cyname"]);
  expect(await values(coalesce(col("age"), 0))).toEqual([36, 0, 20]);
});

test("the branches of a when() can be shared, and need no otherwise", async () => {
  const old = when(col("age").gt(30)).then("old");
  const young = old.when(col("age").lt(30)).then("young");
  expect(await values(young.otherwise("?"))).toEqual(["old", "?", "young"]);
  expect(await values(young.upper())).toEqual(["OLD", null, "YOUNG"]);
  expect(await values(old)).toEqual(["old", null, null]);
});

test("filter, and and or take several conditions", async () => {
  const [one, two, three] = [1, 2, 3].map((id) => col("id").eq(id));
  expect(await values("id", people.filter("active", one.not()))).toEqual([3]);
  expect(await values(one.or(lit(false), three))).toEqual([true, false, true]);
  expect(await values(col("active").and(two.not(), three.not()))).toEqual([true, false, false]);
});

test("a part that is used twice is one node, so an expression may double in a loop", async () => {
  const doubled = (times, first = col("id")) =>
    Array.from({ length: times }).reduce((last) => last.add(last), first);
  expect(await values(doubled(8))).toEqual([256, 512, 768]);
  expect(await values(doubled(60).div(2 ** 60))).toEqual([1, 2, 3]);
  expect(() => people.select(doubled(60))).toThrow("Give it a name");
  expect(() => doubled(60, col("id").map(Number, "int64"))).toThrow(
    "Compute a part that is used again with withColumns()",
  );
});

test("an expression may be 1,000 deep, and or() may have more conditions than that", async () => {
  const deep = Array(1000)
    .fill(1)
    .reduce((total, one) => total.add(one), col("id"));
  expect(await values(deep)).toEqual([1001, 1002, 1003]);
  expect(() => deep.cast("int32")).toThrow("nested more than 1000 deep");
  const others = Array.from({ length: 2000 }, (_, index) => col("id").eq(3 + index));
  expect(
    await values(
      "id",
      people.filter(
        col("id")
          .eq(1)
          .or(...others),
      ),
    ),
  ).toEqual([1, 3]);
});

test("isIn takes any iterable or several values, and a string is one value", async () => {
  const odd = Array.from({ length: 200_000 }, (_, index) => 2 * index + 1);
  for (const given of [[odd], [new Set(odd)], [Float64Array.from(odd)], [odd.values()], [3, 1]]) {
    expect(await values(col("id").isIn(...given))).toEqual([true, false, true]);
  }
  expect(await values(col("name").isIn("Bo"))).toEqual([false, true, false]);
  expect(await values(col("id").isIn([]))).toEqual([false, false, false]);
});

test("sort, groupBy and aggregates take expressions", async () => {
  expect(await values("id", people.sort(col("name").length(), desc(col("id").neg())))).toEqual([2, 3, 1]);
  const groups = people.groupBy({ odd: col("id").mod(2) }).aggregate({
    total: sum(col("id").mul(10)),
    lower: quantile("age", 0.25),
    ids: list(col("id").neg()),
    commas: stringAgg("name"),
    dashes: stringAgg(col("name").upper(), "-"),
  });
  expect(await groups.sort("odd").toArray()).toEqual([
    { odd: 0, total: 20, lower: null, ids: [-2], commas: "Bo", dashes: "BO" },
    { odd: 1, total: 40, lower: 24, ids: [-1, -3], commas: "Ada,Cy", dashes: "ADA-CY" },
  ]);
});

test("head keeps whole rows and no computed key, and without keys is a limit", async () => {
  const last = people
    .sort(desc("id"))
    .groupBy({ loud: col("team").upper() })
    .head(1);
  expect(await last.sort("id").toArray()).toEqual(await people.limit(2, 1).toArray());
  expect(await values("id", people.groupBy().head(2))).toEqual([1, 2]);
});

test("a join takes one key or several, by one name or two", async () => {
  const teams = engine.from([{ team: "red", id: 3, name: "Reds" }]);
  const own = await names(people);
  expect(await names(people.join(teams, { on: "team" }))).toEqual([...own, "id_right", "name_right"]);
  expect(await values("name2", people.join(teams, { on: ["team", "id"], suffix: "2" }))).toEqual(["Reds"]);
  const paired = { leftOn: [col("id").add(2), "team"], rightOn: ["id", "team"] };
  expect(await names(people.join(teams, paired))).toEqual([...own, "team_right", "id_right", "name_right"]);
  expect(await values("id", people.join(teams, { ...paired, how: "semi" }))).toEqual([1]);
});

test("what the caller changes later does not change a query", async () => {
  const [date, bytes, ids, on] = [new Date(0), Buffer.from([1]), [1], ["id"]];
  const named = { date: lit(date), bytes: lit(bytes) };
  const renames = { id: "key" };
  const query = people
    .join(people, { on, how: "semi" })
    .filter(col("id").isIn(ids))
    .select("id", named)
    .rename(renames);
  date.setTime(1);
  bytes[0] = 2;
  ids[0] = 2;
  on[0] = named.date = renames.id = "other";
  expect(await query.toArray()).toEqual([{ key: 1, date: new Date(0), bytes: Uint8Array.of(1) }]);
});

test.each(["__proto__", "constructor", "then", "a.b", ""])("a column may be named %j", async (name) => {
  const named = people.select({ [name]: "id" }).withColumns({ [name]: col(name).add(1) });
  const query = named
    .join(named, { on: name })
    .unionAll(named)
    .rename({ [name]: "n" })
    .rename({ n: name })
    .groupBy(name)
    .aggregate({ rows: count(name) })
    .drop(name)
    .aggregate({ [name]: sum("rows") })
    .sort(name);
  expect((await query.toArray()).map(Object.entries)).toEqual([[[name, 6]]]);
});

test("an empty source says how to give it columns", async () => {
  await expect(new Engine().from([]).sort("id").toArray()).rejects.toThrow(
    "give a source that may be empty a `schema`",
  );
});
