// What Spark tells of an operation, in our terms.

import { total } from "../../../memory/sizes.ts";
import type { Progress } from "../../execution/progress.ts";
import type { OperatorStats } from "../../execution/stats.ts";
import type { Operation } from "./operation.ts";

const MILLISECONDS: Partial<Record<string, number>> = { timing: 1, nsTiming: 1e-6 };

export function progressOf({ progress }: Operation): Partial<Progress> {
  if (!progress) return {};
  const { stages } = progress;
  const tasks = total(stages, ({ numTasks = 0 }) => numTasks);
  const done = total(stages, (stage) => (stage.done ? stage.numTasks : stage.numCompletedTasks) ?? 0);
  return { phase: "reading", fraction: tasks > 0 ? Math.min(done / tasks, 1) : undefined };
}

/** Times are sums over tasks. An operator that counts no rows is left out. */
export function operatorsOf({ metrics }: Operation, depth: number): OperatorStats[] {
  const depthBelow = new Map<number, number>();
  return (metrics?.metrics ?? []).flatMap(({ name, planId = 0, parent = 0, executionMetrics }) => {
    const own = depthBelow.get(parent) ?? depth;
    const { numOutputRows, shuffleRecordsWritten, peakMemory, spillSize } = executionMetrics;
    const rows = numOutputRows ?? shuffleRecordsWritten;
    depthBelow.set(planId, rows ? own + 1 : own);
    if (!rows) return [];
    return {
      name: name.trim(),
      detail: "on Spark",
      depth: own,
      rows: rows.value ?? 0,
      elapsedMs: total(
        Object.values(executionMetrics),
        (metric) => (metric?.value ?? 0) * (MILLISECONDS[metric?.metricType ?? ""] ?? 0),
      ),
      peakMemoryBytes: peakMemory?.value ?? 0,
      spillCount: 0,
      spilledRows: 0,
      spilledBytes: spillSize?.value ?? 0,
    };
  });
}
