import type { Measurement } from "../measure/measure-workload.ts";
import type { EngineName, Outcome, Success, Times } from "../measure/trial.ts";
import { median } from "./statistics.ts";

export const ENGINE_TITLES = { spillway: "Spillway", duckdb: "DuckDB" };

export interface Summary extends Times {
  spilledBytes: number | undefined;
  peakRssBytes: number;
}

export function successes(outcomes: Outcome[]): Success[] {
  return outcomes.filter((outcome) => outcome.status === "finished");
}

/** Medians of the runs that finished; but RSS is a bound, so its worst run counts. */
export function summarize(outcomes: Outcome[]): Summary | undefined {
  const finished = successes(outcomes);
  if (finished.length === 0) return undefined;
  const spills = finished.flatMap((run) => run.spilledBytes ?? []);
  return {
    elapsedMs: median(finished.map((run) => run.elapsedMs)),
    cpuMs: median(finished.map((run) => run.cpuMs)),
    callerCpuMs: median(finished.map((run) => run.callerCpuMs)),
    spilledBytes: spills.length > 0 ? median(spills) : undefined,
    peakRssBytes: Math.max(...finished.map((run) => run.peakRssBytes)),
  };
}

/** Spillway's time over DuckDB's, where both finished. */
export function timeRatio(measurement: Measurement, time: keyof Times = "elapsedMs"): number | undefined {
  const spillway = summarize(measurement.spillway);
  const duckdb = summarize(measurement.duckdb);
  return spillway && duckdb && spillway[time] / duckdb[time];
}

/** One of an engine's figures, added up over the workloads that it finished. */
export function totalOf(measurements: Measurement[], engine: EngineName, figure: keyof Summary): number {
  return measurements.reduce((total, { [engine]: runs }) => total + (summarize(runs)?.[figure] ?? 0), 0);
}
