import { hasOrder } from "../../../columns/types.ts";
import type { Column, Expression } from "../../../functions/expression.ts";
import { isSame } from "../../../functions/expression.ts";
import type { Join, Relation } from "../../logical/relation.ts";
import { looksUpwards, onlyTestsRight } from "../../logical/relation.ts";
import { columnsOf, rewriteUpwards } from "../../logical/walk.ts";
import { comparisonAcross, guarded, isInequality } from "../comparisons.ts";
import type { OrderComparison } from "../range-joins.ts";
import { byRowNumbers, joinByRanges, mirrored, triesManyPairs } from "../range-joins.ts";
import type { RuleSetting } from "../rule.ts";
import { forEachTree } from "../rule.ts";

/** Joins on inequalities by sorting, where that spares many pairs. */
export const findJoinRanges = forEachTree((root, setting) =>
  rewriteUpwards(root, (relation) => (gains(relation, setting) ? byRanges(relation, setting) : relation)),
);

type Candidate = OrderComparison & { readonly condition: Expression };

/** The best two are looked for among this many. */
const MOST_CANDIDATES = 16;

/** Two that look opposite ways enclose their matches, most surely if they are of one value, as in BETWEEN. */
function promiseOf([a, b]: readonly Candidate[]): number {
  if (looksUpwards(a) === looksUpwards(b)) return 0;
  return isSame(a.left, b.left) || isSame(a.right, b.right) ? 2 : 1;
}

/** The one or two inequalities that are likely to leave the fewest pairs. */
function chosenIn({ right, conditions }: Join): Candidate[] {
  const ofRight = columnsOf(right);
  const isLeft = (column: Column): boolean => !ofRight.has(column);
  const candidates = conditions
    .flatMap((condition) => {
      const found = comparisonAcross(condition, isLeft);
      return isInequality(found) && hasOrder(found.right.type)
        ? { ...guarded(found, condition, conditions, isLeft), condition }
        : [];
    })
    .slice(0, MOST_CANDIDATES);
  const pairs = candidates.flatMap((a, index) => candidates.slice(index + 1).map((b) => [a, b]));
  const [best = candidates] = pairs.sort((a, b) => promiseOf(b) - promiseOf(a));
  // Rows often come in ascending order, which is then the quicker to sort them in.
  return best.sort((a, b) => Number(looksUpwards(a)) - Number(looksUpwards(b)));
}

function byRanges(given: Join, setting: RuleSetting): Relation {
  const { how, left, right } = given;
  const { estimator, shared } = setting;
  if (how === "full") return byRowNumbers(given, shared, (narrower) => byRanges(narrower, setting));
  const swaps = how === "right" || (how === "inner" && estimator.rowsOf(left) < estimator.rowsOf(right));
  const turned = swaps ? mirrored(given) : given;
  const chosen = chosenIn(turned);
  const conditions = turned.conditions.filter((part) => !chosen.some(({ condition }) => condition === part));
  return joinByRanges({ ...turned, conditions }, chosen, setting);
}

function gains(relation: Relation, { estimator }: RuleSetting): relation is Join {
  if (relation.kind !== "join" || relation.range || relation.conditions.length === 0) return false;
  // One inequality passes about half the pairs that a hash table would list.
  const needed = relation.keys.length > 0 && !onlyTestsRight(relation) ? 2 : 1;
  return chosenIn(relation).length >= needed && triesManyPairs(relation, estimator);
}
