// What a column's type looks like to TypeScript.

import type { RecordBatch, Table } from "apache-arrow";
import type { Row } from "../../columns/to-rows.ts";

/** Stands where the compiler cannot know, and a check would refuse code that is right. */
// biome-ignore lint/suspicious/noExplicitAny: no other type is both wider and narrower than every other.
export type Unchecked = any;

declare const storedAs: unique symbol;

/** A column of 64-bit integers. Rows have a number, or a bigint with `{ int64: "bigint" }`. */
export type Int64 = number & { readonly [storedAs]?: "int64" };

/**
 * A column of decimals. Rows have an exact string, or a number with `{ decimal: "number" }`.
 *
 * Arithmetic with an `Int64` or a literal gives a string too. With a `number` column it gives `string | number`, since
 * a float makes the result a float.
 *
 * @example
 * const sales = engine.read<{ id: number; price: Decimal }>("sales.parquet");
 */
export type Decimal = string & { readonly [storedAs]?: "decimal" };

export type IsMarked<Value> = typeof storedAs extends keyof Value ? true : false;

/** The value of a type's name, as in `cast`. */
export type ValueOfType<Name> = Name extends "bool"
  ? boolean
  : Name extends "int64" | "uint64"
    ? Int64
    : Name extends `${"int" | "uint" | "float"}${number}`
      ? number
      : Name extends `decimal${string}`
        ? Decimal
        : Name extends `timestamp${string}`
          ? Date
          : Name extends "string" | "date" | "uuid" | `${"time" | "duration"}${string}`
            ? string
            : Name extends "binary"
              ? Uint8Array
              : Name extends `list<${infer Item}>`
                ? (ValueOfType<Item> | null)[]
                : unknown;

/** Null if a function's result may be. */
export type NullFrom<Result> = Result extends null | undefined
  ? null
  : Result extends PromiseLike<infer Value>
    ? NullFrom<Value>
    : never;

/** A whole number is an int64, and one that is not known until run time may be whole. */
type NumberLiteral<Given extends number> = number extends Given
  ? number | Int64
  : `${Given}` extends `${bigint}`
    ? Int64
    : number;

/** A literal's value is not kept to itself: `lit(1)` is a number, and may share a column with any other. */
export type ValueOfLiteral<Given> = Given extends string
  ? string
  : Given extends number
    ? NumberLiteral<Given>
    : Given extends bigint
      ? Int64
      : Given extends boolean
        ? boolean
        : Given;

/** Picks by an option, or gives both if the compiler cannot tell how it is set. */
type ByOption<Options, Name, Choice, Chosen, Usual> = Name extends keyof Options
  ? Options[Name] extends infer Given
    ? Given extends Choice
      ? Chosen
      : Usual
    : never
  : Usual;

type ReceivedInt64<Options> = ByOption<Options, "int64", "bigint", bigint, number>;

/** A value as `rows(options)` hands it out. */
export type Received<Value, Options> = unknown extends Value
  ? Value
  : Value extends undefined | null
    ? null
    : Value extends bigint
      ? ReceivedInt64<Options>
      : Value extends number | string | boolean
        ? IsMarked<Value> extends true
          ? Value extends number
            ? ReceivedInt64<Options>
            : ByOption<Options, "decimal", "number", number, string>
          : Value
        : Value extends Date
          ? ByOption<Options, "timestamp", "string", string, Date>
          : ReceivedObject<Value, Options>;

type ReceivedObject<Value, Options> = Value extends Uint8Array
  ? Uint8Array
  : Value extends readonly (infer Item)[]
    ? Received<Item, Options>[]
    : Value extends ReadonlyMap<infer Key, infer Item>
      ? { key: Received<Key, Options>; value: Received<Item, Options> }[]
      : { -readonly [Name in keyof Value & (string | number)]: Received<Value[Name], Options> };

// A query's `Columns` is an object type with a property for each column. It is *open* if the query may have other
// columns too, which is so of `object` and of any type with an index signature. Any name compiles there.

type KeysOf<Columns> = Columns extends unknown ? keyof Columns : never;

export type IsOpen<Columns> = [KeysOf<Columns>] extends [never]
  ? true
  : string extends KeysOf<Columns>
    ? true
    : false;

/** The names that the type spells out. Rows of several shapes have the columns of them all. */
export type KnownNames<Columns> = Columns extends unknown
  ? keyof { [Name in keyof Columns as string extends Name ? never : Name]: unknown } & string
  : never;

/** The names that compile. `keyof` is there for generic callers, for whom the condition stays undecided. */
export type NameIn<Columns> =
  (keyof Columns & string) | (IsOpen<Columns> extends true ? string : KnownNames<Columns>);

type MissingAsNull<Value> = Value extends undefined ? null : Value;

export type ValueAt<Columns, Name> = Columns extends unknown
  ? Name extends keyof Columns
    ? MissingAsNull<Columns[Name]>
    : IsOpen<Columns> extends true
      ? unknown
      : null
  : never;

/** One object type in place of an intersection, which is also how an editor then shows it. */
export type Flat<Columns> = { [Name in keyof Columns]: Columns[Name] } & {};

/** Intersected with a result, keeps it open if what it was made from is. */
export type OpenLike<Columns> = IsOpen<Columns> extends true ? Row : unknown;

export type Picked<Columns, Names extends string> = { [Name in Names]: ValueAt<Columns, Name> };

export type Without<Columns, Names> = Picked<Columns, Exclude<KnownNames<Columns>, Names>>;

/** A row as `rows(options)` hands it out. */
export type ResultRow<Columns, Options> = Flat<
  OpenLike<Columns> & { [Name in KnownNames<Columns>]: Received<ValueAt<Columns, Name>, Options> }
>;

export type ItemStream<Item> = Iterable<Item> | AsyncIterable<Item> | ReadableStream<Item>;

/** Bytes need a `format`. */
export type InputData =
  Table | RecordBatch | ItemStream<RecordBatch> | ItemStream<object> | Uint8Array | ItemStream<Uint8Array>;

/** The data, or a function that gives it anew for each run. */
export type Given<Data> = Data | (() => Data | Promise<Data>);

/** Enough of Arrow's shape to tell its batches and rows from plain objects, whichever copy of it made them. */
type NotPlain = Uint8Array | { readonly numCols: number; getChildAt: unknown } | Iterable<unknown>;

/** A column in `schema` has the type given there, and is null wherever the objects lack it. */
type WithSchema<Item, Schema> = Flat<
  OpenLike<Item> &
    Without<Item, KnownNames<Schema>> & {
      [Name in KnownNames<Schema>]:
        | ValueOfType<Schema[Name & keyof Schema]>
        | (null extends ValueAt<Item, Name> ? null : never);
    }
>;

/** The columns of a stream of `Item`s. Only plain objects show theirs. */
export type ColumnsOf<Item, Schema> = unknown extends Item
  ? object
  : [Item] extends [NotPlain]
    ? object
    : [KnownNames<Schema>] extends [never]
      ? Item
      : WithSchema<Item, Schema>;
