import { expect, test } from "vitest";
import { readStatistics } from "../../../formats/parquet/file-footer.ts";
import { describeLeaf } from "../../../formats/parquet/leaf-types.ts";
import { PhysicalType, SCHEMA_ELEMENT } from "../../../formats/parquet/metadata.ts";
import { named } from "../../../formats/parquet/thrift.ts";

const INT32 = { field_1: PhysicalType.int32 };
const UINT32 = { ...INT32, field_6: 13 };
const TEXT = { field_1: PhysicalType.byteArray, field_6: 0 };
const DOUBLE = { field_1: PhysicalType.double };
const DECIMAL = {
  field_1: PhysicalType.fixedLengthByteArray,
  field_2: 2,
  field_6: 5,
  field_7: 0,
  field_8: 4,
};
const BY_TYPE = { order: { field_1: {} }, createdBy: "" };
const NO_ORDER = { order: undefined, createdBy: "" };

const int = (value) => new Uint8Array(Int32Array.of(value).buffer);
const double = (value) => new Uint8Array(Float64Array.of(value).buffer);
const bytes = (...values) => Uint8Array.from(values);
const current = (least, greatest) => ({ field_6: least, field_5: greatest });
const deprecated = (least, greatest) => ({ field_2: least, field_1: greatest });

function read(element, stored, provenance = BY_TYPE) {
  const described = describeLeaf(named(SCHEMA_ELEMENT, element), () => "ns");
  const leaf = { ...(described as object), highest: { definition: 1, repetition: 0 } };
  return readStatistics(stored, 10, leaf as never, provenance);
}

test.each([
  ["signed integers", INT32, current(int(-1), int(1)), BY_TYPE, [-1n, 1n]],
  ["unsigned integers", UINT32, current(int(1), int(-1)), BY_TYPE, [1n, 2n ** 32n - 1n]],
  ["bounds without a column order", INT32, current(int(1), int(2)), NO_ORDER, []],
  ["bounds in an unknown order", INT32, current(int(1), int(2)), { ...NO_ORDER, order: { field_9: {} } }, []],
  ["deprecated signed bounds", INT32, deprecated(int(-1), int(1)), NO_ORDER, [-1n, 1n]],
  ["deprecated unsigned bounds", UINT32, deprecated(int(1), int(2)), BY_TYPE, []],
  ["deprecated bounds of text", TEXT, deprecated(bytes(1), bytes(2)), BY_TYPE, []],
  ["exact text", TEXT, { ...current(bytes(1), bytes(2)), field_7: true }, BY_TYPE, [[1], [2]]],
  ["text that may be cut short", TEXT, current(bytes(1), bytes(2, 255)), BY_TYPE, [[1], [3]]],
  ["text that nothing is above", TEXT, current(bytes(1), bytes(255)), BY_TYPE, [[1]]],
  ["decimals in bytes", DECIMAL, current(bytes(255, 254), bytes(1, 0)), BY_TYPE, [-2n, 256n]],
  [
    "decimals of an early writer",
    DECIMAL,
    current(bytes(0, 1), bytes(1, 0)),
    { ...BY_TYPE, createdBy: "parquet-cpp version 1.5.1" },
    [],
  ],
  ["a NaN for a bound", DOUBLE, current(double(1), double(Number.NaN)), BY_TYPE, []],
  ["zeros of either sign", DOUBLE, current(double(0), double(-0)), BY_TYPE, [0, -0]],
  ["INT96", { field_1: PhysicalType.int96 }, current(new Uint8Array(12), new Uint8Array(12)), BY_TYPE, []],
  [
    "an annotation that is not known",
    { ...INT32, field_10: { field_99: {} } },
    current(int(1), int(2)),
    BY_TYPE,
    [],
  ],
  ["bounds of the wrong length", INT32, current(bytes(1), bytes(2)), BY_TYPE, []],
  ["bounds the wrong way round", INT32, current(int(2), int(1)), BY_TYPE, []],
])("reads %s", (_, element, stored, provenance, [least, greatest]) => {
  const found = read(element, stored, provenance as typeof BY_TYPE);
  const plain = (bound) => (bound instanceof Uint8Array ? [...bound] : bound);
  expect([found.least, found.greatest].map(plain)).toEqual([least, greatest]);
});

test("a count that is absent is not 0", () => {
  expect(read(DOUBLE, {})).toEqual({ mayHaveNulls: true, mayHaveValues: true, mayHaveNaN: true });
  expect(read(DOUBLE, { field_3: 0, field_9: 0 })).toEqual({
    mayHaveNulls: false,
    mayHaveValues: true,
    mayHaveNaN: false,
  });
  expect(read(DOUBLE, { field_3: 10 }).mayHaveValues).toBe(false);
});
