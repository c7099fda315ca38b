import { hasOrder } from "../../../columns/types.ts";
import { anyOf } from "../../../functions/conjuncts.ts";
import { newColumn, referenceTo } from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { AddedColumns } from "../../logical/added-columns.ts";
import { aggregate, limit, onlyTestsRight, type Relation } from "../../logical/relation.ts";
import { columnsOf, rewriteUpwards } from "../../logical/walk.ts";
import { comparisonAcross } from "../comparisons.ts";
import { forEachTree } from "../rule.ts";

/** If a comparison holds for any value, it holds for one of these. */
const DECIDING = { lt: ["max"], le: ["max"], gt: ["min"], ge: ["min"], ne: ["min", "max"] } as const;

function summarize(join: Relation): Relation {
  if (join.kind !== "join" || !onlyTestsRight(join) || join.conditions.length > 1) return join;
  if (join.conditions.length === 0) return { ...join, right: limit(join.right, 1) };
  const rightColumns = columnsOf(join.right);
  const found = comparisonAcross(join.conditions[0], (column) => !rightColumns.has(column));
  if (!found || found.operator === "eq" || !hasOrder(found.right.type)) return join;
  const { operator, left, right } = found;
  const added = new AddedColumns();
  const argument = added.columnFor(right);
  const calls = DECIDING[operator].map((name) => ({
    function: name,
    argument,
    result: newColumn(`${name}(${argument.name})`, argument.type),
  }));
  const condition = anyOf(calls.map(({ result }) => bindCall(operator, [left, referenceTo(result)])));
  return { ...join, right: aggregate(added.addTo(join.right), [], calls), conditions: [condition] };
}

/** A join that only asks whether there is a match, and has no keys, needs one row of its right: any, or its extremes. */
export const summarizeTestedSides = forEachTree((root) => rewriteUpwards(root, summarize));
