import { expect, test } from "vitest";
import { END, fieldUses, parseStruct, ThriftCursor } from "../../../formats/parquet/thrift.ts";
import { varint } from "../../support/parquet-pages.ts";

function counts(...bytes) {
  const cursor = new ThriftCursor(Uint8Array.from(bytes));
  const found = [];
  for (let field = cursor.firstField(); field !== END; field = cursor.nextField(field))
    found.push([field, cursor.count()]);
  expect(cursor.offset).toBe(bytes.length);
  const [atOnce, placed] = [new ThriftCursor(Uint8Array.from(bytes)), []];
  atOnce.readFields(fieldUses(Object.fromEntries(found.map(([field], place) => [field, place]))), placed);
  expect([placed, atOnce.offset]).toEqual([found.map(([, count]) => count), bytes.length]);
  return found;
}

test("a count is exact beyond 32 bits, and a field's number may be spelt out", () => {
  expect(counts(0x16, 0x82, 0x80, 0x80, 0x80, 0x80, 0x40, 0x05, 200, 1, 14, 0)).toEqual([
    [1, 2 ** 40 + 1],
    [100, 7],
  ]);
});

test("a count is exact at every length", () => {
  for (let bits = 0; bits < 52; bits++)
    for (const count of [2 ** bits - 1, 2 ** bits])
      expect(counts(0x16, ...varint(2 * count), 0)).toEqual([[1, count]]);
});

test.each([
  ["a negative number", [0x15, 1]],
  ["a number beyond 2^53", [0x16, ...Array(8).fill(0x80), 1]],
  ["a boolean", [0x11]],
  ["a double", [0x17, ...Array(8).fill(0)]],
  ["bytes", [0x18, 2, 0, 0]],
  ["a list of booleans", [0x19, 0x21, 1, 2]],
  ["a struct", [0x1c, 0x15, 2, 0]],
])("%s is no count, and is passed over", (_, field) => {
  expect(counts(...field, 0x15, 6, 0)).toEqual([
    [1, Number.NaN],
    [2, 3],
  ]);
});

test.each([
  ["is cut short", [0x18, 9, 0, 0]],
  ["claims a vast list", [0x19, 0xfc, 0xff, 0xff, 0xff, 0x7f, 0]],
  ["has an endless number", [0x16, ...Array(11).fill(0x80), 0, 0]],
  ["is nested without end", Array(100_000).fill(0x1c)],
])("a struct that %s is refused", (_, bytes) => {
  expect(parseStruct(Uint8Array.from(bytes))).toBeUndefined();
  expect(() => new ThriftCursor(Uint8Array.from(bytes)).skip()).toThrow(RangeError);
});
