import { anyValue, count, max, min, sum } from "spillway";
import { expect, onTestFinished, test, vi } from "vitest";
import { RunBuilder } from "../../../operators/runs/run-builder.ts";
import { guardedEngine } from "../../support/engine.ts";
import { firstDifference, randomIntegers, tableOf } from "../../support/tables.ts";

/** The requests that tasks make of the calling thread from now on. */
function watchRequests() {
  const answer = vi.spyOn(RunBuilder.prototype, "answer");
  onTestFinished(() => answer.mockRestore());
  return (field) => answer.mock.calls.filter(([request]) => field in request).length;
}

test.for([
  ["few groups need no lease", 100, "1MiB", 0],
  ["groups that outgrow a chunk stay in their table, if they come in no order", 40_000, "6MiB", 4],
])("%s, and make one run", async ([, groups, memoryLimit, mostLeases]) => {
  const engine = await guardedEngine({ memoryLimit, threads: 0 });
  const next = randomIntegers(groups);
  const key = Int32Array.from({ length: 300_000 }, () => next(groups) * 1001);
  const requestsFor = watchRequests();

  const query = engine.from(tableOf({ key })).groupBy("key").aggregate({ rows: count() });
  const rows = await query.toArray();

  expect([rows.length, rows.reduce((all, group) => all + group.rows, 0)]).toEqual([
    new Set(key).size,
    key.length,
  ]);
  expect(requestsFor("selection")).toBe(1);
  expect(requestsFor("lease")).toBeLessThanOrEqual(mostLeases);
});

const ROWS = 12_000;

test.for([
  ["spread ever wider", (row, next) => next(1 + (row >> 2)) - (row >> 3)],
  ["leave 32 bits", (row, next) => next(50) + (row > ROWS / 2 ? next(2) * 2 ** 32 : 0)],
  [
    "lie at both ends of 32 bits",
    (row, next) => (row < ROWS / 2 ? next(99) - 2 ** 31 : 2 ** 31 - 1 - next(99)),
  ],
  ["meet a null among zeros", (row, next) => (row > ROWS / 2 && next(3) === 0 ? null : next(4))],
])("groups are kept while their keys %s, and nulls and longer strings come late", async ([, keyOf]) => {
  const engine = await guardedEngine({ memoryLimit: "2MiB", threads: 0 });
  const next = randomIntegers(7);
  const input = Array.from({ length: ROWS }, (_, row) => {
    const key = keyOf(row, next);
    const isNull = row > ROWS / 3 && next(4) === 0;
    // Each string is greater than all before it, so each is kept for a while.
    const text = `${row}`.padStart(5, "0").padEnd(row >> 7, ".");
    return { key, x: isNull ? null : next(99) - 50, text: isNull ? null : text, twin: isNull ? null : key };
  });
  const groups = new Map();
  for (const { key, x, text, twin } of input) {
    const group = groups.get(key) ?? { key, rows: 0, values: 0, total: null, least: null, last: null, twin };
    groups.set(key, group);
    group.rows++;
    if (x === null) continue;
    const least = Math.min(group.least ?? x, x);
    Object.assign(group, { values: group.values + 1, total: group.total + x, least, last: text, twin });
  }

  const rows = await engine
    .from(input, { schema: { key: "int64", x: "int32", twin: "int64" } })
    .groupBy("key")
    .aggregate({
      rows: count(),
      values: count("x"),
      total: sum("x"),
      least: min("x"),
      last: max("text"),
      twin: anyValue("twin"),
    })
    .toArray();

  const lines = (list) => list.map((row) => JSON.stringify(row)).sort();
  expect(firstDifference(lines(rows), lines([...groups.values()]))).toBe(-1);
  engine.expectEmpty();
});

test.for(["key ", "a key of more than one vector "])(
  "strings such as '%s1' stay apart where hashes collide",
  async (text) => {
    const engine = await guardedEngine({ memoryLimit: "64MiB", threads: 0, unguarded: true });
    // About five pairs of so many share a hash of 32 bits.
    const [keys, sizes] = [200_000, 2];
    const rows = await engine
      .sql(
        `select rows, count(*) as keys
       from (select count(*) as rows from range(${keys}) a(i), range(${sizes}) b(j) group by '${text}' || i * 7919)
       group by rows`,
      )
      .toArray();
    expect(rows).toEqual([{ rows: sizes, keys }]);
  },
);

test.for([
  ["cells", 1],
  ["slots", 1_000_003],
])("groups that rising keys have left behind are found again, in %s", async ([, spread]) => {
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 0, unguarded: true });
  // Clusters of seven rows straddle the batches. The keys begin again after 70,000 rows, and after 7,000 more.
  const lengths = [70_000, 7000, 70_000];
  const rowsOf = (keyOf) =>
    Int32Array.from(lengths.flatMap((length) => Array.from({ length }, (_, row) => keyOf(row))));
  const table = tableOf({ part: rowsOf((row) => ((row % 7) % 2) * spread), order: rowsOf((row) => row / 7) });

  const groups = engine.from(table).groupBy("part", "order").aggregate({ rows: count() });

  expect(await groups.groupBy("rows").aggregate({ groups: count() }).sort("rows").toArray()).toEqual([
    { rows: 6, groups: 9000 },
    { rows: 8, groups: 9000 },
    { rows: 9, groups: 1000 },
    { rows: 12, groups: 1000 },
  ]);
});
