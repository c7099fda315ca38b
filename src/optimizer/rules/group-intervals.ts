import { type Column, referenceTo } from "../../../functions/expression.ts";
import { equalityKeyOf } from "../../../functions/types/order.ts";
import type { AggregateCall, Relation } from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** Equal intervals may differ in their bytes. So a group goes by their length, and shows any one of them. */
export const groupIntervals = forEachTree((root) => rewriteUpwards(root, regrouped));

function regrouped(relation: Relation): Relation {
  if (relation.kind !== "aggregate" && relation.kind !== "head") return relation;
  const added = new AddedColumns();
  const keyOf = (column: Column): Column => added.columnFor(equalityKeyOf(referenceTo(column)));
  const keys = relation.keys.map(keyOf);
  if (relation.kind === "head") return { ...relation, keys, input: added.addTo(relation.input) };
  const calls = relation.calls.map((call) => {
    const countsDistinct = call.function === "countDistinct" || (call.function === "count" && call.distinct);
    return countsDistinct && call.argument ? { ...call, argument: keyOf(call.argument) } : call;
  });
  const shown = relation.keys
    .filter((key, place) => key !== keys[place])
    .map((key): AggregateCall => ({ result: key, function: "anyValue", argument: key }));
  return { ...relation, keys, calls: [...calls, ...shown], input: added.addTo(relation.input) };
}
