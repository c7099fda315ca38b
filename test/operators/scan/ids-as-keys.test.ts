import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { count } from "../../../src/index.ts";
import { expectRefusal, setUp, typesOf } from "../../support/csv.ts";

const times = (length, make) => Array.from({ length }, (_, id) => make(id));
const linesOf = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
const keysOf = (length, make) => Object.fromEntries(times(length, make));
const SOURCES = {
  NDJSON: ({ read, save }, rows) => read(save(linesOf(rows), ".ndjson")),
  "a JSON array": ({ read, save }, rows) => read(save(JSON.stringify(rows), ".json")),
  objects: ({ from }, rows) => from(rows),
};

describe.each(Object.entries(SOURCES))("in %s", (_, sourceOf) => {
  async function open(rows) {
    const engine = await setUp({ memoryLimit: "16MiB" });
    const query = sourceOf(engine, rows);
    async function written() {
      const path = engine.save("", ".ndjson");
      await query.write(path);
      return readFileSync(path, "utf8");
    }
    return { query, written, type: async () => (await typesOf(query))[0] };
  }
  /** Takes a file past its sample. */
  const early = (v) => times(300, () => ({ v, pad: "x".repeat(999) }));

  test.each([
    ["map<string,bool>", 201, (id) => ({ [`u${id}`]: true })],
    ["map<string,float64>", 9000, (id) => [null, {}, { [`z${id}`]: 0.5, [`a${id}`]: null }][id % 3]],
    ["list<map<string,map<string,string>>>", 3000, (id) => [{ [`u${id}`]: { [`p${id}`]: "x" } }]],
    [
      "struct<n:bool,by:map<string,struct<a:bool,b:string>>>",
      3000,
      (id) => ({ n: true, by: { [id]: { a: false, b: "" } } }),
    ],
  ])("ids as keys make a %s, which is written as it was read", async (expected, length, make) => {
    const rows = times(length, (id) => ({ v: make(id) }));
    const { type, written } = await open(rows);
    expect(await type()).toBe(expected);
    expect(await written()).toBe(linesOf(rows));
  });

  test.each([
    ["few", 200, (id) => ({ [`u${id}`]: 1 })],
    ["wide", 12, () => keysOf(1200, (key) => [`k${key}`, 1])],
    ["optional", 80, (id) => (id < 40 ? {} : keysOf(50, (key) => [`k${8 * key + (id % 8)}`, 1]))],
    [
      "optional and of different kinds",
      60,
      (id) => keysOf(20, (key) => [`k${60 * key + id}`, key % 2 ? 1 : "a"]),
    ],
    ["of different kinds", 300, (id) => ({ [`u${id}`]: { a: id % 2 ? 1 : "1" } })],
  ])("keys that are %s stay fields", async (_, length, make) => {
    const { type } = await open(times(length, (id) => ({ v: make(id) })));
    expect(await type()).toMatch(/^struct</);
  });

  test("ids may begin late, and their values may widen late", async () => {
    const ids = times(300, (id) => ({ v: { [`u${id}`]: 1 }, pad: "" }));
    for (const rows of [
      [...early({ a: 1 }), ...ids],
      [...ids, ...early({ a: 1 }), { v: { b: 0.5 }, pad: "" }],
    ])
      expect(await (await open(rows)).written()).toBe(linesOf(rows));
  });

  test("values of different kinds are text under more than 1,000 keys", async () => {
    const { query } = await open(times(1001, (id) => ({ v: { [`u${id}`]: id < 1000 ? "a" : 7 } })));
    expect((await query.toArray()).at(-1)).toEqual({ v: [{ key: "u1000", value: "7" }] });
  });

  test("ids at the top level are refused, unless the query names its columns", async () => {
    const { query } = await open(times(2001, (id) => ({ [`k${id}`]: 1 })));
    await expectRefusal(query, "more than 2000 different keys, and each has very few");
    expect(await query.aggregate({ n: count("k17") }).toArray()).toEqual([{ n: 1 }]);
  });
});

test("a late array is not taken for the entries of an inferred map", async () => {
  const rows = times(300, (id) => ({ v: { [`u${id}`]: 1 }, pad: "x".repeat(999) }));
  const query = SOURCES.NDJSON(await setUp(), [...rows, { v: [{ key: "a", value: 1 }] }]);
  expect((await query.select("v").toArray()).at(-1)).toEqual({ v: '[{"key":"a","value":1}]' });
});
