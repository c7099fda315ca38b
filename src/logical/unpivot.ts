import { MAX_COLUMNS } from "../../columns/limits.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { castTo, tryCastTo } from "../../functions/casts/cast.ts";
import { describe } from "../../functions/describe.ts";
import type { Column, Expression } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { failure } from "../../functions/scalar/logic.ts";
import { unify } from "../../functions/types/coercion.ts";
import { STRING } from "../../functions/types/exact-types.ts";
import type { AddedColumns } from "./added-columns.ts";
import type { PlanContext } from "./context.ts";
import type { Unpivot } from "./relation.ts";

/** What becomes one row. */
export interface Entry {
  readonly name: string;
  readonly values: readonly Expression[];
}

/** A float64 gives back any decimal of so many digits. */
const DIGITS_OF_FLOAT = 15;

/** `unify` fails on a whole number that a float would round. This does so for a fraction that would lose digits. */
function keepingDigits(what: string, given: Expression, unified: Expression): Expression {
  const { type } = given;
  if (
    unified.type.kind !== "float" ||
    type.kind !== "decimal" ||
    type.scale === 0 ||
    type.precision <= DIGITS_OF_FLOAT
  )
    return unified;
  const isKept = bindCall("eq", [tryCastTo(castTo(unified, STRING), type), given]);
  const message = `${what} would round a value of ${describe(given)} to a float. Give the columns one type with a cast.`;
  return bindCall("when", [
    bindCall("or", [isKept, bindCall("isNull", [given])]),
    unified,
    failure(message, unified.type, given),
  ]);
}

/**
 * All of an unpivot but its input, which is to have the columns that are `added`.
 *
 * @param what names it in errors
 * @param into the names of the columns that it adds
 */
export function unpivot(
  context: PlanContext,
  added: Pick<AddedColumns, "columnFor">,
  what: string,
  entries: readonly Entry[],
  into: { readonly name: string; readonly values: readonly string[] },
): Omit<Unpivot, "input"> {
  if (entries.length > MAX_COLUMNS)
    throw new SpillwayError("INVALID_QUERY", `${what} has more than ${MAX_COLUMNS} columns.`);
  const values = into.values.map((name, place): [Column, Column[]] => {
    const given = entries.map((entry) => entry.values[place]);
    const unified = context.reliance.check(given, () => unify(what, given));
    const columns = unified.map((value, entry) => added.columnFor(keepingDigits(what, given[entry], value)));
    return [context.column(name, unified[0].type, given), columns];
  });
  return {
    kind: "unpivot",
    names: entries.map(({ name }) => name),
    name: context.column(into.name, STRING, []),
    values: new Map(values),
  };
}
