import type { KeyFormula, OperandNames } from "./arguments.ts";
import type { Evaluate } from "./formulas.ts";
import type { ConditionNeeds, KeysAlike, OnceDecided, SpeltNeeds } from "./needs.ts";
import type { Flat, IsOpen, KnownNames, OpenLike, ValueAt } from "./rows.ts";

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
