import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";

// The compact protocol's types, as far as their sizes differ.
const STOP = 0;
const FALSE = 2;
const BYTE = 3;
const DOUBLE = 7;
const BINARY = 8;
const LIST = 9;
const STRUCT = 12;
const LONG_LIST = 15;
const LONGEST_VARINT = 10;

/** What comes in place of a field's number after a struct's last field. */
export const END = Infinity;

/**
 * Walks Thrift's compact protocol and makes objects only of what it is asked for. It stands before a value, which
 * must be read or skipped. A value of another type than the one asked for is skipped, and counts as missing.
 * Malformed bytes throw.
 */
export class ThriftCursor {
  offset = 0;
  readonly #bytes: Uint8Array;
  #type = STRUCT;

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
    const header = this.#byte();
    this.#type = header & 15;
    if (this.#type === STOP) return END;
    // A field that is a boolean has its value in its header.
    if (this.#type <= FALSE) this.#type = STOP;
    return header >> 4 === 0 ? this.#integer() : previous + (header >> 4);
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

  /** A size, a position or an enum's member. Anything else gives NaN, which fails every comparison. */
  count(): number {
    if (this.#type < BYTE || this.#type >= DOUBLE) {
      this.skip();
      return Number.NaN;
    }
    const value = this.#type === BYTE ? (this.#byte() << 24) >> 24 : this.#integer();
    return value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : Number.NaN;
  }

  /** A struct, a list, bytes or a count. */
  value(): unknown {
    if (this.#type === LIST) return Array.from(this.elements(), () => this.value());
    if (this.#type === BINARY) return this.#bytes.subarray(this.#skipBinary(), this.offset);
    if (!this.isAtStruct) return this.count();
    const { offset } = this;
    // hyparquet allocates whatever length a list claims, so a dry run first shows that the elements are there.
    this.skip();
    const { buffer, byteOffset, length } = this.#bytes;
    return deserializeTCompactProtocol({ view: new DataView(buffer, byteOffset, length), offset });
  }

  skip(): void {
    const type = this.#type;
    if (type === STRUCT) {
      for (let field = this.nextField(0); field !== END; field = this.nextField(field)) this.skip();
    } else if (type === LIST) {
      for (let left = this.#enterList(), element = this.#type; left > 0; left--) {
        this.#type = element;
        this.skip();
      }
    } else if (type === BINARY) this.#skipBinary();
    else if (type === DOUBLE) this.offset += 8;
    else if (type > DOUBLE) throw new RangeError("A value has an unknown type.");
    else if (type > BYTE) this.#varint();
    else if (type !== STOP) this.offset++;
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
    if (this.offset >= this.#bytes.length) throw new RangeError("It is cut short.");
    return this.#bytes[this.offset++];
  }

  #varint(): number {
    for (let value = 0, weight = 1, length = 0; length < LONGEST_VARINT; length++, weight *= 128) {
      const byte = this.#byte();
      value += (byte & 127) * weight;
      if (byte < 128) return value;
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
