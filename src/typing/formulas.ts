// `col("price").mul(2)` is written before it meets a query, so its type is a *formula*: a value's type, or one of
// the rules below. The verb that takes the expression has the columns, and evaluates the formula on them.

import type { Decimal, Int64, IsMarked, ValueAt } from "./values.ts";

declare const rule: unique symbol;

export interface ColumnValue<Name> {
  readonly [rule]: { column: Name };
}

/** Null if one of the inputs may be, and otherwise nothing. */
export interface NullIf<Inputs> {
  readonly [rule]: { nullIf: Inputs };
}

/** The value of one of the inputs. */
export interface OneOf<Inputs> {
  readonly [rule]: { oneOf: Inputs };
}

/** The first input that is not null. */
export interface FirstOf<Inputs> {
  readonly [rule]: { firstOf: Inputs };
}

/** A number of the inputs' kind, which is exact if they are. */
export interface NumberLike<Left, Right = Left> {
  readonly [rule]: { left: Left; right: Right };
}

/** A point that may lie between two values of a type, as a median may, or a date and some hours. */
export interface Between<Value> {
  readonly [rule]: { between: Value };
}

export interface FieldOf<Struct, Name> {
  readonly [rule]: { struct: Struct; field: Name };
}

export interface ListOf<Item> {
  readonly [rule]: { listOf: Item };
}

/** An item of a list, or an entry of a map. */
export interface ItemOf<List> {
  readonly [rule]: { itemOf: List };
}

export interface IfNumber<Value, Then, Otherwise> {
  readonly [rule]: { ifNumber: Value; choices: [Then, Otherwise] };
}

/** In an aggregate's formula: it is null when there are no rows. A group always has some. */
export interface NullIfEmpty {
  readonly [rule]: "nullIfEmpty";
}

/** A window's value. Its frame can be empty only if its ends were given. */
export interface OfFrame<Value, Ends> {
  readonly [rule]: { ofFrame: Value; ends: Ends };
}

export type Evaluate<Formula, Columns> = unknown extends Formula
  ? unknown
  : Formula extends { readonly [rule]: infer Rule }
    ? Apply<Rule, Columns>
    : Formula;

type Apply<Rule, Columns> = Rule extends { column: infer Name }
  ? string extends Name
    ? unknown
    : ValueAt<Columns, Name>
  : Rule extends { nullIf: infer Inputs }
    ? NullOf<Evaluate<Inputs, Columns>>
    : Rule extends { oneOf: infer Inputs }
      ? Evaluate<Inputs, Columns>
      : Rule extends { firstOf: infer Inputs }
        ? First<Inputs, Columns>
        : Rule extends { left: infer Left; right: infer Right }
          ? Arithmetic<Evaluate<Left, Columns>, Evaluate<Right, Columns>, IsLiteral<Left> | IsLiteral<Right>>
          : Rule extends { struct: infer Struct; field: infer Name }
            ? Field<Evaluate<Struct, Columns>, Name>
            : Rule extends { listOf: infer Item }
              ? Evaluate<Item, Columns>[]
              : Rule extends { between: infer Value }
                ? Interpolated<Evaluate<Value, Columns>>
                : Rule extends { ofFrame: infer Value; ends: infer Ends }
                  ?
                      | Evaluate<Value, Columns>
                      | ([Ends] extends [never] ? never : NullIfEmpty extends Value ? null : never)
                  : Rule extends { itemOf: infer List }
                    ? Item<Evaluate<List, Columns>>
                    : Rule extends { ifNumber: infer Value; choices: [infer Then, infer Otherwise] }
                      ? ByNumber<Evaluate<Value, Columns>, Then, Otherwise>
                      : never;

type Item<List> = List extends null
  ? never
  : List extends readonly (infer Each)[]
    ? Each
    : List extends ReadonlyMap<infer Key, infer Value>
      ? { key: Key; value: Value }
      : unknown;

type ByNumber<Value, Then, Otherwise> = unknown extends Value
  ? unknown
  : Value extends null
    ? null
    : Value extends number | bigint
      ? Then
      : Otherwise;

type NullOf<Value> = null extends Value ? null : never;

type First<Inputs, Columns> = Inputs extends readonly [infer Head, ...infer Rest]
  ? Rest extends readonly []
    ? Evaluate<Head, Columns>
    : Exclude<Evaluate<Head, Columns>, null> | First<Rest, Columns> extends infer Value
      ? null extends Evaluate<Head, Columns>
        ? Value
        : Exclude<Value, null>
      : never
  : Evaluate<Inputs[keyof Inputs & number], Columns>;

type IsLiteral<Formula> = [Formula] extends [number] ? true : never;

/**
 * The only strings in arithmetic are decimals. Beside one, a `number` may be an integer, which keeps it exact,
 * or a float, which does not. A literal always keeps it exact.
 */
type Arithmetic<Left, Right, HasLiteral> = unknown extends Left | Right
  ? unknown
  : Left extends null
    ? null
    : Right extends null
      ? null
      : Left extends { readonly months: unknown }
        ? Left
        : Left | Right extends bigint
          ? Int64
          : Left | Right extends number | bigint | boolean
            ? number | Int64
            : Decimal | (true extends HasLiteral ? never : MayBeFloat<Left | Right>);

type MayBeFloat<Value> = Value extends number ? (IsMarked<Value> extends true ? never : number) : never;

type Field<Struct, Name> = unknown extends Struct
  ? unknown
  : Struct extends
        | readonly { readonly key: unknown; readonly value: infer Value }[]
        | ReadonlyMap<unknown, infer Value>
    ? Value | null
    : Struct extends object
      ? ValueAt<Struct, Name>
      : null;

/** A plain `string` may be a date, and between two dates lies a timestamp. */
type Interpolated<Value> = Value extends number | bigint
  ? number
  : Value extends string
    ? IsMarked<Value> extends true
      ? Decimal
      : string | Date
    : Value;
