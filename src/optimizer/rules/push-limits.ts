import { limit, type Relation } from "../../logical/relation.ts";
import { columnsOf, descend, mapChildren, type Recursion } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** Moves limits below computations and into unions, scans and sorts, which then keep only their first rows. */
export const pushLimits = forEachTree(whole);

/** Gives `count` rows of the relation, after the first `offset`. */
function* push(relation: Relation, count: number, offset: number): Recursion<Relation> {
  if (count === 0)
    return {
      kind: "values",
      rows: 0,
      columns: new Map([...columnsOf(relation)].map((column) => [column, []])),
    };
  const end = offset + count;
  switch (relation.kind) {
    case "limit": {
      const remaining = Math.max(relation.count - offset, 0);
      return yield* descend(push(relation.input, Math.min(count, remaining), relation.offset + offset));
    }
    case "compute":
    case "call":
      return yield* mapChildren(relation, (input) => push(input, count, offset));
    case "scan":
      return limit({ ...relation, rowLimit: end }, count, offset);
    case "union":
      return limit(yield* mapChildren(relation, (input) => push(input, end, 0)), count, offset);
    case "sort": {
      const top = yield* mapChildren({ ...relation, count: Math.min(relation.count, end) }, whole);
      return offset === 0 ? top : limit(top, count, offset);
    }
    default:
      return limit(yield* mapChildren(relation, whole), count, offset);
  }
}

function whole(relation: Relation): Recursion<Relation> {
  return push(relation, Infinity, 0);
}
