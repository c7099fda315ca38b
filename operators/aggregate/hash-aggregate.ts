// The grouping whose calls all have states of a fixed size, and the plan of those states, which calls share where
// they can.

import { isDeepStrictEqual } from "node:util";
import { type Batch, batchBytesFor, writeNullRow } from "../../columns/batch.ts";
import { ascendingKey, floatKeysOf } from "../../columns/keys.ts";
import {
  type DataType,
  type Field,
  MAX_DECIMAL_PRECISION,
  type Schema,
  storageOf,
  storagesOf,
} from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { AggregateFunction } from "../../functions/aggregate/composition.ts";
import type { AggregateParameter } from "../../functions/aggregate/folds.ts";
import {
  combinersOf,
  type Finisher,
  type Reads,
  type Reducer,
  statesOf,
  type UseState,
} from "../../functions/aggregate/reducers.ts";
import { aggregateType, aggregateWithId, sumMayOverflow } from "../../functions/aggregates.ts";
import { FLOAT64, INT64 } from "../../functions/types/exact-types.ts";
import { BYTES, F64, I128 } from "../../kernels/layout/batch.ts";
import { blockSize } from "../../memory/sizes.ts";
import { counted } from "../../runtime/pipeline.ts";
import { pushBatches } from "../feed.ts";
import type { Operator, OperatorContext } from "../operator.ts";
import { runOperator } from "../runs/run-builder.ts";
import { HASH_COLUMN, HASH_STORAGE, orderingKeys, unsettledOrder } from "./find-groups.ts";
import { aggregateJobs } from "./group-task.ts";
import type { AggregateSpec } from "./reduction.ts";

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

/** The reducers that some aggregates ask for, and the columns of their states. */
export class StatePlan {
  readonly reducers: Reducer[] = [];
  readonly states: Field[] = [];
  readonly #input: Schema;
  readonly #firstStates: number[] = [];
  /** The reducers of each column, since there may be thousands. */
  readonly #byColumn = new Map<number | undefined, number[]>();

  constructor(input: Schema) {
    this.#input = input;
  }

  readonly use: UseState = (reducer) => {
    const alike = this.#byColumn.get(columnOf(reducer)) ?? [];
    const known = alike.find((index) => isDeepStrictEqual(this.reducers[index], reducer));
    // A round's output is sized by the strings of its runs, so no string may come out twice.
    const isString = reducer.kind === "pick" && reducer.storage === BYTES;
    if (known !== undefined && !isString) return this.#firstStates[known];
    const first = this.states.length;
    this.#byColumn.set(columnOf(reducer), [...alike, this.reducers.length]);
    this.reducers.push(reducer);
    this.#firstStates.push(first);
    for (const type of stateTypes(this.#input, reducer))
      this.states.push({ ...type, name: `state ${this.states.length}` });
    return first;
  };

  /** The reducers that fold the states, where those are the columns from `column` on. */
  combiners(column = 0): Reducer[] {
    return this.reducers.flatMap((reducer, index) => combinersOf(reducer, column + this.#firstStates[index]));
  }
}

/** No query names these. They tell a fold how much room its results need. */
type Measurement = "totalBytes" | "longestBytes";

export interface ReducedCall {
  readonly name: string;
  readonly function: AggregateFunction | Measurement;
  /** Unset for a count of rows. */
  readonly column: number | undefined;
  readonly parameter?: AggregateParameter | undefined;
}

function measurer(what: Measurement, { dictionary }: Field, reads: Reads): Reducer {
  if (what === "longestBytes") return { kind: "longest length", ...reads };
  if (dictionary === undefined) return { kind: "add lengths", ...reads };
  const lengths = Uint8Array.from(dictionary.entries, ({ length }) => length);
  return { kind: "add lengths of codes", ...reads, lengths };
}

function isMeasurement(name: ReducedCall["function"]): name is Measurement {
  return name === "totalBytes" || name === "longestBytes";
}

/** Whether it is 0, and not null, of no rows. */
function isCount({ function: name }: ReducedCall): boolean {
  return !isMeasurement(name) && aggregateWithId(name).isCount === true;
}

/** Asks for the states that a call keeps, and says how its result follows from them. */
export function compileReduced(
  { function: name, column, parameter }: ReducedCall,
  input: Schema,
  use: UseState,
): { type: DataType; finisher: Finisher } {
  const tally = (reducer: Reducer) => ({
    type: INT64,
    finisher: { kind: "as it is", state: use(reducer) } as const,
  });
  if (column === undefined) return tally({ kind: "count rows" });
  const argument = input[column];
  const reads = { column, storage: storageOf(argument) };
  if (isMeasurement(name)) return tally(measurer(name, argument, reads));
  const { reduce } = aggregateWithId(name);
  if (!reduce) throw new SpillwayError("INTERNAL", `${name} has no reducers.`);
  const type = aggregateType(name, argument);
  return { type, finisher: reduce({ argument, parameter, reads, type, use }) };
}

export interface ColumnAggregate {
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
  calls: readonly (Omit<ColumnAggregate, "function"> & { readonly function: string })[],
): string[] {
  return calls.map(({ name, function: called, column, parameter }) => {
    const argument = column === undefined ? "" : schema[column].name;
    const call = `${called}(${argument}${parameter === undefined ? "" : `, ${JSON.stringify(parameter)}`})`;
    return name === call ? call : `${name} = ${call}`;
  });
}

/** With no keys there is one group, even of no rows. Its counts are 0 and all else is null. */
export function withRowForNoInput(operator: Operator, calls: readonly ReducedCall[]): Operator {
  const storages = storagesOf(operator.schema);

  async function* emptyGroup({ scope, reservation }: OperatorContext): AsyncGenerator<Batch> {
    const block = await reservation.reserve(batchBytesFor(storages, 1), "its result");
    writeNullRow(scope.machine, block, storages, (column) => !isCount(calls[column]));
    yield { block, rows: 1 };
  }

  return {
    ...operator,
    minimumBytes: (sizing) => operator.minimumBytes(sizing) + blockSize(batchBytesFor(storages, 1)),
    async produce(context, inputs, target) {
      const counter = { rows: 0 };
      await operator.produce?.(context, inputs, counted(counter, target));
      if (counter.rows === 0) await pushBatches(context, emptyGroup(context), target);
    },
  };
}

const HASH_FIELD: Field = { name: "hash", type: { kind: "int", bits: 32, signed: false } };

/**
 * A hash aggregate that spills. Each chunk of input is reduced in a hash table and becomes a run in the
 * order of its groups' hashes. A partition is then a range of hashes, and so a slice of every run; the
 * merge narrows each range until its rows fit, which is all that repartitioning takes. Where a key rises
 * with the input, runs are in the order of the keys instead, and so hardly overlap.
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
    order: unsettledOrder(),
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
    get keys() {
      return orderingKeys(spec.order, runKeys) ?? [ascendingKey(HASH_COLUMN, HASH_STORAGE), ...runKeys];
    },
    jobs: aggregateJobs,
    spec,
    combinesRows: true,
    mostGroups,
  });
  return keyColumns.length > 0 ? operator : withRowForNoInput(operator, calls);
}
