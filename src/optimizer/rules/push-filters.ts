import {
  type Column,
  columnsIn,
  type Expression,
  mayFail,
  readsOnly,
  referenceTo,
  sizeOf,
  substituter,
} from "../../../functions/expression.ts";
import { total } from "../../../memory/sizes.ts";
import { descend, each, type Recursion } from "../../logical/recursion.ts";
import { compute, filter, limit, type Relation } from "../../logical/relation.ts";
import type { StandIn } from "../../logical/set-operations.ts";
import { columnsMadeBy, withChildren } from "../../logical/walk.ts";
import { treatsEqualKeysAlike } from "../comparisons.ts";
import { divide, simplify } from "../conditions.ts";
import { forEachTree } from "../rule.ts";
import { placeInJoin } from "./place-in-join.ts";

/** No larger condition is built, so that a long chain of verbs does not compute each column again and again. */
const MOST_PARTS = 128;
/** More than these stop at a computation, which keeps a long chain of verbs and filters from taking quadratic time. */
const MOST_CONDITIONS = 256;

type Unary = Exclude<Extract<Relation, { input: Relation }>, { kind: "filter" }>;

function staysSmall(condition: Expression, computed: ReadonlyMap<Column, Expression>): boolean {
  const added = total(
    columnsIn(condition),
    (column) => sizeOf(computed.get(column) ?? referenceTo(column)) - 1,
  );
  return added === 0 || sizeOf(condition) + added <= MOST_PARTS;
}

/** Tells the conditions that give the same result below the relation as above it. */
function passing(relation: Unary, conditions: readonly Expression[]): (condition: Expression) => boolean {
  const readsInput = (condition: Expression): boolean => {
    const made = columnsMadeBy(relation);
    return !columnsIn(condition).some((column) => made.includes(column));
  };
  switch (relation.kind) {
    case "compute":
      if (conditions.length > MOST_CONDITIONS) return () => false;
      // A condition on a stand-in would fold to a constant, and rule out the scan that could show it to be wrong.
      if (conditions.every((condition) => staysSmall(condition, relation.computed)))
        return (condition) => !columnsIn(condition).some((column: StandIn) => column.isStandIn);
      // They stop together, or a long chain of verbs would be left with a filter at each step.
      return readsInput;
    case "call":
    case "unpivot":
      return readsInput;
    case "repeat":
      return (condition) => readsInput(condition) && !mayFail(condition);
    case "sort":
      return () => relation.count === Infinity;
    case "grouping sets":
    case "limit":
    case "lookup":
      return () => false;
    case "number":
      return (condition) => relation.ordinal.onlyOrders === true && readsInput(condition);
    case "window": {
      const has = (column: Column): boolean =>
        relation.calls.every(({ partition }) => partition.includes(column));
      return (condition) => readsOnly(condition, { has }) && treatsEqualKeysAlike(condition);
    }
    default: {
      // Without keys an aggregate has a row even for no input, and a head of 0 shows a condition no key at all.
      if (relation.kind === "head" ? relation.count === 0 : relation.keys.length === 0) return () => false;
      const keys = new Set(relation.keys);
      return (condition) => readsOnly(condition, keys) && treatsEqualKeysAlike(condition);
    }
  }
}

/**
 * Gives the rows of the relation that meet the conditions.
 *
 * @param eager those that a join above had as its own, which may be tried on any rows of the joins below it
 */
function* push(
  relation: Relation,
  conditions: readonly Expression[],
  eager: ReadonlySet<Expression> = new Set(),
): Recursion<Relation> {
  if (conditions.some(({ kind }) => kind === "constant")) return limit(relation, 0);
  switch (relation.kind) {
    case "scan":
    case "values":
    case "reference":
      return filter(relation, conditions);
    case "filter": {
      const filters: (readonly Expression[])[] = [conditions];
      let input: Relation = relation;
      for (; input.kind === "filter"; input = input.input) filters.push(input.conditions);
      return yield* descend(push(input, simplify(filters.reverse().flat())));
    }
    case "union": {
      const inputs = yield* each(relation.branches, (branch) => {
        const own = new Map(
          relation.columns.map((column, place) => [column, referenceTo(branch.columns[place])]),
        );
        return push(branch.relation, conditions.map(substituter(own)));
      });
      return withChildren(relation, inputs);
    }
    case "join": {
      const { join, below, above, settled, ownBelow } = placeInJoin(relation, conditions, eager);
      const left = yield* descend(push(join.left, below.left, ownBelow));
      const right = yield* descend(push(join.right, below.right, ownBelow));
      return filter(compute({ ...join, left, right }, settled), above);
    }
    default: {
      const { moved, kept } = divide(conditions, passing(relation, conditions));
      const below = relation.kind === "compute" ? simplify(moved.map(substituter(relation.computed))) : moved;
      return filter({ ...relation, input: yield* descend(push(relation.input, below)) }, kept);
    }
  }
}

/** Moves each condition as far towards the scans as it can go. One that may fail never moves to where it sees more rows. */
export const pushFilters = forEachTree((root) => push(root, []));
