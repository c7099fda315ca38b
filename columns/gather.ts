import { SCATTERED, VALUES_MOVED } from "../kernels/layout/gather.ts";
import type { Extent } from "../memory/free-list.ts";
import type { Machine } from "../runtime/machine.ts";
import { BatchBuilder } from "./batch-builder.ts";
import type { SelectedColumn, Selection, StoredDictionary } from "./selection.ts";
import { widthOf } from "./storage.ts";

/** Copies `rows` rows of a column, from `from` on, into the builder's column `place`. */
export function gatherColumn(
  { kernels }: Machine,
  builder: BatchBuilder,
  place: number,
  selected: SelectedColumn,
  from: number,
  rows: number,
  decode: StoredDictionary | undefined = selected.decode,
): void {
  const { batch, next, room } = builder;
  const { column } = selected;
  const width = widthOf(selected.storage);
  const dictionary = decode?.batch ?? 0;
  // biome-ignore format: both kernels begin with the same arguments, which stand on a line of their own
  const bytes = "refs" in selected
    ? kernels.gatherPicked(
        batch, place, next, room, rows, column, width, dictionary,
        from, selected.refs, selected.order ?? SCATTERED,
        selected.table.address, selected.table.count, selected.table.sources, selected.table.rowBits)
    : kernels.gatherRange(
        batch, place, next, room, rows, column, width, dictionary,
        selected.start + from, selected.batch);
  builder.take(bytes >>> 0);
}

/**
 * Builds a batch of `rows` rows of the selection, from `from` on. They must fit: see `fitRows`.
 *
 * @param dictionaries for each column, what turns its codes into strings, in place of its own `decode`
 */
export function gather(
  machine: Machine,
  { columns }: Selection,
  from: number,
  rows: number,
  to: Extent,
  dictionaries?: readonly (StoredDictionary | undefined)[],
): void {
  const builder = new BatchBuilder(machine, to, columns.length);
  for (let place = 0; place < columns.length; place++)
    gatherColumn(machine, builder, place, columns[place], from, rows, dictionaries?.[place]);
  builder.finish(rows);
}

/** What `orderValuesInPlace` needs for each row. Wider values stay where they are. */
const SPARE_ROW_BYTES = 8;

/**
 * Moves the values of fixed width into the selection's order, within the batches that hold them, which are
 * of no other use afterwards. Gathering a chunk a small batch at a time would miss the cache on every
 * value; this misses it once a cache line, and leaves those batches only a copy to make.
 *
 * @param staying columns of the table that must be left as they are
 */
export function orderValuesInPlace(
  { kernels }: Machine,
  { rows, columns }: Selection,
  spare: number,
  staying: readonly number[] = [],
): Selection {
  const uses = new Map(staying.map((column) => [column, 1]));
  for (const selected of columns) {
    if ("refs" in selected) uses.set(selected.column, (uses.get(selected.column) ?? 0) + 1);
  }
  const ordered = columns.map((selected): SelectedColumn => {
    const width = widthOf(selected.storage);
    if (!("refs" in selected) || selected.order || width === 0 || width > SPARE_ROW_BYTES) return selected;
    const { column, table, refs } = selected;
    if (uses.get(column) !== 1) return selected;
    kernels.orderInPlace(
      spare,
      rows,
      column,
      width,
      refs,
      table.address,
      table.count,
      table.sources,
      table.rowBits,
    );
    return { ...selected, order: VALUES_MOVED };
  });
  return { rows, columns: ordered };
}
