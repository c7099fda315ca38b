import { readColumn } from "../../../columns/batch.ts";
import { packSlices, placeSlices, REF_BYTES } from "../../../columns/slices.ts";
import {
  BUCKET_SIZE,
  JOIN_INDEX_SIZE,
  NOTES_LINKS,
  NOTES_MARKS,
  NOTES_SIZE,
} from "../../../kernels/layout/join.ts";
import { Arena } from "../../../memory/arena.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { hashedIndexBytes } from "../sizes.ts";
import type { Workshop } from "../workshop.ts";
import { type IndexStep, indexJob, type TableView } from "./index-job.ts";
import { denseIndexBytes, denseWords } from "./key-range.ts";
import type { Table } from "./table.ts";

const ROWS_PER_JOB = 1 << 19;

/** Writes what kernels read of a table. After its slices' sources there is room for those of every probe. */
function writeDirectory(shop: Workshop, table: Table, directory: Extent, hasNullRow: boolean): TableView {
  const { machine } = shop.scope;
  const { batches, links, pages, denseRange, shape } = table;
  const arena = new Arena(directory);
  const index = arena.take(JOIN_INDEX_SIZE);
  const pageList = arena.take(pages.length * REF_BYTES);
  for (const [page, { address }] of pages.entries()) machine.setU32(pageList + page * REF_BYTES, address);
  const notes = arena.take((batches.length + 1) * NOTES_SIZE);
  for (const [place, rows] of batches.entries()) {
    const note = notes + (place + 1) * NOTES_SIZE;
    machine.setU32(note + NOTES_LINKS, links[place].address);
    if (shape.singles)
      machine.setU32(note + NOTES_MARKS, readColumn(machine, rows.marks, shape.storages.length).values);
  }
  // A row of nulls would have every gather look for nulls.
  const first = { batch: hasNullRow ? shop.nullRow : batches[0].address, start: 0, end: Number(hasNullRow) };
  const rest = batches.map(({ address, count }) => ({ batch: address, start: 0, end: count }));
  const slices = placeSlices(machine, packSlices([first, ...rest]), arena);
  const size = denseRange ? denseWords(denseRange) : hashedIndexBytes(table.rows) / BUCKET_SIZE;
  const { pageBits } = shop.sizes;
  machine.kernels.setUpJoinIndex(
    index,
    size,
    pageList,
    pageBits,
    notes,
    slices.rowBits,
    denseRange?.least ?? 0n,
  );
  return { index, isDense: denseRange !== undefined, slices };
}

/** Indexes a table that has rows, and releases the room that turns out not to be needed. */
export async function buildIndex(
  shop: Workshop,
  table: Table,
  directory: Extent,
  hasNullRow: boolean,
): Promise<TableView> {
  const { batches, denseRange, rows } = table;
  const pageBytes = 2 ** shop.sizes.pageBits;
  const bytes = denseRange ? denseIndexBytes(denseRange, rows) : hashedIndexBytes(rows);
  for (const page of table.pages.splice(Math.ceil(bytes / pageBytes))) page.release();
  const toClear = table.pages.map(({ address }, page) => ({
    address,
    size: Math.min(pageBytes, bytes - page * pageBytes),
  }));
  const view = writeDirectory(shop, table, directory, hasNullRow);

  const scratch = await shop.scratch.borrow();
  const actions: IndexStep["action"][] = denseRange ? ["note", "insert"] : ["insert"];
  let chained = 0;
  for (const action of actions) {
    for (let from = 0, to = 0; from < batches.length; from = to) {
      for (let count = 0; to < batches.length && count < ROWS_PER_JOB; to++) count += batches[to].count;
      const step = { table: view, keys: table.shape.keys, action, from: from + 1, to: to + 1 };
      chained += await shop.scope.run(indexJob, {
        ...step,
        toClear: toClear.splice(0),
        scratch: scratch.extent,
      });
    }
  }
  shop.scratch.giveBack(scratch);
  if (chained === 0) for (const links of table.links.splice(0)) links.release();
  return view;
}
