import { asc, coalesce, col, concat, count, desc, lag, lit, quantile, rank, sum, when } from "spillway";
import { test } from "vitest";
import { regions, sales } from "./tables.ts";

test("a misspelt column in a verb does not compile", () => {
  // @ts-expect-error: "prize" is no column.
  sales.select("id", "prize");
  // @ts-expect-error: "prize" is no column.
  sales.select({ cost: "prize" });
  // @ts-expect-error: "prize" is no column.
  sales.drop("prize");
  // @ts-expect-error: "prize" is no column.
  sales.rename({ id: "key", prize: "cost" });
  // @ts-expect-error: "prize" is no column.
  sales.sort("id", "prize");
  // @ts-expect-error: "prize" is no column.
  sales.sort("id", asc("prize"));
  // @ts-expect-error: "prize" is no column.
  sales.sort(desc("prize", { nulls: "first" }));
  // @ts-expect-error: "prize" is no column.
  sales.groupBy("prize");
  // @ts-expect-error: "prize" is no column.
  sales.aggregate({ total: sum("prize") });
  // @ts-expect-error: "prize" is no column.
  sales.groupBy("id").aggregate({ rows: count(), priced: count("prize") });
  sales.sort("id", desc("price"), asc(col("region").lower()), col("at"));
});

test("join keys are checked on their own side", () => {
  // @ts-expect-error: only the left has "price".
  sales.join(regions, { on: "price" });
  // @ts-expect-error: only the right has "manager".
  sales.join(regions, { on: ["id", "manager"] });
  // @ts-expect-error: only the right has "manager".
  sales.join(regions, { leftOn: "manager", rightOn: "id" });
  // @ts-expect-error: only the left has "price".
  sales.join(regions, { leftOn: ["id"], rightOn: [col("price")] });
  // @ts-expect-error: only the left has "price".
  sales.joinAsOf(regions, { on: "id", by: "price" });
  // @ts-expect-error: it is called "full".
  sales.join(regions, { on: "id", how: "outer" });
  sales.join(regions, { leftOn: ["id", col("note").lower()], rightOn: ["id", col("manager").field("name")] });
});

test("a misspelt column is found anywhere in an expression", () => {
  // @ts-expect-error: "prize" is no column.
  sales.filter(col("prize").gt(1));
  // @ts-expect-error: "prize" is no column.
  sales.filter(col("id").between(1, col("prize").abs()).not());
  // @ts-expect-error: "prize" is no column.
  sales.filter(col("id").isIn([1, col("prize")]));
  // @ts-expect-error: "prize" is no column.
  sales.withColumns({ a: when(col("id").gt(1)).then(col("prize")) });
  // @ts-expect-error: "prize" is no column.
  sales.withColumns({ a: when(col("id").gt(1)).then(1).when(col("prize").isNull()).then(2).otherwise(3) });
  // @ts-expect-error: "prize" is no column.
  sales.select({ a: coalesce(col("price"), col("prize")) });
  // @ts-expect-error: "prize" is no column.
  sales.groupBy({ a: concat(lit("x"), col("prize").cast("string")) });
  // @ts-expect-error: "prize" is no column.
  sales.aggregate({ a: quantile(col("prize").mul(2), 0.5) });
  sales.filter(col("region").eq("prize").or(col("note").isIn("prize", "other")));
});

test("a column exists only from the verb that makes it to the one that removes it", () => {
  sales
    .rename({ price: "cost" })
    .withColumns({ twice: col("cost").mul(2) })
    .sort("twice");
  // @ts-expect-error: it was renamed.
  sales.rename({ price: "cost" }).sort("price");
  // @ts-expect-error: it was not selected.
  sales.select("id").sort("price");
  // @ts-expect-error: it is neither a key nor an aggregate.
  sales.groupBy("id").aggregate({ rows: count() }).sort("price");
  // @ts-expect-error: a semi join has only the left's columns.
  sales.join(regions, { on: "id", how: "semi" }).sort("manager");
});

test("what would be refused at run time does not compile", () => {
  // @ts-expect-error: that is isNull().
  col("note").eq(null);
  // @ts-expect-error: a bare string is ambiguous.
  coalesce(col("note"), "none");
  // @ts-expect-error: an aggregate is no expression.
  sales.select({ total: sum("price") });
  // @ts-expect-error: an expression is no aggregate.
  sales.aggregate({ total: col("price") });
  // @ts-expect-error: a sort key is no expression.
  sales.groupBy(desc("price"));
  // @ts-expect-error: a function is no expression.
  sales.filter(() => true);
  // @ts-expect-error: then() is missing.
  sales.select({ a: when(col("id").gt(1)) });
});

test("a window's columns are checked", () => {
  // @ts-expect-error: "prize" is no column.
  sales.select({ n: count().over({ partitionBy: ["id", "prize"] }) });
  // @ts-expect-error: "prize" is no column.
  sales.select({ n: rank().over({ orderBy: desc("prize") }) });
  // @ts-expect-error: "prize" is no column.
  sales.withColumns({ n: lag("prize").over() });
  // @ts-expect-error: it lacks over().
  sales.withColumns({ n: rank() });
  // @ts-expect-error: only a range takes time.
  count().over({ rows: ["-1 day", 0] });
  sales.filter(
    rank()
      .over({ partitionBy: "region", orderBy: ["id", desc("price")] })
      .le(3),
  );
});
