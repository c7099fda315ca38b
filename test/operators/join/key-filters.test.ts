import { readFileSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { Reservation } from "../../../memory/pool.ts";
import { guardedEngine, rowsWithStats } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";

const ROWS = 8192;
const KEYS = `if(i % 50 = 0, null, i - 100) dense, if(i % 50 = 0, null, i * 10000000019) sparse, (i % 256 - 128)::tinyint tiny,
  (i + 4294000000)::uinteger unsigned, if(i % 50 = 0, null, 'key ' || i) word, (i * 1.5)::decimal(30,1) wide, i v`;
const fileOf = (rows) => writeParquet(`select ${KEYS} from ${rows} t(i)`, "row_group_size 2048");

async function open(options = {}) {
  const engine = await guardedEngine({ memoryLimit: "8MiB", ...options });
  const tables = {
    facts: engine.read(await fileOf(`range(${ROWS})`)),
    few: engine.read(await fileOf(`range(0, ${ROWS}, 410)`)),
  };
  /** No filter passes a limit, so with one the query shows what the rows must be. */
  async function run(text) {
    const sorted = (rows) => rows.map((row) => Object.values(row).join()).sort();
    const { rows, stats } = await rowsWithStats(engine.sql(text, [], tables));
    const unfiltered = { ...tables, facts: tables.facts.limit(ROWS) };
    expect(sorted(rows), text).toEqual(sorted(await engine.sql(text, [], unfiltered).toArray()));
    const rowsOf = (name) => stats.operators.filter((each) => each.name === name).map(({ rows }) => rows);
    return { rows, rowsOf };
  }
  return { engine, tables, run };
}

test("a scan drops the rows that no build row matches, by keys of any kind, and counts them", async () => {
  const { run } = await open();
  for (const key of ["dense", "sparse", "unsigned", "word", "wide", "tiny"]) {
    const { rows, rowsOf } = await run(`select f.v from facts f join few using (${key}) where f.v <> 7`);
    expect(rows.length, key).toBeGreaterThan(0);
    expect(rowsOf("Filter")[0], key).toBeLessThan(rows.length + ROWS / 50);
    expect(rowsOf("Scan"), key).toContain(ROWS);
  }
});

test("a filter reaches keys that the scan widens, whether or not its range fits their own width", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const path = await fileOf(`range(${ROWS})`);
  for (const [key, matches, expected, isFiltered] of [
    ["tiny", "-128, -3, 100", 96, true],
    ["tiny", "-1000, -3, 100, 1000", 64, false],
    ["unsigned", "4294000005, 4294008000, 4294967301", 2, true],
    ["unsigned", "-1, 4294000005, 9000000000000", 1, false],
  ]) {
    const facts = engine.read(path, { schema: { [key]: "int64" } });
    const few = engine.from(matches.split(", ").map((match) => ({ [key]: BigInt(match) })));
    const sql = `select f.v from facts f join few using (${key}) where f.v >= 0`;
    const { rows, stats } = await rowsWithStats(engine.sql(sql, [], { facts, few }));
    expect(rows.length, matches).toBe(expected);
    expect(stats.operators.find(({ name }) => name === "Filter").rows === expected, matches).toBe(isFiltered);
  }
});

test("a filter passes aggregates, unions and other joins", async () => {
  const { run } = await open();
  const joined = (from) => run(`select f.* from (${from}) f join few using (dense)`);
  const groups = "select dense, word, count(*) n from facts group by all";
  expect((await joined(groups)).rowsOf("Aggregate")).toEqual([16]);
  const both = "select dense, tiny from facts union all select dense, (-1)::tinyint from facts";
  expect((await joined(`select dense, sum(tiny) from (${both}) group by all`)).rowsOf("Aggregate")).toEqual([
    16,
  ]);
  for (const how of ["left", "full"]) {
    const { rowsOf } = await joined(
      `select a.dense, max(b.n) from facts a ${how} join (${groups}) b on a.dense = b.dense group by all`,
    );
    expect(rowsOf("Aggregate"), how).toEqual([16, 16]);
  }
  expect((await joined(`${groups} order by word limit 5000`)).rowsOf("Aggregate")).toEqual([ROWS - 163]);
});

test("every kind of join keeps its rows", async () => {
  const { run } = await open();
  for (const [left, right] of [
    ["facts", "few"],
    ["few", "facts"],
  ]) {
    const on = "a.dense = b.dense and a.word = b.word";
    for (const how of ["left", "full"])
      await run(`select a.v, b.v w from ${left} a ${how} join ${right} b on ${on}`);
    const exists = `exists (from ${right} b where ${on})`;
    await run(`select v from ${left} a where ${exists}`);
    await run(`select v from ${left} a where not ${exists}`);
    await run(`select v, ${exists} from ${left} a`);
    await run(`select v from ${left} where dense not in (select dense from ${right})`);
  }
});

test("a filter hides no error of the rows that it would drop", async () => {
  const { engine, tables } = await open();
  const joined = (from) =>
    engine.sql(`select f.* from (${from}) f join few using (dense)`, [], tables).toArray();
  await expect(joined("from facts where 10 // (v - 7) < 99")).rejects.toThrow("divides by zero");
  await expect(
    joined(
      "select a.dense, b.v from facts a left join facts b on a.dense = b.dense and 10 // (a.v + b.v - 14) < 99",
    ),
  ).rejects.toThrow("divides by zero");
});

test.for([
  ["bigint", 6n * 10n ** 18n],
  ["decimal(38,0)", 6n * 10n ** 37n],
])("a filter that rests leaves no part of a sum of %s to overflow", async ([type, large]) => {
  const { run } = await open();
  // All three rows are of a group that has no match, and only the first is in a row group that is tested.
  const term = `case when v = 255 then '-${large}'::${type} when v in (2303, 2559) then '${large}'::${type} end`;
  const { rows } = await run(
    `select f.* from (select tiny, sum(${term}) from facts group by all) f
     join (select distinct (i - 128)::tinyint tiny from range(224) t(i)) using (tiny)`,
  );
  expect(rows).toHaveLength(224);
});

test("row groups outside the keys' bounds are not read", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const path = await writeParquet(`select i - 5000 k from range(${ROWS}) t(i)`, "row_group_size 2048");
  const bytes = readFileSync(path);
  // The first page's header.
  writeFileSync(path, bytes.fill(0xff, 4, 12));
  const joined = (keys) => engine.read(path).join(engine.from(keys.map((k) => ({ k }))), { on: "k" });
  const { rows, stats } = await rowsWithStats(joined([-2952n, 3n]));
  expect(rows).toHaveLength(2);
  expect(stats.operators.map(({ rows }) => rows)).toContain(ROWS);
  await expect(joined([-2953n, 3n]).toArray()).rejects.toMatchObject({ code: "INVALID_INPUT" });
});

test("a filter that passes most rows rests, and its step fits in the minimum", async () => {
  const { run } = await open();
  const reserveGrowth = vi.spyOn(Reservation.prototype, "reserveGrowth");
  onTestFinished(() => reserveGrowth.mockRestore());
  const { rows, rowsOf } = await run(
    "select f.v from facts f join (select distinct (i - 128)::tinyint tiny from range(224) t(i)) using (tiny) where f.v >= 0",
  );
  expect(rows).toHaveLength(ROWS - 4 * 256);
  // Only the first of the four row groups is tested.
  expect(rowsOf("Filter")).toEqual([ROWS - 256]);
  expect(reserveGrowth).not.toHaveBeenCalled();
});
