import { describe, expect, test } from "vitest";
import { Codec, Encoding, PhysicalType, Repetition } from "../../../../formats/parquet/metadata.ts";
import { guardedEngine } from "../../../support/engine.ts";
import { runsOfOne, splitBytes, writeLongPage, writeSplitPage } from "../../../support/long-pages.ts";
import { int32s, OPTIONAL, TEXT, varint } from "../../../support/parquet-pages.ts";

/** DELTA_BINARY_PACKED of `first`, one more, `first` again and so on, at 32 bits each. */
function alternating(first, count) {
  const block = Buffer.from([1, 32, 32, 32, 32, ...int32s(Array(64).fill([2, 0]).flat())]);
  const header = Buffer.from([...varint(128), 4, ...varint(count), 2 * first]);
  return Buffer.concat([header, ...Array((count - 1) / 128).fill(block)]);
}

const STRINGS = 128 * 6000 + 1;
const TEXTS = Buffer.alloc(2 * STRINGS, "abcdefghijk");
/** One letter, then two, and so on. */
const pieceOf = (row) => TEXTS.toString("latin1", row + (row >> 1), row + (row >> 1) + 1 + (row % 2));

describe.each([
  { codec: Codec.none, v2: false, threads: 0 },
  { codec: Codec.gzip, v2: false, threads: 2 },
  { codec: Codec.gzip, v2: true, threads: 0 },
])("at 2 MiB, with codec $codec, version 2 $v2 and $threads threads", (layout) => {
  /** Gives whether it spilled. */
  async function expectValues(path, rows, textOf) {
    const engine = await guardedEngine({ memoryLimit: "2MiB", threads: layout.threads });
    const query = engine.read(path);
    const values = (await query.toTable()).getChild("x");
    let row = 0;
    for (const value of values) {
      if (String(value) !== textOf(row)) expect(`${row}: ${value}`).toBe(`${row}: ${textOf(row)}`);
      row++;
    }
    expect(row).toBe(rows);
    const { spilledBytes } = await query.analyze();
    engine.expectEmpty();
    return spilledBytes > 0;
  }
  const isCompressed = layout.codec !== Codec.none;

  test("a flat column's levels take more than the limit", async () => {
    const rows = 1_200_000;
    const levels = [runsOfOne(rows, (row) => Number(row % 3 === 0))];
    const values = Buffer.concat([alternating(1, 400_001), TEXTS]);
    const contents = { levels, values, encoding: Encoding.deltaLengthByteArray };
    const path = writeLongPage([{ ...TEXT, ...OPTIONAL, 4: "x" }], rows, contents, layout);

    expect(await expectValues(path, rows, (row) => (row % 3 ? "null" : pieceOf(row / 3)))).toBe(isCompressed);
  });

  test("a list's levels do", async () => {
    const [rows, slots] = [150_000, 1_200_000];
    const levels = [runsOfOne(slots, (slot) => Number(slot % 8 > 0)), runsOfOne(slots, () => 1)];
    const values = splitBytes(new Int32Array(slots).map((_, slot) => slot));
    const schema = [{ 1: PhysicalType.int32, 3: Repetition.repeated, 4: "x" }];
    const path = writeLongPage(
      schema,
      rows,
      { levels, values, slots, encoding: Encoding.byteStreamSplit },
      layout,
    );
    const listOf = (row) => `[${Array.from({ length: 8 }, (_, place) => 8 * row + place)}]`;

    expect(await expectValues(path, rows, listOf)).toBe(isCompressed);
  });

  test("the lengths of prefixes and of suffixes do", async () => {
    const values = Buffer.concat([alternating(0, STRINGS), alternating(1, STRINGS), TEXTS]);
    const path = writeLongPage(
      [{ ...TEXT, 4: "x" }],
      STRINGS,
      { values, encoding: Encoding.deltaByteArray },
      layout,
    );
    const textOf = (row) => (row % 2 ? pieceOf(row - 1) : "") + pieceOf(row);

    expect(await expectValues(path, STRINGS, textOf)).toBe(isCompressed);
  });
});

test("a filter picks rows from a page of 140 MB, whose bitmap alone is over the limit", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB", threads: 0 });
  const path = writeSplitPage(20_000_000, { codec: Codec.gzip, v2: false });
  const sql = "select count(*) as n, sum(x) as total from $1 where x % 1000000 = 1 or x is null";

  expect(await engine.sql(sql, [engine.read(path)]).toArray()).toEqual([
    { n: 2_500_018, total: 153_000_018 },
  ]);
  engine.expectEmpty();
});
