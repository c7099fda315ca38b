// A source of the numbers from 0, and the morsels of any source that knows how many rows it has and can begin at any
// of them.

import { BatchBuilder, batchBytesFor, maxBatchRows } from "../columns/batch.ts";
import { widthOf } from "../columns/types.ts";
import { INT64 } from "../functions/types/exact-types.ts";
import { I64 } from "../kernels/layout/batch.ts";
import { blockSize, clamp } from "../memory/sizes.ts";
import { runPipeline } from "../runtime/driver.ts";
import type { Target } from "../runtime/pipeline.ts";
import type { PartCode, PartContext, Work } from "../runtime/task.ts";
import { BYTES_NOT_WORTH_A_JOB } from "./batches.ts";
import type { Operator, OperatorContext, Sizing } from "./operator.ts";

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

interface RangeSpec extends RowMorsels {
  readonly batchRows: number;
  readonly hasColumn: boolean;
}

export const rangeSource: PartCode<RangeSpec> = {
  name: "range",
  open: (context, spec, next) => ({
    run: () =>
      pushRowMorsels(context, spec, function* (start, end) {
        const rows = Math.min(end - start, spec.batchRows);
        const builder = new BatchBuilder(context.machine, context.work, Number(spec.hasColumn));
        if (spec.hasColumn) {
          const values = builder.take(rows * widthOf(I64));
          context.machine.kernels.countUpFrom(values, BigInt(start), rows);
          builder.setColumn(0, { validity: 0, offsets: 0, values });
        }
        builder.finish(rows);
        yield* next.push(builder.batch, rows);
        yield* context.checkpoint();
        return rows;
      }),
  }),
};

function batchRowsOf(rows: number, { batchBytes }: Sizing): number {
  return Math.min(rows, maxBatchRows([I64], batchBytes));
}

/** What a task works in for `pushRange`. */
export function rangeBytes(rows: number, sizing: Sizing): number {
  return blockSize(batchBytesFor([I64], batchRowsOf(rows, sizing)));
}

/** Runs a pipeline of so many rows, whose work is that of so many bytes. */
export function pushRange(
  context: OperatorContext,
  { rows, bytes, hasColumn }: { readonly rows: number; readonly bytes: number; readonly hasColumn: boolean },
  target: Target,
): Promise<void> {
  const { reservation, sizing } = context;
  const cut = rowMorsels(context, target, rows, bytes);
  const spec = (): RangeSpec => ({ batchRows: batchRowsOf(rows, sizing), hasColumn, ...cut });
  return runPipeline(
    context,
    { code: rangeSource, reservation, workBytes: rangeBytes(rows, sizing), spec, ...cut },
    target,
  );
}

/** So many rows. With a `name`, they have a column that counts them from 0. */
export function rangeOperator(rows: number, name?: string): Operator {
  const hasColumn = name !== undefined;
  return {
    name: "Range",
    detail: rows === 1 ? "1 row" : `${rows} rows`,
    schema: hasColumn ? [{ name, type: INT64 }] : [],
    inputs: [],
    minimumBytes: () => 0,
    sourceBytes: (sizing) => rangeBytes(rows, sizing),
    produce: (context, _, target) =>
      pushRange(context, { rows, bytes: rows * widthOf(I64), hasColumn }, target),
  };
}
