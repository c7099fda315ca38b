import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { col } from "../../../src/index.ts";
import { guardedEngine, rowsWithStats } from "../../support/engine.ts";
import { expectedColumns, writeParquet } from "../../support/parquet.ts";

const ROWS = 6000;
/** Plain, converted and indexed values of each width, with nulls in no row, in some groups and all over. */
const TABLE = `select i::int i, (hash(i) % 1000)::bigint h, (i * 1.25)::decimal(9,2) short, if(i % 7 = 0, null, i * 3) gappy,
  if(i > 4000 and i % 3 = 0, null, (i % 5)::decimal(30,2)) wide, (i % 300)::smallint small, i % 3 = 0 flag,
  if(i % 11 = 0, null, 'c' || i % 4) few, 'c' || i % 40 more, if(i % 13 = 0, null, repeat('x', i % 9) || i) s, [i] list
  from range(${ROWS}) t(i)`;

test.each([
  ["h < 3"],
  ["h > 20"],
  ["i % 1500 = 1499"],
  ["few = 'c1' and h < 500 and gappy > 100"],
  ["more in ('c7', 'c39') and wide < 3 and flag"],
  [
    "(few = 'c1' and more = 'c5') or (few is null and more in ('c0', 'c4') and h > 9) or (few = 'c2' and more > 'c3')",
  ],
  ["h < 200 and small < h and s like '%xx1%'"],
  ["gappy is null and small <> 7 and 21 // (small - 7) > 0"],
])("a scan gives the rows where %s", async (condition) => {
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 0 });
  const path = await writeParquet(TABLE, "row_group_size 2048, dictionary_size_limit 400");
  const columns = "i, short * 4 as quadruple, gappy, wide * 1 as wide, small, flag, few, s, list[1] as item";
  const [kept] = await expectedColumns(path, `if(${condition}, i, null)`);
  const all = await engine.sql(`select ${columns} from '${path}'`).toArray();
  const expected = all.filter((_, row) => kept[row] !== null);
  expect(expected.length).toBeGreaterThan(0);
  const { rows, stats } = await rowsWithStats(
    engine.sql(`select ${columns} from '${path}' where ${condition}`),
  );
  expect(JSON.stringify(rows)).toBe(JSON.stringify(expected));
  expect(stats.operators.at(-1)).toMatchObject({ name: "Scan", rows: ROWS });
  const selected = await engine.sql(`select s, gappy, few from '${path}' where ${condition}`).toArray();
  expect(JSON.stringify(selected)).toBe(
    JSON.stringify(expected.map(({ s, gappy, few }) => ({ s, gappy, few }))),
  );
});

test("pages with no row that passes are not decoded", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 0 });
  const path = await writeParquet(
    "select i, (i * 1000003)::decimal(15,0) d, 'text ' || i s from range(6144) t(i)",
    "row_group_size 2048, compression uncompressed",
  );
  const bytes = readFileSync(path);
  // Row 100 gets a decimal with too many digits, and a string that is not UTF-8.
  bytes[bytes.indexOf(Buffer.from(BigInt64Array.of(100n * 1000003n).buffer)) + 7] = 0x7f;
  bytes[bytes.indexOf("text 100")] = 0xff;
  writeFileSync(path, bytes);
  const where = (remainder, name) => engine.read(path).filter(col("i").mod(9000).eq(remainder)).select(name);
  expect(await where(5000, "s").toArray()).toEqual([{ s: "text 5000" }]);
  expect(await where(101, "d").toArray()).toEqual([{ d: "101000303" }]);
  await expect(where(100, "s").toArray()).rejects.toThrow("not UTF-8");
  await expect(where(100, "d").toArray()).rejects.toThrow("more digits");
});
