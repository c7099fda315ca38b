import type { Column } from "../../../functions/expression.ts";
import { compute, type LogicalPlan, ONE_ROW, type Relation, type Subplan } from "../../logical/relation.ts";
import {
  childrenOf,
  columnsOf,
  columnsReadBy,
  descend,
  each,
  hasOneRow,
  type Recursion,
  sharedInOrder,
  withChildren,
} from "../../logical/walk.ts";

/** Leaves out every column, aggregate, call and subquery that the result does not depend on. */
export function* pruneColumns(plan: LogicalPlan): Recursion<LogicalPlan> {
  const usedOutputs = new Map<number, Set<number>>();

  /** A column is read only above where it is made, so one set serves a whole tree if readers come first. */
  function* prune(given: Relation, used: Set<Column>): Recursion<Relation> {
    const relation = withoutUnused(given, used);
    if (childrenOf(given).includes(relation)) return yield* descend(prune(relation, used));
    for (const column of columnsReadBy(relation)) used.add(column);
    if (relation.kind === "reference") {
      const keys = usedOutputs.get(relation.subplan) ?? new Set();
      usedOutputs.set(relation.subplan, keys);
      for (const key of relation.columns.values()) keys.add(key);
    }
    // The right of a dependent join reads its left.
    const children = yield* each(childrenOf(relation).toReversed(), (child) => prune(child, used));
    return withChildren(relation, children.reverse());
  }

  function* pruneTree(subplan: Subplan): Recursion<Subplan> {
    return { ...subplan, relation: yield* prune(subplan.relation, new Set(subplan.outputs.values())) };
  }

  const main = yield* pruneTree(plan.main);
  const shared = new Map<number, Subplan>();
  for (const [id, subplan] of sharedInOrder(plan).reverse()) {
    const keys = usedOutputs.get(id);
    const outputs = new Map([...subplan.outputs].filter(([key]) => keys?.has(key)));
    if (keys) shared.set(id, yield* descend(pruneTree({ ...subplan, outputs })));
  }
  return { main, shared };
}

/** The relation without the columns that it makes in vain. That may leave only its input. */
function withoutUnused(relation: Relation, used: ReadonlySet<Column>): Relation {
  const onlyUsed = <Item>(items: ReadonlyMap<Column, Item>): Map<Column, Item> =>
    new Map([...items].filter(([column]) => used.has(column)));
  switch (relation.kind) {
    case "scan":
      return { ...relation, columns: relation.columns.filter((column) => used.has(column)) };
    case "values":
      return { ...relation, columns: onlyUsed(relation.columns) };
    case "reference":
      return { ...relation, columns: onlyUsed(relation.columns) };
    case "compute":
      return compute(relation.input, onlyUsed(relation.computed));
    case "repeat":
      return { ...relation, items: relation.items && onlyUsed(relation.items) };
    case "unpivot":
      return { ...relation, values: onlyUsed(relation.values) };
    case "call":
      return used.has(relation.result) ? relation : relation.input;
    case "number":
      return used.has(relation.ordinal) ? relation : relation.input;
    case "aggregate": {
      const calls = relation.calls.filter(({ result }) => used.has(result));
      return relation.keys.length + calls.length === 0 ? ONE_ROW : { ...relation, calls };
    }
    case "grouping sets":
      return { ...relation, calls: relation.calls.filter(({ result }) => used.has(result)) };
    case "window": {
      const calls = relation.calls.filter(({ call }) => used.has(call.result));
      return calls.length === 0 ? relation.input : { ...relation, calls };
    }
    case "union": {
      const isUsed = (_: Column, place: number): boolean => used.has(relation.columns[place]);
      const branches = relation.branches.map((branch) => ({
        ...branch,
        columns: branch.columns.filter(isUsed),
      }));
      return { ...relation, columns: relation.columns.filter(isUsed), branches };
    }
    case "join":
      if (relation.mark && !used.has(relation.mark)) return relation.left;
      return relation.how === "inner" &&
        !relation.asOf &&
        relation.conditions.length + relation.keys.length === 0 &&
        isUnusedRow(relation.right, used)
        ? relation.left
        : relation;
    default:
      return relation;
  }
}

/** As a scalar subquery is that nothing reads. */
function isUnusedRow(relation: Relation, used: ReadonlySet<Column>): boolean {
  return hasOneRow(relation) && ![...columnsOf(relation)].some((column) => used.has(column));
}
