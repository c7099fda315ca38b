import { allOf, anyOf, conjunctsOf } from "../../../functions/branching.ts";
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
import {
  aggregate,
  compute,
  filter,
  type Join,
  join,
  type Relation,
  SharedRelation,
  type Side,
  type Subplan,
} from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { columnsOf, rewriteUpwards } from "../../logical/walk.ts";
import { comparisonIn } from "../comparisons.ts";
import { forEachTree } from "../rule.ts";

/**
 * `x IN (…)` and `x < ANY (…)` have three answers, and a join has two. So each becomes one join that looks for a match,
 * and one that looks for a null. Under WHERE, IN needs only the first, and NOT IN makes anti joins of both.
 */
export const expandComparisons = forEachTree((root, { shared }) =>
  rewriteUpwards(root, (relation) => expand(relation, shared)),
);

/** Rows of up to this many values get a hash join for each set of them that could be the nulls. */
const MOST_HASHED_PAIRS = 3;

/** Another reading of a subquery's rows, and the join's conditions and comparison as they read from that. */
type SubqueryCopy = Pick<Join, "right" | "conditions"> & {
  readonly comparison: Expression;
  readonly columns: ReadonlySet<Column>;
};
type Search = Pick<Join, "right" | "conditions">;

function isNull(value: Expression): Expression {
  return bindCall("isNull", [value]);
}

/** The comparison of one value of each side, and whether each is null. */
interface Pair extends Readonly<Record<Side, Expression>> {
  readonly condition: Expression;
}

/** Unset if the sides' values cannot be told apart. */
function pairsOf({ comparison, columns }: SubqueryCopy): Pair[] | undefined {
  const conditions = conjunctsOf(comparison);
  const pairs = conditions.flatMap((condition) => {
    const found = comparisonIn(condition);
    const values = found ? [found.left, found.right] : [];
    const left = values.find((value) => !columnsIn(value).some((column) => columns.has(column)));
    const right = values.find((value) => value !== left && readsOnly(value, columns));
    return left && right ? { condition, left: isNull(left), right: isNull(right) } : [];
  });
  return pairs.length === conditions.length ? pairs : undefined;
}

/** Finds a match for which the `open` pairs have a null and the others hold. Of the open ones, only that is kept. */
function searchWithNullsIn(
  { right, conditions, columns }: SubqueryCopy,
  open: readonly Pair[],
  others: readonly Pair[],
): Search {
  const added = new AddedColumns();
  const areNull = open.map((pair) => added.columnFor(pair.right));
  const held = [...conditions, ...others.map(({ condition }) => condition)];
  const keys = held.flatMap(columnsIn).filter((column) => columns.has(column));
  return {
    right: aggregate(added.addTo(right), [...keys, ...areNull]),
    conditions: [...held, ...open.map(({ left }, place) => anyOf([left, referenceTo(areNull[place])]))],
  };
}

/** Joins that between them find any match of which the comparison is null, without trying it on every pair. */
function searchesForNull(read: () => SubqueryCopy): Search[] {
  const first = read();
  const pairs = pairsOf(first);
  if (pairs === undefined)
    return [{ right: first.right, conditions: [...first.conditions, isNull(first.comparison)] }];
  if (pairs.length <= MOST_HASHED_PAIRS)
    return Array.from({ length: 2 ** pairs.length - 1 }, (_, index) => {
      const copy = index === 0 ? first : read();
      const own = pairsOf(copy) ?? [];
      const open = own.filter((_, place) => (index + 1) & (1 << place));
      return searchWithNullsIn(
        copy,
        open,
        own.filter((pair) => !open.includes(pair)),
      );
    });
  const nulls = { left: anyOf(pairs.map(({ left }) => left)), right: anyOf(pairs.map(({ right }) => right)) };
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
  const read = (): SubqueryCopy => {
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
