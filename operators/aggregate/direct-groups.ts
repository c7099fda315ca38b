import type { Key } from "../../columns/keys.ts";
import { REF_BYTES, type SliceTable, visitColumn } from "../../columns/slices.ts";
import { widthOf } from "../../columns/storage.ts";
import { SLICE_SIZE, SOURCE_SIZE } from "../../kernels/layout/slices.ts";
import { BYTES, I128 } from "../../kernels/layout/storage.ts";
import { type Arena, VECTOR_BYTES } from "../../memory/arena.ts";
import type { Machine } from "../../runtime/machine.ts";
import { Grouping, type Groups, SPARE_ROW_BYTES } from "./find-groups.ts";

/** With fewer rows, or fewer to a cell, it would not pay, nor fit the scratch that a hash table takes. */
const LEAST_ROWS = 256;
const LEAST_ROWS_PER_CELL = 4;
/** A table of these stays in the second-level cache. */
const MOST_CELLS = 2 ** 16;

interface Digit {
  readonly key: Key;
  readonly least: number;
  readonly span: number;
}

function measureKeys(
  machine: Machine,
  table: SliceTable,
  keys: readonly Key[],
  toLeast: number,
): { digits: Digit[]; cellCount: number } | undefined {
  const mostCells = Math.min(table.rows / LEAST_ROWS_PER_CELL, MOST_CELLS);
  const digits: Digit[] = [];
  let cellCount = 1;
  for (const key of keys) {
    if (visitColumn(machine, table, key.column, key.storage)) cellCount *= 2;
    const rows = [table.address, table.count, table.sources] as const;
    const most = Math.floor(mostCells / cellCount);
    const span = machine.kernels.measureKeySpan(toLeast, ...rows, widthOf(key.storage), most);
    if (span === 0) return undefined;
    digits.push({ key, least: machine.getU32(toLeast), span });
    cellCount *= span;
  }
  return { digits, cellCount };
}

/**
 * Finds the groups in a table with a cell for each combination of keys, if these rows' keys span few enough
 * values, as codes, flags and years do. Only each group's first row is then hashed, for the order of the run.
 */
export function tryDirectGroups(
  machine: Machine,
  table: SliceTable,
  keys: readonly Key[],
  scratch: Arena,
): Groups | undefined {
  const { rows, address, count: sliceCount, sources } = table;
  if (rows < LEAST_ROWS || keys.some(({ storage }) => storage === BYTES || storage === I128))
    return undefined;
  const measured = measureKeys(machine, table, keys, scratch.next);
  if (measured === undefined) return undefined;

  const { kernels } = machine;
  const { digits, cellCount } = measured;
  const groups = scratch.take(rows * REF_BYTES + VECTOR_BYTES);
  kernels.fillBytes(groups, 0, rows * REF_BYTES);
  for (const { key, least, span } of digits) {
    const mayHoldNulls = visitColumn(machine, table, key.column, key.storage);
    kernels.addKeyDigits(
      groups,
      address,
      sliceCount,
      sources,
      widthOf(key.storage),
      least,
      span,
      mayHoldNulls,
    );
  }
  const cells = scratch.take(cellCount * REF_BYTES);
  const firstRows = scratch.take(cellCount * SLICE_SIZE);
  const end = groups + rows * REF_BYTES;
  const count = kernels.findFirstRows(cells, cellCount, firstRows, end, address, sliceCount, table.rowBits);

  const firsts = {
    address: firstRows,
    count,
    rows: count,
    rowBits: 0,
    sources: scratch.take(count * SOURCE_SIZE),
  };
  const hashed = new Grouping(machine, firsts, keys, "input", scratch);
  const hashes = hashed.order(scratch, true);
  const firstRefs = scratch.take(count * REF_BYTES);
  kernels.numberCells(cells, cellCount, hashed.groups, firstRefs);
  return {
    table,
    count,
    groups,
    firstRefs,
    spare: scratch.take(rows * SPARE_ROW_BYTES),
    order(_, renumber) {
      if (renumber) kernels.lookUpCells(groups, rows, cells);
      return hashes;
    },
  };
}
