import {
  asc,
  avg,
  call,
  coalesce,
  col,
  count,
  type Decimal,
  desc,
  type Expression,
  type JoinOptions,
  lag,
  lit,
  map,
  max,
  ntile,
  type Query,
  type Row,
  rank,
  stddev,
  sum,
  when,
} from "spillway";
import { expectTypeOf, test } from "vitest";
import { engine, only, type Region, regions, type Sale, sales, untyped } from "./tables.ts";

interface Tree {
  size: number;
  left?: Tree;
}

const events = engine.read<{
  n: number;
  ok: boolean | null;
  day: string;
  at: Date;
  cost?: Decimal;
  tags: string[];
  counts: Map<string, number>;
  labels: Record<string, string>;
  bytes: Uint8Array;
  tree: Tree;
  loose: unknown;
  either: string | number;
}>("events.ndjson");

const [id, region, price, at, ok] = [col("id"), col("region"), col("price"), col("at"), col("ok")];

test("an argument of the wrong type does not compile", () => {
  // @ts-expect-error: region must be a number.
  sales.aggregate({ a: sum("region") });
  // @ts-expect-error: note must be a number.
  sales.groupBy("id").aggregate({ a: avg(col("note")) });
  // @ts-expect-error: at must be a number.
  sales.aggregate({ a: stddev("at") });
  // @ts-expect-error: the value must be a number or a boolean, not text.
  sales.aggregate({ a: sum(id.cast("string")) });
  // @ts-expect-error: id must be text.
  sales.aggregate({ a: max(id.upper()) });
  // @ts-expect-error: region must be a number.
  sales.groupBy("id").pivot("note", sum("region"));
  // @ts-expect-error: id must be text.
  sales.select({ a: id.upper() });
  // @ts-expect-error: price must be text.
  sales.select(price.trim());
  // @ts-expect-error: id must be text.
  sales.filter(id.like("1%"));
  // @ts-expect-error: the value must be text, not a number.
  sales.filter(region.startsWith(1));
  // @ts-expect-error: the value must be a number, not a word.
  sales.select({ a: region.substring("one") });
  // @ts-expect-error: id must be text, bytes, a list or a map.
  sales.select({ a: id.length() });
  // @ts-expect-error: the value must be text, not a number.
  sales.select({ a: region.length().lower() });
  // @ts-expect-error: region must be a number.
  sales.withColumns({ a: region.mul(2) });
  // @ts-expect-error: the value must be a number, not a boolean.
  sales.withColumns({ a: id.add(true) });
  // @ts-expect-error: the value must be a number, not a word.
  sales.withColumns({ a: id.add("one") });
  // @ts-expect-error: at must be a number.
  sales.withColumns({ a: at.add(1) });
  // @ts-expect-error: ok must be a number.
  events.withColumns({ a: ok.round() });
  // @ts-expect-error: id must be a time.
  sales.groupBy({ a: id.extract("year") });
  // @ts-expect-error: price must be a time.
  sales.select({ a: price.truncate("day") });
  // @ts-expect-error: region must be a number.
  sales.select({ a: at.addInterval(region, "day") });
  // @ts-expect-error: id must be a time.
  sales.select({ a: at.diff(id, "day") });
  // @ts-expect-error: id must be a struct or a map.
  sales.select({ a: id.field("name") });
  // @ts-expect-error: manager.name must be a number.
  regions.aggregate({ a: sum(col("manager").field("name")) });
  // @ts-expect-error: region must be a number.
  sales.sort("id", desc(region.abs()));
  // @ts-expect-error: id must be text.
  sales.sort(id.lower());
  // @ts-expect-error: region must be a number.
  sales.select({ a: sum("region").over() });
  // @ts-expect-error: id must be text.
  sales.select({ a: rank().over({ partitionBy: id.upper() }) });
  // @ts-expect-error: at must be a number.
  sales.select({ a: count().over({ orderBy: [asc(at.neg())] }) });
  // @ts-expect-error: region must be a number.
  sales.select({ a: ntile(region).over() });
  // @ts-expect-error: id must be text or bytes.
  sales.select({ a: lag("id", 1, "none").over() });
  // @ts-expect-error: id must be text.
  sales.select({ a: map([id.upper()], String, "string") });
  // @ts-expect-error: a must be text.
  sales.select({ a: id.add(1) }).select({ b: col("a").upper() });
});

test("a condition must be a boolean", () => {
  // @ts-expect-error: id must be a boolean.
  sales.filter("id");
  // @ts-expect-error: the value must be a boolean, not a number.
  sales.filter(id.gt(1), id.add(1));
  // @ts-expect-error: region must be a boolean.
  sales.filter(region);
  // @ts-expect-error: price must be a boolean.
  sales.filter(id.gt(1).and(id.lt(9), price));
  // @ts-expect-error: id must be a boolean.
  sales.filter(id.or(id.gt(1)));
  // @ts-expect-error: region must be a boolean.
  sales.filter(region.not());
  // @ts-expect-error: id must be a boolean.
  sales.select({ a: when(id).then(1) });
  // @ts-expect-error: region must be a boolean.
  sales.select({ a: when(id.gt(1)).then(1).when("region").then(2) });
  // @ts-expect-error: quantity must be a boolean.
  sales.join(regions, { on: "id", where: col("quantity") });
  // @ts-expect-error: region_right must be a number.
  sales.join(regions, { where: col("region_right").gt(1) });
});

test("what is compared, or shares a column, must be alike", () => {
  // @ts-expect-error: id must be a boolean.
  sales.filter(id.eq(true));
  // @ts-expect-error: id must be a time.
  sales.filter(id.lt(new Date()));
  // @ts-expect-error: at must be a number.
  sales.filter(at.gt(2026));
  // @ts-expect-error: id must be text or bytes.
  sales.filter(id.eq("north"));
  // @ts-expect-error: region must be a number.
  sales.filter(region.gt(5));
  // @ts-expect-error: the two are not alike.
  sales.filter(id.eq(at));
  // @ts-expect-error: the two are not alike.
  sales.filter(id.between(region, 5));
  // @ts-expect-error: region must be a number.
  sales.filter(region.isIn([1, 2]));
  // @ts-expect-error: note must be a number.
  sales.select({ a: coalesce(col("note"), 0) });
  // @ts-expect-error: the two are not alike.
  sales.select({ a: when(id.gt(1)).then(id).otherwise(at) });
  // @ts-expect-error: the value must be a number, not text.
  sales.select({ a: when(id.gt(1)).then("big").otherwise(0) });
  // @ts-expect-error: the key must be of one type on both sides.
  sales.join(regions, { leftOn: "id", rightOn: "region" });
  // @ts-expect-error: id must be of one type on both sides.
  sales.join(regions.select({ id: "region" }), { on: "id" });
});

test("what runs compiles", () => {
  const [n, day, cost, loose] = [col("n"), col("day"), col("cost"), col("loose")];
  events.filter(
    "ok",
    ok,
    ok.and(true),
    n.eq("12"),
    cost.between("0.5", 9),
    at.ge("2026-01-01"),
    day.lt(at),
    day.lt(new Date()),
  );
  events.filter(
    loose,
    loose.gt(n),
    col("bytes").eq("abc"),
    col("either").like("a%"),
    col("either").gt(1),
    at.eq(process.argv[2]),
  );
  events.aggregate({
    a: sum("ok"),
    b: sum(n.gt(1)),
    c: avg(cost.mul("1.25").add(lit("0.5"))),
    d: sum(day.cast("int32")),
  });
  events.select({
    a: day.addInterval(n, "hour").extract("year").mod(4),
    b: lit("1970-01-01").addInterval(n, "second").diff("2000-01-01", "day"),
    c: coalesce(cost, lit("0"), null).neg(),
    d: when("ok").then("0").otherwise(cost).abs(),
    e: when(ok).then(null).otherwise(at).truncate("day"),
    f: col("tags").length().add(col("bytes").length()),
    g: col("counts").field("x").add(loose.field("y").field("z")),
    h: col("labels").field("x").upper(),
    i: col("tree").field("left").field("left").field("left").field("size").abs(),
    j: call("greatest", n, 1).add(1),
    k: lag("at", n, "2026-01-01").over().extract("year"),
    l: sum("cost").over().div(2),
  });
  sales.withColumns({ total: price.mul(col("quantity")) }).aggregate({ all: sum("total") });
  sales.join(regions, { on: ["id", "region"], where: col("region_right").lt(region).and(id.gt(price)) });
  sales.join(regions, { suffix: process.argv[2], where: col("id_b").gt(id) });
  sales.join(untyped, { on: "id", where: col("other").gt(1) });
  const options: JoinOptions<Sale, Region> = { on: "id", where: id.gt(1) };
  sales.join(regions, options);
  untyped.filter("a", col("a").upper().eq(col("a").add(1))).aggregate({ b: sum("a") });
  const condition: Expression = id.gt(1);
  sales.filter(condition, condition.and(condition), ...[id.gt(1), region.eq("x")], col(process.argv[2]));
  sales.join(regions, { where: condition });
});

test("the everyday methods are typed", () => {
  const query = events.select({
    parts: col("day").stringSplit("-"),
    first: col("tags").listSort().listExtract(1).upper(),
    keys: col("counts").mapKeys(),
    total: col("counts").mapValues().listSum(),
    padded: col("day").lpad(col("n")).regexpReplace("a", "b", "g"),
    moment: col("n").epochMs(),
    count: at.epochMs().add(1),
    bucket: at.timeBucket("15 minutes"),
  });
  expectTypeOf(only(query.toArray())).toEqualTypeOf<{
    parts: string[];
    first: string | null;
    keys: string[];
    total: number | null;
    padded: string;
    moment: Date;
    count: number;
    bucket: Date;
  }>();
  engine.read<{ gap: { months: number; days: number } }>("a.arrow").aggregate({ all: sum("gap") });
  // @ts-expect-error: id must be text.
  sales.select({ a: id.md5() });
  // @ts-expect-error: the place must be a number.
  sales.select({ a: region.splitPart(",", "first") });
  // @ts-expect-error: the place is missing.
  region.splitPart(",");
  // @ts-expect-error: region must be a list.
  sales.select({ a: region.listSum() });
  // @ts-expect-error: "prize" is no column.
  sales.select({ a: region.left(col("prize")) });
});

test("generic helpers compile", () => {
  const dear = <Columns extends { id: number; price: Decimal }>(query: Query<Columns>) =>
    query
      .filter(price.gt(id))
      .sort(desc(price.neg()))
      .withColumns({ twice: price.mul(2) })
      .filter(col("twice").gt(1));
  dear(sales);
  const total = <Columns extends Row>(query: Query<Columns>) =>
    query.filter("ok").aggregate({ all: sum("n") });
  total(engine.read<Row>("a.csv"));
  const joined = <Columns extends { id: number }>(query: Query<Columns>) =>
    query.join(regions, { on: "id", where: id.gt(1) });
  joined(sales);
  const doubled = <Value extends number>(query: Query<{ id: Value }>) =>
    query.filter(id.gt(1)).select({ a: id.mul(2) });
  doubled(sales);
  const matching = <Name extends "id" | "region">(name: Name, value: string) =>
    sales.filter(col(name).eq(value));
  matching("id", "1");
  const summed = <Name extends "id" | "price">(name: Name) =>
    sales.filter(col(name).gt(0)).aggregate({ all: sum(name) });
  summed("id");
  const flagged = <Name extends "ok">(name: Name) => events.filter(name, col(name));
  flagged("ok");
  const having = (name: keyof Sale, value: string | number) => sales.filter(col(name).eq(value));
  having("id", 1);
  const percent = <Formula, Names extends string>(share: Expression<Formula, Names>) => share.mul(100);
  sales.select({ a: percent(price) });
  // @ts-expect-error: region must be a number.
  sales.select({ a: percent(region) });
});

test("the caller's functions are typed by what they declare, and by whether they may give null", () => {
  const query = sales.select({
    a: map(["id", region.lower()], async (a: number, b: string) => `${a}${b}`, "string"),
    b: map([], async () => (Math.random() < 0.5 ? 1 : null), "int32", { concurrency: 2 }),
  });
  expectTypeOf(only(query.toArray())).toEqualTypeOf<{ a: string; b: number | null }>();
  // @ts-expect-error: "prize" is no column.
  sales.select({ a: map(["prize"], String, "string") });
});
