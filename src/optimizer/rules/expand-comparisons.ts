import { allOf, anyOf, conjunctsOf } from "../../../functions/conjuncts.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  newColumn,
  readsOnly,
  referenceTo,
  substituter,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { constantOf } from "../../../functions/types/constants.ts";
import { BOOL } from "../../../functions/types/exact-types.ts";
import { AddedColumns } from "../../logical/added-columns.ts";
import {
  aggregate,
  compute,
  filter,
  type Join,
  join,
  type Relation,
  type Subplan,
} from "../../logical/relation.ts";
import { SharedRelation } from "../../logical/sharing.ts";
import { columnsOf, rewriteUpwards } from "../../logical/walk.ts";
import { comparisonIn } from "../comparisons.ts";
import { forEachTree } from "../rule.ts";

/** Another reading of a subquery's rows, and the join's conditions and comparison as they read from that. */
type Reading = Pick<Join, "right" | "conditions"> & {
  readonly comparison: Expression;
  readonly columns: ReadonlySet<Column>;
};
type Search = Pick<Join, "right" | "conditions">;

function isNull(value: Expression): Expression {
  return bindCall("isNull", [value]);
}

/** For each side, whether one of the values that it brings to the comparison is null. Unset if they cannot be told apart. */
function nullTestsOf({
  comparison,
  columns,
}: Reading): { left: Expression; right: Expression; count: number } | undefined {
  const parts = conjunctsOf(comparison).map(comparisonIn);
  const values = parts.flatMap((part) => (part ? [part.left, part.right] : []));
  const left = values.filter((value) => !columnsIn(value).some((column) => columns.has(column)));
  const right = values.filter((value) => !left.includes(value) && readsOnly(value, columns));
  if (left.length + right.length < 2 * parts.length) return undefined;
  return { left: anyOf(left.map(isNull)), right: anyOf(right.map(isNull)), count: parts.length };
}

/** Joins that between them find any match of which the comparison is null, without trying it on every pair. */
function searchesForNull(read: () => Reading): Search[] {
  const first = read();
  const nulls = nullTestsOf(first);
  if (nulls === undefined)
    return [{ right: first.right, conditions: [...first.conditions, isNull(first.comparison)] }];
  if (nulls.count === 1) {
    // All that matters of the right is whether it has a value, and whether it has a null.
    const added = new AddedColumns();
    const hasNull = added.columnFor(nulls.right);
    const keys = first.conditions.flatMap(columnsIn).filter((column) => first.columns.has(column));
    const right = aggregate(added.addTo(first.right), [...keys, hasNull]);
    return [{ right, conditions: [...first.conditions, anyOf([nulls.left, referenceTo(hasNull)])] }];
  }
  // Rows are compared only where one of them has a null. As a key, the second test keeps the left's others from probing.
  const second = read();
  const always = newColumn("true", BOOL);
  return [
    {
      right: filter(first.right, [nulls.right]),
      conditions: [...first.conditions, isNull(first.comparison)],
    },
    {
      right: compute(second.right, new Map([[always, constantOf(BOOL, true)]])),
      conditions: [
        ...second.conditions,
        bindCall("eq", [nulls.left, referenceTo(always)]),
        isNull(second.comparison),
      ],
    },
  ];
}

function expand(relation: Relation, shared: Map<number, Subplan>): Relation {
  if (relation.kind !== "join" || !relation.comparison || !relation.mark) return relation;
  const { left, right, conditions, comparison, mark } = relation;
  const rows = new SharedRelation(shared, "subquery", right, columnsOf(right));
  const read = (): Reading => {
    const { relation: copy, copyOf } = rows.copy();
    const substitute = substituter({ get: (column) => referenceTo(copyOf(column)) });
    const columns = new Set(copy.columns.keys());
    return {
      right: copy,
      conditions: conditions.map(substitute),
      comparison: substitute(comparison),
      columns,
    };
  };
  const forMatch = { right: rows.inPlace(), conditions: [...conditions, ...conjunctsOf(comparison)] };
  let marked = left;
  const [isFound, ...areUnknown] = [forMatch, ...searchesForNull(read)].map((search, index) => {
    const found = newColumn(index === 0 ? "is found" : "is unknown", BOOL);
    marked = { ...join("mark", marked, search.right, search.conditions), mark: found };
    return referenceTo(found);
  });
  const answer = anyOf([isFound, allOf([anyOf(areUnknown), constantOf(BOOL, null)])]);
  return compute(marked, new Map([[mark, answer]]));
}

/**
 * `x IN (…)` and `x < ANY (…)` have three answers, and a join has two. So each becomes one join that looks for a match,
 * and one that looks for a null. Under WHERE, IN needs only the first, and NOT IN makes anti joins of both.
 */
export const expandComparisons = forEachTree((root, { shared }) =>
  rewriteUpwards(root, (relation) => expand(relation, shared)),
);
