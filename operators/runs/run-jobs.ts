import { gather } from "../../columns/gather.ts";
import type { Selection } from "../../columns/selection.ts";
import type { SliceTable } from "../../columns/slices.ts";
import type { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { KiB } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { PartCode } from "../../runtime/task.ts";
import type { ChunkSpec } from "./chunk-task.ts";
import { ChunkTask } from "./chunk-task.ts";
import { type MergeSpec, pushMerged } from "./merge-task.ts";

/** What sets one operator on runs apart from another: how it arranges a set of rows. */
export interface Arrangers<Spec> {
  /** What arranging that many rows takes, besides their table of slices. */
  scratchBytes(spec: Spec, rows: number): number;
  /** A chunk of input, into a run. */
  input(machine: Machine, spec: Spec, table: SliceTable, scratch: Arena): Selection;
  /** A round of a merge, into part of a longer run. */
  runs(machine: Machine, spec: Spec, table: SliceTable, scratch: Arena): Selection;
  /** A round of the last merge, into output. */
  output(machine: Machine, spec: Spec, table: SliceTable, scratch: Arena): Selection;
}

export interface RunJobs<Spec> extends Arrangers<Spec> {
  readonly sink: PartCode<ChunkSpec<Spec>>;
  readonly source: PartCode<MergeSpec<Spec>>;
}

export function defineRunJobs<Spec>(name: string, arrangers: Arrangers<Spec>): RunJobs<Spec> {
  return {
    ...arrangers,
    sink: { name, open: (context, spec) => new ChunkTask(context, spec, arrangers) },
    source: {
      name: `${name} merge`,
      open: (context, spec, next) => ({ run: () => pushMerged(context, arrangers, spec, next) }),
    },
  };
}

/** Copying or merging this much takes less time than a message to a worker. */
export const BYTES_NOT_WORTH_A_JOB = 64 * KiB;

interface Gathering {
  readonly selection: Selection;
  readonly batches: readonly { readonly rows: number; readonly block: Extent }[];
}

export const gatherRunJob = defineJob("gather run", (machine, { selection, batches }: Gathering) => {
  let from = 0;
  for (const { rows, block } of batches) {
    gather(machine, selection, from, rows, block);
    from += rows;
  }
});
