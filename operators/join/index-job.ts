import { readColumn, rowsOf } from "../../columns/batch.ts";
import type { SliceTable } from "../../columns/slices.ts";
import { placeBatch, sliceAt } from "../../columns/slices.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import { clearNullKeys, hashKeys } from "./keys.ts";
import type { JoinKey } from "./shape.ts";
import { itemBytes } from "./sizes.ts";

/** What tasks know of a table of build rows. */
export interface TableView {
  /** The address of its `JoinIndex`. */
  readonly index: number;
  readonly isDense: boolean;
  /** The first has no row of the input. In an outer join it has a row of nulls, which ref 0 then names. */
  readonly slices: SliceTable;
}

/** One job's part of a table. Others do the same for the rest meanwhile. */
export interface Stretch {
  readonly part: number;
  readonly parts: number;
  readonly batches: readonly number[];
  /** The place of the first of those among the table's. */
  readonly first: number;
  readonly scratch: Extent;
}

/** A dense index with bits has all its keys noted, and is then ranked, before any row is inserted. */
export type IndexAction = "clear" | "note" | "rank" | "insert";

interface Indexing extends Stretch {
  readonly table: TableView;
  readonly keys: readonly JoinKey[];
  readonly actions: readonly IndexAction[];
  /** Those to clear. */
  readonly pages: readonly Extent[];
}

export function shareOf(length: number, { part, parts }: Pick<Stretch, "part" | "parts">): [number, number] {
  return [Math.floor((length * part) / parts), Math.floor((length * (part + 1)) / parts)];
}

/** Writes for each row of a batch what its key is looked up by: the place of its head, or its hash. */
function locate(
  machine: Machine,
  table: TableView,
  keys: readonly JoinKey[],
  batch: SliceTable,
  to: number,
): void {
  if (table.isDense) {
    const { values } = readColumn(machine, sliceAt(machine, batch, 0).batch, keys[0].column);
    machine.kernels.locateDenseHeads(table.index, to, values, keys[0].storage, batch.rows);
  } else hashKeys(machine, keys, batch, to);
}

/** Gives the number of rows that joined a chain. */
function indexBatch(machine: Machine, work: Indexing, action: IndexAction, place: number): number {
  const { kernels } = machine;
  const { keys, table, batches, first } = work;
  const rows = rowsOf(machine, batches[place]);
  const arena = new Arena(work.scratch);
  const batch = placeBatch(machine, batches[place], rows, arena);
  const [refs, items] = [arena.take(itemBytes(rows)), arena.take(itemBytes(rows))];
  kernels.listConsecutive(refs, (1 + first + place) * 2 ** table.slices.rowBits, rows);
  clearNullKeys(machine, keys, batch, refs);
  if (action === "note") {
    const { values } = readColumn(machine, batches[place], keys[0].column);
    kernels.noteDenseKeys(table.index, values, keys[0].storage, refs, rows);
    return 0;
  }
  locate(machine, table, keys, batch, items);
  return (table.isDense ? kernels.insertDenseRows : kernels.insertHashedRows)(table.index, items, refs, rows);
}

export const indexJob = defineJob("join index", (machine, work: Indexing): number => {
  const { kernels } = machine;
  let chained = 0;
  for (const { address, size } of work.pages.slice(...shareOf(work.pages.length, work)))
    kernels.fillBytes(address, 0, size);
  for (const action of work.actions) {
    if (action === "rank" && work.part === 0) kernels.rankDenseKeys(work.table.index);
    if (action === "note" || action === "insert")
      chained += total(work.batches.keys(), (place) => indexBatch(machine, work, action, place));
  }
  return chained;
});

/** Writes for each row of a batch the link to the first build row that it may match, or 0. */
export function findChains(
  machine: Machine,
  table: TableView,
  keys: readonly JoinKey[],
  probe: SliceTable,
  links: number,
): void {
  locate(machine, table, keys, probe, links);
  if (table.isDense) machine.kernels.findDenseRows(table.index, links, probe.rows);
  else machine.kernels.findHashedRows(table.index, links, probe.rows);
  clearNullKeys(machine, keys, probe, links);
}
