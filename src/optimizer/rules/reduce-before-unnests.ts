import { isNested } from "../../../columns/types.ts";
import {
  columnsIn,
  type Expression,
  inputsOf,
  mayFail,
  memoized,
  referenceTo,
  withInputs,
} from "../../../functions/expression.ts";
import { operationNamed } from "../../../functions/operation.ts";
import { bindCall } from "../../../functions/registry.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import type { Relation } from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { columnsMadeBy, mapExpressions, rewriteUpwards, withChildren } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** What is made of a nested value alone, such as a list's length, is computed before each item would get a copy of it. */
export const reduceBeforeUnnests = forEachTree((root) => rewriteUpwards(root, reduceBefore));

function reduceBefore(relation: Relation): Relation {
  if (relation.kind !== "compute" && relation.kind !== "filter") return relation;
  const filter = relation.input.kind === "filter" ? relation.input : undefined;
  const step = filter?.input ?? relation.input;
  if (step.kind !== "repeat" || step.items === undefined) return relation;
  const made = columnsMadeBy(step);
  const added = new AddedColumns();
  const hasItems = bindCall("gt", [referenceTo(step.count), literalOf(0)]);
  /** @param isCertain every row with an item reaches the part, so it may move though it may fail */
  const mover = (isCertain: boolean): ((part: Expression) => Expression) =>
    memoized((part, inner) => {
      if (part.kind !== "call") return part;
      const read = columnsIn(part);
      const reduces =
        !isNested(part.type) &&
        read.some(({ type }) => isNested(type)) &&
        !read.some((column) => made.includes(column));
      if (reduces && !mayFail(part)) return referenceTo(added.columnFor(part));
      if (reduces && isCertain) return referenceTo(added.columnFor(bindCall("when", [hasItems, part])));
      return withInputs(part, inputsOf(part).map(operationNamed(part.operation).guard ? uncertain : inner));
    });
  const uncertain = mover(false);
  const moved = mapExpressions(relation, mover(relation.kind === "compute" && !filter));
  const input = { ...step, input: added.addTo(step.input) };
  return withChildren(moved, [filter ? { ...filter, input } : input]);
}
