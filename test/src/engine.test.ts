import { execFile } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { tableFromIPC, tableToIPC } from "apache-arrow";
import * as spillway from "spillway";
import { asc, count, Engine, SpillwayError, sum } from "spillway";
import { expect, onTestFinished, test, vi } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { openOracle } from "../support/random-tables.ts";
import { columnOf, firstDifference, idsByKey, keyedTable, tableOf } from "../support/tables.ts";

function newEngine(options) {
  const engine = new Engine(options);
  onTestFinished(() => engine.close());
  return engine;
}

const IDLE = { reservedBytes: 0, spillFiles: 0, spillBytesOnDisk: 0, running: 0, queued: 0 };
const people = tableOf({ name: ["Ann", null, "Cy", "Di", "Ed"], age: Int32Array.of(40, 31, 40, 25, 31) });

test("the package exports just these", () => {
  expect(Object.keys(spillway).sort().join(" ")).toBe(
    "Engine SpillwayError anyValue asc avg call coalesce col concat count countDistinct cumeDist denseRank desc firstValue " +
      "lag lastValue lead list lit map max median min nthValue ntile percentRank quantile rank rowNumber stddev stringAgg sum " +
      "variance when",
  );
});

test.each([
  [65536, 65536],
  ["64MiB", 64 * 2 ** 20],
  ["64m", 64 * 2 ** 20],
  ["1.5GB", 1.5e9],
  ["512 kB", 512e3],
  ["1TiB", 2 ** 32],
])("a memoryLimit of %s is %i bytes", (memoryLimit, bytes) => {
  expect(newEngine({ memoryLimit }).stats()).toEqual({ ...IDLE, memoryLimit: bytes, peakMemoryBytes: 0 });
});

test.each([
  [() => new Engine({ memoryLimit: "lots" }), /memoryLimit must be .* not 'lots'/],
  [() => new Engine({ memoryLimit: 0 }), /memoryLimit/],
  [() => new Engine({ memorylimit: 5 }), /Did you mean "memoryLimit"/],
  [() => new Engine({ threads: 1.5 }), /threads/],
  [() => new Engine({ spill: { compression: "gzip" } }), /"auto", "none", "lz4", or "zstd"/],
  [() => new Engine().read(7), /a file's path/],
  [() => new Engine().from(people).limit(-1), /limit/],
  [() => new Engine().from(people).select("age", "age"), /two columns "age"/],
  [() => new Engine().from(people).sort(), /at least one key/],
  [() => new Engine().from(people).groupBy("age").aggregate({ age: count() }), /two columns "age"/],
  [() => new Engine().from(people).aggregate({ n: "age" }), /an aggregate/],
  [() => new Engine().from(people).rows({ int64: "string" }), /int64/],
  [() => asc("age", { nulls: "middle" }), /nulls/],
])("a bad argument is INVALID_QUERY: %#", (build, message) => {
  expect(build).toThrow(
    expect.objectContaining({ code: "INVALID_QUERY", message: expect.stringMatching(message) }),
  );
});

test("an unknown column is named with the nearest one, and a wrong type with its type", async () => {
  const query = newEngine().from(people);
  await expect(query.sort("agee").toArray()).rejects.toThrow(
    'sort(): there is no column "agee". Did you mean "age"?',
  );
  await expect(query.select("name").groupBy("age").aggregate({}).schema()).rejects.toBeInstanceOf(
    SpillwayError,
  );
  await expect(query.aggregate({ all: sum("name") }).explain()).rejects.toThrow('"name" is string');
});

test("verbs compose, and the plan reads only what it uses", async () => {
  const query = newEngine().from(people).sort("age").limit(3, 1).select("name");
  expect(await query.toArray()).toEqual([{ name: null }, { name: "Ed" }, { name: "Ann" }]);
  expect(await query.schema()).toEqual([{ name: "name", type: "string" }]);
  const counted = newEngine().from(people).groupBy("age").aggregate({ n: count() });
  expect(await counted.explain()).toMatch(/^Aggregate: by age; n = count\(\)\n {2}\S/);
  expect(await counted.explain()).not.toContain("name");
  expect(await query.aggregate({ n: count() }).toArray()).toEqual([{ n: 3 }]);
});

test("a limit and an offset cut across batches", async () => {
  const engine = await guardedEngine({ memoryLimit: "512KiB" });
  const text = Array.from({ length: 9000 }, (_, row) => (row % 3 ? `row ${row}` : null));
  for (const [rows, offset] of [
    [0, 0],
    [1, 8999],
    [5, 9000],
    [4001, 1003],
    [1e6, 77],
  ]) {
    const result = await engine.from(tableOf({ text })).limit(rows, offset).toArray();
    expect(result.map((row) => row.text)).toEqual(text.slice(offset, offset + rows));
    engine.expectEmpty();
  }
});

test("write gives an Arrow file and the figures of the run", async () => {
  const path = join(temporaryFolder(), "sorted.arrow");
  const engine = newEngine({ memoryLimit: "1MiB" });
  const table = keyedTable(200_000, 999);

  const stats = await engine.from(table).sort("key").write(path);

  expect(firstDifference(columnOf(tableFromIPC(readFileSync(path)), "id"), idsByKey(table))).toBe(-1);
  expect(stats.rows).toBe(200_000);
  expect(stats.spilledBytes).toBeGreaterThan(100_000);
  expect(stats.operators[0]).toMatchObject({ name: "Sort", rows: 200_000, spilledBytes: stats.spilledBytes });
  expect(engine.stats()).toMatchObject({ ...IDLE, peakMemoryBytes: stats.peakMemoryBytes });
});

test("bad input gets its code and leaves nothing behind", async () => {
  const folder = temporaryFolder();
  const [whole, cut, text] = ["whole.data", "cut.parquet", "notes.doc"].map((name) => join(folder, name));
  await (await openOracle()).run(
    `copy (select hash(i) h from range(200000) t(i)) to '${whole}' (format parquet)`,
  );
  copyFileSync(whole, cut);
  truncateSync(cut, 100_000);
  writeFileSync(text, "no table");
  const failures = [
    [{}, join(folder, "missing.parquet"), "INVALID_INPUT", "missing.parquet"],
    [{}, cut, "INVALID_INPUT", "cut.parquet"],
    [{}, text, "INVALID_INPUT", "format is not known"],
    [{ memoryLimit: "20KiB" }, whole, "MEMORY_LIMIT", "to 1MiB"],
    [{ spill: { limit: "100KiB" } }, whole, "SPILL_LIMIT", "spill.limit"],
    [{ spill: { directory: join(text, "below") } }, whole, "SPILL_IO", "notes.doc"],
  ];
  for (const [options, path, code, words] of failures) {
    const engine = newEngine({ memoryLimit: "1MiB", ...options });
    const writing = engine.read(path).sort("h").write(join(folder, "out.arrow"));
    await expect(writing).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
    expect(engine.stats()).toMatchObject(IDLE);
    expect(readdirSync(folder).length).toBe(3);
  }
});

test.each([0, 2])(
  "an abort at any moment rejects with its reason and leaves nothing, on %i threads",
  async (threads) => {
    const engine = await guardedEngine({ memoryLimit: "1MiB", threads });
    const query = engine
      .from(keyedTable(150_000, 1e6))
      .groupBy("key")
      .aggregate({ n: count() })
      .sort("n", "key");
    const reason = new Error("enough");
    let aborts = 0;
    for (let delay = 0, finished = false; !finished; delay = delay * 1.3 + 1) {
      const control = new AbortController();
      setTimeout(() => control.abort(reason), delay);
      const outcome = await query.analyze({ signal: control.signal }).catch((error) => error);
      finished = outcome !== reason;
      if (finished) expect(outcome.spillCount).toBeGreaterThan(0);
      else aborts++;
      engine.expectEmpty();
    }
    expect(aborts).toBeGreaterThan(1);
    await expect(query.toArray({ signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
  },
);

test("a loop that breaks, or stalls and is aborted, gives everything back", async () => {
  const engine = newEngine({ memoryLimit: "1MiB" });
  const query = engine.from(keyedTable(200_000, 999)).sort("key");
  const rows = query.rows();
  for await (const _ of rows) break;
  expect(rows.stats.spillCount).toBeGreaterThan(0);
  expect(engine.stats()).toMatchObject(IDLE);

  const control = new AbortController();
  const stalled = query.rows({ signal: control.signal })[Symbol.asyncIterator]();
  await stalled.next();
  expect(engine.stats().running).toBe(1);
  control.abort("gone");
  await vi.waitFor(() => expect(engine.stats()).toMatchObject(IDLE));
  await expect(stalled.next()).rejects.toBe("gone");
});

test("closing stops running queries and refuses new ones", async () => {
  const engine = newEngine({ memoryLimit: "1MiB" });
  const query = engine.from(keyedTable(200_000, 999)).sort("key");
  const stalled = query.batches()[Symbol.asyncIterator]();
  const { value: batch } = await stalled.next();
  const running = query.analyze().catch((error) => error);

  await engine[Symbol.asyncDispose]();

  expect(engine.stats()).toMatchObject(IDLE);
  expect((await running).code).toBe("CLOSED");
  await expect(stalled.next()).rejects.toMatchObject({ code: "CLOSED" });
  await expect(query.toArray()).rejects.toMatchObject({ code: "CLOSED" });
  expect(batch.getChild("key").get(0)).toBe(0);
});

test("eight sorts at once, one fed by another, all finish inside the limit", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB", threads: 2 });
  const tables = Array.from({ length: 8 }, (_, seed) => keyedTable(100_000, 5000, seed));
  const results = await Promise.all(tables.map((table) => engine.from(table).sort("key").toTable()));
  results.push(await engine.from(engine.from(results[0]).sort("id").batches()).sort("key").toTable());
  for (const [index, result] of results.entries()) {
    expect(firstDifference(columnOf(result, "id"), idsByKey(tables[index % 8]))).toBe(-1);
  }
  engine.expectEmpty();
});

test("a query runs inside another's loop", async () => {
  const engine = newEngine({ memoryLimit: "2MiB" });
  const table = keyedTable(150_000, 5000);
  const query = engine.from(table).sort("key");
  const ids = [];
  for await (const { id } of query.rows()) {
    if (ids.push(id) % 50_000 === 1) expect((await query.analyze()).rows).toBe(150_000);
  }
  expect(firstDifference(ids, idsByKey(table))).toBe(-1);
});

test("queries work at addresses above 2 GiB", async () => {
  const folder = temporaryFolder();
  const path = join(folder, "table.parquet");
  const oracle = await openOracle();
  const columns = "i::int id, nullif(md5((i % 30000)::text), md5('7')) txt, (i % 3)::text code";
  await oracle.run(`copy (select ${columns} from range(90000) t(i)) to '${path}'`);
  const engine = await guardedEngine({ memoryLimit: "4GiB", threads: 2, unguarded: true });
  const low = engine.core.pool.take(engine.core.pool.capacity - 40 * 2 ** 20);
  const query = engine
    .read(path)
    .groupBy("txt", "code")
    .aggregate({ ids: sum("id") })
    .sort("txt");
  const stats = await engine.whileShrinking(query.write(join(folder, "out.arrow")), 1);

  expect(low.address + low.size).toBeGreaterThan(2 ** 31);
  expect(stats.spillCount).toBeGreaterThan(0);
  const rows = await engine.read(join(folder, "out.arrow")).toArray();
  const expected = await oracle.rows(`select txt, code, sum(id)::int from '${path}' group by all order by 1`);
  expect(
    firstDifference(
      rows.map((row) => String(Object.values(row))),
      expected.map(String),
    ),
  ).toBe(-1);
});

test("a forgotten engine with workers lets the process end", async () => {
  const program = `
    import { tableFromArrays } from "apache-arrow";
    import { Engine } from "spillway";
    const x = Float64Array.from({ length: 2e6 }, Math.random);
    const engine = new Engine({ memoryLimit: "8MiB", threads: 2 });
    console.log((await engine.from(tableFromArrays({ x })).sort("x").analyze()).rows);`;
  const output = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program]);
  expect(output).toEqual({ stdout: "2000000\n", stderr: "" });
});

test("a program goes on after closing an engine whose workers have only just started", async () => {
  // A file, since workers start at once only for an input known to be large.
  const path = join(temporaryFolder(), "large.arrow");
  await newEngine()
    .from(tableOf({ x: new Float64Array(1e6) }))
    .write(path);
  const program = `
    import { setImmediate as nextTurn } from "node:timers/promises";
    import { Engine } from "spillway";
    const engine = new Engine({ memoryLimit: "8MiB", threads: 2 });
    const query = engine.read(${JSON.stringify(path)}).sort("x");
    const control = new AbortController();
    const outcome = query.analyze({ signal: control.signal }).catch(String);
    while (engine.stats().running === 0) await nextTurn();
    control.abort("enough");
    await outcome;
    // The workers report that they are ready while this thread cannot hear it.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    await engine.close();
    console.log(await outcome);`;
  const output = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program]);
  expect(output).toEqual({ stdout: "enough\n", stderr: "" });
});

test("Arrow bytes are read from a stream", async () => {
  const stream = Readable.from([...tableToIPC(people)].map((byte) => Uint8Array.of(byte)));
  const query = newEngine()
    .from(stream, { format: "arrow" })
    .groupBy("age")
    .aggregate({ n: count("name") });
  expect(await query.sort("age").toArray()).toEqual([
    { age: 25, n: 1 },
    { age: 31, n: 1 },
    { age: 40, n: 2 },
  ]);
});
