import {
  type Column,
  type Expression,
  ExpressionMap,
  referenceTo,
  substituter,
} from "../../../functions/expression.ts";
import { signatureOf } from "../../logical/aggregate-calls.ts";
import { compute, type LogicalPlan, type Relation, type Subplan } from "../../logical/relation.ts";
import type { StandIn } from "../../logical/set-operations.ts";
import {
  each,
  mapExpressions,
  mapOperands,
  type Recursion,
  rewriteUpwards,
  sharedInOrder,
} from "../../logical/walk.ts";

/**
 * Has one column stand for all that are the same: copies of it, and equal expressions or aggregates. Equal parts
 * within the expressions of one operator become one step when those are compiled.
 */
export function* shareExpressions(plan: LogicalPlan): Recursion<LogicalPlan> {
  const shared = yield* each(sharedInOrder(plan), function* ([id, subplan]) {
    return [id, yield* shareInTree(subplan)] as const;
  });
  return { main: yield* shareInTree(plan.main), shared: new Map(shared) };
}

function* shareInTree(subplan: Subplan): Recursion<Subplan> {
  const twins = new Map<Column, Column>();
  const twinOf = (column: Column): Column => twins.get(column) ?? column;
  const substitute = substituter({
    get: (column) => (twins.has(column) ? referenceTo(twinOf(column)) : undefined),
  });
  /** Notes the twin, and says whether the column is the first of its kind. */
  const isFirst = (column: Column, first: Column): boolean => first === column || !twins.set(column, first);

  function share(given: Relation): Relation {
    const relation = twins.size === 0 ? given : mapOperands(mapExpressions(given, substitute), twinOf);
    if (relation.kind === "compute") {
      const known = new ExpressionMap<Column>();
      const firstFor = (column: StandIn, value: Expression): Column =>
        value.kind === "column"
          ? value.column
          : column.isStandIn
            ? column
            : known.intern(value, () => column);
      const computed = [...relation.computed].filter(([column, value]) =>
        isFirst(column, firstFor(column, value)),
      );
      return compute(relation.input, new Map(computed));
    }
    if (relation.kind !== "aggregate") return relation;
    const known = new Map(relation.calls.toReversed().map((call) => [signatureOf(call), call.result]));
    const calls = relation.calls.filter((call) =>
      isFirst(call.result, known.get(signatureOf(call)) ?? call.result),
    );
    return { ...relation, calls };
  }

  const relation = yield* rewriteUpwards(subplan.relation, share);
  const outputs = new Map([...subplan.outputs].map(([key, column]) => [key, twinOf(column)]));
  return { ...subplan, relation, outputs };
}
