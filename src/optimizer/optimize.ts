import type { Pace } from "../../runtime/waiting.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import { recurse } from "../logical/walk.ts";
import type { Rule, Statistics } from "./rule.ts";
import { absorbSorts } from "./rules/absorb-sorts.ts";
import { decorrelate } from "./rules/decorrelate.ts";
import { dropUnseenSorts } from "./rules/drop-unseen-sorts.ts";
import { expandAsOfJoins } from "./rules/expand-as-of-joins.ts";
import { expandComparisons } from "./rules/expand-comparisons.ts";
import { expandGroupingSets } from "./rules/expand-grouping-sets.ts";
import { expandWindows } from "./rules/expand-windows.ts";
import { findJoinKeys } from "./rules/find-join-keys.ts";
import { findJoinRanges } from "./rules/find-join-ranges.ts";
import { flattenUnions } from "./rules/flatten-unions.ts";
import { foldExpressions } from "./rules/fold-expressions.ts";
import { groupIntervals } from "./rules/group-intervals.ts";
import { groupPivots } from "./rules/group-pivots.ts";
import { hoistFunctions } from "./rules/hoist-functions.ts";
import { inlineSubplans } from "./rules/inline-subplans.ts";
import { keepFirstRows } from "./rules/keep-first-rows.ts";
import { mergeComputes } from "./rules/merge-computes.ts";
import { mergeWindows } from "./rules/merge-windows.ts";
import { narrowSubplans } from "./rules/narrow-subplans.ts";
import { numberDraws } from "./rules/number-draws.ts";
import { orderAggregates } from "./rules/order-aggregates.ts";
import { orderJoins } from "./rules/order-joins.ts";
import { pruneColumns } from "./rules/prune-columns.ts";
import { pushFilters } from "./rules/push-filters.ts";
import { pushLimits } from "./rules/push-limits.ts";
import { reduceBeforeUnnests } from "./rules/reduce-before-unnests.ts";
import { shareExpressions } from "./rules/share-expressions.ts";
import { splitOrJoins } from "./rules/split-or-joins.ts";
import { summarizeTestedSides } from "./rules/summarize-tested-sides.ts";
import { useKnownOrder } from "./rules/use-known-order.ts";

/** No operator does what these rewrite. Any other rule can be left out, and the plan is only slower. */
export const REQUIRED_RULES: readonly Rule[] = [
  expandGroupingSets,
  numberDraws,
  hoistFunctions,
  decorrelate,
  expandComparisons,
  expandWindows,
  orderAggregates,
  expandAsOfJoins,
  groupIntervals,
];

/** Some come again, to tidy up after others. */
export const RULES: readonly Rule[] = [
  inlineSubplans,
  flattenUnions,
  pruneColumns,
  foldExpressions,
  expandGroupingSets,
  numberDraws,
  hoistFunctions,
  decorrelate,
  expandComparisons,
  shareExpressions,
  orderAggregates,
  mergeComputes,
  pushFilters,
  // The filters have shown which halves of an IN are needed, and so which subplans are still read twice.
  pruneColumns,
  inlineSubplans,
  shareExpressions,
  narrowSubplans,
  pushFilters,
  summarizeTestedSides,
  pushLimits,
  dropUnseenSorts,
  keepFirstRows,
  mergeWindows,
  expandWindows,
  orderAggregates,
  absorbSorts,
  useKnownOrder,
  groupPivots,
  orderJoins,
  splitOrJoins,
  findJoinKeys,
  expandAsOfJoins,
  findJoinRanges,
  mergeComputes,
  foldExpressions,
  reduceBeforeUnnests,
  shareExpressions,
  pruneColumns,
  groupIntervals,
];

export async function optimize(
  given: LogicalPlan,
  statistics: Statistics,
  pace: Pace,
  rules: readonly Rule[],
): Promise<LogicalPlan> {
  let plan = given;
  for (const rule of rules) plan = await recurse(rule(plan, statistics), pace);
  return plan;
}
