import { type Column, type Expression, referenceTo } from "../../../functions/expression.ts";
import { compute, type LogicalPlan, type Relation, type Subplan } from "../../logical/relation.ts";
import { each, type Recursion, referencesIn, rewriteUpwards, sharedInOrder } from "../../logical/walk.ts";

/** Puts a subplan that is read only once in the place of its reference, where other rules can reach into it. */
export function* inlineSubplans(plan: LogicalPlan): Recursion<LogicalPlan> {
  const ordered = sharedInOrder(plan);
  if (ordered.length === 0) return { main: plan.main, shared: new Map() };
  const uses = new Map<number, number>();
  for (const id of [plan.main, ...ordered.map(([, subplan]) => subplan)].flatMap(referencesIn))
    uses.set(id, (uses.get(id) ?? 0) + 1);
  const [shared, inlined] = [new Map<number, Subplan>(), new Map<number, Subplan>()];

  function inline(relation: Relation): Relation {
    const subplan = relation.kind === "reference" && inlined.get(relation.subplan);
    if (!subplan) return relation;
    const aliases = new Map<Column, Expression>();
    for (const [column, key] of relation.columns) {
      const output = subplan.outputs.get(key);
      if (output && output !== column) aliases.set(column, referenceTo(output));
    }
    return compute(subplan.relation, aliases);
  }

  yield* each(ordered, function* ([id, subplan]) {
    const relation = yield* rewriteUpwards(subplan.relation, inline);
    (uses.get(id) === 1 ? inlined : shared).set(id, { ...subplan, relation });
  });
  return { main: { ...plan.main, relation: yield* rewriteUpwards(plan.main.relation, inline) }, shared };
}
