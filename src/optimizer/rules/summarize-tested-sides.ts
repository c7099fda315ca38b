import { hasOrder } from "../../../columns/types.ts";
import { anyOf } from "../../../functions/branching.ts";
import {
  columnsIn,
  type Expression,
  mayFail,
  newColumn,
  referenceTo,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { aggregate, limit, onlyTestsRight, type Relation } from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { columnsOf, rewriteUpwards } from "../../logical/walk.ts";
import { type Comparison, comparisonAcross, treatsEqualKeysAlike } from "../comparisons.ts";
import type { Estimator } from "../estimator.ts";
import { forEachTree } from "../rule.ts";

/** A join that only asks whether there is a match may need one row of its right for each key: any, or its extremes. */
export const summarizeTestedSides = forEachTree((root, { estimator }) =>
  rewriteUpwards(root, (relation) => summarize(relation, estimator)),
);

/** If a comparison holds for any value, it holds for one of these. */
const DECIDING = { lt: ["max"], le: ["max"], gt: ["min"], ge: ["min"], ne: ["min", "max"] } as const;

/** With fewer rows to a key, trying them all costs less than an aggregate. */
const LEAST_ROWS_PER_KEY = 32;

function summarize(join: Relation, estimator: Estimator): Relation {
  if (join.kind !== "join" || !onlyTestsRight(join)) return join;
  if (join.conditions.length === 0) return { ...join, right: limit(join.right, 1) };
  const rightColumns = columnsOf(join.right);
  const across = (condition: Expression): Comparison | undefined =>
    comparisonAcross(condition, (column) => !rightColumns.has(column));
  const equalities = join.conditions.filter((condition) => across(condition)?.operator === "eq");
  const others = join.conditions.filter((condition) => !equalities.includes(condition));
  const found = others.length === 1 ? across(others[0]) : undefined;
  if (!found || found.operator === "eq" || !hasOrder(found.right.type)) return join;
  const keys = equalities.flatMap(columnsIn).filter((column) => rightColumns.has(column));
  if (keys.length > 0) {
    // Keys could be the guard of a value that may fail.
    if (mayFail(found.right) || !equalities.every(treatsEqualKeysAlike)) return join;
    const rows = estimator.rowsOf(join.right);
    const groups = keys.reduce((count, key) => count * estimator.distinctIn(referenceTo(key)), 1);
    if (rows < groups * LEAST_ROWS_PER_KEY) return join;
  }
  const { operator, left, right } = found;
  const added = new AddedColumns();
  const argument = added.columnFor(right);
  const calls = DECIDING[operator].map((name) => ({
    function: name,
    argument,
    result: newColumn(`${name}(${argument.name})`, argument.type),
  }));
  const condition = anyOf(calls.map(({ result }) => bindCall(operator, [left, referenceTo(result)])));
  return {
    ...join,
    right: aggregate(added.addTo(join.right), keys, calls),
    conditions: [...equalities, condition],
  };
}
