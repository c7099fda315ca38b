import { join } from "node:path";
import { expect, test } from "vitest";
import { referenceTo } from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { mayMatch } from "../../../operators/scan/parquet/skip-groups.ts";
import { col, count, sum } from "../../../src/index.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";

const GROUP = "row_group_size 2048";
/** Four row groups, in which `g` counts from 0. */
const TABLE = `select i::int i, (i + 2147480000)::uinteger u, (i - 4096)::decimal(30,2) wide, (i / 100)::decimal(9,2) price,
  date '2000-01-01' + g::int d, timestamp '2000-01-01' + to_hours(g) t, (case when i = 0 then 'nan'::double else i end) f,
  ['apple', 'pear', 'zoo', 'é'][g + 1] || i s, repeat('x', 300) || g long, if(g = 1, null, if(i = 0, null, g)) n, g = 2 flag
  from (select i, i // 2048 g from range(8192) t(i))`;
const [i, f, s, n] = ["i", "f", "s", "n"].map((name) => col(name));

const CASES = [
  [i.eq(2048), 3],
  [i.lt(2048), 3],
  [i.le(2048), 2],
  [i.gt(6143), 3],
  [i.ge(6143), 2],
  [i.gt(9000), 4],
  [i.ne(5), 0],
  [i.lt(2047.5), 3],
  [i.lt(2n ** 40n), 0],
  [i.cast("float64").gt(6143.5), 3],
  [i.cast("float64").lt(Number.NaN), 0],
  [col("price").cast("float64").ge(61.44), 0],
  [i.between(2000, 2100), 2],
  [i.isIn([3, 2050]), 2],
  [i.isIn([3]).not(), 0],
  [i.lt(5).or(i.gt(8000)), 2],
  [i.ge(2048).not(), 3],
  [i.add(1).eq(5), 0],
  [i.round(-40).eq(0), 0],
  [i.lt(5).or(i.mod(2).eq(0)), 0],
  [col("u").gt(2147487000), 3],
  [col("wide").lt(-2048), 3],
  [col("wide").gt(-1.005), 1],
  [col("price").ge(61.44), 3],
  [col("d").eq("2000-01-03"), 3],
  [col("d").ne("2000-01-03"), 1],
  [col("t").gt(new Date("2000-01-01T02:00Z")), 3],
  [s.gt("{"), 3],
  [s.startsWith("pe"), 3],
  [s.like("é%"), 3],
  [s.contains("pe"), 0],
  [s.eq("pear2048"), 3],
  [col("long").eq(`${"x".repeat(300)}3`), undefined],
  [n.isNull(), 2],
  [n.isNotNull(), 1],
  [n.ge(0), 1],
  [col("flag"), 3],
  [col("flag").not(), 1],
  [f.gt(9000), 3],
  [f.eq(Number.NaN), 3],
  [f.lt(3000), 2],
  [f.eq(5000), 2],
  [f.le(9000).not(), 3],
] as const;

test("row groups are skipped by their statistics, and no row is lost", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB", unguarded: true });
  const table = engine.read(await writeParquet(TABLE, GROUP));
  for (const [condition, skipped] of CASES) {
    const summary = (rows) => rows.filter(condition).aggregate({ rows: count(), total: sum("i") });
    const plan = await summary(table).explain();
    expect(await summary(table).toArray(), plan).toEqual(await summary(table.limit(8192)).toArray());
    if (skipped !== undefined) expect(Number(/skips (\d+) of/.exec(plan)?.[1] ?? 0), plan).toBe(skipped);
  }
});

test("a float column is taken to hold NaN unless the footer counts none", () => {
  const column = referenceTo({ name: "f", type: { kind: "float", bits: 64 } });
  const known = { type: column.type, least: 1, greatest: 2, mayHaveValues: true, mayHaveNulls: false };
  const matches = (name, value, mayHaveNaN) =>
    mayMatch([bindCall(name, [column, literalOf(value)])], () => ({ ...known, mayHaveNaN }));
  expect([
    matches("gt", 5, true),
    matches("eq", Number.NaN, true),
    matches("isIn", Number.NaN, true),
  ]).toEqual([true, true, true]);
  expect([matches("gt", 5, false), matches("eq", 5, true), matches("lt", 1, true)]).toEqual([
    false,
    false,
    false,
  ]);
});

test("a written file is skipped above its greatest float, unless it has a NaN", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const paths = ["plain.parquet", "nan.parquet"].map((name) => join(temporaryFolder(), name));
  await engine.from([{ f: 1 }, { f: 2 }]).write(paths[0]);
  await engine.from([{ f: 1 }, { f: Number.NaN }]).write(paths[1]);
  const query = engine.read(paths).filter(f.gt(2));
  expect(await query.toArray()).toEqual([{ f: Number.NaN }]);
  expect(await query.explain()).toContain("skips 1 of 2 row groups");
});

test("codes belong to the row groups that are left", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const path = await writeParquet("select i, 'group ' || i // 2048 s from range(8192) t(i)", GROUP);
  const query = engine
    .read(path)
    .filter(i.isIn([4096, 8000]))
    .sort("s");
  expect(await query.toArray()).toEqual([
    { i: 4096, s: "group 2" },
    { i: 8000, s: "group 3" },
  ]);
});

test("each of several files is judged in its own types", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const own = join(temporaryFolder(), "own.parquet");
  await engine.from([{ x: "7.125" }], { schema: { x: "decimal(12,3)" } }).write(own);
  const others = ["7.5::decimal(4,1) x", "900::decimal(4,1) x", "1 y"].map((column) =>
    writeParquet(`select ${column}`),
  );
  const query = engine
    .read([own, ...(await Promise.all(others))])
    .filter(col("x").between(7.2, 8))
    .select("x");
  expect(await query.toArray()).toEqual([{ x: "7.500" }]);
  expect(await query.explain()).toContain("skips 2 of 4 row groups");
});
