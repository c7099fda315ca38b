import { tableFromArrays } from "apache-arrow";
import { expect, onTestFinished, test } from "vitest";
import { call, coalesce, col, count, Engine, map, when } from "../../src/index.ts";
import { guardedEngine, rowsWithStats } from "../support/engine.ts";

const x = col("x");
const ROWS = [1, 2, null, 4].map((value) => ({ x: value, y: value === 1 ? 10 : null }));
const range = (length) => tableFromArrays({ x: Float64Array.from({ length }, (_, row) => row) });

test.each([
  ["a column", (f) => f, [1, 2, 4]],
  ["then", (f) => when(x.gt(1)).then(f).otherwise(0), [2, 4]],
  ["otherwise", (f) => when(x.gt(1)).then(0).otherwise(f), [1]],
  ["a later condition", (f) => when(x.eq(1)).then(0).when(f.gt(2)).then(1), [2, 4]],
  ["a branch of a branch", (f) => when(x.gt(1)).then(when(x.lt(4)).then(f)), [2]],
  ["coalesce", (f) => coalesce(col("y"), f), [2, 4]],
  ["and", (f) => x.gt(2).and(f.gt(0)), [4]],
  ["or", (f) => x.gt(2).or(f.gt(0)), [1, 2]],
])("as %s, the function is called just for the values that get there", async (_, build, expected) => {
  const rows = (await guardedEngine({ memoryLimit: "2MiB" })).from(ROWS);
  const seen = [];
  const negated = x.map((value) => seen.push(value) && -value, "float64");
  const results = await rows.select({ result: build(negated) }).toArray();
  expect(seen).toEqual(expected);
  expect(results).toEqual(await rows.select({ result: build(x.neg()) }).toArray());
});

test("a function is called once however often its column is used, and never if that is not", async () => {
  const rows = (await guardedEngine({ memoryLimit: "2MiB" })).from(ROWS);
  const seen = [];
  const mapped = rows.withColumns({ m: x.map((value) => seen.push(value) && value, "int32") });
  const used = mapped.filter(col("m").gt(2).and(x.gt(1))).select({ twice: col("m").add(col("m")) });
  expect(await used.toArray()).toEqual([{ twice: 8 }]);
  expect(await mapped.aggregate({ n: count() }).toArray()).toEqual([{ n: 4 }]);
  expect(await mapped.limit(1).select("m").toArray()).toEqual([{ m: 1 }]);
  expect(seen).toEqual([2, 4, 1]);
});

test("values go in as rows() gives them, and come back in the given type", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const row = { small: 5n, large: 2n ** 60n, at: new Date(7), tags: ["a"], day: "2024-02-29", price: "1.50" };
  const source = engine.from([row], { schema: { day: "date", price: "decimal(6,2)" } });
  const seen = {};
  const copies = (await source.schema()).map(({ name, type }) => [
    name,
    col(name).map((value) => (seen[name] = value), type),
  ]);
  const query = source.select({
    ...Object.fromEntries(copies),
    none: col("small").map(() => undefined, "string"),
  });
  expect(await query.toArray({ int64: "bigint" })).toEqual([{ ...row, none: null }]);
  expect(seen).toEqual({ ...row, small: 5 });
});

test("a result that does not fit, a rejection and the function's own error each come out clearly", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const run = (called) =>
    engine
      .from(ROWS)
      .select({ m: x.map(called, "int8") })
      .toArray();
  await expect(run(() => 1.5)).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringMatching(/map\(x\).*1\.5.*int8/),
  });
  const own = new RangeError("mine");
  await expect(run(() => Promise.reject(own))).rejects.toBe(own);
  await expect(
    run(() => {
      throw own;
    }),
  ).rejects.toBe(own);
  engine.expectEmpty();
});

test("results far larger than the limit stream through it, in order", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB", threads: 2 });
  const lengthOf = (row) => (row % 2000 === 5 ? 200_000 : row % 2000);
  const texts = engine
    .from(range(8000))
    .withColumns({ text: x.map((row) => "a".repeat(lengthOf(row)), "string") });
  const { rows, stats } = await engine.whileShrinking(
    rowsWithStats(texts.select({ x, length: col("text").map(({ length }) => length, "int32") })),
  );
  expect(rows).toEqual(Array.from({ length: 8000 }, (_, row) => ({ x: row, length: lengthOf(row) })));
  expect(stats.peakMemoryBytes).toBeLessThanOrEqual(2 * 2 ** 20);
  engine.expectEmpty();
});

test("timers run between the calls of one batch, and an abort stops them", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const control = new AbortController();
  let calls = 0;
  const slow = () => {
    if (calls++ === 0) setTimeout(() => control.abort("enough"));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    return 1;
  };
  const query = engine.from(range(1000)).select({ m: x.map(slow, "int32") });
  await expect(query.toArray({ signal: control.signal })).rejects.toBe("enough");
  expect(calls).toBeLessThan(1000);
  engine.expectEmpty();
});

test("map() of several columns, or of none, is called with nulls too", async () => {
  const rows = (await guardedEngine({ memoryLimit: "2MiB" })).from(ROWS);
  let calls = 0;
  const query = rows.select({
    both: map(["x", col("y").add(1)], (a, b) => `${a} ${b}`, "string"),
    nth: when(x.gt(1)).then(map([], async () => ++calls, "int32")),
  });
  expect((await query.toArray()).map(Object.values)).toEqual([
    ["1 11", null],
    ["2 null", 1],
    ["null null", null],
    ["4 null", 2],
  ]);
});

test.each([
  ["select f(x) from t", [1, 2, null, 4], [-1, -2, 0, -4]],
  ["select F(x) between -2 and -1 from t", [1, 2, null, 4], [true, true, false, false]],
  ["select case f(x) when -1 then 1 when -2 then 2 end from t", [1, 2, null, 4], [1, 2, null, null]],
  ["select case when x > 1 then f(4 // (x::int - 1)) end from t", [4, 1], [null, -4, null, -1]],
  ["select if(x > 1, f(x), 0) + if(x < 4, f(x), 0) from t", [2, 4, 1], [-1, -4, 0, -4]],
  ["select if(x > 1, f(x), 0) + f(x) from t", [2, 4, 1, null], [-1, -4, 0, -8]],
  ["select f(x) as m from t where x > 1 and m < -2", [2, 4], [-4]],
  ["select f(x) from t where x > 1 group by f(x) order by f(x)", [2, 4], [-4, -2]],
  ["select f(f(x)) from t where x = 2", [2, -2], [2]],
  ["select f(7) + f(7)", [7, 7], [-14]],
  ["from (values (f(3)), (f(5))) order by 1", [3, 5], [-5, -3]],
  ["select sum(f(x)) over (order by x) from t where x > 1", [2, 4], [-2, -6]],
  ["select count(*) over (order by x rows f(-x)::int preceding) from t where x > 1", [-2, -4], [1, 2]],
  ["select f(null)", [null], [0]],
  ["select lag(x, 1, f(x)) over (order by x) from t where x > 1", [2, 4], [-2, 2]],
  ["select a.x from t a, t b where a.x = b.y - 9 and f(a.x + b.x) < 0", [2], [1]],
  ["select b.x from t a, t b, t c where c.x = b.x and a.x > 2 and f(a.x) = -b.x", [4], [4]],
  [
    "select b.x from t a left join t b on b.x > 1 and f(b.x) = -2 * a.x order by 1",
    [2, 4],
    [2, 4, null, null],
  ],
  ["select b.x from t a asof join t b on -f(a.x) > b.x order by 1", [1, 2, null, 4], [1, 2]],
  ["select x from t where f(x) in (select -2 * x from t) order by 1", [1, 2, null, 4], [2, 4]],
  ["select (select max(f(a.x)) from t b where b.x = 1) from t a where x = 2", [2], [-2]],
])("a registered function is called once for each row that reaches it: %s", async (text, given, expected) => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const seen = [];
  engine.registerFunction("f", (value) => seen.push(value) && 0 - value, { returns: "float64" });
  const rows = await engine.sql(text, [], { t: engine.from(ROWS) }).toArray();
  expect(rows.flatMap(Object.values)).toEqual(expected);
  expect(seen).toEqual(given);
});

test("a name is looked up when its query runs, and a bad one is refused", async () => {
  const engine = new Engine({ threads: 0 });
  onTestFinished(() => engine.close());
  const rows = engine.from([{ x: 1 }]);
  const query = rows.select({ y: call("Scaled", x, 3) });
  await expect(query.toArray()).rejects.toThrow('select(): there is no function "Scaled"');
  for (const more of [0, 1]) {
    engine.registerFunction("scaled", (a, b) => a * b + more, { returns: "int32" });
    expect(await query.toArray()).toEqual([{ y: 3 + more }]);
  }
  await expect(rows.select(call("scalde", x)).toArray()).rejects.toThrow('Did you mean "scaled"?');
  expect(() => rows.aggregate({ n: call("stdev", x) })).toThrow('Did you mean "stddev"?');
  expect(() => call("row_numbr").over()).toThrow('Did you mean "row_number"?');
  for (const [text, problem] of [
    ["select scalde(1)", 'Did you mean "scaled"?'],
    ["select scaled(distinct 1)", "is not an aggregate"],
    ["select scaled(1) over ()", "neither a window function nor an aggregate"],
    ["from range(2) a left join range(2) b on scaled(a, b) = 1", "just one side of its join"],
  ])
    await expect(engine.sql(text).toArray()).rejects.toMatchObject({
      code: "INVALID_QUERY",
      message: expect.stringContaining(problem),
    });
  const returns = "int32";
  expect(() => engine.registerFunction("Upper", Number, { returns })).toThrow("upper() is built in");
  expect(() => engine.registerFunction("a b", Number, { returns })).toThrow("a word");
  expect(() => engine.registerFunction("g", "Number", { returns })).toThrow("a function");
  expect(() => engine.registerFunction("g", Number, {})).toThrow("returns must be");
  expect(() => engine.registerFunction("g", Number, { returns, concurrency: 0 })).toThrow("1 or more");
});

test.each([1, 5])("async calls keep their rows' order, %i at a time in a query", async (concurrency) => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  let [unanswered, most] = [0, 0];
  const slow = async (value) => {
    most = Math.max(most, ++unanswered);
    for (let turn = 0; turn < (value * 7) % 11; turn++) await null;
    unanswered--;
    return value + 1;
  };
  engine.registerFunction("slow", slow, { returns: "int32", concurrency });
  const query = engine
    .from(range(2500))
    .select({ y: when(x.mod(50).eq(0)).then(call("slow", call("slow", x))) });
  const expected = Array.from({ length: 2500 }, (_, row) => ({ y: row % 50 ? null : row + 2 }));
  expect(await query.toArray()).toEqual(expected);
  expect(most).toBe(concurrency);
  engine.expectEmpty();
});

test.each(["abort", "close", "reject"])("%s ends a query whose function never answers", async (how) => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const control = new AbortController();
  const ends = {
    abort: () => control.abort("enough"),
    close: () => engine.core.close(),
    reject: () => failures[1]("enough"),
  };
  const failures = [];
  let calls = 0;
  const stuck = (value) => {
    // The answers that wait behind the first are bounded.
    if (++calls === 12) setImmediate(ends[how]);
    return value % 11 ? Promise.resolve(1) : new Promise((_, reject) => failures.push(reject));
  };
  const query = engine.from(range(1000)).select({ m: x.map(stuck, "int32", { concurrency: 3 }) });
  const error = await query.toArray({ signal: control.signal }).catch((thrown) => thrown);
  expect(error.code ?? error).toBe(how === "close" ? "CLOSED" : "enough");
  failures[0](new Error("late"));
  await new Promise(setImmediate);
  expect(calls).toBe(12);
  expect(engine.core.pool.reservedBytes).toBe(0);
});

test("a number written in SQL reaches a function as a number, unless that would lose digits", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 0 });
  engine.registerFunction("shown", (...values) => JSON.stringify(values), { returns: "string" });
  const rows = await engine.sql("select shown(1.5, -0.1, 0.12345678901234567891) as text").toArray();
  expect(rows).toEqual([{ text: '[1.5,-0.1,"0.12345678901234567891"]' }]);
});
