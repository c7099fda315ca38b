// Encodes a stream's schema and a file's footer, with apache-arrow's generated classes.

import { Date as DateTable } from "apache-arrow/fb/date";
import { DateUnit } from "apache-arrow/fb/date-unit";
import { Decimal } from "apache-arrow/fb/decimal";
import { DictionaryEncoding } from "apache-arrow/fb/dictionary-encoding";
import { Duration } from "apache-arrow/fb/duration";
import { Field as FieldTable } from "apache-arrow/fb/field";
import { FixedSizeBinary } from "apache-arrow/fb/fixed-size-binary";
import { FloatingPoint } from "apache-arrow/fb/floating-point";
import { Footer } from "apache-arrow/fb/footer";
import { Int } from "apache-arrow/fb/int";
import { Interval } from "apache-arrow/fb/interval";
import { KeyValue } from "apache-arrow/fb/key-value";
import { Message } from "apache-arrow/fb/message";
import { Precision } from "apache-arrow/fb/precision";
import { Schema as SchemaTable } from "apache-arrow/fb/schema";
import { Time } from "apache-arrow/fb/time";
import { Timestamp } from "apache-arrow/fb/timestamp";
import { Type } from "apache-arrow/fb/type";
import { Union } from "apache-arrow/fb/union";
import { UnionMode } from "apache-arrow/fb/union-mode";
import { Builder } from "flatbuffers";
import { arrowWidthOf, fieldMetadataOf, INTERVAL_UNITS, UUID_BYTES } from "../../columns/arrow-layout.ts";
import {
  childrenOf,
  type DataType,
  type Field,
  isNested,
  type Metadata,
  type Schema,
  storageOf,
  TIME_UNITS,
  widthOf,
} from "../../columns/types.ts";
import { BYTES } from "../../kernels/layout/batch.ts";
import {
  endOfStream,
  FILE_BLOCK_BYTES,
  FILE_MAGIC,
  FILE_START_BYTES,
  frameMetadata,
  HEADER_TYPE,
  IPC_ALIGNMENT,
  METADATA_V5,
  viewOf,
  writeFileBlock,
} from "./message.ts";

/**
 * `"stored"` describes pool batches as they are, for spills: see `storedType`. Short decimals are 64-bit, and codes
 * are indices into the dictionary whose id is their column's index. `"standard"` has the types that users expect.
 */
type SchemaStyle = "stored" | "standard";

function emptyTable(builder: Builder): number {
  builder.startObject(0);
  return builder.endObject();
}

const PLAIN_TYPES = {
  null: Type.Null,
  bool: Type.Bool,
  string: Type.Utf8,
  binary: Type.Binary,
  list: Type.List,
  map: Type.Map,
  struct: Type.Struct_,
};

/** A map's entries, and their keys, may not be declared nullable. */
type Role = "entries" | "key" | "any";

/** A type that Arrow would lay out otherwise, or hold to a range, is described as its storage. */
function storedType(type: DataType): DataType {
  const storage = storageOf({ type });
  if (storage === BYTES) return type.kind === "string" ? type : { kind: "binary" };
  if (type.kind === "bool" || type.kind === "null") return { kind: "int", bits: 8, signed: false };
  if (type.kind !== "time" && type.kind !== "duration") return type;
  return { kind: "int", bits: widthOf(storage) === 4 ? 32 : 64, signed: true };
}

function buildType(builder: Builder, field: Field, style: SchemaStyle): [Type, number] {
  const { type } = field;
  switch (type.kind) {
    case "int":
      return [Type.Int, Int.createInt(builder, type.bits, type.signed)];
    case "float": {
      const precision = type.bits === 32 ? Precision.SINGLE : Precision.DOUBLE;
      return [Type.FloatingPoint, FloatingPoint.createFloatingPoint(builder, precision)];
    }
    case "decimal":
    case "wideDecimal": {
      const bits = 8 * (style === "stored" ? widthOf(storageOf(field)) : arrowWidthOf(type));
      return [Type.Decimal, Decimal.createDecimal(builder, type.precision, type.scale, bits)];
    }
    case "date":
      return [Type.Date, DateTable.createDate(builder, DateUnit.DAY)];
    case "timestamp": {
      const timezone = type.timezone ? builder.createString(type.timezone) : 0;
      return [Type.Timestamp, Timestamp.createTimestamp(builder, TIME_UNITS.indexOf(type.unit), timezone)];
    }
    case "time":
      return [Type.Time, Time.createTime(builder, TIME_UNITS.indexOf(type.unit), 8 * arrowWidthOf(type))];
    case "duration":
      return [Type.Duration, Duration.createDuration(builder, TIME_UNITS.indexOf(type.unit))];
    case "interval":
      return [Type.Interval, Interval.createInterval(builder, INTERVAL_UNITS.indexOf(type.unit))];
    case "uuid":
      return [Type.FixedSizeBinary, FixedSizeBinary.createFixedSizeBinary(builder, UUID_BYTES)];
    case "union": {
      const ids = Union.createTypeIdsVector(builder, [...type.members.keys()]);
      return [Type.Union, Union.createUnion(builder, UnionMode.Dense, ids)];
    }
    default:
      return [PLAIN_TYPES[type.kind], emptyTable(builder)];
  }
}

function buildEncoding(builder: Builder, field: Field, id: number): number {
  const indexType = Int.createInt(builder, 8 * widthOf(storageOf(field)), false);
  DictionaryEncoding.startDictionaryEncoding(builder);
  DictionaryEncoding.addId(builder, BigInt(id));
  DictionaryEncoding.addIndexType(builder, indexType);
  return DictionaryEncoding.endDictionaryEncoding(builder);
}

function buildMetadata(builder: Builder, metadata: Metadata | undefined): number {
  if (!metadata?.size) return 0;
  const pairs = [...metadata].map(([key, value]) =>
    KeyValue.createKeyValue(builder, builder.createString(key), builder.createString(value)),
  );
  return FieldTable.createCustomMetadataVector(builder, pairs);
}

function buildChildren(builder: Builder, type: DataType, role: Role): number {
  const tables = (isNested(type) ? childrenOf(type) : []).map((child, index) => {
    const inEntries = role === "entries" && index === 0 ? "key" : "any";
    return buildField(builder, child, "standard", type.kind === "map" ? "entries" : inEntries);
  });
  return FieldTable.createChildrenVector(builder, tables);
}

function buildField(builder: Builder, field: Field, style: SchemaStyle, role: Role, encoding = 0): number {
  const name = builder.createString(field.name);
  const [typeId, type] = buildType(builder, field, style);
  const children = buildChildren(builder, field.type, role);
  const metadata = buildMetadata(builder, fieldMetadataOf(field.type));
  FieldTable.startField(builder);
  FieldTable.addName(builder, name);
  FieldTable.addNullable(builder, role === "any");
  FieldTable.addTypeType(builder, typeId);
  FieldTable.addType(builder, type);
  FieldTable.addDictionary(builder, encoding);
  FieldTable.addChildren(builder, children);
  FieldTable.addCustomMetadata(builder, metadata);
  return FieldTable.endField(builder);
}

function buildSchema(builder: Builder, schema: Schema, style: SchemaStyle, metadata?: Metadata): number {
  const tables = schema.map((field, index) => {
    if (style === "standard") return buildField(builder, field, style, "any");
    const encoding = field.dictionary ? buildEncoding(builder, field, index) : 0;
    return buildField(builder, { ...field, type: storedType(field.type) }, style, "any", encoding);
  });
  const fields = SchemaTable.createFieldsVector(builder, tables);
  const pairs = buildMetadata(builder, metadata);
  SchemaTable.startSchema(builder);
  SchemaTable.addCustomMetadata(builder, pairs);
  SchemaTable.addFields(builder, fields);
  return SchemaTable.endSchema(builder);
}

/** The whole message that opens a stream. */
export function encodeSchema(schema: Schema, style: SchemaStyle, metadata?: Metadata): Uint8Array {
  const builder = new Builder();
  const header = buildSchema(builder, schema, style, metadata);
  builder.finish(Message.createMessage(builder, METADATA_V5, HEADER_TYPE.schema, header, 0n, 0));
  return frameMetadata(builder.asUint8Array());
}

const BLOCKS_PER_PIECE = 4096;

/** All that comes before a file's batches. */
export function encodeFileStart(schema: Schema, metadata?: Metadata): Uint8Array {
  return Buffer.concat([
    Buffer.concat([FILE_MAGIC], FILE_START_BYTES),
    encodeSchema(schema, "standard", metadata),
  ]);
}

/** A footer up to its list of batches. A flatbuffer is built from its end, so the list can simply follow. */
function encodeFooterStart(schema: Schema, batches: number, metadata?: Metadata): Uint8Array {
  const builder = new Builder();
  builder.prep(IPC_ALIGNMENT, 0);
  builder.addInt32(batches);
  const recordBatches = builder.offset();
  const schemaTable = buildSchema(builder, schema, "standard", metadata);
  Footer.startDictionariesVector(builder, 0);
  const dictionaries = builder.endVector();
  Footer.startFooter(builder);
  Footer.addVersion(builder, METADATA_V5);
  Footer.addSchema(builder, schemaTable);
  Footer.addDictionaries(builder, dictionaries);
  Footer.addRecordBatches(builder, recordBatches);
  builder.finish(Footer.endFooter(builder));
  return builder.asUint8Array();
}

/** All that comes after the batches. They lie end to end and have heads of one size, so it keeps a number each. */
export class FileEnd {
  readonly #schema: Schema;
  readonly #metadata: Metadata | undefined;
  readonly #firstPosition: number;
  readonly #bodySizes: number[] = [];
  #headBytes = 0;

  constructor(schema: Schema, firstPosition: number, metadata?: Metadata) {
    this.#metadata = metadata;
    this.#schema = schema;
    this.#firstPosition = firstPosition;
  }

  addBatch(headBytes: number, bodyBytes: number): void {
    this.#headBytes = headBytes;
    this.#bodySizes.push(bodyBytes);
  }

  *pieces(): Iterable<Uint8Array> {
    const [headBytes, batches] = [this.#headBytes, this.#bodySizes.length];
    const start = encodeFooterStart(this.#schema, batches, this.#metadata);
    yield Buffer.concat([endOfStream(), start]);
    for (let first = 0, position = this.#firstPosition; first < batches; first += BLOCKS_PER_PIECE) {
      const sizes = this.#bodySizes.slice(first, first + BLOCKS_PER_PIECE);
      const piece = new Uint8Array(sizes.length * FILE_BLOCK_BYTES);
      for (const [index, bodyBytes] of sizes.entries()) {
        writeFileBlock(viewOf(piece), index * FILE_BLOCK_BYTES, { position, headBytes, bodyBytes });
        position += headBytes + bodyBytes;
      }
      yield piece;
    }
    const length = Buffer.alloc(4);
    length.writeInt32LE(start.length + batches * FILE_BLOCK_BYTES);
    yield Buffer.concat([length, FILE_MAGIC]);
  }
}
