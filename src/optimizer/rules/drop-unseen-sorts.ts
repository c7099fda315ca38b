import { dependsOnOrder } from "../../../functions/aggregates.ts";
import type { Column } from "../../../functions/expression.ts";
import type { Relation } from "../../logical/relation.ts";
import { columnsReadBy, descend, mapChildren, type Recursion } from "../../logical/walk.ts";
import { fullOrderOf, treatsPeersAlike } from "../../logical/windows.ts";
import { forEachTree } from "../rule.ts";

/** Drops each sort whose order nothing above it can tell. */
export const dropUnseenSorts = forEachTree((root) => visit(root, true, new Set()));

/** @param read what the sorts and windows above it read */
function seesOrderOfInput(relation: Relation, isOwnOrderSeen: boolean, read: ReadonlySet<Column>): boolean {
  switch (relation.kind) {
    case "compute":
    case "filter":
    case "repeat":
    case "unpivot":
    case "union":
      return isOwnOrderSeen;
    case "aggregate":
      return relation.calls.some((call) => dependsOnOrder(call.function));
    case "number":
      return isOwnOrderSeen || !relation.ordinal.onlyOrders || read.has(relation.ordinal);
    case "window":
      return (
        relation.calls.some((call) => call.tieBreaker === undefined && !treatsPeersAlike(call)) ||
        (isOwnOrderSeen &&
          relation.calls.every((call) => call.partition.length + fullOrderOf(call).length === 0))
      );
    case "join":
      return false;
    default:
      // A sort is stable, and the caller's function is called in the order of the rows.
      return true;
  }
}

function* visit(relation: Relation, isOrderSeen: boolean, read: Set<Column>): Recursion<Relation> {
  if (relation.kind === "sort" && relation.count === Infinity && !isOrderSeen)
    return yield* descend(visit(relation.input, false, read));
  if (relation.kind === "sort" || relation.kind === "window")
    for (const column of columnsReadBy(relation)) read.add(column);
  const isSeen = seesOrderOfInput(relation, isOrderSeen, read);
  // The order of its right settles an as-of join's ties.
  const breaksTies = relation.kind === "join" && relation.asOf && relation.right;
  return yield* mapChildren(relation, (input) => visit(input, isSeen || input === breaksTies, read));
}
