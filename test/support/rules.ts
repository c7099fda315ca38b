import { REQUIRED_RULES, RULES } from "../../src/optimizer/optimize.ts";
import { expandAsOfJoins } from "../../src/optimizer/rules/expand-as-of-joins.ts";
import { findJoinRanges } from "../../src/optimizer/rules/find-join-ranges.ts";
import { splitOrJoins } from "../../src/optimizer/rules/split-or-joins.ts";

export const OPTIONAL_RULES = [...new Set(RULES)].filter((rule) => !REQUIRED_RULES.includes(rule));

export const rulesWithout = (unwanted) => RULES.filter((rule) => !unwanted.includes(rule));

/** Quick for plans, which share most of their parts with those that they were made of. */
function isSame(a, b) {
  if (Object.is(a, b)) return true;
  if (!(a instanceof Object && b instanceof Object)) return false;
  if (a instanceof Map) return b instanceof Map && isSame([...a], [...b]);
  return Object.keys({ ...a, ...b }).every((key) => isSame(a[key], b[key]));
}

/** All the rules, and the set of those that have changed a plan since. Without any other, it would be the same plan. */
export function watchedRules(adapt = (rule) => rule) {
  const effective = new Set();
  const watched = (rule) =>
    function* (plan, statistics) {
      const rewritten = yield* adapt(rule)(plan, statistics);
      if (!effective.has(rule) && !isSame(rewritten, plan)) effective.add(rule);
      return rewritten;
    };
  return { rules: RULES.map((rule) => (OPTIONAL_RULES.includes(rule) ? watched(rule) : rule)), effective };
}

/** The rules that leave tiny joins alone are told that each has far more rows, and countless pairs. */
export function asIfLarge(rule) {
  if (![splitOrJoins, expandAsOfJoins, findJoinRanges].includes(rule)) return rule;
  const enlarged = (estimator) => ({
    rowsOf: (relation) => (relation.kind === "join" ? 1e30 : 500 * estimator.rowsOf(relation)),
  });
  return (plan, statistics) => rule(plan, (own) => enlarged(statistics(own)));
}
