import {
  daysFromText,
  durationFromText,
  MS_PER_DAY,
  scaledFromText,
  timeFromText,
  timestampFromText,
} from "../../../columns/from-text.ts";
import { PreciseDate } from "../../../columns/precise-date.ts";
import { storageOf, widthOf } from "../../../columns/storage.ts";
import { type DataType, fractionDigitsOf } from "../../../columns/types.ts";
import { DATE } from "../../../formats/json/shape.ts";
import { kindOf } from "./kinds.ts";

/** False if the type cannot hold the value exactly. */
type WriteFixed = (view: DataView, at: number, value: unknown) => boolean;

/** The integer that a value is stored as. */
type ToInteger = (value: unknown) => number | bigint | undefined;

const WORD = 2 ** 32;
const MS_DIGITS = 3;

function storeInteger(view: DataView, at: number, width: number, value: number | bigint): void {
  if (width === 4) view.setInt32(at, Number(value), true);
  else if (width === 2) view.setInt16(at, Number(value), true);
  else if (width === 1) view.setInt8(at, Number(value));
  else if (width === 8 && typeof value === "number") {
    const high = Math.floor(value / WORD);
    view.setUint32(at, value - high * WORD, true);
    view.setInt32(at + 4, high, true);
  } else {
    view.setBigInt64(at, BigInt(value), true);
    if (width === 16) view.setBigInt64(at + 8, BigInt(value) >> 64n, true);
  }
}

/** The integers from the first up to, but without, the second. */
function rangeOf(type: DataType, width: number): [bigint, bigint] {
  if (type.kind === "decimal") return [1n - 10n ** BigInt(type.precision), 10n ** BigInt(type.precision)];
  const half = 1n << BigInt(8 * width - 1);
  return type.kind === "int" && !type.signed ? [0n, 2n * half] : [-half, half];
}

function integerWriter(type: DataType, toInteger: ToInteger): WriteFixed {
  const width = widthOf(storageOf({ type }));
  const [least, end] = rangeOf(type, width);
  const [leastNumber, endNumber] = [Number(least), Number(end)];
  return (view, at, value) => {
    const integer = toInteger(value);
    if (integer === undefined) return false;
    const fits =
      typeof integer === "number"
        ? Number.isInteger(integer) && integer >= leastNumber && integer < endNumber
        : integer >= least && integer < end;
    if (fits) storeInteger(view, at, width, integer);
    return fits;
  };
}

function floatWriter(bits: number, readsText: boolean): WriteFixed {
  const fromOther = (value: unknown): number | undefined => {
    if (typeof value !== "bigint" && !(readsText && typeof value === "string")) return undefined;
    const number = Number(value);
    if (!Number.isFinite(number)) return undefined;
    if (typeof value === "bigint") return BigInt(number) === value ? number : undefined;
    // Text is kept if the number prints as the same amount.
    const scale = value.length + String(number).length + Math.abs(Math.log10(Math.abs(number) || 1) | 0);
    const amount = scaledFromText(value, scale);
    return amount !== undefined && amount === scaledFromText(String(number), scale) ? number : undefined;
  };
  return (view, at, value) => {
    const number = typeof value === "number" ? value : fromOther(value);
    if (number === undefined) return false;
    if (bits === 64) view.setFloat64(at, number, true);
    else view.setFloat32(at, number, true);
    return bits === 64 || Object.is(Math.fround(number), number);
  };
}

/** A number counts as the digits that it prints as, so 0.1 is a decimal and 0.1 + 0.2 a much longer one. */
function decimalOf(value: unknown, scale: number): bigint | undefined {
  const isNumeric = typeof value === "string" || typeof value === "number" || typeof value === "bigint";
  return isNumeric ? scaledFromText(String(value), scale) : undefined;
}

/** Unset also for a Date that has more digits than those. */
function millisecondsOf(value: unknown): number | undefined {
  const isWhole = kindOf(value) === DATE && PreciseDate.nanosOf(value as Date) === 0;
  return isWhole ? (value as Date).getTime() : undefined;
}

function timestampConverter(digits: number, readsText: boolean): ToInteger {
  const ticksPerMs = 10 ** (digits - MS_DIGITS);
  return (value) => {
    if (readsText && typeof value === "string") return timestampFromText(value, digits);
    const milliseconds = millisecondsOf(value);
    if (milliseconds === undefined)
      return value instanceof PreciseDate && kindOf(value) === DATE
        ? timestampFromText(value.toJSON(), digits)
        : undefined;
    if (digits < MS_DIGITS) return milliseconds / 1000;
    const ticks = milliseconds * ticksPerMs;
    return Number.isSafeInteger(ticks) ? ticks : BigInt(milliseconds) * BigInt(ticksPerMs);
  };
}

function converterOf(type: DataType, readsText: boolean): ToInteger {
  const digits = "unit" in type && type.kind !== "interval" ? fractionDigitsOf(type.unit) : 0;
  const isText = (value: unknown): value is string => readsText && typeof value === "string";
  switch (type.kind) {
    case "bool":
      return (value) => (typeof value === "boolean" ? Number(value) : undefined);
    case "int":
      return (value) => {
        if (typeof value === "number" || typeof value === "bigint") return value;
        return isText(value) ? scaledFromText(value, 0) : undefined;
      };
    case "decimal":
      return (value) => decimalOf(value, type.scale);
    case "date":
      return (value) =>
        isText(value) ? daysFromText(value) : (millisecondsOf(value) ?? Number.NaN) / MS_PER_DAY;
    case "timestamp":
      return timestampConverter(digits, readsText);
    case "time":
      return (value) => (isText(value) ? timeFromText(value, digits) : undefined);
    case "duration":
      return (value) => (isText(value) ? durationFromText(value, digits) : undefined);
    default:
      return () => undefined;
  }
}

/** @param readsText whether the caller gave the type, since strings otherwise stay strings */
export function fixedWriter(type: DataType, readsText: boolean): WriteFixed {
  return type.kind === "float"
    ? floatWriter(type.bits, readsText)
    : integerWriter(type, converterOf(type, readsText));
}
