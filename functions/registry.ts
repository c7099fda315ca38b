import type { Expression } from "./expression.ts";
import { ARITHMETIC_FUNCTIONS } from "./scalar/arithmetic.ts";
import type { Binder } from "./scalar/binder.ts";
import { COMPARISON_FUNCTIONS } from "./scalar/comparisons.ts";
import { field } from "./scalar/field.ts";
import { isIn } from "./scalar/is-in.ts";
import { LOGIC_FUNCTIONS } from "./scalar/logic.ts";
import { ROUNDING_FUNCTIONS } from "./scalar/rounding.ts";
import { SQL_FUNCTIONS } from "./scalar/sql.ts";
import { TEXT_FUNCTIONS } from "./scalar/text.ts";
import { TIME_FUNCTIONS } from "./scalar/time.ts";

const FUNCTIONS = {
  ...LOGIC_FUNCTIONS,
  ...COMPARISON_FUNCTIONS,
  isIn,
  ...ARITHMETIC_FUNCTIONS,
  ...ROUNDING_FUNCTIONS,
  ...TIME_FUNCTIONS,
  ...TEXT_FUNCTIONS,
  field,
  ...SQL_FUNCTIONS,
} satisfies Record<string, Binder>;

export type FunctionName = keyof typeof FUNCTIONS;

/** Fails with `INVALID_QUERY` if the function does not take these types. */
export function bindCall(name: FunctionName, inputs: readonly Expression[]): Expression {
  return FUNCTIONS[name](`${name}()`, inputs);
}
