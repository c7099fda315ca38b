import { bitsFor, REF_BYTES } from "../../columns/slices.ts";
import type { Action, Table } from "./action.ts";
import { numberAt, numbersOf } from "./action.ts";

/** Copies the rows that are wanted of each page in turn, and then picks from those copies. */
export function fetching(table: Table, columns: readonly number[]): Action {
  const { context, reader } = table;
  const { machine } = context;
  const { kernels } = machine;
  const storages = columns.map((column) => table.storages[column]);
  return function* ([wanted], count, scratch) {
    const numbers = numbersOf(machine, wanted);
    const places = scratch.zeros(count, REF_BYTES);
    const refs = scratch.array(count, REF_BYTES);
    const rowBits = bitsFor(count);
    const copies = [scratch.nullRow(storages)];
    const nextFrom = (first: number): number =>
      kernels.nextUnfetched(numbers, places, first, count, table.rows);
    for (let first = nextFrom(0); first < count; first = nextFrom(first)) {
      const { batch, firstRow, rows: end } = yield* reader.pageWith(numberAt(machine, numbers, first));
      const place = copies.length << rowBits;
      const rows = kernels.listRowsOfPage(refs, numbers, places, first, count, firstRow, end, place);
      const page = scratch.place([{ batch, start: 0, end }]);
      const picked = columns.map((column, index) => ({
        column,
        storage: storages[index],
        table: page,
        refs,
      }));
      copies.push({ batch: scratch.gather({ rows, columns: picked }), start: 0, end: rows });
      yield* context.checkpoint();
    }
    const copied = { ...scratch.place(copies), rowBits };
    return storages.map((storage, column) => ({ column, storage, table: copied, refs: places }));
  };
}
