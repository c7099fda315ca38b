import { SpillwayError } from "../errors/spillway-error.ts";
import { decimalText, REMEMBERED_TEXTS, remembering, smallDecimalFormatter } from "./number-text.ts";
import { dateOfNanos } from "./precise-date.ts";
import { storageOf, widthOf } from "./storage.ts";
import { dateText, timestampFormatter } from "./time-text.ts";
import { typeName } from "./type-names.ts";
import { type DataType, fractionDigitsOf, type TimeUnit } from "./types.ts";

/** How values that JavaScript has no exact type for come out. */
export interface RowOptions {
  /** By default numbers, and an integer beyond 2^53 is an `OVERFLOW`. */
  readonly int64?: "number" | "bigint";
  /** @internal Where there is no option to point to, an integer beyond 2^53 is a bigint and not an error. */
  readonly largeIntegersAsBigints?: boolean;
  /** By default exact strings. */
  readonly decimal?: "string" | "number";
  /** By default `Date`s, of a subclass where there are digits below the millisecond. Strings are ISO 8601 in UTC. */
  readonly timestamp?: "date" | "string";
}

type Read<Value = unknown> = (view: DataView, at: number) => Value;

const MAX_EXACT_INTEGER = 2n ** 53n;
const MAX_EXACT_POWER_OF_TEN = 22;

const SMALL_NUMBERS: Record<string, Read> = {
  int8: (view, at) => view.getInt8(at),
  int16: (view, at) => view.getInt16(at, true),
  int32: (view, at) => view.getInt32(at, true),
  uint8: (view, at) => view.getUint8(at),
  uint16: (view, at) => view.getUint16(at, true),
  uint32: (view, at) => view.getUint32(at, true),
  float32: (view, at) => view.getFloat32(at, true),
  float64: (view, at) => view.getFloat64(at, true),
};

const exactInt64: Read<bigint> = (view, at) => view.getBigInt64(at, true);
const exactUint64: Read<bigint> = (view, at) => view.getBigUint64(at, true);
const exactInt128: Read<bigint> = (view, at) => (exactInt64(view, at + 8) << 64n) + exactUint64(view, at);

// These make no BigInt, and are exact when the result is a safe integer.
const roughInt64: Read<number> = (view, at) => {
  const low = view.getInt32(at, true);
  const high = view.getInt32(at + 4, true);
  // Without arithmetic, V8 keeps a small integer unboxed.
  return high === low >> 31 ? low : high * 2 ** 32 + (low >>> 0);
};
const roughUint64: Read<number> = (view, at) =>
  view.getUint32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
const roughInt128: Read<number> = (view, at) => {
  const low = roughInt64(view, at);
  return roughInt64(view, at + 8) === (low < 0 ? -1 : 0) ? low : Infinity;
};

export function overflow(name: string, problem: string): SpillwayError {
  return new SpillwayError("OVERFLOW", `Column ${JSON.stringify(name)} holds ${problem}.`);
}

function int64Reader(name: string, signed: boolean, options: RowOptions): Read {
  const [rough, exact] = signed ? [roughInt64, exactInt64] : [roughUint64, exactUint64];
  if (options.int64 === "bigint") return exact;
  return (view, at) => {
    const number = rough(view, at);
    if (Number.isSafeInteger(number)) return number;
    const value = exact(view, at);
    if (value === MAX_EXACT_INTEGER || value === -MAX_EXACT_INTEGER) return number;
    if (options.largeIntegersAsBigints) return value;
    throw overflow(
      name,
      `${value}, which is beyond 2^53 and so not safe as a number. Pass { int64: "bigint" }`,
    );
  };
}

function decimalReader(width: number, scale: number, options: RowOptions): Read {
  const [rough, exact] = width === 8 ? [roughInt64, exactInt64] : [roughInt128, exactInt128];
  const formatSmall = smallDecimalFormatter(scale);
  const formatCommon = remembering(formatSmall);
  const text: Read<string> = (view, at) => {
    const unscaled = rough(view, at);
    if (unscaled >= 0 && unscaled < REMEMBERED_TEXTS) return formatCommon(unscaled | 0);
    if ((unscaled | 0) === unscaled) return formatSmall(unscaled | 0);
    return decimalText(Number.isSafeInteger(unscaled) ? unscaled : exact(view, at), scale);
  };
  if (options.decimal !== "number") return text;
  const divisor = Number(`1e${scale}`);
  return (view, at) => {
    const unscaled = rough(view, at);
    const roundsOnce = Number.isSafeInteger(unscaled) && scale <= MAX_EXACT_POWER_OF_TEN;
    return roundsOnce ? unscaled / divisor : Number(text(view, at));
  };
}

function dateReader(): Read {
  const format = remembering(dateText);
  return (view, at) => format(view.getInt32(at, true));
}

function timestampReader(name: string, unit: TimeUnit, options: RowOptions): Read {
  const fractionDigits = fractionDigitsOf(unit);
  const format = timestampFormatter(fractionDigits);
  if (options.timestamp === "string") return (view, at) => format(exactInt64(view, at));
  const nanosPerTick = 10n ** BigInt(fractionDigitsOf("ns") - fractionDigits);
  return (view, at) => {
    const ticks = exactInt64(view, at);
    const date = dateOfNanos(ticks * nanosPerTick);
    if (!Number.isNaN(date.getTime())) return date;
    throw overflow(
      name,
      `${format(ticks)}, which is outside the range of a Date. Pass { timestamp: "string" }`,
    );
  };
}

/** As `"13:45:00.250"`, with all the digits of its unit. A time outside the day does not wrap around. */
function timeReader(unit: TimeUnit, width: number): Read {
  const fractionDigits = fractionDigitsOf(unit);
  const format = timestampFormatter(fractionDigits);
  const ticksPerHour = 3600n * 10n ** BigInt(fractionDigits);
  return (view, at) => {
    const ticks = width === 4 ? BigInt(view.getInt32(at, true)) : exactInt64(view, at);
    const size = ticks < 0 ? -ticks : ticks;
    const afterHours = format(size % ticksPerHour).slice("1970-01-01T00".length, -1);
    return `${ticks < 0 ? "-" : ""}${String(size / ticksPerHour).padStart(2, "0")}${afterHours}`;
  };
}

/** In ISO 8601, as `"PT1.500S"`, since neither a number nor a Date holds every duration. */
function durationReader(unit: TimeUnit): Read {
  return (view, at) => {
    const ticks = exactInt64(view, at);
    return `${ticks < 0 ? "-" : ""}PT${decimalText(ticks < 0 ? -ticks : ticks, fractionDigitsOf(unit))}S`;
  };
}

/** Unset for a type whose values have no fixed width. `name` is the column's, for errors. */
export function fixedReader(name: string, type: DataType, options: RowOptions): Read | undefined {
  const width = widthOf(storageOf({ type }));
  switch (type.kind) {
    case "null":
      return () => null;
    case "bool":
      return (view, at) => view.getUint8(at) !== 0;
    case "int":
      return type.bits === 64 ? int64Reader(name, type.signed, options) : SMALL_NUMBERS[typeName(type)];
    case "float":
      return SMALL_NUMBERS[typeName(type)];
    case "decimal":
      return decimalReader(width, type.scale, options);
    case "date":
      return dateReader();
    case "timestamp":
      return timestampReader(name, type.unit, options);
    case "time":
      return timeReader(type.unit, width);
    case "duration":
      return durationReader(type.unit);
    default:
      return undefined;
  }
}
