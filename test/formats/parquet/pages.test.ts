import { expect, test } from "vitest";
import { Codec, Encoding, PhysicalType } from "../../../formats/parquet/metadata.ts";
import { createHarness } from "../../support/harness.ts";
import { expectedColumns, firstDifference, scanParquet } from "../../support/parquet.ts";
import {
  dataPage,
  dictionaryPage,
  int32s,
  littleEndian,
  OPTIONAL,
  packedRun,
  plainStrings,
  TEXT,
  varint,
  withLength,
  writePages,
} from "../../support/parquet-pages.ts";

const INT32 = { 1: PhysicalType.int32, 3: 0 };
const INDEXED = Encoding.rleDictionary;

async function read(path, options = {}) {
  const { columns } = await scanParquet(
    await createHarness({ limit: 2 ** 21, batchBytes: 2048 }),
    path,
    options,
  );
  return columns[0];
}

test.each([false, true])(
  "tiny pages fall back from a dictionary to plain strings: version 2 %s",
  async (v2) => {
    const indexed = dataPage({
      v2,
      levels: [1, 0, 1],
      encoding: INDEXED,
      values: [1, ...packedRun([1, 0], 1)],
    });
    const nulls = dataPage({ v2, levels: [0, 0], values: [] });
    const plain = dataPage({ v2, levels: [0, 1, 1], values: plainStrings(["", "plain"]) });
    const pages = [
      dictionaryPage(2, plainStrings(["a", "bc"])),
      ...Array(90).fill([...indexed, ...nulls]),
      ...Array(90).fill(plain),
    ];
    const path = writePages({ ...TEXT, ...OPTIONAL }, 720, pages);
    const expected = [
      ...Array(90).fill(["bc", null, "a", null, null]),
      ...Array(90).fill([null, "", "plain"]),
    ].flat();

    expect(await expectedColumns(path)).toEqual([expected]);
    expect(await read(path)).toEqual(expected);
    expect(await read(path, { afterBatch: ({ shrink }, count) => count % 2 || shrink() })).toEqual(expected);
  },
);

test("indexes of every width are unpacked, from any bit", async () => {
  const dictionary = dictionaryPage(1024, int32s(Array.from({ length: 1024 }, (_, index) => -index)));
  const indexes = Array.from({ length: 33 }, (_, width) =>
    Array.from({ length: 101 }, (_, row) => (row * 727) % 2 ** Math.min(width, 10)),
  );
  const pages = indexes.map((values, width) =>
    dataPage({ rows: 101, encoding: INDEXED, values: [width, ...packedRun(values, width)] }),
  );

  expect(await read(writePages(INT32, 33 * 101, [dictionary, ...pages]))).toEqual(
    indexes.flat().map((index) => -BigInt(index)),
  );
});

test("booleans may be in runs", async () => {
  const values = withLength([...varint(2 * 70), 1, ...packedRun([0, 1, 0], 1)]);
  const path = writePages({ 1: PhysicalType.boolean, 3: 0 }, 73, [
    dataPage({ rows: 73, encoding: Encoding.rle, values }),
  ]);

  expect(await read(path)).toEqual([...Array(70).fill(1n), 0n, 1n, 0n]);
});

test.each([
  [3, 6],
  [16, 18],
  [11, 25],
  [20, 38],
])("decimals of %i bytes and %i digits keep their sign", async (length, precision) => {
  const numbers = [0n, -1n, 10n ** BigInt(precision) - 1n, 1n - 10n ** BigInt(precision)];
  const values = numbers.flatMap((number) => littleEndian(number, length).reverse());
  const element = { 1: PhysicalType.fixedLengthByteArray, 2: length, 3: 0, 6: 5, 7: 2, 8: precision };

  expect(await read(writePages(element, 4, [dataPage({ rows: 4, values })]))).toEqual(numbers);
});

test("Snappy copies may repeat any pattern, and reach further back than the window", async () => {
  const literal = int32s(Array.from({ length: 70_000 }, (_, row) => row * 7919));
  const patterns = Array.from({ length: 70 }, (_, index) => [(63 << 2) | 2, index + 1, 0]).flat();
  const farCopy = [(63 << 2) | 3, ...littleEndian(279_000, 4)];
  const size = literal.length + 71 * 64;
  const values = [
    ...varint(size),
    62 << 2,
    ...littleEndian(literal.length - 1, 3),
    ...literal,
    ...patterns,
    ...farCopy,
  ];
  const path = writePages(INT32, size / 4, [dataPage({ rows: size / 4, values, size })], {
    codec: Codec.snappy,
    size,
  });

  expect(firstDifference([await read(path)], await expectedColumns(path))).toBeUndefined();
});

const one = (values, rest = {}) => dataPage({ rows: 1, values, ...rest });

test.each([
  ["checksum", INT32, 1, [one(int32s([5])).with(-1, 1)]],
  ["not UTF-8", TEXT, 1, [one(plainStrings([[0xff]]))]],
  ["not UTF-8", TEXT, 2, [one(plainStrings([[0xc3], [0xa9]]), { rows: 2 })]],
  ["not UTF-8", TEXT, 1, [dictionaryPage(1, plainStrings([[0xff]])), one([0, 2], { encoding: INDEXED })]],
  ["out of range", INT32, 1, [dictionaryPage(1, int32s([5])), one([1, 2, 1], { encoding: INDEXED })]],
  ["past the end", TEXT, 1, [one(littleEndian(2 ** 31, 4))]],
  ["ends before", INT32, 2, [one(int32s([5]), { rows: 2 })]],
  ["is missing", INT32, 2, [one(int32s([5]))]],
  ["too many rows", INT32, 1, [one(int32s([5, 6]), { rows: 2 })]],
  ["does not fit", { ...INT32, 6: 15 }, 1, [one(int32s([128]))]],
  ["DELTA_BYTE_ARRAY", INT32, 1, [one(int32s([5]), { encoding: Encoding.deltaByteArray })]],
])("a bad page is refused: %s", async (problem, element, rows, pages) => {
  await expect(read(writePages(element, rows, pages))).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringMatching(`pages.parquet: in column "x" of row group 0, .*${problem}`),
  });
});
