import { expect, test } from "vitest";
import { guardedEngine } from "../../support/engine.ts";
import { WINDOW_CASES, windowChecker, windowTable } from "../../support/window-cases.ts";

test("windows of every kind agree with DuckDB while they are shrunk", async () => {
  const check = await windowChecker(
    windowTable(3500),
    { memoryLimit: "8MiB", threads: 2 },
    { shrinks: true },
  );
  let spills = 0;
  for (const text of WINDOW_CASES.filter((_, index) => index % 7 === 1))
    spills += (await check(text)).spillCount;
  expect(spills).toBeGreaterThan(15);
});

test("long frames are read from two levels of summaries", async () => {
  const table =
    "select i as id, hash(i) % 1000000 as x, (hash(i, 1) % 100000)::text as s from range(400000) t(i)";
  const check = await windowChecker(table, { memoryLimit: "4MiB", threads: 2 });
  const calls = ["sum(x::bigint)", "min(s)", "count(*)"].map((call) => `${call} over w`);
  const stats = await check(`select id, ${calls} from t window w as (order by id rows 300000 preceding)`);
  expect(stats.operators.find(({ name }) => name === "WithShared").spillCount).toBeGreaterThan(0);
});

test("values larger than a batch are keys, results and extremes", async () => {
  const text = "repeat(chr(97 + (i * 7 % 26)::int), case when i % 9 = 0 then 300000 else 30 end)";
  const table = `select i as id, ${text} as s from range(700) t(i)`;
  const check = await windowChecker(table, { memoryLimit: "16MiB", threads: 2 });
  for (const call of [
    "lag(s, 3) over (order by id)",
    "max(s) over (order by id rows 200 preceding)",
    "rank() over (order by s)",
  ])
    expect((await check(`select id, ${call} from t`)).spillCount).toBeGreaterThan(0);
});

test("all workers take part in one partition", async () => {
  const engine = await guardedEngine({ memoryLimit: "16MiB", threads: 2 });
  const { scheduler } = engine.core;
  const { run } = scheduler;
  const threads = new Set();
  scheduler.run = (job, input, signal, thread) => {
    const codes = input?.setup?.parts.map(({ code }) => code);
    if (codes?.[0] === "buffer" && codes.includes("lookup")) threads.add(thread);
    return run.call(scheduler, job, input, signal, thread);
  };
  await engine.sql("select sum(i) over (order by i) from range(500000) t(i)").analyze();
  expect(threads.size).toBe(2);
});
