import { formatBytes } from "../../errors/messages.ts";
import type { Block } from "../../memory/block.ts";
import { clamp, total } from "../../memory/sizes.ts";
import { DiskRun, type Run } from "./run.ts";
import type { RunSet } from "./run-set.ts";
import { SLICES_PER_RUN } from "./run-sizes.ts";

interface MergePlan {
  /** How many runs the memory allows in one merge. */
  readonly fanIn: number;
  /** The windows for runs on disk. */
  readonly buffers: readonly Block[];
}

/** When windows are short, at most this part of them goes to reading ahead. */
const READ_AHEAD_PART = 1 / 4;

function countOnDisk(runs: readonly Run[]): number {
  return total(runs, (run) => Number(run instanceof DiskRun));
}

/** Enough to load the next round while each lane has one and another awaits delivery. */
function readAheadWindows({ context, sizes }: RunSet): number {
  return Math.ceil(((context.sizing.lanes + 2) * sizes.batchBytes) / sizes.windowBytes);
}

/** The growth that is left for windows and runs in memory, once the rounds have what they need. */
function roomForRuns({ context, sizes }: RunSet): number {
  const { lanes } = context.sizing;
  const rounds = (lanes + 1) * sizes.batchBytes + (lanes - 1) * sizes.roundScratchBytes;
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

/** Whether a batch of output and two windows can be had without a wait. Wide rows put those beyond the minimum. */
function hasRoomToMerge(set: RunSet): boolean {
  const { reservation } = set.context;
  const { batchBytes, windowBytes } = set.sizes;
  const wanted = countOnDisk(set.runs) > 0 ? [batchBytes, windowBytes, windowBytes] : [batchBytes];
  const blocks = wanted.map((bytes) => reservation.tryTake(bytes) ?? reservation.tryReserve(bytes));
  for (const block of blocks) block?.release();
  return !blocks.includes(undefined);
}

/** The pool cannot shrink one who waits, so runs in memory must not be what a merge waits for. */
async function makeRoomForWideRows(set: RunSet): Promise<void> {
  if (set.retainedBytes === 0 || hasRoomToMerge(set)) return;
  set.releaseSpares();
  if (!hasRoomToMerge(set)) await set.spillDownTo(0);
}

async function reserveWindows(set: RunSet, mostWindows: number): Promise<Block[]> {
  const { reservation } = set.context;
  const { windowBytes, batchBytes, widestStrings } = set.sizes;
  const purpose = `merging rows of up to ${formatBytes(widestStrings)}`;
  // Held meanwhile, so that the windows leave room for one batch of output.
  const output = await set.reserve(batchBytes, purpose);
  const windows: Block[] = [];
  while (windows.length < 2) windows.push(await set.reserve(windowBytes, purpose));
  const room = roomForRuns(set);
  while (windows.length < mostWindows) {
    const mayGrow = reservation.growthBytes + windowBytes <= room;
    const window =
      reservation.tryTake(windowBytes) ?? (mayGrow ? reservation.tryReserve(windowBytes) : undefined);
    if (window === undefined) break;
    windows.push(window);
  }
  output.release();
  return windows;
}

/** Reserves windows for as many of the runs as the memory allows. */
export async function planMerge(set: RunSet): Promise<MergePlan> {
  await makeRoomForWindows(set);
  await makeRoomForWideRows(set);
  const { runs, sizes } = set;
  const onDisk = countOnDisk(runs);
  let fanIn = sizes.mostRunsPerMerge;
  let buffers: Block[] = [];
  if (onDisk > 0) {
    const readAhead = Math.min(readAheadWindows(set), sizes.maxSlices - SLICES_PER_RUN * fanIn);
    buffers = await reserveWindows(set, Math.min(onDisk, fanIn) + readAhead);
    const { length } = buffers;
    const forRuns = length - Math.min(readAhead, Math.floor(length * READ_AHEAD_PART));
    if (forRuns < onDisk) fanIn = clamp(forRuns, 2, fanIn);
  }
  return { fanIn, buffers };
}
