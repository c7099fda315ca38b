// What a merge sees of its runs: a window or a few on each, which a job fills ahead, and the cut through those that
// makes a round.

import { rowsOf } from "../../columns/batch.ts";
import type { Slice } from "../../columns/selection.ts";
import {
  CANDIDATE_BATCH,
  CANDIDATE_CUT,
  CANDIDATE_END,
  CANDIDATE_IS_FRONTIER,
  CANDIDATE_SAFE,
  CANDIDATE_START,
  UNREAD_END,
  UNREAD_FD,
  UNREAD_LAST_BATCH,
  UNREAD_POSITION,
  UNREAD_SIZE,
} from "../../kernels/layout/operators.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import { readSpilledBatch } from "../../spill/spill-reader.ts";
import type { SpillStore } from "../../spill/spill-writer.ts";
import type { RunSet } from "./run-set.ts";
import { cutTableBytes, WINDOWS_PER_MEMORY_RUN } from "./run-sizes.ts";
import { DiskRun, MemoryRun, type Run } from "./runs.ts";

/** For each window that was filled, these numbers in a row. */
const LOADED = { run: 0, nextPosition: 1, length: 2 };

interface Load {
  readonly format: SpillStore["format"];
  readonly keyList: number;
  /** A table of what is unread of each run: see kernels/layout/operators.ts. */
  readonly unread: number;
  readonly runCount: number;
  readonly windows: readonly number[];
  readonly windowBytes: number;
  readonly workspace: Extent;
}

/**
 * Fills windows with the batches that the merge will need first. The run whose loaded rows end earliest
 * is the one that runs dry next, so no index is needed and no window is filled too soon.
 */
export const loadWindowsJob = defineJob("load windows", (machine, load: Load): number[] => {
  const { view, kernels } = machine;
  const loaded: number[] = [];
  for (const address of load.windows) {
    const run = kernels.neediestRun(load.unread, load.runCount, load.keyList);
    if (run < 0) break;
    const entry = load.unread + run * UNREAD_SIZE;
    const at = {
      fd: machine.getU32(entry + UNREAD_FD),
      position: view.getFloat64(entry + UNREAD_POSITION, true),
      end: view.getFloat64(entry + UNREAD_END, true),
    };
    const next = readSpilledBatch(
      machine,
      load.format,
      at,
      { address, size: load.windowBytes },
      load.workspace,
    );
    view.setFloat64(entry + UNREAD_POSITION, next, true);
    machine.setU32(entry + UNREAD_LAST_BATCH, address);
    loaded.push(run, next);
  }
  return loaded;
});

/** One batch of a run, with `start` at its first row that is in no round yet. */
interface Window extends Slice {
  start: number;
  /** The rows before this are known to come before all that has no window yet. */
  safeEnd: number;
  /** More of the run follows that has no window yet. */
  isFrontier: boolean;
  readonly run: Run;
  /** For a run on disk, where its next batch lies. */
  readonly nextPosition: number;
}

interface Cursor {
  readonly run: Run;
  /** Those with rows that are in no round yet. */
  readonly windows: Window[];
  /** For a run in memory, its batches that have no window yet. */
  readonly unread: { readonly address: number; readonly rows: number }[];
  /** For a run on disk, where its first batch without a window lies. */
  position: number;
  /** The rows to pass over in the next window. */
  skip: number;
}

/** The part of each run that a merge can see, and the reading ahead that keeps it in view. */
export class MergeInput {
  readonly #set: RunSet;
  readonly #unreadTable: number;
  readonly #cursors: readonly Cursor[];
  readonly #freeWindows: number[];
  readonly #candidates: Window[] = [];

  /** @param windows the addresses of those for runs on disk */
  constructor(set: RunSet, runs: readonly Run[], windows: readonly number[], unreadTable: number) {
    this.#set = set;
    this.#unreadTable = unreadTable;
    this.#freeWindows = [...windows];
    this.#cursors = runs.map((run) => ({
      run,
      windows: [],
      unread:
        run instanceof MemoryRun
          ? run.batches.map(({ block, rows }) => ({ address: block.address, rows }))
          : [],
      position: run instanceof DiskRun ? run.position : 0,
      skip: run.skip,
    }));
  }

  /** Empty at the end of the runs; unset while some run has nothing in view. The next call reuses the list. */
  candidates(): readonly Window[] | undefined {
    const candidates = this.#candidates;
    let count = 0;
    for (let index = 0; index < this.#cursors.length; index++) {
      const cursor = this.#cursors[index];
      const { windows, unread } = cursor;
      dropFinished(windows);
      while (unread.length > 0 && windows.length < WINDOWS_PER_MEMORY_RUN) {
        addWindow(cursor, unread[0].address, unread[0].rows);
        unread.shift();
      }
      const hasMore = unread.length > 0 || hasMoreOnDisk(cursor);
      if (hasMore && windows.length === 0) return undefined;
      for (let place = 0; place < windows.length; place++) {
        windows[place].isFrontier = hasMore && place === windows.length - 1;
        candidates[count++] = windows[place];
      }
    }
    candidates.length = count;
    return candidates;
  }

  /** How many windows a load could fill now. */
  get loadable(): number {
    return this.#cursors.some(hasMoreOnDisk) ? this.#freeWindows.length : 0;
  }

  /** One load at a time: it reads windows that the merge may free meanwhile, and only a load reuses them. */
  async load(count: number): Promise<void> {
    const { context, store, keyList, sizes, workspaces } = this.#set;
    const workspace = await workspaces.borrow();
    // If the query stopped meanwhile, the table may be another's memory by now.
    context.scope.signal.throwIfAborted();
    const cursors = this.#cursors.filter(hasMoreOnDisk);
    const { machine } = context.scope;
    for (let index = 0; index < cursors.length; index++) {
      const { run, position, windows } = cursors[index];
      const entry = this.#unreadTable + index * UNREAD_SIZE;
      dropFinished(windows);
      machine.view.setFloat64(entry + UNREAD_POSITION, position, true);
      machine.view.setFloat64(entry + UNREAD_END, run.spilled.end, true);
      machine.setU32(entry + UNREAD_FD, run.spilled.startReading());
      machine.setU32(entry + UNREAD_LAST_BATCH, windows.at(-1)?.batch ?? 0);
    }
    const windows = this.#freeWindows.splice(-count);
    const loaded = await context.scope.run(loadWindowsJob, {
      format: store.format,
      keyList,
      unread: this.#unreadTable,
      runCount: cursors.length,
      windows,
      windowBytes: sizes.windowBytes,
      workspace: workspace.extent,
    });
    workspaces.giveBack(workspace);
    for (let index = 0; index < windows.length; index++) {
      const address = windows[index];
      const cursor = cursors[loaded[index * LOADED.length + LOADED.run]];
      if (cursor === undefined) {
        this.#freeWindows.push(address);
      } else {
        cursor.position = loaded[index * LOADED.length + LOADED.nextPosition];
        addWindow(cursor, address, rowsOf(machine, address));
      }
    }
  }

  /** Takes the rows of a window up to `end` off its run, once their round has been arranged. */
  useUp({ run, batch, end: rows, nextPosition }: Window, end: number): void {
    if (end < rows) {
      run.skip = end;
    } else if (run instanceof MemoryRun) {
      run.dropFirstBatch();
    } else {
      run.dropFirstBatch(rows, nextPosition);
      this.#freeWindows.push(batch);
    }
  }

  /** Nothing may be reading the runs. */
  discardRuns(): void {
    for (const { run } of this.#cursors) run.discard();
  }
}

function hasMoreOnDisk(cursor: Cursor): cursor is Cursor & { run: DiskRun } {
  return cursor.run instanceof DiskRun && cursor.position < cursor.run.spilled.end;
}

function dropFinished(windows: Window[]): void {
  while (windows.length > 0 && windows[0].start === windows[0].end) windows.shift();
}

function addWindow(cursor: Cursor, batch: number, rows: number): void {
  const { run, skip, position } = cursor;
  cursor.windows.push({
    batch,
    start: skip,
    safeEnd: skip,
    end: rows,
    isFrontier: false,
    run,
    nextPosition: position,
  });
  cursor.skip = 0;
}

export interface WindowSlice extends Slice {
  readonly window: Window;
}

export interface Cutter {
  readonly machine: Machine;
  /** Of `cutTableBytes`. */
  readonly table: number;
  readonly keyList: number;
  /** All the rows of a key go into one round. Otherwise, ties go by the order of the windows. */
  readonly keepsTiesTogether: boolean;
  readonly mostRows: number;
  /** What a row takes of `room`, besides its strings. */
  readonly rowBytes: number;
  readonly room: number;
}

interface Cut {
  readonly parts: readonly WindowSlice[];
  /** The round would be larger if more of the runs were in memory. */
  readonly isStarved: boolean;
}

/** Chooses the next round of a merge from windows in the order of their runs: see kernels/sort/merge.ts. */
export function cutRound(cutter: Cutter, windows: readonly Window[]): Cut {
  const { machine, table, keyList, keepsTiesTogether, mostRows, rowBytes, room } = cutter;
  for (let index = 0; index < windows.length; index++) {
    const candidate = table + cutTableBytes(index);
    machine.setU32(candidate + CANDIDATE_BATCH, windows[index].batch);
    machine.setU32(candidate + CANDIDATE_START, windows[index].start);
    machine.setU32(candidate + CANDIDATE_END, windows[index].end);
    machine.setU32(candidate + CANDIDATE_SAFE, windows[index].safeEnd);
    machine.setU32(candidate + CANDIDATE_IS_FRONTIER, windows[index].isFrontier ? 1 : 0);
  }
  const isStarved =
    machine.kernels.cutRound(table, windows.length, keyList, keepsTiesTogether, mostRows, rowBytes, room) !==
    0;

  const parts: WindowSlice[] = [];
  for (let index = 0; index < windows.length; index++) {
    const window = windows[index];
    const candidate = table + cutTableBytes(index);
    const end = machine.getU32(candidate + CANDIDATE_CUT);
    window.safeEnd = machine.getU32(candidate + CANDIDATE_SAFE);
    if (end > window.start) parts.push({ window, batch: window.batch, start: window.start, end });
  }
  return { parts, isStarved };
}
