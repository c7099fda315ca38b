import { dependsOnOrder } from "../../../functions/aggregates.ts";
import { descend, type Recursion } from "../../logical/recursion.ts";
import type { Relation } from "../../logical/relation.ts";
import { mapChildren } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

function seesOrderOfInput(relation: Relation, isOwnOrderSeen: boolean): boolean {
  switch (relation.kind) {
    case "compute":
    case "filter":
    case "repeat":
    case "unpivot":
    case "union":
      return isOwnOrderSeen;
    case "aggregate":
      return relation.calls.some((call) => dependsOnOrder(call.function));
    case "join":
      return false;
    default:
      // A sort is stable, and the caller's function is called in the order of the rows.
      return true;
  }
}

function* visit(relation: Relation, isOrderSeen: boolean): Recursion<Relation> {
  if (relation.kind === "sort" && relation.count === Infinity && !isOrderSeen)
    return yield* descend(visit(relation.input, false));
  const isSeen = seesOrderOfInput(relation, isOrderSeen);
  return yield* mapChildren(relation, (input) => visit(input, isSeen));
}

/** Drops each sort whose order nothing above it can tell. */
export const dropUnseenSorts = forEachTree((root) => visit(root, true));
