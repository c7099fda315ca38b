// What each verb takes, and the columns that it gives.

import type { Row } from "../../columns/to-rows.ts";
import type { Aggregate } from "../builder/over.ts";
import type { Computed } from "../builder/parts.ts";
import type { ColumnValue, Evaluate, NullIfEmpty } from "./formulas.ts";
import type {
  ConditionNeeds,
  KeyFormula,
  KeyIn,
  KeysAlike,
  OnceDecided,
  OperandNames,
  SpeltNeeds,
  TrueOf,
} from "./needs.ts";
import type { Flat, IsOpen, KnownNames, NameIn, OpenLike, Picked, ValueAt, Without } from "./values.ts";

export type NamedKeys<Columns> = Readonly<Record<string, KeyIn<Columns>>>;

export type Selector<Columns> = KeyIn<Columns> | NamedKeys<Columns>;

export type NamedAggregates<Columns> = Readonly<Record<string, Aggregate<unknown, TrueOf<Columns>>>>;

type Evaluated<Columns, Named> = {
  -readonly [Name in keyof Named]: Evaluate<KeyFormula<Named[Name]>, Columns>;
};

/** A bare expression is named by its text, which the compiler does not know. */
type ColumnsOfSelector<Columns, Given> = Given extends string | Computed
  ? [KeyFormula<Given>] extends [ColumnValue<infer Name extends string>]
    ? Picked<Columns, Name>
    : Row
  : Evaluated<Columns, Given>;

type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (
  each: infer All,
) => void
  ? All
  : never;

export type Selected<Columns, Selectors extends readonly unknown[]> = Flat<
  OpenLike<Columns> & Intersection<ColumnsOfSelector<Columns, Selectors[number]>>
>;

export type WithColumns<Columns, Named> = Flat<
  OpenLike<Columns> & Without<Columns, keyof Named> & Evaluated<Columns, Named>
>;

export type Dropped<Columns, Names> = Flat<OpenLike<Columns> & Without<Columns, Names>>;

/** Refuses a key that is no column, even beside others that are. */
export type Renaming<Columns, Given> = {
  readonly [Old in keyof Given]: Old extends NameIn<Columns> ? string : never;
} & { readonly [Old in NameIn<Columns>]?: string };

export type Renamed<Columns, Given> = Flat<
  OpenLike<Columns> &
    Without<Columns, keyof Given> & {
      -readonly [Old in keyof Given as Given[Old] & string]: string extends Given[Old]
        ? unknown
        : ValueAt<Columns, Old>;
    }
>;

export type United<Left, Right> = Flat<OpenLike<Left> & OpenLike<Right> & Without<Left | Right, never>>;

type NullWithoutKeys<Formula, Keys> = [KnownNames<Keys>] extends [never]
  ? NullIfEmpty extends Formula
    ? null
    : never
  : never;

export type Aggregated<Columns, Keys, Named> = Flat<
  Keys & {
    -readonly [Name in keyof Named]: Named[Name] extends Aggregate<infer Formula>
      ? Evaluate<Formula, Columns> | NullWithoutKeys<Formula, Keys>
      : never;
  }
>;

type Spelt = string | number | bigint | boolean | null;

type NameOfValue<Value> = Value extends null ? "NULL" : Value extends "" ? "''" : `${Value & Spelt}`;

/** Only a tuple of literals spells out the columns. */
type NamesOfValues<Values> = Values extends readonly [Spelt, ...Spelt[]]
  ? NameOfValue<Values[number]>
  : string;

/** A group may have no row with a value, as a query without keys may have none at all. */
export type Pivoted<Columns, Keys, Given, Values> = Flat<
  Keys &
    (string extends NamesOfValues<Values> ? Row : unknown) &
    Aggregated<
      Columns,
      unknown,
      { [Name in NamesOfValues<Values> as string extends Name ? never : Name]: Given }
    >
>;

export type Unpivoted<Columns, Names extends string, Name extends string, Value extends string> = Flat<
  OpenLike<Columns> &
    (string extends Names ? Row : Without<Columns, Names>) & { [Own in Name]: Names } & {
      [Own in Value]: ValueAt<Columns, Names>;
    }
>;

/** Refuses a column that is known not to hold lists. */
export type OnlyList<Value> = unknown extends Value
  ? unknown
  : [Value] extends [readonly unknown[] | null | undefined]
    ? unknown
    : never;

type ItemOf<List> = unknown extends List ? List : List extends readonly (infer Item)[] ? Item : never;

export type Exploded<Columns, Name extends string> = Flat<
  OpenLike<Columns> & Without<Columns, Name> & { [Own in Name]: ItemOf<ValueAt<Columns, Name>> }
>;

/** An option's value, or its default where it may be left out. */
type Setting<Options, Name, Default> = Name extends keyof Options
  ? Exclude<Options[Name], undefined> | (undefined extends Options[Name] ? Default : never)
  : Default;

type Each<Given> = Given extends readonly (infer Item)[] ? Item : Given;

type NullWhen<How, Kinds> = How extends Kinds ? null : never;

/** An `on` key has the value of whichever side is there. */
type FromLeft<Left, Right, On, How> = {
  [Name in KnownNames<Left>]: Name extends On
    ? ValueAt<Left, Name> | (How extends "right" | "full" ? ValueAt<Right, Name> : never)
    : ValueAt<Left, Name> | NullWhen<How, "right" | "full">;
};

/** Which names take the suffix is known only if all of the left's are. */
type FromRight<Left, Right, On, How, Suffix extends string> =
  IsOpen<Left> extends true
    ? unknown
    : {
        [Name in Exclude<KnownNames<Right>, On> as Name extends KnownNames<Left> ? `${Name}${Suffix}` : Name]:
          | ValueAt<Right, Name>
          | NullWhen<How, "left" | "full">;
      };

type JoinedBy<Left, Right, On, How, Suffix extends string> = [How] extends ["semi" | "anti"]
  ? Left
  : Flat<
      OpenLike<Left> &
        OpenLike<Right> &
        FromLeft<Left, Right, On, How> &
        FromRight<Left, Right, On, How, Suffix>
    >;

export type Joined<Left, Right, Options> = JoinedBy<
  Left,
  Right,
  Each<Setting<Options, "on", never>>,
  Setting<Options, "how", "inner">,
  Setting<Options, "suffix", "_right"> & string
>;

export type JoinedAsOf<Left, Right, Options> = JoinedBy<
  Left,
  Right,
  Setting<Options, "on", never> | Each<Setting<Options, "by", never>>,
  Setting<Options, "how", "left">,
  Setting<Options, "suffix", "_right"> & string
>;

/** The columns that `where` reads. */
export type Paired<Left, Right, Options> = JoinedBy<
  Left,
  Right,
  never,
  "inner",
  Setting<Options, "suffix", "_right"> & string
>;

/** Of an option that may be left out, nothing is known. */
type Sure<Options, Name extends string> = Options extends Record<Name, infer Given> ? Given : never;

type SharedNeeds<Left, Right, Name> = Name extends string
  ? KeysAlike<Name, ValueAt<Left, Name>, ValueAt<Right, Name>>
  : never;

type KeyValue<Given, Columns> = Evaluate<KeyFormula<Each<Given>>, Columns>;

export type JoinNeeds<Left, Right, Options> = OnceDecided<
  | ConditionNeeds<[Sure<Options, "where">]>
  | SpeltNeeds<OperandNames<Sure<Options, "where">>>
  | SharedNeeds<Left, Right, Each<Sure<Options, "on"> | Sure<Options, "by">>>
  | KeysAlike<"the key", KeyValue<Sure<Options, "leftOn">, Left>, KeyValue<Sure<Options, "rightOn">, Right>>
>;
