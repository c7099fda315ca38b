// Spark's rows have no order, and ours may: that of a file, of a sort, or of a sort's ties. So each relation carries the
// columns that would restore its order, and whatever can tell the order sorts by those.

export interface OrderTerm {
  /** A column's name in Spark. */
  readonly name: string;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface Order {
  /** Rows that tie in all of these may come in any order. */
  readonly terms: readonly OrderTerm[];
  /** The query has asked for it, and it is not only that of its files. */
  readonly isSorted: boolean;
  /** Spark hands the rows back in it as they are, so a result needs no sort. */
  readonly isAsRead: boolean;
}

export const NO_ORDER: Order = { terms: [], isSorted: false, isAsRead: false };

export function ascendingTerm(name: string): OrderTerm {
  return { name, descending: false, nullsFirst: false };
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
