import { expect, test } from "vitest";
import { PhysicalType } from "../../../formats/parquet/metadata.ts";
import { guardedEngine, rowsWithStats } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";
import { dataPage, littleEndian, OPTIONAL, writePages } from "../../support/parquet-pages.ts";

const int96 = (nanoseconds) => [...littleEndian(nanoseconds, 8), ...littleEndian(2_440_588, 4)];
const FIVE = "1970-01-01T00:00:00.000005Z";
const LAST = "9999-12-31T00:00:00.000000Z";

/** A time on the first day of 1970, and then a null. */
function int96File(nanoseconds) {
  const pages = [
    dataPage({ levels: [1], values: int96(nanoseconds) }),
    dataPage({ levels: [0], values: [] }),
  ];
  return writePages({ 1: PhysicalType.int96, ...OPTIONAL }, 2, pages);
}

async function valuesOf(build) {
  const query = build(await guardedEngine({ memoryLimit: "8MiB", threads: 0 }));
  const { rows } = await rowsWithStats(query, { timestamp: "string" });
  return rows.map(({ x }) => x);
}

const sql = (text, nanoseconds) =>
  valuesOf((engine) => engine.sql(text.replace("FILE", `'${int96File(nanoseconds)}'`)));

test.each([
  ["select coalesce(x, timestamp '9999-12-31') x from FILE", [FIVE, LAST]],
  ["select coalesce(x, '9999-12-31') x from FILE", [FIVE, LAST]],
  ["select case when x is null then date '9999-12-31' else x end x from FILE", [FIVE, LAST]],
  ["select greatest(x, timestamp '9999-12-31') x from FILE", [LAST, LAST]],
  ["select x from FILE union all select timestamp '9999-12-31'", [FIVE, null, LAST]],
  ["select max(coalesce(x, timestamp '9999-12-31')) x from FILE", [LAST]],
  ["select x + interval '1000 years' x from FILE", ["2970-01-01T00:00:00.000005Z", null]],
  ["select x from FILE where coalesce(x, timestamp '9999-12-31') > timestamp '9000-01-01'", [null]],
])("INT96 is read as microseconds for %s", async (text, values) => {
  expect(await sql(text, 5000)).toEqual(values);
});

test("INT96 is read as microseconds beside a file that has them", async () => {
  const paths = [int96File(5000), await writeParquet("select timestamp '9999-12-31' x")];

  expect(await valuesOf((engine) => engine.read(paths))).toEqual([FIVE, null, LAST]);
});

test("INT96 with digits below the microsecond is never rounded", async () => {
  expect(await sql("select x + interval '1 day' x from FILE", 1)).toEqual([
    "1970-01-02T00:00:00.000000001Z",
    null,
  ]);
  await expect(sql("select coalesce(x, timestamp '9999-12-31') x from FILE", 1)).rejects.toMatchObject({
    code: "OVERFLOW",
  });
});
