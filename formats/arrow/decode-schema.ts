// Decodes a stream's schema and a file's footer, with apache-arrow's generated classes behind a buffer that checks
// their reads.

import { isUtf8 } from "node:buffer";
import { Date as DateTable } from "apache-arrow/fb/date";
import { Decimal } from "apache-arrow/fb/decimal";
import { Duration } from "apache-arrow/fb/duration";
import { Endianness } from "apache-arrow/fb/endianness";
import type { Field } from "apache-arrow/fb/field";
import { FixedSizeBinary } from "apache-arrow/fb/fixed-size-binary";
import { FixedSizeList } from "apache-arrow/fb/fixed-size-list";
import { FloatingPoint } from "apache-arrow/fb/floating-point";
import { Footer } from "apache-arrow/fb/footer";
import { Int } from "apache-arrow/fb/int";
import { Interval } from "apache-arrow/fb/interval";
import { Message } from "apache-arrow/fb/message";
import { Schema } from "apache-arrow/fb/schema";
import { Time } from "apache-arrow/fb/time";
import { Timestamp } from "apache-arrow/fb/timestamp";
import { Type } from "apache-arrow/fb/type";
import { Union } from "apache-arrow/fb/union";
import { ByteBuffer, Encoding } from "flatbuffers";
import { MAX_COLUMNS, MAX_NESTING } from "../../columns/types.ts";
import type { ArrowField, ArrowSchema, ArrowType } from "./array-format.ts";
import { checkVersion, decodeMessage } from "./decode-message.ts";
import {
  type BlockList,
  damagedMetadata,
  FILE_BLOCK_BYTES,
  type FileIndex,
  MalformedIpc,
  METADATA_V4,
  type MessageFrame,
  malformedColumn,
  tooManyColumns,
  viewOf,
} from "./message.ts";

/** Honest metadata is read a few times over at most. Tables that point at each other could be read without end. */
const READS_PER_BYTE = 64;

/** Lets the generated classes read metadata that may be damaged. All their reads come down to these. */
class CheckedBuffer extends ByteBuffer {
  #allowance = this.capacity() * READS_PER_BYTE;

  override readUint8(at: number): number {
    return super.readUint8(this.#checked(at, 1));
  }

  override readUint16(at: number): number {
    return super.readUint16(this.#checked(at, 2));
  }

  override readInt32(at: number): number {
    return super.readInt32(this.#checked(at, 4));
  }

  override __vector_len(pointer: number): number {
    const length = super.__vector_len(pointer);
    this.#checked(this.__vector(pointer), length);
    return length;
  }

  override __string(pointer: number, encoding?: Encoding): string | Uint8Array {
    const { buffer, byteOffset } = this.bytes();
    const length = this.__vector_len(pointer);
    const text = Buffer.from(buffer, byteOffset + this.__vector(pointer), length);
    this.#allowance -= length;
    if (encoding === Encoding.UTF8_BYTES) return text;
    if (!isUtf8(text)) throw damagedMetadata();
    return text.toString();
  }

  #checked(at: number, bytes: number): number {
    if (at < 0 || bytes < 0 || at + bytes > this.capacity() || --this.#allowance < 0) throw damagedMetadata();
    return at;
  }
}

// These only bound the work here. The limits themselves count a map, or a list and its item, as one.
const MAX_DEPTH = 2 * MAX_NESTING + 2;
const MAX_FIELDS = 16 * MAX_COLUMNS;
const DICTIONARY_TYPE = -1;
const DEFAULT_INDICES: ArrowType = { typeId: Type.Int, bitWidth: 32, isSigned: true };

function present<Table>(table: Table | null): Table {
  if (table === null) throw damagedMetadata();
  return table;
}

function readInt(int: Int): ArrowType {
  return { typeId: Type.Int, bitWidth: int.bitWidth(), isSigned: int.isSigned() };
}

function listOf<Item>(length: number, itemAt: (index: number) => Item | null): Item[] {
  const items: Item[] = [];
  for (let index = 0; index < length; index++) items.push(present(itemAt(index)));
  return items;
}

function readType(field: Field): ArrowType {
  const typeId = field.typeType();
  const as = <Table>(table: Table): Table => present<Table>(field.type(table));
  switch (typeId) {
    case Type.Int:
      return readInt(as(new Int()));
    case Type.FloatingPoint:
      return { typeId, precision: as(new FloatingPoint()).precision() };
    case Type.Decimal: {
      const decimal = as(new Decimal());
      return { typeId, precision: decimal.precision(), scale: decimal.scale(), bitWidth: decimal.bitWidth() };
    }
    case Type.Date:
      return { typeId, unit: as(new DateTable()).unit() };
    case Type.Timestamp: {
      const timestamp = as(new Timestamp());
      return { typeId, unit: timestamp.unit(), timezone: timestamp.timezone() };
    }
    case Type.Time: {
      const time = as(new Time());
      return { typeId, unit: time.unit(), bitWidth: time.bitWidth() };
    }
    case Type.Duration:
      return { typeId, unit: as(new Duration()).unit() };
    case Type.Interval:
      return { typeId, unit: as(new Interval()).unit() };
    case Type.Union: {
      const union = as(new Union());
      return {
        typeId,
        mode: union.mode(),
        typeIds: listOf(union.typeIdsLength(), (index) => union.typeIds(index)),
      };
    }
    case Type.FixedSizeList:
      return { typeId, listSize: as(new FixedSizeList()).listSize() };
    case Type.FixedSizeBinary:
      return { typeId, byteWidth: as(new FixedSizeBinary()).byteWidth() };
    default:
      return { typeId };
  }
}

/** Writers keep any bytes there, such as a pickle, so what is not UTF-8 is no damage. */
function readMetadata(owner: Field | Schema): Map<string, string> {
  const text = (bytes: string | Uint8Array | null): string => bytes?.toString() ?? "";
  const pairs = listOf(owner.customMetadataLength(), (index) => owner.customMetadata(index));
  return new Map(
    pairs.map((pair) => [text(pair.key(Encoding.UTF8_BYTES)), text(pair.value(Encoding.UTF8_BYTES))]),
  );
}

function readSchema(schema: Schema, version: number): ArrowSchema {
  let fieldCount = 0;
  const readField = (field: Field, column: string, depth: number): ArrowField => {
    const typeId = field.typeType();
    if (++fieldCount > MAX_FIELDS) throw tooManyColumns();
    if (depth > MAX_DEPTH) throw malformedColumn(column, `is nested more than ${MAX_NESTING} deep`);
    // Its buffers cannot be counted, and so no column after it found.
    if (typeId === Type.NONE || !(typeId in Type))
      throw malformedColumn(column, "has a type that is not known");
    const children = listOf(field.childrenLength(), (index) =>
      readField(present(field.children(index)), column, depth + 1),
    );
    const values = { ...readType(field), children };
    const encoding = field.dictionary();
    const indexType = encoding?.indexType();
    const indices = indexType ? readInt(indexType) : DEFAULT_INDICES;
    const type = encoding
      ? { typeId: DICTIONARY_TYPE, dictionary: values, indices, id: Number(encoding.id()) }
      : values;
    return { name: field.name() ?? "", type, metadata: readMetadata(field) };
  };
  const fields = listOf(schema.fieldsLength(), (index) => schema.fields(index));
  return {
    metadata: readMetadata(schema),
    fields: fields.map((field) => readField(field, field.name() ?? "", 0)),
    ipc: { isBigEndian: schema.endianness() === Endianness.Big, unionsHaveValidity: version === METADATA_V4 },
  };
}

/** Decodes the head of a stream's first message. */
export function decodeSchema(head: Uint8Array, frame: MessageFrame): ArrowSchema {
  const first = frame.endsStream ? undefined : decodeMessage(viewOf(head), 0, frame);
  if (first?.kind !== "schema") throw new MalformedIpc("it does not begin with a schema");
  if (first.bodyBytes > 0) throw damagedMetadata();
  const message = Message.getRootAsMessage(
    new CheckedBuffer(head.subarray(frame.prefixBytes, frame.headBytes)),
  );
  return readSchema(present(message.header(new Schema())), message.version());
}

/** Decodes the footer that lies at `position` in its file. */
export function decodeFooter(bytes: Uint8Array, position: number): { schema: ArrowSchema; index: FileIndex } {
  const footer = Footer.getRootAsFooter(new CheckedBuffer(bytes));
  checkVersion(footer.version());
  const listAt = (first: { bb_pos: number } | null, count: number): BlockList => {
    const start = first?.bb_pos ?? 0;
    if (start < 0 || count < 0 || start + count * FILE_BLOCK_BYTES > bytes.length) throw damagedMetadata();
    return { position: position + start, count };
  };
  return {
    schema: readSchema(present(footer.schema()), footer.version()),
    index: {
      dictionaries: listAt(footer.dictionaries(0), footer.dictionariesLength()),
      batches: listAt(footer.recordBatches(0), footer.recordBatchesLength()),
    },
  };
}
