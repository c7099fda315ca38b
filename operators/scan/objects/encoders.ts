// The kinds of JavaScript's values, and how each is stored as a value of a column's type: exactly, or not at all.

import { isDate, isMap, isUint8Array } from "node:util/types";
import { PreciseDate } from "../../../columns/precise-date.ts";
import {
  type DataType,
  fractionDigitsOf,
  isNested,
  type Member,
  storageOf,
  widthOf,
} from "../../../columns/types.ts";
import {
  daysFromText,
  durationFromText,
  MS_PER_DAY,
  scaledFromText,
  timeFromText,
  timestampFromText,
  uuidFromText,
} from "../../../columns/value-text.ts";
import { BOOL, BYTES, DATE, LIST, MAP, NUMBER, STRING, STRUCT } from "../../../formats/json/shape.ts";
import { ABSENT, COUNT_SIZE, PRESENT } from "../../../kernels/layout/batch.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";

export type InputRow = Readonly<Record<string, unknown>>;

export const UNREADABLE = 0;
const SHOWN_CHARACTERS = 40;

/** An instance of a class will do for a row, since database drivers make those. */
export function isRow(value: unknown): value is InputRow {
  if (typeof value !== "object" || value === null) return false;
  return value.constructor === Object || Object.prototype.toString.call(value) === "[object Object]";
}

/** Also one from another realm, such as a test runner's sandbox. */
function isPlain(value: object): boolean {
  const prototype: object | null = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** For a value that is not null. */
export function kindOf(value: unknown): number {
  if (typeof value === "number" || typeof value === "bigint") return NUMBER;
  if (typeof value === "string") return STRING;
  if (typeof value === "boolean") return BOOL;
  if (typeof value !== "object" || value === null) return UNREADABLE;
  if (Array.isArray(value)) return LIST;
  if (!(value instanceof Date) && isPlain(value)) return STRUCT;
  if (value instanceof Date || isDate(value)) return Number.isNaN(value.getTime()) ? UNREADABLE : DATE;
  if (isUint8Array(value)) return BYTES;
  return isMap(value) ? MAP : UNREADABLE;
}

/** For errors. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") {
    return JSON.stringify(value.slice(0, SHOWN_CHARACTERS)) + (value.length > SHOWN_CHARACTERS ? "…" : "");
  }
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}`;
  if (typeof value !== "object" || value === null) return String(value);
  if (isDate(value)) return kindOf(value) === DATE ? `the Date ${value.toJSON()}` : "an invalid Date";
  if (Array.isArray(value)) return "an array";
  return isPlain(value) ? "an object" : `an instance of ${value.constructor?.name || "a class"}`;
}

/** Up to this length, a loop is quicker than a call into Node. */
const SHORT_TEXT = 32;
const MOST_BYTES_PER_UNIT = 3;
const LAST_ASCII = 127;

/** Thrown when a value does not fit what is left of a buffer. */
export class BufferFull {
  /** The buffer must be at least this large. */
  readonly bytes: number;

  constructor(bytes: number) {
    this.bytes = bytes;
  }
}

/** A piece of the pool that values of any length are appended to. Positions count from its start. */
export class ValueBuffer {
  readonly address: number;
  readonly view: DataView;
  used = 0;
  limit: number;
  readonly #bytes: Buffer;

  constructor(machine: Machine, { address, size }: Extent) {
    this.address = address;
    this.view = new DataView(machine.view.buffer, address, size);
    this.#bytes = Buffer.from(machine.view.buffer, address, size);
    this.limit = size;
  }

  /** Gives the position of the next `length` bytes. */
  take(length: number): number {
    const at = this.used;
    if (at + length > this.limit) throw new BufferFull(at + length);
    this.used += length;
    return at;
  }

  addByte(value: number): void {
    this.#bytes[this.take(1)] = value;
  }

  addCount(count: number): void {
    this.view.setUint32(this.take(COUNT_SIZE), count, true);
  }

  addBytes(bytes: Uint8Array): void {
    this.#bytes.set(bytes, this.take(bytes.length));
  }

  /** False for text with a lone surrogate, which UTF-8 cannot hold. */
  addText(text: string): boolean {
    const room = this.limit - this.used;
    if (text.length <= SHORT_TEXT && text.length <= room && this.#addAscii(text)) return true;
    if (!text.isWellFormed()) return false;
    if (text.length * MOST_BYTES_PER_UNIT > room) {
      const length = Buffer.byteLength(text);
      if (length > room) throw new BufferFull(this.used + length);
    }
    this.used += this.#bytes.write(text, this.used);
    return true;
  }

  #addAscii(text: string): boolean {
    const bytes = this.#bytes;
    let at = this.used;
    for (let index = 0; index < text.length; index++) {
      const unit = text.charCodeAt(index);
      if (unit > LAST_ASCII) return false;
      bytes[at++] = unit;
    }
    this.used = at;
    return true;
  }
}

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

/** Appends a value that is not null, or throws a `Misfit`. */
type Encode = (out: ValueBuffer, value: unknown) => void;

/** Thrown for a value that its type cannot hold exactly. */
export class Misfit {
  readonly value: unknown;
  /** Unset for a key that has no column or field. */
  readonly type: DataType | undefined;
  /** The way from the row to the value, and the containers on it. */
  readonly path: (string | number)[] = [];
  readonly ancestors: unknown[] = [];

  constructor(value: unknown, type: DataType | undefined) {
    this.value = value;
    this.type = type;
  }

  within(container: unknown, step: string | number): this {
    this.path.unshift(step);
    this.ancestors.unshift(container);
    return this;
  }
}

type EncodeElement = (out: ValueBuffer, value: unknown, container: unknown, step: string | number) => void;

export function isNull(value: unknown): value is null | undefined {
  return value === null || value === undefined;
}

/** What a value of another kind is kept as in a string column. */
function textOf(value: unknown): string | undefined {
  const kind = kindOf(value);
  if (kind === DATE) return (value as Date).toJSON();
  return kind === NUMBER || kind === BOOL ? String(value) : undefined;
}

function elementEncoder(type: DataType, readsText: boolean): EncodeElement {
  const encode = innerEncoder(type, readsText);
  return (out, value, container, step) => {
    out.addByte(isNull(value) ? ABSENT : PRESENT);
    try {
      if (!isNull(value)) encode(out, value);
    } catch (thrown) {
      throw thrown instanceof Misfit ? thrown.within(container, step) : thrown;
    }
  };
}

/** Inside a nested value, where bytes have their length before them. */
function innerEncoder(type: DataType, readsText: boolean): Encode {
  const width = widthOf(storageOf({ type }));
  if (width > 0) {
    const write = fixedWriter(type, readsText);
    return (out, value) => {
      if (!write(out.view, out.take(width), value)) throw new Misfit(value, type);
    };
  }
  const encode = variableEncoder(type, readsText);
  if (isNested(type)) return encode;
  return (out, value) => {
    const count = out.take(COUNT_SIZE);
    encode(out, value);
    out.view.setUint32(count, out.used - count - COUNT_SIZE, true);
  };
}

function structEncoder(type: DataType, members: readonly Member[], readsText: boolean): Encode {
  const names = members.map(({ name }) => name);
  const known = new Set(names);
  const elements = members.map((member) => elementEncoder(member.type, readsText));
  return (out, value) => {
    if (kindOf(value) !== STRUCT) throw new Misfit(value, type);
    const object = value as InputRow;
    for (const name in object) {
      if (!known.has(name) && !isNull(object[name]))
        throw new Misfit(object[name], undefined).within(object, name);
    }
    for (let index = 0; index < names.length; index++) {
      const name = names[index];
      elements[index](out, Object.hasOwn(object, name) ? object[name] : null, object, name);
    }
  };
}

function isEntry(item: unknown): item is { key: unknown; value: unknown } {
  return (
    kindOf(item) === STRUCT &&
    Object.keys(item as InputRow).every((name) => name === "key" || name === "value")
  );
}

/** An object will do, and where the caller asked for a map, so will the entries that `rows()` gives. */
function entriesOf(value: unknown, isGiven: boolean): (readonly [unknown, unknown])[] | undefined {
  const kind = kindOf(value);
  if (kind === MAP) return [...(value as Map<unknown, unknown>)];
  if (kind === STRUCT) return Object.entries(value as InputRow);
  return isGiven && Array.isArray(value) && value.every(isEntry)
    ? value.map((entry) => [entry.key, entry.value])
    : undefined;
}

function mapEncoder(type: DataType & { kind: "map" }, readsText: boolean): Encode {
  const encodeKey = elementEncoder(type.key, readsText);
  const encodeValue = elementEncoder(type.value, readsText);
  return (out, value) => {
    const entries = entriesOf(value, readsText);
    if (entries === undefined || entries.some(([key]) => isNull(key))) throw new Misfit(value, type);
    out.addCount(entries.length);
    for (const [index, [key, item]] of entries.entries()) {
      const step = typeof key === "string" ? key : index;
      out.addByte(PRESENT);
      encodeKey(out, key, value, step);
      encodeValue(out, item, value, step);
    }
  };
}

/** For a type that is stored as bytes of any length. `readsText` is as for `fixedWriter`. */
export function variableEncoder(type: DataType, readsText: boolean): Encode {
  switch (type.kind) {
    case "string":
      return (out, value) => {
        const text = typeof value === "string" ? value : textOf(value);
        if (text === undefined || !out.addText(text)) throw new Misfit(value, type);
      };
    case "list": {
      const encodeItem = elementEncoder(type.item, readsText);
      return (out, value) => {
        if (!Array.isArray(value)) throw new Misfit(value, type);
        out.addCount(value.length);
        for (let index = 0; index < value.length; index++) encodeItem(out, value[index], value, index);
      };
    }
    case "struct":
      return structEncoder(type, type.members, readsText);
    case "map":
      return mapEncoder(type, readsText);
    case "uuid":
      return (out, value) => {
        const bytes = typeof value === "string" ? uuidFromText(value) : undefined;
        if (bytes === undefined) throw new Misfit(value, type);
        out.addBytes(bytes);
      };
    default:
      return (out, value) => {
        if (kindOf(value) !== BYTES) throw new Misfit(value, type);
        out.addBytes(value as Uint8Array);
      };
  }
}
