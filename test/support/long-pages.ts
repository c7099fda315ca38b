// Files of one page with millions of rows, made of buffers, since lists of bytes would take too long.
import { gzipSync } from "node:zlib";
import { Codec, Encoding, PageType, PhysicalType } from "../../formats/parquet/metadata.ts";
import { littleEndian, OPTIONAL, page, varint, writeColumn } from "./parquet-pages.ts";

/** `levels` has the encoded levels of each kind that the column has, and `slots` says how many those are. */
export function writeLongPage(schema, rows, { levels = [], values, encoding, slots = rows }, { codec, v2 }) {
  const pack = (bytes) => (codec === Codec.gzip ? gzipSync(bytes, { level: 1 }) : bytes);
  const measured = (bytes) => [Buffer.from(littleEndian(bytes.length, 4)), bytes];
  const plain = Buffer.concat([...(v2 ? levels : levels.flatMap(measured)), values]);
  const lengths = { 5: levels.at(-1)?.length ?? 0, 6: levels.at(-2)?.length ?? 0 };
  const header = v2
    ? { 1: PageType.dataV2, 8: { 1: slots, 2: 0, 3: rows, 4: encoding, ...lengths } }
    : { 1: PageType.data, 5: { 1: slots, 2: encoding, 3: Encoding.rle, 4: Encoding.rle } };
  const body = v2 ? Buffer.concat([...levels, pack(values)]) : pack(plain);
  const pages = [page({ ...header, 3: body.length, 4: undefined }, [], plain.length), body];
  return writeColumn(schema, rows, [{ pages, slots, codec, size: plain.length + pages[0].length }]);
}

/** Each level as a run of its own. */
export function runsOfOne(count, levelOf) {
  const runs = Buffer.alloc(2 * count, 2);
  for (let slot = 0; slot < count; slot++) runs[2 * slot + 1] = levelOf(slot);
  return runs;
}

export function splitBytes(numbers) {
  const [bytes, width] = [Buffer.from(numbers.buffer), numbers.BYTES_PER_ELEMENT];
  const streams = Buffer.alloc(bytes.length);
  for (let stream = 0, to = 0; stream < width; stream++)
    for (let from = stream; from < bytes.length; from += width) streams[to++] = bytes[from];
  return streams;
}

/** A column `x` of int64 in BYTE_STREAM_SPLIT, whose every eighth row is null. The other rows count up from 0. */
export function writeSplitPage(rows, layout) {
  const levels = Buffer.concat([Buffer.from(varint(rows / 4 + 1)), Buffer.alloc(rows / 8, 0x7f)]);
  const numbers = new BigInt64Array((rows / 8) * 7);
  const halves = new Int32Array(numbers.buffer);
  for (let index = 0; index < numbers.length; index++) halves[2 * index] = index;
  const contents = { levels: [levels], values: splitBytes(numbers), encoding: Encoding.byteStreamSplit };
  return writeLongPage([{ 1: PhysicalType.int64, ...OPTIONAL, 4: "x" }], rows, contents, layout);
}
