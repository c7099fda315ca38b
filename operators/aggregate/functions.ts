import type { Schema } from "../../columns/types.ts";
import type { AggregateParameter } from "../../functions/aggregate/folds.ts";
import type { AggregateFunction } from "../../functions/aggregates.ts";

export interface AggregateCall {
  readonly name: string;
  readonly function: AggregateFunction;
  /** Unset for a count of rows. */
  readonly column: number | undefined;
  readonly parameter?: AggregateParameter | undefined;
  /** Takes each of a group's values once, as in SQL's `sum(DISTINCT x)`. */
  readonly distinct?: boolean | undefined;
}

/** For `explain()`. */
export function describeCalls(
  schema: Schema,
  calls: readonly (Omit<AggregateCall, "function"> & { readonly function: string })[],
): string[] {
  return calls.map(({ name, function: called, column, parameter }) => {
    const argument = column === undefined ? "" : schema[column].name;
    const call = `${called}(${argument}${parameter === undefined ? "" : `, ${JSON.stringify(parameter)}`})`;
    return name === call ? call : `${name} = ${call}`;
  });
}
