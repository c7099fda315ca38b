// Has the compiler refuse an expression whose columns are missing or of the wrong kind.

import type { Literal } from "../../functions/types/constants.ts";
import type { Computed, SortKey } from "../builder/parts.ts";
import type {
  Between,
  ColumnValue,
  FieldOf,
  FirstOf,
  IfNumber,
  ItemOf,
  ListOf,
  NullIf,
  NullIfEmpty,
  NumberLike,
  OfFrame,
  OneOf,
} from "./formulas.ts";
import type { IsMarked, IsOpen, KnownNames, NameIn, Unchecked, ValueAt, ValueOfLiteral } from "./values.ts";

/** Where a bare string is a literal. */
export type Operand = Computed | Literal;

/** Where a bare string is a column. */
export type KeyOperand<Names extends string = string> = Names | Computed<unknown, Names>;

/** A name that is known only at run time cannot be checked. */
export type Spelt<Name> = string extends Name ? never : NoInfer<Name & string>;

export type OperandFormula<Given> = Given extends Computed<infer Formula> ? Formula : ValueOfLiteral<Given>;

export type OperandNames<Given> = Given extends Computed<unknown, infer Names> ? Names : never;

export type KeyFormula<Given> = Given extends Computed<infer Formula> ? Formula : ColumnValue<Given>;

export type KeyNames<Given> = Given extends Computed<unknown, infer Names> ? Names : Spelt<Given>;

export type SortKeyNames<Given> = Given extends SortKey<infer Names> ? Names : KeyNames<Given>;

// Among the names that it reads, an expression carries its *needs*, each a sentence such as "price must be a number".
// A verb takes those that are true of its columns, so the compiler's error quotes the one that is not. What could be of
// several kinds is never refused.

/** A plain `string` is text, or a date, a time, a duration or a UUID. A word is a literal that can only be text. */
type Kind =
  | "a number"
  | "text"
  | "a word"
  | "a boolean"
  | "a Date"
  | "an interval"
  | "bytes"
  | "a list"
  | "a map"
  | "a struct";

/** The kinds that meet each demand. */
interface Requirements {
  "a number": "a number";
  "a number or a boolean": "a number" | "a boolean";
  "a number, a boolean or an interval": "a number" | "a boolean" | "an interval";
  "a number or a time": "a number" | "text" | "a Date" | "an interval";
  "a boolean": "a boolean";
  text: "text" | "a word";
  "text or bytes": "text" | "a word" | "bytes";
  "text, bytes or a time": "text" | "a word" | "bytes" | "a Date" | "an interval";
  "text, bytes, a list or a map": "text" | "a word" | "bytes" | "a list" | "a map";
  "a time": "text" | "a Date" | "an interval";
  "a list": "a list";
  "a map": "a map";
  "a struct or a map": "a struct" | "a map";
}

export type Requirement = keyof Requirements;

/** What is demanded of a value that is compared with one of each kind. */
interface Beside {
  "a number": "a number";
  text: "text, bytes or a time";
  "a word": "text or bytes";
  "a boolean": "a boolean";
  "a Date": "a time";
  "an interval": "a time";
  bytes: "text or bytes";
  "a list": "a list";
  "a map": "a struct or a map";
  "a struct": "a struct or a map";
}

type KindOf<Value> = Value extends null | undefined
  ? never
  : Value extends number | bigint
    ? "a number"
    : Value extends string
      ? IsMarked<Value> extends true
        ? "a number"
        : "text" | (Value extends `${number}` ? "a number" : never)
      : Value extends boolean
        ? "a boolean"
        : Value extends Date
          ? "a Date"
          : Value extends Uint8Array
            ? "bytes"
            : KindOfNested<Value>;

type KindOfNested<Value> = Value extends readonly (infer Item)[]
  ? "a list" | (Item extends { readonly key: unknown } ? "a map" : never)
  : Value extends ReadonlyMap<unknown, unknown>
    ? "a map"
    : [keyof Value] extends [never]
      ? Kind
      : "a struct" | (Value extends { readonly months: unknown } ? "an interval" : never);

declare const mark: unique symbol;

/** The need of two columns that are compared. */
export type MustBeAlike<A, B> = string & { readonly [mark]: [A, B] };

export type AnyNeed = `${string} must be ${string}` | MustBeAlike<string, string>;

// In generic code, a need or a row type stays undecided, and must pass.

/** `any` once it is decided. Till then it counts as `never`: a conditional type's bound leaves out a branch of `any`. */
type Decided<Type> = [Type] extends [unknown] ? Unchecked : never;

export type OnceDecided<Needs extends string> = Needs & `${Decided<Needs>}`;

/** `never` once they are decided. Till then the compiler tries them with a wildcard, which extends even `never`. */
type WhileUndecided<Columns, Allowed> = [[Columns[keyof Columns]] extends [never] ? false : true] extends [
  true,
]
  ? never
  : Allowed;

// What an expression needs.

/** A column, or a field in one, as in "user.name". */
interface At<Path extends string> {
  readonly path: Path;
}

interface Word {
  readonly [mark]: "word";
}

/** Where a formula's value comes from, or else its kind. */
type Origin<Formula> = unknown extends Formula
  ? Kind
  : Formula extends ColumnValue<infer Name extends string>
    ? PathTo<Name>
    : Formula extends NullIf<unknown> | NullIfEmpty
      ? never
      : Formula extends NumberLike<unknown, unknown>
        ? "a number"
        : Formula extends OneOf<infer Value> | Between<infer Value> | OfFrame<infer Value, unknown>
          ? Origin<Value>
          : Formula extends FirstOf<infer Values>
            ? Subject<Values extends readonly [infer First, ...unknown[]] ? First : unknown>
            : Formula extends FieldOf<infer Struct, infer Name extends string>
              ? FieldAt<Origin<Struct>, Name>
              : Formula extends ListOf<unknown>
                ? "a list"
                : Formula extends Word
                  ? "a word"
                  : Formula extends ItemOf<unknown> | IfNumber<unknown, unknown, unknown>
                    ? Kind
                    : KindOf<Formula>;

type PathTo<Name extends string, Prefix extends string = ""> = string extends Name
  ? Kind
  : Name extends unknown
    ? At<`${Prefix}${Name}`>
    : never;

type FieldAt<Struct, Name extends string> = Struct extends At<infer Path> ? PathTo<Name, `${Path}.`> : Kind;

/** A bare `string` is a literal, which may spell a value of another kind. */
type Subject<Formula> = [string, Formula] extends [Formula, string] ? Kind : Origin<Formula>;

/** Nothing for a union. */
type Sole<Each, All = Each> = Each extends unknown ? ([All] extends [Each] ? Each : never) : never;

type Sentence<Of, Wanted extends Requirement> =
  Of extends At<infer Path>
    ? `${Path} must be ${Wanted}`
    : Of extends Requirements[Wanted]
      ? never
      : `the value must be ${Wanted}, not ${Of & Kind}`;

type Comparable<A, B> = B extends Kind
  ? Sentence<A, Beside[B]>
  : A extends Kind
    ? Sentence<B, Beside[A]>
    : [A, B] extends [At<infer Left>, At<infer Right>]
      ? MustBeAlike<Left, Right>
      : never;

type Spelling =
  `${string}${0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9}${string}` | `${"" | "-"}infinity` | "epoch";

/** An operand's formula, which tells a word from a literal that may spell a number or a time. */
export type Written<Given> = Given extends string
  ? Record<never, never> extends Record<Given, true>
    ? unknown
    : Given extends Spelling
      ? unknown
      : Word
  : OperandFormula<Given>;

export type Needs<Formula, Wanted extends Requirement> = OnceDecided<
  Sentence<Sole<Subject<Formula>>, Wanted>
>;

type EachNeeds<Given, Wanted extends Requirement> = Given extends unknown
  ? Sentence<Sole<Subject<Written<Given>>>, Wanted>
  : never;

export type OperandNeeds<Given, Wanted extends Requirement> = OnceDecided<EachNeeds<Given, Wanted>>;

export type KeyNeeds<Given, Wanted extends Requirement> = Needs<KeyFormula<Given>, Wanted>;

type Matched<A, B> = Comparable<Sole<Subject<A>>, Sole<Subject<B>>>;

/** Of two formulas that are compared, or that are to share a column. */
export type Alike<A, B> = OnceDecided<Matched<A, B>>;

/** Of a tuple of operands that are to share a column. */
export type AllAlike<Values extends readonly unknown[]> = OnceDecided<
  Values extends readonly [infer First, ...infer Rest]
    ? { [Index in keyof Rest]: Matched<Written<First>, Written<Rest[Index]>> }[number] & string
    : never
>;

/** Of a tuple of keys that are conditions. */
export type ConditionNeeds<Given extends readonly unknown[]> = OnceDecided<
  { [Index in keyof Given]: Sentence<Sole<Subject<KeyFormula<Given[Index]>>>, "a boolean"> }[number] & string
>;

/** Of the values that a join's key has on its two sides. */
export type KeysAlike<Name extends string, Left, Right> = [Matched<OneOf<Left>, OneOf<Right>>] extends [never]
  ? never
  : `${Name} must be of one type on both sides`;

/** The needs among an expression's names, if they are known. */
export type SpeltNeeds<Names> = AnyNeed extends Names ? never : Extract<Names, AnyNeed>;

// What is true of a query's columns.

interface Place<Path extends string, Of> {
  readonly path: Path;
  readonly kind: Of;
}

/** Fields are followed this deep, and below that may be anything. */
type Depth = [unknown, unknown];

type PlacesIn<Value, Path extends string, Left> = unknown extends Value
  ? Place<Path | `${Path}.${string}`, Kind>
  : Place<Path, [KindOf<Value>] extends [never] ? Kind : KindOf<Value>> | Below<Value, Path, Left>;

type Below<Value, Path extends string, Left> = Value extends
  | null
  | undefined
  | string
  | number
  | bigint
  | boolean
  | Date
  | Uint8Array
  ? never
  : [KindOf<Value>, IsOpen<Value>, Left] extends ["a struct", false, [unknown, ...infer Rest]]
    ? Places<Value, KnownNames<Value>, `${Path}.`, Rest>
    : Place<`${Path}.${string}`, Kind>;

type Places<Columns, Name, Prefix extends string, Left> = Name extends string
  ? PlacesIn<ValueAt<Columns, Name>, `${Prefix}${Name}`, Left>
  : never;

type PathsOf<All, Wanted extends Requirement> =
  All extends Place<infer Path, infer Of>
    ? [Of & Requirements[Wanted]] extends [never]
      ? never
      : Path
    : never;

type Truths<All, Wanted extends Requirement = Requirement> = Wanted extends unknown
  ?
      | `${PathsOf<All, Wanted>} must be ${Wanted}`
      | (Wanted extends Beside[Kind] ? MustBeAlike<PathsOf<All, Wanted>, PathsOf<All, Wanted>> : never)
  : never;

/** The names and the needs that an expression may have, in a verb on these columns. */
export type TrueOf<Columns> =
  | NameIn<Columns>
  | WhileUndecided<Columns, AnyNeed>
  | (IsOpen<Columns> extends true ? never : Truths<Places<Columns, KnownNames<Columns>, "", Depth>>);

export type KeyIn<Columns> = NameIn<Columns> | Computed<unknown, TrueOf<Columns>>;

/** No value is one, so the compiler's error shows what is needed. */
export interface Unmet<Needs> {
  readonly [mark]: Needs;
}

/** Intersected with an argument, refuses it unless the needs are met. */
export type Meeting<Needs, Columns> =
  | WhileUndecided<Columns, unknown>
  | ([Needs] extends [TrueOf<Columns>] ? unknown : Unmet<Exclude<Needs, TrueOf<Columns>>>);
