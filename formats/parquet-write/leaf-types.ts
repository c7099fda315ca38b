import { MAX_NARROW_DECIMAL_PRECISION } from "../../columns/storage.ts";
import { type DataType, TIME_UNITS, type TimeUnit } from "../../columns/types.ts";
import * as layout from "../../kernels/layout/parquet-write.ts";
import { PhysicalType } from "../parquet/enums.ts";
import { bool, type Encoded, type Fields, i8, i32, struct } from "./thrift.ts";

/** How a type's values are written. The constants are those of kernels/layout/parquet-write.ts. */
export interface ValueFormat {
  readonly physical: number;
  /** 0 for values of any length. A boolean takes a byte until its page is written. */
  readonly width: number;
  readonly conversion: number;
  readonly order: number;
}

interface LeafType extends ValueFormat {
  /** The fields of a SchemaElement that say what the values mean. */
  readonly annotation: Fields;
}

/** Members of the LogicalType union, and of the ConvertedType enum that older readers go by. */
// biome-ignore format: a list of words
export const Logical = {
  string: 1, map: 2, list: 3, decimal: 5, date: 6, time: 7, timestamp: 8, integer: 10, unknown: 11, uuid: 14,
} as const;
// biome-ignore format: a list of words
export const Converted = {
  utf8: 0, map: 1, list: 3, decimal: 5, date: 6, timeMillis: 7, timestampMillis: 9, uint8: 11, int8: 15,
} as const;

const MAX_INT32_PRECISION = 9;
const WIDE_DECIMAL = { width: 32, precision: 76 };

export function annotate(logical: number, converted?: number, details: Encoded = struct()): Fields {
  return { 6: converted === undefined ? undefined : i32(converted), 10: struct({ [logical]: details }) };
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

function intType(bits: number, signed: boolean): LeafType {
  const converted = (signed ? Converted.int8 : Converted.uint8) + Math.log2(bits / 8);
  return {
    ...integer(bits, bits < 32 ? layout.CONVERT_TO_INT32 : layout.CONVERT_COPY),
    order: signed ? layout.ORDER_SIGNED : layout.ORDER_UNSIGNED,
    annotation: annotate(Logical.integer, converted, struct({ 1: i8(bits), 2: bool(signed) })),
  };
}

function decimalFormat(precision: number): ValueFormat {
  if (precision <= MAX_INT32_PRECISION) return integer(32, layout.CONVERT_TO_INT32);
  return precision <= MAX_NARROW_DECIMAL_PRECISION ? integer(64) : bigEndian(16);
}

function decimalType(format: ValueFormat, precision: number, scale: number): LeafType {
  const details = struct({ 1: i32(scale), 2: i32(precision) });
  const annotation = {
    ...annotate(Logical.decimal, Converted.decimal, details),
    7: i32(scale),
    8: i32(precision),
  };
  return { ...format, annotation };
}

/** Parquet has no unit of seconds, and no converted type for nanoseconds. */
function timeType(kind: "time" | "timestamp", unit: TimeUnit, isUtc: boolean): LeafType {
  const finerThanMillis = Math.max(TIME_UNITS.indexOf(unit) - 1, 0);
  const converted = unit === "ns" ? undefined : Converted[`${kind}Millis`] + finerThanMillis;
  const details = struct({ 1: bool(isUtc), 2: struct({ [1 + finerThanMillis]: struct() }) });
  const bits = kind === "time" && finerThanMillis === 0 ? 32 : 64;
  return {
    ...integer(bits, unit === "s" ? layout.CONVERT_TO_MILLISECONDS : layout.CONVERT_COPY),
    annotation: annotate(Logical[kind], converted, details),
  };
}

/** Undefined for a type that no leaf holds exactly. */
export function leafTypeOf(type: DataType): LeafType | undefined {
  switch (type.kind) {
    case "null":
      return { ...integer(32), annotation: annotate(Logical.unknown) };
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
      const fits = scale >= 0 && scale <= precision && precision <= WIDE_DECIMAL.precision;
      return fits ? decimalType(bigEndian(WIDE_DECIMAL.width), precision, scale) : undefined;
    }
    case "date":
      return { ...integer(32), annotation: annotate(Logical.date, Converted.date) };
    case "time":
      return timeType("time", type.unit, false);
    case "timestamp":
      return timeType("timestamp", type.unit, Boolean(type.timezone));
    case "duration":
      return { ...integer(64), annotation: {} };
    case "string":
      return { ...bytes(0), annotation: annotate(Logical.string, Converted.utf8) };
    case "binary":
      return { ...bytes(0), annotation: {} };
    case "uuid":
      return { ...bytes(16), annotation: annotate(Logical.uuid) };
    default:
      return undefined;
  }
}
