import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { LazyList } from "../../../../io/compact-lists.ts";
import { localStore } from "../../../../io/local/local-store.ts";
import { poolExtent } from "../../../../memory/shared-memory.ts";
import { KiB, MiB } from "../../../../memory/sizes.ts";
import { parquetSource } from "../../../../operators/scan/parquet/source.ts";
import { TaskScope } from "../../../../runtime/task-scope.ts";
import { createHarness, POISON, startPlan } from "../../../support/harness.ts";
import { scanParquet, writeParquet } from "../../../support/parquet.ts";
import { temporaryFolder } from "../../../support/temporary-folder.ts";

const QUERY = `select i, if(i % 7 = 0, null, i % 5)::tinyint as few, i % 3 = 0 as flag, i::decimal(30,2) as wide,
  if(i % 4 = 0, null, 'text ' || i) as text, ['air', 'rail', null][1 + i % 3] as mode from range(200) t(i)`;

const NESTED = `select i, i / 3 as split, if(i % 4 = 0, null, 'text ' || i) as text, md5(i::varchar)::uuid as id, to_days(i::int) as span,
  if(i % 5 = 0, null, list_transform(range(i % 4), lambda n: {n: n * i, tags: [null, 't' || n * i]})) as list,
  map {'k' || i: i % 2 = 0} as map from range(150) t(i)`;

const refusal = (problem) => ({ code: "INVALID_INPUT", message: expect.stringMatching(problem) });

test("a file that is missing, cut short or encrypted is refused, saying why", async () => {
  const path = await writeParquet(QUERY);
  const bytes = readFileSync(path);
  const { scope } = await createHarness();
  // A query holds each path to one version.
  const open = (contents) => {
    const own = join(temporaryFolder(), "damaged.parquet");
    writeFileSync(own, contents);
    return parquetSource({ store: localStore, paths: LazyList.of([own]) }).open(scope, {});
  };

  await expect(
    parquetSource({ store: localStore, paths: LazyList.of([`${path}.gone`]) }).open(scope, {}),
  ).rejects.toMatchObject(refusal("gone.*no such file"));
  await expect(
    parquetSource({ store: localStore, paths: LazyList.of([dirname(path)]) }).open(scope, {}),
  ).rejects.toMatchObject({
    code: "INVALID_INPUT",
  });
  await expect(open("")).rejects.toMatchObject(refusal("truncated"));
  await expect(open(bytes.subarray(0, -1))).rejects.toMatchObject(refusal("truncated"));
  await expect(open(bytes.subarray(-100))).rejects.toMatchObject(refusal("longer than the file"));
  await expect(open(bytes.subarray(100))).rejects.toMatchObject(refusal("misdescribes"));
  await expect(open(bytes.with(-1, "E".charCodeAt(0)))).rejects.toMatchObject(refusal("encrypted"));
});

test("a file that becomes shorter during the scan is refused", async () => {
  const path = await writeParquet("select hash(i) from range(100000) t(i)");

  const scan = scanParquet(await createHarness(), path, { afterBatch: () => truncateSync(path, 100) });

  await expect(scan).rejects.toMatchObject(refusal("changed while it was read"));
});

test.each([
  ["uncompressed", QUERY, 300],
  ["snappy", QUERY, 300],
  ["zstd", QUERY, 300],
  ["uncompressed, parquet_version v2", NESTED, 400],
  ["lz4, parquet_version v2", NESTED, 100],
  ["gzip", NESTED, 50],
])("a changed file gives rows or a refusal, and no stray write: %s", async (codec, query, numRuns) => {
  const path = await writeParquet(query, `compression ${codec}`);
  const original = readFileSync(path);
  const { machine, pool, scheduler, spillSpace } = await createHarness({ limit: MiB });
  const { address } = poolExtent(MiB);
  const poisoned = Buffer.alloc(pool.capacity, POISON);
  const sizing = { batchBytes: 4 * KiB, tasks: 1 };

  async function scanAll(allowCodes) {
    const control = new AbortController();
    const scope = new TaskScope(scheduler, control);
    try {
      const source = await parquetSource({ store: localStore, paths: LazyList.of([path]) }).open(scope, {});
      const columns = source.columns.flatMap(({ type }, index) => (type ? [index] : []));
      const scan = await source.scan({ columns, allowCodes, rowLimit: Infinity });
      const { batches } = await startPlan({ scope, pool, control, sizing, spillSpace }, scan);
      for await (const { block } of batches) block.release();
    } catch (error) {
      if (error.code !== "INVALID_INPUT" && error.code !== "MEMORY_LIMIT") throw error;
    } finally {
      await scope.close(new Error("The scan ended."));
    }
  }

  const changes = fc.array(fc.tuple(fc.noBias(fc.nat(original.length - 1)), fc.nat(255)), {
    minLength: 1,
    maxLength: 3,
  });
  await fc.assert(
    fc.asyncProperty(changes, fc.boolean(), async (changed, allowCodes) => {
      writeFileSync(
        path,
        changed.reduce((bytes, [at, byte]) => bytes.with(at, byte), original),
      );
      await scanAll(allowCodes);
      // Released blocks are poisoned, so any other byte was written outside a block.
      return pool.reservedBytes === 0 && poisoned.equals(machine.bytes(address, pool.capacity));
    }),
    { seed: 1, numRuns },
  );
});
