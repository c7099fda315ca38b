import type { Member } from "../../../columns/types.ts";
import { columnsIn, type Expression } from "../../../functions/expression.ts";
import { sizeOf, staysSmall, substitute } from "../expression-tools.ts";
import { type Projection, project, type Relation, rewriteUpwards } from "../relations.ts";

/** Up to this size, computing an expression twice costs less than another operator's copy of every column. */
const MOST_REPEATED_PARTS = 16;

function repeatsWork(outer: Projection, inner: Projection): boolean {
  const read = [...outer.computed.values()].flatMap(columnsIn);
  const seen = new Set<Member>();
  for (const column of [...outer.columns, ...read]) {
    const expression = inner.computed.get(column);
    if (expression === undefined) continue;
    if (seen.has(column) && sizeOf(expression) > MOST_REPEATED_PARTS) return true;
    seen.add(column);
  }
  return false;
}

function merge(outer: Projection, inner: Projection): Relation {
  const isSmall = [...outer.computed.values()].every((expression) => staysSmall(expression, inner.computed));
  if (!isSmall || repeatsWork(outer, inner)) return outer;
  const computed = new Map<Member, Expression>();
  for (const column of outer.columns) {
    const own = outer.computed.get(column);
    const expression = own ? substitute(own, inner.computed) : inner.computed.get(column);
    if (expression) computed.set(column, expression);
  }
  return project(inner.input, outer.columns, computed);
}

/** Makes one projection of two that are adjacent. */
export function mergeProjections(root: Relation): Relation {
  return rewriteUpwards(root, (relation) =>
    relation.kind === "project" && relation.input.kind === "project"
      ? merge(relation, relation.input)
      : relation,
  );
}
