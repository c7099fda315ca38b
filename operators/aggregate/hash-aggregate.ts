import { isDeepStrictEqual } from "node:util";
import { ascendingKey } from "../../columns/keys.ts";
import { storageOf } from "../../columns/storage.ts";
import { type Field, MAX_DECIMAL_PRECISION, type Schema } from "../../columns/types.ts";
import { combinersOf, type Reducer, statesOf, type UseState } from "../../functions/aggregate/reducers.ts";
import { sumMayOverflow } from "../../functions/aggregates.ts";
import { FLOAT64, INT64 } from "../../functions/types/exact-types.ts";
import { BYTES, F64, I128 } from "../../kernels/layout/storage.ts";
import type { Operator } from "../operator.ts";
import { runOperator } from "../runs/run-operator.ts";
import { type AggregateSpec, aggregateJobs } from "./aggregate-jobs.ts";
import { floatKeysOf } from "./canonical-keys.ts";
import { withRowForNoInput } from "./empty-group.ts";
import { estimateGroups } from "./estimate-groups.ts";
import { HASH_COLUMN, HASH_STORAGE } from "./find-groups.ts";
import { describeCalls } from "./functions.ts";
import { compileReduced, type ReducedCall } from "./reduced-functions.ts";

const HASH_FIELD: Field = { name: "hash", type: { kind: "int", bits: 32, signed: false } };

function columnOf(reducer: Reducer): number | undefined {
  return "column" in reducer ? reducer.column : undefined;
}

function stateTypes(input: Schema, reducer: Reducer): Omit<Field, "name">[] {
  if (reducer.kind === "pick") return [input[reducer.column]];
  return statesOf(reducer).map((storage) => {
    if (storage === I128) return { type: { kind: "decimal", precision: MAX_DECIMAL_PRECISION, scale: 0 } };
    return { type: storage === F64 ? FLOAT64 : INT64 };
  });
}

/**
 * A hash aggregate that spills. Each chunk of input is reduced in a hash table and becomes a run in the
 * order of its groups' hashes. A partition is then a range of hashes, and so a slice of every run; the
 * merge narrows each range until its rows fit, which is all that repartitioning takes.
 */
export function hashAggregate(
  input: Operator,
  keyColumns: readonly number[],
  calls: readonly ReducedCall[],
): Operator {
  const reducers: Reducer[] = [];
  const firstStates: number[] = [];
  const states: Field[] = [];
  const use: UseState = (reducer) => {
    // There may be thousands, and comparing their columns first is far cheaper.
    const known = reducers.findIndex(
      (other) => columnOf(other) === columnOf(reducer) && isDeepStrictEqual(other, reducer),
    );
    // A round's output is sized by the strings of its runs, so no string may come out twice.
    const isString = reducer.kind === "pick" && reducer.storage === BYTES;
    if (known >= 0 && !isString) return firstStates[known];
    const first = states.length;
    reducers.push(reducer);
    firstStates.push(first);
    for (const type of stateTypes(input.schema, reducer))
      states.push({ ...type, name: `state ${states.length}` });
    return first;
  };
  const compiled = calls.map((call) => compileReduced(call, input.schema, use));

  const keyFields = keyColumns.map((column) => input.schema[column]);
  const runKeys = keyFields.map((field, index) => ascendingKey(1 + index, storageOf(field)));
  const spec: AggregateSpec = {
    floatKeys: floatKeysOf(input.schema, keyColumns),
    input: { keys: runKeys.map((key, index) => ({ ...key, column: keyColumns[index] })), reducers },
    runs: {
      keys: runKeys,
      reducers: reducers.flatMap((reducer, index) =>
        combinersOf(reducer, 1 + runKeys.length + firstStates[index]),
      ),
    },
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
  });
  return keyColumns.length > 0 ? operator : withRowForNoInput(operator, calls);
}
