// The parameters of `engine.sql`.

import { isDate, isUint8Array } from "node:util/types";
import type { Literal } from "../../functions/types/constants.ts";
import { toLiteral } from "../builder/arguments.ts";
import type { Runnable } from "../builder/runnable.ts";
import type { QueryNode } from "../logical/context.ts";
import { invalid } from "../options/check.ts";

/** @internal */
export type Parameter =
  | { readonly kind: "value"; readonly value: Literal }
  | { readonly kind: "list"; readonly values: readonly Literal[] }
  | { readonly kind: "table"; readonly node: QueryNode };

/** @internal By what follows the `$`: a name, or a number from 1. */
export type Parameters = ReadonlyMap<string, Parameter>;

/** A list is for `IN`. A query of any row type will do, so it is known here only by a method. */
type SqlParameter = Literal | readonly Literal[] | ReadonlySet<Literal> | Pick<Runnable<never>, "explain">;

/** An array for `?` or `$1`, `$2` and so on, or an object for `$name`. */
export type SqlParameters = readonly SqlParameter[] | Readonly<Record<string, SqlParameter>>;

/** @internal Copies the second argument of `sql()`. `planOf` gives the plan of a query, and nothing for any other value. */
export function toParameters(given: unknown, planOf: (value: unknown) => QueryNode | undefined): Parameters {
  if (typeof given !== "object" || given === null || isDate(given) || isUint8Array(given) || planOf(given))
    throw invalid("The parameters of sql()", "an array or an object", given);
  const entries = Array.isArray(given)
    ? Array.from(given, (value, index): [string, unknown] => [String(index + 1), value])
    : given instanceof Map
      ? [...given]
      : Object.entries(given);
  const toParameter = (what: string, value: unknown): Parameter => {
    const node = planOf(value);
    if (node) return { kind: "table", node };
    if (!Array.isArray(value) && !(value instanceof Set))
      return { kind: "value", value: toLiteral(what, value) };
    return { kind: "list", values: Array.from(value, (item) => toLiteral(`Each item of ${what}`, item)) };
  };
  return new Map(
    entries.map(([key, value]) => {
      const name = String(key).replace(/^\$/, "");
      return [name, toParameter(`$${name}`, value)];
    }),
  );
}
