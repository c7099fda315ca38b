import { join } from "node:path";
import { count, countDistinct, list, median, quantile, stddev, stringAgg, sum, variance } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { COLUMN_TYPES, openOracle, shown } from "../../support/random-tables.ts";
import { tableOf } from "../../support/tables.ts";

/** Gives a way to make a query of whatever DuckDB selects. */
async function openTables() {
  const [oracle, folder] = [await openOracle(), temporaryFolder()];
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  let tables = 0;
  const of = async (sql) => {
    const path = join(folder, `${tables++}.parquet`);
    await oracle.run(`copy (${sql}) to '${path}'`);
    return engine.read(path);
  };
  const valuesOf = (type, values) => of(`select unnest([${values.map((x) => `'${x}'`)}])::${type} x`);
  return { oracle, engine, of, valuesOf };
}

test("every type gives DuckDB's distinct counts, lists, medians and variances", async () => {
  const { oracle, of } = await openTables();
  for (const [name, { value, show, isFloat }] of Object.entries(COLUMN_TYPES)) {
    const hashed = "(select i, hash(i % 170) h from range(600) t(i))";
    const table = `select i, i % 7 k, case when i % 11 > 0 and i % 7 > 0 then ${value} end x from ${hashed}`;
    const isNumber = /int|float/i.test(name);
    const isDiscrete = /bool|string|binary/i.test(name);
    const finite = "case when not isfinite(x) then 'nan' else x::double end";
    const numbers = isNumber ? { median: median("x"), third: quantile("x", 1 / 3), spread: stddev("x") } : {};
    const rows = await (await of(table))
      .groupBy("k")
      .aggregate({ distinct: countDistinct("x"), all: list("x"), middle: median("x"), ...numbers })
      .sort("k")
      .toArray({ int64: "bigint" });
    const expected = await oracle.rows(
      `select count(distinct x), list(${show("x")} order by i), ${isDiscrete ? show("median(x)") : "null"},
       ${isNumber ? `median(x::double) + 0, quantile_cont(x::double, 1 / 3) + 0, stddev(${finite})` : "null"}
       from (${table}) group by k order by k`,
    );
    expect(rows.length).toBe(7);
    for (const [index, [distinct, all, middle, ...figures]] of expected.entries()) {
      const row = rows[index];
      expect(row.distinct, name).toBe(distinct);
      // DuckDB's ordered list turns -0 into 0.
      expect(row.all.map((item) => shown(item === 0 ? 0 : item, isFloat))).toEqual(
        all.items.map((item) => (item === 0 ? 0 : item)),
      );
      if (isDiscrete) expect(shown(row.middle), name).toBe(middle);
      for (const [at, figure] of Object.keys(numbers).entries()) {
        if (!figures[at] || !Number.isFinite(figures[at])) expect(row[figure], name).toBe(figures[at]);
        else expect(row[figure] / figures[at], `${figure} of ${name}`).toBeCloseTo(1, 10);
      }
    }
  }
});

test("a quantile of decimals or times loses nothing that its type could hold", async () => {
  const { valuesOf } = await openTables();
  const nines = "9".repeat(37);
  const stamps = ["2020-01-01 00:00:01", "2020-01-01 00:00:01.001"];
  for (const [type, values, fraction, resultType, expected] of [
    ["decimal(5,2)", [1.01, 1.02], 0.5, "decimal(6,3)", "1.015"],
    ["decimal(18,2)", [-1.01, 1.02], 0.125, "decimal(21,5)", "-0.75625"],
    ["decimal(38,0)", [`-${nines}`, `-${nines.slice(1)}8`], 0.5, "decimal(38,1)", `-${nines.slice(1)}8.5`],
    ["decimal(38,0)", [`-${nines}9`, `${nines}8`], 0.5, "decimal(38,1)", "-0.5"],
    ["decimal(5,2)", [1, 4], 1 / 3, "float64", expect.closeTo(2, 12)],
    ["date", ["1969-12-31", "1970-01-01"], 0.5, "timestamp", expect.stringMatching(/^1969-12-31.12:00:00/)],
    ["timestamp_ms", stamps, 0.25, "timestamp", expect.stringContaining("00:00:01.00025")],
  ]) {
    const query = (await valuesOf(type, values)).aggregate({ x: quantile("x", fraction) });
    expect(await query.schema()).toEqual([{ name: "x", type: resultType }]);
    expect(await query.toArray({ timestamp: "string" })).toEqual([{ x: expected }]);
  }
  for (const [type, value] of [
    ["decimal(38,0)", `${nines}9`],
    ["decimal(38,0)", `1${"0".repeat(37)}`],
    ["date", "400000-01-01"],
  ]) {
    await expect(
      (await valuesOf(type, [value])).aggregate({ x: median("x") }).toArray(),
    ).rejects.toMatchObject({
      code: "OVERFLOW",
      message: expect.stringContaining('median of "x"'),
    });
  }
});

test("a variance keeps its digits however far the values lie from zero", async () => {
  const { of } = await openTables();
  const rows = 100_000;
  for (const [origin, step] of [
    ["1e9::double", 1 / 1024],
    [`${2n ** 63n - 9n}::bigint`, 1],
    [`${2n ** 64n - 9n}::ubigint`, 1],
    [`(-${10n ** 37n})::decimal(38,0)`, 1],
    [`${2n ** 64n - 2n}::decimal(38,2)`, 1],
  ]) {
    const noise = step === 1 ? "(i % 5)::utinyint" : `i % 5 * ${step}`;
    const table = await of(`select ${origin} + ${noise} x from range(${rows}) t(i)`);
    const [{ x }] = await table.aggregate({ x: variance("x") }).toArray();
    expect(x / ((2 * step * step * rows) / (rows - 1)), origin).toBeCloseTo(1, 10);
  }
  const ends = await of(`select unnest([-1, 1]) * ${10n ** 38n - 1n}::decimal(38,0) x`);
  expect((await ends.aggregate({ x: stddev("x") }).toArray())[0].x / 1e38).toBeCloseTo(Math.SQRT2, 12);
});

test("nested values are keys, items and distinct values, with -0 equal to 0", async () => {
  const { of } = await openTables();
  const zero = "case when i % 2 = 0 then '0' else '-0.0' end::double";
  const table = await of(`select {a: [${zero}], b: (i % 3)::text} k, i, [i % 4, null] x from range(9) t(i)`);
  const rows = await table
    .groupBy("k")
    .aggregate({ middle: median("i"), lists: list("x"), xs: countDistinct("x"), ks: countDistinct("k") })
    .sort("middle")
    .toArray();
  expect(rows).toEqual(
    [0, 1, 2].map((b) => ({
      k: { a: [0], b: String(b) },
      middle: b + 3,
      lists: [b, b + 3, b + 6].map((i) => [i % 4, null]),
      xs: 3,
      ks: 1,
    })),
  );
});

test("no rows, or only nulls, give nulls and counts of 0", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const table = engine.from([{ x: null }]);
  const calls = { a: countDistinct("x"), b: median("x"), c: stringAgg("x"), d: variance("x"), e: list("x") };
  const nulls = { a: 0, b: null, c: null, d: null };
  expect(await table.aggregate(calls).toArray()).toEqual([{ ...nulls, e: [null] }]);
  expect(await table.limit(0).aggregate(calls).toArray()).toEqual([{ ...nulls, e: null }]);
  expect(await table.limit(0).groupBy("x").aggregate(calls).toArray()).toEqual([]);
  engine.expectEmpty();
});

test("keys that span few values are told apart by all of their bits", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  for (const [Type, ...keys] of [
    [BigInt64Array, -1n, 0n, 1n],
    [BigInt64Array, 1n, 2n ** 32n + 1n, 2n],
    [BigUint64Array, 2n ** 64n - 1n, 2n ** 32n - 1n, 0n],
    [Int32Array, -(2 ** 31), 2 ** 31 - 1, 0],
    [Uint32Array, 2 ** 32 - 1, 0, 1],
    [Int8Array, -128, 127, -1],
  ]) {
    const key = Type.from({ length: 3003 }, (_, row) => keys[row % 3]);
    const query = engine.from(tableOf({ key, id: Int32Array.from(key.keys()) })).groupBy("key");
    const rows = await query
      .aggregate({ rows: count(), ids: sum("id") })
      .sort("ids")
      .toArray({ int64: "bigint" });
    expect(rows).toEqual(keys.map((key, at) => ({ key, rows: 1001n, ids: 1001n * BigInt(1500 + at) })));
  }
});

test("an argument of the wrong type is named", async () => {
  const table = await (await openTables()).of("select 'a' text, [1] items");
  for (const [call, message] of [
    [variance("text"), 'variance needs numbers, but "text" is string'],
    [sum("items"), 'sum needs numbers, but "items" is list<int32>'],
  ]) {
    await expect(table.aggregate({ call }).schema()).rejects.toMatchObject({
      code: "INVALID_QUERY",
      message: expect.stringContaining(message),
    });
  }
});
