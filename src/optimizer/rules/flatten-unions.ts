import type { Branch, Relation } from "../../logical/relation.ts";
import { mapChildren, preorder, type Recursion } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** Makes one union of several that are nested, so that a row passes one operator and not thousands. */
export const flattenUnions = forEachTree(flatten);

function branchesIn({ relation, columns }: Branch): Branch[] {
  if (relation.kind !== "union") return [];
  const places = new Map(relation.columns.map((column, place) => [column, place]));
  return relation.branches.map((branch) => ({
    relation: branch.relation,
    columns: columns.map((column) => branch.columns[places.get(column) ?? -1]),
  }));
}

function flatten(relation: Relation): Recursion<Relation> {
  if (relation.kind !== "union") return mapChildren(relation, flatten);
  const branches = preorder<Branch>({ relation, columns: relation.columns }, branchesIn);
  return mapChildren(
    { ...relation, branches: branches.filter((branch) => branch.relation.kind !== "union") },
    flatten,
  );
}
