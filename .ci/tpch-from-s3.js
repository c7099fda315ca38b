// Checks that TPC-H gives the same rows from s3://test as from a folder, under 32 MiB. See with-seaweedfs.js.
//   node .ci/tpch-from-s3.js TABLES QUERIES
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Engine } from "spillway";

assert.ok(process.env.SPILLWAY_TEST_S3, "Run this through with-seaweedfs.js.");
const [tables, queries] = process.argv.slice(2);
const namesIn = (folder, extension) => readdirSync(folder).filter((name) => name.endsWith(extension));
const engines = [tables, "s3://test"].map((folder) => {
  const engine = new Engine({ memoryLimit: "32MiB" });
  for (const name of namesIn(tables, ".parquet"))
    engine.register(basename(name, ".parquet"), engine.read(`${folder}/${name}`));
  return engine;
});

assert.equal(namesIn(queries, ".sql").length, 22);
for (const name of namesIn(queries, ".sql")) {
  const sql = readFileSync(join(queries, name), "utf8");
  const expected = await engines[0].sql(sql).toArray();
  assert.deepEqual(await engines[1].sql(sql).toArray(), expected, name);
  console.log(`${name}: the same ${expected.length} rows from S3 as from disk.`);
}
for (const engine of engines) await engine.close();
