import { dependsOnOrder } from "../../../functions/aggregates.ts";
import { each, type Recursion, recurse } from "../recursion.ts";
import { childrenOf, type Relation, withChildren } from "../relations.ts";

function seesOrderOfInput(relation: Relation, isOwnOrderSeen: boolean): boolean {
  switch (relation.kind) {
    case "project":
    case "filter":
    case "union":
      return isOwnOrderSeen;
    case "aggregate":
      return relation.aggregates.some((aggregate) => dependsOnOrder(aggregate.function));
    case "join":
      return false;
    default:
      // A sort is stable, and the caller's function is called in the order of the rows.
      return true;
  }
}

function* visit(relation: Relation, isOrderSeen: boolean): Recursion<Relation> {
  if (relation.kind === "sort" && relation.count === Infinity && !isOrderSeen)
    return yield visit(relation.input, false);
  const isSeen = seesOrderOfInput(relation, isOrderSeen);
  return withChildren(relation, yield* each(childrenOf(relation), (input) => visit(input, isSeen)));
}

/** Drops each sort whose order nothing above it can tell. */
export function dropUnseenSorts(root: Relation): Relation {
  return recurse(visit(root, true));
}
