import { MAX_NARROW_DECIMAL_PRECISION } from "../../../columns/storage.ts";
import {
  type Annotation,
  type DataType,
  MAX_WIDE_DECIMAL_PRECISION,
  type TimeUnit,
  WIDE_DECIMAL_BYTES,
} from "../../../columns/types.ts";
import * as layout from "../../../kernels/layout/parquet-write.ts";
import { convertedTypeOf } from "../annotations.ts";
import { ConvertedType, PhysicalType } from "../enums.ts";
import {
  DECIMAL_TYPE,
  GEOMETRY_TYPE,
  INTEGER_TYPE,
  LOGICAL_TYPE,
  type SCHEMA_ELEMENT,
  TIME_TYPE,
  TIME_UNIT,
  VARIANT_TYPE,
} from "../structs.ts";
import { binary, bool, type Encoded, emptyStruct, type Fields, i8, i32, struct } from "./thrift.ts";

/** How a type's values are written. The constants are those of kernels/layout/parquet-write.ts. */
export interface ValueFormat {
  readonly physical: number;
  /** 0 for values of any length. A boolean takes a byte until its page is written. */
  readonly width: number;
  readonly conversion: number;
  readonly order: number;
}

export type ElementFields = Fields<typeof SCHEMA_ELEMENT>;

interface LeafType extends ValueFormat {
  /** The fields that say what the values mean. */
  readonly annotation: ElementFields;
}

const MAX_INT32_PRECISION = 9;
const INTERVAL_BYTES = 12;
const VARIANT_VERSION = 1;

export function annotate(
  logical: keyof typeof LOGICAL_TYPE,
  converted?: number,
  details: Encoded = emptyStruct(),
): ElementFields {
  return {
    convertedType: converted === undefined ? undefined : i32(converted),
    logicalType: struct(LOGICAL_TYPE, { [logical]: details }),
  };
}

/** The fields that give back what the column was read with. */
export function annotateAsRead({ name, crs, edges }: Annotation): ElementFields {
  const details =
    name === "variant"
      ? struct(VARIANT_TYPE, { version: i8(VARIANT_VERSION) })
      : struct(GEOMETRY_TYPE, { crs: crs ? binary(crs) : undefined, edges: edges ? i32(edges) : undefined });
  return annotate(name, convertedTypeOf(name), details);
}

function integer(bits: number, conversion: number = layout.CONVERT_COPY): ValueFormat {
  const physical = bits === 64 ? PhysicalType.int64 : PhysicalType.int32;
  return { physical, width: bits === 64 ? 8 : 4, conversion, order: layout.ORDER_SIGNED };
}

function bytes(width: number): ValueFormat {
  const physical = width === 0 ? PhysicalType.byteArray : PhysicalType.fixedLengthByteArray;
  return { physical, width, conversion: layout.CONVERT_COPY, order: layout.ORDER_BYTES };
}

function bigEndian(width: number): ValueFormat {
  return { ...bytes(width), conversion: layout.CONVERT_TO_BIG_ENDIAN, order: layout.ORDER_SIGNED_BYTES };
}

function intType(bits: 8 | 16 | 32 | 64, signed: boolean): LeafType {
  const converted = ConvertedType[`${signed ? "int" : "uint"}${bits}`];
  return {
    ...integer(bits, bits < 32 ? layout.CONVERT_TO_INT32 : layout.CONVERT_COPY),
    order: signed ? layout.ORDER_SIGNED : layout.ORDER_UNSIGNED,
    annotation: annotate(
      "integer",
      converted,
      struct(INTEGER_TYPE, { bits: i8(bits), signed: bool(signed) }),
    ),
  };
}

function decimalFormat(precision: number): ValueFormat {
  if (precision <= MAX_INT32_PRECISION) return integer(32, layout.CONVERT_TO_INT32);
  return precision <= MAX_NARROW_DECIMAL_PRECISION ? integer(64) : bigEndian(16);
}

function decimalType(format: ValueFormat, precision: number, scale: number): LeafType {
  const digits = { scale: i32(scale), precision: i32(precision) };
  const annotation = annotate("decimal", ConvertedType.decimal, struct(DECIMAL_TYPE, digits));
  return { ...format, annotation: { ...annotation, ...digits } };
}

/** Parquet has no unit of seconds, and no converted type for nanoseconds. */
function timeType(kind: "time" | "timestamp", unit: TimeUnit, isUtc: boolean): LeafType {
  const written = unit === "s" ? "ms" : unit;
  const converted = { ms: ConvertedType[`${kind}Millis`], us: ConvertedType[`${kind}Micros`], ns: undefined };
  const details = struct(TIME_TYPE, {
    isUtc: bool(isUtc),
    unit: struct(TIME_UNIT, { [written]: emptyStruct() }),
  });
  const bits = kind === "time" && written === "ms" ? 32 : 64;
  return {
    ...integer(bits, unit === "s" ? layout.CONVERT_TO_MILLISECONDS : layout.CONVERT_COPY),
    annotation: annotate(kind, converted[written], details),
  };
}

/** Undefined for a type that no leaf holds exactly. */
export function leafTypeOf(type: DataType): LeafType | undefined {
  switch (type.kind) {
    case "null":
      return { ...integer(32), annotation: annotate("null") };
    case "bool":
      return { ...bytes(1), physical: PhysicalType.boolean, annotation: {} };
    case "int":
      return intType(type.bits, type.signed);
    case "float": {
      const physical = type.bits === 32 ? PhysicalType.float : PhysicalType.double;
      return { ...integer(type.bits), physical, order: layout.ORDER_FLOAT, annotation: {} };
    }
    case "decimal":
      return decimalType(decimalFormat(type.precision), type.precision, type.scale);
    case "wideDecimal": {
      const { precision, scale } = type;
      const fits = scale >= 0 && scale <= precision && precision <= MAX_WIDE_DECIMAL_PRECISION;
      return fits ? decimalType(bigEndian(WIDE_DECIMAL_BYTES), precision, scale) : undefined;
    }
    case "date":
      return { ...integer(32), annotation: annotate("date", ConvertedType.date) };
    case "time":
      return timeType("time", type.unit, false);
    case "timestamp":
      return timeType("timestamp", type.unit, Boolean(type.timezone));
    case "duration":
      return { ...integer(64), annotation: {} };
    case "interval":
      return {
        ...bytes(INTERVAL_BYTES),
        conversion: layout.CONVERT_TO_INTERVAL,
        order: layout.ORDER_NONE,
        annotation: { convertedType: i32(ConvertedType.interval) },
      };
    case "string":
      return {
        ...bytes(0),
        annotation: type.annotation
          ? annotateAsRead(type.annotation)
          : annotate("string", ConvertedType.utf8),
      };
    case "binary":
      if (type.annotation === undefined) return { ...bytes(0), annotation: {} };
      return {
        ...bytes(0),
        order: type.annotation.name === "bson" ? layout.ORDER_BYTES : layout.ORDER_NONE,
        annotation: annotateAsRead(type.annotation),
      };
    case "uuid":
      return { ...bytes(16), annotation: annotate("uuid") };
    default:
      return undefined;
  }
}
