// A join on an order. Its right is sorted by the keys and by one inequality, and stored. The rows that meet those are
// then a range, which each row of the left finds by searches. The left is sorted too, so that they move forwards.

import { hasOrder } from "../../columns/types.ts";
import { allOf } from "../../functions/branching.ts";
import {
  type Column,
  type Expression,
  mayFail,
  newColumn,
  readsOnly,
  referenceTo,
  substituter,
} from "../../functions/expression.ts";
import { type Lookup, ROW_NUMBER } from "../../functions/lookups.ts";
import { bindCall } from "../../functions/registry.ts";
import { FLOAT64, INT64 } from "../../functions/types/exact-types.ts";
import { orderKeyOf } from "../../functions/types/order.ts";
import { widen } from "../../functions/types/widen.ts";
import { asRowNumber, BEYOND_ANY_ROW } from "../../functions/windows.ts";
import {
  ascending,
  describeInequality,
  filter,
  type Inequality,
  isStrict,
  type Join,
  join,
  looksUpwards,
  onlyTestsRight,
  type Relation,
  SharedRelation,
  type Side,
  type Subplan,
  sort,
} from "../logical/relation.ts";
import { AddedColumns } from "../logical/table.ts";
import { columnsOf, mapExpressions, mapOperands } from "../logical/walk.ts";
import { type Comparison, comparisonAcross } from "./comparisons.ts";
import type { Estimator } from "./estimator.ts";
import type { RuleSetting } from "./rule.ts";

export type OrderComparison = Comparison & Pick<Inequality, "operator">;

/** A table of so few rows is a page or two, which can be searched in any order. */
const FEW_ROWS = 2048;
const NOT_STRICT = { lt: "le", le: "le", gt: "ge", ge: "ge" } as const;

/** The sides of a join, with the columns that its searches take, and the conditions that those leave open. */
class Sides {
  readonly left = new AddedColumns();
  readonly right = new AddedColumns();
  readonly unsettled: Expression[] = [];

  /** Unset for values that cannot be searched. */
  keyOf(key: Join["keys"][number]): Join["keys"][number] | undefined {
    const values = [key.left, key.right].map(referenceTo);
    const [left, right] = values.map(orderKeyOf);
    if (hasOrder(right.type)) return { left: this.left.columnFor(left), right: this.right.columnFor(right) };
    this.unsettled.push(bindCall("eq", values));
    return undefined;
  }

  /** A 64-bit integer and a float have no type in common. As two floats they keep their order, but may come to tie. */
  inequalityOf({ operator, left, right }: OrderComparison): Inequality {
    if (left.type.kind === right.type.kind)
      return { operator, left: this.left.columnFor(left), right: this.right.columnFor(right) };
    this.unsettled.push(bindCall(operator, [left, right]));
    return this.inequalityOf({
      operator: NOT_STRICT[operator],
      left: widen(left, FLOAT64),
      right: widen(right, FLOAT64),
    });
  }
}

/** Narrows all the rows of a table to those that have a row's keys and meet an inequality. */
function searchesFor(
  keys: Join["keys"],
  inequality: Inequality,
): { lookups: Lookup[] } & Record<"start" | "end", Expression> {
  const lookups: Lookup[] = [];
  const range = { start: asRowNumber(0), end: asRowNumber(BEYOND_ANY_ROW) };
  const move = (
    end: keyof typeof range,
    { left, right }: Join["keys"][number],
    descending: boolean,
    passesEqual: boolean,
  ): void => {
    const result = newColumn(end, INT64);
    // The table has no nulls. One that is sought lies beyond the other end, which leaves the range empty.
    const direction = { descending, nullsFirst: end === "end" };
    const inputs = [range.start, range.end, referenceTo(left)];
    lookups.push({ kind: "search", direction, passesEqual, inputs, columns: [right], results: [result] });
    range[end] = referenceTo(result);
  };
  for (const key of keys) {
    move("start", key, false, false);
    move("end", key, false, true);
  }
  move("end", inequality, looksUpwards(inequality), !isStrict(inequality));
  return { lookups, ...range };
}

/**
 * Moves the conditions on one side alone, which an outer join keeps, into an inequality. The value of a row that fails
 * them is null, so it is not tried with every row of its range.
 */
function withOwnConditions(
  { right, conditions }: Join,
  ordering: OrderComparison,
): { first: OrderComparison; others: Expression[] } {
  const ofRight = columnsOf(right);
  const others = new Set(conditions);
  const narrowed = (side: Side): Expression => {
    const columns = { has: (column: Column) => ofRight.has(column) === (side === "right") };
    const own = conditions.filter(
      (part) => readsOnly(part, columns) && !mayFail(part) && others.delete(part),
    );
    return own.length > 0 ? bindCall("when", [allOf(own), ordering[side]]) : ordering[side];
  };
  const first = { ...ordering, left: narrowed("left"), right: narrowed("right") };
  return { first, others: [...others] };
}

/**
 * The join with one or two further conditions, of which the first orders the right, so that its nearest row is the last
 * of a range. The join is no right or full one.
 */
export function joinByRanges(
  given: Join,
  [ordering, second]: readonly OrderComparison[],
  { shared, estimator }: RuleSetting,
): Relation {
  const { first, others } = withOwnConditions(given, ordering);
  const sides = new Sides();
  const keys = given.keys.flatMap((key) => sides.keyOf(key) ?? []);
  const searched = sides.inequalityOf(first);
  const bound = second && sides.inequalityOf(second);
  const sorted = (side: Side, rows: (all: Relation) => Relation): Relation => {
    const order = [
      ...keys.map((key) => ascending(key[side])),
      { column: sides[side].columnFor(first[side]), descending: looksUpwards(first), nullsFirst: false },
    ];
    return sort(rows(sides[side].addTo(given[side])), order);
  };
  const areKnown = [...keys, searched].map(({ right }) => bindCall("isNotNull", [referenceTo(right)]));
  const table = stored(
    sorted("right", (rows) => filter(rows, areKnown)),
    shared,
  );
  const input =
    estimator.rowsOf(given.right) > FEW_ROWS ? sorted("left", (rows) => rows) : sides.left.addTo(given.left);
  const { lookups, start, end } = searchesFor(keys, searched);
  const { relation, copyOf } = table.copy(lookups.flatMap(({ columns }) => columns));
  const detail = [
    ...keys.map(({ left, right }) => `${left.name} = ${right.name}`),
    describeInequality(searched),
  ].join(", ");
  const found = mapOperands(
    { kind: "lookup", input, table: relation, lookups, name: "Search", detail },
    copyOf,
  );
  const ends = new AddedColumns();
  const onlyLast = given.asOf !== undefined || onlyTestsRight(given);
  const range = { start: ends.columnFor(start, "start"), end: ends.columnFor(end), bound, onlyLast };
  return {
    ...join(given.how, ends.addTo(found), table.inPlace(), [...sides.unsettled, ...others]),
    mark: given.mark,
    range,
  };
}

// Shared by the rules that spare a join from trying every pair.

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
