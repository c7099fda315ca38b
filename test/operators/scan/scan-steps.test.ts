import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";

const ROWS = 4096;

/** Two partitions, of which only the first has the two keys that are looked for. */
async function joined(schema) {
  const folder = temporaryFolder();
  for (const part of [0, 1]) {
    mkdirSync(join(folder, `part=${part}`));
    const path = await writeParquet(`select (i % 200)::int n, i + ${part * ROWS} k from range(${ROWS}) t(i)`);
    copyFileSync(path, join(folder, `part=${part}`, "data.parquet"));
  }
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const tables = {
    facts: engine.read(join(folder, "*", "*.parquet"), { schema }),
    few: engine.from([{ k: 5n }, { k: 2007n }]),
  };
  return rowsWithStats(
    engine.sql("select part, n, k from facts join few using (k) where n <> 1 order by k", [], tables),
  );
}

test.each([{}, { n: "int64" }, { n: "float64" }])(
  "a join's filter passes keys and the types %j",
  async (schema) => {
    const { rows, stats } = await joined(schema);
    const rowsOf = (name) => stats.operators.filter((each) => each.name === name).map(({ rows }) => rows);
    expect(rows.map((row) => Object.values(row).join())).toEqual(["0,5,5", "0,7,2007"]);
    expect(rowsOf("Filter")).toEqual([2]);
    expect(rowsOf("Scan")).toContain(2 * ROWS);
  },
);

test("it hides no value that a type cannot hold", async () => {
  await expect(joined({ n: "int8" })).rejects.toThrow('column "n" has a value that int8 cannot hold');
});
