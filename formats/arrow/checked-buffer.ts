import { isUtf8 } from "node:buffer";
import { ByteBuffer, Encoding } from "flatbuffers";
import { damagedMetadata } from "./malformed.ts";

/** Honest metadata is read a few times over at most. Tables that point at each other could be read without end. */
const READS_PER_BYTE = 64;

/** Lets the generated classes read metadata that may be damaged. All their reads come down to these. */
export class CheckedBuffer extends ByteBuffer {
  #allowance = this.capacity() * READS_PER_BYTE;

  override readUint8(at: number): number {
    return super.readUint8(this.#checked(at, 1));
  }

  override readUint16(at: number): number {
    return super.readUint16(this.#checked(at, 2));
  }

  override readInt32(at: number): number {
    return super.readInt32(this.#checked(at, 4));
  }

  override __vector_len(pointer: number): number {
    const length = super.__vector_len(pointer);
    this.#checked(this.__vector(pointer), length);
    return length;
  }

  override __string(pointer: number, encoding?: Encoding): string | Uint8Array {
    const { buffer, byteOffset } = this.bytes();
    const length = this.__vector_len(pointer);
    const text = Buffer.from(buffer, byteOffset + this.__vector(pointer), length);
    this.#allowance -= length;
    if (encoding === Encoding.UTF8_BYTES) return text;
    if (!isUtf8(text)) throw damagedMetadata();
    return text.toString();
  }

  #checked(at: number, bytes: number): number {
    if (at < 0 || bytes < 0 || at + bytes > this.capacity() || --this.#allowance < 0) throw damagedMetadata();
    return at;
  }
}
