// Plans a grouping. Distinct calls, quantiles, lists and joined strings have no state that grows: they are plans of
// hash aggregates and sorts, so one huge group spills as millions of small ones do.
//
// A tee feeds a branch for the plain calls, one for each argument of the distinct calls and of the quantiles, and one
// for the calls that keep the order of the rows. All arrive in the order of the keys, where zips and folds put them
// side by side.

import { ascendingKey } from "../../columns/keys.ts";
import { type Field, type Schema, storageOf } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Fold, Measure } from "../../functions/aggregate/folds.ts";
import { aggregateType, aggregateWithId, dependsOnOrder } from "../../functions/aggregates.ts";
import type { Operator } from "../operator.ts";
import { runOperator } from "../runs/run-builder.ts";
import { selectOperator } from "../select.ts";
import { describeOrder, sortPlan } from "../sort/sort.ts";
import { zipOperator } from "./beside-groups.ts";
import { foldOperator } from "./fold.ts";
import {
  type ColumnAggregate,
  describeCalls,
  hashAggregate,
  type ReducedCall,
  withRowForNoInput,
} from "./hash-aggregate.ts";
import { Tee } from "./tee.ts";

function argumentsOf(calls: readonly Pick<ColumnAggregate, "column">[]): number[] {
  return [...new Set(calls.flatMap(({ column }) => column ?? []))];
}

/** @param column where `argument` is among the sorted values */
function compileFold(call: ColumnAggregate, argument: Field, column: number, measure: Measure): Fold {
  const { name, function: verb, parameter } = call;
  const { fold } = aggregateWithId(verb);
  if (!fold) throw new SpillwayError("INTERNAL", `${verb} has no fold.`);
  const type = aggregateType(verb, argument, parameter);
  const storage = storageOf({ type: argument.type });
  return { ...fold({ verb, argument, parameter, type, measure }), result: { name, type }, column, storage };
}

/** The calls as they read from rows that have the keys, and then only these calls' arguments. */
function afterKeys<Call extends Pick<ColumnAggregate, "column">>(
  calls: readonly Call[],
  keyCount: number,
): Call[] {
  const columns = argumentsOf(calls);
  return calls.map((call) =>
    call.column === undefined ? call : { ...call, column: keyCount + columns.indexOf(call.column) },
  );
}

/**
 * Brings groups into the one order in which the branches of an aggregate meet again. Unlike a query's own
 * sort it takes keys of any type, since that order need not mean anything.
 *
 * @param keyCount how many of the first columns it sorts by
 * @param dropped how many of those it leaves out
 */
function sortByGroup(input: Operator, keyCount: number, dropped = 0): Operator {
  const { schema } = input;
  const keys = schema.slice(0, keyCount).map((field, column) => ascendingKey(column, storageOf(field)));
  const plan = sortPlan(schema, keys);
  const narrowed = { ...plan, outputSchema: schema.slice(dropped), spec: { dropped, ...plan.spec } };
  return runOperator("Sort", describeOrder(schema, keys), input, narrowed);
}

/** Builds the parts of an aggregate that needs more than a hash table. Each reads its own copy of the input. */
class Branches {
  /** What the hash aggregate computes: the plain calls, and then what folds must know about each group. */
  readonly reduced: ReducedCall[];
  readonly #schema: Schema;
  readonly #keys: readonly number[];
  readonly #tee: Tee;

  constructor(input: Operator, keyColumns: readonly number[], plain: readonly ReducedCall[]) {
    this.reduced = [...plain];
    this.#schema = input.schema;
    this.#keys = [...keyColumns.keys()];
    this.#tee = new Tee(input, keyColumns);
  }

  /** Comes after every `fold` has been asked for. */
  reduce(): Operator {
    const calls = afterKeys(this.reduced, this.#keys.length);
    return this.#tee.branch(argumentsOf(this.reduced), (rows) => hashAggregate(rows, this.#keys, calls));
  }

  /** The keys, and each of a group's values once. */
  distinct(argument: number): Operator {
    return this.#tee.branch([argument], (rows) => hashAggregate(rows, [...rows.schema.keys()], []));
  }

  /** For quantiles of one argument, or for calls that see rows in their order. Gives a way to add them. */
  fold(calls: readonly ColumnAggregate[]): (groups: Operator) => Operator {
    const [schema, keyCount] = [this.#schema, this.#keys.length];
    const columns = argumentsOf(calls);
    const folds = calls.map((call) => {
      const [column] = argumentsOf([call]);
      return compileFold(call, schema[column], columns.indexOf(column), this.#measure(column));
    });
    const spec = { sizes: this.#measure(undefined)("rows"), folds };
    const sortedBy = keyCount + Number(!dependsOnOrder(calls[0].function));
    return (groups) => {
      const values = this.#tee.branch(columns, (rows) => sortByGroup(rows, sortedBy, keyCount));
      return foldOperator(groups, values, spec, describeCalls(schema, calls).join("; "));
    };
  }

  #measure(argument: number | undefined): Measure {
    return (what) => {
      const [name, column] = what === "rows" ? (["count", undefined] as const) : [what, argument];
      const known = this.reduced.findIndex((call) => call.function === name && call.column === column);
      const index = known >= 0 ? known : this.reduced.push({ name: what, function: name, column }) - 1;
      return this.#keys.length + index;
    };
  }
}

/** A call that takes each value once says so by `distinct` alone, and only where that can matter. */
function normalized(call: ColumnAggregate): ColumnAggregate {
  if (call.function === "countDistinct") return { ...call, function: "count", distinct: true };
  const ignoresRepeats = call.column === undefined || aggregateWithId(call.function).ignoresRepeats;
  return ignoresRepeats ? { ...call, distinct: false } : call;
}

function isPlain(call: ColumnAggregate): boolean {
  return !call.distinct && aggregateWithId(call.function).reduce !== undefined;
}

function byArgument(calls: readonly ColumnAggregate[]): ColumnAggregate[][] {
  return argumentsOf(calls).map((argument) => calls.filter(({ column }) => column === argument));
}

/** Joins results that have the same groups, each with the keys first. The keys come out once. */
function sideBySide(results: readonly Operator[], keyCount: number): Operator {
  const sorted = results.map((result, index) =>
    keyCount === 0 ? result : sortByGroup(result, keyCount, index === 0 ? 0 : keyCount),
  );
  return sorted.reduce((groups, more) => zipOperator(groups, more));
}

/**
 * A row for each group: its keys, and then a column for each call. Whatever the calls are, it is made of
 * hash aggregates and sorts, which spill, and of steps that hold a batch or two.
 */
export function aggregateOperator(
  input: Operator,
  keyColumns: readonly number[],
  asWritten: readonly ColumnAggregate[],
  mostGroups?: number,
): Operator {
  for (const { function: name, column, parameter } of asWritten) {
    aggregateType(name, column === undefined ? undefined : input.schema[column], parameter);
  }
  const calls = asWritten.map(normalized);
  const plain = calls.filter(isPlain);
  if (plain.length === calls.length) return hashAggregate(input, keyColumns, plain, mostGroups);

  const distinct = byArgument(calls.filter((call) => call.distinct));
  const ordered = calls.filter((call) => !call.distinct && !isPlain(call));
  const inRowOrder = ordered.filter((call) => dependsOnOrder(call.function));
  // Lists come last, so that a long one is not copied again.
  const folded = byArgument(ordered.filter((call) => !dependsOnOrder(call.function)));
  if (inRowOrder.length > 0) folded.push(inRowOrder);

  const keyCount = keyColumns.length;
  const ofValues = (values: Operator, alike: readonly ColumnAggregate[]): Operator => {
    const once = alike.map((call) => ({ ...call, column: keyCount, distinct: false }));
    return aggregateOperator(values, [...keyColumns.keys()], once);
  };
  if (distinct.length === 1 && plain.length + folded.length === 0)
    return ofValues(hashAggregate(input, [...keyColumns, ...argumentsOf(calls)], []), calls);

  const branches = new Branches(input, keyColumns, plain);
  const addFolds = folded.map((alike) => branches.fold(alike));
  const { reduced } = branches;
  const results = [
    ...(reduced.length > 0 ? [branches.reduce()] : []),
    ...distinct.map((alike) => ofValues(branches.distinct(argumentsOf(alike)[0]), alike)),
  ];
  const whole = addFolds.reduce((groups, addFold) => addFold(groups), sideBySide(results, keyCount));

  const computed: readonly object[] = [...reduced, ...distinct.flat(), ...folded.flat()];
  const columns = calls.map((call) => keyCount + computed.indexOf(call));
  const selected = selectOperator(whole, [...keyColumns.keys(), ...columns]);
  return keyCount > 0 ? selected : withRowForNoInput({ ...selected, run: undefined }, calls);
}
