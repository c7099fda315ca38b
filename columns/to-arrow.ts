// Results as the objects of apache-arrow. This loads the whole of that, so it is reached only through `import()`.

import * as arrow from "apache-arrow";
import {
  arrowWidthOf,
  type ExportedArray,
  fieldMetadataOf,
  INTERVAL_UNITS,
  UUID_BYTES,
} from "./arrow-layout.ts";
import { childrenOf, type DataType, type Member, type Schema, TIME_UNITS } from "./types.ts";

const INTEGERS = {
  8: [arrow.Uint8, arrow.Int8],
  16: [arrow.Uint16, arrow.Int16],
  32: [arrow.Uint32, arrow.Int32],
  64: [arrow.Uint64, arrow.Int64],
};

function arrowField({ name, type }: Member, nullable = true): arrow.Field {
  const metadata = new Map(fieldMetadataOf(type));
  return new arrow.Field(name, arrowType(type), nullable, metadata);
}

function arrowFields(members: readonly Member[]): arrow.Field[] {
  return members.map((member) => arrowField(member));
}

function arrowType(type: DataType): arrow.DataType {
  switch (type.kind) {
    case "null":
      return new arrow.Null();
    case "bool":
      return new arrow.Bool();
    case "int":
      return new INTEGERS[type.bits][Number(type.signed)]();
    case "float":
      return type.bits === 32 ? new arrow.Float32() : new arrow.Float64();
    case "decimal":
    case "wideDecimal":
      return new arrow.Decimal(type.scale, type.precision, 8 * arrowWidthOf(type));
    case "date":
      return new arrow.DateDay();
    case "timestamp":
      return new arrow.Timestamp(TIME_UNITS.indexOf(type.unit), type.timezone);
    case "time":
      return new arrow.Time(TIME_UNITS.indexOf(type.unit), arrowWidthOf(type) === 4 ? 32 : 64);
    case "duration":
      return new arrow.Duration(TIME_UNITS.indexOf(type.unit));
    case "interval":
      return new arrow.Interval(INTERVAL_UNITS.indexOf(type.unit));
    case "string":
      return new arrow.Utf8();
    case "binary":
      return new arrow.Binary();
    case "uuid":
      return new arrow.FixedSizeBinary(UUID_BYTES);
    case "list":
      return new arrow.List(arrowField(childrenOf(type)[0]));
    case "map": {
      const key = arrowField({ name: "key", type: type.key }, false);
      const entry = new arrow.Struct([key, arrowField({ name: "value", type: type.value })]);
      return new arrow.Map_(new arrow.Field("entries", entry, false));
    }
    case "struct":
      return new arrow.Struct(arrowFields(type.members));
    case "union":
      return new arrow.DenseUnion([...type.members.keys()], arrowFields(type.members));
  }
}

const arrowSchemas = new WeakMap<Schema, arrow.Schema>();

function arrowSchemaOf(schema: Schema): arrow.Schema {
  let converted = arrowSchemas.get(schema);
  if (converted === undefined) {
    converted = new arrow.Schema(arrowFields(schema));
    arrowSchemas.set(schema, converted);
  }
  return converted;
}

/** Takes the array of this type, and those of its children, from the end of `rest`. */
function takeData(type: arrow.DataType, rest: ExportedArray[]): arrow.Data {
  const [{ rows, nullCount, validity, offsets, values }] = rest.splice(-1);
  const children = (type.children ?? []).map((child) => takeData(child.type, rest));
  const { buffer } = values.slice();
  const isUnion = arrow.DataType.isUnion(type);
  const buffers = {
    [arrow.BufferType.OFFSET]:
      isUnion || offsets.length > 0 ? new Int32Array(offsets.slice().buffer) : undefined,
    // A nested type's `ArrayType` is a plain array.
    [arrow.BufferType.DATA]: type.children ? undefined : new type.ArrayType(buffer),
    [arrow.BufferType.VALIDITY]: validity.slice(),
    [arrow.BufferType.TYPE]: isUnion ? new Int8Array(buffer) : undefined,
  };
  return new arrow.Data(type, 0, rows, nullCount, buffers, children);
}

/** The batch belongs to the caller: it shares nothing with the pool. */
export function toRecordBatch(
  schema: Schema,
  rows: number,
  arrays: readonly ExportedArray[],
): arrow.RecordBatch {
  const arrowSchema = arrowSchemaOf(schema);
  const rest = arrays.toReversed();
  const children = arrowSchema.fields.map(({ type }) => takeData(type, rest));
  const type = new arrow.Struct(arrowSchema.fields);
  return new arrow.RecordBatch(arrowSchema, arrow.makeData({ type, length: rows, nullCount: 0, children }));
}

export function toTable(schema: Schema, batches: arrow.RecordBatch[]): arrow.Table {
  return new arrow.Table(arrowSchemaOf(schema), batches);
}
