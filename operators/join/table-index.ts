import pLimit from "p-limit";
import { readColumn } from "../../columns/batch.ts";
import type { SliceTable } from "../../columns/slices.ts";
import { packSlices, placeBatch, placeSlices, REF_BYTES, sliceAt } from "../../columns/slices.ts";
import {
  BUCKET_SIZE,
  JOIN_INDEX_SIZE,
  NOTES_LINKS,
  NOTES_MARKS,
  NOTES_SIZE,
} from "../../kernels/layout/join.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { clamp } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import { denseIndexBytes, denseWords } from "./key-range.ts";
import { clearNullKeys, hashKeys } from "./keys.ts";
import type { JoinMemory } from "./memory.ts";
import type { JoinKey } from "./shape.ts";
import { hashedIndexBytes, itemBytes } from "./sizes.ts";
import type { Table } from "./table.ts";
/** What jobs know of a table of build rows. */
export interface TableView {
  /** The address of its `JoinIndex`. */
  readonly index: number;
  readonly isDense: boolean;
  /** The first has no row of the input. In an outer join it has a row of nulls, which ref 0 then names. */
  readonly slices: SliceTable;
}

/** A dense index has all its keys noted, and is then ranked, before any row is inserted. */
type Action = "clear" | "note" | "rank" | "insert";

interface IndexStep {
  readonly table: TableView;
  readonly keys: readonly JoinKey[];
  readonly actions: readonly Action[];
  /** The slices, and the pages, to do them for. Other jobs do the same for the rest meanwhile. */
  readonly from: number;
  readonly to: number;
  readonly pages: readonly Extent[];
  readonly scratch: Extent;
}

const ROWS_PER_JOB = { least: 1 << 15, most: 1 << 19 };
/** These take less time than a message to a worker. */
const ROWS_NOT_WORTH_A_JOB = 1 << 11;

/** Gives the number of rows that joined a chain. */
function indexSlice(machine: Machine, step: IndexStep, action: Action, slice: number): number {
  const { kernels } = machine;
  const {
    keys,
    table: { index, isDense, slices },
  } = step;
  const { batch, end: rows } = sliceAt(machine, slices, slice);
  const arena = new Arena(step.scratch);
  const table = placeBatch(machine, batch, rows, arena);
  const refs = arena.take(itemBytes(rows));
  kernels.listConsecutive(refs, slice * 2 ** slices.rowBits, rows);
  clearNullKeys(machine, keys, table, refs);
  if (!isDense) {
    const hashes = arena.take(itemBytes(rows));
    hashKeys(machine, keys, table, hashes);
    return kernels.insertHashedRows(index, hashes, refs, rows);
  }
  const { values } = readColumn(machine, batch, keys[0].column);
  if (action === "insert") return kernels.insertDenseRows(index, values, keys[0].storage, refs, rows);
  kernels.noteDenseKeys(index, values, keys[0].storage, refs, rows);
  return 0;
}

export const indexJob = defineJob("join index", (machine, step: IndexStep): number => {
  let chained = 0;
  for (const action of step.actions) {
    if (action === "clear")
      for (const { address, size } of step.pages) machine.kernels.fillBytes(address, 0, size);
    else if (action === "rank") machine.kernels.rankDenseKeys(step.table.index);
    else
      for (let slice = step.from; slice < step.to; slice++)
        chained += indexSlice(machine, step, action, slice);
  }
  return chained;
});

/** Writes what kernels read of a table. After its slices' sources there is room for those of every task. */
function writeDirectory(memory: JoinMemory, table: Table, directory: Extent, hasNullRow: boolean): TableView {
  const { machine } = memory.context.scope;
  const { batches, links, pages, denseRange, shape } = table;
  const arena = new Arena(directory);
  const index = arena.take(JOIN_INDEX_SIZE);
  const pageList = arena.take(pages.length * REF_BYTES);
  for (const [page, { address }] of pages.entries()) machine.setU32(pageList + page * REF_BYTES, address);
  const notes = arena.take((batches.length + 1) * NOTES_SIZE);
  for (const [place, { block }] of batches.entries()) {
    const note = notes + (place + 1) * NOTES_SIZE;
    machine.setU32(note + NOTES_LINKS, links[place].address);
    if (shape.singles)
      machine.setU32(
        note + NOTES_MARKS,
        readColumn(machine, block.address, shape.storages.length - 1).values,
      );
  }
  // A row of nulls would have every gather look for nulls.
  const first = {
    batch: hasNullRow ? memory.nullRow : batches[0].block.address,
    start: 0,
    end: Number(hasNullRow),
  };
  const rest = batches.map(({ block, rows }) => ({ batch: block.address, start: 0, end: rows }));
  const slices = placeSlices(machine, packSlices([first, ...rest]), arena);
  const size = denseRange ? denseWords(denseRange) : hashedIndexBytes(table.rows) / BUCKET_SIZE;
  machine.kernels.setUpJoinIndex(
    index,
    size,
    pageList,
    memory.sizes.pageBits,
    notes,
    slices.rowBits,
    denseRange?.least ?? 0n,
  );
  return { index, isDense: denseRange !== undefined, slices };
}

/** Indexes a table on all threads, and releases the room that turns out not to be needed. Nothing, for no rows. */
export async function buildIndex(
  memory: JoinMemory,
  table: Table,
  hasNullRow: boolean,
): Promise<TableView | undefined> {
  const { batches, denseRange, rows, directory } = table;
  if (directory === undefined || rows === 0) return undefined;
  const { scope, sizing } = memory.context;
  const pageBytes = 2 ** memory.sizes.pageBits;
  const bytes = denseRange ? denseIndexBytes(denseRange, rows) : hashedIndexBytes(rows);
  for (const page of table.pages.splice(Math.ceil(bytes / pageBytes))) page.release();
  const pages = table.pages.map(({ address }, page) => ({
    address,
    size: Math.min(pageBytes, bytes - page * pageBytes),
  }));
  const view = writeDirectory(memory, table, directory, hasNullRow);
  const count = Math.min(
    Math.ceil(rows / clamp(rows / sizing.tasks, ROWS_PER_JOB.least, ROWS_PER_JOB.most)),
    batches.length,
  );
  const shareOf = (length: number, job: number): number => Math.floor((length * job) / count);
  const inTurns = pLimit(sizing.tasks);
  let chained = 0;

  async function run(actions: readonly Action[], job: number): Promise<void> {
    const scratch = await memory.scratch.borrow();
    const step = {
      table: view,
      keys: table.shape.keys,
      actions,
      from: 1 + shareOf(batches.length, job),
      to: 1 + shareOf(batches.length, job + 1),
      pages: actions.includes("clear")
        ? pages.slice(shareOf(pages.length, job), shareOf(pages.length, job + 1))
        : [],
      scratch: scratch.extent,
    };
    const added =
      rows <= ROWS_NOT_WORTH_A_JOB ? indexJob.run(scope.machine, step) : await scope.run(indexJob, step);
    chained += added;
    memory.scratch.giveBack(scratch);
  }

  const actions: Action[] = denseRange ? ["clear", "note", "rank", "insert"] : ["clear", "insert"];
  for (const stage of count === 1 ? [actions] : actions.map((action) => [action])) {
    const length = stage[0] === "rank" ? 1 : count;
    await Promise.all(Array.from({ length }, (_, job) => inTurns(() => run(stage, job))));
  }
  if (chained === 0) for (const links of table.links.splice(0)) links.release();
  return view;
}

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
