// Aggregates over windows that are a grouping of the frames' rows, joined back: those that no lookup computes, and
// plain ones of whole partitions where nothing else needs the sort.

import { hasOrder } from "../../../columns/types.ts";
import { aggregateWithId, dependsOnOrder } from "../../../functions/aggregates.ts";
import {
  type Column,
  type Expression,
  newColumn,
  referenceTo,
  rewriter,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import { asRowNumber, nthIn, type RowRange, rowsIn, when } from "../../../functions/windows.ts";
import {
  type Aggregate,
  type AggregateCall,
  aggregate,
  ascending,
  compute,
  join,
  ONE_ROW,
  type Relation,
  SharedRelation,
  type Subplan,
  type WindowCall,
} from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { columnsOf, columnsReadBy, mapOperands } from "../../logical/walk.ts";
import { isWholePartition } from "../../logical/windows.ts";
import { notDistinct } from "../comparisons.ts";

/** An aggregate that no lookup computes, such as a list, or a median of a whole partition. */
export interface GroupedFrame {
  readonly call: AggregateCall;
  readonly frame: readonly RowRange[];
  /** The first of the rows that are known to have this frame. */
  readonly owner: Expression;
  /** All the rows of a partition have that for their frame. */
  readonly isWholePartition: boolean;
}

/** The rows of every frame, each with its frame's `key`. Their columns are those that `copyOf` gives. */
interface Members {
  readonly relation: Relation;
  readonly key: Column;
  readonly copyOf: (column: Column) => Column;
}

/** Pairs each row that owns a frame with the rows of that. */
function pairsOf(
  rows: SharedRelation,
  owner: Column,
  position: Expression,
  frame: readonly RowRange[],
  read: readonly Column[],
): Members {
  const own = rows.copy();
  const table = rows.copy(read);
  const ofOwn = rewriter((part) => (part.kind === "column" ? referenceTo(own.copyOf(part.column)) : part));
  const [count, ordinal] = [newColumn("rows of the frame", INT64), newColumn("place", INT64)];
  const size = when(bindCall("eq", [position, referenceTo(owner)]), rowsIn(frame), 0);
  const input = compute(own.relation, new Map([[count, ofOwn(size)]]));
  const results = read.map(({ name, type }) => newColumn(name, type));
  const inputs = [ofOwn(nthIn(frame, referenceTo(ordinal)))];
  return {
    relation: {
      kind: "lookup",
      input: { kind: "repeat", input, count, ordinal },
      table: table.relation,
      lookups: [{ kind: "fetch", inputs, columns: read.map(table.copyOf), results }],
      name: "Window",
      detail: "the rows of each frame",
    },
    key: own.copyOf(owner),
    copyOf: (column) => results[read.indexOf(column)],
  };
}

/** A list of distinct values has them in the order in which its frame first does. */
function groupsOf(grouping: Aggregate, { relation, key, copyOf }: Members): Aggregate {
  const [call] = (mapOperands(grouping, copyOf) as Aggregate).calls;
  if (!call.distinct || !call.argument || call.order || !dependsOnOrder(call.function))
    return aggregate(relation, [key], [call]);
  const ordinal = newColumn("place", INT64);
  const keys = [...new Set([key, call.argument, call.filter ?? key])];
  const firsts: Relation = {
    kind: "head",
    input: { kind: "number", input: relation, ordinal },
    keys,
    order: [],
    count: 1,
  };
  return aggregate(firsts, [key], [{ ...call, distinct: false, order: [ascending(ordinal)] }]);
}

/** Adds each call's result by a GROUP BY of the frames' rows, which spills, and a join. */
export function withGroupedFrames(
  input: Relation,
  position: Expression,
  calls: readonly GroupedFrame[],
  shared: Map<number, Subplan>,
): Relation {
  if (calls.length === 0) return input;
  const added = new AddedColumns();
  const keys = calls.map(({ owner }) => added.columnFor(owner));
  const stored = added.addTo(input);
  const rows = new SharedRelation(shared, "rows of a window", stored, columnsOf(stored));
  return calls.reduce<Relation>((relation, { call, frame, isWholePartition }, index) => {
    const result = newColumn(call.result.name, call.result.type);
    const grouping = aggregate(ONE_ROW, [], [{ ...call, result }]);
    const whole = rows.copy();
    const members = isWholePartition
      ? { ...whole, key: whole.copyOf(keys[index]) }
      : pairsOf(rows, keys[index], position, frame, [...new Set(columnsReadBy(grouping))]);
    const groups = groupsOf(grouping, members);
    const isOwn = bindCall("eq", [referenceTo(keys[index]), referenceTo(members.key)]);
    const value = aggregateWithId(call.function).isCount
      ? bindCall("coalesce", [referenceTo(result), asRowNumber(0)])
      : referenceTo(result);
    return compute(join("left", relation, groups, [isOwn]), new Map([[call.result, value]]));
  }, rows.inPlace());
}

/** The calls, if all are plain aggregates of whole partitions by the same keys, and so need no sort. */
export function totalsOf(windows: readonly WindowCall[]): AggregateCall[] | undefined {
  const [{ partition: keys }] = windows;
  const totals = windows.flatMap((window) => {
    const { call, partition } = window;
    const isAlike = partition.length === keys.length && partition.every((key) => keys.includes(key));
    const isPlain = !("inputs" in call) && !call.distinct && !call.order && !call.filter;
    return isAlike &&
      isPlain &&
      isWholePartition(window) &&
      window.order.length === 0 &&
      aggregateWithId(call.function).reduce
      ? call
      : [];
  });
  const mayJoin = keys.length > 0 && keys.every(({ type }) => hasOrder(type) && type.kind !== "null");
  return mayJoin && totals.length === windows.length ? totals : undefined;
}

/** Joins each row to the aggregates of its group. */
export function withTotals(
  input: Relation,
  keys: readonly Column[],
  totals: readonly AggregateCall[],
  shared: Map<number, Subplan>,
): Relation {
  const rows = new SharedRelation(shared, "rows of a window", input, columnsOf(input));
  const { relation, copyOf } = rows.copy();
  const groups = mapOperands(aggregate(relation, keys, totals), copyOf);
  return join(
    "inner",
    rows.inPlace(),
    groups,
    keys.map((key) => notDistinct(key, copyOf(key))),
  );
}
