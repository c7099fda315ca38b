import { formatBytes } from "../../errors/messages.ts";
import { Arena } from "../../memory/arena.ts";
import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import { clamp, total } from "../../memory/sizes.ts";
import { DiskRun, type Run } from "./run.ts";
import type { RunSet } from "./run-set.ts";
import { SLICES_PER_RUN } from "./run-sizes.ts";

export interface MergeSpace {
  readonly roundBytes: number;
  /** For `RunSizes.mergeBytes`, and the target's parts. */
  readonly area: Extent;
  /** The addresses of those for runs on disk. */
  readonly windows: readonly number[];
}

export interface MergePlan extends MergeSpace {
  /** How many runs the memory allows in one merge. */
  readonly fanIn: number;
  /** The growth that the area is, if rows are wide, and that the windows are. */
  readonly areaBlocks: readonly Block[];
  readonly windowBlocks: readonly Block[];
}

/** When windows are short, at most this part of them goes to reading ahead. */
const READ_AHEAD_PART = 1 / 4;

function countOnDisk(runs: readonly Run[]): number {
  return total(runs, (run) => Number(run instanceof DiskRun));
}

/** Enough to load the next round while each task has one and another awaits delivery. */
function readAheadWindows({ context, sizes }: RunSet): number {
  return Math.ceil(((context.sizing.tasks + 2) * sizes.batchBytes) / sizes.windowBytes);
}

/** The growth that is left for windows and runs in memory, once the rounds have what they need. */
function roomForRuns({ context, sizes }: RunSet): number {
  const { tasks } = context.sizing;
  const rounds = 2 * sizes.batchBytes + (tasks - 1) * sizes.mergeTaskBytes(sizes.batchBytes);
  return Math.max(context.reservation.share - rounds, context.reservation.share / 2);
}

/** A run on disk takes a window where in memory it takes its whole size, so spilling makes room. */
async function makeRoomForWindows(set: RunSet): Promise<void> {
  while (countOnDisk(set.runs) > 0 && set.retainedBytes > 0) {
    const windows = (countOnDisk(set.runs) + readAheadWindows(set)) * set.sizes.windowBytes;
    if (set.retainedBytes + windows <= roomForRuns(set)) return;
    await set.spillDownTo(Math.max(roomForRuns(set) - windows, 0));
  }
}

/** Finds room for a merge, with windows for as many of the runs as the memory allows: in `work`, then in growth. */
export async function planMerge(
  set: RunSet,
  work: Extent,
  roundBytes: number,
  targetBytes: number,
): Promise<MergePlan> {
  const { context, runs, sizes } = set;
  const { windowBytes, mostRunsPerMerge } = sizes;
  const arena = new Arena(work);
  const take = async (size: number, blocks: Block[]): Promise<number> => {
    if (size <= arena.room) return arena.take(size);
    const block = await set.reserve(size, `merging rows of up to ${formatBytes(sizes.widestStrings)}`);
    blocks.push(block);
    return block.address;
  };
  await makeRoomForWindows(set);
  const [areaBlocks, windowBlocks]: Block[][] = [[], []];
  const size = sizes.mergeBytes(roundBytes) + targetBytes;
  const area = { address: await take(size, areaBlocks), size };
  const windows: number[] = [];
  while (windows.length < 2 && countOnDisk(runs) > 0) windows.push(await take(windowBytes, windowBlocks));

  const onDisk = countOnDisk(runs);
  const readAhead = Math.min(readAheadWindows(set), sizes.maxSlices - SLICES_PER_RUN * mostRunsPerMerge);
  const wanted = onDisk > 0 ? Math.min(onDisk, mostRunsPerMerge) + readAhead : 0;
  while (windows.length < wanted && windowBytes <= arena.room) windows.push(arena.take(windowBytes));
  const room = roomForRuns(set);
  while (windows.length < wanted && context.reservation.growthBytes + windowBytes <= room) {
    const block = context.reservation.tryReserve(windowBytes);
    if (block === undefined) break;
    windowBlocks.push(block);
    windows.push(block.address);
  }
  const forRuns = windows.length - Math.min(readAhead, Math.floor(windows.length * READ_AHEAD_PART));
  const fanIn = forRuns < onDisk ? clamp(forRuns, 2, mostRunsPerMerge) : mostRunsPerMerge;
  return { roundBytes, area, windows, fanIn, areaBlocks, windowBlocks };
}
