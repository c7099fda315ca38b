import { ascendingKey } from "../../columns/keys.ts";
import { storageOf } from "../../columns/storage.ts";
import type { Field } from "../../columns/types.ts";
import { sumMayOverflow } from "../../functions/aggregates.ts";
import type { Operator } from "../operator.ts";
import { runOperator } from "../runs/run-operator.ts";
import { type AggregateSpec, aggregateJobs } from "./aggregate-jobs.ts";
import { floatKeysOf } from "./canonical-keys.ts";
import { withRowForNoInput } from "./empty-group.ts";
import { estimateGroups } from "./estimate-groups.ts";
import { HASH_COLUMN, HASH_STORAGE } from "./find-groups.ts";
import { describeCalls } from "./functions.ts";
import { compileReduced, type ReducedCall } from "./reduced-functions.ts";
import { StatePlan } from "./state-plan.ts";

const HASH_FIELD: Field = { name: "hash", type: { kind: "int", bits: 32, signed: false } };

/**
 * A hash aggregate that spills. Each chunk of input is reduced in a hash table and becomes a run in the
 * order of its groups' hashes. A partition is then a range of hashes, and so a slice of every run; the
 * merge narrows each range until its rows fit, which is all that repartitioning takes.
 */
export function hashAggregate(
  input: Operator,
  keyColumns: readonly number[],
  calls: readonly ReducedCall[],
  mostGroups?: number,
): Operator {
  const plan = new StatePlan(input.schema);
  const { reducers, states, use } = plan;
  const compiled = calls.map((call) => compileReduced(call, input.schema, use));

  const keyFields = keyColumns.map((column) => input.schema[column]);
  const runKeys = keyFields.map((field, index) => ascendingKey(1 + index, storageOf(field)));
  const spec: AggregateSpec = {
    floatKeys: floatKeysOf(input.schema, keyColumns),
    input: { keys: runKeys.map((key, index) => ({ ...key, column: keyColumns[index] })), reducers },
    runs: { keys: runKeys, reducers: plan.combiners(1 + runKeys.length) },
    finishers: compiled.map(({ finisher }) => finisher),
  };
  const detail = [
    ...(keyFields.length > 0 ? [`by ${keyFields.map(({ name }) => name).join(", ")}`] : []),
    ...describeCalls(input.schema, calls),
  ];
  // A key filter may drop only some rows of a group, so it could cause such an error as well as hide one.
  const canFail = calls.some(
    ({ function: name, column }) =>
      name === "sum" && column !== undefined && sumMayOverflow(input.schema[column].type),
  );
  const operator = runOperator("Aggregate", detail.join("; "), input, {
    runSchema: [HASH_FIELD, ...keyFields, ...states],
    outputSchema: [
      ...keyFields,
      // A state that is the result may have stayed as codes.
      ...compiled.map(({ type, finisher }, index) => ({
        ...("state" in finisher && states[finisher.state]),
        type,
        name: calls[index].name,
      })),
    ],
    copiedColumns: [
      ...keyColumns,
      ...reducers.flatMap((reducer) => (reducer.kind === "pick" ? reducer.column : [])),
    ],
    groupColumns: canFail ? [] : keyColumns,
    keys: [ascendingKey(HASH_COLUMN, HASH_STORAGE), ...runKeys],
    jobs: aggregateJobs,
    spec,
    estimateCombinedRows: estimateGroups,
    mostGroups,
  });
  return keyColumns.length > 0 ? operator : withRowForNoInput(operator, calls);
}
