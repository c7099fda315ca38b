// For a source that knows how many rows it has, and can begin at any of them.

import { clamp } from "../memory/sizes.ts";
import type { Target } from "../runtime/pipeline.ts";
import type { PartContext, Work } from "../runtime/task.ts";
import type { OperatorContext } from "./operator.ts";
import { BYTES_NOT_WORTH_A_JOB } from "./runs/run-jobs.ts";

const MORSELS_PER_TASK = 4;
const MOST_MORSELS = 2 ** 30;
/** The most of the pool that the tasks' morsels come to. A sort makes a run of each, and a queue holds them. */
const POOL_PART = { filling: 1 / 3, other: 1 / 16 };

export interface RowMorsels {
  readonly rows: number;
  readonly morselRows: number;
  readonly morsels: number;
  readonly isBrief: boolean;
}

export function rowMorsels(
  { reservation, sizing: { batchBytes, tasks } }: OperatorContext,
  { sink }: Target,
  rows: number,
  bytes: number,
): RowMorsels {
  const room =
    reservation.admission.pool.capacity * (sink.fillsMorsels ? POOL_PART.filling : POOL_PART.other);
  const morselBytes = Math.max(
    Math.min(bytes / MORSELS_PER_TASK, room) / tasks,
    batchBytes / MORSELS_PER_TASK,
  );
  const morselRows = Math.ceil(rows / clamp(Math.floor(bytes / morselBytes), 1, MOST_MORSELS));
  return {
    rows,
    morselRows,
    morsels: rows && Math.ceil(rows / morselRows),
    isBrief: bytes <= BYTES_NOT_WORTH_A_JOB,
  };
}

/** @param pushSome pushes some of the rows from `start` up to `end`, and gives their number */
export function* pushRowMorsels(
  context: PartContext,
  { rows, morselRows, morsels }: RowMorsels,
  pushSome: (start: number, end: number) => Work<number>,
): Work {
  while (yield* context.claimMorsel(morsels)) {
    const end = Math.min((context.morsel + 1) * morselRows, rows);
    for (let row = context.morsel * morselRows; row < end; ) row += yield* pushSome(row, end);
  }
}
