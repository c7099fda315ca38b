// Grouping sets are one aggregate. Each row is repeated for each set, with a null for every key that the set leaves out,
// and the set's place is a further key. Where the calls allow, it is the groups by all the keys that are repeated.

import { aggregateWithId } from "../../../functions/aggregates.ts";
import type { Column } from "../../../functions/expression.ts";
import { newColumn, referenceTo } from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { constantOf } from "../../../functions/types/constants.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import { asRowNumber, choose } from "../../../functions/windows.ts";
import { groupsBy } from "../../logical/aggregate-calls.ts";
import type { Aggregate, AggregateCall, GroupingSets, Relation } from "../../logical/relation.ts";
import { aggregate, compute, join } from "../../logical/relation.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import type { Estimator } from "../estimator.ts";
import { forEachTree } from "../rule.ts";
import { splits, TwoSteps } from "../two-steps.ts";

export const expandGroupingSets = forEachTree((root, { estimator }) =>
  rewriteUpwards(root, (relation) =>
    relation.kind === "grouping sets" ? expand(relation, estimator) : relation,
  ),
);

/** Groups that no set asks for are made first only if they are thought to have this many rows each. */
const LEAST_SAVING = 8;

/** An empty set has its row even if the groups lack it, which they do when there is no input. */
function withEmptySets(groups: Aggregate, found: Column, relation: GroupingSets): Relation {
  const { sets, ordinal } = relation;
  const places = sets.flatMap((set, place) => (set.size === 0 ? BigInt(place) : []));
  if (places.length === 0) return compute(groups, new Map([[ordinal, referenceTo(found)]]));
  const empty = newColumn("empty set", INT64);
  const both = [found, empty].map(referenceTo);
  const computed = new Map([[ordinal, bindCall("coalesce", both)]]);
  const counts = new Set(
    relation.calls.flatMap((call) => (aggregateWithId(call.function).isCount ? call.result : [])),
  );
  const calls = groups.calls.map((call) => {
    if (!counts.has(call.result)) return call;
    const result = newColumn(call.result.name, INT64);
    computed.set(call.result, bindCall("coalesce", [referenceTo(result), asRowNumber(0)]));
    return { ...call, result };
  });
  const wanted: Relation = { kind: "values", rows: places.length, columns: new Map([[empty, places]]) };
  return compute(join("full", { ...groups, calls }, wanted, [bindCall("eq", both)]), computed);
}

function groupCopies(relation: GroupingSets, input: Relation, calls: readonly AggregateCall[]): Relation {
  const { keys, sets } = relation;
  const [count, ordinal] = [newColumn("grouping sets", INT64), newColumn("set", INT64)];
  const counted = compute(input, new Map([[count, asRowNumber(sets.length)]]));
  const nulled = keys.map(({ column, result }, place) => {
    const value = choose(
      groupsBy({ sets, ordinal }, place),
      () => referenceTo(column),
      () => constantOf(column.type, null),
    );
    return [result, value] as const;
  });
  const copies = compute({ kind: "repeat", input: counted, count, ordinal }, new Map(nulled));
  const groups = aggregate(copies, [...keys.map(({ result }) => result), ordinal], calls);
  return withEmptySets(groups, ordinal, relation);
}

function expand(relation: GroupingSets, estimator: Estimator): Relation {
  const { input, sets, calls } = relation;
  const keys = relation.keys.map(({ column }) => column);
  const isASet = sets.some((set) => set.size === keys.length);
  const groupsFirst =
    sets.length > 1 &&
    keys.length > 0 &&
    calls.every((call) => splits(call, isASet)) &&
    (isASet || estimator.rowsOf(aggregate(input, keys)) * LEAST_SAVING <= estimator.rowsOf(input));
  if (!groupsFirst) return groupCopies(relation, input, calls);
  const steps = new TwoSteps();
  for (const call of calls) steps.add(call);
  const parts = aggregate(steps.below.addTo(input), keys, steps.first);
  return compute(groupCopies(relation, parts, steps.second), steps.finished);
}
