import { SpillwayError } from "../../errors/spillway-error.ts";
import {
  type AggregateDefinition,
  type AggregateFunction,
  aggregateType,
} from "../../functions/aggregates.ts";
import { castTo } from "../../functions/casts/cast.ts";
import { describe } from "../../functions/describe.ts";
import type { Expression } from "../../functions/expression.ts";
import { STRING } from "../../functions/types/exact-types.ts";
import type { AddedColumns } from "./added-columns.ts";
import type { PlanContext } from "./context.ts";
import type { AggregateCall } from "./relation.ts";

interface Wanted {
  readonly name: string;
  readonly function: AggregateFunction;
  /** Unset for a count of rows. */
  readonly value: Expression | undefined;
  readonly parameter?: number | string | undefined;
}

/** Checks the argument's type, and gives the result a column. */
export function aggregateCall(
  context: PlanContext,
  added: Pick<AddedColumns, "columnFor">,
  { name, function: called, value: given, parameter }: Wanted,
): AggregateCall {
  const inputs = given ? [given] : [];
  return context.reliance.check(inputs, () => {
    const value = given && called === "stringAgg" ? castTo(given, STRING) : given;
    const type = aggregateType(called, value && { name: describe(value), type: value.type }, parameter);
    return {
      result: context.column(name, type, inputs),
      function: called,
      argument: value && added.columnFor(value),
      parameter,
    };
  });
}

/** Checks the value of an aggregate's second argument. It is unset if that is no constant. */
export function aggregateParameter(
  { parameter }: AggregateDefinition,
  what: string,
  value: unknown,
): number | string {
  if (parameter === "separator" && typeof value === "string") return value;
  if (parameter === "fraction" && typeof value === "number" && value >= 0 && value <= 1) return value;
  const wanted = parameter === "separator" ? "string" : "from 0 to 1";
  throw new SpillwayError("INVALID_QUERY", `The ${parameter} of ${what} must be a constant ${wanted}.`);
}

/** Equal for calls that compute the same. */
export function signatureOf({
  function: name,
  argument,
  parameter,
  distinct,
  order,
  filter,
}: AggregateCall): string {
  const keys = order?.map(({ column, descending, nullsFirst }) => [column.id, descending, nullsFirst]);
  return JSON.stringify([name, argument?.id, parameter, distinct === true, keys, filter?.id]);
}
