// The common types, the range and scale of those that are stored as integers, and the forms of vectors.

import {
  type DataType,
  fractionDigitsOf,
  MAX_DECIMAL_PRECISION,
  type Storage,
  storageOf,
} from "../../columns/types.ts";
import { SECONDS_PER_DAY } from "../../columns/value-text.ts";
import { BYTES, F64, I64, I128, U8, U64 } from "../../kernels/layout/batch.ts";

export const BOOL: DataType = { kind: "bool" };
export const INT32: DataType = { kind: "int", bits: 32, signed: true };
export const INT64: DataType = { kind: "int", bits: 64, signed: true };
export const UINT64: DataType = { kind: "int", bits: 64, signed: false };
export const FLOAT64: DataType = { kind: "float", bits: 64 };
export const STRING: DataType = { kind: "string" };

export const BINARY: DataType = { kind: "binary" };
export const STRINGS: DataType = { kind: "list", item: STRING };

export function decimalOf(precision: number, scale: number): DataType {
  return {
    kind: "decimal",
    precision: Math.min(Math.max(precision, scale, 1), MAX_DECIMAL_PRECISION),
    scale,
  };
}

export function isExactNumber({ kind }: DataType): boolean {
  return kind === "int" || kind === "decimal";
}

/** An integer, or a decimal with no digits after the point. */
export function isWholeNumber(type: DataType): boolean {
  return isExactNumber(type) && scaleOf(type) === 0;
}

export function isNumber(type: DataType): boolean {
  return isExactNumber(type) || type.kind === "float";
}

export function isMoment({ kind }: DataType): boolean {
  return kind === "date" || kind === "timestamp";
}

export function scaleOf(type: DataType): number {
  return type.kind === "decimal" ? type.scale : 0;
}

const POWERS_OF_TEN = Array.from(
  { length: MAX_DECIMAL_PRECISION + 1 },
  (_, exponent) => 10n ** BigInt(exponent),
);

export function powerOfTen(exponent: number): bigint {
  return POWERS_OF_TEN[exponent] ?? 10n ** BigInt(exponent);
}

/** How many stored steps make one whole: for a number 1, for a time a second, and for a moment a day. */
export function stepsPerWhole(type: DataType): bigint {
  if (type.kind !== "timestamp" && type.kind !== "time" && type.kind !== "duration")
    return powerOfTen(scaleOf(type));
  const perSecond = powerOfTen(fractionDigitsOf(type.unit));
  return type.kind === "timestamp" ? perSecond * SECONDS_PER_DAY : perSecond;
}

export interface Bounds {
  readonly least: bigint;
  readonly greatest: bigint;
}

/** Of the stored values of a type that is stored as integers. */
export function boundsOf(type: DataType): Bounds {
  if (type.kind === "decimal")
    return { least: 1n - powerOfTen(type.precision), greatest: powerOfTen(type.precision) - 1n };
  const isShort = type.kind === "date" || (type.kind === "time" && (type.unit === "s" || type.unit === "ms"));
  const { bits, signed } = type.kind === "int" ? type : { bits: isShort ? 32 : 64, signed: true };
  const least = signed ? -(1n << BigInt(bits - 1)) : 0n;
  return { least, greatest: least + (1n << BigInt(bits)) - 1n };
}

export function digitsIn({ least, greatest }: Bounds): number {
  return String(-least > greatest ? -least : greatest).length;
}

export function wholeDigitsOf(type: DataType): number {
  return digitsIn(boundsOf(type)) - scaleOf(type);
}

export function isWithin(inner: Bounds, outer: Bounds): boolean {
  return inner.least >= outer.least && inner.greatest <= outer.greatest;
}

export const WIDE_BYTES = 16;

/** Numbers of 128 bits, as kernels read them. */
export function wideBytes(...numbers: bigint[]): Uint8Array {
  const bytes = Buffer.allocUnsafe(numbers.length * WIDE_BYTES);
  for (const [index, number] of numbers.entries()) {
    bytes.writeBigInt64LE(BigInt.asIntN(64, number), index * WIDE_BYTES);
    bytes.writeBigInt64LE(BigInt.asIntN(64, number >> 64n), index * WIDE_BYTES + WIDE_BYTES / 2);
  }
  return bytes;
}

/** The least and the greatest stored value, as the `checkBounds` kernel reads them. */
export function boundsData(type: DataType): Uint8Array {
  const { least, greatest } = boundsOf(type);
  return wideBytes(least, greatest);
}

/** How a vector holds its values: see kernels/layout/vectors.ts. */
export type Form = Storage;

export function formOf(type: DataType): Form {
  if (type.kind === "bool" || type.kind === "null") return U8;
  if (type.kind === "float") return F64;
  const storage = storageOf({ type });
  if (storage === BYTES) return BYTES;
  return storage === U64 || storage === I128 ? I128 : I64;
}
