import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sqlString, withDuckDb } from "../../../bench/support/duckdb.ts";
import { withTemporaryFolder } from "../../../bench/support/temporary-folder.ts";
import { tpcdsQueriesIn } from "../../../bench/tpcds/queries.ts";
import { verifyTpcds } from "../../../bench/tpcds/verify.ts";
import { withFiles } from "../../../bench/tpch/run.ts";

/** The limit cuts through a tie of a key that is not in the result. */
const TIED = "select i from (from item order by i * 7 % 30) order by i % 3 limit 15";
const UNORDERED = "select i from (from item order by i desc)";

test.each([
  [TIED, TIED, undefined],
  [TIED, TIED.replace("i % 3 limit", "i % 3 desc limit"), "row 1 is"],
  [TIED, TIED.replace("i % 3 limit", "i % 3, i limit"), "row 2 is"],
  [TIED, TIED.replace("15", "16"), "15 rows, not 16"],
  [UNORDERED, "select i from item", undefined],
  [UNORDERED, "select i + 1 from item", "row 30 is"],
])("%s beside DuckDB's %s", (sql, reference, expected) =>
  withTemporaryFolder(async (folder) => {
    const file = join(folder, "item.parquet");
    await withDuckDb((connection) => connection.run(`copy (from range(30) t(i)) to ${sqlString(file)}`));
    writeFileSync(join(folder, "07.sql"), `${sql};\n`);
    const [query] = tpcdsQueriesIn(folder, folder);
    expect(query).toMatchObject({ name: "q7", tables: ["item"] });

    const run = await withFiles(query, async () => file);
    const { difference } = await verifyTpcds(run, { memoryLimit: "8MiB", threads: 0 }, reference);
    expect(difference).toEqual(expected && expect.stringContaining(expected));
  }),
);
