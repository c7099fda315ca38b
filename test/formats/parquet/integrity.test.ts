import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as arrow from "apache-arrow";
import { describe, expect, test } from "vitest";
import { Codec, ConvertedType, Encoding, PageType, PhysicalType } from "../../../formats/parquet/metadata.ts";
import { parsePageHeader } from "../../../formats/parquet/page-header.ts";
import { readSmallDictionary } from "../../../formats/parquet/small-dictionaries.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import {
  dataPage,
  dictionaryPage,
  int32s,
  littleEndian,
  page,
  varint,
  withLength,
  writeColumn,
  writePages,
} from "../../support/parquet-pages.ts";

const INT32 = { 1: PhysicalType.int32, 3: 0 };
const INT64 = { 1: PhysicalType.int64, 3: 0 };
const refusal = (problem) => ({ code: "INVALID_INPUT", message: expect.stringMatching(problem) });
const open = () => guardedEngine({ memoryLimit: "4MiB", threads: 0 });
const rowsOf = async (path) => (await open()).read(path).toArray();

function pagesIn(bytes) {
  const end = bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8);
  const pages = [];
  for (let at = 4; at < end; at = pages.at(-1).end) pages.push(parsePageHeader(bytes.subarray(at), at));
  return pages;
}

test.each(["none", "snappy", "zstd", "gzip"])(
  "a flipped bit in any page written with %s is an error",
  async (compression) => {
    const engine = await open();
    const path = join(temporaryFolder(), "data.parquet");
    const rows = Array.from({ length: 40 }, (_, id) => ({ id, label: `k${id % 3}`, items: [id % 2] }));
    await engine.from(rows).write(path, { compression });
    const bytes = readFileSync(path);
    const pages = pagesIn(bytes);

    expect(new Set(pages.map(({ type }) => type))).toEqual(new Set([PageType.data, PageType.dictionary]));
    for (const { end } of pages) {
      writeFileSync(path, bytes.with(end - 1, bytes[end - 1] ^ 1));
      for (const query of [engine.read(path), engine.read(path).limit(1), engine.read(path).sort("label")])
        await expect(query.toArray()).rejects.toMatchObject(refusal("checksum"));
    }
  },
);

describe("a decimal", () => {
  const bigEndian = (length) => (value) => littleEndian(value, length).reverse();
  const fixed = (length) => ({ 1: PhysicalType.fixedLengthByteArray, 2: length, 3: 0 });

  test.each([
    ["INT32", 4, INT32, (value) => littleEndian(value, 4)],
    ["INT64", 18, INT64, (value) => littleEndian(value, 8)],
    ["3 bytes", 5, fixed(3), bigEndian(3)],
    ["16 bytes", 19, fixed(16), bigEndian(16)],
    ["16 bytes", 38, fixed(16), bigEndian(16)],
    ["32 bytes", 64, fixed(32), bigEndian(32)],
    ["32 bytes", 76, fixed(32), bigEndian(32)],
    ["a byte array", 20, { 1: PhysicalType.byteArray, 3: 0 }, (value) => withLength(bigEndian(9)(value))],
  ])("in %s may have its %i digits, and no more", async (_, precision, physical, encode) => {
    const engine = await open();
    const element = { ...physical, 6: ConvertedType.decimal, 7: 0, 8: precision };
    const limit = 10n ** BigInt(precision);
    const read = (path) => engine.read(path).toArray();
    const plain = (...values) =>
      writePages(element, values.length, [dataPage({ rows: values.length, values: values.flatMap(encode) })]);
    const indexed = [
      dictionaryPage(1, encode(limit)),
      dataPage({ rows: 1, values: [1, 2, 0], encoding: Encoding.rleDictionary }),
    ];
    const nested = [
      { 3: 0, 4: "s", 5: 1 },
      { ...element, 4: "x" },
    ];

    expect((await read(plain(limit - 1n, 1n - limit))).map(({ x }) => BigInt(x))).toEqual([
      limit - 1n,
      1n - limit,
    ]);
    for (const path of [
      plain(limit, 0n),
      plain(0n, 0n, -limit),
      writePages(element, 1, indexed),
      writeColumn(nested, 1, [{ pages: [dataPage({ rows: 1, values: encode(-limit) })] }]),
    ])
      await expect(read(path)).rejects.toMatchObject(refusal("more digits than its precision"));
  });

  test.each([
    [128, 5],
    [128, 30],
    [256, 30],
    [256, 50],
  ])("of Arrow's %i bits may have its %i digits, and anything under a null", async (bits, precision) => {
    const engine = await open();
    const limit = 10n ** BigInt(precision);
    const read = (nullBitmap) => {
      const bytes = Uint8Array.from([1n - limit, limit].flatMap((value) => littleEndian(value, bits / 8)));
      const type = new arrow.Decimal(0, precision, bits);
      const data = arrow.makeData({ type, length: 2, nullBitmap, data: new Uint32Array(bytes.buffer) });
      return engine.from(new arrow.Table({ x: arrow.makeVector(data) })).toArray();
    };

    expect(await read(Uint8Array.of(1))).toEqual([{ x: String(1n - limit) }, { x: null }]);
    await expect(read(Uint8Array.of(3))).rejects.toMatchObject(refusal("more digits than its precision"));
  });
});

test.each([
  ["a time outside the day", { ...INT32, 6: ConvertedType.timeMillis }, int32s([86_400_001])],
  ["a time outside the day", { ...INT32, 6: ConvertedType.timeMillis }, int32s([-1])],
  ["a time outside the day", { ...INT64, 6: ConvertedType.timeMicros }, littleEndian(-1, 8)],
  ["does not fit", { ...INT32, 6: ConvertedType.uint8 }, int32s([-1])],
  ["does not fit", { ...INT32, 6: ConvertedType.int16 }, int32s([32_768])],
])("a value beyond its annotation is refused: %s", async (problem, element, values) => {
  await expect(rowsOf(writePages(element, 1, [dataPage({ rows: 1, values })]))).rejects.toMatchObject(
    refusal(problem),
  );
});

test("an Arrow time may end the day, but not pass it", async () => {
  const engine = await open();
  const read = (seconds) => {
    const data = arrow.makeData({ type: new arrow.TimeSecond(), data: Int32Array.of(seconds) });
    return engine.from(new arrow.Table({ x: arrow.makeVector(data) })).toArray();
  };

  expect(await read(86_400)).toEqual([{ x: "24:00:00" }]);
  await expect(read(86_401)).rejects.toMatchObject(refusal("a time outside the day"));
});

test("fields and columns of one name are all kept", async () => {
  const chunks = [1, 2, 3].map((value) => ({ pages: [dataPage({ rows: 1, values: int32s([value]) })] }));
  const fields = ["a", "a", "a_1"].map((name) => ({ ...INT32, 4: name }));
  const all = { a: 1, a_2: 2, a_1: 3 };

  expect(await rowsOf(writeColumn([{ 3: 0, 4: "s", 5: 3 }, ...fields], 1, chunks))).toEqual([{ s: all }]);
  expect(await rowsOf(writeColumn(fields, 1, chunks))).toEqual([all]);
});

test.each([
  ["a set", [10, 0x25, 2, 4]],
  ["a set of booleans", [10, 0x21, 1, 2]],
  ["an empty map", [11, 0]],
  ["a map of text to booleans", [11, 2, 0x81, 1, 65, 1, 0, 2]],
  [
    "a map of sets to maps of structs",
    [11, 1, 0xab, 0x13, 7, 1, 0x5c, 2, 0x1a, 0x17, ...Array(8).fill(0), 0],
  ],
  ["a UUID", [13, ...Array(16).fill(255)]],
  ["sets a hundred deep", [10, ...Array(99).fill(0x1a), 0x05]],
])("%s in a field that is not known is passed over", async (_, bytes) => {
  const unknown = { 100: Uint8Array.from(bytes) };
  const details = { 1: 1, 2: Encoding.plain, 3: Encoding.rle, 4: Encoding.rle, ...unknown };
  const pages = [page({ 1: PageType.data, 5: details, ...unknown }, int32s([7]))];

  expect(await rowsOf(writePages({ ...INT32, ...unknown }, 1, pages))).toEqual([{ x: 7 }]);
});

describe("a Snappy stream", () => {
  const snappy = (stated, bytes) => [...varint(stated), (bytes.length - 1) << 2, ...bytes];

  test.each([
    ["states too little", 3, 4, int32s([7])],
    ["states too much", 5, 4, int32s([7])],
    ["holds more than it and its page state", 4, 4, int32s([7, 8])],
    ["holds less than it and its page state", 8, 8, int32s([7])],
  ])("that %s is refused", async (_, stated, size, bytes) => {
    const pages = [dataPage({ rows: 1, values: snappy(stated, bytes), size })];

    await expect(
      rowsOf(writePages(INT32, 1, pages, { codec: Codec.snappy, size: 99 })),
    ).rejects.toMatchObject(refusal("Snappy"));
  });

  test("of a small dictionary is held to its length too", () => {
    const fits = (stated) => {
      const header = { 1: PageType.dictionary, 7: { 1: 1, 2: Encoding.plain } };
      const stored = Buffer.from(page(header, snappy(stated, [1, 0, 0, 0, 97]), 5));
      const reading = readSmallDictionary(
        { start: 0, dictionaryBytes: stored.length, codec: Codec.snappy },
        true,
      );
      reading.next();
      return reading.next(stored).value;
    };

    expect([4, 5, 6].map(fits)).toEqual([false, "\u0001a", false]);
  });
});

test("a zstd frame that states another length than it holds is refused", async () => {
  const frame = (stated) => [0x28, 0xb5, 0x2f, 0xfd, 0x20, stated, (4 << 3) | 1, 0, 0, ...int32s([7])];
  const read = (stated) =>
    rowsOf(
      writePages(INT32, 1, [dataPage({ rows: 1, values: frame(stated), size: 4 })], {
        codec: Codec.zstd,
        size: 99,
      }),
    );

  expect(await read(4)).toEqual([{ x: 7 }]);
  for (const stated of [3, 5]) await expect(read(stated)).rejects.toMatchObject(refusal("zstd"));
});
