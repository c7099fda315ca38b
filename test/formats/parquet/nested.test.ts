import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { encodeSchema } from "../../../formats/arrow/encode-schema.ts";
import { Encoding, PageType, PhysicalType, Repetition } from "../../../formats/parquet/metadata.ts";
import { LazyList } from "../../../io/compact-lists.ts";
import { localStore } from "../../../io/local/local-store.ts";
import { parquetSource } from "../../../operators/scan/parquet/source.ts";
import { guardedEngine, rowsWithStats } from "../../support/engine.ts";
import { createHarness } from "../../support/harness.ts";
import { writeParquet } from "../../support/parquet.ts";
import { int32s, packedRun, page, withLength, writeColumn } from "../../support/parquet-pages.ts";

const { required, optional, repeated } = Repetition;
const [MAP, MAP_KEY_VALUE, LIST, TIMESTAMP_MICROS] = [1, 2, 3, 10];
const leaf = (repetition, name) => [{ 1: PhysicalType.int32, 3: repetition, 4: name }];
const group = (repetition, name, annotation, ...children) => [
  { 3: repetition, 4: name, 5: children.length, 6: annotation },
  ...children.flat(),
];
const refusal = (problem) => ({ code: "INVALID_INPUT", message: expect.stringMatching(problem) });

/** Slots are written "repetition definition [value]", with commas between them and bars between pages. */
function chunk(text, [repetitionBits, definitionBits]) {
  const pages = text
    .split("|")
    .map((part) => part.split(",").map((slot) => slot.trim().split(" ").map(Number)));
  const encode = (slots) => {
    const levels = [repetitionBits, definitionBits].flatMap((bits, kind) =>
      withLength(
        packedRun(
          slots.map((slot) => slot[kind]),
          bits,
        ),
      ),
    );
    const details = { 1: slots.length, 2: Encoding.plain, 3: Encoding.rle, 4: Encoding.rle };
    return page({ 1: PageType.data, 5: details }, [
      ...levels,
      ...int32s(slots.flatMap((slot) => slot.slice(2))),
    ]);
  };
  return { pages: pages.map(encode), slots: pages.flat().length };
}

async function read(schema, rows, chunks) {
  const query = (await guardedEngine({ memoryLimit: "4MiB" })).read(writeColumn(schema, rows, chunks));
  return (await query.toArray()).map(({ x }) => x);
}

const list = (child) => group(optional, "x", LIST, child);
const PAIR = [leaf(required, "k"), leaf(required, "v")];
const FIRST = chunk("0 2 1 | 1 2 2, 0 1 | 0 0", [1, 2]);
const SECOND = chunk("0 2 3, 1 2 4, 0 1, 0 0", [1, 2]);

test.each([
  ["a repeated value", list(leaf(repeated, "e")), [FIRST], [1, 2]],
  ["a wrapper of any name", list(group(repeated, "bag", undefined, leaf(required, "e"))), [FIRST], [1, 2]],
  [
    "a group called array",
    list(group(repeated, "array", undefined, leaf(required, "e"))),
    [FIRST],
    [{ e: 1 }, { e: 2 }],
  ],
  [
    "a tuple",
    list(group(repeated, "x_tuple", undefined, leaf(required, "e"))),
    [FIRST],
    [{ e: 1 }, { e: 2 }],
  ],
  [
    "a group of two",
    list(group(repeated, "list", undefined, ...PAIR)),
    [FIRST, SECOND],
    [
      { k: 1, v: 3 },
      { k: 2, v: 4 },
    ],
  ],
  [
    "a list of repeated values",
    list(group(repeated, "array", LIST, leaf(repeated, "array"))),
    [chunk("0 3 1 | 2 3 2 | 1 2, 0 1, 0 0", [2, 2])],
    [[1, 2], []],
  ],
  [
    "a map marked as its entries",
    group(optional, "x", MAP_KEY_VALUE, group(repeated, "map", undefined, ...PAIR)),
    [FIRST, SECOND],
    [
      { key: 1, value: 3 },
      { key: 2, value: 4 },
    ],
  ],
  [
    "a map without values",
    group(optional, "x", MAP, group(repeated, "map", MAP_KEY_VALUE, PAIR[0])),
    [FIRST],
    [1, 2],
  ],
])("older shapes are read, from rows that span pages: %s", async (_, schema, chunks, expected) => {
  expect(await read(schema, 3, chunks)).toEqual([expected, [], null]);
});

test("a repeated field without an annotation is a list", async () => {
  expect(await read(leaf(repeated, "x"), 2, [chunk("0 0, 0 1 5, 1 1 6", [1, 1])])).toEqual([[], [5, 6]]);
  expect(await read(group(optional, "x", undefined, leaf(repeated, "e")), 3, [FIRST])).toEqual([
    { e: [1, 2] },
    { e: [] },
    null,
  ]);
});

test("a null array of a fixed size, which DuckDB pads with slots, hides nothing after it", async () => {
  const pair = (index) => `case when i % 5 <> ${index} then [i, ${index}]::int[2] end`;
  const path = await writeParquet(
    `select case when i % 7 > 0 then [${[0, 1, 2].map(pair)}]::int[2][3] end x from range(30000) t(i)`,
  );
  const rows = await (await guardedEngine({ memoryLimit: "4MiB" })).read(path).toArray();
  const expected = (i) =>
    i % 7 > 0 ? [0, 1, 2].map((index) => (i % 5 === index ? null : [i, index])) : null;
  expect(rows.map(({ x }) => x)).toEqual(Array.from({ length: 30000 }, (_, i) => expected(i)));
});

test("BIT_PACKED levels of several bits are read", async () => {
  const details = { 1: 5, 2: Encoding.plain, 3: Encoding.bitPacked, 4: Encoding.bitPacked };
  const pages = [
    page({ 1: PageType.data, 5: details }, [0b01000000, 0b10100100, 0b10000000, ...int32s([1, 2, 3])]),
  ];

  expect(await read(list(leaf(repeated, "e")), 4, [{ pages, slots: 5 }])).toEqual([[1, 2], [], null, [3]]);
});

test.each([
  [
    "disagree",
    list(group(repeated, "list", undefined, ...PAIR)),
    [FIRST, chunk("0 2 3, 0 2 4, 0 1, 0 0", [1, 2])],
  ],
  ["disagree", list(leaf(repeated, "e")), [chunk("1 2 1, 0 1, 0 0", [1, 2])]],
  ["disagree", list(leaf(repeated, "e")), [chunk("0 1, 1 2 1, 0 1, 0 0", [1, 2])]],
  ["too few rows", list(leaf(repeated, "e")), [chunk("0 2 1, 1 2 2, 0 0", [1, 2])]],
  ["out of range", list(leaf(repeated, "e")), [chunk("0 3 1, 0 0, 0 0", [1, 2])]],
  [
    "null key",
    group(optional, "x", MAP, group(repeated, "map", undefined, leaf(optional, "k"), PAIR[1])),
    [FIRST, SECOND],
  ],
])("bad levels are refused: %s", async (problem, schema, chunks) => {
  await expect(read(schema, 3, chunks)).rejects.toMatchObject(refusal(problem));
});

test("a column that cannot be read says why", async () => {
  const { scope } = await createHarness();
  const reason = async (schema, options = {}) =>
    (
      await parquetSource({
        store: localStore,
        paths: LazyList.of([writeColumn(schema, 3, [{ ...FIRST, ...options }])]),
      }).open(scope, {})
    ).columns[0].unsupported;
  const nest = (depth) =>
    depth === 0 ? leaf(repeated, "e") : group(required, "x", undefined, nest(depth - 1));

  expect(await reason(nest(63))).toBeUndefined();
  expect(await reason(nest(64))).toMatch("nested more than 64 deep");
  expect(await reason(nest(1), { codec: 3 })).toMatch("LZO");
});

const QUERY = (rows) => `select i,
  if(i % 7 = 0, null, list_transform(range(if(i % 1000 = 500, 9000, i % 4)), lambda n: if(n = 1, null, n * i))) as list,
  if(i % 5 = 0, null, {text: if(i % 3 = 0, null, repeat('é', if(i = 1234, 40000, i % 9)) || i), id: md5(i::varchar)::uuid}) as struct,
  map {'k' || i % 3: [{flag: i % 2 = 0, price: (i / 4)::decimal(25,2)}, null], 'none': []} as map from range(${rows}) t(i)`;

function expectedRow(i, id) {
  const items = Array.from({ length: i % 1000 === 500 ? 9000 : i % 4 }, (_, n) => (n === 1 ? null : n * i));
  const text = i % 3 === 0 ? null : "é".repeat(i === 1234 ? 40000 : i % 9) + i;
  const value = [{ flag: i % 2 === 0, price: (i / 4).toFixed(2) }, null];
  const map = [
    { key: `k${i % 3}`, value },
    { key: "none", value: [] },
  ];
  return { i, list: i % 7 === 0 ? null : items, struct: i % 5 === 0 ? null : { text, id }, map };
}

test.each([
  ["snappy", 0],
  ["snappy, parquet_version v2", 2],
  ["gzip, row_group_size 2048", 0],
  ["lz4, parquet_version v2", 0],
])("nested rows of very different lengths survive shrinks: %s, %i threads", async (options, threads) => {
  const path = await writeParquet(QUERY(4000), `compression ${options}`);
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads });

  const rows = await engine.whileShrinking(engine.read(path).toArray());

  const uuid = (i) =>
    createHash("md5")
      .update(String(i))
      .digest("hex")
      .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  expect(rows.length).toBe(4000);
  expect(
    rows.find((row, i) => JSON.stringify(row) !== JSON.stringify(expectedRow(i, uuid(i)))),
  ).toBeUndefined();
  engine.expectEmpty();
});

test("a nested row group far larger than the limit streams", async () => {
  const query = "select [repeat('ab', 200) || i, null] as list from range(20000) t(i)";
  const engine = await guardedEngine({ memoryLimit: "1MiB" });

  const { rows } = await rowsWithStats(engine.read(await writeParquet(query, "parquet_version v2")));

  expect(rows.length).toBe(20000);
  expect(rows.every(({ list }, i) => list[0] === "ab".repeat(200) + i && list[1] === null)).toBe(true);
});

test("durations and zones come back from the Arrow schema in the footer, unless that is damaged", async () => {
  const { scope } = await createHarness();
  const struct = (took, at) => ({
    kind: "struct",
    members: [
      { name: "took", type: took },
      { name: "at", type: { kind: "timestamp", unit: "us", timezone: at } },
    ],
  });
  const hinted = struct({ kind: "duration", unit: "ms" }, "Asia/Tokyo");
  const message = Buffer.from(encodeSchema([{ name: "x", type: hinted }], "standard"));
  const int64 = { 1: PhysicalType.int64, 3: required };
  const schema = group(
    required,
    "x",
    undefined,
    [{ ...int64, 4: "took" }],
    [{ ...int64, 4: "at", 6: TIMESTAMP_MICROS }],
  );
  const columnsWith = async (bytes) => {
    const path = writeColumn(
      schema,
      4,
      [FIRST, SECOND],
      [{ 1: "ARROW:schema", 2: bytes.toString("base64") }],
    );
    return (await parquetSource({ store: localStore, paths: LazyList.of([path]) }).open(scope, {})).columns;
  };

  expect(await columnsWith(message)).toEqual([{ name: "x", type: hinted }]);
  expect(await columnsWith(message.subarray(0, 40))).toEqual([
    { name: "x", type: struct({ kind: "int", bits: 64, signed: true }, "UTC") },
  ]);
});
