import {
  arrowWidthOf,
  INTERVAL_UNITS,
  JSON_EXTENSION,
  UUID_BYTES,
  UUID_EXTENSION,
} from "../../columns/arrow-layout.ts";
import { storageOf, widthOf } from "../../columns/storage.ts";
import {
  type DataType,
  MAX_DECIMAL_PRECISION,
  MAX_WIDE_DECIMAL_PRECISION,
  TIME_UNITS,
} from "../../columns/types.ts";
import { valueRangeOf } from "../../columns/value-range.ts";
import type { ArrayFormat } from "./array-format.ts";
import { type ArrowType, TYPE_NAMES } from "./arrow-schema.ts";

/** The engine's type for an Arrow type, and how the values lie. */
export interface Readable {
  readonly type: DataType;
  readonly format: ArrayFormat;
}

interface LeafOptions {
  readonly extension: string | undefined;
  readonly isBigEndian: boolean;
  /** The input has a date64 that is no date, so it reads them all as timestamps. */
  readonly datesHaveTimes: boolean;
}

const DAY_UNIT = 0;
/** By Arrow's number for the precision. */
const FLOAT_WIDTHS = [2, 4, 8];
const MAX_PRECISION_BY_BITS = new Map([
  [32, 9],
  [64, 18],
  [128, MAX_DECIMAL_PRECISION],
  [256, MAX_WIDE_DECIMAL_PRECISION],
]);
/** Far past any real scale, and small enough to write a value out in full. */
const MAX_SCALE = 1000;

function fixed(type: DataType, width = arrowWidthOf(type), wordWidth = width): Readable {
  return {
    type,
    format: { kind: "fixed", width, storage: storageOf({ type }), wordWidth, range: valueRangeOf(type) },
  };
}

function textType({ extension }: LeafOptions): DataType {
  return extension === JSON_EXTENSION ? { kind: "string", annotation: { name: "json" } } : { kind: "string" };
}

function withOffsets(type: DataType, width: number): Readable {
  return { type, format: { kind: "offsets", width, isText: type.kind === "string" } };
}

export function isIntegerWidth(bits: number | undefined): bits is 8 | 16 | 32 | 64 {
  return bits === 8 || bits === 16 || bits === 32 || bits === 64;
}

function mapDecimal({ precision = 0, scale = 0, bitWidth = 128 }: ArrowType): Readable | undefined {
  const isValid = precision >= 1 && precision <= (MAX_PRECISION_BY_BITS.get(bitWidth) ?? 0);
  if (!isValid || Math.abs(scale) > MAX_SCALE) return undefined;
  const fits = precision <= MAX_DECIMAL_PRECISION && scale >= 0 && scale <= precision;
  const type: DataType = { kind: fits ? "decimal" : "wideDecimal", precision, scale };
  const [width, storage] = [bitWidth / 8, storageOf({ type })];
  if (fits && bitWidth < 256) return fixed(type, width);
  return {
    type,
    format: {
      kind: "wide",
      width,
      fitWidth: widthOf(storage) || arrowWidthOf(type),
      storage,
      range: { digits: precision },
    },
  };
}

function mapTemporal(arrow: ArrowType, options: LeafOptions): Readable | undefined {
  const { typeId, unit: unitNumber = 0, timezone, bitWidth } = arrow;
  const unit = TIME_UNITS.at(unitNumber);
  if (unit === undefined || unitNumber < 0) return undefined;
  switch (TYPE_NAMES[typeId]) {
    case "Date":
      if (unitNumber === DAY_UNIT) return fixed({ kind: "date" });
      if (unit !== "ms") return undefined;
      return fixed(options.datesHaveTimes ? { kind: "timestamp", unit } : { kind: "date" }, 8);
    case "Timestamp":
      return fixed({ kind: "timestamp", unit, ...(timezone && { timezone }) });
    case "Duration":
      return fixed({ kind: "duration", unit });
    case "Time":
      return bitWidth === 8 * arrowWidthOf({ kind: "time", unit })
        ? fixed({ kind: "time", unit })
        : undefined;
    case "Interval": {
      const parts = INTERVAL_UNITS.at(unitNumber);
      if (parts === undefined || (options.isBigEndian && parts === "monthDayNano")) return undefined;
      return fixed({ kind: "interval", unit: parts }, undefined, 4);
    }
    default:
      return undefined;
  }
}

/** Undefined for a type that cannot be read. */
export function mapLeaf(arrow: ArrowType, options: LeafOptions): Readable | undefined {
  const { typeId, bitWidth: bits, byteWidth = -1 } = arrow;
  const name = TYPE_NAMES[typeId];
  switch (name) {
    case "Null":
      return { type: { kind: "null" }, format: { kind: "null" } };
    case "Bool":
      return { type: { kind: "bool" }, format: { kind: "bits" } };
    case "Int":
      return isIntegerWidth(bits) ? fixed({ kind: "int", bits, signed: Boolean(arrow.isSigned) }) : undefined;
    case "FloatingPoint": {
      const width = FLOAT_WIDTHS[arrow.precision ?? -1];
      return width ? fixed({ kind: "float", bits: width === 8 ? 64 : 32 }, width) : undefined;
    }
    case "Decimal":
      return mapDecimal(arrow);
    case "Utf8":
    case "LargeUtf8":
      return withOffsets(textType(options), name === "Utf8" ? 4 : 8);
    case "Binary":
    case "LargeBinary":
      return withOffsets({ kind: "binary" }, name === "Binary" ? 4 : 8);
    case "Utf8View":
    case "BinaryView": {
      const isText = name === "Utf8View";
      if (options.isBigEndian) return undefined;
      return { type: isText ? textType(options) : { kind: "binary" }, format: { kind: "views", isText } };
    }
    case "FixedSizeBinary": {
      const kind = options.extension === UUID_EXTENSION && byteWidth === UUID_BYTES ? "uuid" : "binary";
      return byteWidth >= 0 ? fixed({ kind }, byteWidth, 1) : undefined;
    }
    default:
      return mapTemporal(arrow, options);
  }
}
