import { callerCpuMs } from "./process-usage.ts";
import type { QueryFigures, Times, TrialSettings } from "./trial.ts";

/** Gives a function that tells what has been spent since. */
export function startClocks(): () => Times {
  const [caller, cpu, start] = [callerCpuMs(), process.cpuUsage(), performance.now()];
  return () => {
    const elapsedMs = performance.now() - start;
    const { user, system } = process.cpuUsage(cpu);
    return { elapsedMs, cpuMs: (user + system) / 1000, callerCpuMs: callerCpuMs() - caller };
  };
}

export function addTimes(figures: QueryFigures, more: Times): QueryFigures {
  return {
    ...figures,
    elapsedMs: figures.elapsedMs + more.elapsedMs,
    cpuMs: figures.cpuMs + more.cpuMs,
    callerCpuMs: figures.callerCpuMs + more.callerCpuMs,
  };
}

/**
 * The figures of a query's first run, or of the median of its warm runs.
 *
 * @param opening what making the engine took, which is part of the first run
 */
export async function timeQuery(
  { warmRuns = 0 }: TrialSettings,
  opening: Times,
  query: () => Promise<Omit<QueryFigures, keyof Times>>,
): Promise<QueryFigures> {
  const runs: QueryFigures[] = [];
  while (runs.length <= warmRuns) {
    const readClocks = startClocks();
    const { rows, spilledBytes } = await query();
    runs.push({ ...readClocks(), rows, spilledBytes });
  }
  const [first, ...warm] = runs;
  if (warm.some(({ rows }) => rows !== first.rows)) throw new Error("The runs' row counts differ.");
  warm.sort((left, right) => left.elapsedMs - right.elapsedMs);
  return warm[warmRuns >> 1] ?? addTimes(first, opening);
}
