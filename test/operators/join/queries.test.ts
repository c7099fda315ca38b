import { expect, test } from "vitest";
import { count, sum } from "../../../src/index.ts";
import { guardedEngine, rowsWithStats } from "../../support/engine.ts";
import { KINDS } from "../../support/join-rig.ts";
import { columnOf, keyedTable, tableOf } from "../../support/tables.ts";

const TOTALS = { rows: count(), left: sum("id"), lefts: count("id") };

function joinSpills({ operators }) {
  return operators
    .filter(({ name }) => name === "Join")
    .reduce((runs, { spillCount }) => runs + spillCount, 0);
}

/** What `TOTALS` comes to, from each key's number of rows. */
function totalsOf(left, right, how) {
  const [leftKeys, rightKeys] = [left, right].map((table) => columnOf(table, "key"));
  const partners = new Map();
  for (const key of rightKeys) partners.set(key, (partners.get(key) ?? 0) + 1);
  const totals = { rows: 0, left: 0, lefts: 0 };
  for (const [id, key] of leftKeys.entries()) {
    const matches = partners.get(key) ?? 0;
    const kept = {
      left: matches || 1,
      full: matches || 1,
      semi: Number(matches > 0),
      anti: Number(matches === 0),
    };
    totals.lefts += kept[how] ?? matches;
    totals.left += id * (kept[how] ?? matches);
  }
  const known = new Set(leftKeys);
  const alone = how === "right" || how === "full" ? rightKeys.filter((key) => !known.has(key)).length : 0;
  return { ...totals, rows: totals.lefts + alone, left: totals.lefts > 0 ? totals.left : null };
}

async function expectSpilledJoin(left, right, how, threads) {
  const engine = await guardedEngine({ memoryLimit: "1MiB", threads });
  const query = engine.from(left).join(engine.from(right), { on: "key", how });
  const { rows, stats } = await rowsWithStats(query.aggregate(TOTALS));
  expect(rows).toEqual([totalsOf(left, right, how)]);
  expect(joinSpills(stats)).toBeGreaterThan(0);
  engine.expectEmpty();
}

// The builder has no mark join.
test.each(KINDS.filter((how) => how !== "mark"))("a spilled %s join is exact with many keys", (how) =>
  expectSpilledJoin(keyedTable(50_000, 60_000, 1), keyedTable(55_000, 90_000, 2), how, 0),
);

test.each([
  ["full", 2],
  ["semi", 0],
])("a spilled %s join is exact with a hot key on each side, on %d threads", (how, threads) => {
  const [left, right] = [1, 2].map((hot) =>
    tableOf({
      id: Int32Array.from({ length: 90_000 }, (_, row) => row),
      key: Int32Array.from({ length: 90_000 }, (_, row) => (row < 2 * hot ? row : hot * 2 - 1)),
    }),
  );
  return expectSpilledJoin(left, right, how, threads);
});

test("a join feeds a group that feeds a sort, while all three are shrunk", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 2 });
  const [left, right] = [keyedTable(12_000, 9000, 1), keyedTable(12_000, 9000, 2)];
  const query = engine
    .from(left)
    .join(engine.from(right), { on: "key" })
    .groupBy("id")
    .aggregate({ pairs: count() })
    .sort("id");
  const { rows, stats } = await engine.whileShrinking(rowsWithStats(query));
  const totals = totalsOf(left, right, "inner");
  expect(rows.reduce((all, { id, pairs }) => all + id * pairs, 0)).toBe(totals.left);
  expect(rows.every(({ id }, at) => at === 0 || rows[at - 1].id < id)).toBe(true);
  expect(joinSpills(stats)).toBeGreaterThan(0);
  engine.expectEmpty();
});
