import { type Fit, RowFitter } from "../../columns/fit-rows.ts";
import { gather } from "../../columns/gather.ts";
import type { Selection, StoredDictionary } from "../../columns/selection.ts";
import { type PackedSlices, placeSlices, type SliceTable } from "../../columns/slices.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob, type Job } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";

type Arrange<Spec> = (machine: Machine, spec: Spec, table: SliceTable, scratch: Arena) => Selection;

/** What sets one operator on runs apart from another: how it arranges a set of rows. */
interface Arrangers<Spec> {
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

interface ArrangedChunk {
  readonly selection: Selection;
  /** The batches that it would make in memory. */
  readonly batches: readonly Fit[];
}

interface Round<Spec> extends Rows<Spec> {
  readonly output: Extent;
  /** Set in the last merge, with an entry for each output column. */
  readonly dictionaries: readonly (StoredDictionary | undefined)[] | undefined;
}

export interface RunJobs<Spec> {
  readonly arrangeChunk: Job<Rows<Spec> & { readonly batchBytes: number }, ArrangedChunk>;
  /** Gives the number of rows in the output. */
  readonly mergeRound: Job<Round<Spec>, number>;
}

function arrange<Spec>(machine: Machine, arranger: Arrange<Spec>, rows: Rows<Spec>): Selection {
  const scratch = new Arena(rows.scratch);
  return arranger(machine, rows.spec, placeSlices(machine, rows.slices, scratch), scratch);
}

export function defineRunJobs<Spec>(name: string, arrangers: Arrangers<Spec>): RunJobs<Spec> {
  return {
    arrangeChunk: defineJob(`${name} chunk`, (machine, chunk) => {
      const selection = arrange(machine, arrangers.input, chunk);
      const fitter = new RowFitter(machine, selection);
      const batches: Fit[] = [];
      for (let from = 0; from < selection.rows; from += batches[batches.length - 1].rows) {
        batches.push(fitter.fit(from, chunk.batchBytes));
      }
      return { selection, batches };
    }),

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
