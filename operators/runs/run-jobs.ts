import { gather } from "../../columns/gather.ts";
import type { Selection, StoredDictionary } from "../../columns/selection.ts";
import { type PackedSlices, placeSlices, type SliceTable } from "../../columns/slices.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob, type Job } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { PartCode } from "../../runtime/task.ts";
import type { ChunkSpec } from "./chunk-task.ts";
import { ChunkTask } from "./chunk-task.ts";

type Arrange<Spec> = (machine: Machine, spec: Spec, table: SliceTable, scratch: Arena) => Selection;

/** What sets one operator on runs apart from another: how it arranges a set of rows. */
export interface Arrangers<Spec> {
  /** What arranging that many rows takes, besides their table of slices. */
  scratchBytes(spec: Spec, rows: number, mayHoldNulls: boolean): number;
  /** A chunk of input, into a run. */
  readonly input: Arrange<Spec>;
  /** A round of a merge, into part of a longer run. */
  readonly runs: Arrange<Spec>;
  /** A round of the last merge, into output. */
  readonly output: Arrange<Spec>;
}

interface Rows<Spec> {
  readonly spec: Spec;
  readonly slices: PackedSlices;
  readonly scratch: Extent;
}

interface Round<Spec> extends Rows<Spec> {
  readonly output: Extent;
  /** Set in the last merge, with an entry for each output column. */
  readonly dictionaries: readonly (StoredDictionary | undefined)[] | undefined;
}

export interface RunJobs<Spec> extends Pick<Arrangers<Spec>, "scratchBytes"> {
  readonly sink: PartCode<ChunkSpec<Spec>>;
  /** Gives the number of rows in the output. */
  readonly mergeRound: Job<Round<Spec>, number>;
}

function arrange<Spec>(machine: Machine, arranger: Arrange<Spec>, rows: Rows<Spec>): Selection {
  const scratch = new Arena(rows.scratch);
  return arranger(machine, rows.spec, placeSlices(machine, rows.slices, scratch), scratch);
}

export function defineRunJobs<Spec>(name: string, arrangers: Arrangers<Spec>): RunJobs<Spec> {
  return {
    scratchBytes: arrangers.scratchBytes,
    sink: { name, open: (context, spec) => new ChunkTask(context, spec, arrangers) },
    mergeRound: defineJob(`${name} round`, (machine, round) => {
      const { dictionaries } = round;
      const selection = arrange(machine, dictionaries ? arrangers.output : arrangers.runs, round);
      gather(machine, selection, 0, selection.rows, round.output, dictionaries);
      return selection.rows;
    }),
  };
}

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
