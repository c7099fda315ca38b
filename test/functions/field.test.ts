import { col, count } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine } from "../support/engine.ts";
import { writeParquet } from "../support/parquet.ts";

const MEMBERS = {
  text: "repeat('é', i % 40)",
  flag: "i % 2 = 0",
  items: "[{a: i, b: ['x', null]}, null][1:i % 3]",
  tiny: "(i % 200 - 100)::tinyint",
  byte: "(i % 256)::utinyint",
  entries: "map {'k': [i], 'l': null}",
  small: "(-i)::smallint",
  word: "(4294967295 - i)::uinteger",
  long: "-i * 10000000000",
  unsigned: "(18446744073709551615 - i)::ubigint",
  inside: "{name: i::varchar, deeper: {n: i}}",
  single: "(i / 4)::float",
  twice: "-i / 7",
  price: "(-i / 4)::decimal(12,2)",
  wide: "(-i * 1e20)::decimal(38,4)",
  day: "date '1969-01-01' + i::int",
  moment: "timestamp '2020-01-01' + to_seconds(i)",
  id: "md5(i::varchar)::uuid",
  bytes: "encode(repeat('é', i % 5))",
};
const NAMES = Object.keys(MEMBERS);
const EXACT = { int64: "bigint" };

function writeStructs() {
  const members = NAMES.map((name, index) => `${name}: if((i + ${index}) % 7 = 0, null, ${MEMBERS[name]})`);
  return writeParquet(`
    select *, ${NAMES.map((name) => `st.${name}`)}, st.inside.deeper.n,
      length(st.items) as itemCount, cardinality(st.entries)::bigint as entryCount, octet_length(st.bytes) as byteCount
    from (select i, if(i % 11 = 0, null, {${members}}) as st from range(1000) t(i))`);
}

test("field takes out members of every type, and length counts what is in them", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const all = engine.read(await writeStructs());
  const st = col("st");
  const outputs = {
    ...Object.fromEntries(NAMES.map((name) => [name, st.field(name)])),
    n: st.field("inside").field("deeper").field("n"),
    itemCount: st.field("items").length(),
    entryCount: st.field("entries").length(),
    byteCount: st.field("bytes").length(),
  };
  for (const query of [all, all.filter(col("i").mod(5).eq(1))]) {
    const [actual, expected] = [query.select(outputs), query.select(...Object.keys(outputs))];
    expect(await actual.schema()).toEqual(await expected.schema());
    expect(await actual.toArray(EXACT)).toEqual(await expected.toArray(EXACT));
  }
  engine.expectEmpty();
});

test("a field is a condition and a key", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const users = [{ $1: "a", age: 1 }, { $1: "a", age: 2 }, { $1: "b", age: 0 }, { age: 3 }, null];
  const query = engine
    .from(users.map((user) => ({ user })))
    .filter(col("user").field("age").gt(0))
    .groupBy({ name: col("user").field("$1") })
    .aggregate({ rows: count() })
    .sort("name");
  expect(await query.toArray()).toEqual([
    { name: "a", rows: 2 },
    { name: null, rows: 1 },
  ]);
  expect(await query.explain()).toContain("user.$1");
});

test.each([
  [col("user").field("nmae"), /no field "nmae" in "user".* Did you mean "name"\?/],
  [col("tags").field("name"), /needs a struct or a map, not "tags" \(list<string>\)/],
])("mistake %# in naming a field", async (x, message) => {
  const query = (await guardedEngine({ memoryLimit: "1MiB" })).from([
    { user: { id: 1, name: "a" }, tags: ["a"] },
  ]);
  await expect(query.select({ x }).schema()).rejects.toMatchObject({
    code: "INVALID_QUERY",
    message: expect.stringMatching(message),
  });
});
