import { join } from "node:path";
import * as arrow from "apache-arrow";
import { expect, test } from "vitest";
import { list } from "../../../src/index.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { expectedColumns } from "../../support/parquet.ts";

const { YEAR_MONTH, DAY_TIME, MONTH_DAY_NANO } = arrow.IntervalUnit;
const withNanoseconds = (months, days, nanoseconds) => [
  months,
  days,
  ...new Int32Array(BigInt64Array.of(nanoseconds).buffer),
];

/** Of one interval and a null. */
async function queryOf(unit, words) {
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 0 });
  const data = arrow.makeData({
    type: new arrow.Interval(unit),
    length: 2,
    nullBitmap: Uint8Array.of(1),
    data: Int32Array.from([...words, ...words.map(() => -1)]),
  });
  return engine.from(new arrow.Table({ x: arrow.makeVector(data) }));
}

test.each([
  [YEAR_MONTH, [14], "1 year 2 months"],
  [DAY_TIME, [3, 1500], "3 days 00:00:01.5"],
  [MONTH_DAY_NANO, withNanoseconds(1, 2, 4_294_967_295_000_000n), "1 month 2 days 1193:02:47.295"],
])("an interval of unit %i is written as INTERVAL, in a list too", async (unit, words, text) => {
  const query = await queryOf(unit, words);
  const path = join(temporaryFolder(), "data.parquet");

  await query.write(path);
  expect(await expectedColumns(path, "x::text")).toEqual([[text, null]]);
  await query.aggregate({ all: list("x") }).write(path);
  expect(await expectedColumns(path, `"all"[1]::text`)).toEqual([[text]]);
});

test.each([
  [YEAR_MONTH, [-1]],
  [DAY_TIME, [-1, 0]],
  [DAY_TIME, [1, -1]],
  [MONTH_DAY_NANO, withNanoseconds(0, 0, 1000n)],
  [MONTH_DAY_NANO, withNanoseconds(0, 1, -1_000_000n)],
  [MONTH_DAY_NANO, withNanoseconds(0, 0, 4_294_967_296_000_000n)],
])("an interval of unit %i with the words %j overflows", async (unit, words) => {
  const written = (await queryOf(unit, words)).write(join(temporaryFolder(), "data.parquet"));

  await expect(written).rejects.toMatchObject({
    code: "OVERFLOW",
    message: expect.stringContaining('interval in column "x"'),
  });
});
