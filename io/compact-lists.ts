// Lists for what a query keeps of each of its files. Files are listed before the query has a share of the pool, so these
// lie outside it, under a fixed cap. They also keep off the heap, which V8 lets grow to four times what is live: a file
// is a few numbers in typed arrays, and its objects are made when they are asked for.

import { SpillwayError } from "../errors/spillway-error.ts";
import { freeBuffer } from "../memory/shared-memory.ts";
import { MiB } from "../memory/sizes.ts";
import type { Attempts, TaskScope } from "../runtime/task-scope.ts";
import type { Pace } from "../runtime/waiting.ts";

const MOST_MIB = 256;

/** The array, or a longer copy. The old one is then freed, so no view of it may be kept. */
export function withRoom<Numbers extends Uint8Array | Uint32Array | Float64Array | BigInt64Array>(
  array: Numbers,
  length: number,
): Numbers {
  if (length <= array.length) return array;
  const most = (MOST_MIB * MiB) / array.BYTES_PER_ELEMENT;
  if (length > most) {
    const problem = `Cannot read so many files: their list takes more than ${MOST_MIB} MiB`;
    throw new SpillwayError("INVALID_INPUT", `${problem}. Read them in parts, by a narrower path or glob.`);
  }
  const longer = new (array.constructor as new (length: number) => Numbers)(
    Math.min(length + (length >> 1) + 4, most),
  );
  const old = new Uint8Array(array.buffer);
  new Uint8Array(longer.buffer).set(old);
  freeBuffer(old);
  return longer;
}

/** A list that makes an item anew each time that it is asked for. */
export class LazyList<Item> implements Iterable<Item> {
  readonly length: number;
  readonly at: (index: number) => Item;

  constructor(length: number, at: (index: number) => Item) {
    this.length = length;
    this.at = at;
  }

  static of<Item>(items: ArrayLike<Item>): LazyList<Item> {
    return new LazyList(items.length, (index) => items[index]);
  }

  *[Symbol.iterator](): Iterator<Item> {
    for (let index = 0; index < this.length; index++) yield this.at(index);
  }

  *entries(): Iterable<[number, Item]> {
    for (let index = 0; index < this.length; index++) yield [index, this.at(index)];
  }

  slice(start: number, end: number): Item[] {
    return Array.from({ length: Math.min(end, this.length) - start }, (_, offset) => this.at(start + offset));
  }

  map<Other>(make: (item: Item, index: number) => Other): LazyList<Other> {
    return new LazyList(this.length, (index) => make(this.at(index), index));
  }

  filter(test: (item: Item, index: number) => unknown): LazyList<Item> {
    const kept = new NumberList();
    for (const [index, item] of this.entries()) if (test(item, index)) kept.push(index);
    if (kept.length < this.length) return kept.map(this.at);
    kept.free();
    return this;
  }

  find(test: (item: Item) => unknown): Item | undefined {
    for (const item of this) if (test(item)) return item;
    return undefined;
  }

  some(test: (item: Item, index: number) => unknown): boolean {
    for (const [index, item] of this.entries()) if (test(item, index)) return true;
    return false;
  }

  every(test: (item: Item) => unknown): boolean {
    return !this.some((item) => !test(item));
  }
}

/** Of a sort, between two looks at the clock. */
const STEPS_PER_LOOK = 4096;

/** Numbers of 32 bits. One that has not been set is 0. */
export class NumberList {
  length = 0;
  #numbers = new Uint32Array(0);

  at(index: number): number {
    return this.#numbers[index] ?? 0;
  }

  set(index: number, number: number): void {
    this.#numbers = withRoom(this.#numbers, index + 1);
    this.#numbers[index] = number;
    this.length = Math.max(this.length, index + 1);
  }

  push(number: number): void {
    this.set(this.length, number);
  }

  map<Item>(make: (number: number, index: number) => Item): LazyList<Item> {
    return new LazyList(this.length, (index) => make(this.#numbers[index], index));
  }

  copy(): NumberList {
    const copy = new NumberList();
    [copy.length, copy.#numbers] = [this.length, this.#numbers.slice(0, this.length)];
    return copy;
  }

  /** A stable merge sort, which gives the event loop its turns. */
  async sort(compare: (a: number, b: number) => number, pace: Pace): Promise<void> {
    const { length } = this;
    let [from, to] = [this.#numbers, new Uint32Array(length)];
    for (let run = 1; run < length; run *= 2, [from, to] = [to, from]) {
      for (let next = 0; next < length; ) {
        const middle = Math.min(next + run, length);
        const end = Math.min(middle + run, length);
        for (let a = next, b = middle; next < end; next++) {
          to[next] = b === end || (a < middle && compare(from[a], from[b]) <= 0) ? from[a++] : from[b++];
          if (next % STEPS_PER_LOOK === 0) await pace.giveTurnIfOwed();
        }
      }
    }
    this.#numbers = from;
    freeBuffer(new Uint8Array(to.buffer));
  }

  free(): void {
    freeBuffer(new Uint8Array(this.#numbers.buffer));
  }
}

/** The strings of a block share their starts with its first. */
const BLOCK = 32;
const MOST_SHARED = 255;

/** Has the one string that a table is at work on. */
let scratch = Buffer.alloc(0);

function encode(text: string): number {
  if (scratch.length < 3 * text.length) scratch = Buffer.allocUnsafeSlow(4 * text.length);
  return scratch.write(text);
}

/** FNV-1a. */
function hashOfScratch(length: number): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < length; at++) hash = Math.imul(hash ^ scratch[at], 0x01000193);
  return hash ^ (hash >>> 15);
}

/** A set of strings, numbered in the order that they were added. */
export class StringTable {
  size = 0;
  /** Each string as a byte that counts what it shares, and then the rest as UTF-8. */
  #bytes = new Uint8Array(0);
  /** Of each in `#bytes`, and then where the next will. */
  #starts = new Uint32Array(1);
  /** A hash table with linear probing. A slot has a string's number plus one. */
  #slots = new Uint32Array(8);

  /** -1 if it is not there. */
  numberOf(text: string): number {
    return this.#slots[this.#slotOf(encode(text))] - 1;
  }

  /** Gives its number, whether or not it is new. */
  add(text: string): number {
    const length = encode(text);
    const slot = this.#slotOf(length);
    if (this.#slots[slot] > 0) return this.#slots[slot] - 1;
    const [number, start] = [this.size, this.#starts[this.size]];
    const first = number - (number % BLOCK);
    const head = this.#starts[first] + 1;
    const most = first === number ? 0 : Math.min(length, this.#starts[first + 1] - head, MOST_SHARED);
    let shared = 0;
    while (shared < most && scratch[shared] === this.#bytes[head + shared]) shared++;
    this.#bytes = withRoom(this.#bytes, start + 1 + length - shared);
    this.#starts = withRoom(this.#starts, number + 2);
    this.#bytes[start] = shared;
    this.#starts[number + 1] = start + 1 + scratch.copy(this.#bytes, start + 1, shared, length);
    this.#slots[slot] = ++this.size;
    if (4 * this.size > 3 * this.#slots.length) this.#rehash();
    return number;
  }

  readonly at = (number: number): string => scratch.toString("utf8", 0, this.#load(number));

  /** In the order of their bytes. */
  readonly compare = (a: number, b: number): number => this.#compareToScratch(a, this.#load(b));

  get strings(): LazyList<string> {
    return new LazyList(this.size, this.at);
  }

  free(): void {
    for (const { buffer } of [this.#bytes, this.#starts, this.#slots]) freeBuffer(new Uint8Array(buffer));
  }

  /** Into the scratch, which has held it before and so has room. Gives its length. */
  #load(number: number): number {
    const bytes = this.#bytes;
    const shared = bytes[this.#starts[number]];
    const head = this.#starts[number - (number % BLOCK)] + 1;
    const tail = this.#starts[number] + 1 - shared;
    const length = this.#starts[number + 1] - tail;
    for (let at = 0; at < length; at++) scratch[at] = bytes[(at < shared ? head : tail) + at];
    return length;
  }

  #compareToScratch(number: number, otherLength: number): number {
    const bytes = this.#bytes;
    const shared = bytes[this.#starts[number]];
    const head = this.#starts[number - (number % BLOCK)] + 1;
    const tail = this.#starts[number] + 1 - shared;
    const length = this.#starts[number + 1] - tail;
    for (let at = 0; at < length && at < otherLength; at++) {
      const difference = bytes[(at < shared ? head : tail) + at] - scratch[at];
      if (difference !== 0) return difference;
    }
    return length - otherLength;
  }

  /** That of the string in the scratch, or the empty one where it belongs. */
  #slotOf(length: number): number {
    const slots = this.#slots;
    for (let slot = hashOfScratch(length); ; slot++) {
      slot &= slots.length - 1;
      if (slots[slot] === 0 || this.#compareToScratch(slots[slot] - 1, length) === 0) return slot;
    }
  }

  #rehash(): void {
    const { buffer, length } = this.#slots;
    freeBuffer(new Uint8Array(buffer));
    this.#slots = new Uint32Array(2 * length);
    for (let number = 0; number < this.size; number++)
      this.#slots[this.#slotOf(this.#load(number))] = number + 1;
  }
}

const CACHED_VALUES = 64;

/** Values that JSON can hold, numbered so that equal ones are kept once. Nobody may change one that it gives. */
export class ValueTable<Stored, Value = Stored> {
  readonly #texts = new StringTable();
  readonly #revive: (stored: Stored) => Value;
  readonly #cache: { readonly number: number; readonly value: Value }[] = [];

  constructor(revive: (stored: Stored) => Value) {
    this.#revive = revive;
  }

  get values(): LazyList<Value> {
    return new LazyList(this.#texts.size, this.at);
  }

  add(value: Stored): number {
    return this.#texts.add(JSON.stringify(value));
  }

  readonly at = (number: number): Value => {
    const slot = number % CACHED_VALUES;
    if (this.#cache[slot]?.number !== number)
      this.#cache[slot] = { number, value: this.#revive(JSON.parse(this.#texts.at(number))) };
    return this.#cache[slot].value;
  };
}

const pathTables = new WeakMap<Attempts, StringTable>();

/** All the paths that one run of a query has met. What else it keeps of a file goes by the number in here. */
export function pathTableOf({ attempts }: TaskScope): StringTable {
  const table = pathTables.get(attempts) ?? new StringTable();
  pathTables.set(attempts, table);
  return table;
}
