import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { count, sum } from "../../../src/index.ts";
import { guardedEngine } from "../../support/engine.ts";

const open = () => guardedEngine({ memoryLimit: "4MiB" });
const typesOf = async (query) =>
  Object.fromEntries((await query.schema()).map(({ name, type }) => [name, type]));
const numbered = (length) => Array.from({ length }, (_, id) => ({ id, text: `row ${id}` }));
const failure = (message, code = "INVALID_INPUT") => ({ code, message: expect.stringContaining(message) });

function* once(rows) {
  yield* rows;
}

describe("types", () => {
  test("follow from the values", async () => {
    const { from, expectEmpty } = await open();
    const row = {
      n: -0.5,
      big: -(2n ** 63n),
      at: new Date(8.64e15),
      ok: false,
      text: "é😀\0",
      bytes: Uint8Array.of(0, 255),
      list: [[1, null], [], null],
      struct: { a: { b: "x" }, c: null },
      nothing: null,
    };
    const query = from([{ ...row, map: new Map([["k", 1n]]) }, { n: undefined }]);
    expect(await typesOf(query)).toEqual({
      n: "float64",
      big: "int64",
      at: "timestamp",
      ok: "bool",
      text: "string",
      bytes: "binary",
      list: "list<list<float64>>",
      struct: "struct<a:struct<b:string>,c:null>",
      nothing: "null",
      map: "map<string,int64>",
    });
    expect(await query.toArray({ int64: "bigint" })).toEqual([
      { ...row, map: [{ key: "k", value: 1n }] },
      Object.fromEntries([...Object.keys(row), "map"].map((name) => [name, null])),
    ]);
    expectEmpty();
  });

  test.each([
    [[1, 2n ** 60n + 1n], "int64", [1n, 2n ** 60n + 1n]],
    [[1.5, 2n], "float64", [1.5, 2]],
    [[12345, "02134", true], "string", ["12345", "02134", "true"]],
    [
      [{ a: 1 }, { toString: 2 }],
      "struct<a:float64,toString:float64>",
      [
        { a: 1, toString: null },
        { a: null, toString: 2 },
      ],
    ],
  ])("widen for %o", async (values, type, expected) => {
    const query = (await open()).from(values.map((v) => ({ v })));
    expect(await typesOf(query)).toEqual({ v: type });
    expect((await query.toArray({ int64: "bigint" })).map(({ v }) => v)).toEqual(expected);
  });

  const cycle = { list: [] };
  cycle.list.push(cycle, cycle);
  const deep = JSON.parse("[".repeat(70) + "]".repeat(70));
  test.each([
    [() => 1, 'a function in "v"'],
    [{ a: [Symbol("s")] }, 'a symbol in "v.a[0]"'],
    [new Date(Number.NaN), "an invalid Date"],
    [new Set(), "an instance of Set"],
    [2n ** 63n, "does not fit int64"],
    ["a\ud800", "lone surrogate"],
    [cycle, "holds itself"],
    [deep, "more than 64 deep"],
    [[2n ** 60n + 1n, 0.5], '0.5 in "v[1]"'],
    [[1, []], "the same kind"],
  ])("refuse case %#, but only where it is read", async (v, message) => {
    const { from, expectEmpty } = await open();
    const rows = [{ id: 1 }, { id: 2, v }];
    for (const data of [rows, () => once(rows)]) {
      await expect(from(data).toArray()).rejects.toMatchObject(failure(message));
      await expect(from(data).toArray()).rejects.toThrow("Row 2 ");
      expect(await from(data).select("id").toArray()).toHaveLength(2);
      expect(await from(data).limit(1).toArray()).toHaveLength(1);
    }
    expectEmpty();
  });

  test("stop at too many keys", async () => {
    const { from } = await open();
    const rows = Array.from({ length: 17_000 }, (_, id) => ({ v: { [`k${id}`]: id } }));
    const dense = Object.assign({}, ...rows.map(({ v }) => v));
    await expect(from([{ dense }]).toArray()).rejects.toMatchObject(failure("map<string,string>"));
    await expect(from(rows.map(({ v }) => v)).toArray()).rejects.toMatchObject(
      failure("16384 different keys"),
    );
    const asMaps = await from(rows, { schema: { v: "map<string,int32>" } }).toArray();
    expect(asMaps.at(-1)).toEqual({ v: [{ key: "k16999", value: 16_999 }] });
  });
});

describe("schema", () => {
  test.each([
    ["int8", -128, -128],
    ["int64", -(2 ** 40) - 1, -(2n ** 40n) - 1n],
    ["uint64", "18446744073709551615", 2n ** 64n - 1n],
    ["float32", 0.5, 0.5],
    ["float64", "1.10e-7", 1.1e-7],
    ["decimal(4,2)", "12.50", "12.50"],
    ["decimal(38,9)", -1e-7, "-0.000000100"],
    ["date", "0001-02-28", "0001-02-28"],
    ["date", new Date("2026-01-02"), "2026-01-02"],
    ["timestamp(ns)", "2026-01-02T03:04:05.123456789+01:30", "2026-01-02T01:34:05.123456789Z"],
    ["timestamp(s)", "-000001-12-31 23:59", "-000001-12-31T23:59:00Z"],
    ["time(ms)", "13:45:00.25", "13:45:00.250"],
    ["duration(ms)", "-PT1.5S", "-PT1.500S"],
    ["uuid", "00112233-4455-6677-8899-AABBCCDDEEFF", "00112233-4455-6677-8899-aabbccddeeff"],
    ["map<int32,list<date>>", new Map([[1, ["2024-02-29"]]]), [{ key: 1, value: ["2024-02-29"] }]],
  ])("converts to %s, and takes back what comes out", async (type, v, expected) => {
    const { from } = await open();
    const read = (rows) =>
      from(rows, { schema: { v: type } }).toArray({ int64: "bigint", timestamp: "string" });
    expect(await read([{ v }])).toEqual([{ v: expected }]);
    expect(await read([{ v: expected }])).toEqual([{ v: expected }]);
  });

  test.each([
    ["int32", 1.5],
    ["int32", 2 ** 31],
    ["int32", ""],
    ["uint8", -1],
    ["int64", 2 ** 63],
    ["float32", 0.1],
    ["float64", 2n ** 53n + 1n],
    ["float64", "9007199254740993"],
    ["float64", "1e-999"],
    ["decimal(4,2)", "12.505"],
    ["decimal(4,2)", 100],
    ["date", "2026-02-29"],
    ["date", new Date(1)],
    ["timestamp", "2026-01-02T03:04:05.1234567Z"],
    ["timestamp(s)", new Date(1)],
    ["timestamp(ns)", new Date(8e15)],
    ["bool", 1],
    ["struct<a:bool>", { b: true }],
  ])("does not round or drop to fit %s: %o", async (type, v) => {
    const query = (await open()).from([{ v }], { schema: { v: type } });
    await expect(query.toArray()).rejects.toMatchObject(failure("Row 1 "));
  });

  test("gives the columns of no rows", async () => {
    const query = (await open()).from([], { schema: { id: "int32" } });
    expect(await typesOf(query)).toEqual({ id: "int32" });
    expect(await query.sort("id").toArray()).toEqual([]);
  });
});

describe("late values", () => {
  test.each([
    [{ id: "02134" }, '{ schema: { "id": "string" } }'],
    [{ extra: [new Date(0)] }, '{ schema: { "extra": "list<timestamp>" } }'],
  ])(
    "such as %o are read from an array, and a stream names the entry that reads them",
    async (late, entry) => {
      const { from, expectEmpty } = await open();
      const rows = [...numbered(6000), late];
      const expected = await from(rows).toArray();
      expect(expected.at(-1)).toMatchObject(late);
      await expect(from(once(rows)).toArray()).rejects.toMatchObject(failure(entry));
      const options = JSON.parse(entry.replace("schema", '"schema"'));
      expect(await from(once(rows), options).toArray()).toEqual(expected);
      expect(await from(once(rows)).select("text").toArray()).toHaveLength(6001);
      expectEmpty();
    },
  );
});

describe("sources", () => {
  const rows = numbered(9000);
  test.each([
    ["a set", () => new Set(rows)],
    ["a Node stream", () => Readable.from(rows)],
    ["a web stream", () => ReadableStream.from(rows)],
    ["a function", () => async () => once(rows)],
  ])("may be %s, and lose no rows to schema()", async (_, make) => {
    const query = (await open()).from(make());
    expect(await typesOf(query)).toEqual({ id: "float64", text: "string" });
    expect(JSON.stringify(await query.toArray())).toBe(JSON.stringify(rows));
  });

  test("lose no rows to a schema() or an explain() that finds a mistake", async () => {
    const query = (await open()).from(once(rows));
    await expect(query.select("di").schema()).rejects.toThrow('no column "di"');
    await expect(query.select("di").explain()).rejects.toThrow('no column "di"');
    expect(await query.toArray()).toHaveLength(rows.length);
  });

  test("may fill one object again and again, with rows larger than a batch", async () => {
    const { from, expectEmpty } = await open();
    const textOf = (id) => "é".repeat(id % 2500 === 0 ? 200_000 : id % 50);
    function* reusing() {
      const row = { inner: { ids: [0], at: new Date(0) }, text: "" };
      for (let id = 0; id < 8000; id++) {
        row.inner.ids[0] = row.inner.at.setTime(id);
        row.text = textOf(id);
        yield row;
      }
    }
    const read = await from(reusing).toArray();
    const isRight = ({ inner, text }, id) => inner.ids[0] === id && +inner.at === id && text === textOf(id);
    expect(read.filter(isRight)).toHaveLength(8000);
    expectEmpty();
  });

  test("are read once", async () => {
    const query = (await open()).from(once(rows));
    await query.analyze();
    await expect(query.toArray()).rejects.toMatchObject(failure("only once", "INVALID_QUERY"));
  });

  test("that someone else has read, or is reading, are refused", async () => {
    const { from } = await open();
    const [drained, locked] = [Readable.from(numbered(2)), ReadableStream.from(rows)];
    await drained.toArray();
    locked.getReader();
    for (const stream of [drained, locked])
      await expect(from(stream).toArray()).rejects.toMatchObject(failure("only once", "INVALID_QUERY"));
  });

  test.each([{}, { format: "csv" }])("that fail before they are read fail the query: %o", async (options) => {
    const { from } = await open();
    const error = new Error("mine");
    const query = from(new Readable().destroy(error), options);
    await sleep(1);
    await expect(query.toArray()).rejects.toBe(error);
  });

  test.each([1, 5000])("throw their own errors, after %i rows", async (length) => {
    const { from } = await open();
    const error = new Error("mine");
    async function* failing() {
      yield* numbered(length);
      throw error;
    }
    await expect(from(failing).toArray()).rejects.toBe(error);
    expect(await from(failing).limit(length).aggregate({ n: count() }).toArray()).toEqual([{ n: length }]);
  });

  test("that never end let timers run, and are closed by abort, limit and failure", async () => {
    const { from, expectEmpty } = await open();
    let closed = 0;
    function* endless(badRow) {
      try {
        for (let id = 0; ; id++) yield id === badRow ? null : { id };
      } finally {
        closed++;
      }
    }
    const total = from(endless()).aggregate({ total: sum("id") });
    await expect(total.toArray({ signal: AbortSignal.timeout(60) })).rejects.toMatchObject({
      name: "TimeoutError",
    });
    expect(await from(endless()).limit(1, 7000).toArray()).toEqual([{ id: 7000 }]);
    await expect(from(endless(5000)).analyze()).rejects.toMatchObject(failure("Row 5001 "));
    expect(closed).toBe(3);
    expectEmpty();
  });

  test("that are stuck count as waiting on the caller, and are destroyed by abort", async () => {
    const { from, core, expectEmpty } = await open();
    const stream = new Readable({ objectMode: true, read: () => undefined });
    for (const row of numbered(5000)) stream.push(row);
    const control = new AbortController();
    const running = from(stream).analyze({ signal: control.signal });
    const idleMs = () => performance.now() - ([...core.pool.admissions][0]?.idleSince ?? performance.now());
    await expect.poll(idleMs, { timeout: 10_000 }).toBeGreaterThan(150);
    control.abort("enough");
    await expect(running).rejects.toBe("enough");
    expect(stream.destroyed).toBe(true);
    expectEmpty();
  });

  test("that are slow or stuck give the rows that they have", async () => {
    async function* slow() {
      yield { id: 0 };
      await sleep(400);
      yield { id: 1 };
      await new Promise(() => undefined);
    }
    const seen = [];
    for await (const { id } of (await open()).from(slow()).rows()) if (seen.push(id) === 2) break;
    expect(seen).toEqual([0, 1]);
  });
});
