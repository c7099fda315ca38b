import { rowsOf } from "../../columns/batch.ts";
import type { Slice } from "../../columns/slices.ts";
import {
  UNREAD_END,
  UNREAD_FD,
  UNREAD_LAST_BATCH,
  UNREAD_POSITION,
  UNREAD_SIZE,
} from "../../kernels/layout/merge.ts";
import { LOADED, loadWindowsJob } from "./load-windows.ts";
import { DiskRun, MemoryRun, type Run } from "./run.ts";
import type { RunSet } from "./run-set.ts";

/** Two, so that a round need not stop where a batch of a run in memory ends. */
export const WINDOWS_PER_MEMORY_RUN = 2;

/** One batch of a run, with `start` at its first row that is in no round yet. */
export interface Window extends Slice {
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
