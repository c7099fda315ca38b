import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { count, sum } from "spillway";
import { expect, onTestFinished, test, vi } from "vitest";
import { guardedEngine } from "../support/engine.ts";
import { writeParquet } from "../support/parquet.ts";
import { temporaryFolder } from "../support/temporary-folder.ts";

const facts = (rows) =>
  writeParquet(`select i, i % 1000 as key, i % 7 as kind from range(${rows}) t(i)`, "row_group_size 16384");

async function engineOf(options) {
  const engine = await guardedEngine({ unguarded: true, ...options });
  // Tasks give way to other jobs by the clock, which would make the counts vary.
  engine.core.scheduler.slicing.sliceMs = Infinity;
  return engine;
}

test("messages grow with pipelines and spills, not with batches", async () => {
  const engine = await engineOf({ memoryLimit: "8MiB", threads: 2 });
  const keys = engine.read(await writeParquet("select i as key, i % 3 as label from range(1000) t(i)"));
  const posted = vi.spyOn(Worker.prototype, "postMessage");
  onTestFinished(() => posted.mockRestore());
  async function messagesOf(query) {
    posted.mockClear();
    const stats = await query.analyze();
    return { ...stats, messages: posted.mock.calls.length };
  }
  const tables = [engine.read(await facts(100_000)), engine.read(await facts(2_000_000))];
  const sql = "select label, sum(i * 2) from facts join keys using (key) where kind < 5 group by label";

  const small = await messagesOf(engine.sql(sql, [], { facts: tables[0], keys }));
  const large = await messagesOf(engine.sql(sql, [], { facts: tables[1], keys }));
  const spilling = await messagesOf(
    tables[1]
      .groupBy("i")
      .aggregate({ n: count() })
      .aggregate({ n: sum("n") }),
  );

  // The large table is over 240 batches, each of which passes a filter, a join, a computation and an aggregate.
  expect(small.messages).toBeGreaterThan(0);
  expect(large.messages).toBeLessThan(small.messages + 10);
  expect(large.messages).toBeLessThan(40);
  expect(spilling.spillCount).toBeGreaterThan(0);
  expect(spilling.messages).toBeGreaterThan(large.messages);
});

test("aggregates that keep their values add no message for each batch", async () => {
  const engine = await engineOf({ memoryLimit: "64MiB", threads: 2 });
  const posted = vi.spyOn(Worker.prototype, "postMessage");
  onTestFinished(() => posted.mockRestore());
  const tables = { facts: engine.read(await facts(800_000)) };
  async function messagesOf(sql) {
    posted.mockClear();
    await engine.sql(sql, [], tables).analyze();
    return posted.mock.calls.length;
  }

  const sort = await messagesOf("select kind, key from facts order by kind, key");
  const median = await messagesOf("select median(key) from facts group by kind");
  const distinct = await messagesOf("select count(distinct key), sum(i) from facts group by kind");

  // Each of the 49 row groups is at least one batch.
  expect(distinct).toBeGreaterThan(0);
  expect(distinct).toBeLessThan(25);
  expect(median).toBeLessThan(sort + 25);
});

test.each(["csv", "ndjson", "arrow"])("a scan of %s sends no message for each batch", async (format) => {
  const engine = await engineOf({ memoryLimit: "4MiB", threads: 2 });
  const path = join(temporaryFolder(), `facts.${format}`);
  const rows = 200_000;
  await engine
    .sql(`select i, i % 7 as kind, 'two\nlines, "quoted"' as note from range(${rows}) t(i)`)
    .write(path);
  const posted = vi.spyOn(Worker.prototype, "postMessage");
  onTestFinished(() => posted.mockRestore());

  const totals = await engine
    .sql("select sum(i) as i, count(note) as n from t", [], { t: engine.read(path) })
    .toArray();

  expect(totals).toEqual([{ i: (rows * (rows - 1)) / 2, n: rows }]);
  // Each file is over 6 MB, which is some 50 batches or more under this limit.
  expect(posted.mock.calls.length).toBeGreaterThan(0);
  expect(posted.mock.calls.length).toBeLessThan(30);
});

test("the messages of a write to Parquet grow with its row groups", async () => {
  const engine = await engineOf({ memoryLimit: "8MiB", threads: 2 });
  const path = await writeParquet("select i % 9 as a, i % 7 as b, i % 5 as c from range(1966080) t(i)");
  const query = engine.read(path);
  const posted = vi.spyOn(Worker.prototype, "postMessage");
  onTestFinished(() => posted.mockRestore());

  await query.write(`${path}.copy.parquet`);

  // Each of the 16 groups is over a dozen batches. It takes a slot or two, its dictionaries and a write.
  expect(posted.mock.calls.length).toBeGreaterThan(16);
  expect(posted.mock.calls.length).toBeLessThan(16 * 8);
});

test("any number of threads gives the same rows, in the same order", async () => {
  const path = await facts(150_000);
  const results = [];
  for (const threads of [0, 3, 8]) {
    const engine = await engineOf({ memoryLimit: "32MiB", threads });
    const tables = { facts: engine.read(path) };
    const texts = [
      "select i from facts where key = 7",
      "select i from facts where key < 9 order by kind",
      "select i from facts order by kind desc limit 20",
      "select a.kind, sum(b.i) as s from facts a join facts b on a.i = b.i * 3 group by all order by all",
    ];
    results.push(await Promise.all(texts.map((text) => engine.sql(text, [], tables).toArray())));
    await engine.core.close();
  }

  expect(results[0].map(({ length }) => length)).toEqual([150, 1350, 20, 7]);
  expect(results.slice(1)).toEqual([results[0], results[0]]);
});

test("a plan's minimum is that of its neediest pipeline, not of all its operators", async () => {
  const engine = await engineOf({ memoryLimit: "1MiB", threads: 0 });
  const table = engine.read(await facts(1000));
  const groups = () => table.groupBy("key").aggregate({ n: count() }).select("key");
  let query = groups();
  for (let join = 0; join < 8; join++) query = query.join(groups(), { on: "key", how: "semi" });

  expect(await query.toArray()).toHaveLength(1000);
});
