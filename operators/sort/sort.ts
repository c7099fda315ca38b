import { checkOrdered, type Key } from "../../columns/keys.ts";
import { storageOf, storagesOf } from "../../columns/storage.ts";
import type { Schema } from "../../columns/types.ts";
import type { Operator } from "../operator.ts";
import { runOperator } from "../runs/run-operator.ts";
import type { Quota, RunPlan } from "../runs/run-plan.ts";
import { type SortSpec, sortJobs } from "./sort-jobs.ts";

export type SortColumn = Omit<Key, "storage">;

/** Fails for a column whose values have no order. */
export function sortKeysOf(schema: Schema, columns: readonly SortColumn[]): Key[] {
  for (const { column } of columns) checkOrdered("sort", schema[column]);
  return columns.map((key) => ({ ...key, storage: storageOf(schema[key.column]) }));
}

export function describeOrder(schema: Schema, columns: readonly SortColumn[]): string {
  return columns
    .map(
      ({ column, descending, nullsFirst }) =>
        `${schema[column].name}${descending ? " desc" : ""}${nullsFirst ? " nulls first" : ""}`,
    )
    .join(", ");
}

export function sortPlan(schema: Schema, keys: readonly Key[], quota?: Quota): RunPlan<SortSpec> {
  return {
    runSchema: schema,
    outputSchema: schema,
    copiedColumns: schema.map((_, column) => column),
    keys,
    quota,
    jobs: sortJobs,
    spec: { storages: storagesOf(schema), keys, quota },
  };
}

/** A stable external sort. */
export function sortOperator(input: Operator, columns: readonly SortColumn[]): Operator {
  const { schema } = input;
  return runOperator(
    "Sort",
    describeOrder(schema, columns),
    input,
    sortPlan(schema, sortKeysOf(schema, columns)),
  );
}
