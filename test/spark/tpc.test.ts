import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { differenceWithTies, withTiesBroken } from "../../bench/verify.ts";
import { bothEngines } from "../support/spark.ts";

const SHARED = resolve(process.env.SPILLWAY_SHARED ?? "../shared");

describe.runIf(existsSync(SHARED)).each([
  ["tpch", "tpch-sf0.1", [1, 15, 22]],
  ["tpcds", "tpcds-sample", [36, 51]],
])("%s", (suite, tables, few) => {
  const { local, spark } = bothEngines();
  const namesIn = (folder, ending) =>
    existsSync(SHARED) ? readdirSync(join(SHARED, folder)).filter((name) => name.endsWith(ending)) : [];
  for (const file of namesIn(tables, ".parquet"))
    for (const engine of [local, spark])
      engine.register(file.split(".")[0], engine.read(join(SHARED, tables, file)));
  const isWanted = (file) => process.env.SPARK_ALL || few.includes(Number(/\d+/.exec(file)));

  // Many of the queries leave ties in their ORDER BY, and cut through those with a LIMIT.
  test.each(namesIn(`tpc-queries/${suite}`, ".sql").filter(isWanted))("%s", async (file) => {
    const text = readFileSync(join(SHARED, "tpc-queries", suite, file), "utf8").replace(/;\s*$/, "");
    const columns = (await local.sql(text).schema()).map(({ name }) => name);
    const rowsOf = async (engine, sql) =>
      (await engine.sql(sql).toArray()).map((row) => columns.map((name) => row[name]));
    const { limit, texts } = withTiesBroken(text, columns);
    const [actual, rising, falling] = await Promise.all([
      rowsOf(spark, text),
      ...texts.map((sql) => rowsOf(local, sql)),
    ]);
    expect(differenceWithTies(actual, rising, falling, limit)).toBe(undefined);
  });
});
