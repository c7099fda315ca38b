import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Writable } from "node:stream";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { LazyList } from "../../../io/compact-lists.ts";
import { localStore } from "../../../io/local/local-store.ts";
import { parquetSource } from "../../../operators/scan/parquet/source.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { createHarness } from "../../support/harness.ts";
import { COLUMN_TYPES, openOracle, randomTable } from "../../support/random-tables.ts";

let oracle: Awaited<ReturnType<typeof openOracle>>;
beforeAll(async () => {
  oracle = await openOracle();
});

const numbered = (path) => `read_parquet('${path}', file_row_number = true)`;

/** As text, so that the two zeros differ. */
async function expectSameRows(actual, expected) {
  const difference = (a, b) =>
    `(select columns(*)::text from ${a} except all select columns(*)::text from ${b})`;
  const differences = `${difference(numbered(actual), expected)} union all ${difference(expected, numbered(actual))}`;
  expect(await oracle.rows(`${differences} limit 3`)).toEqual([]);
}

async function expectTrueStatistics(path, name, { isFloat = false }) {
  const [[, type]] = await oracle.rows(`describe select ${name} from '${path}'`);
  const [least, greatest] = [`stats_min_value::${type}`, `stats_max_value::${type}`];
  const wrong = await oracle.rows(`
    with chunks as (
      select *, sum(row_group_num_rows) over (order by row_group_id) - row_group_num_rows as first
      from parquet_metadata('${path}') where path_in_schema = '${name}'
    ), truth as (
      select row_group_id, min(${name}) as lo, max(${name}) as hi, count(*) - count(${name}) as nulls
      from ${numbered(path)} asof join chunks on file_row_number >= first group by all
    )
    select row_group_id, lo::text, stats_min_value, hi::text, stats_max_value from chunks join truth using (row_group_id)
    where (nulls = stats_null_count and case
      when lo is null or ${isFloat ? "isnan(hi)" : "false"} then ${least} is null and ${greatest} is null
      else if(min_is_exact, ${least} = lo, ${least} < lo) and if(max_is_exact, ${greatest} = hi, ${greatest} > hi)
    end) is not true`);
  expect(wrong).toEqual([]);
}

test.each([
  { memoryLimit: "16MiB", threads: 2, shrinks: false, seed: 1 },
  { memoryLimit: "2MiB", threads: 0, shrinks: true, seed: 2 },
])(
  "DuckDB reads equal values and true statistics: %o",
  { timeout: 60_000 },
  async ({ shrinks, seed, ...options }) => {
    const engine = await guardedEngine(options);
    const folder = temporaryFolder();
    const compressions = fc.constantFrom("snappy", "snappy", "zstd", "gzip", "none");
    let run = 0;
    const property = fc.asyncProperty(randomTable, compressions, async (table, compression) => {
      const [input, output] = ["in", "out"].map((name) => join(folder, `${name}${run++}.parquet`));
      await oracle.write(input, { ...table, codec: "snappy", rows: Math.min(table.rows, 12_000) });
      const writing = engine.read(input).write(output, { compression });
      await (shrinks ? engine.whileShrinking(writing) : writing);
      await expectSameRows(output, numbered(input));
      const schemaOf = (path) => oracle.rows(`describe from '${path}'`);
      expect(await schemaOf(output)).toEqual(await schemaOf(input));
      for (const [index, { type }] of table.columns.entries()) {
        await expectTrueStatistics(output, `c${index}`, COLUMN_TYPES[type]);
      }
    });
    await fc.assert(property, { seed, numRuns: Number(process.env.RUNS ?? 8), endOnFailure: true });
    engine.expectEmpty();
  },
);

async function copyOf(select, options, change = (query) => query) {
  const engine = await guardedEngine(options);
  const folder = temporaryFolder();
  const [input, output] = [join(folder, "in.parquet"), join(folder, "out.parquet")];
  await oracle.run(`copy (${select}) to '${input}'`);
  const stats = await change(engine.read(input)).write(output);
  engine.expectEmpty();
  return { engine, input, output, stats };
}

test("row groups are large, and a dictionary is kept only where it pays", async () => {
  const { output } = await copyOf(
    `select 'tag' || i % 7 as few, i as distinct_, if(i < 100000, i % 9, i) as late from range(200000) t(i)`,
    { memoryLimit: "32MiB" },
  );
  const chunks = await oracle.rows(
    `select row_group_num_rows >= 122880, encodings from parquet_metadata('${output}') where row_group_id = 0`,
  );
  expect(chunks).toEqual([
    [true, "RLE, PLAIN, RLE_DICTIONARY"],
    [true, "RLE, PLAIN"],
    [true, "RLE, PLAIN, RLE_DICTIONARY"],
  ]);
  const late = `select count(*)::int from '${output}' where late = if(distinct_ < 100000, distinct_ % 9, distinct_)`;
  expect(await oracle.rows(late)).toEqual([[200_000]]);

  const source = await parquetSource({ store: localStore, paths: LazyList.of([output]) }).open(
    (await createHarness()).scope,
    {},
  );
  const { schema } = await source.scan({ columns: [0], allowCodes: true, rowLimit: Infinity });
  expect(schema[0].dictionary.entries).toHaveLength(7);
});

test("a sort that spills leaves the writer room", async () => {
  const { input, output, stats } = await copyOf(
    "select hash(i) as key, 'tag' || i % 7 as tag, repeat('x', 40) || i % 5000 as text from range(100000) t(i)",
    { memoryLimit: "4MiB" },
    (query) => query.sort("key"),
  );
  expect(stats.spilledBytes).toBeGreaterThan(0);
  await expectSameRows(output, `(select *, row_number() over (order by key) - 1 from '${input}')`);
  const [[groups]] = await oracle.rows(`select num_row_groups::int from parquet_file_metadata('${output}')`);
  expect(groups).toBeLessThan(15);
});

test("a value far larger than a batch is written, with short bounds", async () => {
  const { input, output } = await copyOf(
    "select if(i = 500, repeat('z' || md5(i::text), 30000), i::text) as text from range(1000) t(i)",
    { memoryLimit: "8MiB" },
  );
  await expectSameRows(output, numbered(input));
  await expectTrueStatistics(output, "text", {});
});

test("a stream gets the same bytes as a file, which the scan reads back", async () => {
  const { engine, input, output } = await copyOf(
    "select i::int as id, ['b', null, 'a'][i % 3 + 1] as tag, null::text as nothing from range(3) t(i)",
    { memoryLimit: "8MiB" },
  );
  const chunks = [];
  const stream = new Writable({ write: (chunk, _, done) => done(void chunks.push(chunk)) });
  await engine.read(input).write(stream, { format: "parquet" });
  expect(Buffer.concat(chunks)).toEqual(readFileSync(output));
  expect(await engine.read(output).sort("tag").toArray()).toEqual([
    { id: 2, tag: "a", nothing: null },
    { id: 0, tag: "b", nothing: null },
    { id: 1, tag: null, nothing: null },
  ]);
  await expect(async () =>
    engine.read(input).write(output, { compression: "lz4" as never }),
  ).rejects.toMatchObject({
    code: "INVALID_QUERY",
  });
});

test("a shrink that meets a stalled stream ends once the stream moves", async () => {
  const { engine, input } = await copyOf("from range(10)", { memoryLimit: "8MiB" });
  const stream = new PassThrough({ highWaterMark: 1 });
  const writing = engine.read(input).write(stream, { format: "parquet" });
  await once(stream, "readable");
  const shrinks = engine.core.pool.reservations.map((reservation) => reservation.shrink());
  stream.resume();
  await Promise.all(shrinks);
  expect((await writing).rows).toBe(10);
  engine.expectEmpty();
});
