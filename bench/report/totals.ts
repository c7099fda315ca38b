import type { Measurement, Plan } from "../measure/measure-workload.ts";
import type { EngineName } from "../measure/trial.ts";
import { formatMib } from "../support/units.ts";
import { geometricMean, largestBy } from "./statistics.ts";
import { ENGINE_TITLES, successes, timeRatio } from "./summarize.ts";

/** The figures across all workloads, as a Markdown list. */
export function totals(measurements: Measurement[], plan: Plan): string {
  const lines = [
    ...ratioTotals(measurements, plan),
    ...plan.engines.map((engine) => engineTotals(measurements, engine, plan)),
  ];
  return lines.map((line) => `- ${line}`).join("\n");
}

/** Of the workloads that both engines finished. */
export function timeRatios(measurements: Measurement[]): { workload: string; ratio: number }[] {
  return measurements.flatMap((measurement) => {
    const ratio = timeRatio(measurement);
    return ratio === undefined ? [] : [{ workload: measurement.workload, ratio }];
  });
}

/** A workload counts only if every run of it finished. */
export function countFinished(measurements: Measurement[], engine: EngineName): number {
  return measurements.filter(
    ({ [engine]: runs }) => runs.length > 0 && successes(runs).length === runs.length,
  ).length;
}

function ratioTotals(measurements: Measurement[], { targetRatio }: Plan): string[] {
  const compared = timeRatios(measurements);
  if (compared.length === 0) return [];
  const mean = geometricMean(compared.map(({ ratio }) => ratio));
  const target = targetRatio === undefined ? "" : ` (the target is at most ${targetRatio})`;
  const worst = largestBy(compared, ({ ratio }) => ratio);
  return [
    `Spillway's time over DuckDB's, on the ${compared.length} that both finished: ` +
      `geometric mean ${mean.toFixed(2)}${target}, worst ${worst.ratio.toFixed(2)} (${worst.workload}).`,
  ];
}

function engineTotals(measurements: Measurement[], engine: EngineName, plan: Plan): string {
  const tally = `${ENGINE_TITLES[engine]} finished ${countFinished(measurements, engine)} of ${measurements.length}.`;
  const runs = measurements.flatMap((measurement) =>
    successes(measurement[engine]).map((run) => ({ ...run, workload: measurement.workload })),
  );
  if (runs.length === 0) return tally;
  const { peakRssBytes, workload } = largestBy(runs, (run) => run.peakRssBytes);
  const excess = peakRssBytes - plan.limitBytes;
  const againstLimit = `${formatMib(Math.abs(excess))} ${excess < 0 ? "below" : "above"} the limit`;
  return `${tally} Its largest peak RSS was ${againstLimit} (${workload}).`;
}
