// The type of a schema's leaf, from its physical type and its annotations, and how its values are converted.

import { INTERVAL_BYTES } from "../../columns/type-tree.ts";
import {
  type Annotation,
  type DataType,
  MAX_DECIMAL_PRECISION,
  MAX_WIDE_DECIMAL_PRECISION,
  storageOf,
  type TimeUnit,
  WIDE_DECIMAL_BYTES,
  widthOf,
} from "../../columns/types.ts";
import * as conversions from "../../kernels/layout/parquet.ts";
import {
  ConvertedType,
  DECIMAL_TYPE,
  GEOMETRY_TYPE,
  INTEGER_TYPE,
  LOGICAL_TYPE,
  PhysicalType,
  type SCHEMA_ELEMENT,
  TIME_TYPE,
  TIME_UNIT,
} from "./metadata.ts";
import { asCount, asText, type Named, named } from "./thrift.ts";

export type SchemaElement = Named<typeof SCHEMA_ELEMENT>;

/** How a leaf's values lie in its pages, and what they become. */
export interface ValueLayout {
  readonly physicalType: number;
  /** The bytes of a plain value; of its length, for a BYTE_ARRAY. */
  readonly plainWidth: number;
  /** One of kernels/layout/parquet.ts. */
  readonly conversion: number;
  /** The bytes of a value once it is converted; 0 if they vary. */
  readonly width: number;
}

/** A type, or the name of one that the engine lacks. */
type TypeOrRefusal = DataType | string;

const BINARY: DataType = { kind: "binary" };
const STRING: DataType = { kind: "string" };
const DATE: DataType = { kind: "date" };
/** Told from the plain FLOAT by its physical type. */
const FLOAT16: DataType = { kind: "float", bits: 32 };
/** By physical type, up to the one whose width the schema gives. */
const PLAIN_WIDTHS = [1, 4, 8, 12, 4, 8, 4];

const integer = (bits: 8 | 16 | 32 | 64, signed: boolean): DataType => ({ kind: "int", bits, signed });

function timestamp(unit: TimeUnit, isUtc: boolean): DataType {
  return isUtc ? { kind: "timestamp", unit, timezone: "UTC" } : { kind: "timestamp", unit };
}

function decimal(precision: number, scale: number): TypeOrRefusal {
  const fits = precision >= 1 && precision <= MAX_WIDE_DECIMAL_PRECISION && scale <= precision;
  const kind = precision <= MAX_DECIMAL_PRECISION ? "decimal" : "wideDecimal";
  return fits ? { kind, precision, scale } : `DECIMAL(${precision},${scale})`;
}

/** By physical type. */
const UNANNOTATED: readonly DataType[] = [
  { kind: "bool" },
  integer(32, true),
  integer(64, true),
  timestamp("ns", false),
  { kind: "float", bits: 32 },
  { kind: "float", bits: 64 },
  BINARY,
  BINARY,
];

const CONVERTED: Record<number, TypeOrRefusal> = {
  [ConvertedType.utf8]: STRING,
  [ConvertedType.enum]: STRING,
  [ConvertedType.date]: DATE,
  [ConvertedType.timeMillis]: { kind: "time", unit: "ms" },
  [ConvertedType.timeMicros]: { kind: "time", unit: "us" },
  [ConvertedType.timestampMillis]: timestamp("ms", true),
  [ConvertedType.timestampMicros]: timestamp("us", true),
  [ConvertedType.uint8]: integer(8, false),
  [ConvertedType.uint16]: integer(16, false),
  [ConvertedType.uint32]: integer(32, false),
  [ConvertedType.uint64]: integer(64, false),
  [ConvertedType.int8]: integer(8, true),
  [ConvertedType.int16]: integer(16, true),
  [ConvertedType.int32]: integer(32, true),
  [ConvertedType.int64]: integer(64, true),
  [ConvertedType.json]: STRING,
  [ConvertedType.interval]: { kind: "interval", unit: "monthDayNano" },
};

function logicalTypeOf(element: SchemaElement): TypeOrRefusal | undefined {
  const logical = named(LOGICAL_TYPE, element.logicalType);
  if (logical.string || logical.enum || logical.json) return STRING;
  if (logical.decimal) {
    const { precision, scale } = named(DECIMAL_TYPE, logical.decimal);
    return decimal(asCount(precision), asCount(scale));
  }
  if (logical.date) return DATE;
  if (logical.time || logical.timestamp) {
    const { isUtc, unit: units } = named(TIME_TYPE, logical.time ?? logical.timestamp);
    const { ms, us, ns } = named(TIME_UNIT, units);
    if (!(ms || us || ns)) return "a time in an unknown unit";
    const unit = ms ? "ms" : us ? "us" : "ns";
    return logical.time ? { kind: "time", unit } : timestamp(unit, isUtc === true);
  }
  if (logical.integer) {
    const { bits, signed } = named(INTEGER_TYPE, logical.integer);
    return bits === 8 || bits === 16 || bits === 32 || bits === 64
      ? integer(bits, signed === true)
      : "INTEGER";
  }
  if (logical.null) return { kind: "null" };
  if (logical.uuid) return { kind: "uuid" };
  return logical.float16 ? FLOAT16 : undefined;
}

/** The newest annotation that is known wins. With none, values are read as they are stored. */
function annotationOf(element: SchemaElement): TypeOrRefusal {
  const converted = asCount(element.convertedType);
  return (
    logicalTypeOf(element) ??
    (converted === ConvertedType.decimal
      ? decimal(asCount(element.precision), asCount(element.scale ?? 0))
      : CONVERTED[converted]) ??
    UNANNOTATED[asCount(element.physicalType)] ??
    "unknown"
  );
}

/** Undefined where `type` cannot be read from `physicalType`. */
function conversionOf(type: DataType, physicalType: number, plainWidth: number): number | undefined {
  const { kind } = type;
  const width = widthOf(storageOf({ type }));
  const when = (isSound: boolean, conversion = conversions.AS_IS): number | undefined =>
    isSound ? conversion : undefined;
  if (kind === "null") return conversions.TO_NOTHING;
  switch (physicalType) {
    case PhysicalType.boolean:
      return when(kind === "bool");
    case PhysicalType.int32:
    case PhysicalType.int64:
      if (!["int", "decimal", "date", "time", "timestamp"].includes(kind)) return undefined;
      if (width === plainWidth) return conversions.AS_IS;
      return when(plainWidth === 4 && (kind === "decimal" ? width === 8 : width < 4), conversions.FROM_INT32);
    case PhysicalType.int96:
      if (kind !== "timestamp") return undefined;
      return type.unit === "ns" ? conversions.INT96_TO_NANOSECONDS : conversions.INT96_TO_MICROSECONDS;
    case PhysicalType.float:
    case PhysicalType.double:
      return when(kind === "float" && type !== FLOAT16);
  }
  if (kind === "decimal" || kind === "wideDecimal") return conversions.FROM_BIG_ENDIAN;
  if (kind === "string" || kind === "binary")
    return when(physicalType === PhysicalType.byteArray || kind === "binary");
  if (physicalType === PhysicalType.byteArray) return undefined;
  if (kind === "interval") return when(plainWidth === 12, conversions.FROM_INTERVAL);
  return kind === "uuid"
    ? when(plainWidth === 16)
    : when(type === FLOAT16 && plainWidth === 2, conversions.FROM_FLOAT16);
}

function convertedWidth(type: DataType, physicalType: number, plainWidth: number): number {
  if (type.kind === "wideDecimal") return WIDE_DECIMAL_BYTES;
  if (type.kind === "interval") return INTERVAL_BYTES[type.unit];
  return widthOf(storageOf({ type })) || (physicalType === PhysicalType.byteArray ? 0 : plainWidth);
}

/** A string says why the leaf cannot be read. `int96Unit` gives what such timestamps are read in. */
export function describeLeaf(
  element: SchemaElement,
  int96Unit: () => TimeUnit,
): { type: DataType; layout: ValueLayout; isAsAnnotated: boolean } | string {
  const physicalType = asCount(element.physicalType);
  const annotation = annotationOf(element);
  if (typeof annotation === "string") return `its Parquet type is ${annotation}`;
  const plainWidth =
    physicalType === PhysicalType.fixedLengthByteArray
      ? asCount(element.typeLength)
      : PLAIN_WIDTHS[physicalType];
  // The format has readers ignore an annotation that does not suit its physical type. A decimal would lose its scale.
  const isDecimal = annotation.kind === "decimal" || annotation.kind === "wideDecimal";
  const candidates = isDecimal ? [annotation] : [annotation, UNANNOTATED[physicalType]];
  for (const candidate of plainWidth > 0 ? candidates : []) {
    const isInt96 = physicalType === PhysicalType.int96 && candidate.kind === "timestamp";
    const type = isInt96 ? { ...candidate, unit: int96Unit() } : candidate;
    const conversion = conversionOf(type, physicalType, plainWidth);
    if (conversion === undefined) continue;
    const width = convertedWidth(type, physicalType, plainWidth);
    const isAnnotated = element.convertedType !== undefined || element.logicalType !== undefined;
    const isAsAnnotated =
      !isAnnotated || (candidate === annotation && annotation !== UNANNOTATED[physicalType]);
    return { type, layout: { physicalType, plainWidth, conversion, width }, isAsAnnotated };
  }
  return `its ${annotation.kind} values have an unusual layout`;
}

/** Those that say what a value holds, and leave its type as it is. */
const ANNOTATIONS: Partial<Record<DataType["kind"], readonly Annotation["name"][]>> = {
  string: ["json", "enum"],
  binary: ["bson", "geometry", "geography"],
  struct: ["variant"],
};

/** The older of the two ways to say it, which the newer annotations lack. */
export function convertedTypeOf(name: Annotation["name"]): number | undefined {
  return name === "json" || name === "enum" || name === "bson" ? ConvertedType[name] : undefined;
}

/** The type with the element's annotation, if it has one that suits it. */
export function withAnnotation(type: DataType, { logicalType, convertedType }: SchemaElement): DataType {
  if (type.kind !== "string" && type.kind !== "binary" && type.kind !== "struct") return type;
  const logical = named(LOGICAL_TYPE, logicalType);
  const name = ANNOTATIONS[type.kind]?.find(
    (known) => logical[known] || convertedTypeOf(known) === asCount(convertedType),
  );
  if (name === undefined) return type;
  const details = named(GEOMETRY_TYPE, logical.geometry ?? logical.geography);
  const [crs, edges] = [asText(details.crs), asCount(details.edges)];
  return { ...type, annotation: { name, ...(crs && { crs }), ...(edges > 0 && { edges }) } };
}
