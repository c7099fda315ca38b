import { columnsIn, type Expression, operationOf, partsOf } from "../../functions/expression.ts";
import type { Pace } from "../../runtime/waiting.ts";
import type { Join, LogicalPlan, Relation, Subplan } from "../logical/relation.ts";
import { indexesIn, type OpenSource } from "../logical/source-history.ts";
import { each, type Recursion, recurse, relationsOf, sharedInOrder } from "../logical/walk.ts";
import { comparisonIn, isInequality } from "./comparisons.ts";
import { Estimator, type ScanFacts } from "./estimator.ts";
import { pruneColumns } from "./rules/prune-columns.ts";

/** Gives a plan with the same result. */
export type Rule = (plan: LogicalPlan, statistics: Statistics) => Recursion<LogicalPlan>;

/** Gives an estimator that knows the plan's sources and its shared subplans. */
export type Statistics = (plan: LogicalPlan) => Estimator;

export interface RuleSetting {
  /** Where a rule puts a relation that it reads twice. */
  readonly shared: Map<number, Subplan>;
  readonly estimator: Estimator;
}

/** A rule that rewrites the main relation and each shared one, each for itself. */
export function forEachTree(rewrite: (root: Relation, setting: RuleSetting) => Recursion<Relation>): Rule {
  return function* (plan, statistics) {
    const shared = new Map(sharedInOrder(plan));
    const setting = { shared, estimator: statistics({ main: plan.main, shared }) };
    yield* each([...shared], function* ([id, subplan]) {
      shared.set(id, { ...subplan, relation: yield* rewrite(subplan.relation, setting) });
    });
    return { main: { ...plan.main, relation: yield* rewrite(plan.main.relation, setting) }, shared };
  };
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
): Promise<Statistics> {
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
