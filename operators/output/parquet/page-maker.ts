// A page spans several batches, and a chunk's pages share a dictionary. So the work is divided by columns, not by rows.

import type { DataPage } from "../../../formats/parquet-write/data-page.ts";
import { type Amount, dataPageNeeds } from "../../../formats/parquet-write/data-page.ts";
import {
  type ColumnState,
  encodeParquetPages,
  measureParquetPages,
  type Stretch,
} from "../../../formats/parquet-write/encode-jobs.ts";
import { SNAPPY_TABLE_BYTES } from "../../../kernels/layout/snappy.ts";
import { Arena } from "../../../memory/arena.ts";
import type { Block } from "../../../memory/block.ts";
import { total } from "../../../memory/sizes.ts";
import type { OperatorContext } from "../../operator.ts";
import type { RowGroups } from "./row-groups.ts";

/** Values of any length take about this many times as long, byte for byte. */
const VARIABLE_COST = 1.5;

/** What it takes to make a page for each leaf of a column. */
interface ColumnWork {
  readonly column: ColumnState;
  readonly pages: readonly { readonly most: Amount; readonly room: number }[];
  readonly scratch: number;
  readonly cost: number;
}

/** The columns that one job encodes, one after another in the same scratch. */
interface PageJob {
  readonly columns: ColumnWork[];
  scratch: number;
  cost: number;
}

function workOf(column: ColumnState, amounts: readonly Amount[]): ColumnWork {
  const pages = column.leaves.map((leaf, index) => ({
    most: amounts[index],
    ...dataPageNeeds(leaf, amounts[index]),
  }));
  const scratch = total(pages, (page) => page.scratch);
  return { column, pages, scratch, cost: column.leaves[0].width > 0 ? scratch : scratch * VARIABLE_COST };
}

/** Deals the columns out, the largest first, each to the job with the least to do. */
function dealOut(work: readonly ColumnWork[], most: number): PageJob[] {
  const jobs = work.slice(0, most).map((): PageJob => ({ columns: [], scratch: 0, cost: 0 }));
  for (const column of work.toSorted((a, b) => b.cost - a.cost)) {
    const job = jobs.reduce((least, other) => (other.cost < least.cost ? other : least));
    job.columns.push(column);
    job.scratch = Math.max(job.scratch, SNAPPY_TABLE_BYTES + column.scratch);
    job.cost += column.cost;
  }
  return jobs;
}

/** Undefined for a single row. */
function halve(stretches: readonly Stretch[]): (readonly Stretch[])[] | undefined {
  const middle = stretches.length >> 1;
  if (middle > 0) return [stretches.slice(0, middle), stretches.slice(middle)];
  const [{ batch, start, rows }] = stretches;
  const half = rows >> 1;
  if (half === 0) return undefined;
  return [[{ batch, start, rows: half }], [{ batch, start: start + half, rows: rows - half }]];
}

/** Adds a page of these rows to each chunk of the open group. Short of memory, it uses fewer jobs, and then smaller pages. */
export async function addPages(
  context: OperatorContext,
  groups: RowGroups,
  stretches: readonly Stretch[],
): Promise<void> {
  const { scope, reservation, sizing } = context;
  const { columns, chunks, compression } = groups.parts;
  const amounts = columns.every(({ leaves }) => leaves[0].definition === 1)
    ? measureParquetPages.run(scope.machine, { stretches, columns })
    : await scope.run(measureParquetPages, { stretches, columns });
  const work = columns.map((column, index) => workOf(column, amounts[index]));
  const roomBytes = total(work, ({ pages }) => total(pages, ({ room }) => room));

  async function encode(jobs: readonly PageJob[], block: Block): Promise<void> {
    const arena = new Arena(block);
    const made: DataPage[][] = [];
    const run = async ({ columns: own, scratch: size }: PageJob): Promise<void> => {
      const tasks = own.map(({ column, pages }) => ({
        column,
        pages: pages.map(({ most, room }, leaf) => ({
          most,
          room: arena.take(room),
          dictionary: chunks[column.index][leaf].openDictionary,
        })),
      }));
      const scratch = { address: arena.take(size), size };
      const results = await scope.run(encodeParquetPages, { stretches, tasks, compression, scratch });
      for (const [task, pages] of results.entries()) made[own[task].column.index] = pages;
    };
    groups.open();
    await Promise.all(jobs.map(run));
    await groups.add(
      total(stretches, ({ rows }) => rows),
      made.flat(),
    );
    block.release();
  }

  for (let count = sizing.tasks; ; count >>= 1) {
    const jobs = dealOut(work, count);
    const bytes = roomBytes + total(jobs, ({ scratch }) => scratch);
    const block = reservation.tryTake(bytes) ?? reservation.tryReserve(bytes);
    if (block) return encode(jobs, block);
    if (count > 1) continue;
    const halves = halve(stretches);
    for (const half of halves ?? []) await addPages(context, groups, half);
    if (halves) return;
    await groups.flush();
    // It holds the row's values, and their pages.
    return encode(jobs, await reservation.reserve(bytes, "encoding one row", { valueBytes: bytes / 2 }));
  }
}
