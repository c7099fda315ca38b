import {
  UNREAD_END,
  UNREAD_FD,
  UNREAD_LAST_BATCH,
  UNREAD_POSITION,
  UNREAD_SIZE,
} from "../../kernels/layout/merge.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob } from "../../runtime/job.ts";
import { readSpilledBatch } from "../../spill/spill-reader.ts";
import type { SpillStore } from "../../spill/spill-store.ts";

/** For each window that was filled, these numbers in a row. */
export const LOADED = { run: 0, nextPosition: 1, length: 2 };

interface Load {
  readonly format: SpillStore["format"];
  readonly keyList: number;
  /** A table of what is unread of each run: see kernels/layout/merge.ts. */
  readonly unread: number;
  readonly runCount: number;
  readonly windows: readonly number[];
  readonly windowBytes: number;
  readonly workspace: Extent;
}

/**
 * Fills windows with the batches that the merge will need first. The run whose loaded rows end earliest
 * is the one that runs dry next, so no index is needed and no window is filled too soon.
 */
export const loadWindowsJob = defineJob("load windows", (machine, load: Load): number[] => {
  const { view, kernels } = machine;
  const loaded: number[] = [];
  for (const address of load.windows) {
    const run = kernels.neediestRun(load.unread, load.runCount, load.keyList);
    if (run < 0) break;
    const entry = load.unread + run * UNREAD_SIZE;
    const at = {
      fd: machine.getU32(entry + UNREAD_FD),
      position: view.getFloat64(entry + UNREAD_POSITION, true),
      end: view.getFloat64(entry + UNREAD_END, true),
    };
    const next = readSpilledBatch(
      machine,
      load.format,
      at,
      { address, size: load.windowBytes },
      load.workspace,
    );
    view.setFloat64(entry + UNREAD_POSITION, next, true);
    machine.setU32(entry + UNREAD_LAST_BATCH, address);
    loaded.push(run, next);
  }
  return loaded;
});
