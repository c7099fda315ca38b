// The operator for each kind of relation. Operators know columns by their place.

import { withoutCodes } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { allOf } from "../../functions/branching.ts";
import { describe } from "../../functions/describe.ts";
import { type Column, newColumn, referenceTo } from "../../functions/expression.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import { aggregateOperator } from "../../operators/aggregate/aggregate.ts";
import type { FunctionInUse } from "../../operators/call-function.ts";
import { callFunctionOperator } from "../../operators/call-function.ts";
import { computeOperator } from "../../operators/compute/compute.ts";
import { joinOperator } from "../../operators/join/join.ts";
import { limitOperator, numberRowsOperator } from "../../operators/limit.ts";
import type { RangeOutput } from "../../operators/lookup/range-join.ts";
import { rangeJoinOperator } from "../../operators/lookup/range-join.ts";
import type { Operator } from "../../operators/operator.ts";
import { repeatOperator } from "../../operators/repeat.ts";
import { selectOperator } from "../../operators/select.ts";
import type { SharedRows } from "../../operators/shared.ts";
import { headOperator, sortOperator, topOperator } from "../../operators/sort/sort.ts";
import { unpivotOperator } from "../../operators/unpivot.ts";
import type { GroupingSets, JoinRange, LookUp, Window } from "../logical/relation.ts";
import {
  type AggregateCall,
  type Compute,
  describeInequality,
  type Filter,
  isStrict,
  type Join,
  looksUpwards,
  type OrderKey,
  onlyTestsRight,
  type Relation,
  type Side,
} from "../logical/relation.ts";

/** An operator, and the columns that it gives. */
export interface Lowered {
  readonly operator: Operator;
  readonly columns: readonly Column[];
}

/** Exactly the columns that are wanted of an operator, and their names if those are not their own. */
export interface Outputs {
  readonly columns: readonly Column[];
  readonly names?: readonly string[] | undefined;
}

/** In constant time, since there may be thousands. -1 for a column that is not there. */
function placesIn(columns: readonly Column[]): (column: Column) => number {
  const places = new Map(columns.map((column, place) => [column, place]));
  return (column) => places.get(column) ?? -1;
}

/** One operator does the work of a filter and of the computation above it. */
export function computing(
  input: Lowered,
  { conditions = [], computed = new Map() }: Partial<Pick<Filter, "conditions"> & Pick<Compute, "computed">>,
  { columns, names }: Outputs,
  allowCodes: boolean,
): Lowered {
  const outputs = columns.map((column, place) => ({
    name: names?.[place] ?? column.name,
    expression: computed.get(column) ?? referenceTo(column),
  }));
  return {
    columns,
    operator: computeOperator(input.operator, {
      inputColumns: input.columns,
      conditions,
      outputs,
      allowCodes,
    }),
  };
}

/** Takes only a new header, unless a column comes twice: operators change values in place, so no two may share theirs. */
export function arranged(input: Lowered, outputs: Outputs): Lowered {
  const { columns, names } = outputs;
  if (new Set(columns).size < columns.length) return computing(input, {}, outputs, true);
  const { schema } = input.operator;
  const isAsWanted = (column: Column, place: number): boolean =>
    column === input.columns[place] && (!names || names[place] === schema[place].name);
  if (columns.length === input.columns.length && columns.every(isAsWanted)) return input;
  return { columns, operator: selectOperator(input.operator, columns.map(placesIn(input.columns)), names) };
}

export function joining(
  { how, keys, conditions, mark }: Join,
  sides: Readonly<Record<Side, Lowered & { readonly estimatedBytes: number }>>,
  isRead: (column: Column) => boolean,
  allowCodes: boolean,
): Lowered {
  const { left, right } = sides;
  const given = {
    left: left.columns.concat(mark ?? []),
    right: onlyTestsRight({ how }) ? [] : right.columns,
  };
  const [inLeft, inRight] = [placesIn(given.left), placesIn(right.columns)];
  const columns = [...given.left, ...given.right].filter(isRead);
  const operator = joinOperator({
    how,
    left: left.operator,
    right: right.operator,
    leftKeys: keys.map((key) => inLeft(key.left)),
    rightKeys: keys.map((key) => inRight(key.right)),
    estimatedBytes: { left: left.estimatedBytes, right: right.estimatedBytes },
    output: columns.map((column) =>
      inLeft(column) >= 0
        ? { side: "left", column: inLeft(column) }
        : { side: "right", column: inRight(column) },
    ),
    markName: mark?.name,
    decodes: !allowCodes,
    condition:
      conditions.length > 0
        ? { expression: allOf(conditions), leftColumns: left.columns, rightColumns: right.columns }
        : undefined,
  });
  return { operator, columns };
}

export function rangeJoining(
  { how, conditions, mark }: Join,
  { start, end, bound, onlyLast }: JoinRange,
  left: Lowered,
  right: { readonly buffer: SharedRows; readonly columns: readonly Column[] },
  isRead: (column: Column) => boolean,
): Lowered {
  if (how === "right" || how === "full") throw new SpillwayError("INTERNAL", `A ${how} join has a range.`);
  const [inLeft, inRight] = [placesIn(left.columns), placesIn(right.columns)];
  const columns = [...left.columns, ...(onlyTestsRight({ how }) ? [] : right.columns)]
    .concat(mark ?? [])
    .filter(isRead);
  const outputOf = (column: Column): RangeOutput => {
    if (column === mark) return { side: "mark", column: 0 };
    return inLeft(column) >= 0
      ? { side: "left", column: inLeft(column) }
      : { side: "right", column: inRight(column) };
  };
  const kind = onlyLast && !onlyTestsRight({ how }) ? `${how}, as of` : how;
  const operator = rangeJoinOperator(left.operator, {
    how,
    onlyLast,
    detail: [
      kind,
      ...(bound ? [describeInequality(bound)] : []),
      ...conditions.map((part) => describe(part)),
    ].join("; "),
    schema: withoutCodes(columns),
    table: right.buffer,
    start: inLeft(start),
    end: inLeft(end),
    bound: bound && {
      left: inLeft(bound.left),
      right: inRight(bound.right),
      sign: looksUpwards(bound) ? 1 : -1,
      isStrict: isStrict(bound),
    },
    outputs: columns.map(outputOf),
    condition:
      conditions.length > 0
        ? { expression: allOf(conditions), leftColumns: left.columns, rightColumns: right.columns }
        : undefined,
  });
  return { operator, columns };
}

type Unary = Exclude<
  Extract<Relation, { input: Relation }>,
  Compute | Filter | GroupingSets | Window | LookUp
>;

/** @param isRead whether anything above reads a column */
export function unary(
  relation: Unary,
  { operator: input, columns }: Lowered,
  isRead: (column: Column) => boolean,
  functions: readonly FunctionInUse[],
): Lowered {
  const placeOf = placesIn(columns);
  const inOrder = (
    order: readonly OrderKey[],
  ): { column: number; descending: boolean; nullsFirst: boolean }[] =>
    order.map((key) => ({ ...key, column: placeOf(key.column) }));
  const kept = columns.filter(isRead);
  switch (relation.kind) {
    case "call": {
      const { result, values, condition } = relation;
      const call = {
        function: functions[relation.function],
        result,
        values: values.map(placeOf),
        condition: condition && placeOf(condition),
        kept: kept.map(placeOf),
      };
      return { operator: callFunctionOperator(input, call), columns: [...kept, result] };
    }
    case "repeat": {
      const ordinal = isRead(relation.ordinal) ? relation.ordinal : undefined;
      const items = [...(relation.items ?? [])];
      const operator = repeatOperator(
        input,
        placeOf(relation.count),
        kept.map(placeOf),
        ordinal?.name,
        items.map(([item, list]) => ({ item, list: placeOf(list) })),
      );
      return {
        operator,
        columns: kept.concat(
          ordinal ?? [],
          items.map(([item]) => item),
        ),
      };
    }
    case "unpivot": {
      const name = [relation.name].filter(isRead);
      const values = [...relation.values].map(([column, from]) => ({
        name: column.name,
        columns: from.map(placeOf),
      }));
      const request = { kept: kept.map(placeOf), names: relation.names, name: name[0]?.name, values };
      return {
        operator: unpivotOperator(input, request),
        columns: [...kept, ...name, ...relation.values.keys()],
      };
    }
    case "number":
      return {
        operator: numberRowsOperator(input, relation.ordinal.name),
        columns: [...columns, relation.ordinal],
      };
    case "limit":
      return { operator: limitOperator(input, relation.count, relation.offset), columns };
    case "sort": {
      const { order, count } = relation;
      return {
        operator:
          count === Infinity
            ? sortOperator(input, inOrder(order))
            : topOperator(input, inOrder(order), count),
        columns,
      };
    }
    case "head":
      return {
        operator: headOperator(input, relation.keys.map(placeOf), inOrder(relation.order), relation.count),
        columns,
      };
    case "aggregate": {
      const { keys } = relation;
      // Something must make the one row that an aggregate without keys gives.
      const calls =
        keys.length + relation.calls.length > 0
          ? relation.calls
          : [{ result: newColumn("rows", INT64), function: "count" } as const];
      const placed = calls.map((call: AggregateCall) => ({
        name: call.result.name,
        function: call.function,
        column: call.argument && placeOf(call.argument),
        parameter: call.parameter,
        distinct: call.distinct,
      }));
      return {
        operator: aggregateOperator(input, keys.map(placeOf), placed, relation.mostGroups),
        columns: [...keys, ...calls.map(({ result }) => result)],
      };
    }
  }
}
