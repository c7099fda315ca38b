import { readColumn } from "../../../columns/batch.ts";
import { placeBatch, type SliceTable, sliceAt } from "../../../columns/slices.ts";
import { Arena } from "../../../memory/arena.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { defineJob } from "../../../runtime/job.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { clearNullKeys, hashKeys } from "../keys.ts";
import type { JoinKey } from "../shape.ts";
import { itemBytes } from "../sizes.ts";

/** What jobs know of a table of build rows. */
export interface TableView {
  /** The address of its `JoinIndex`. */
  readonly index: number;
  readonly isDense: boolean;
  /** The first has no row of the input. In an outer join it has a row of nulls, which ref 0 then names. */
  readonly slices: SliceTable;
}

export interface IndexStep {
  readonly table: TableView;
  readonly keys: readonly JoinKey[];
  /** A dense index has all its keys noted, and is then ranked, before any row is inserted. */
  readonly action: "note" | "insert";
  /** The slices to do it for. */
  readonly from: number;
  readonly to: number;
  readonly toClear: readonly Extent[];
  readonly scratch: Extent;
}

/** Gives the number of rows that joined a chain. */
export const indexJob = defineJob("join index", (machine, step: IndexStep): number => {
  const { kernels } = machine;
  const { keys, action } = step;
  const { index, isDense, slices } = step.table;
  for (const { address, size } of step.toClear) kernels.fillBytes(address, 0, size);
  let chained = 0;
  for (let slice = step.from; slice < step.to; slice++) {
    const { batch, end: rows } = sliceAt(machine, slices, slice);
    const arena = new Arena(step.scratch);
    const table = placeBatch(machine, batch, rows, arena);
    const refs = arena.take(itemBytes(rows));
    kernels.listConsecutive(refs, slice * 2 ** slices.rowBits, rows);
    clearNullKeys(machine, keys, table, refs);
    if (isDense) {
      const { values } = readColumn(machine, batch, keys[0].column);
      if (action === "note") kernels.noteDenseKeys(index, values, keys[0].storage, refs, rows);
      else chained += kernels.insertDenseRows(index, values, keys[0].storage, refs, rows);
    } else {
      const hashes = arena.take(itemBytes(rows));
      hashKeys(machine, keys, table, hashes);
      chained += kernels.insertHashedRows(index, hashes, refs, rows);
    }
  }
  if (action === "note" && step.to === slices.count) kernels.rankDenseKeys(index);
  return chained;
});

/** Writes for each row of a batch the link to the first build row that it may match, or 0. */
export function findChains(
  machine: Machine,
  { index, isDense }: TableView,
  keys: readonly JoinKey[],
  probe: SliceTable,
  links: number,
): void {
  if (isDense) {
    const { values } = readColumn(machine, sliceAt(machine, probe, 0).batch, keys[0].column);
    machine.kernels.findDenseRows(index, links, values, keys[0].storage, probe.rows);
  } else {
    hashKeys(machine, keys, probe, links);
    machine.kernels.findHashedRows(index, links, probe.rows);
  }
  clearNullKeys(machine, keys, probe, links);
}
