import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { KiB, MiB } from "../../../../memory/sizes.ts";
import { col } from "../../../../src/index.ts";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../../../support/engine.ts";
import { writeParquet } from "../../../support/parquet.ts";

const ROWS = 6000;
const TIGHT = 2 * MiB;
const KINDS = [
  (n) => `hash(i, ${n})`,
  (n) => `if(hash(i, ${n}) % 5 = 0, null, md5((i + ${n})::text))`,
  (n) => `hash(i, ${n}) / 7`,
  (n) => `'label ' || (i + ${n}) % 7`,
  (n) => `[{ a: hash(i, ${n}), b: i % 3 = 0 }, null][:i % 3]`,
];

function wideFile(options = "", rows = ROWS) {
  const columns = Array.from({ length: 50 }, (_, n) => `${KINDS[n % KINDS.length](n)} as c${n}`);
  return writeParquet(`select i::int as id, ${columns} from range(${rows}) t(i)`, options);
}

const scanOf = (stats) => stats.operators.findLast(({ name }) => name === "Scan");

/** The query must spill in its scan under the tight limit, and give what it gives without doing so. */
async function expectStriped(query, options = {}) {
  const [tight, roomy] = [
    await guardedEngine({ memoryLimit: TIGHT, ...options }),
    await guardedEngine({ memoryLimit: 128 * MiB, unguarded: true }),
  ];
  const paths = [tight, roomy].map(() => join(temporaryFolder(), "rows.ndjson"));
  const striped = await tight.whileShrinking(query(tight).write(paths[0]));
  const whole = await query(roomy).write(paths[1]);
  expect(scanOf(striped).spillCount).toBeGreaterThan(1);
  expect(scanOf(whole).spillCount).toBe(0);
  expect(striped.rows).toBeGreaterThan(0);
  expect(readFileSync(paths[0]).equals(readFileSync(paths[1]))).toBe(true);
  tight.expectEmpty();
  return striped;
}

test.each([
  ["snappy", { threads: 2 }],
  ["zstd", { spill: { compression: "none", validate: true } }],
])("columns whose cursors do not fit are read in stripes, under %s", async (codec, options) => {
  const path = await wideFile(`compression ${codec}`);
  await expectStriped((engine) => engine.read(path), options);
});

test("stripes serve a sort on codes, its first rows, skipped row groups and a glob", async () => {
  const path = await wideFile("row_group_size 6144", 12_500);
  await expectStriped((engine) => engine.read(path).limit(7000).sort("c3"));
  await expectStriped((engine) => engine.read(path).sort("c0").limit(2));
  const late = await expectStriped((engine) => engine.read(path).filter(col("id").gt(12_000)));
  expect(late.rows).toBe(499);
  copyFileSync(path, join(dirname(path), "more.parquet"));
  await expectStriped((engine) => engine.read(join(dirname(path), "*.parquet")).limit(12_600));
});

test("limit(1) spills one row", async () => {
  const path = await wideFile();
  const scan = scanOf(await expectStriped((engine) => engine.read(path).limit(1)));
  expect(scan.spilledRows).toBe(scan.spillCount);
});

test("long values in different rows of many stripes are not in memory at once", async () => {
  const columns = Array.from(
    { length: 40 },
    (_, n) => `repeat(md5((i + ${n})::text), if(i = ${n * 50}, 2000, 1)) as c${n}`,
  );
  const path = await writeParquet(`select ${columns} from range(2500) t(i)`);
  await expectStriped((engine) => engine.read(path));
});

test("dictionaries that are larger than the footer suggests turn a scan to stripes midway", async () => {
  const columns = [0, 1, 2, 3, 4, 5].map(
    (n) => `repeat('x', if(i < 2048, 1, 16000)) || (i + ${n}) % 150 as c${n}`,
  );
  const options = `row_group_size 2048, string_dictionary_page_size_limit ${64 * MiB}, dictionary_size_limit 1000`;
  const path = await writeParquet(`select ${columns} from range(2400) t(i)`, options);
  const stats = await expectStriped((engine) => engine.read(path), { memoryLimit: 12 * MiB });
  expect(scanOf(stats).spilledRows).toBeLessThan(2048 * 2);
});

test("damage in a stripe fails only a query that needs its rows", async () => {
  const columns = Array.from({ length: 100 }, (_, n) => `'row ' || i || ' of ${n};' as c${n}`);
  const path = await writeParquet(`select ${columns} from range(1000) t(i)`, "compression uncompressed");
  const bytes = readFileSync(path);
  bytes[bytes.indexOf("row 990 of 50;")] = 0xff;
  writeFileSync(path, bytes);
  const engine = await guardedEngine({ memoryLimit: 1024 * KiB });
  const { rows, stats } = await rowsWithStats(engine.read(path).filter(col("c0").like("%7%")).limit(1));
  expect(rows[0].c99).toBe("row 7 of 99;");
  expect(scanOf(stats).spillCount).toBeGreaterThan(1);
  await expect(engine.read(path).analyze()).rejects.toThrow(/column "c50"/);
  engine.expectEmpty();
});

test("an abort or a full disk in mid-stripe leaves nothing", async () => {
  const path = await wideFile();
  const engine = await guardedEngine({ memoryLimit: TIGHT, threads: 2 });
  const { scheduler, spillSpace } = engine.core;
  const { run } = scheduler;
  for (const name of ["writeParts", "loadPieces"]) {
    const control = new AbortController();
    scheduler.run = (job, ...rest) => {
      const running = run.call(scheduler, job, ...rest);
      if (job.name === name && spillSpace.bytesOnDisk > 100 * KiB) control.abort(new Error("enough"));
      return running;
    };
    await expect(engine.read(path).analyze({ signal: control.signal })).rejects.toThrow("enough");
    engine.expectEmpty();
  }
  const capped = await guardedEngine({ memoryLimit: TIGHT, spill: { limit: 200 * KiB } });
  await expect(capped.read(path).analyze()).rejects.toMatchObject({ code: "SPILL_LIMIT" });
  capped.expectEmpty();
});
