// What a row can look up in a table whose rows are numbered from 0. Windows, and joins on an order, are made of
// these. A range of rows is an int64 start and an end, which is past its last row. Both are brought within the
// table.

import type { AggregateFunction } from "./aggregate/composition.ts";
import type { Column, Expression } from "./expression.ts";
import type { Direction } from "./types/order.ts";

export interface FrameCall {
  readonly function: AggregateFunction;
  /** Its index among the lookup's `columns`. Unset for a count of rows. */
  readonly argument: number | undefined;
  readonly parameter: number | string | undefined;
  readonly distinct: boolean;
}

type Method =
  /** Of a row's number: the `columns` in that row, or nulls if there is none. */
  | { readonly kind: "fetch" }
  /**
   * Of a range and a target: the first row of the range whose one column, by which it is sorted, is not before the
   * target, or else its end. The target has the column's type, and a null is a value like any other.
   */
  | { readonly kind: "search"; readonly direction: Direction; readonly passesEqual: boolean }
  /**
   * Of a range, the row's own number, and its values of the `columns`, by which the range is sorted: the range of
   * the rows that have those too. It is for the table's own rows, in order.
   */
  | { readonly kind: "run"; readonly directions: readonly Direction[] }
  /**
   * Of the starts of up to three ranges, and then their ends: aggregates with reducers, of all the rows in those.
   * `isShort` says that they never have many.
   */
  | { readonly kind: "reduce"; readonly calls: readonly FrameCall[]; readonly isShort: boolean }
  /** Of the same: a quantile, or a count, sum or mean of distinct values. It holds the rows in the pool. */
  | { readonly kind: "slide"; readonly call: FrameCall };

export type Lookup = Method & {
  /** Of the row's own columns, and of earlier lookups' results. One that is not a column has a fixed width. */
  readonly inputs: readonly Expression[];
  /** The table's. */
  readonly columns: readonly Column[];
  readonly results: readonly Column[];
};

/** Among the columns of a table, this stands for the numbers of its rows. */
export const ROW_NUMBER = -1;
