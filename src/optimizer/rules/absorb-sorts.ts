import type { Compute, Filter, OrderKey, Relation } from "../../logical/relation.ts";
import { withoutRepeatedKeys } from "../../logical/relation.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** A sort below a `head` or another sort only breaks their ties, so its keys become their last ones. */
export const absorbSorts = forEachTree((root) =>
  rewriteUpwards(root, (relation) => {
    if (relation.kind !== "head" && relation.kind !== "sort") return relation;
    const { input, order } = takeSort(relation.input) ?? { input: relation.input, order: [] };
    return { ...relation, input, order: withoutRepeatedKeys([...relation.order, ...order]) };
  }),
);

/** The relation without the sort that orders it. */
function takeSort(relation: Relation): { input: Relation; order: readonly OrderKey[] } | undefined {
  const steps: (Compute | Filter)[] = [];
  let sort = relation;
  for (; sort.kind === "compute" || sort.kind === "filter"; sort = sort.input) steps.push(sort);
  if (sort.kind !== "sort" || sort.count < Infinity) return undefined;
  return {
    input: steps.reduceRight<Relation>((input, step) => ({ ...step, input }), sort.input),
    order: sort.order,
  };
}
