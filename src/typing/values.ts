// What a column's type looks like to TypeScript.

/** Stands where the compiler cannot know, and a check would refuse code that is right. */
// biome-ignore lint/suspicious/noExplicitAny: no other type is both wider and narrower than every other.
export type Unchecked = any;

declare const storedAs: unique symbol;

/** A column of 64-bit integers. Rows have a number, or a bigint with `{ int64: "bigint" }`. */
export type Int64 = number & { readonly [storedAs]?: "int64" };

/**
 * A column of decimals. Rows have an exact string, or a number with `{ decimal: "number" }`.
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
