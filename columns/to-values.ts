// A column's values as JavaScript's. What has no exact counterpart is a string or an error, and is rounded only on
// request.

import { constants, isAscii } from "node:buffer";
import { formatBytes } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { ABSENT, COUNT_SIZE } from "../kernels/layout/batch.ts";
import { LONGEST_SCALE } from "../kernels/layout/text.ts";
import type { Machine } from "../runtime/machine.ts";
import { type ColumnBuffers, offsetAt } from "./batch.ts";
import { dateOfNanos, NANOS_PER_MS } from "./precise-date.ts";
import { typeName } from "./type-names.ts";
import {
  childrenOf,
  type DataType,
  type Field,
  fractionDigitsOf,
  type IntervalUnit,
  isNested,
  type NestedType,
  storageOf,
  type TimeUnit,
  widthOf,
} from "./types.ts";
import {
  dateText,
  decimalText,
  REMEMBERED_TEXTS,
  remembering,
  smallDecimalFormatter,
  timestampFormatter,
} from "./value-text.ts";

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

function overflow(name: string, problem: string): SpillwayError {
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
function fixedReader(name: string, type: DataType, options: RowOptions): Read | undefined {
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

type ReadBytes = (view: DataView, at: number, length: number) => unknown;

/** A place in an encoded value, which each read moves on. */
interface Cursor {
  readonly view: DataView;
  at: number;
}

type ReadNext = (cursor: Cursor) => unknown;

const INTERVAL_READERS: Record<IntervalUnit, ReadBytes> = {
  months: (view, at) => ({ months: view.getInt32(at, true), days: 0, nanoseconds: 0n }),
  dayTime: (view, at) => ({
    months: 0,
    days: view.getInt32(at, true),
    nanoseconds: BigInt(view.getInt32(at + 4, true)) * NANOS_PER_MS,
  }),
  monthDayNano: (view, at) => ({
    months: view.getInt32(at, true),
    days: view.getInt32(at + 4, true),
    nanoseconds: view.getBigInt64(at + 8, true),
  }),
};

function bufferAt(view: DataView, at: number, length: number): Buffer {
  return Buffer.from(view.buffer, at, length);
}

function wideDecimalText(unscaled: bigint, scale: number): string {
  if (Math.abs(scale) > LONGEST_SCALE) return `${unscaled}e${scale < 0 ? "+" : ""}${-scale}`;
  return scale < 0 ? String(unscaled * 10n ** BigInt(-scale)) : decimalText(unscaled, scale);
}

function wideDecimalReader(scale: number, options: RowOptions): ReadBytes {
  return (view, at, length) => {
    const digits = Buffer.from(bufferAt(view, at, length))
      .reverse()
      .toString("hex");
    const unscaled = BigInt.asIntN(8 * length, BigInt(`0x${digits}`));
    const text = wideDecimalText(unscaled, scale);
    return options.decimal === "number" ? Number(text) : text;
  };
}

function takeCount(cursor: Cursor): number {
  cursor.at += COUNT_SIZE;
  return cursor.view.getUint32(cursor.at - COUNT_SIZE, true);
}

function nextReader(name: string, type: DataType, options: RowOptions): ReadNext {
  if (isNested(type)) return nestedReader(name, type, options);
  const width = widthOf(storageOf({ type }));
  const read: ReadBytes = fixedReader(name, type, options) ?? variableReader(name, type, options);
  return (cursor) => {
    const length = width || takeCount(cursor);
    cursor.at += length;
    return read(cursor.view, cursor.at - length, length);
  };
}

/** A list is an array, a struct an object, a map an array of `{ key, value }`, and a union its member. */
function nestedReader(name: string, type: NestedType, options: RowOptions): ReadNext {
  const children = childrenOf(type);
  const elements = children.map((child): ReadNext => {
    const read = nextReader(name, child.type, options);
    return (cursor) => (cursor.view.getUint8(cursor.at++) === ABSENT ? null : read(cursor));
  });
  if (type.kind === "union") return (cursor) => elements[cursor.view.getUint8(cursor.at++)](cursor);
  if (type.kind === "struct") {
    // Copies of this own every key, so that setting `__proto__` is safe.
    const nulls = Object.fromEntries(children.map((child): [string, unknown] => [child.name, null]));
    return (cursor) => {
      const object = { ...nulls };
      for (let index = 0; index < children.length; index++)
        object[children[index].name] = elements[index](cursor);
      return object;
    };
  }
  return (cursor) => {
    const items: unknown[] = [];
    for (let left = takeCount(cursor); left > 0; left--) items.push(elements[0](cursor));
    return items;
  };
}

/** For a type that is stored as bytes of any length. `name` is the column's, for errors. */
function variableReader(name: string, type: DataType, options: RowOptions): ReadBytes {
  if (isNested(type)) {
    const read = nestedReader(name, type, options);
    return (view, at) => read({ view, at });
  }
  switch (type.kind) {
    case "string":
      return (view, at, length) => bufferAt(view, at, length).toString();
    case "uuid":
      return (view, at, length) =>
        bufferAt(view, at, length)
          .toString("hex")
          .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    case "interval":
      return INTERVAL_READERS[type.unit];
    case "wideDecimal":
      return wideDecimalReader(type.scale, options);
    default:
      return (view, at, length) => new Uint8Array(view.buffer, at, length).slice();
  }
}

/** Prepares to read the rows from `start` to `end`, and gives the function that reads one that is not null. */
type ValueReader = (
  machine: Machine,
  buffers: ColumnBuffers,
  start: number,
  end: number,
) => (row: number) => unknown;

/** V8 copies a slice up to this long. A longer one would keep the text of all the other rows alive. */
const LONGEST_COPIED_SLICE = 12;
/** Up to this length on average, cutting strings out of one text is quicker than decoding each. */
const SHORT_STRING_BYTES = 48;

function copyOfSlice(text: string, from: number, to: number): string {
  if (to - from <= LONGEST_COPIED_SLICE) return text.slice(from, to);
  const joined = text[from] + text.slice(from + 1, to);
  // Reading a joined string has V8 copy its parts into one, and let go of them.
  joined.charCodeAt(0);
  return joined;
}

function stringReader(name: string): ValueReader {
  return (machine, { offsets, values }, start, end) => {
    const first = offsetAt(machine, offsets, start);
    const bytes = Buffer.from(machine.view.buffer, values + first, offsetAt(machine, offsets, end) - first);
    const areShort = bytes.length <= (end - start) * SHORT_STRING_BYTES;
    const ascii = areShort && isAscii(bytes) ? bytes.toString("latin1") : undefined;
    const starts = new Uint32Array(machine.view.buffer, offsets, end + 1);
    return (row) => {
      const from = starts[row] - first;
      const to = starts[row + 1] - first;
      if (ascii !== undefined) return copyOfSlice(ascii, from, to);
      // Unlike a TextDecoder, this keeps a byte-order mark.
      if (to - from <= constants.MAX_STRING_LENGTH) return bytes.toString(undefined, from, to);
      throw overflow(name, `a string of ${formatBytes(to - from)}, too long for JavaScript. Use batches()`);
    };
  };
}

export function valueReader(field: Field, options: RowOptions): ValueReader {
  const { name, type } = field;
  if (type.kind === "string") return stringReader(name);
  const width = widthOf(storageOf(field));
  const readFixed = fixedReader(name, type, options);
  if (readFixed)
    return ({ view }, { values }) =>
      (row) =>
        readFixed(view, values + row * width);
  const read = variableReader(name, type, options);
  return (machine, { offsets, values }) =>
    (row) => {
      const from = offsetAt(machine, offsets, row);
      return read(machine.view, values + from, offsetAt(machine, offsets, row + 1) - from);
    };
}
