import type { Batch } from "../../columns/batch.ts";
import { total } from "../../memory/sizes.ts";
import { tryKeepBatch } from "../batches/keep-batch.ts";
import { estimateHeads } from "./estimate-heads.ts";
import { Merge } from "./merge.ts";
import { MergeInput } from "./merge-input.ts";
import { DiskRun, MemoryRun } from "./run.ts";
import { rowsWorthCutting } from "./run-plan.ts";
import type { RunSet } from "./run-set.ts";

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

/** Stops early if the pool has no room for the result, which leaves the rest of each run as it was. */
export async function combineMemoryRuns(set: RunSet): Promise<void> {
  const runs = runsToCombine(set).slice(-set.sizes.mostRunsPerMerge);
  const merge = new Merge(set, new MergeInput(set, runs, []), false);
  const combined: Batch[] = [];
  for (let batch = await merge.next(); batch; batch = await merge.next()) {
    if (batch.rows === 0) {
      batch.block.release();
      continue;
    }
    const kept = tryKeepBatch(set.context, batch);
    combined.push(kept ?? batch);
    if (kept === undefined) break;
  }
  await merge.stop();
  const run = new MemoryRun(combined);
  set.runs = set.runs.toSpliced(set.runs.indexOf(runs[0]), 0, run).filter(({ rows }) => rows > 0);
  if (combined.some(({ block }) => block.fromMinimum)) await set.spill(run);
}
