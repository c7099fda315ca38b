import type { Literal } from "../../functions/types/constants.ts";
import type { Computed, SortKey } from "../builder/parts.ts";
import type { ColumnValue } from "./formulas.ts";
import type { ValueOfLiteral } from "./values.ts";

/** Where a bare string is a literal. */
export type Operand = Computed | Literal;

/** Where a bare string is a column. */
export type Key<Names extends string = string> = Names | Computed<unknown, Names>;

/** A name that is known only at run time cannot be checked. */
export type Spelt<Name> = string extends Name ? never : NoInfer<Name & string>;

export type OperandFormula<Given> = Given extends Computed<infer Formula> ? Formula : ValueOfLiteral<Given>;

export type OperandNames<Given> = Given extends Computed<unknown, infer Names> ? Names : never;

export type KeyFormula<Given> = Given extends Computed<infer Formula> ? Formula : ColumnValue<Given>;

export type KeyNames<Given> = Given extends Computed<unknown, infer Names> ? Names : Spelt<Given>;

export type SortKeyNames<Given> = Given extends SortKey<infer Names> ? Names : KeyNames<Given>;
