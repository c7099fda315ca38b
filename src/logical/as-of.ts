// Makes an as-of join of a plain one, for both front ends.

import type { Expression } from "../../functions/expression.ts";
import { columnsIn } from "../../functions/expression.ts";
import { comparisonAcross, guarded, isInequality } from "../optimizer/comparisons.ts";
import { type Join, onlyTestsRight } from "./relation.ts";
import { AddedColumns } from "./table.ts";
import { columnsOf } from "./walk.ts";

/** The inequalities between the sides among a join's conditions, of which an as-of join has one. */
export function inequalitiesOf({ left, right, conditions }: Join): Expression[] {
  const [ofLeft, ofRight] = [left, right].map(columnsOf);
  return conditions.filter((condition) => {
    const found = comparisonAcross(condition, (column) => ofLeft.has(column));
    return isInequality(found) && columnsIn(found.right).some((column) => ofRight.has(column));
  });
}

/** The join, with each row of its left keeping only the match that is nearest by one of its inequalities. */
export function asOfJoin(given: Join, inequality: Expression): Join {
  const ofLeft = columnsOf(given.left);
  const found = comparisonAcross(inequality, (column) => ofLeft.has(column));
  // Whether a row has a match does not depend on which is the nearest.
  if (onlyTestsRight(given) || !isInequality(found)) return given;
  const { left, right, operator } = guarded(found, inequality, given.conditions, (column) =>
    ofLeft.has(column),
  );
  const added = { left: new AddedColumns(), right: new AddedColumns() };
  const asOf = { operator, left: added.left.columnFor(left), right: added.right.columnFor(right) };
  return {
    ...given,
    left: added.left.addTo(given.left),
    right: added.right.addTo(given.right),
    conditions: given.conditions.filter((condition) => condition !== inequality),
    asOf,
  };
}
