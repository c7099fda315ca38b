import { each, type Recursion, recurse } from "../recursion.ts";
import { childrenOf, limit, type Relation, withChildren } from "../relations.ts";

/** Gives `count` rows of the relation, after the first `offset`. */
function* push(relation: Relation, count: number, offset: number): Recursion<Relation> {
  const end = count === 0 ? 0 : offset + count;
  const limited = (input: Relation): Relation =>
    count === Infinity && offset === 0 ? input : limit(input, count, offset);
  switch (relation.kind) {
    case "limit": {
      const remaining = Math.max(relation.count - offset, 0);
      return yield push(relation.input, Math.min(count, remaining), relation.offset + offset);
    }
    case "project":
    case "call":
      return { ...relation, input: yield push(relation.input, count, offset) };
    case "scan":
      return limited({ ...relation, rowLimit: end });
    case "union":
      return limited({ ...relation, inputs: yield* each(relation.inputs, (input) => push(input, end, 0)) });
    case "sort": {
      const input = yield push(relation.input, end === 0 ? 0 : Infinity, 0);
      if (end === 0) return input;
      const top = { ...relation, input, count: Math.min(relation.count, end) };
      return offset === 0 ? top : limited(top);
    }
    default:
      return limited(
        withChildren(relation, yield* each(childrenOf(relation), (input) => push(input, Infinity, 0))),
      );
  }
}

/** Moves limits below projections and into unions, scans and sorts, which then keep only their first rows. */
export function pushLimits(root: Relation): Relation {
  return recurse(push(root, Infinity, 0));
}
