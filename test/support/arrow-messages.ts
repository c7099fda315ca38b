import { Builder } from "flatbuffers";
import lz4 from "lz4js";
import { TYPE_NAMES } from "../../formats/arrow/array-format.ts";
import {
  CODECS,
  endOfStream,
  frameMetadata,
  HEADER_TYPE,
  METADATA_V5,
  padded,
} from "../../formats/arrow/message.ts";

// IPC streams with the layouts that apache-arrow cannot write, right or wrong. An array is its `type` (a name and
// the fields of its table), `rows`, `buffers`, and perhaps `name`, `nulls`, `children`, `data` for views,
// `extension`, and a `dictionary`, which is an array with an `id`.

const bytesOf =
  (Numbers) =>
  (...values) =>
    new Uint8Array(Numbers.from(values).buffer);
export const [i16, i32] = [Int16Array, Int32Array].map(bytesOf);
export const i64 = (...values) => bytesOf(BigInt64Array)(...values.map(BigInt));

export const ints = (...values) => ({
  type: ["Int", 32, 1],
  rows: values.length,
  buffers: [[], i32(...values)],
});

export function strings(...values) {
  const offsets = [0];
  for (const value of values) offsets.push(offsets.at(-1) + Buffer.byteLength(value));
  return { type: ["Utf8"], rows: values.length, buffers: [[], i32(...offsets), values.join("")] };
}

function offsetVector(builder, offsets) {
  builder.startVector(4, offsets.length, 4);
  for (const offset of offsets.toReversed()) builder.addOffset(offset);
  return builder.endVector();
}

function numberVector(builder, items, add, size) {
  builder.startVector(size, items.length, 8);
  for (const item of items.toReversed()) add(item);
  return builder.endVector();
}

/** Numbers take 32 bits, which little-endian readers of fewer see as the same. `{ at }` is an offset. */
function table(builder, fields) {
  builder.startObject(fields.length);
  for (const [slot, field] of fields.entries()) {
    if (typeof field === "bigint") builder.addFieldInt64(slot, field, null);
    else if (typeof field === "number") builder.addFieldInt32(slot, field, null);
    else if (field) builder.addFieldOffset(slot, field.at, 0);
  }
  return { at: builder.endObject() };
}

const text = (builder, value) => ({ at: builder.createString(value) });
const tables = (builder, items) => ({
  at: offsetVector(
    builder,
    items.map(({ at }) => at),
  ),
});

function typeTable(builder, [, ...fields]) {
  const vector = (ids) => ({ at: numberVector(builder, ids, (id) => builder.addInt32(id), 4) });
  return table(
    builder,
    fields.map((field) => (Array.isArray(field) ? vector(field) : field)),
  );
}

function fieldTable(builder, array) {
  const { type, children = [] } = array.dictionary ?? array;
  const extension =
    array.extension && ["ARROW:extension:name", array.extension].map((part) => text(builder, part));
  return table(builder, [
    text(builder, array.name ?? "x"),
    1,
    TYPE_NAMES.indexOf(type[0]),
    typeTable(builder, type),
    array.dictionary && table(builder, [BigInt(array.dictionary.id), typeTable(builder, array.type)]),
    tables(
      builder,
      children.map((child) => fieldTable(builder, child)),
    ),
    extension && tables(builder, [table(builder, extension)]),
  ]);
}

function message(headerType, header, body = Buffer.alloc(0)) {
  const builder = new Builder();
  builder.finish(table(builder, [METADATA_V5, headerType, header(builder), BigInt(body.length)]).at);
  return Buffer.concat([frameMetadata(builder.asUint8Array()), body]);
}

/** A zstd frame of one raw block. */
function zstdFrame(bytes) {
  return Buffer.concat([
    i32(0xfd2fb528),
    Buffer.of(0xa0),
    i32(bytes.length),
    i32(8 * bytes.length + 1).subarray(0, 3),
    bytes,
  ]);
}

export const PACKERS = {
  lz4: (bytes) => Buffer.concat([i64(bytes.length), lz4.compress(bytes)]),
  zstd: (bytes) => Buffer.concat([i64(bytes.length), zstdFrame(bytes)]),
  stored: (bytes) => Buffer.concat([i64(-1), bytes]),
};

const flatten = (array) => [array, ...(array.children ?? []).flatMap(flatten)];

function batchMessage(columns, { codec, pack = PACKERS[codec] }, id = undefined) {
  const arrays = columns.flatMap(flatten);
  const buffers = arrays
    .flatMap((array) => [...array.buffers, ...(array.data ?? [])])
    .map((bytes) => (pack && bytes.length > 0 ? pack(Buffer.from(bytes)) : Buffer.from(bytes)));
  let end = 0;
  const spans = buffers.map(({ length }) => {
    end += padded(length);
    return [end - padded(length), length];
  });
  const header = (builder) => {
    const add = (numbers) => numbers.toReversed().map((number) => builder.writeInt64(BigInt(number)));
    const vector = (items, size) => ({ at: numberVector(builder, items, add, size) });
    const batch = table(builder, [
      BigInt(columns[0].rows),
      vector(
        arrays.map(({ rows, nulls = 0 }) => [rows, nulls]),
        16,
      ),
      vector(spans, 16),
      codec && table(builder, [CODECS.indexOf(codec)]),
      vector(
        arrays.flatMap(({ data }) => (data ? [[data.length]] : [])),
        8,
      ),
    ]);
    return id === undefined ? batch : table(builder, [BigInt(id), batch]);
  };
  const body = Buffer.concat(buffers.map((bytes) => Buffer.concat([bytes], padded(bytes.length))));
  return message(id === undefined ? HEADER_TYPE.recordBatch : HEADER_TYPE.dictionaryBatch, header, body);
}

function dictionaryMessages(arrays, options) {
  return arrays
    .flatMap(flatten)
    .flatMap(({ dictionary }) =>
      dictionary
        ? [...dictionaryMessages([dictionary], options), batchMessage([dictionary], options, dictionary.id)]
        : [],
    );
}

/** Each batch is a list of columns, and is preceded by its dictionaries. */
export function streamOf(batches, options = {}) {
  const schema = (builder) =>
    table(builder, [
      Number(options.isBigEndian ?? 0),
      tables(
        builder,
        batches[0].map((column) => fieldTable(builder, column)),
      ),
    ]);
  return Buffer.concat([
    message(HEADER_TYPE.schema, schema),
    ...batches.flatMap((columns) => [
      ...dictionaryMessages(columns, options),
      batchMessage(columns, options),
    ]),
    endOfStream(),
  ]);
}
