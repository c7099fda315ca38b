import type { Member } from "../../columns/types.ts";
import { columnsIn } from "../../functions/expression.ts";
import { preorder } from "./recursion.ts";
import { childrenOf, type Relation, type ScanRelation } from "./relations.ts";

function ingredientsOf(relation: Relation, traced: ReadonlySet<Member>): Member[] {
  switch (relation.kind) {
    case "project":
      return [...relation.computed].flatMap(([column, expression]) =>
        traced.has(column) ? columnsIn(expression) : [],
      );
    case "aggregate":
      return relation.aggregates.flatMap(({ result, argument }) =>
        argument && traced.has(result) ? argument : [],
      );
    case "union":
      return relation.columns.flatMap((column, index) =>
        traced.has(column) ? relation.inputs.map(({ columns }) => columns[index]) : [],
      );
    default:
      return [];
  }
}

/** The scans of a bound plan, each with just the columns that the given ones are made of. */
export function scansBehind(root: Relation, columns: Iterable<Member>): ScanRelation[] {
  const traced = new Set(columns);
  const scans: ScanRelation[] = [];
  for (const relation of traced.size > 0 ? preorder(root, childrenOf) : []) {
    for (const ingredient of ingredientsOf(relation, traced)) traced.add(ingredient);
    if (relation.kind === "scan")
      scans.push({ ...relation, columns: relation.columns.filter((column) => traced.has(column)) });
  }
  return scans.filter((scan) => scan.columns.length > 0);
}
