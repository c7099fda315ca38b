// The shape of rows of JSON or of JavaScript's objects, and the types that follow from it. The keys of the objects
// in each place are counted. Where they are many and sparse, the members are merged into the values of a map.

import {
  type DataType,
  MAX_COLUMNS,
  MAX_DECIMAL_PRECISION,
  MAX_NARROW_DECIMAL_PRECISION,
} from "../../columns/types.ts";
import { total } from "../../memory/sizes.ts";
import { readFloat } from "../text/floats.ts";

// The kinds of value, as flags. The last three come only from JavaScript.
export const BOOL = 1;
export const NUMBER = 2;
export const STRING = 4;
export const LIST = 8;
export const STRUCT = 16;
export const MAP = 32;
export const BYTES = 64;
export const DATE = 128;
/** No kind of its own: a number that only a decimal or text holds. */
export const LONG_NUMBER = 256;

/** Objects are maps when they have more different keys than this, and on average under this part of them each. */
const MAP_KEYS = { keys: 200, part: 1 / 10 };
/** For those whose values differ in kind, as optional fields do. A map holds such values as text. */
const MIXED_MAP_KEYS = { keys: 1000, part: 1 / 100 };
/** A crowded struct is looked at after so many new members, since that takes a look at them all. */
const MEMBERS_BETWEEN_LOOKS = 64;
/** With this many fields in all, maps are told without waiting for the last row, so that the limit is not reached. */
const CROWDED_FIELDS = MAX_COLUMNS / 4;

/** How many keys there were, in how many objects that had any. */
interface KeyCounts {
  keys: number;
  objects: number;
}

/** What is known of the numbers in one place. Each reader has its own flags, and chooses a type by them. */
export interface NumberFacts {
  flags: number;
  /** The most digits before the point, and after it. */
  wholeDigits: number;
  scale: number;
}

/** A value of an input, as an error shows it. */
export interface Cell {
  readonly label: string;
  readonly line: number;
  readonly text: string;
}

/**
 * What has been seen in one place of the rows: a column, a field, or the items of a list. It only grows,
 * so it comes out the same however the rows are cut into chunks, except that a crowded one tells its maps early.
 */
export interface Shape extends KeyCounts {
  kinds: number;
  readonly numbers: NumberFacts;
  /** A list's items, or a map's values. */
  item: Shape | undefined;
  key: Shape | undefined;
  /** In the order that they were first seen. */
  members: Map<string, Shape> | undefined;
  /** The keys of its objects are data, and all their values are in `item`. */
  isMap: boolean;
  /** Of a column: the members at every depth, or `Infinity` once they were too many to keep. */
  fields: number;
  /** Of JSON: the first value of each kind, in the order seen. */
  firsts: Map<number, Cell> | undefined;
}

export function countKey(counts: KeyCounts, isFirst: boolean): void {
  counts.keys++;
  if (isFirst) counts.objects++;
}

export type TypeOfNumbers = (numbers: NumberFacts) => DataType;

export function newShape(): Shape {
  const numbers = { flags: 0, wholeDigits: 0, scale: 0 };
  return {
    kinds: 0,
    numbers,
    item: undefined,
    key: undefined,
    members: undefined,
    isMap: false,
    keys: 0,
    objects: 0,
    fields: 0,
    firsts: undefined,
  };
}

function childrenOf({ key, item, members }: Shape): Shape[] {
  return [key, item, ...(members?.values() ?? [])].filter((child) => child !== undefined);
}

function fieldsIn(shape: Shape): number {
  return (shape.members?.size ?? 0) + total(childrenOf(shape), fieldsIn);
}

/** Whether one type holds them all, with no value turned to text. */
function areAlike(shapes: readonly Shape[]): boolean {
  const kinds = shapes.reduce((all, { kinds }) => all | kinds, 0);
  if (kinds & (kinds - 1)) return false;
  const places = new Map<string | undefined, Shape[]>();
  for (const { item, members = [] } of shapes) {
    for (const [name, child] of [[undefined, item] as const, ...members]) {
      if (child) places.get(name)?.push(child) ?? places.set(name, [child]);
    }
  }
  return [...places.values()].every(areAlike);
}

export function isSparse(width: number, seen: KeyCounts, { keys, part }: typeof MAP_KEYS): boolean {
  return width > keys && seen.keys < part * width * seen.objects;
}

function hasDataAsKeys(shape: Shape): boolean {
  const { members } = shape;
  if (members === undefined || !isSparse(members.size, shape, MAP_KEYS)) return false;
  return isSparse(members.size, shape, MIXED_MAP_KEYS) || areAlike([...members.values()]);
}

/** What a job hands back of a `RowShape`. */
type SeenRows = Pick<RowShape, "columns" | "hasTooManyColumns" | keyof KeyCounts>;

/** The shapes of all the columns, in bounded memory however many keys the rows have. */
export class RowShape implements KeyCounts {
  readonly columns = new Map<string, Shape>();
  hasTooManyColumns = false;
  keys = 0;
  objects = 0;
  #fields = 0;

  /** Unset past the limit. */
  column(name: string): Shape | undefined {
    let column = this.columns.get(name);
    if (column) return column;
    this.hasTooManyColumns ||= this.columns.size === MAX_COLUMNS;
    if (this.hasTooManyColumns) return undefined;
    column = newShape();
    this.columns.set(name, column);
    return column;
  }

  /** The place of a key's value, for an object somewhere in `column`. Past the limit, the column with the most is given up. */
  member(column: Shape, struct: Shape, name: string): Shape | undefined {
    let member = struct.members?.get(name);
    if (member || column.fields === Infinity) return member;
    // Only here is it safe: whoever reads this object holds none of its members.
    const isDue = this.#fields >= CROWDED_FIELDS && (struct.members?.size ?? 0) % MEMBERS_BETWEEN_LOOKS === 0;
    if (isDue && hasDataAsKeys(struct)) this.#makeMap(column, struct);
    if (struct.isMap) return struct.item;
    member = newShape();
    struct.members ??= new Map();
    struct.members.set(name, member);
    column.fields++;
    if (++this.#fields > MAX_COLUMNS) {
      const kept = [...this.columns.values()].filter(({ fields }) => fields < Infinity);
      this.#giveUp(kept.reduce((widest, other) => (other.fields > widest.fields ? other : widest)));
    }
    return member;
  }

  /**
   * Adds what was seen in later rows of JSON.
   *
   * @param names the columns of those keys that are not their own
   */
  merge(later: SeenRows, names?: ReadonlyMap<string, string>): void {
    for (const [key, shape] of later.columns) {
      const column = this.column(names?.get(key) ?? key);
      if (column === undefined) continue;
      if (shape.fields === Infinity) this.#giveUp(column);
      this.#merge(column, column, shape);
    }
    this.hasTooManyColumns ||= later.hasTooManyColumns;
    this.keys += later.keys;
    this.objects += later.objects;
  }

  /** Makes maps of the objects whose keys are data. Is called once the rows have been seen. */
  findMaps(): void {
    const visit = (column: Shape, shape: Shape): void => {
      if (hasDataAsKeys(shape)) this.#makeMap(column, shape);
      for (const child of childrenOf(shape)) visit(column, child);
    };
    for (const column of this.columns.values()) visit(column, column);
  }

  #makeMap(column: Shape, shape: Shape): void {
    if (shape.isMap || column.fields === Infinity) return;
    const members = [...(shape.members?.values() ?? [])];
    const fields = members.length + total(members, fieldsIn);
    column.fields -= fields;
    this.#fields -= fields;
    const item = shape.item ?? newShape();
    Object.assign(shape, { isMap: true, members: undefined, item });
    for (const member of members) this.#merge(column, item, member);
  }

  #merge(column: Shape, shape: Shape, later: Shape): void {
    const { kinds, numbers, members = [], firsts } = later;
    shape.kinds |= kinds;
    shape.keys += later.keys;
    shape.objects += later.objects;
    for (const [kind, cell] of firsts ?? []) {
      shape.firsts ??= new Map();
      if (!shape.firsts.has(kind)) shape.firsts.set(kind, cell);
    }
    shape.numbers.flags |= numbers.flags;
    shape.numbers.wholeDigits = Math.max(shape.numbers.wholeDigits, numbers.wholeDigits);
    shape.numbers.scale = Math.max(shape.numbers.scale, numbers.scale);
    if (later.isMap) this.#makeMap(column, shape);
    for (const part of ["key", "item"] as const) {
      if (later[part] === undefined) continue;
      shape[part] ??= newShape();
      this.#merge(column, shape[part], later[part]);
    }
    for (const [name, seen] of members) {
      const member = this.member(column, shape, name);
      if (member) this.#merge(column, member, seen);
    }
  }

  #giveUp(column: Shape): void {
    if (column.fields === Infinity) return;
    this.#fields -= column.fields;
    Object.assign(column, { item: undefined, key: undefined, members: undefined, fields: Infinity });
  }
}

/** The narrowest type that holds all that was seen. Values of different kinds are kept as text. */
export function typeOfShape(shape: Shape | undefined, typeOfNumbers: TypeOfNumbers): DataType {
  if (shape === undefined || shape.kinds === 0) return { kind: "null" };
  const typeOf = (child: Shape | undefined): DataType => typeOfShape(child, typeOfNumbers);
  switch (shape.isMap && shape.kinds === STRUCT ? MAP : shape.kinds) {
    case NUMBER:
      return typeOfNumbers(shape.numbers);
    case BOOL:
      return { kind: "bool" };
    case BYTES:
      return { kind: "binary" };
    case DATE:
      return { kind: "timestamp", unit: "us" };
    case LIST:
      return { kind: "list", item: typeOf(shape.item) };
    case MAP:
      return {
        kind: "map",
        key: shape.key ? typeOf(shape.key) : { kind: "string" },
        value: typeOf(shape.item),
      };
    case STRUCT:
      return {
        kind: "struct",
        members: [...(shape.members ?? [])].map(([name, member]) => ({ name, type: typeOf(member) })),
      };
    default:
      return { kind: "string" };
  }
}

/** Written with a point or an exponent, or one that only a float has. */
const FRACTION = 1;
const NEGATIVE = 2;
const BESIDE_INT64 = 4;
const BESIDE_UINT64 = 8;
const BESIDE_FLOAT64 = 16;

/** Any number of this many characters fits an int64 if it is whole, and survives as a float64. */
const SURE_LENGTH = 15;
const PARTS = /^-?(\d+)(?:\.(\d+))?(?:e(.+))?$/i;

function integerFlags(text: string): number {
  if (text.length <= SURE_LENGTH) return 0;
  if (text.length > MAX_DECIMAL_PRECISION) return BESIDE_INT64 | BESIDE_UINT64;
  const value = BigInt(text);
  return (BigInt.asIntN(64, value) === value ? 0 : BESIDE_INT64) | (value < 2n ** 64n ? 0 : BESIDE_UINT64);
}

/** Adds a number, as JSON writes it, to what is known. */
export function addNumber(facts: NumberFacts, text: string): void {
  const [, whole, fraction = "", exponent] = PARTS.exec(text) ?? [];
  if (whole === undefined) {
    facts.flags |= FRACTION;
    facts.wholeDigits = Infinity;
    return;
  }
  const isInteger = fraction === "" && exponent === undefined && text !== "-0";
  facts.flags |= (isInteger ? integerFlags(text) : FRACTION) | (text[0] === "-" ? NEGATIVE : 0);
  const isSure = text.length <= SURE_LENGTH && exponent === undefined;
  if (!isSure && !(facts.flags & BESIDE_FLOAT64) && !readFloat(text).survives) facts.flags |= BESIDE_FLOAT64;

  const digits = whole + fraction;
  let [first, end] = [0, digits.length];
  while (digits[first] === "0") first++;
  if (first === end) return;
  while (digits[end - 1] === "0") end--;
  const point = whole.length + Number(exponent ?? 0);
  facts.wholeDigits = Math.max(facts.wholeDigits, point - first);
  facts.scale = Math.max(facts.scale, end - point);
}

export function hasLongNumber({ flags, wholeDigits }: NumberFacts): boolean {
  return (flags & BESIDE_FLOAT64) !== 0 || (!(flags & FRACTION) && wholeDigits > MAX_DECIMAL_PRECISION);
}

export function typeOfJsonNumbers({ flags, wholeDigits, scale }: NumberFacts): DataType {
  if (!(flags & (FRACTION | BESIDE_INT64))) return { kind: "int", bits: 64, signed: true };
  if (!(flags & (FRACTION | NEGATIVE | BESIDE_UINT64))) return { kind: "int", bits: 64, signed: false };
  if (flags & FRACTION && !(flags & BESIDE_FLOAT64)) return { kind: "float", bits: 64 };
  const precision = [MAX_NARROW_DECIMAL_PRECISION, MAX_DECIMAL_PRECISION].find(
    (most) => wholeDigits + scale <= most,
  );
  return precision === undefined ? { kind: "string" } : { kind: "decimal", precision, scale };
}
