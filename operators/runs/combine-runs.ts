import { bytesOf } from "../../columns/batch.ts";
import type { Extent } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import type { SpillWriter } from "../../spill/spill-writer.ts";
import { estimateHeads } from "./estimate-heads.ts";
import { Merge } from "./merge.ts";
import { storing } from "./pass-sink.ts";
import { DiskRun, MemoryRun } from "./run.ts";
import { rowsWorthCutting } from "./run-plan.ts";
import type { RunSet } from "./run-set.ts";
import { PASS_SINK_BYTES } from "./run-sizes.ts";

// Where rows with equal keys become one, or a quota drops rows, merging the runs in memory can free more than
// spilling would. This is what lets groups that fit stay in memory, however long the input.

/** The part of their room that runs in memory fill before combining them is considered. */
const CROWDED = 0.7;

/** Under a quota the order of ties counts, so only the neighbours after the last run on disk can merge. */
function runsToCombine(set: RunSet): MemoryRun[] {
  const first = set.keeper ? set.runs.findLastIndex((run) => run instanceof DiskRun) + 1 : 0;
  return set.runs.slice(first).filter((run) => run instanceof MemoryRun);
}

export function combiningPays(set: RunSet, retainableBytes: number): boolean {
  const { plan, context, keeper } = set;
  const { machine } = context.scope;
  const runs = runsToCombine(set);
  if (runs.length < 2) return false;
  const rows = total(runs, (run) => run.rows);
  const isCrowded =
    set.retainedBytes >= retainableBytes * CROWDED || runs.length >= set.sizes.mostRunsPerMerge;
  if (!isCrowded && rows < rowsWorthCutting(plan)) return false;
  const combinedRows = keeper
    ? estimateHeads(machine, keeper, runs)
    : plan.estimateCombinedRows?.(machine, runs);
  // Halving the rows each time bounds all this merging by twice the input.
  return (combinedRows ?? rows) <= rows / 2;
}

/** Where the pool has no room for the result, it spills the rounds under way and leaves the rest of each run. */
export async function combineMemoryRuns(set: RunSet, work: Extent): Promise<void> {
  const { context, sizes } = set;
  const { reservation, scope } = context;
  const roundBytes = sizes.roundBytesWithin(work.size);
  const bytes = sizes.mergeBytes(roundBytes) + PASS_SINK_BYTES;
  const forWideRows = bytes > work.size ? reservation.tryReserve(bytes) : undefined;
  const area = forWideRows ?? work;
  if (bytes > area.size) return;
  const runs = runsToCombine(set).slice(-sizes.mostRunsPerMerge);
  const kept = new MemoryRun([]);
  let writer: SpillWriter | undefined;
  const target = storing(set, async (slice) => {
    const size = bytesOf(scope.machine, slice.batch);
    const block = writer ? undefined : reservation.tryReserve(size);
    if (block) {
      scope.machine.kernels.copyBytes(block.address, slice.batch, size);
      kept.batches.push({ block, rows: slice.end });
    } else {
      merge.hasEnded = true;
      writer ??= set.store.createWriter();
      await set.writeSlice(writer, slice);
    }
  });
  const merge = new Merge(set, runs, { roundBytes, area, windows: [] }, target, false);
  await merge.run();
  await merge.stop();
  forWideRows?.release();
  const made = writer ? [kept, new DiskRun(await writer.finish())] : [kept];
  set.runs = set.runs.toSpliced(set.runs.indexOf(runs[0]), 0, ...made).filter(({ rows }) => rows > 0);
}
