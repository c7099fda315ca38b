import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { count, SpillwayError } from "../../../src/index.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";

const EXACT = { int64: "bigint", timestamp: "string" };
const typesOf = async (query) =>
  Object.fromEntries((await query.schema()).map(({ name, type }) => [name, type]));
const failure = (message) => ({ code: "INVALID_INPUT", message: expect.stringContaining(message) });
const linesOf = (length, line) => Array.from({ length }, (_, id) => `${line(id)}\n`).join("");
const valuesText = (values) => values.map((value) => `{"v":${value}}`).join("\n");
/** Longer than the sample of a file or a stream. */
const EARLY = linesOf(50_000, (id) => `{"id":${id},"at":{"x":[1]}}`);

function fileOf(contents, name = "rows.ndjson") {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, contents);
  return path;
}

function* inPieces(text, size) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function open(options = {}) {
  const engine = await guardedEngine({ memoryLimit: "4MiB", ...options });
  return { ...engine, parse: (text, schema = {}) => engine.from(text, { format: "ndjson", schema }) };
}

describe("types", () => {
  test.each([
    [["9223372036854775807", "-9223372036854775808"], "int64", [2n ** 63n - 1n, -(2n ** 63n)]],
    [["18446744073709551615", "0"], "uint64", [2n ** 64n - 1n, 0n]],
    [["18446744073709551615", "-1"], "decimal(38,0)", ["18446744073709551615", "-1"]],
    [
      ["1", "2.5", "-0", "5e-324", "1E+300", "NaN", "-Infinity"],
      "float64",
      [1, 2.5, -0, 5e-324, 1e300, Number.NaN, -Infinity],
    ],
    [["9007199254740993", "0.50"], "decimal(18,1)", ["9007199254740993.0", "0.5"]],
    [["0.1", "1e400"], "string", ["0.1", "1e400"]],
    [
      ['"2026-01-02"', '"\\ud83d\\ude00\\u00e9\\u20ac\\u0000\\/\\b\\f\\"\\\\"'],
      "string",
      ["2026-01-02", '😀é€\0/\b\f"\\'],
    ],
    [["1.50", '"a"', "true", '{"b": [1]}', "null"], "string", ["1.50", "a", "true", '{"b": [1]}', null]],
    [["null"], "null", [null]],
    [["[]", '[1,"a",null]'], "list<string>", [[], ["1", "a", null]]],
    [
      ['{"a":true}', '{"\\u0062":{},"a":false}'],
      "struct<a:bool,b:struct<>>",
      [
        { a: true, b: null },
        { a: false, b: {} },
      ],
    ],
  ])("of %j are %s", async (values, type, expected) => {
    const query = (await open()).parse(valuesText(values));
    expect(await typesOf(query)).toEqual({ v: type });
    expect((await query.toArray(EXACT)).map(({ v }) => v)).toEqual(expected);
  });

  test.each([
    ["int16", ["-2.0", '"12"', "1e3"], [-2, 12, 1000]],
    ["float32", ["0.1", "1e-30", "16777217.0000000001"], [Math.fround(0.1), Math.fround(1e-30), 16_777_218]],
    ["decimal(4,2)", ['"12.50"', "0.1"], ["12.50", "0.10"]],
    ["date", ['"2026\\/01\\/02"'], ["2026-01-02"]],
    ["timestamp(ms)", ['"2026-01-02T03:04:05.6+01:00"'], ["2026-01-02T02:04:05.600Z"]],
    [
      "map<string,list<bool>>",
      ['{"a":[true],"b":null}', "{}"],
      [
        [
          { key: "a", value: [true] },
          { key: "b", value: null },
        ],
        [],
      ],
    ],
    [
      "map<int8,int8>",
      ['{"1":2}', '[{"key":3,"value":4}]'],
      [[{ key: 1, value: 2 }], [{ key: 3, value: 4 }]],
    ],
  ])("may be given as %s", async (type, values, expected) => {
    const rows = await (await open()).parse(valuesText(values), { v: type }).toArray(EXACT);
    expect(rows.map(({ v }) => v)).toEqual(expected);
  });

  test.each([
    ["float64", "9007199254740992", "9007199254740993"],
    ["float64", "100000000000000000000", "123456789012345678901"],
    ["float32", "16777216", "16777217"],
  ])("given as %s take the integer %s, but do not round %s", async (type, exact, other) => {
    const { parse } = await open();
    expect(await parse(valuesText([exact]), { v: type }).toArray()).toEqual([{ v: Number(exact) }]);
    await expect(parse(valuesText([other]), { v: type }).toArray()).rejects.toMatchObject(
      failure(`${other}, which does not fit ${type}`),
    );
  });

  test("that JSON lacks are read as they are written", async () => {
    const { from, read } = await open();
    const schema = { a: "binary", b: "uuid", c: "duration(ms)", d: "time(s)", e: "list<float64>" };
    const uuid = "00112233-4455-6677-8899-aabbccddeeff";
    const rows = [
      {
        a: Uint8Array.of(0, 92, 65, 255),
        b: uuid,
        c: "-PT360061.250S",
        d: "23:59:58",
        e: [Number.NaN, Infinity],
      },
    ];
    const path = fileOf("");
    await from(rows, { schema }).write(path);
    expect(await read(path, { schema }).toArray()).toEqual(rows);
  });
});

describe("bad input", () => {
  test.each([
    ['{"v":1', "it ends before its object does"],
    ['{"v":01}', "it is not valid JSON at 1"],
    ['{"v":1,"w":[1,]}', "it is not valid JSON"],
    ['{"v":1,"w":"\\x"}', "it is not valid JSON"],
    ['{"v":1}{"v":2}', "it is not valid JSON"],
    ["null", "it begins with null"],
    ['{"v":null,"\\u0076":2}', 'an object has the key "\\u0076" twice'],
    ['{"v":"\\ud800x"}', "\\ud800 is half of a surrogate pair"],
    [`{"v":${"[".repeat(65)}${"]".repeat(65)}}`, "a value is nested more than 64 deep"],
  ])("%s is refused with its line, unless a limit stops before it", async (line, message) => {
    const { read, expectEmpty } = await open();
    const path = fileOf(`{"v":1}\r\n\r\n${line}\n{"v":3}`);
    await expect(read(path).select("v").toArray()).rejects.toMatchObject(
      failure(`${path}, line 3: ${message}`),
    );
    expect(await read(path).limit(1).toArray()).toHaveLength(1);
    expectEmpty();
  });

  test.each([
    ["int8", "128"],
    ["int64", "1.5"],
    ["uint8", "-1.0"],
    ["float64", "1e400"],
    ["float32", "1e39"],
    ["decimal(4,2)", "0.125"],
    ["date", "20260102"],
    ["struct<a:bool>", '{"b":1}'],
    ["map<string,int8>", '{"a":1,"b":2,"a":3}'],
    ["map<string,int8>", '[{"value":1}]'],
  ])("is not rounded or dropped to fit %s: %s", async (type, value) => {
    const query = (await open()).parse(valuesText(["null", value]), { v: type });
    await expect(query.toArray()).rejects.toMatchObject(failure("line 2: "));
  });

  test("includes keys without end", async () => {
    const { read } = await open({ memoryLimit: "8MiB" });
    const keysOf = (id) =>
      Object.fromEntries(Array.from({ length: 17_000 }, (_, key) => [`${id} ${key}`, 1]));
    const path = fileOf(linesOf(2, (id) => JSON.stringify({ id, v: keysOf(id) })));
    await expect(read(path).select("v").analyze()).rejects.toMatchObject(failure("map<string,string>"));
    expect(await read(path).select("id").analyze()).toMatchObject({ rows: 2 });
    const [{ v }] = await read(path, { schema: { v: "map<string,int8>" } })
      .limit(1, 1)
      .toArray();
    expect(v.at(-1)).toEqual({ key: "1 16999", value: 1 });
    const flat = read(fileOf(linesOf(2, (id) => JSON.stringify(keysOf(id)))));
    await expect(flat.analyze()).rejects.toMatchObject(failure("more than 16384 different keys"));
  });
});

describe("a last line that contradicts the sample", () => {
  const text = `${EARLY}{"late":"x","id":2.5,"at":{"y":null,"x":[1,"a"]}}`;

  test.each([
    ["1MiB", 0],
    ["8MiB", 2],
  ])("widens a file's columns, in %s on %i threads", async (memoryLimit, threads) => {
    const { read, expectEmpty } = await open({ memoryLimit, threads });
    const query = read(fileOf(text));
    const rows = await query.toArray();
    expect(rows).toHaveLength(50_001);
    expect(JSON.stringify([rows[0], rows.at(-1)])).toBe(
      '[{"id":0,"at":{"x":["1"],"y":null},"late":null},{"id":2.5,"at":{"x":["1","a"],"y":null},"late":"x"}]',
    );
    expect(await query.aggregate({ n: count("late") }).toArray()).toEqual([{ n: 1 }]);
    expect(await query.limit(1, 49_999).toArray()).toEqual([{ id: 49_999, at: { x: [1] } }]);
    expectEmpty();
  });

  test.each([
    ['{"late":[true]}', { late: "list<bool>" }],
    ['{"at":{"y":1.5}}', { at: "struct<x:list<int64>,y:float64>" }],
  ])("fails a stream with the entry that reads it: %s", async (line, schema) => {
    const { parse, expectEmpty } = await open();
    const stream = () => inPieces(EARLY + line, 65_536);
    const entry = Object.entries(schema)[0]
      .map((part) => JSON.stringify(part))
      .join(": ");
    await expect(parse(stream()).analyze()).rejects.toThrow(new RegExp(`line 50001: .*${entry}`));
    expect(await parse(stream(), schema).limit(1, 50_000).toArray()).toMatchObject([JSON.parse(line)]);
    expectEmpty();
  });
});

describe("text", () => {
  const text = '\ufeff{"é":"😀"}\r\n \r\n\t{ "n" : [ 1 , 2 ] , "é" : "" } \r\n';
  const rows = [
    { é: "😀", n: null },
    { é: "", n: [1, 2] },
  ];

  test("may be cut anywhere, compressed, in UTF-16 or in several files", async () => {
    const { parse, read } = await open();
    expect(await parse(inPieces(text, 1)).toArray()).toEqual(rows);
    const files = [
      fileOf(gzipSync(text), "a.jsonl.gz"),
      fileOf(""),
      fileOf(Buffer.from(`\ufeff${text}`, "utf16le")),
    ];
    expect(await read(files).toArray()).toEqual([...rows, ...rows]);
  });

  test("may have rows that are larger than a batch, as text or as values", async () => {
    const { parse, expectEmpty } = await open({ memoryLimit: "8MiB" });
    const large = [
      { v: [1], s: "a" },
      { v: Array(100_000).fill(7), s: "b" },
      { v: [], s: "é\n".repeat(200_000) },
    ];
    const read = await parse(linesOf(6, (id) => JSON.stringify(large[id % 3]))).toArray();
    expect(JSON.stringify(read)).toBe(JSON.stringify([...large, ...large]));
    expectEmpty();
  });
});

describe("random lines", () => {
  const optional = (value) => fc.option(value, { freq: 4 });
  const text = fc.string({ unit: "binary", maxLength: 20 });
  const number = fc.oneof(fc.integer(), fc.double({ noNaN: true, noDefaultInfinity: true }));
  const object = (members) =>
    fc
      .tuple(fc.record(members, { requiredKeys: [] }), fc.boolean())
      .map(([made, isReversed]) => (isReversed ? Object.fromEntries(Object.entries(made).reverse()) : made));
  const inner = object({
    'q"\\é': optional(text),
    flag: fc.boolean(),
    numbers: fc.array(optional(number), { maxLength: 3 }),
  });
  const row = object({
    text: optional(text),
    number: optional(number),
    inner: optional(inner),
    list: fc.array(optional(inner), { maxLength: 2 }),
  });
  const escaped = (line) =>
    line.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const lines = fc
    .sample(row, { seed: 1, numRuns: 1500 })
    .map((made, index) => (index % 2 ? escaped(JSON.stringify(made)) : JSON.stringify(made)));
  const canonical = (value) =>
    JSON.stringify(value, (_, item) =>
      item?.constructor === Object
        ? Object.fromEntries(
            Object.entries(item)
              .filter(([, member]) => member !== null)
              .sort(([a], [b]) => (a < b ? -1 : 1)),
          )
        : item,
    );

  test("read as JSON.parse reads them", async () => {
    const { parse, whileShrinking, expectEmpty } = await open({ memoryLimit: "1MiB" });
    const rows = await whileShrinking(parse(lines.join("\n")).toArray());
    expect(rows.map(canonical)).toEqual(lines.map((line) => canonical(JSON.parse(line))));
    expectEmpty();
  });

  test("that are damaged are refused wherever JSON.parse refuses them, even in keys that are not read", async () => {
    const { parse, expectEmpty } = await open({ memoryLimit: "1MiB" });
    const edits = fc.tuple(
      fc.nat(lines.length - 1),
      fc.nat(),
      fc.nat(2),
      fc.constantFrom("", ...'{}[]",:\\-.e0un \t\0'),
    );
    for (const [index, place, removed, added] of fc.sample(edits, { seed: 2, numRuns: 200 })) {
      const characters = [...lines[index]];
      characters.splice(place % characters.length, removed, added);
      const line = characters.join("");
      const isJson = await Promise.resolve(line)
        .then(JSON.parse)
        .then(
          () => true,
          () => line.trim() === "",
        );
      const query = parse(`${lines[0]}\n${line}`);
      const [counted, read] = await Promise.allSettled([
        query.aggregate({ n: count() }).analyze(),
        query.analyze(),
      ]);
      expect(counted.status === "fulfilled", line).toBe(isJson);
      if (read.status === "fulfilled") continue;
      expect(read.reason).toBeInstanceOf(SpillwayError);
      expect(read.reason, line).toMatchObject(failure(isJson ? "surrogate" : "line 2: "));
    }
    expectEmpty();
  });
});
