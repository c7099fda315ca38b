import type { Member } from "../../../columns/types.ts";
import { aggregateType } from "../../../functions/aggregates.ts";
import { columnsIn } from "../../../functions/expression.ts";
import { each, type Recursion, recurse } from "../recursion.ts";
import {
  type BoundAggregate,
  type Filter,
  type Head,
  type Limit,
  project,
  type Relation,
  type Sort,
} from "../relations.ts";

function countOfRows(): BoundAggregate {
  return {
    result: { name: "rows", type: aggregateType("count", undefined) },
    function: "count",
    argument: undefined,
  };
}

function readBy(relation: Filter | Limit | Sort | Head): Member[] {
  if (relation.kind === "filter") return relation.conditions.flatMap(columnsIn);
  if (relation.kind === "limit") return [];
  return [...relation.order.map(({ column }) => column), ...(relation.kind === "head" ? relation.keys : [])];
}

/** Gives a relation that has just those of its columns that are in `needed`, in their order. */
function* prune(relation: Relation, needed: readonly Member[]): Recursion<Relation> {
  const wanted = new Set(needed);
  const columns = relation.columns.filter((column) => wanted.has(column));
  switch (relation.kind) {
    case "scan":
      return { ...relation, columns };
    case "project": {
      const computed = new Map([...relation.computed].filter(([column]) => wanted.has(column)));
      const input = yield prune(relation.input, [...columns, ...[...computed.values()].flatMap(columnsIn)]);
      return project(input, columns, computed);
    }
    case "call":
      if (!wanted.has(relation.result)) return yield prune(relation.input, columns);
      return { ...relation, columns, input: yield prune(relation.input, [...columns, relation.argument]) };
    case "aggregate": {
      const { keys } = relation;
      const used = relation.aggregates.filter(({ result }) => wanted.has(result));
      // Something must make the one row that an aggregate without keys gives.
      if (keys.length + used.length === 0) used.push(countOfRows());
      const input = yield prune(relation.input, [...keys, ...used.flatMap(({ argument }) => argument ?? [])]);
      const own = [...keys, ...used.map(({ result }) => result)];
      return project({ ...relation, input, aggregates: used, columns: own }, columns);
    }
    case "union": {
      const inputs = yield* each(relation.inputs, (input) =>
        prune(
          input,
          input.columns.filter((_, index) => wanted.has(relation.columns[index])),
        ),
      );
      return { ...relation, columns, inputs };
    }
    case "join": {
      const keys = relation.keys.flatMap(({ left, right }) => [left, right]);
      const read = [...columns, ...keys, ...relation.conditions.flatMap(columnsIn)];
      return {
        ...relation,
        columns,
        left: yield prune(relation.left, read),
        right: yield prune(relation.right, read),
      };
    }
    default: {
      const input = yield prune(relation.input, [...columns, ...readBy(relation)]);
      return project({ ...relation, input, columns: input.columns }, columns);
    }
  }
}

/** Leaves out every column, aggregate and call that the result does not depend on. */
export function pruneColumns(root: Relation): Relation {
  return recurse(prune(root, root.columns));
}
