import { REQUIRED_RULES, RULES } from "../../src/optimizer/optimize.ts";

export const OPTIONAL_RULES = [...new Set(RULES)].filter((rule) => !REQUIRED_RULES.includes(rule));

export const rulesWithout = (unwanted) => RULES.filter((rule) => !unwanted.includes(rule));

const spelledOut = (plan) =>
  JSON.stringify(plan, (_key, value) =>
    value instanceof Map ? [...value] : typeof value === "bigint" ? `${value}n` : value,
  );

/** All the rules, and the set of those that have changed a plan since. Without any other, it would be the same plan. */
export function watchedRules() {
  const effective = new Set();
  const watched = (rule) =>
    function* (plan, statistics) {
      const rewritten = yield* rule(plan, statistics);
      if (!effective.has(rule) && spelledOut(rewritten) !== spelledOut(plan)) effective.add(rule);
      return rewritten;
    };
  return { rules: RULES.map((rule) => (OPTIONAL_RULES.includes(rule) ? watched(rule) : rule)), effective };
}
