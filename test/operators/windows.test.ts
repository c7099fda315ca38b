import { expect, test } from "vitest";
import { guardedEngine } from "../support/engine.ts";
import { WINDOW_CASES, windowChecker, windowTable } from "../support/window-cases.ts";

test("windows of every kind agree with DuckDB", async () => {
  const check = await windowChecker(windowTable(300), { memoryLimit: "8MiB" });
  for (const text of WINDOW_CASES.filter((_, index) => index % 11 === 0))
    expect((await check(text)).spillCount).toBe(0);
});

test("totals of whole partitions need no sort, and have a partition for nulls", async () => {
  const check = await windowChecker(windowTable(300), { memoryLimit: "8MiB" });
  for (const keys of ["few", "day, many", "weight"]) {
    const { operators } = await check(
      `select id, sum(price) over w, min(name) over w, count(*) over w from t window w as (partition by ${keys})`,
    );
    expect(operators.map(({ name }) => name)).not.toContain("Sort");
  }
});

test("a frame far larger than the memory is exact", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB", threads: 2 });
  const sums =
    "select i, sum(i) over (order by i desc rows 70000 preceding) as total from range(120000) t(i)";
  const last = "least(i + 70000, 119999)";
  const query = engine.sql(
    `select count(*) as n from (${sums}) where 2 * total = (i + ${last}) * (${last} - i + 1)`,
  );
  const rows = query.rows();
  for await (const { n } of rows) expect(n).toBe(120_000);
  expect(rows.stats.operators.find(({ name }) => name === "WithShared").spilledRows).toBeGreaterThan(60_000);
});

test("a moving median whose frame does not fit is refused by name", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const window = "over (order by i rows between current row and 90000 following)";
  await expect(
    engine.sql(`select median(i) ${window} from range(100000) t(i)`).analyze(),
  ).rejects.toMatchObject({
    code: "MEMORY_LIMIT",
    message: expect.stringMatching(/^For a frame of up to \d+ rows, Window needs/),
  });
  engine.expectEmpty();
});

test("a sum that overflows in one frame is refused, and one that only passes the limit on the way is not", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const most = 2n ** 63n - 1n;
  const sums = (frame) =>
    engine
      .sql(
        `select sum(x) over (order by i rows ${frame}) as s from (values (1, ${most}), (2, ${most}), (3, -${most})) t(i, x)`,
      )
      .toArray({ int64: "bigint" });
  expect(await sums("between 2 preceding and 2 following")).toEqual(Array(3).fill({ s: most }));
  await expect(sums("1 preceding")).rejects.toMatchObject({ code: "OVERFLOW" });
});

test("a huge float or a NaN that has left the frame leaves nothing behind", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const values = "(values (1, 1e300), (2, 'nan'::double), (3, 1), (4, 2), (5, 2)) t(i, x)";
  const window = "over (order by i rows 1 preceding)";
  const sums = `select sum(x) ${window} as a, sum(distinct x) ${window} as b from ${values} order by i offset 3`;
  expect(await engine.sql(sums).toArray()).toEqual([
    { a: 3, b: 3 },
    { a: 4, b: 2 },
  ]);
});
