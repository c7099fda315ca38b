import { readColumn } from "../../../columns/batch.ts";
import { storageOf, widthOf } from "../../../columns/storage.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Fold } from "../../../functions/aggregate/folds.ts";
import { QUANTILE_STATE_SIZE, STRETCH_SIZE } from "../../../kernels/layout/fold.ts";
import { I64 } from "../../../kernels/layout/storage.ts";
import { Arena, pieceSize } from "../../../memory/arena.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { total } from "../../../memory/sizes.ts";
import { defineJob } from "../../../runtime/job.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";

/** Fewer rows take less time than the way to a worker and back. */
const WORTH_A_JOB = 8192;

export interface FoldSpec {
  /** The column of the groups that says how many rows of values each has. */
  readonly sizes: number;
  readonly folds: readonly Fold[];
}

/** How far the fold has come. */
interface Place {
  /** The first group of the output that is not finished. */
  readonly group: number;
  /** Where its rows begin in the batch of values: below 0 if they began in an earlier batch. */
  readonly begin: number;
}

interface Step extends FoldSpec, Place {
  /** The groups' own columns, which are filled in, and then one for each fold. */
  readonly output: { readonly batch: number; readonly rows: number; readonly firstResult: number };
  readonly values: { readonly batch: number; readonly rows: number };
  /** Lasts from one step to the next. */
  readonly scratch: Extent;
}

function stateBytes(fold: Fold): number {
  if (fold.kind === "list") return 0;
  return fold.kind === "join" ? fold.separator.length : QUANTILE_STATE_SIZE;
}

export function foldScratchBytes({ folds }: FoldSpec): number {
  return STRETCH_SIZE + total(folds, (fold) => pieceSize(stateBytes(fold)));
}

function apply(machine: Machine, fold: Fold, stretch: number, state: number): void {
  const { kernels } = machine;
  if (fold.kind === "list") {
    kernels.foldLists(stretch, fold.hasLengths);
  } else if (fold.kind === "join") {
    machine.bytes(state, fold.separator.length).set(fold.separator);
    kernels.foldStrings(stretch, state, fold.separator.length);
  } else {
    const width = widthOf(storageOf(fold.result));
    if (
      !kernels.foldQuantiles(stretch, state, fold.fraction, fold.denominator, fold.form, fold.unit, width)
    ) {
      throw new SpillwayError("OVERFLOW", fold.overflowMessage);
    }
  }
}

/** Folds until the batch of values or the output's groups come to an end. */
function foldStep(machine: Machine, step: Step): Place {
  const { kernels } = machine;
  const { output, values, group, begin } = step;
  const scratch = new Arena(step.scratch);
  const stretch = scratch.take(STRETCH_SIZE);
  const sizes = readColumn(machine, output.batch, step.sizes).values;
  const end = kernels.setUpStretch(stretch, sizes, group, output.rows, begin, values.rows);
  for (const [index, fold] of step.folds.entries()) {
    const result = output.firstResult + index;
    kernels.aimStretch(stretch, values.batch, fold.column, fold.storage, output.batch, fold.counts, result);
    apply(machine, fold, stretch, scratch.take(stateBytes(fold)));
  }
  return { group: end, begin: begin + kernels.sumCounts(sizes + group * widthOf(I64), end - group) };
}

export const foldJob = defineJob("fold", foldStep);

export async function runStep(scope: TaskScope, step: Step): Promise<Place> {
  const { folds, values, output, group } = step;
  // A quantile passes over the rows of a group without reading them.
  const work = total(folds, ({ kind }) =>
    kind === "quantile" ? Math.min(output.rows - group, values.rows) : values.rows,
  );
  return work < WORTH_A_JOB ? foldStep(scope.machine, step) : scope.run(foldJob, step);
}
