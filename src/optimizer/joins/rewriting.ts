// What the rules share that spare a join from trying every pair.

import type { Column } from "../../../functions/expression.ts";
import { newColumn, referenceTo, substituter } from "../../../functions/expression.ts";
import { ROW_NUMBER } from "../../../functions/lookups.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import type { Relation, Subplan } from "../../logical/relation.ts";
import { type Join, join } from "../../logical/relation.ts";
import { SharedRelation } from "../../logical/sharing.ts";
import { columnsOf, mapExpressions, mapOperands } from "../../logical/walk.ts";
import { comparisonAcross } from "../comparisons.ts";
import type { Estimator } from "../estimator.ts";

/** Sorting or storing a row costs about as much as trying so many pairs, and so does starting on that. */
const PAIRS_WORTH = { row: 32, start: 50_000 };

/** Whether hashing its keys, if it has any, would leave too many pairs to try. */
export function triesManyPairs({ left, right, keys, conditions }: Join, estimator: Estimator): boolean {
  const ofRight = columnsOf(right);
  const equalities = conditions.filter(
    (condition) => comparisonAcross(condition, (column) => !ofRight.has(column))?.operator === "eq",
  );
  const pairs = estimator.rowsOf({ ...join("inner", left, right, equalities), keys });
  return pairs > PAIRS_WORTH.start + PAIRS_WORTH.row * (estimator.rowsOf(left) + estimator.rowsOf(right));
}

export function mirrored(given: Join): Join {
  const { how, left, right, keys } = given;
  return {
    ...given,
    how: how === "left" ? "right" : how === "right" ? "left" : how,
    left: right,
    right: left,
    keys: keys.map((key) => ({ left: key.right, right: key.left })),
  };
}

export function stored(side: Relation, shared: Map<number, Subplan>): SharedRelation {
  return new SharedRelation(shared, "side of a join", side, columnsOf(side));
}

/** The join, reading copies of some columns in their place. */
export function withCopies(given: Join, copyOf: (column: Column) => Column): Join {
  const substitute = substituter({ get: (column) => referenceTo(copyOf(column)) });
  return mapOperands(mapExpressions(given, substitute), copyOf) as Join;
}

/**
 * A right or a full join, by way of an inner or a left one that `rewrite` can do. That finds the numbers of the right's
 * rows that match, and those are then joined to all its rows.
 */
export function byRowNumbers(
  given: Join,
  shared: Map<number, Subplan>,
  rewrite: (narrower: Join) => Relation,
): Relation {
  const rows = stored(given.right, shared);
  const { relation, copyOf } = rows.copy();
  const [left, right] = ["matched row", "row"].map((name) => newColumn(name, INT64));
  const numbered = { ...relation, columns: new Map([...relation.columns, [left, ROW_NUMBER]]) };
  const pairs = rewrite(
    withCopies({ ...given, how: given.how === "full" ? "left" : "inner", right: numbered }, copyOf),
  );
  return { ...join(given.how, pairs, rows.numbered(right)), keys: [{ left, right }] };
}
