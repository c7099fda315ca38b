// How a sort arranges a chunk and a round of its merge. Rows that turn out to be in order are copied as ranges.

import { orderValuesInPlace } from "../../columns/gather.ts";
import { type Key, keyListBytes, storeKeyList } from "../../columns/keys.ts";
import { type Selection, type SliceTable, visitColumn } from "../../columns/selection.ts";
import type { Storage } from "../../columns/types.ts";
import { SCATTERED, UNMOVED } from "../../kernels/layout/batch.ts";
import { type Arena, pieceSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { defineRunJobs } from "../runs/run-tasks.ts";
import type { Quota } from "../runs/runs.ts";
import { type SortedRows, sortRows, sortScratchBytes } from "./sort-rows.ts";

/** Leaves the refs of the rows within their group's quota at the front, and says how many those are. */
function keepHeads(
  machine: Machine,
  table: SliceTable,
  { refs, spare: starts }: SortedRows,
  { groupKeys, count }: Quota,
): number {
  const { kernels } = machine;
  const { sources, rowBits, rows } = table;
  if (groupKeys.length === 0 || rows <= count) return Math.min(rows, count);
  kernels.fillBytes(starts, 0, rows);
  for (const { column, storage } of groupKeys) {
    const mayHoldNulls = visitColumn(machine, table, column, storage);
    if (mayHoldNulls) kernels.markNullChanges(starts, sources, rowBits, refs, rows);
    kernels.markValueChanges(starts, sources, rowBits, refs, rows, storage);
  }
  return kernels.keepGroupHeads(refs, starts, rows, count);
}

export interface SortSpec {
  readonly storages: readonly Storage[];
  readonly keys: readonly Key[];
  readonly quota?: Quota | undefined;
  /** The output leaves out so many of the first columns. */
  readonly dropped?: number;
}

function select(
  machine: Machine,
  { quota, storages }: SortSpec,
  table: SliceTable,
  sorted: SortedRows,
): Selection {
  const { refs, isUnmoved } = sorted;
  const rows = quota ? keepHeads(machine, table, sorted, quota) : table.rows;
  const order = isUnmoved && rows === table.rows ? UNMOVED : SCATTERED;
  return { rows, columns: storages.map((storage, column) => ({ column, storage, table, refs, order })) };
}

function sortChunk(machine: Machine, spec: SortSpec, table: SliceTable, scratch: Arena): Selection {
  const sorted = sortRows(machine, table, spec.keys, scratch);
  // A top-k samples the keys afterwards, by their refs.
  const staying = spec.quota?.groupKeys.length === 0 ? spec.keys.map(({ column }) => column) : [];
  return orderValuesInPlace(machine, select(machine, spec, table, sorted), sorted.spare, staying);
}

/**
 * A round of the merge is sorted like any other rows. It fits in the cache and spans few keys, which suits a
 * radix sort, where a tournament would make several comparisons a row that no processor can predict. Its
 * slices are each in order, so if they do not overlap, as with input that was nearly sorted, no key is read.
 */
function sortRound(machine: Machine, spec: SortSpec, table: SliceTable, scratch: Arena): Selection {
  const keyList = scratch.take(keyListBytes(spec.keys.length));
  storeKeyList(machine, spec.keys, keyList);
  const isSorted = machine.kernels.slicesFollow(keyList, table.address, table.count);
  return select(machine, spec, table, sortRows(machine, table, isSorted ? [] : spec.keys, scratch));
}

export const sortJobs = defineRunJobs<SortSpec>("sort", {
  scratchBytes: ({ keys }, rows) => pieceSize(keyListBytes(keys.length)) + sortScratchBytes(rows),
  input: sortChunk,
  runs: sortRound,
  output(machine, spec, table, scratch) {
    const { rows, columns } = sortRound(machine, spec, table, scratch);
    return { rows, columns: columns.slice(spec.dropped) };
  },
});
