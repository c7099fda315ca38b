import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../../support/engine.ts";
import { shapeOf } from "../../support/plans.ts";

/** Short intervals, with a few that are very long or end before they start, and nulls in every column but `id`. */
function tableSql(rows, seed) {
  const random = (salt, count) => `(hash(i, ${seed}, ${salt}) % ${count})::bigint`;
  const orNull = (salt, sql) => `case when ${random(salt, 40)} > 0 then ${sql} end`;
  const length = `case when i % ${rows / 4} = 7 then ${rows} when i % 9 = 0 then -30 else ${random(1, 6)} end`;
  return `select i as id, ${orNull(2, random(3, rows))} as lo, ${orNull(4, `lo + ${length}`)} as hi,
      ${orNull(5, `${random(6, 3)}::int`)} as k, ${orNull(7, random(8, rows))} as x,
      printf('a text of some length %07d', lo) as first, printf('a text of some length %07d', hi) as last,
      case i % 300 when 0 then 'nan'::double when 1 then -0.0::double else lo / 2 * 2 + 0.5 * (i % 2) end as f,
      hi::decimal(30, 2) as d
    from range(${rows}) t(i)`;
}

async function tablesOf(rows, options) {
  const engine = await guardedEngine(options);
  const folder = temporaryFolder();
  const tables = {};
  const query = (sql) => engine.sql(sql, [], tables);
  const duckdb = await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();
  for (const [seed, name] of ["a", "b"].entries()) {
    const path = join(folder, `${name}.parquet`);
    await duckdb.run(`create table ${name} as ${tableSql(rows[seed], seed)}; copy ${name} to '${path}'`);
    tables[name] = engine.read(path);
  }
  const numbers = (row) => Object.values(row).map((value) => (value === null ? null : Number(value)));
  async function check(sql, { oracle = sql, run = (work) => work } = {}) {
    const { rows: found, stats } = await run(rowsWithStats(query(sql)));
    expect(found.map(numbers), sql).toEqual(
      (await duckdb.runAndReadAll(oracle)).getRowObjects().map(numbers),
    );
    engine.expectEmpty();
    return stats;
  }
  return { engine, query, check };
}

const OF_PAIRS =
  "count(*), count(a.id), count(b.id), sum(a.id * b.id % 1009), sum(length(b.last) + a.lo), sum(b.id)";

function everyKind(on) {
  return [
    ...["inner", "left", "right", "full"].map((how) => `select ${OF_PAIRS} from a ${how} join b on ${on}`),
    ...["semi", "anti"].map((how) => `select count(*), sum(a.id) from a ${how} join b on ${on}`),
    `select count(*), sum(case when exists (from b where ${on}) then a.id else -1 end) from a`,
  ];
}

test.each([
  "a.x between b.lo and b.hi",
  "b.x > a.lo and b.x < a.hi",
  "a.lo <= b.hi and b.lo < a.hi",
  "a.x < b.lo - 2000 and a.hi < b.x",
  "a.x > b.lo + 1800 and a.k <> b.k",
  "a.first <= b.last and a.last >= b.first",
  "a.f between b.f and b.f + 2",
  "a.x > b.f and a.x <= b.d",
  "a.k = b.k and a.x between b.lo - 3 and b.hi",
  "a.k is not distinct from b.k and a.lo < b.hi and a.hi > b.lo and (a.id + b.id) % 3 = 0 and a.x > 100",
])("every kind of join on %s goes by ranges", async (on) => {
  const { query, check } = await tablesOf([2400, 2800], { memoryLimit: "8MiB", threads: 0 });
  for (const sql of everyKind(on)) {
    expect(await shapeOf(query(sql)), sql).toContain("RangeJoin");
    await check(sql);
  }
});

test.each([
  "a.x = b.x or a.lo = b.lo or a.id = b.id + 900",
  "(a.first = b.last and a.k > b.k or a.lo = b.hi + 0 and b.k = 1) and a.id <> b.id",
])("every kind of join on %s is hashed, and has each pair once", async (on) => {
  const { query, check } = await tablesOf([1200, 1400], { memoryLimit: "8MiB", threads: 0 });
  for (const sql of everyKind(on)) {
    expect(await shapeOf(query(sql)), sql).toContain("ReadShared");
    await check(sql);
  }
});

test.each([">=", ">", "<=", "<"])(
  "an as-of join by %s keeps the last of the nearest rows",
  async (operator) => {
    const { check } = await tablesOf([400, 2800], { memoryLimit: "8MiB", threads: 0 });
    for (const [left, right, rest] of [
      ["a.x", "b.lo", "true"],
      ["a.first", "b.last", "a.k = b.k and (a.id + b.id) % 50 = 0"],
      ["a.f", "b.x", "a.k is not distinct from b.k and b.hi > 300 and a.x > 50"],
    ]) {
      const on = `${left} ${operator} ${right} and ${rest}`;
      const order = `${right} ${operator.startsWith(">") ? "desc" : "asc"}, b.id desc`;
      const nearest = `select a.id as l, first(b.id order by ${order}) as r from a join b on ${on} group by all`;
      for (const how of ["inner", "left", "right", "full"]) {
        const oracle = `select ${OF_PAIRS} from a ${how.replace("right", "inner").replace("full", "left")} join (${nearest}) on a.id = l ${how} join b on b.id = r`;
        await check(`select ${OF_PAIRS} from a asof ${how} join b on ${on}`, { oracle });
      }
    }
  },
);

test("joins of tables that spill are right, also while memory is taken away", async () => {
  const { engine, check } = await tablesOf([40_000, 72_000], { memoryLimit: "3MiB", threads: 2 });
  const overlap = "a.lo <= b.hi and b.lo <= a.hi";
  const asOf =
    "select count(*), sum(b.lo), max(length(b.first)) from a asof join b on a.k = b.k and a.x >= b.lo";
  for (const sql of [`select ${OF_PAIRS} from a left join b on ${overlap}`, asOf]) {
    expect((await check(sql)).spilledBytes).toBeGreaterThan(0);
    await check(sql, { run: (work) => engine.whileShrinking(work) });
  }
});

test("a test for a match stops at one, among billions of pairs", async () => {
  const engine = await guardedEngine({ memoryLimit: "16MiB", threads: 0, unguarded: true });
  const rows = 150_000;
  for (const [more, count] of [
    ["", rows - 1],
    ["and (a.i + b.i) % 5 = 0", rows - 3],
  ]) {
    const sql = `select count(*) as n from range(${rows}) a(i)
      where exists (from range(${rows}) b(i) where b.i < a.i and 2 * b.i >= -a.i ${more})`;
    expect(await engine.sql(sql).toArray()).toEqual([{ n: count }]);
  }
});
