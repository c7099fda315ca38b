// A dependent join would run its right for each row of its left. This rule makes a plain join of it, as in Neumann and
// Kemper's "Unnesting Arbitrary Queries". First, whatever reads the left is moved up out of the right, as far as that is
// simple. That settles most subqueries. What is left is computed for all the left's values at once: see ../domain.ts.

import { allOf } from "../../../functions/branching.ts";
import {
  columnsIn,
  type Expression,
  mayFail,
  referenceTo,
  substituter,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { constantOf, literalOf } from "../../../functions/types/constants.ts";
import { filter, type Join, onlyTestsRight, type Relation } from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import {
  childrenOf,
  columnsOf,
  descend,
  each,
  hasOneRow,
  mapChildren,
  mapExpressions,
  outerColumnsOf,
  type Recursion,
  rewriteUpwards,
  withChildren,
} from "../../logical/walk.ts";
import { Domain } from "../domain.ts";
import { forEachTree, type RuleSetting } from "../rule.ts";

export const decorrelate = forEachTree(visit);

/** The right of a join without some of its conditions, which are to be the join's. */
interface Pulled {
  readonly relation: Relation;
  readonly conditions: readonly Expression[];
}

/** Takes out the conditions on outer columns that filter the relation's own rows. */
function* pullConditions(
  relation: Relation,
  isCorrelated: (expression: Expression) => boolean,
): Recursion<Pulled> {
  const passes =
    relation.kind === "filter" ||
    (relation.kind === "sort" && relation.count === Infinity) ||
    (relation.kind === "compute" && ![...relation.computed.values()].some(mayFail)) ||
    (relation.kind === "join" &&
      relation.how !== "right" &&
      relation.how !== "full" &&
      !relation.isDependent &&
      !relation.asOf);
  if (!passes) return { relation, conditions: [] };
  // Of any join but an inner one, only the left's rows are the result's.
  const isOpen = (index: number): boolean =>
    index === 0 || (relation.kind === "join" && relation.how === "inner");
  const pulled = yield* each(childrenOf(relation), function* (child, index) {
    return isOpen(index) ? yield* pullConditions(child, isCorrelated) : { relation: child, conditions: [] };
  });
  const conditions = pulled.flatMap((input) => input.conditions);
  const rest = withChildren(
    relation,
    pulled.map((input) => input.relation),
  );
  if (rest.kind !== "filter" && (rest.kind !== "join" || rest.how !== "inner"))
    return { relation: rest, conditions };
  // One that may fail stays behind what could be its guard.
  const kept = rest.conditions.filter((condition) => {
    const moves = isCorrelated(condition) || (conditions.length > 0 && mayFail(condition));
    if (moves) conditions.push(condition);
    return !moves;
  });
  return {
    relation: rest.kind === "filter" ? filter(rest.input, kept) : { ...rest, conditions: kept },
    conditions,
  };
}

/** The join without the last step of its right, where that can come after it or makes no difference to it. */
function peel(
  join: Join,
): { readonly join: Join; readonly after: (joined: Relation) => Relation } | undefined {
  const { right, conditions, comparison } = join;
  const only = (simpler: Join): ReturnType<typeof peel> => ({ join: simpler, after: (joined) => joined });
  if (join.how === "left" && conditions.length === 0 && hasOneRow(right))
    return only({ ...join, how: "inner" });
  if (
    join.how === "inner" &&
    (right.kind === "compute" || right.kind === "call" || right.kind === "repeat")
  ) {
    const after = (input: Relation): Relation => filter({ ...right, input }, conditions);
    return { join: { ...join, right: right.input, conditions: [] }, after };
  }
  if (!onlyTestsRight(join)) return undefined;
  const isForAnyRow = conditions.length === 0 && comparison === undefined;
  const changesNoAnswer =
    (right.kind === "sort" && right.count === Infinity) ||
    (right.kind === "aggregate" && right.keys.length > 0 && right.calls.length === 0) ||
    (right.kind === "limit" && isForAnyRow && right.count > 0 && right.offset === 0);
  if (changesNoAnswer) return only({ ...join, right: right.input });
  if (right.kind !== "compute" || [...right.computed.values()].some(mayFail)) return undefined;
  const substitute = substituter(right.computed);
  return only({
    ...join,
    right: right.input,
    conditions: conditions.map(substitute),
    comparison: comparison && substitute(comparison),
  });
}

/** A domain has 0 for -0, as any grouping does. So the subquery reads each outer float with its sign beside it. */
function* withSignsOfZeros(join: Join): Recursion<Join> {
  const floats = [...outerColumnsOf(join.right)].filter(({ type }) => type.kind === "float");
  if (floats.length === 0) return join;
  const added = new AddedColumns();
  const signed = floats.map((column) => {
    const value = referenceTo(column);
    const inverse = bindCall("div", [literalOf(1), value]);
    const isZero = bindCall("eq", [value, literalOf(0)]);
    const isMinus = added.columnFor(allOf([isZero, bindCall("lt", [inverse, literalOf(0)])]));
    return [column, bindCall("when", [referenceTo(isMinus), constantOf(column.type, -0), value])] as const;
  });
  const substitute = substituter(new Map(signed));
  const right = yield* rewriteUpwards(join.right, (part) => mapExpressions(part, substitute));
  return { ...join, left: added.addTo(join.left), right };
}

function* unnest(given: Join, setting: RuleSetting): Recursion<Relation> {
  const peeled = peel(given);
  if (peeled) return peeled.after(yield* descend(unnest(peeled.join, setting)));
  const join = { ...given, isDependent: false };
  const leftColumns = columnsOf(join.left);
  const isCorrelated = (expression: Expression): boolean =>
    columnsIn(expression).some((column) => leftColumns.has(column));
  const pulled = yield* descend(pullConditions(join.right, isCorrelated));
  if (outerColumnsOf(pulled.relation).size === 0) {
    const right = yield* descend(visit(pulled.relation, setting));
    const conditions = [...pulled.conditions, ...join.conditions];
    const addsNothing =
      join.how === "inner" && right.kind === "values" && right.rows === 1 && right.columns.size === 0;
    return addsNothing ? filter(join.left, conditions) : { ...join, right, conditions };
  }
  const signed = yield* withSignsOfZeros(join);
  return yield* new Domain(signed, [...outerColumnsOf(signed.right)], setting, (part) =>
    visit(part, setting),
  ).join();
}

function* visit(relation: Relation, setting: RuleSetting): Recursion<Relation> {
  if (relation.kind !== "join" || !relation.isDependent)
    return yield* mapChildren(relation, (child) => visit(child, setting));
  return yield* unnest({ ...relation, left: yield* descend(visit(relation.left, setting)) }, setting);
}
