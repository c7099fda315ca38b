import { copyFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Codec, Encoding, PageType, PhysicalType } from "../../../formats/parquet/metadata.ts";
import { guardedEngine, rowsWithStats } from "../../support/engine.ts";
import { createHarness } from "../../support/harness.ts";
import { firstDifference, scanParquet } from "../../support/parquet.ts";
import {
  dataPage,
  deltas,
  dictionaryPage,
  int32s,
  littleEndian,
  OPTIONAL,
  packedRun,
  page,
  plainStrings,
  prefixed,
  TEXT,
  withLength,
  writePages,
} from "../../support/parquet-pages.ts";

const INT32 = { 1: PhysicalType.int32, 3: 0 };
const INT64 = { 1: PhysicalType.int64, 3: 0 };
const INT96 = { 1: PhysicalType.int96, 3: 0 };
const fixed = (length, rest = {}) => ({ 1: PhysicalType.fixedLengthByteArray, 2: length, 3: 0, ...rest });
const bigEndian = (number, length) => littleEndian(number, length).reverse();
const refusal = (problem) => ({ code: "INVALID_INPUT", message: expect.stringMatching(problem) });
const onePage = (element, rows, values, encoding = 0) =>
  writePages(element, rows, [dataPage({ rows, values, encoding })]);

/** With a shrink after every other batch, so that pages are also read again. */
async function stored(path) {
  const afterBatch = ({ shrink }, count) => count % 2 || shrink();
  const harness = await createHarness({ limit: 2 ** 21, batchBytes: 4096 });
  return (await scanParquet(harness, path, { afterBatch })).columns[0];
}

async function values(path) {
  const { read } = await guardedEngine({ memoryLimit: "4MiB" });
  return (await read(path).toArray({ timestamp: "string" })).map(({ x }) => x);
}

test("deltas of every width add up, and wrap", async () => {
  const random = fc.sample(fc.noBias(fc.bigInt(0n, 2n ** 64n - 1n)), { seed: 1, numRuns: 130 });
  const numbers = Array.from({ length: 65 }, (_, bits) =>
    random.map((number) => BigInt.asIntN(bits, number)),
  ).flat();
  const narrow = numbers.slice(0, 33 * 130);
  const read = (element, list) =>
    stored(onePage(element, list.length, deltas(list), Encoding.deltaBinaryPacked));

  expect(firstDifference([await read(INT64, numbers)], [numbers])).toBeUndefined();
  expect(firstDifference([await read(INT32, narrow)], [narrow])).toBeUndefined();
  expect(await read(INT64, [-7n])).toEqual([-7n]);
});

const WORDS = Array.from(
  { length: 1500 },
  (_, row) => `${"ab".repeat(row % 500 === 7 ? 9000 : row % 23)}${row % 9 ? row : ""}`,
);
const CODES = WORDS.map((_, row) => String(row).padStart(7, "0"));
const split = (rows) => rows[0].flatMap((_, byte) => rows.map((bytes) => bytes[byte]));

test.each([
  ["prefixes", TEXT, WORDS, Encoding.deltaByteArray, prefixed(WORDS)],
  [
    "lengths",
    TEXT,
    WORDS,
    Encoding.deltaLengthByteArray,
    [...deltas(WORDS.map(({ length }) => length)), ...Buffer.from(WORDS.join(""))],
  ],
  ["fixed prefixes", fixed(7), CODES, Encoding.deltaByteArray, prefixed(CODES)],
  [
    "split bytes",
    fixed(7),
    CODES,
    Encoding.byteStreamSplit,
    split(CODES.map((code) => [...Buffer.from(code)])),
  ],
])("strings are rebuilt from %s", async (_, element, expected, encoding, bytes) => {
  const pages = Array(2).fill(dataPage({ rows: 1500, values: bytes, encoding }));

  expect(
    firstDifference([await stored(writePages(element, 3000, pages))], [[...expected, ...expected]]),
  ).toBeUndefined();
});

test.each([false, true])(
  "split bytes are streamed from a page larger than the minimum, v2: %s",
  async (v2) => {
    const levels = Array.from({ length: 6000 }, (_, row) => Number(row % 7 > 0));
    const expected = levels.map((level, row) => (level ? `${row} `.repeat(25).slice(0, 50) : null));
    const values = split(expected.filter(Boolean).map((text) => [...Buffer.from(text)]));
    const path = writePages(fixed(50, OPTIONAL), 6000, [
      dataPage({ levels, values, encoding: Encoding.byteStreamSplit, v2 }),
    ]);
    const harness = await createHarness({ limit: 2 ** 19, batchBytes: 4096 });
    harness.pool.tryGrow = () => undefined;
    const { columns, running } = await scanParquet(harness, path);

    expect(running.admission.region.size).toBeLessThan(values.length);
    expect(firstDifference(columns, [expected])).toBeUndefined();
  },
);

test("changed prefixes and lengths give rows or a refusal, and no stray write", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const bytes = prefixed(WORDS.slice(10, 160));
  for (const [at, byte] of fc.sample(fc.tuple(fc.noBias(fc.nat(330)), fc.nat(255)), {
    seed: 1,
    numRuns: 100,
  })) {
    const path = onePage(TEXT, 150, bytes.with(at, byte), Encoding.deltaByteArray);
    await engine
      .read(path)
      .analyze()
      .catch((error) => expect(error.code).toBe("INVALID_INPUT"));
  }
  engine.expectEmpty();
});

test("BIT_PACKED levels start at a byte's highest bit", async () => {
  const details = { 1: 10, 2: Encoding.plain, 3: Encoding.bitPacked, 4: Encoding.bitPacked };
  const body = [0b11000001, 0b01000000, ...int32s([1, 2, 3, 4])];
  const path = writePages({ ...INT32, ...OPTIONAL }, 10, [page({ 1: PageType.data, 5: details }, body)]);

  expect(await values(path)).toEqual([1, 2, null, null, null, null, null, 3, null, 4]);
});

const [FIRST, SECOND] = [int32s([1, 2]), int32s([3])].map((bytes) => Buffer.from(bytes));
const lz4 = (bytes) => [bytes.length << 4, ...bytes];
const hadoop = (...blocks) => [
  ...bigEndian(Buffer.concat(blocks).length, 4),
  ...blocks.flatMap((block) => [...bigEndian(block.length + 1, 4), ...lz4(block)]),
];

test.each([
  ["gzip members", Codec.gzip, [...gzipSync(FIRST), ...gzipSync(SECOND)]],
  ["Brotli", Codec.brotli, [...brotliCompressSync(Buffer.concat([FIRST, SECOND]))]],
  ["raw LZ4", Codec.lz4Raw, lz4([...FIRST, ...SECOND])],
  ["raw LZ4 under the old name", Codec.lz4, lz4([...FIRST, ...SECOND])],
  ["Hadoop's frames", Codec.lz4, [...hadoop(FIRST), ...hadoop(SECOND)]],
  ["Hadoop's split blocks", Codec.lz4, hadoop(FIRST, SECOND)],
])("a page of %s must give just the size that it states", async (_, codec, body) => {
  const read = (rows) =>
    stored(writePages(INT32, rows, [dataPage({ rows, values: body, size: 4 * rows })], { codec }));

  expect(await read(3)).toEqual([1n, 2n, 3n]);
  await expect(read(2)).rejects.toMatchObject(refusal("not valid"));
  await expect(read(4)).rejects.toMatchObject(refusal("not valid"));
});

test.each([
  [Codec.gzip, [0], "not valid gzip"],
  // A frame whose window is as large.
  [Codec.zstd, [0x28, 0xb5, 0x2f, 0xfd, 0, 21 << 3, 0x22, 0, 0, 7, 0x22, 0, 0, 7], "over the limit"],
])("a page that claims a vast size is refused without taking memory: %i", async (codec, values, problem) => {
  const size = 2 ** 31 - 1;
  const path = writePages(INT32, 9, [dataPage({ rows: 9, values, size })], { codec, size });

  await expect(scanParquet(await createHarness(), path)).rejects.toMatchObject(refusal(problem));
});

const decimalBytes = (precision) => ({ 1: PhysicalType.byteArray, 3: 0, 6: 5, 7: 1, 8: precision });

test.each([
  [
    "float16",
    fixed(2, { 10: { 15: {} } }),
    [0x3c00, 0x8000, 1, 0xfbff, 0x7c00, 0x7e00].map((half) => littleEndian(half, 2)),
    [1, -0, 2 ** -24, -65504, Infinity, Number.NaN],
  ],
  [
    "a short decimal of any length",
    decimalBytes(9),
    [[0xff], [0, 0x80], bigEndian(-12345, 19)].map(withLength),
    ["-0.1", "12.8", "-1234.5"],
  ],
  [
    "a wide decimal of any length",
    decimalBytes(50),
    [[0x85], bigEndian(10n ** 49n, 21)].map(withLength),
    ["-12.3", `1${"0".repeat(48)}.0`],
  ],
  [
    "a wide decimal",
    fixed(17, { 6: 5, 7: 0, 8: 40 }),
    [bigEndian(1n - 10n ** 40n, 17)],
    [`-${"9".repeat(40)}`],
  ],
  ["a time", { ...INT32, 6: 7 }, [int32s([3_723_004])], ["01:02:03.004"]],
  [
    "an interval",
    fixed(12, { 6: 21 }),
    [int32s([1, 2, 2 ** 32 - 1])],
    [{ months: 1, days: 2, nanoseconds: 4_294_967_295_000_000n }],
  ],
  ["an enum", { ...TEXT, 6: 4 }, [plainStrings(["red"])], ["red"]],
  ["BSON", { ...TEXT, 6: 20 }, [withLength([0xff])], [Uint8Array.of(0xff)]],
  ["an unknown type", fixed(2, { 10: { 9: {} } }), [[1, 2]], [Uint8Array.of(1, 2)]],
])("%s is read from plain pages and from a dictionary", async (_, element, entries, expected) => {
  const rows = entries.length;
  const indexes = dataPage({
    rows,
    encoding: Encoding.rleDictionary,
    values: [3, ...packedRun([...entries.keys()], 3)],
  });
  const pages = [dictionaryPage(rows, entries.flat()), indexes, dataPage({ rows, values: entries.flat() })];

  expect(await values(writePages(element, 2 * rows, pages))).toEqual([...expected, ...expected]);
});

test("the null type has only nulls, and a decimal only what its storage holds", async () => {
  const element = { ...INT32, ...OPTIONAL, 10: { 11: {} } };
  const withLevels = (levels) => writePages(element, 2, [dataPage({ levels, values: int32s([1]) })]);

  expect(await values(withLevels([0, 0]))).toEqual([null, null]);
  await expect(values(withLevels([0, 1]))).rejects.toMatchObject(refusal("does not fit"));
  await expect(
    values(onePage(decimalBytes(9), 1, withLength(bigEndian(2n ** 63n, 9)))),
  ).rejects.toMatchObject(refusal("does not fit"));
});

const int96 = (days, nanoseconds) => [...littleEndian(nanoseconds, 8), ...littleEndian(days + 2_440_588, 4)];
const YEAR_9999 = int96(2_932_896, 1000);
const int96File = (...times) => onePage(INT96, times.length, times.flat());

test("INT96 is nanoseconds to the ends of their range", async () => {
  const path = int96File(int96(-1, 1), int96(106_751, 85_636_854_775_807), int96(-106_752, 763_145_224_192));

  expect(await values(path)).toEqual([
    "1969-12-31T00:00:00.000000001Z",
    "2262-04-11T23:47:16.854775807Z",
    "1677-09-21T00:12:43.145224192Z",
  ]);
});

test("INT96 beyond that range makes the column microseconds, if that is exact", async () => {
  const wrappedBySpark = [...Buffer.from("0060b9c76ee2ffffa8abb0f9", "hex")];

  expect(await values(int96File(int96(0, 5000), YEAR_9999, wrappedBySpark))).toEqual([
    "1970-01-01T00:00:00.000005Z",
    "9999-12-31T00:00:00.000001Z",
    "+290000-12-30T23:00:00.000000Z",
  ]);
  await expect(values(int96File(int96(0, 1), YEAR_9999))).rejects.toMatchObject(refusal("not all exact"));
  await expect(values(int96File(int96(2e9, 0)))).rejects.toMatchObject(refusal("not all exact"));
});

test("a late INT96 changes the unit of every file before a row streams out, unless a limit leaves it unread", async () => {
  const first = int96File(int96(0, 5000));
  copyFileSync(int96File(int96(1, 0), YEAR_9999), join(dirname(first), "second.parquet"));
  const query = (await guardedEngine({ memoryLimit: "4MiB" })).read(join(dirname(first), "*.parquet"));

  const { rows } = await rowsWithStats(query, { timestamp: "string" });

  expect(rows.map(({ x }) => x)).toEqual([
    "1970-01-01T00:00:00.000005Z",
    "1970-01-02T00:00:00.000000Z",
    "9999-12-31T00:00:00.000001Z",
  ]);
  expect(await query.limit(1).toArray({ timestamp: "string" })).toEqual([
    { x: "1970-01-01T00:00:00.000005000Z" },
  ]);
});

test("pages after a limit are not read", async () => {
  const good = dataPage({ rows: 2, values: int32s([1, 2]) });
  const query = (await guardedEngine({ memoryLimit: "4MiB" })).read(
    writePages(INT32, 4, [good, good.with(-1, 9)]),
  );

  expect(await query.limit(2).toArray()).toEqual([{ x: 1 }, { x: 2 }]);
  await expect(query.limit(3).toArray()).rejects.toMatchObject(refusal("checksum"));
});

test("a page is read though its chunk gives the compressed size for both, but not if it gives another", async () => {
  const numbers = Array.from({ length: 9000 }, (_, row) => row % 7);
  const pages = [dataPage({ rows: 9000, values: [...gzipSync(Buffer.from(int32s(numbers)))], size: 36_000 })];

  expect(await values(writePages(INT32, 9000, pages, { codec: Codec.gzip }))).toEqual(numbers);
  await expect(
    values(writePages(INT32, 9000, pages, { codec: Codec.gzip, size: 999 })),
  ).rejects.toMatchObject(refusal("header is malformed"));
});

test("an annotation that does not suit its physical type is ignored, unless it is a decimal's", async () => {
  const uuid = { 10: { 14: {} } };
  const timestampMillis = { 6: 9 };
  const bytes = littleEndian(7, 12);

  expect(await values(onePage({ ...INT32, ...uuid }, 2, int32s([3, -4])))).toEqual([3, -4]);
  expect([...(await values(onePage(fixed(12, timestampMillis), 1, bytes)))[0]]).toEqual(bytes);
  await expect(values(onePage({ ...INT32, 6: 5, 7: 2, 8: 30 }, 1, int32s([3])))).rejects.toMatchObject({
    message: expect.stringMatching("decimal values have an unusual layout"),
  });
});
