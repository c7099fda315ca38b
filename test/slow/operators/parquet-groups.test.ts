import { createWriteStream, readFileSync } from "node:fs";
import { join } from "node:path";
import { parquetMetadata } from "hyparquet";
import { beforeAll, expect, test } from "vitest";
import { Encoding } from "../../../formats/parquet/metadata.ts";
import { parsePageHeader } from "../../../formats/parquet/page-header.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";
import { openOracle } from "../../support/random-tables.ts";

let oracle: Awaited<ReturnType<typeof openOracle>>;
beforeAll(async () => {
  oracle = await openOracle();
});

const ROWS = 400_000;
/** Each query gives the values of `i` from 0 to `rows`, in order. */
const QUERIES = {
  "short morsels": { sql: "from facts", rows: ROWS, groupRows: 4096 },
  "long morsels": { sql: "from facts", rows: ROWS, groupRows: 45_056 },
  "a feed": { sql: "from facts", rows: ROWS, groupRows: ROWS },
  "a merge": { sql: "from facts order by i + 0", rows: ROWS, groupRows: 45_056 },
  // Few enough values for a small dictionary. Where one closes while tasks overlap, a row group has to end.
  "a filter": {
    sql: "select i // 400 as i, tag, late from facts where i % 400 = 0",
    rows: 1000,
    groupRows: 4096,
  },
};

/** What Spark relies on: the groups follow one another in the file, and in a chunk no codes follow a PLAIN page. */
function expectUsualLayout(path) {
  const bytes = new Uint8Array(readFileSync(path));
  let position = "PAR1".length;
  for (const { meta_data: chunk } of parquetMetadata(bytes.buffer).row_groups.flatMap(
    ({ columns }) => columns,
  )) {
    expect(Number(chunk.dictionary_page_offset ?? chunk.data_page_offset)).toBe(position);
    const end = position + Number(chunk.total_compressed_size);
    const arePlain = [];
    for (position = Number(chunk.data_page_offset); position < end; ) {
      const page = parsePageHeader(bytes.subarray(position, end), position);
      arePlain.push(page.encoding === Encoding.plain);
      position = page.end;
    }
    expect(arePlain).toEqual(arePlain.toSorted());
  }
}

async function written({ sql, rows, groupRows }, options, { shrinks = false, isStream = false } = {}) {
  const engine = await guardedEngine(options);
  const input = await writeParquet(
    `select i, 'tag' || (i // 3000 + i % 5) as tag, if(i % 90000 < 50000, i % 9, i) as late from range(${ROWS}) t(i)`,
    `row_group_size ${groupRows}`,
  );
  const path = join(temporaryFolder(), "out.parquet");
  const writing = engine
    .sql(sql, [], { facts: engine.read(input) })
    .write(isStream ? createWriteStream(path) : path, { format: "parquet" });
  await (shrinks ? engine.whileShrinking(writing) : writing);
  engine.expectEmpty();
  expectUsualLayout(path);

  const wrongRows = `select count(*)::int, count(*) filter (i <> file_row_number)::int from read_parquet('${path}', file_row_number = true)`;
  expect(await oracle.rows(wrongRows)).toEqual([[rows, 0]]);
  const lost = `with facts as (from '${input}') select count(*)::int from (from (${sql}) except from '${path}')`;
  expect(await oracle.rows(lost)).toEqual([[0]]);
  const wrongBounds = `
    with chunks as (
      select *, sum(row_group_num_rows) over (order by row_group_id) - row_group_num_rows as first
      from parquet_metadata('${path}') where path_in_schema = 'tag'
    )
    select row_group_id from '${path}' asof join chunks on i >= first group by row_group_id, stats_min_value, stats_max_value
    having (min(tag), max(tag)) <> (stats_min_value, stats_max_value)`;
  expect(await oracle.rows(wrongBounds)).toEqual([]);
  const [[total]] = await oracle.rows(`select sum(late)::double from '${path}'`);
  const readBack = engine.sql("select sum(late)::double as total from out", [], { out: engine.read(path) });
  expect(await readBack.toArray()).toEqual([{ total }]);
  const groups = await oracle.rows(
    `select row_group_num_rows::int from parquet_metadata('${path}') where column_id = 0`,
  );
  return groups.flat();
}

test.each(Object.entries(QUERIES))("%s: tasks share large row groups", async (_, query) => {
  const groups = await written(query, { memoryLimit: "32MiB", threads: 3 });
  // Each task's first morsel may have a group to itself, and so may one that is overtaken.
  expect(groups.length).toBeLessThanOrEqual(query.rows === ROWS ? 12 : 1);
});

test.each(Object.entries(QUERIES))("%s: order and bounds outlast shrinks", async (_, query) => {
  await written(query, { memoryLimit: "8MiB", threads: 3 }, { shrinks: true });
});

test.each([false, true])("a stream is given the groups in order, with shrinks: %s", async (shrinks) => {
  await written(QUERIES["long morsels"], { memoryLimit: "8MiB", threads: 3 }, { shrinks, isStream: true });
});

test("a morsel that a join makes many rows of is cut into row groups", async () => {
  const engine = await guardedEngine({ memoryLimit: "32MiB", threads: 2 });
  const tables = {
    facts: engine.read(
      await writeParquet("select i, 0 as key from range(16384) t(i)", "row_group_size 2048"),
    ),
    copies: engine.read(await writeParquet("select i as copy, 0 as key from range(150) t(i)")),
  };
  const path = join(temporaryFolder(), "out.parquet");

  await engine.sql("select i, copy from facts join copies using (key)", [], tables).write(path);

  const pairs = `select count(*)::int, count(distinct (i, copy))::int from '${path}'`;
  expect(await oracle.rows(pairs)).toEqual([[16384 * 150, 16384 * 150]]);
  const [[longest]] = await oracle.rows(
    `select max(row_group_num_rows)::int from parquet_metadata('${path}')`,
  );
  expect(longest).toBeLessThan(2 * 122_880);
  expectUsualLayout(path);
  engine.expectEmpty();
});
