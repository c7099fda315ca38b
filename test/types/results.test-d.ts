import {
  anyValue,
  avg,
  coalesce,
  col,
  concat,
  count,
  countDistinct,
  desc,
  firstValue,
  lag,
  lead,
  list,
  lit,
  max,
  median,
  percentRank,
  quantile,
  rank,
  stddev,
  stringAgg,
  sum,
  when,
} from "spillway";
import { expectTypeOf, test } from "vitest";
import { only, regions, sales, untyped } from "./tables.ts";

const small = sales.select("id", "region", "note");

test("rows are typed through the verbs on columns", () => {
  expectTypeOf(only(sales.select("id", col("at"), { cost: "price" }).toArray())).toEqualTypeOf<{
    id: number;
    at: Date;
    cost: string;
  }>();
  expectTypeOf(only(small.withColumns({ id: lit("x"), big: col("id").gt(9) }).toArray())).toEqualTypeOf<{
    id: string;
    region: string;
    note: string | null;
    big: boolean;
  }>();
  expectTypeOf(only(small.drop("id", "note").toArray())).toEqualTypeOf<{ region: string }>();
  expectTypeOf(only(small.rename({ id: "region", region: "id" }).toArray())).toEqualTypeOf<{
    region: number;
    id: string;
    note: string | null;
  }>();
  expectTypeOf(
    small.filter(col("id").gt(1)).sort("id").groupBy("region").head(1).distinct().limit(1),
  ).toEqualTypeOf(small);
  expectTypeOf(only(small.unionAll(sales.select("id", "at")).toArray())).toEqualTypeOf<{
    id: number;
    region: string | null;
    note: string | null;
    at: Date | null;
  }>();
});

test("an expression is null only if it can be, and decimals are strings", () => {
  const query = sales.select({
    total: col("price").mul(2),
    change: lit(1).sub(col("price")),
    cost: col("price").mul(col("quantity")),
    next: col("quantity").add(1),
    share: col("price").div(3),
    rest: col("id").mod(2),
    loud: col("note").upper(),
    missing: col("note").isNull(),
    note: coalesce(col("note"), lit("none")),
    label: concat(col("note"), col("id")),
    size: when(col("id").gt(1)).then("big").otherwise("small"),
    flag: when(col("id").gt(1)).then(true),
    exact: col("quantity").cast("decimal(9,2)"),
    words: col("region").map((region: string) => region.split(" "), "list<string>"),
    found: col("region").map((region: string) => region.match(/\d/)?.[0], "string"),
  });
  expectTypeOf(only(query.toArray())).toEqualTypeOf<{
    total: string;
    change: string;
    cost: string | number;
    next: number;
    share: number;
    rest: number;
    loud: string | null;
    missing: boolean;
    note: string;
    label: string;
    size: string;
    flag: boolean | null;
    exact: string;
    words: (string | null)[];
    found: string | null;
  }>();
  const manager = col("manager");
  expectTypeOf(
    only(regions.select({ name: manager.field("name"), phone: manager.field("phone") }).toArray()),
  ).toEqualTypeOf<{ name: string; phone: string | null }>();
});

test("a date stays a date only under a unit of whole days", () => {
  const day = col("at").cast("date");
  const query = sales.select({
    due: day.addInterval(30, "days"),
    noon: day.addInterval(12, "hour"),
    hour: col("at").truncate("hour"),
    year: day.extract("year"),
    epoch: day.extract("epoch"),
  });
  expectTypeOf(only(query.toArray({ int64: "bigint" }))).toEqualTypeOf<{
    due: string;
    noon: string | Date;
    hour: Date;
    year: bigint;
    epoch: number;
  }>();
});

test("a whole literal is an int64", () => {
  const query = small.select({
    one: lit(1),
    half: lit(0.5),
    some: lit(Math.random()),
    flag: when(col("id").gt(1)).then(1).otherwise(0),
  });
  expectTypeOf(only(query.toArray({ int64: "bigint" }))).toEqualTypeOf<{
    one: bigint;
    half: number;
    some: number | bigint;
    flag: bigint;
  }>();
  expectTypeOf(only(query.toArray())).toEqualTypeOf<{
    one: number;
    half: number;
    some: number;
    flag: number;
  }>();
});

test("an aggregate may be null if its column may be, or if there are no groups", () => {
  const aggregates = {
    rows: count(),
    notes: countDistinct("note"),
    spent: sum("price"),
    mean: avg("price"),
    middle: median("quantity"),
    high: quantile("price", 0.9),
    third: quantile("price", 1 / 3),
    last: max("at"),
    note: anyValue("note"),
    spread: stddev("quantity"),
    all: list("note"),
    names: stringAgg("region"),
  };
  expectTypeOf(
    only(
      sales
        .groupBy("id", { year: col("at").extract("year") })
        .aggregate(aggregates)
        .toArray(),
    ),
  ).toEqualTypeOf<{
    id: number;
    year: number;
    rows: number;
    notes: number;
    spent: string;
    mean: number;
    middle: number;
    high: string;
    third: string | number;
    last: Date;
    note: string | null;
    spread: number | null;
    all: (string | null)[];
    names: string;
  }>();
  const { rows, spent, all } = aggregates;
  expectTypeOf(only(sales.aggregate({ rows, spent, all }).toArray())).toEqualTypeOf<{
    rows: number;
    spent: string | null;
    all: (string | null)[] | null;
  }>();
});

test("a bare expression has a name that the compiler does not know", () => {
  const row = only(sales.select("id", col("quantity").add(1)).toArray());
  expectTypeOf(row.id).toEqualTypeOf<number>();
  expectTypeOf(row["quantity + 1"]).toBeUnknown();
});

test("an as-of join has on and by once, and is a left join unless told otherwise", () => {
  const left = sales.select("region", "id", "at");
  type Row<Right> = { region: string; id: number; at: Date; at_right: Right };
  const options = { on: "id", by: ["region"] } as const;
  expectTypeOf(only(left.joinAsOf(left, options).toArray())).toEqualTypeOf<Row<Date | null>>();
  expectTypeOf(only(left.joinAsOf(left, { ...options, how: "inner" }).toArray())).toEqualTypeOf<Row<Date>>();
});

test("a join has suffixes, and nulls on the sides that may be missing", () => {
  const left = sales.select("region", "id", "at");
  const right = regions.select("region", "id");
  expectTypeOf(only(left.join(right, { on: "region" }).toArray())).toEqualTypeOf<{
    region: string;
    id: number;
    at: Date;
    id_right: number;
  }>();
  expectTypeOf(only(left.join(right, { on: "region", how: "left", suffix: "2" }).toArray())).toEqualTypeOf<{
    region: string;
    id: number;
    at: Date;
    id2: number | null;
  }>();
  expectTypeOf(only(left.join(right, { on: ["region", "id"], how: "right" }).toArray())).toEqualTypeOf<{
    region: string;
    id: number;
    at: Date | null;
  }>();
  expectTypeOf(
    only(left.drop("id").join(right, { leftOn: "region", rightOn: "region", how: "full" }).toArray()),
  ).toEqualTypeOf<{
    region: string | null;
    at: Date | null;
    region_right: string | null;
    id: number | null;
  }>();
  expectTypeOf(left.join(right, { on: "id", how: "anti" })).toEqualTypeOf(left);
  const row = only(left.join(untyped, { on: "id" }).sort("anything").toArray());
  expectTypeOf(row.at).toEqualTypeOf<Date>();
});

test("a pivot has the columns of its listed values, and an unpivot the names of its columns", () => {
  const byRegion = sales.groupBy("region");
  expectTypeOf(only(byRegion.pivot("id", count(), { values: [1, null] }).toArray())).toEqualTypeOf<{
    region: string;
    1: number;
    NULL: number;
  }>();
  expectTypeOf(only(byRegion.pivot("note", max("at"), { values: ["x"] }).toArray())).toEqualTypeOf<{
    region: string;
    x: Date | null;
  }>();
  expectTypeOf(only(byRegion.pivot("id", count()).toArray())).toEqualTypeOf<{
    [name: string]: unknown;
    region: string;
  }>();
  expectTypeOf(only(small.unpivot(["region", "note"], { value: "text" }).toArray())).toEqualTypeOf<{
    id: number;
    name: "region" | "note";
    text: string | null;
  }>();
  // @ts-expect-error: there is no such column
  byRegion.pivot("id", sum("prize"));
  // @ts-expect-error: there is no such column
  small.unpivot(["price"]);
});

test("explode gives a list's items", () => {
  const lists = small.groupBy("region").aggregate({ notes: list("note") });
  expectTypeOf(only(lists.explode("notes").toArray())).toEqualTypeOf<{
    region: string;
    notes: string | null;
  }>();
  expectTypeOf(only(untyped.explode("tags").toArray()).tags).toBeUnknown();
  // @ts-expect-error: it is no list
  lists.explode("region");
});

test("a window has its function's type, and is null where its frame may be empty", () => {
  const windows = sales.select({
    place: rank().over({
      partitionBy: ["region", col("at").extract("year")],
      orderBy: [desc("price"), "id"],
    }),
    total: sum("price").over({ partitionBy: col("region") }),
    recent: sum("quantity").over({ orderBy: "at", range: ["-30 days", "-1 day"] }),
    near: count().over({ rows: [-1, 1] }),
    mixed: sum("id").over({ orderBy: "at", range: ["-1 day", 0] }),
    before: lag("at").over(),
    after: lead("region", 1, "none").over(),
    first: firstValue("region").over({ orderBy: "id" }),
    next: firstValue("region").over({ rows: [1, Infinity] }),
    share: percentRank().over().mul(2),
  });
  expectTypeOf(only(windows.toArray())).toEqualTypeOf<{
    place: number;
    total: string;
    recent: number | null;
    near: number;
    mixed: number | null;
    before: Date | null;
    after: string;
    first: string;
    next: string | null;
    share: number;
  }>();
});
