import type { Slice } from "../../columns/slices.ts";
import {
  CANDIDATE_BATCH,
  CANDIDATE_CUT,
  CANDIDATE_END,
  CANDIDATE_IS_FRONTIER,
  CANDIDATE_SAFE,
  CANDIDATE_SIZE,
  CANDIDATE_START,
} from "../../kernels/layout/merge.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Window } from "./merge-input.ts";

export interface Part extends Slice {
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
  readonly parts: readonly Part[];
  /** The round would be larger if more of the runs were in memory. */
  readonly isStarved: boolean;
}

export function cutTableBytes(windows: number): number {
  return windows * CANDIDATE_SIZE;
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

  const parts: Part[] = [];
  for (let index = 0; index < windows.length; index++) {
    const window = windows[index];
    const candidate = table + cutTableBytes(index);
    const end = machine.getU32(candidate + CANDIDATE_CUT);
    window.safeEnd = machine.getU32(candidate + CANDIDATE_SAFE);
    if (end > window.start) parts.push({ window, batch: window.batch, start: window.start, end });
  }
  return { parts, isStarved };
}
