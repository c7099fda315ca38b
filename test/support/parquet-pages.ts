// Builds one-column Parquet files page by page, for the layouts that DuckDB does not write.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { Codec, Encoding, PageType, PhysicalType } from "../../formats/parquet/metadata.ts";
import { temporaryFolder } from "./temporary-folder.ts";

export function varint(number) {
  const value = BigInt(number);
  return value < 128n ? [Number(value)] : [128 + Number(value % 128n), ...varint(value >> 7n)];
}

export function littleEndian(value, length) {
  return Array.from({ length }, (_, byte) => Number(BigInt.asUintN(8, BigInt(value) >> BigInt(8 * byte))));
}

/** A value's type and bytes in Thrift's compact protocol. Numbers are i32, and bigints i64. Bytes give both as they are. */
function thrift(value) {
  if (value instanceof Uint8Array) return [value[0], [...value.subarray(1)]];
  if (typeof value === "boolean") return [value ? 1 : 2, []];
  if (typeof value === "string") return [8, [...varint(value.length), ...Buffer.from(value)]];
  if (typeof value !== "object") {
    return [
      typeof value === "bigint" ? 6 : 5,
      varint(value < 0 ? -2 * Number(value) - 1 : 2 * Number(value)),
    ];
  }
  if (Array.isArray(value)) {
    const [type] = thrift(value[0]);
    const header = value.length < 15 ? [value.length * 16 + type] : [15 * 16 + type, ...varint(value.length)];
    return [9, [...header, ...value.flatMap((item) => thrift(item)[1])]];
  }
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  const bytes = fields.flatMap(([id, field], index) => {
    const [type, content] = thrift(field);
    const step = id - (fields[index - 1]?.[0] ?? 0);
    return [...(step < 16 ? [step * 16 + type] : [type, ...varint(2 * id)]), ...content];
  });
  return [12, [...bytes, 0]];
}

const packBits = (values, width) =>
  values.reduceRight((all, value) => (all << BigInt(width)) | BigInt(value), 0n);

/** One bit-packed run. */
export function packedRun(values, width) {
  const groups = Math.ceil(values.length / 8);
  return [...varint(2 * groups + 1), ...littleEndian(packBits(values, width), groups * width)];
}

/** DELTA_BINARY_PACKED, in blocks of four miniblocks of 32. Widths that no value uses are nonsense, as they may be. */
export function deltas(numbers) {
  const zigzag = (number) => varint(BigInt.asUintN(64, (number << 1n) ^ (number >> 63n)));
  const values = numbers.map(BigInt);
  const steps = values.slice(1).map((value, index) => BigInt.asIntN(64, value - values[index]));
  const bytes = [...varint(128), 4, ...varint(values.length), ...zigzag(values[0] ?? 0n)];
  while (steps.length > 0) {
    const block = steps.splice(0, 128);
    const [least] = block.toSorted((a, b) => Number(a - b));
    const miniblocks = [0, 1, 2, 3].map(() => block.splice(0, 32).map((step) => step - least));
    const widths = miniblocks.map((rests) =>
      Math.max(0, ...rests.map((rest) => (rest ? rest.toString(2).length : 0))),
    );
    bytes.push(
      ...zigzag(least),
      ...widths.map((width, index) => (miniblocks[index].length > 0 ? width : 255)),
    );
    for (const [index, rests] of miniblocks.entries())
      bytes.push(...littleEndian(packBits(rests, widths[index]), 4 * widths[index]));
  }
  return bytes;
}

/** DELTA_BYTE_ARRAY, of strings with a character for each byte. */
export function prefixed(strings) {
  const prefixes = strings.map((text, index) =>
    [...`${text}\u0100`].findIndex((letter, at) => letter !== strings[index - 1]?.[at]),
  );
  const suffixes = strings.map((text, index) => text.slice(prefixes[index]));
  return [
    ...deltas(prefixes),
    ...deltas(suffixes.map(({ length }) => length)),
    ...Buffer.from(suffixes.join(""), "latin1"),
  ];
}

export const int32s = (numbers) => numbers.flatMap((number) => littleEndian(number, 4));
export const withLength = (bytes) => [...littleEndian(bytes.length, 4), ...bytes];
export const plainStrings = (strings) => strings.flatMap((text) => withLength([...Buffer.from(text)]));

export function page(fields, body, size = body.length) {
  return [...thrift({ 2: size, 3: body.length, 4: crc32(Buffer.from(body)) | 0, ...fields })[1], ...body];
}

export function dictionaryPage(count, body) {
  return page({ 1: PageType.dictionary, 7: { 1: count, 2: Encoding.plain } }, body);
}

/** `levels` has a 0 or 1 for each row of an optional column, and `size` is that of a compressed page's contents. */
export function dataPage({
  values,
  levels = undefined,
  rows = levels.length,
  encoding = Encoding.plain,
  v2 = false,
  size = undefined,
}) {
  const runs = levels ? packedRun(levels, 1) : [];
  if (v2) {
    const nulls = levels.filter((level) => level === 0).length;
    const details = { 1: rows, 2: nulls, 3: rows, 4: encoding, 5: runs.length, 6: 0, 7: false };
    return page({ 1: PageType.dataV2, 8: details }, [...runs, ...values]);
  }
  const details = { 1: rows, 2: encoding, 3: Encoding.rle, 4: Encoding.rle };
  return page({ 1: PageType.data, 5: details }, [...(levels ? withLength(runs) : []), ...values], size);
}

/** By the fields of a SchemaElement. */
export const TEXT = { 1: PhysicalType.byteArray, 3: 0, 6: 0 };
export const OPTIONAL = { 3: 1 };

/** Many times quicker than `flat` on long pages. */
const joined = (lists) => Buffer.concat(lists.map((list) => Buffer.from(list)));

/** `schema` is the columns' elements, depth first, and `chunks` has `{ pages, slots, codec, size }` for each leaf. */
export function writeColumn(schema, rows, chunks, keyValues = undefined) {
  const leaves = schema.filter((element) => !element[5]);
  const columnCount = schema.reduce((count, element) => count + 1 - (element[5] ?? 0), 0);
  let end = 4n;
  const described = chunks.map(({ pages, slots = rows, codec = Codec.none, size = undefined }, leaf) => {
    const [start, length] = [end, BigInt(joined(pages).length)];
    const sizes = { 5: BigInt(slots), 6: BigInt(size ?? length), 7: length };
    end += length;
    return {
      2: start,
      3: { 1: leaves[leaf][1], 2: [Encoding.plain], 3: ["x"], 4: codec, ...sizes, 9: start },
    };
  });
  const [, footer] = thrift({
    1: 1,
    2: [{ 4: "root", 5: columnCount }, ...schema],
    3: BigInt(rows),
    4: [{ 1: described, 2: end, 3: BigInt(rows) }],
    5: keyValues,
  });
  const magic = [...Buffer.from("PAR1")];
  const bytes = joined(chunks.map(({ pages }) => joined(pages)));
  const path = join(temporaryFolder(), "pages.parquet");
  writeFileSync(path, joined([magic, bytes, footer, littleEndian(footer.length, 4), magic]));
  return path;
}

export function writePages(element, rows, pages, options = {}) {
  return writeColumn([{ ...element, 4: "x" }], rows, [{ pages, ...options }]);
}
