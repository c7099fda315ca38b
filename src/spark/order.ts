// Spark's rows have no order, and ours may: that of a file, of a sort, or of a sort's ties. So each relation carries the
// columns that would restore its order, and whatever can tell the order sorts by those.

import { nodesOf } from "../../columns/type-tree.ts";
import type { Column } from "../../functions/expression.ts";
import type { OrderKey } from "../logical/relation.ts";
import type { ExpressionWriter } from "./expressions.ts";
import { cannotMatch } from "./types.ts";

export interface OrderTerm {
  /** Spark SQL: in an `Order`, a column's name. */
  readonly name: string;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface Order {
  /** Rows that tie in all of these may come in any order. */
  readonly terms: readonly OrderTerm[];
  /** No rows tie. */
  readonly isTotal: boolean;
  /** The query has asked for it, and it is not only that of its files. */
  readonly isSorted: boolean;
  /** Spark hands the rows back in it as they are, so a result needs no sort. */
  readonly isAsRead: boolean;
}

/** A relation in Spark SQL. It may have more columns than the relation does. */
export interface SqlRows {
  readonly sql: string;
  /** It may be left empty unless it was asked for. */
  readonly order: Order;
}

export const NO_ORDER: Order = { terms: [], isTotal: false, isSorted: false, isAsRead: true };

export function ascendingTerm(name: string): OrderTerm {
  return { name, descending: false, nullsFirst: false };
}

export function termsOf(expressions: ExpressionWriter, keys: readonly OrderKey[] = []): OrderTerm[] {
  return keys.map(({ column, ...direction }) => ({ name: expressions.nameOf(column), ...direction }));
}

export function reversed(terms: readonly OrderTerm[]): OrderTerm[] {
  return terms.map(({ name, descending, nullsFirst }) => ({
    name,
    descending: !descending,
    nullsFirst: !nullsFirst,
  }));
}

/** Empty for no terms. A column decides nothing the second time that it is one. */
export function orderBy(terms: readonly OrderTerm[]): string {
  const keys = terms
    .filter(({ name }, place) => terms.findIndex((other) => other.name === name) === place)
    .map(
      ({ name, descending, nullsFirst }) =>
        `${name} ${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`,
    );
  return keys.length > 0 ? ` ORDER BY ${keys.join(", ")}` : "";
}

/** The name of a column whose values are tested for equality. Spark would ignore the order of a map's entries, or fail. */
export function keyOf(expressions: ExpressionWriter, column: Column): string {
  if (nodesOf(column).some(({ type }) => type.kind === "map"))
    throw cannotMatch(`groups or distinct values of "${column.name}", which has a map`);
  return expressions.nameOf(column);
}

/** Most of Spark's window functions need an order, if only one in which all rows tie. */
export function over(partition: readonly string[], terms: readonly OrderTerm[], frame = ""): string {
  const keys = partition.length > 0 ? `PARTITION BY ${partition.join(", ")}` : "";
  return ` OVER (${keys}${orderBy(terms) || " ORDER BY true"}${frame})`;
}

/** How many rows of the partition have a value, up to this one. Spark's `row_number` has only 32 bits. */
export function countSoFar(value: string, partition: readonly string[], terms: readonly OrderTerm[]): string {
  return `count(${value})${over(partition, terms, " ROWS UNBOUNDED PRECEDING")}`;
}

export function adding(sql: string, columns: readonly string[]): string {
  return columns.length > 0 ? `SELECT *, ${columns.join(", ")} FROM (${sql})` : sql;
}

/** Settles the ties, so that all that follows sees one order. */
export function withTotalOrder(expressions: ExpressionWriter, { sql, order }: SqlRows): SqlRows {
  if (order.isTotal) return { sql, order };
  const name = expressions.newName("o");
  return {
    sql: adding(sql, [`monotonically_increasing_id() AS ${name}`]),
    order: { ...order, terms: [...order.terms, ascendingTerm(name)], isTotal: true },
  };
}

export function checkSorted(isSorted: boolean, what: string): void {
  if (!isSorted) throw cannotMatch(`the order of the rows under ${what}`, "Sort them first");
}
