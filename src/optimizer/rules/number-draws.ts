// `random()`, `uuid()` and samples are a hash of the row's number and of a seed, which is chosen for each written call
// and each run. Once this rule has supplied the numbers, they can be copied, retried and rewound as any call can.

import type { Column, Expression } from "../../../functions/expression.ts";
import {
  DRAW,
  isVolatile,
  mayFail,
  newColumn,
  operationOf,
  partsOf,
  referenceTo,
  rewriter,
} from "../../../functions/expression.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import type { Join, Relation } from "../../logical/relation.ts";
import { filter, onlyTestsRight } from "../../logical/relation.ts";
import type { Recursion } from "../../logical/walk.ts";
import {
  childrenOf,
  columnsOf,
  expressionsOf,
  hasOneRow,
  mapChildren,
  mapExpressions,
  outerColumnsOf,
  relationsIn,
  rewriteUpwards,
  withChildren,
} from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** Makes all that is random a function of the numbers of rows, so that no other rule has to know of it. */
export const numberDraws = forEachTree(function* (root) {
  return relationsIn(root).flatMap(expressionsOf).some(isVolatile) ? yield* visit(root) : root;
});

const NAME = "row of a draw";

/** Gives the numbers to each draw that has none yet, or else to each that has some. */
function giving(ordinals: readonly Column[], toNew = true): (expression: Expression) => Expression {
  return rewriter((part) =>
    part.kind === "call" && part.operation === DRAW && (part.inputs.length === 0) === toNew
      ? { ...part, inputs: [...part.inputs, ...ordinals.map(referenceTo)] }
      : part,
  );
}

/** Rows keep the numbers that they have, so that a draw which WHERE and SELECT share through an alias has one value. */
function numbered(input: Relation): { relation: Relation; ordinal: Column } {
  let below = input;
  while (
    below.kind === "compute" ||
    below.kind === "filter" ||
    (below.kind === "join" && onlyTestsRight(below))
  )
    [below] = childrenOf(below);
  if (below.kind === "number" && below.ordinal.name === NAME)
    return { relation: input, ordinal: below.ordinal };
  const ordinal = { ...newColumn(NAME, INT64), onlyOrders: true };
  return { relation: { kind: "number", input, ordinal }, ordinal };
}

/** A subquery draws anew for each outer row, but in those of its tables that are the same for all. */
function* forEachOuterRow(join: Join): Recursion<Join> {
  const outer = columnsOf(join.left);
  const drawsForRow = (relation: Relation): boolean =>
    expressionsOf(relation)
      .flatMap(partsOf)
      .some((part) => operationOf(part) === DRAW) &&
    (hasOneRow(relation) || [...outerColumnsOf(relation)].some((column) => outer.has(column)));
  if (!relationsIn(join.right).some(drawsForRow)) return join;
  const { relation: left, ordinal } = numbered(join.left);
  const right = yield* rewriteUpwards(join.right, (relation) =>
    drawsForRow(relation) ? mapExpressions(relation, giving([ordinal], false)) : relation,
  );
  return { ...join, left, right };
}

function withNumbers(relation: Relation): Relation {
  if (!expressionsOf(relation).some(isVolatile)) return relation;
  if (relation.kind !== "join") {
    const { relation: input, ordinal } = numbered(childrenOf(relation)[0]);
    return mapExpressions(withChildren(relation, [input]), giving([ordinal]));
  }
  const { how, asOf, conditions, comparison } = relation;
  if (how === "inner" && !asOf) {
    // Above the join, they leave it free to be reordered. What may fail stays behind what could be its guard.
    const first = conditions.findIndex(isVolatile);
    const late = conditions.filter((part, place) => isVolatile(part) || (place > first && mayFail(part)));
    return withNumbers(
      filter({ ...relation, conditions: conditions.filter((part) => !late.includes(part)) }, late),
    );
  }
  // A condition draws for each pair, and what IN compares for each row of the left.
  const left = numbered(relation.left);
  const right = conditions.some(isVolatile) ? numbered(relation.right) : undefined;
  return {
    ...relation,
    left: left.relation,
    right: right?.relation ?? relation.right,
    conditions: right ? conditions.map(giving([left.ordinal, right.ordinal])) : conditions,
    comparison: comparison && giving([left.ordinal])(comparison),
  };
}

function* visit(given: Relation): Recursion<Relation> {
  const relation = yield* mapChildren(given, visit);
  return withNumbers(
    relation.kind === "join" && relation.isDependent ? yield* forEachOuterRow(relation) : relation,
  );
}
