// Reads Apache Thrift's compact protocol, in which footers and page headers are written.

import type { FieldNumbers } from "./metadata.ts";

// The compact protocol's types, as far as their sizes differ.
const STOP = 0;
const TRUE = 1;
const FALSE = 2;
const BYTE = 3;
const I16 = 4;
const DOUBLE = 7;
const BINARY = 8;
const LIST = 9;
const SET = 10;
const MAP = 11;
const STRUCT = 12;
const UUID = 13;
const LONG_LIST = 15;
const LONGEST_VARINT = 10;
/** Parquet itself nests a few levels, and a field that is not known may go on from there. */
const MAX_DEPTH = 256;

/** What comes in place of a field's number after a struct's last field. */
export const END = Infinity;

/**
 * What to do with a struct's fields, by their numbers: put a count at this place, or call this, which must read or skip the
 * value. The other fields are skipped.
 */
export type FieldUses = readonly (number | ((cursor: ThriftCursor, to: number[]) => void) | undefined)[];

/** An array is looked up faster than an object with numbers for keys. */
export function fieldUses(uses: Readonly<Record<number, FieldUses[number]>>): FieldUses {
  return Object.assign([], uses);
}

const NO_USES: FieldUses = [];
const NOWHERE: number[] = [];

function cutShort(): Error {
  return new RangeError("It is cut short.");
}

function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new RangeError("It is nested too deeply.");
}

/**
 * Walks Thrift's compact protocol and makes objects only of what it is asked for. It stands before a value, which
 * must be read or skipped. A value of another type than the one asked for is skipped, and counts as missing.
 * Malformed bytes throw.
 */
export class ThriftCursor {
  offset = 0;
  readonly #bytes: Uint8Array;
  #type = STRUCT;
  /** The value of the latest field, if that is a boolean. */
  #isTrue = false;

  /** Before the struct that `bytes` begin with. */
  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get isAtStruct(): boolean {
    return this.#type === STRUCT;
  }

  /** Enters a struct, and gives the number of its first field. */
  firstField(): number {
    if (this.isAtStruct) return this.nextField(0);
    this.skip();
    return END;
  }

  nextField(previous: number): number {
    const header = this.#bytes[this.offset++];
    if (header === undefined) throw cutShort();
    const type = header & 15;
    // A field that is a boolean has its value in its header.
    this.#isTrue = type === TRUE;
    this.#type = type <= FALSE ? STOP : type;
    if (type === STOP) return END;
    return header < 16 ? this.#integer() : previous + (header >> 4);
  }

  /**
   * Reads a struct. A footer has tens of thousands of fields, and is read before V8 has optimized anything, so the usual
   * ones take no call.
   */
  readFields(uses: FieldUses, to: number[], depth = 0): void {
    if (this.#type === STRUCT) {
      const bytes = this.#bytes;
      for (let field = 0; ; ) {
        const header = bytes[this.offset];
        const type = header & 15;
        if (header > 15 && type >= I16 && (type < DOUBLE || type === BINARY)) {
          field += header >> 4;
          const use = uses[field];
          let at = this.offset + 1;
          let value = 0;
          let shift = 0;
          for (; bytes[at] > 127 && shift < 21; shift += 7) value |= (bytes[at++] & 127) << shift;
          if (bytes[at] < 128 && typeof use !== "function") {
            value |= bytes[at++] << shift;
            if (use !== undefined) to[use] = type === BINARY || value & 1 ? Number.NaN : value >> 1;
            this.offset = type === BINARY ? at + value : at;
            continue;
          }
          field -= header >> 4;
        }
        field = this.nextField(field);
        if (field === END) return;
        const use = uses[field];
        if (use === undefined) this.skip(depth + 1);
        else if (typeof use === "number") to[use] = this.count();
        else use(this, to);
      }
    }
    this.skip();
  }

  /** Enters a list, and stands before each element in turn. Gives its index. */
  *elements(): Generator<number> {
    if (this.#type !== LIST) return this.skip();
    const length = this.#enterList();
    for (let index = 0, type = this.#type; index < length; index++) {
      this.#type = type;
      yield index;
    }
  }

  /** The same for a short list, without the cost of a generator. */
  forEachElement(use: (cursor: ThriftCursor, to: number[]) => void, to: number[]): void {
    if (this.#type !== LIST) this.skip();
    else {
      for (let left = this.#enterList(), type = this.#type; left > 0; left--) {
        this.#type = type;
        use(this, to);
      }
    }
  }

  /** A size, a position or an enum's member. Anything else gives NaN, which fails every comparison. */
  count(): number {
    const value = this.#number();
    return value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : Number.NaN;
  }

  /** A struct, a list, bytes, a boolean field or an integer. Parquet has no use for the rest, which give NaN. */
  value(depth = 0): unknown {
    checkDepth(depth);
    if (this.#type === STOP) return this.#isTrue;
    if (this.#type === LIST) return Array.from(this.elements(), () => this.value(depth + 1));
    if (this.#type === BINARY) return this.#bytes.subarray(this.#skipBinary(), this.offset);
    if (!this.isAtStruct) return this.#number();
    const struct: Record<string, unknown> = {};
    for (let field = this.nextField(0); field !== END; field = this.nextField(field))
      struct[`field_${field}`] = this.value(depth + 1);
    return struct;
  }

  skip(depth = 0): void {
    const type = this.#type;
    checkDepth(depth);
    if (type === STRUCT) this.readFields(NO_USES, NOWHERE, depth);
    else if (type === LIST || type === SET) {
      for (let left = this.#enterList(), element = this.#type; left > 0; left--)
        this.#skipElement(element, depth);
    } else if (type === MAP) {
      for (let left = this.#varint(), types = left && this.#byte(); left > 0; left--) {
        this.#skipElement(types >> 4, depth);
        this.#skipElement(types & 15, depth);
      }
    } else if (type === BINARY) this.#skipBinary();
    else if (type === DOUBLE) this.offset += 8;
    else if (type === UUID) this.offset += 16;
    else if (type > UUID) throw new RangeError("A value has an unknown type.");
    else if (type > BYTE) this.#varint();
    else if (type !== STOP) this.offset++;
  }

  /** Each takes a byte at least, so a container that claims a vast length soon ends. */
  #skipElement(type: number, depth: number): void {
    if (type === STOP || this.offset >= this.#bytes.length) throw new RangeError("An element is missing.");
    this.#type = type;
    this.skip(depth + 1);
  }

  #number(): number {
    if (this.#type === BYTE) return (this.#byte() << 24) >> 24;
    if (this.#type > BYTE && this.#type < DOUBLE) return this.#integer();
    this.skip();
    return Number.NaN;
  }

  #enterList(): number {
    const header = this.#byte();
    const length = header >> 4 === LONG_LIST ? this.#varint() : header >> 4;
    this.#type = header & 15;
    const most = this.#type === STOP ? 0 : this.#bytes.length - this.offset;
    if (length > most) throw new RangeError("A list is too long.");
    return length;
  }

  /** Gives where the bytes start. */
  #skipBinary(): number {
    const length = this.#varint();
    this.offset += length;
    return this.offset - length;
  }

  #byte(): number {
    if (this.offset >= this.#bytes.length) throw cutShort();
    return this.#bytes[this.offset++];
  }

  #varint(): number {
    const bytes = this.#bytes;
    for (let value = 0, weight = 1, at = this.offset, end = at + LONGEST_VARINT; at < end; weight *= 128) {
      const byte = bytes[at++];
      if (byte === undefined) throw cutShort();
      value += (byte & 127) * weight;
      if (byte < 128) {
        this.offset = at;
        return value;
      }
    }
    throw new RangeError("A number is too long.");
  }

  /** NaN where a number could not hold it exactly. */
  #integer(): number {
    const zigzag = this.#varint();
    if (zigzag > Number.MAX_SAFE_INTEGER) return Number.NaN;
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }
}

/** Fields go by their numbers in parquet.thrift. In a damaged file any of them may have any type. */
export type Struct = { readonly [field: `field_${number}`]: unknown };

/** The same, by the names in metadata.ts. */
export type Named<Numbers> = { readonly [Name in keyof Numbers]?: unknown };

/** The struct that `bytes` begin with, and its length; undefined if it is malformed or cut short. */
export function parseStruct(bytes: Uint8Array): { struct: Struct; length: number } | undefined {
  const cursor = new ThriftCursor(bytes);
  try {
    return { struct: asStruct(cursor.value()), length: cursor.offset };
  } catch {
    return undefined;
  }
}

/** A size, a position or an enum's member. Anything else gives NaN, which fails every comparison. */
export function asCount(field: unknown): number {
  return typeof field === "number" && field >= 0 ? field : Number.NaN;
}

export function asStruct(field: unknown): Struct {
  return typeof field === "object" && field !== null ? (field as Struct) : {};
}

/** What is not a struct has none of the fields. */
export function named<Numbers extends FieldNumbers>(numbers: Numbers, field: unknown): Named<Numbers> {
  const struct = asStruct(field);
  const fields: { [Name in keyof Numbers]?: unknown } = {};
  for (const name in numbers) fields[name] = struct[`field_${numbers[name]}`];
  return fields;
}

export function asList(field: unknown): readonly unknown[] {
  return Array.isArray(field) ? field : [];
}

export function asText(field: unknown): string | undefined {
  return field instanceof Uint8Array ? Buffer.from(field).toString() : undefined;
}
