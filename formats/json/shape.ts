import { MAX_COLUMNS } from "../../columns/limits.ts";
import type { DataType } from "../../columns/types.ts";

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
 * so it comes out the same however the rows are cut into chunks.
 */
export interface Shape {
  kinds: number;
  readonly numbers: NumberFacts;
  /** A list's items, or a map's values. */
  item: Shape | undefined;
  key: Shape | undefined;
  /** In the order that they were first seen. */
  members: Map<string, Shape> | undefined;
  /** Of a column: the members at every depth, or `Infinity` once they were too many to keep. */
  fields: number;
  /** Of JSON: the first value of each kind, in the order seen. */
  firsts: Map<number, Cell> | undefined;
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
    fields: 0,
    firsts: undefined,
  };
}

/** The shapes of all the columns, in bounded memory however many keys the rows have. */
export class RowShape {
  readonly columns = new Map<string, Shape>();
  hasTooManyColumns = false;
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

  /** A member of a struct somewhere in `column`. Past the limit, the column with the most is given up. */
  member(column: Shape, struct: Shape, name: string): Shape | undefined {
    let member = struct.members?.get(name);
    if (member || column.fields === Infinity) return member;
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
   * Adds what was seen in later lines of JSON.
   *
   * @param names the columns of those keys that are not their own
   */
  merge(later: Pick<RowShape, "columns" | "hasTooManyColumns">, names?: ReadonlyMap<string, string>): void {
    for (const [key, shape] of later.columns) {
      const column = this.column(names?.get(key) ?? key);
      if (column === undefined) continue;
      if (shape.fields === Infinity) this.#giveUp(column);
      this.#merge(column, column, shape);
    }
    this.hasTooManyColumns ||= later.hasTooManyColumns;
  }

  #merge(column: Shape, shape: Shape, { kinds, numbers, item, members = new Map(), firsts }: Shape): void {
    shape.kinds |= kinds;
    for (const [kind, cell] of firsts ?? []) {
      shape.firsts ??= new Map();
      if (!shape.firsts.has(kind)) shape.firsts.set(kind, cell);
    }
    shape.numbers.flags |= numbers.flags;
    shape.numbers.wholeDigits = Math.max(shape.numbers.wholeDigits, numbers.wholeDigits);
    shape.numbers.scale = Math.max(shape.numbers.scale, numbers.scale);
    if (item) {
      shape.item ??= newShape();
      this.#merge(column, shape.item, item);
    }
    for (const [name, later] of members) {
      const member = this.member(column, shape, name);
      if (member) this.#merge(column, member, later);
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
  switch (shape.kinds) {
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
