// What a rule is. Each has a file in rules/.

import type { LogicalPlan, Relation, Subplan } from "../logical/relation.ts";
import { each, type Recursion, sharedInOrder } from "../logical/walk.ts";
import type { Estimator } from "./estimator.ts";

/** Gives a plan with the same result. */
export type Rule = (plan: LogicalPlan, statistics: PlanStatistics) => Recursion<LogicalPlan>;

/** Gives an estimator that knows the plan's sources and its shared subplans. */
export type PlanStatistics = (plan: LogicalPlan) => Estimator;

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
