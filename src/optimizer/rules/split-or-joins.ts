// A join on an OR of equalities has no key to hash. So its sides are stored, and it becomes a union of hash joins, each
// without the pairs of those before it. A join that only tests for a match becomes a mark join for each alternative.
// An outer join finds the numbers of the rows that match, and a hash join on those adds the others.

import { anyOf, conjunctsOf, disjunctsOf } from "../../../functions/branching.ts";
import type { Column, Expression } from "../../../functions/expression.ts";
import { mayFail, newColumn, referenceTo } from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { constantOf } from "../../../functions/types/constants.ts";
import { BOOL } from "../../../functions/types/exact-types.ts";
import type { Relation, Subplan } from "../../logical/relation.ts";
import { compute, filter, type Join, join, onlyTestsRight } from "../../logical/relation.ts";
import { columnsOf, rewriteUpwards } from "../../logical/walk.ts";
import { comparisonAcross } from "../comparisons.ts";
import { byRowNumbers, mirrored, stored, triesManyPairs, withCopies } from "../range-joins.ts";
import { forEachTree } from "../rule.ts";

/** A join on `a = b OR c = d` becomes a join for each alternative, which can hash its keys. */
export const splitOrJoins = forEachTree((root, { shared, estimator }) =>
  rewriteUpwards(root, (relation) =>
    relation.kind === "join" &&
    !relation.asOf &&
    placeOfOr(relation) >= 0 &&
    triesManyPairs(relation, estimator)
      ? split(relation, shared)
      : relation,
  ),
);

/** Each alternative reads the sides again, and tests the ones before it. */
const MOST_ALTERNATIVES = 16;

/** The place among its conditions of an OR with an equality between the sides in each alternative, or -1. */
function placeOfOr({ right, conditions }: Join): number {
  const ors = conditions.map(disjunctsOf);
  const ofRight = ors.some(({ length }) => length > 1) ? columnsOf(right) : new Set();
  const isKey = (part: Expression): boolean =>
    comparisonAcross(part, (column) => !ofRight.has(column))?.operator === "eq";
  return ors.findIndex(
    (terms) =>
      terms.length > 1 &&
      terms.length <= MOST_ALTERNATIVES &&
      terms.every((term) => conjunctsOf(term).some(isKey)),
  );
}

/** For each alternative, the join of the pairs for which that is the first to hold. */
function alternativesOf(given: Join): Join[] {
  const place = placeOfOr(given);
  return disjunctsOf(given.conditions[place]).map((term, index, terms) => {
    const earlier = bindCall("coalesce", [anyOf(terms.slice(0, index)), constantOf(BOOL, false)]);
    // A test may find a pair twice, but what may fail needs the earlier alternatives as its guard.
    const isFirst =
      index > 0 && (!onlyTestsRight(given) || mayFail(term)) ? [bindCall("not", [earlier])] : [];
    return { ...given, conditions: given.conditions.toSpliced(place, 1, ...isFirst, ...conjunctsOf(term)) };
  });
}

function asUnion(given: Join, shared: Map<number, Subplan>): Relation {
  const columns = [...columnsOf(given)];
  const sides = [given.left, given.right].map((side) => stored(side, shared));
  const branches = alternativesOf(given).map((alternative) => {
    const [left, right] = sides.map((side) => side.copy());
    const copyOf = (column: Column): Column => left.copyOf(right.copyOf(column));
    const relation = withCopies({ ...alternative, left: left.relation, right: right.relation }, copyOf);
    return { relation, columns: columns.map(copyOf) };
  });
  return { kind: "union", columns, branches };
}

function asMarks(given: Join, shared: Map<number, Subplan>): Relation {
  const rows = stored(given.right, shared);
  let marked = given.left;
  const marks = alternativesOf(given).map(({ conditions }) => {
    const { relation, copyOf } = rows.copy();
    const mark = newColumn("is found", BOOL);
    marked = withCopies({ ...join("mark", marked, relation, conditions), mark }, copyOf);
    return referenceTo(mark);
  });
  const isFound = anyOf(marks);
  if (given.mark) return compute(marked, new Map([[given.mark, isFound]]));
  return filter(marked, [given.how === "semi" ? isFound : bindCall("not", [isFound])]);
}

function split(given: Join, shared: Map<number, Subplan>): Relation {
  if (onlyTestsRight(given)) return asMarks(given, shared);
  if (given.how === "inner") return asUnion(given, shared);
  return byRowNumbers(given.how === "left" ? mirrored(given) : given, shared, (narrower) =>
    split(narrower, shared),
  );
}
