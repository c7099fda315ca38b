import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Engine } from "../../../src/index.ts";
import { temporaryFolder } from "../../support/engine.ts";

const ROWS = 120_000;
const facts = Array.from({ length: ROWS }, (_, i) => ({ id: i, kind: i % 100, size: i % 7 }));
const sumOf = (column, isKept) => facts.reduce((sum, row) => sum + (isKept(row) ? row[column] : 0), 0);

test("a selective filter or join that is written twice runs once, and any other as it is written", async () => {
  const engine = new Engine({ memoryLimit: "32MiB", threads: 0 });
  onTestFinished(() => engine.close());
  const tables = {
    facts: `select i::int as id, (i % 100)::int as kind, (i % 7)::int as size from range(${ROWS}) t(i)`,
    others: `select i::int as id, (i % 50)::int as kind, 1 as size from range(${ROWS}) t(i)`,
    kinds: "select i::int as kind, (i % 20)::int as family from range(100) t(i)",
  };
  for (const [name, sql] of Object.entries(tables)) {
    const path = join(temporaryFolder(), `${name}.parquet`);
    await engine.sql(sql).write(path);
    engine.register(name, engine.read(path));
  }
  async function run(first, second) {
    const query = engine.sql(
      `select (select sum(f.id) from ${first})::double as a, (select sum(f.size) from ${second})::double as b`,
    );
    const [{ a, b }] = await query.toArray();
    return [a, b, (await query.explain()).match(/ReadShared/g)?.length ?? 0];
  }
  const ofKind = (kind, table = "facts") => `${table} f where kind = ${kind}`;
  const ofFamily = (family) => `facts f join kinds using (kind) where family = ${family}`;
  const isKind =
    (wanted) =>
    ({ kind }) =>
      kind === wanted;
  const isFamily =
    (wanted) =>
    ({ kind }) =>
      kind % 20 === wanted;

  expect(await run(ofKind(3), ofKind(3))).toEqual([sumOf("id", isKind(3)), sumOf("size", isKind(3)), 2]);
  expect(await run(ofFamily(3), ofFamily(3))).toEqual([
    sumOf("id", isFamily(3)),
    sumOf("size", isFamily(3)),
    2,
  ]);
  expect(await run(ofKind(3), ofKind(4))).toEqual([sumOf("id", isKind(3)), sumOf("size", isKind(4)), 0]);
  expect(await run(ofFamily(3), ofFamily(4))).toEqual([
    sumOf("id", isFamily(3)),
    sumOf("size", isFamily(4)),
    0,
  ]);
  expect(await run(ofKind(3), ofKind(3, "others"))).toEqual([sumOf("id", isKind(3)), ROWS / 50, 0]);
  expect(await run(ofKind(3), "facts f where size = 3")).toEqual([
    sumOf("id", isKind(3)),
    sumOf("size", ({ size }) => size === 3),
    0,
  ]);
  // Keeping most of the rows would cost more than reading them again.
  const most = "facts f where kind > 3";
  expect((await run(most, most))[2]).toBe(0);
});
