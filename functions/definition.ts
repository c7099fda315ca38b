import type { DataType } from "../columns/types.ts";
import type { Expression, Lambda } from "./expression.ts";

/** Its body may read any columns beside its parameters. */
export type WrittenLambda = Pick<Lambda, "parameters" | "body">;

/** What a call has beside its inputs. */
export interface CallSetting {
  /** Every `now()` of a run is this. */
  readonly now: Date;
  /** For each input, the name that it was given, as in `struct_pack(a := 1)`. */
  readonly names?: readonly (string | undefined)[] | undefined;
  /** The lambda among its arguments, which is not one of its inputs. */
  readonly lambda?: WrittenLambda | undefined;
  /** Reads a type's name as SQL has it. Without this, names are the builder's. */
  readonly typeNamed?: (name: string) => DataType;
}

/** Checks the types of a function's inputs, and makes it of operations. `what` names it in errors, as "add()" or "+". */
export type Binder = (what: string, inputs: readonly Expression[], setting: CallSetting) => Expression;

export interface Definition {
  /** What SQL and `call()` know it by, in lower case. The first is its own. Operators are named as the parser does. */
  readonly names: readonly string[];
  /** How it is written, if its first name is that of an operator. */
  readonly syntax?: string | undefined;
  /** The fewest and the most inputs. */
  readonly arity: readonly [least: number, most: number];
  /** Its line in the list of functions. */
  readonly doc: string;
}

export interface ScalarFunction extends Definition {
  /** The builder's method that is this function, if there is one. */
  readonly method?: string;
  readonly bind: Binder;
}
