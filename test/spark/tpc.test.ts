import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { bothEngines, verdictOn } from "../support/spark.ts";

const SHARED = resolve(process.env.SPILLWAY_SHARED ?? "../shared");

describe.runIf(existsSync(SHARED)).each([
  ["tpch", "tpch-sf0.1"],
  ["tpcds", "tpcds-sample"],
])("%s", (suite, tables) => {
  const engines = bothEngines();
  const namesIn = (folder, ending) =>
    existsSync(SHARED) ? readdirSync(join(SHARED, folder)).filter((name) => name.endsWith(ending)) : [];
  for (const file of namesIn(tables, ".parquet"))
    for (const engine of Object.values(engines))
      engine.register(file.split(".")[0], engine.read(join(SHARED, tables, file)));

  test.each(namesIn(`tpc-queries/${suite}`, ".sql"))("%s", async (file) => {
    const text = readFileSync(join(SHARED, "tpc-queries", suite, file), "utf8");
    expect(await verdictOn(engines, (engine) => engine.sql(text))).toBe("same");
  });
});
