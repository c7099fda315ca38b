import { spawnTrial } from "./spawn-trial.ts";
import type { EngineName, Outcome, TrialSettings, Workload } from "./trial.ts";

/** The most that Spillway's figures should be. A ratio is to DuckDB's figure. */
export interface Targets {
  meanRatio?: number;
  worstRatio?: number;
  cpuRatio?: number;
  /** The calling thread's share of the CPU time of all the workloads. */
  callerPercent?: number;
  /** The spilled bytes, over those of the plan's file. */
  spillOverFile?: number;
}

export interface Plan extends TrialSettings {
  engines: EngineName[];
  runs: number;
  /** With these, the report gives CPU time too. */
  targets?: Targets;
}

/** Each run's outcome. An engine that was left out has none. */
export interface Measurement extends Record<EngineName, Outcome[]> {
  workload: string;
}

/** The engines take turns, so that a slow spell of the machine falls on both. */
export async function measureWorkload(
  query: Workload,
  { engines, runs, ...settings }: Plan,
  runTrial: typeof spawnTrial = spawnTrial,
): Promise<Measurement> {
  const measurement: Measurement = { workload: query.name, spillway: [], duckdb: [] };
  for (let run = 0; run < runs; run++) {
    for (const engine of engines) {
      const outcome = await runTrial(engine, query, settings);
      // Fewer threads is what DuckDB's own error advises. Only the second try is timed.
      const retry = engine === "duckdb" && outcome.status === "out of memory" && settings.threads > 1;
      measurement[engine].push(retry ? await runTrial(engine, query, { ...settings, threads: 1 }) : outcome);
    }
  }
  return measurement;
}
