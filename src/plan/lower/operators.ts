import type { Member } from "../../../columns/types.ts";
import { allOf } from "../../../functions/conjuncts.ts";
import { type Expression, referenceTo } from "../../../functions/expression.ts";
import { aggregateOperator } from "../../../operators/aggregate/aggregate.ts";
import { callFunctionOperator } from "../../../operators/call-function.ts";
import { computeOperator } from "../../../operators/compute/compute.ts";
import { headOperator } from "../../../operators/head/head.ts";
import { joinOperator } from "../../../operators/join/join.ts";
import { limitOperator } from "../../../operators/limit.ts";
import type { Operator } from "../../../operators/operator.ts";
import { selectOperator } from "../../../operators/select.ts";
import { type SortColumn, sortOperator } from "../../../operators/sort/sort.ts";
import { topOperator } from "../../../operators/sort/top.ts";
import { unionOperator } from "../../../operators/union.ts";
import type { Estimate } from "../estimate.ts";
import {
  expressionOf,
  type Filter,
  type Join,
  type OrderKey,
  type Projection,
  type Relation,
  type ScanRelation,
} from "../relations.ts";

/** An operator whose schema has the columns of its relation, in their order. */
export interface Lowered {
  readonly operator: Operator;
  readonly estimate: Estimate;
}

type Positions = (column: Member) => number;

/** In constant time, since there may be thousands. -1 for a column that is not there. */
function positionsIn({ columns }: Relation): Positions {
  const positions = new Map(columns.map((column, index) => [column, index]));
  return (column) => positions.get(column) ?? -1;
}

function sortColumns(order: readonly OrderKey[], positionOf: Positions): SortColumn[] {
  return order.map((key) => ({ ...key, column: positionOf(key.column) }));
}

function originalOf(projection: Projection, column: Member): Member | undefined {
  const expression = expressionOf(projection, column);
  return expression.kind === "column" ? expression.column : undefined;
}

/** Whether it takes more than a new header. Operators change values in place, so no two columns share theirs. */
export function isComputed(projection: Projection): boolean {
  const originals = new Set(projection.columns.map((column) => originalOf(projection, column)));
  return originals.has(undefined) || originals.size < projection.columns.length;
}

/** @param input the operator of the filter's input, where there is a filter */
function compute(relation: Projection | Filter, input: Operator, allowCodes: boolean): Operator {
  const filter = relation.kind === "filter" ? relation : relation.input;
  const outputOf = (column: Member): Expression =>
    relation.kind === "project" ? expressionOf(relation, column) : referenceTo(column);
  return computeOperator(input, {
    inputColumns: filter.columns,
    conditions: filter.kind === "filter" ? filter.conditions : [],
    outputs: relation.columns.map((column) => ({ name: column.name, expression: outputOf(column) })),
    allowCodes,
  });
}

function join(relation: Join, [left, right]: readonly Lowered[], allowCodes: boolean): Operator {
  const { how, keys, conditions } = relation;
  const [inLeft, inRight] = [positionsIn(relation.left), positionsIn(relation.right)];
  const sides = { leftColumns: relation.left.columns, rightColumns: relation.right.columns };
  return joinOperator({
    left: left.operator,
    right: right.operator,
    how,
    leftKeys: keys.map((key) => inLeft(key.left)),
    rightKeys: keys.map((key) => inRight(key.right)),
    estimatedBytes: { left: left.estimate.bytes, right: right.estimate.bytes },
    output: relation.columns.map((column) =>
      inLeft(column) >= 0
        ? { side: "left", column: inLeft(column) }
        : { side: "right", column: inRight(column) },
    ),
    decodes: !allowCodes,
    condition: conditions.length > 0 ? { expression: allOf(conditions), ...sides } : undefined,
  });
}

export function operatorOf(
  relation: Exclude<Relation, ScanRelation>,
  inputs: readonly Lowered[],
  allowCodes: boolean,
): Operator {
  if (relation.kind === "join") return join(relation, inputs, allowCodes);
  if (relation.kind === "union")
    return unionOperator(
      inputs.map(({ operator }) => operator),
      relation.columns,
    );
  const [{ operator: input }] = inputs;
  const positionOf = positionsIn(relation.input);
  switch (relation.kind) {
    case "filter":
      return compute(relation, input, allowCodes);
    case "project": {
      if (relation.input.kind === "filter" || isComputed(relation))
        return compute(relation, input, allowCodes);
      const kept = relation.columns.map((column) => positionOf(originalOf(relation, column) ?? column));
      return selectOperator(
        input,
        kept,
        relation.columns.map(({ name }) => name),
      );
    }
    case "call": {
      const kept = relation.columns.filter((column) => column !== relation.result).map(positionOf);
      return callFunctionOperator(input, { ...relation, argument: positionOf(relation.argument), kept });
    }
    case "limit":
      return limitOperator(input, relation.count, relation.offset);
    case "sort": {
      const keys = sortColumns(relation.order, positionOf);
      return relation.count === Infinity
        ? sortOperator(input, keys)
        : topOperator(input, keys, relation.count);
    }
    case "head":
      return headOperator(
        input,
        relation.keys.map(positionOf),
        sortColumns(relation.order, positionOf),
        relation.count,
      );
    case "aggregate": {
      const calls = relation.aggregates.map(({ result, argument, ...call }) => ({
        ...call,
        name: result.name,
        column: argument && positionOf(argument),
      }));
      return aggregateOperator(input, relation.keys.map(positionOf), calls);
    }
  }
}
