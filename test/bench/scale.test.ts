import { join } from "node:path";
import { expect, test } from "vitest";
import { faultsIn } from "../../bench/scale/check.ts";
import { withDuckDb } from "../../bench/support/duckdb.ts";
import { temporaryFolder } from "../support/temporary-folder.ts";

const SORT = { kind: "sort", keys: [{ column: "a" }, { column: "b" }], payload: ["c"] };
const GROUPING = { kind: "grouping", keys: ["a"], aggregates: [{ name: "c" }] };

test.each([
  [SORT, "(1, 1, 7), (1, 2, 8), (2, 1, 9)", []],
  [SORT, "(1, 2, 8), (1, 1, 7), (2, 1, 9)", ["rows out of order"]],
  [SORT, "(1, 1, 8), (1, 2, 7), (2, 1, 9)", ["rows"]],
  [GROUPING, "(2, 0, 9), (1, 0, 8)", []],
  [GROUPING, "(2, 0, 8), (1, 0, 8)", ["groups of one row"]],
  [GROUPING, "(2, 0, 9), (1, 0, 8), (1, 0, 7)", ["groups of several rows"]],
])("the check at scale finds what is wrong: %#", async (query, rows, faults) => {
  const [lineitem, result] = ["lineitem", "result"].map((name) => join(temporaryFolder(), `${name}.parquet`));
  await withDuckDb(async (connection) => {
    await connection.run(`copy (from (values (2, 1, 9), (1, 2, 8), (1, 1, 7)) t(a, b, c)) to '${lineitem}'`);
    await connection.run(`copy (from (values ${rows}) t(a, b, c)) to '${result}'`);
  });
  const found = await faultsIn(result, query as never, { lineitem, orders: lineitem });
  expect(found.map((fault) => fault.split(":")[0])).toEqual(faults);
});
