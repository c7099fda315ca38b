// Compares each generated table with the real one at scale 0.1. Fails unless each column has the same type, and a
// distinct count and a zstd-compressed size within 10%.
//   node build/ci/check-data.js REAL_TABLES
import assert from "node:assert/strict";
import { join } from "node:path";
import { SEED, writeParquet } from "../bench/data/files.ts";
import { TABLES } from "../bench/data/tpch.ts";
import { sqlString, withDuckDb, withTemporaryFolder } from "../bench/support.ts";

const TOLERANCE = 0.1;
/** A column of a few rows, such as the five regions' comments, is off by this much by chance alone. */
const SLACK = { distinct: 0, zstdBytes: 100 };

interface ColumnProfile {
  name: string;
  type: string;
  distinct: number;
  zstdBytes: number;
}

/** Measures each column of a Parquet file. It is rewritten first, so its own encoding plays no part. */
function profileColumns(path: string): Promise<ColumnProfile[]> {
  return withTemporaryFolder((folder) =>
    withDuckDb(async (connection) => {
      const copy = sqlString(join(folder, "zstd.parquet"));
      await connection.run(`COPY (FROM read_parquet(${sqlString(path)})) TO ${copy} (COMPRESSION zstd)`);
      const profiles = await connection.runAndReadAll(`
        SELECT column_name, column_type, distinct_count, zstd_bytes
        FROM (DESCRIBE FROM ${copy})
        JOIN (
          UNPIVOT (SELECT count(DISTINCT COLUMNS(*)) FROM ${copy}) ON COLUMNS(*)
          INTO NAME column_name VALUE distinct_count
        ) USING (column_name)
        JOIN (
          SELECT path_in_schema AS column_name, column_id, sum(total_compressed_size) AS zstd_bytes
          FROM parquet_metadata(${copy}) GROUP BY ALL
        ) USING (column_name)
        ORDER BY column_id`);
      return profiles.getRows().map(([name, type, distinct, zstdBytes]) => ({
        name: String(name),
        type: String(type),
        distinct: Number(distinct),
        zstdBytes: Number(zstdBytes),
      }));
    }),
  );
}

for (const table of TABLES) {
  const real = await profileColumns(join(process.argv[2], `${table.name}.parquet`));
  // Generated afresh, because a kept file may come from an older generator.
  const generated = await withTemporaryFolder(async (folder) => {
    const path = join(folder, "generated.parquet");
    await writeParquet(table, { scale: 0.1, seed: SEED }, path);
    return profileColumns(path);
  });
  const schemaOf = (columns: ColumnProfile[]): string[] => columns.map(({ name, type }) => `${name} ${type}`);
  assert.deepEqual(schemaOf(generated), schemaOf(real));
  for (const [place, column] of real.entries()) {
    for (const measure of ["distinct", "zstdBytes"] as const) {
      const [ours, theirs] = [generated[place][measure], column[measure]];
      const isClose = Math.abs(ours - theirs) <= Math.max(TOLERANCE * theirs, SLACK[measure]);
      assert.ok(isClose, `${column.name}, ${measure}: ${ours}, and not near ${theirs}`);
    }
  }
  console.log(`${table.name}: every column is close to the real one.`);
}
