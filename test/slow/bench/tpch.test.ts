import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { tableFile } from "../../../bench/data/table-file.ts";
import { findTable } from "../../../bench/data/tables.ts";
import { SUITES, suiteFile } from "../../../bench/suites.ts";
import { withDuckDb } from "../../../bench/support/duckdb.ts";
import { TPCH_QUERIES } from "../../../bench/tpch/queries.ts";
import { viewsSql, withFiles } from "../../../bench/tpch/run.ts";
import { verifyTpch } from "../../../bench/tpch/verify.ts";

/** Large enough that every query finds rows. */
const SCALE = 0.02;
const OPTIONS = { memoryLimit: "4MiB", threads: 0 };

const folder = mkdtempSync(join(tmpdir(), "spillway-tpch-"));
afterAll(() => rmSync(folder, { recursive: true, force: true }));
const fileOf = (table) => tableFile(findTable(table), SCALE, folder);

test.each(TPCH_QUERIES)("$name gives DuckDB's answer", async (query) => {
  const run = await withFiles(query, fileOf);
  const { difference, stats } = await verifyTpch(run, OPTIONS);
  expect(difference).toBeUndefined();
  // A sum over no rows would still be a row.
  const [first] = await withDuckDb(async (connection) => {
    await connection.run(viewsSql(run));
    return (await connection.runAndReadAll(run.sql)).getRows();
  });
  expect(first).not.toContain(null);
  if (query.name === "q18") expect(stats.spilledBytes).toBeGreaterThan(0);
});

test.each(Object.values(SUITES).flatMap(({ queries }) => queries))(
  "$name gives DuckDB's answer",
  async (query) => {
    const run = await withFiles(query, (table) => suiteFile(table, 0.002, folder));
    const { difference, stats } = await verifyTpch(run, { memoryLimit: "16MiB", threads: 0 });
    expect(difference).toBeUndefined();
    expect(stats.rows).toBeGreaterThan(0);
  },
);

test.each([
  ["in order", true],
  ["in no order", false],
])("a changed value is found among rows %s", async (_, ordered) => {
  const [q1] = TPCH_QUERIES;
  const run = await withFiles({ ...q1, ordered }, fileOf);
  const changed = run.sql.replace("sum(l_quantity)", "sum(l_quantity + 1)");
  expect((await verifyTpch(run, OPTIONS, changed)).difference).toMatch(/row/);
});
