import { getInt64 } from "./int64.ts";
import { damagedMetadata } from "./malformed.ts";

/** A table in a flatbuffer, read with every position checked. Fields go by their number in the schema. */
export class FlatTable {
  readonly #view: DataView;
  readonly #start: number;
  readonly #end: number;
  readonly #table: number;
  readonly #vtable: number;
  readonly #vtableBytes: number;

  /** The flatbuffer lies from `start` to `end`, and the offset of the table at `pointer`: by default, the root's. */
  constructor(view: DataView, start: number, end: number, pointer = start) {
    this.#view = view;
    this.#start = start;
    this.#end = end;
    this.#table = this.#follow(pointer);
    this.#vtable = this.#table - view.getInt32(this.#table, true);
    this.#vtableBytes = view.getUint16(this.#checked(this.#vtable, 2), true);
    this.#checked(this.#vtable, this.#vtableBytes);
  }

  has(field: number): boolean {
    return this.#find(field, 0) !== 0;
  }

  uint8(field: number): number {
    const at = this.#find(field, 1);
    return at && this.#view.getUint8(at);
  }

  int16(field: number): number {
    const at = this.#find(field, 2);
    return at && this.#view.getInt16(at, true);
  }

  int64(field: number): number {
    const at = this.#find(field, 8);
    return at && getInt64(this.#view, at);
  }

  table(field: number): FlatTable {
    const at = this.#find(field, 4);
    if (at === 0) throw damagedMetadata();
    return new FlatTable(this.#view, this.#start, this.#end, at);
  }

  /** A vector of structs or numbers. An absent one is empty. */
  vector<Item>(field: number, itemBytes: number, read: (view: DataView, at: number) => Item): Item[] {
    const pointer = this.#find(field, 4);
    if (pointer === 0) return [];
    const vector = this.#follow(pointer);
    const length = this.#view.getUint32(vector, true);
    const first = this.#checked(vector + 4, length * itemBytes);
    const items = new Array<Item>(length);
    for (let index = 0; index < length; index++) items[index] = read(this.#view, first + index * itemBytes);
    return items;
  }

  tables(field: number): FlatTable[] {
    return this.vector(field, 4, (view, at) => new FlatTable(view, this.#start, this.#end, at));
  }

  /** Whether a string field holds this ASCII text. */
  hasText(field: number, text: string): boolean {
    const pointer = this.#find(field, 4);
    if (pointer === 0 || this.#view.getUint32(this.#follow(pointer), true) !== text.length) return false;
    return String.fromCharCode(...this.vector(field, 1, (view, at) => view.getUint8(at))) === text;
  }

  /** 0 for a field that is absent. */
  #find(field: number, bytes: number): number {
    const slot = 4 + 2 * field;
    const offset = slot + 2 <= this.#vtableBytes ? this.#view.getUint16(this.#vtable + slot, true) : 0;
    return offset && this.#checked(this.#table + offset, bytes);
  }

  #follow(pointer: number): number {
    return this.#checked(pointer + this.#view.getUint32(this.#checked(pointer, 4), true), 4);
  }

  #checked(at: number, bytes: number): number {
    if (at < this.#start || at + bytes > this.#end) throw damagedMetadata();
    return at;
  }
}
