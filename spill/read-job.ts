import type { Extent } from "../memory/free-list.ts";
import { defineJob } from "../runtime/job.ts";
import type { SpillFormat } from "./spill-format.ts";
import { type RunPosition, readSpilledBatch } from "./spill-reader.ts";

interface ReadInput {
  readonly format: SpillFormat;
  readonly at: RunPosition;
  readonly window: Extent;
  readonly workspace: Extent;
}

/** Reads one batch of a run into the window, and gives the next one's position. */
export const readSpillJob = defineJob("readSpill", (machine, { format, at, window, workspace }: ReadInput) =>
  readSpilledBatch(machine, format, at, window, workspace),
);
