import type { Slice, SliceTable } from "./slices.ts";
import type { Storage } from "./storage.ts";

/** A dictionary that has been stored in the pool. */
export interface StoredDictionary {
  readonly batch: number;
  readonly longestEntry: number;
}

interface ColumnOf {
  readonly column: number;
  readonly storage: Storage;
  /** Set when the column holds codes that are to come out as strings. */
  readonly decode?: StoredDictionary | undefined;
}

/** The rows that an array of refs names. */
export interface PickedColumn extends ColumnOf {
  readonly table: SliceTable;
  readonly refs: number;
  /** One of the constants in kernels/layout/gather.ts. By default nothing is known. */
  readonly order?: number;
}

/** Consecutive rows of one batch. */
export interface RangeColumn extends ColumnOf {
  readonly batch: number;
  readonly start: number;
}

export type SelectedColumn = PickedColumn | RangeColumn;

/**
 * Rows that have been chosen and put in order, but not copied yet. `gather` builds batches of them, in the
 * pool or on the way to a spill file. It is plain data, so one job can make it and another use it.
 */
export interface Selection {
  readonly rows: number;
  readonly columns: readonly SelectedColumn[];
}

export function selectRange(
  { batch, start, end }: Slice,
  storages: readonly Storage[],
  dictionaries?: readonly (StoredDictionary | undefined)[],
): Selection {
  return {
    rows: end - start,
    columns: storages.map((storage, column) => ({
      column,
      storage,
      batch,
      start,
      decode: dictionaries?.[column],
    })),
  };
}

/** Some rows of one batch, by their numbers in ascending order. Without `refs`, its first `count`. */
export interface Picks {
  readonly refs: number;
  readonly count: number;
}
