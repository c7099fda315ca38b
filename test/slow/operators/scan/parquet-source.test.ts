import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { maxBatchRows } from "../../../../columns/batch.ts";
import { typeName } from "../../../../columns/type-names.ts";
import { storagesOf } from "../../../../columns/types.ts";
import { KiB, MiB, total } from "../../../../memory/sizes.ts";
import { RunningPlan } from "../../../../src/execution/execution.ts";
import { createHarness } from "../../../support/harness.ts";
import {
  expectedColumns,
  firstDifference,
  openScan,
  scanParquet,
  writeParquet,
} from "../../../support/parquet.ts";

/** By the name of the type, an expression in the integer `n`. */
const TYPES = {
  bool: "n % 3 = 0",
  int8: "(n % 256 - 128)::tinyint",
  uint8: "(n % 256)::utinyint",
  int16: "(n % 65536 - 32768)::smallint",
  uint16: "(n % 65536)::usmallint",
  int32: "(n - 2147483648)::int",
  uint32: "(4294967295 - n)::uint32",
  int64: "(n - 2147483648) * 4294967295",
  uint64: "(18446744073709551615 - n)::ubigint",
  float32: "(n / 7)::float",
  float64: "case n % 11 when 0 then 'nan'::double when 1 then -0.0::double else n / 7 end",
  "decimal(4,1)": "((n % 1999 - 999) / 10)::decimal(4,1)",
  "decimal(18,3)": "(n - 2147483648)::decimal(18,3)",
  "decimal(38,2)": "((n - 2147483648)::hugeint * 123456789012345678901234)::decimal(38,2)",
  date: "date '1960-01-01' + (n % 40000)::int",
  timestamp: "make_timestamp(n * 1000003)",
  string: "repeat('é', (n % 40)::int) || case when n % 5 > 0 then n::varchar else '' end",
  binary: "unhex(md5(n::varchar))",
};

/** Each type four times: with many values and with few, with nulls (scattered, and in long runs) and without. */
function everyType(rows) {
  const isNull = "hash(i, 1) % 4 = 0 or i // 700 % 5 = 1";
  const variants = { many: "h", few: "h % 37 * 99999989", manyNulls: `if(${isNull}, null, h)` };
  variants.fewNulls = `if(${isNull}, null, ${variants.few})`;
  const columns = Object.entries(variants).flatMap(([variant, n]) =>
    Object.entries(TYPES).map(
      ([type, value]) => `${value.replaceAll(/\bn\b/g, `(${n})`)} as "${type} ${variant}"`,
    ),
  );
  return `select ${columns} from (select i, (hash(i) % 4294967296)::bigint as h from range(${rows}) t(i))`;
}

/** Pages much longer than a window. */
const longPages = (
  rows,
) => `select i, hash(i) % 1000 as small, ['air', 'rail', null, ''][1 + (hash(i) % 4)::int] as mode,
  if(i % 9 = 0, null, repeat(md5((i % 5000)::varchar), (i % 3)::int) || i) as text from range(${rows}) t(i)`;

test.each([
  ["snappy", 0, false],
  ["zstd", 2, true],
  ["gzip, parquet_version v2", 2, true],
])("every type reads as DuckDB reads it: %s, %i threads, codes %s", async (codec, threads, allowCodes) => {
  const path = await writeParquet(everyType(4200), `compression ${codec}, row_group_size 2048`);

  const { scan, columns } = await scanParquet(await createHarness({ threads }), path, { allowCodes });

  expect(scan.schema.map(({ type }) => typeName(type))).toEqual(
    scan.schema.map(({ name }) => name.split(" ")[0]),
  );
  expect(firstDifference(columns, await expectedColumns(path))).toBeUndefined();
});

test.each([
  ["snappy", 2],
  ["zstd", 0],
  ["uncompressed", 0],
  ["snappy, parquet_version v2", 0],
])("long pages stream into bounded batches: %s, %i threads", async (codec, threads) => {
  const path = await writeParquet(longPages(60_000), `compression ${codec}, row_group_size 26000`);
  const harness = await createHarness({ threads });

  const { scan, columns, batches, running } = await scanParquet(harness, path);

  expect(firstDifference(columns, await expectedColumns(path))).toBeUndefined();
  expect(Math.max(...batches.map(({ bytes }) => bytes))).toBeLessThanOrEqual(64 * KiB);
  expect(Math.max(...batches.map(({ rows }) => rows))).toBeLessThanOrEqual(
    maxBatchRows(storagesOf(scan.schema), 64 * KiB),
  );
  expect(batches.some(({ fromMinimum }) => fromMinimum)).toBe(false);
  expect(running.admission.peakBytes - running.admission.region.size).toBeLessThan(2 * MiB);
  expect(running.growthBytes()).toBe(0);
});

test("timestamps keep their unit and say whether they are in UTC", async () => {
  const at = "'2001-02-03 04:05:06.123456789'";
  const path = await writeParquet(
    `select ${at}::timestamp_ms ms, ${at}::timestamp_ns ns, ${at}::timestamptz utc`,
  );

  const { scan, columns } = await scanParquet(await createHarness(), path);

  expect(scan.schema.map(({ type }) => type)).toEqual([
    { kind: "timestamp", unit: "ms" },
    { kind: "timestamp", unit: "ns" },
    { kind: "timestamp", unit: "us", timezone: "UTC" },
  ]);
  expect(columns).toEqual([[981173106123n], [981173106123456789n], ...(await expectedColumns(path, "utc"))]);
});

test("columns come in the order asked for, and rows are counted without any", async () => {
  const path = await writeParquet(longPages(9000), "row_group_size 4096");
  const harness = await createHarness();

  const { columns } = await scanParquet(harness, path, { names: ["text", "i"] });
  const { batches } = await scanParquet(harness, path, { names: [] });

  expect(firstDifference(columns, await expectedColumns(path, "text, i"))).toBeUndefined();
  expect(total(batches, ({ rows }) => rows)).toBe(9000);
});

test("a file without rows has its columns and no batch", async () => {
  const path = await writeParquet(longPages(0));

  const { scan, batches } = await scanParquet(await createHarness(), path, { allowCodes: true });

  expect(scan.schema.map(({ name }) => name)).toEqual(["i", "small", "mode", "text"]);
  expect(batches).toEqual([]);
});

test.each(["snappy", "zstd"])("small dictionaries become one sorted set of codes: %s", async (codec) => {
  const path = await writeParquet(
    `select if(i // 2048 = 1, null, ['z', 'é', 'a', ''][1 + (i // 2048 + i % 2)::int % 4]) as local,
      'v' || (i // 2048 * 100 + i % 100) as wide, 'v' || (i // 2048 * 300 + i % 300) as too_many,
      repeat('x', 65) as too_long, if(i < 2048, i::varchar, 'x') as partly_plain from range(8192) t(i)`,
    `compression ${codec}, row_group_size 2048`,
  );

  const { scan, columns } = await scanParquet(await createHarness(), path, { allowCodes: true });

  expect(scan.schema.map(({ dictionary }) => dictionary?.entries.length)).toEqual([
    4,
    400,
    undefined,
    undefined,
    undefined,
  ]);
  expect(scan.schema[0].dictionary.entries.map(String)).toEqual(["", "a", "z", "é"]);
  expect(firstDifference(columns, await expectedColumns(path))).toBeUndefined();
});

test.each([0, 2])("a shrink gives back all growth and loses no row: %i threads", async (threads) => {
  const path = await writeParquet(longPages(60_000), "row_group_size 16384");
  const held = [];
  const afterBatch = async ({ shrink, growthBytes }, count) => {
    if (count % 29 === 20) void shrink();
    if (count % 7 !== 0) return;
    // Tasks read ahead meanwhile.
    await setTimeout(10);
    const before = growthBytes();
    await shrink();
    held.push([before, growthBytes()]);
  };

  const { columns, running } = await scanParquet(await createHarness({ threads }), path, { afterBatch });

  expect(firstDifference(columns, await expectedColumns(path))).toBeUndefined();
  expect(running.plan.stats({}).operators[0].rows).toBe(60_000);
  expect(held.some(([before]) => before > 0)).toBe(true);
  expect(held.every(([, after]) => after === 0)).toBe(true);
});

test("the minimum alone is enough", async () => {
  const path = await writeParquet(longPages(30_000), "row_group_size 16384");
  const harness = await createHarness({ threads: 2 });
  const minimum = new RunningPlan(await openScan(harness, path)).root.minimumBytes(harness.sizing);
  harness.pool.take(harness.pool.capacity - minimum);

  const { columns, batches } = await scanParquet(harness, path);

  expect(firstDifference(columns, await expectedColumns(path))).toBeUndefined();
  expect(batches.every(({ fromMinimum }) => fromMinimum)).toBe(true);
});

test("runs of 1 MiB strings among tiny ones are read under a small limit", async () => {
  const skewed = (when) => `if(${when}, repeat(md5(i::varchar), 32768), if(i % 5 = 0, null, i::varchar))`;
  const path = await writeParquet(
    `select i, ${skewed("i between 3000 and 3008")} as a, ${skewed("i % 1502 = 0")} as b from range(6000) t(i)`,
  );

  const { columns, batches } = await scanParquet(await createHarness({ limit: 8 * MiB, threads: 2 }), path);

  expect(firstDifference(columns, await expectedColumns(path))).toBeUndefined();
  expect(batches.filter(({ bytes }) => bytes > 64 * KiB).map(({ rows }) => rows)).toEqual(Array(12).fill(1));
  expect(batches.length).toBeLessThan(60);
});

test("a value larger than the limit is refused, naming its column", async () => {
  const path = await writeParquet("select repeat('x', 3000000) as essay");

  await expect(scanParquet(await createHarness({ limit: 2 * MiB }), path)).rejects.toMatchObject({
    code: "MEMORY_LIMIT",
    message: expect.stringContaining('"essay"'),
  });
});

test("the first batch of a row group far larger than the limit takes little memory", async () => {
  const path = await writeParquet(
    "select i, repeat('ab', 40) || i as text from range(300000) t(i)",
    "row_group_size 300000",
  );
  const harness = await createHarness({ limit: MiB });
  const scan = await openScan(harness, path);
  const running = await harness.start(scan);

  for await (const { block } of running.batches) {
    block.release();
    break;
  }

  expect(running.admission.peakBytes).toBeLessThan(700 * KiB);
  expect(running.growthBytes()).toBe(0);
});
