import { timestampUnitsIn } from "../../columns/type-tree.ts";
import { type Expression, partsOf } from "../../functions/expression.ts";
import { Binder } from "../plan/bind/binder.ts";
import type { PlanNode } from "../plan/nodes.ts";
import type { Planner } from "../plan/planner.ts";
import { preorder } from "../plan/recursion.ts";
import { childrenOf, type Relation } from "../plan/relations.ts";

function expressionsOf(relation: Relation): readonly Expression[] {
  if (relation.kind === "project") return [...relation.computed.values()];
  return "conditions" in relation ? relation.conditions : [];
}

/** Whether the query makes timestamps in nanoseconds that may lie beyond their range, the years 1677 to 2262. */
export async function mayOverflowNanoseconds(planner: Planner, node: PlanNode): Promise<boolean> {
  const relations = preorder(await new Binder(planner).bindResult(node), childrenOf);
  return relations
    .flatMap(expressionsOf)
    .flatMap((expression) => partsOf(expression))
    .some((part) => part.kind === "call" && part.mayFail && timestampUnitsIn(part.type).includes("ns"));
}
