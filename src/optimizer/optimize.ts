// The optimizer is this list of rules, each applied once in turn. Rules recurse through generators, so a plan may be
// deeper than the stack, and the event loop and an abort get their turns.

import { columnsIn, type Expression, operationOf, partsOf } from "../../functions/expression.ts";
import type { Pace } from "../../runtime/waiting.ts";
import type { Join, LogicalPlan } from "../logical/relation.ts";
import { indexesIn, type OpenSource } from "../logical/source-history.ts";
import { recurse, relationsOf } from "../logical/walk.ts";
import { comparisonIn, isInequality } from "./comparisons.ts";
import { Estimator, type ScanFacts } from "./estimator.ts";
import type { PlanStatistics, Rule } from "./rule.ts";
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
import { shareSubplans } from "./rules/share-subplans.ts";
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
  shareSubplans,
  mergeComputes,
  foldExpressions,
  reduceBeforeUnnests,
  shareExpressions,
  pruneColumns,
  groupIntervals,
];

export async function optimize(
  given: LogicalPlan,
  statistics: PlanStatistics,
  pace: Pace,
  rules: readonly Rule[],
): Promise<LogicalPlan> {
  let plan = given;
  for (const rule of rules) plan = await recurse(rule(plan, statistics), pace);
  return plan;
}

/** Whether its sizes could show that it is better done by ranges, or as several joins. A filter may yet give it conditions. */
function mayAvoidPairs({ conditions, comparison, asOf }: Join): boolean {
  const isCandidate = (condition: Expression): boolean =>
    (isInequality(comparisonIn(condition)) || operationOf(condition) === "or") &&
    columnsIn(condition).length > 1;
  return (
    asOf !== undefined ||
    (conditions.length === 0 && !comparison) ||
    conditions.flatMap(partsOf).some(isCandidate)
  );
}

/** Asks each source about the columns that a plan reads. That may open many files, so it is done only where there is a choice. */
export async function gatherStatistics(
  plan: LogicalPlan,
  sources: readonly OpenSource[],
  pace: Pace,
): Promise<PlanStatistics> {
  const relations = relationsOf(plan);
  const joins = relations.filter((relation) => relation.kind === "join");
  const hasChoice =
    joins.length > 1 ||
    joins.some((join) => join.isDependent || mayAvoidPairs(join)) ||
    relations.some(({ kind }) => kind === "grouping sets");
  const facts = new Map<number, ScanFacts>();
  for (const relation of hasChoice ? relationsOf(await recurse(pruneColumns(plan), pace)) : []) {
    if (relation.kind !== "scan") continue;
    const source = sources[relation.source];
    const spreads = relation.columns.map(({ name }) => name);
    const request = {
      columns: indexesIn(source, spreads),
      spreads,
      allowCodes: false,
      wantsAllColumns: false,
      rowLimit: Infinity,
    };
    facts.set(relation.source, { ...(await source.opened.scan(request)), columns: relation.columns });
    await pace.giveTurnIfOwed();
  }
  const unknown = { columns: [], estimatedBytes: undefined };
  return ({ shared }) => new Estimator(shared, ({ source }) => facts.get(source) ?? unknown);
}
