import { aggregateType, aggregateWithId, dependsOnOrder } from "../../functions/aggregates.ts";
import type { Operator } from "../operator.ts";
import { selectOperator } from "../select.ts";
import { argumentsOf, Branches, sortByGroup } from "./branches/branches.ts";
import { zipOperator } from "./branches/zip.ts";
import { withRowForNoInput } from "./empty-group.ts";
import type { AggregateCall } from "./functions.ts";
import { hashAggregate } from "./hash-aggregate.ts";

export type { AggregateCall };

/** A call that takes each value once says so by `distinct` alone, and only where that can matter. */
function normalized(call: AggregateCall): AggregateCall {
  if (call.function === "countDistinct") return { ...call, function: "count", distinct: true };
  const ignoresRepeats = call.column === undefined || aggregateWithId(call.function).ignoresRepeats;
  return ignoresRepeats ? { ...call, distinct: false } : call;
}

function isPlain(call: AggregateCall): boolean {
  return !call.distinct && aggregateWithId(call.function).reduce !== undefined;
}

function byArgument(calls: readonly AggregateCall[]): AggregateCall[][] {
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
  asWritten: readonly AggregateCall[],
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
  const ofValues = (values: Operator, alike: readonly AggregateCall[]): Operator => {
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
