import { getEventListeners } from "node:events";
import { Readable, Writable } from "node:stream";
import { col, count } from "spillway";
import { expect, onTestFinished, test, vi } from "vitest";
import { guardedEngine } from "../support/engine.ts";
import { keyedTable, tableOf } from "../support/tables.ts";

const few = [{ id: 2 }, { id: 1 }];

/** Has no end until it is told to, and a size that nobody knows. */
function* endless(state) {
  for (let id = 0; !state.isOver; id++) yield { id };
}

test("a small query ends while large ones fill the pool and more of them queue", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const { pool } = engine.core;
  const state = { isOver: false };
  const large = Array.from({ length: 8 }, () => engine.from(endless(state)).sort("id").analyze());
  await vi.waitFor(() => expect(pool.admissions.size + pool.queuedQueries).toBe(8), 30_000);
  expect(pool.queuedQueries).toBeGreaterThan(0);

  const peek = engine.from(endless(state)).limit(3).filter(col("id").gt(0));
  const smallInputs = [few, few.values(), tableOf({ id: Int32Array.of(2, 1) })];
  for (const small of [...smallInputs.map((data) => engine.from(data)), peek]) {
    expect(await small.sort("id").toArray()).toEqual(few.toReversed());
  }

  state.isOver = true;
  await Promise.all(large);
  engine.expectEmpty();
});

test("behind stalled iterators a query runs if it can, and else fails after ten seconds, naming them", async () => {
  const engine = await guardedEngine({ memoryLimit: "3MiB" });
  const { pool } = engine.core;
  const query = engine.from(keyedTable(100_000, 999)).sort("key");
  const stalled = Array.from({ length: 4 }, () => query.rows()[Symbol.asyncIterator]());
  for (const iterator of stalled) await iterator.next();
  expect((await query.analyze()).rows).toBe(100_000);

  // A faked `performance` would start again from 0.
  const origin = Date.now() - performance.now();
  vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"] });
  const now = vi.spyOn(performance, "now").mockImplementation(() => Date.now() - origin);
  onTestFinished(() => {
    now.mockRestore();
    vi.useRealTimers();
  });
  let needy = query;
  for (let joins = 0; joins < 8; joins++) needy = needy.join(query, { on: "id", how: "semi" });
  const outcome = needy.analyze().catch((error) => error);
  while (pool.queuedQueries === 0) await new Promise(setImmediate);
  await vi.advanceTimersByTimeAsync(9000);
  expect(pool.queuedQueries).toBe(1);
  await vi.advanceTimersByTimeAsync(1100);
  expect(await outcome).toMatchObject({
    code: "MEMORY_LIMIT",
    message: expect.stringContaining("waiting: sort of the data given to engine.from"),
  });

  for (const iterator of stalled) await iterator.return();
  expect((await needy.analyze()).rows).toBe(100_000);
  engine.expectEmpty();
});

test("stalled iterators together pin about an eighth of the pool for their work ahead", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const { pool } = engine.core;
  const query = engine.from(keyedTable(300_000, 999)).select({ next: col("id").add(1) });
  const pinned = [];
  for (let count = 0; count < 8; count++) {
    const iterator = query.batches()[Symbol.asyncIterator]();
    onTestFinished(() => iterator.return());
    for (let batch = 0; batch < 3; batch++) await iterator.next();
    for (let turn = 0; turn < 50; turn++) await new Promise(setImmediate);
    for (const holder of pool.reservations) await holder.shrink();
    const { region, heldBytes } = [...pool.admissions].at(-1);
    pinned.push(heldBytes - region.size);
  }
  expect(pinned.at(-1)).toBeLessThan(pinned[0] / 2);
  expect(pinned.reduce((a, b) => a + b)).toBeLessThan(pool.capacity / 8 + pinned[0]);
});

test("a query gets its turn behind stalled iterators though the host's clock is set back", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const query = engine.from(keyedTable(100_000, 999)).select({ next: col("id").add(1) });
  onTestFinished(() => void vi.useRealTimers());
  const stalled = [];
  while (![...engine.core.pool.admissions].some(({ isReduced }) => isReduced)) {
    vi.setSystemTime(Date.now() - 3_600_000);
    stalled.push(query.rows()[Symbol.asyncIterator]());
    expect((await stalled.at(-1).next()).value).toEqual({ next: 1 });
  }
  for (const iterator of stalled) await iterator.return();
  engine.expectEmpty();
});

test("many queries on one signal give it one listener, and all stop with it", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const control = new AbortController();
  const { signal } = control;
  const never = () => engine.from(() => new Promise(() => {}));
  const runs = Array.from({ length: 12 }, () => [
    never().toArray({ signal }),
    never().write(new Writable(), { format: "csv", signal }),
  ]).flat();
  await engine.from(few).toArray({ signal });
  expect(getEventListeners(signal, "abort").length).toBe(1);

  control.abort("enough");
  expect(new Set((await Promise.allSettled(runs)).map(({ reason }) => reason))).toEqual(new Set(["enough"]));
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

const ABORTED = { signal: AbortSignal.abort("enough") };

const asTable = (text, options) => (engine, query) => engine.sql(text, [], { Once: query }).toArray(options);

test.each([
  ["an earlier source is missing", (engine, query) => engine.read("missing.csv").unionAll(query).toArray()],
  ["it is aborted already", (_, query) => query.rows(ABORTED)[Symbol.asyncIterator]().next()],
  ["a write is aborted already", (_, query) => query.write(new Writable(), { format: "csv", ...ABORTED })],
  ["its SQL is wrong", (engine, query) => engine.sql("selec * from $1", [query]).toArray()],
  ["it is registered, after a table that is missing", asTable("select * from 'missing.csv', ONCE")],
  ["it is registered, in SQL that does not parse", asTable('select * from (select * from "once") where')],
  ["it is registered, in SQL that is aborted already", asTable("table once", ABORTED)],
  [
    "it is registered, and read by a WITH of its own name",
    asTable("with once as (select * from missing join once using (id)) select * from once"),
  ],
  [
    "it is registered behind a source that is missing",
    (engine, query) => asTable("select * from once")(engine, engine.read("missing.csv").unionAll(query)),
  ],
  [
    "it is registered, and read by SQL that is a parameter",
    (engine, once) =>
      engine.sql("select * from missing, $1", [engine.sql("select * from once", [], { once })]).toArray(),
  ],
  ["the engine is closed", (engine, query) => engine.core.close().then(() => query.analyze())],
])("a one-shot source that was never opened is closed when %s", async (_, fail) => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const iterator = { next: vi.fn(), return: vi.fn(), [Symbol.iterator]: () => iterator };
  const stream = Readable.from(["id\n1\n"]);
  const query = engine.from(iterator).unionAll(engine.from(stream, { format: "csv" }));

  await expect(fail(engine, query)).rejects.toBeDefined();

  expect([iterator.next.mock.calls.length, iterator.return.mock.calls.length]).toEqual([0, 1]);
  expect(stream.destroyed).toBe(true);
  const again = (await guardedEngine({ memoryLimit: "1MiB" })).from(iterator).aggregate({ n: count() });
  await expect(again.toArray()).rejects.toThrow("only once");
  expect(iterator.return).toHaveBeenCalledOnce();
});

test.each([
  "select once, 'once' from missing as once order by 1, once",
  "with once as (select 1) select * from missing, once",
  "with a as (select 1), once (id) as not materialized (select 1) select * from missing, once",
  "select 'an open quote from once",
])("a registered one-shot source is left for another query by %s", async (text) => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const once = engine.from(few.values());
  await expect(engine.sql(text, [], { once }).toArray()).rejects.toMatchObject({ code: "INVALID_QUERY" });
  expect(await once.toArray()).toEqual(few);
});

test("a failed schema() leaves a one-shot source for the query", async () => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const query = engine.from(few.values());
  await expect(engine.read("missing.csv").unionAll(query).schema()).rejects.toThrow("missing.csv");
  expect(await query.toArray()).toEqual(few);
});
