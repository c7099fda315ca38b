import { statSync } from "node:fs";
import type { Measurement, Plan } from "../measure/measure-workload.ts";
import type { EngineName } from "../measure/trial.ts";
import { formatMib, formatSeconds } from "../support/units.ts";
import { geometricMean, largestBy } from "./statistics.ts";
import { ENGINE_TITLES, successes, timeRatio, totalOf } from "./summarize.ts";
import { againstTarget } from "./verdicts.ts";

/** The figures across all workloads, as a Markdown list. */
export function totals(measurements: Measurement[], plan: Plan): string {
  const lines = [
    ...ratioTotals(measurements, plan),
    ...costTotals(measurements, plan),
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

function ratioTotals(measurements: Measurement[], { targets }: Plan): string[] {
  const compared = timeRatios(measurements);
  if (compared.length === 0) return [];
  const mean = geometricMean(compared.map(({ ratio }) => ratio));
  const worst = largestBy(compared, ({ ratio }) => ratio);
  return [
    `Spillway's time over DuckDB's, on the ${compared.length} that both finished: ` +
      `geometric mean ${mean.toFixed(2)}${againstTarget(mean, targets?.meanRatio)}, ` +
      `worst ${worst.ratio.toFixed(2)} (${worst.workload})${againstTarget(worst.ratio, targets?.worstRatio)}.`,
  ];
}

function costTotals(measurements: Measurement[], { targets, file }: Plan): string[] {
  const cpuMs = totalOf(measurements, "spillway", "cpuMs");
  if (!targets || cpuMs === 0) return [];
  const cpuRatio = geometricMean(
    measurements.flatMap((measurement) => timeRatio(measurement, "cpuMs") ?? []),
  );
  const callerPercent = (100 * totalOf(measurements, "spillway", "callerCpuMs")) / cpuMs;
  const spilled = totalOf(measurements, "spillway", "spilledBytes");
  const line = (text: string, figure: number, most: number | undefined): string[] =>
    figure > 0 ? [`${text}: ${figure.toFixed(2)}${againstTarget(figure, most)}.`] : [];
  return [
    `In all, Spillway took ${formatSeconds(cpuMs)} of CPU time, and spilled ${formatMib(spilled)}.`,
    ...line("Its CPU time over DuckDB's, geometric mean", cpuRatio, targets.cpuRatio),
    ...line("Percent of its CPU time that was on the calling thread", callerPercent, targets.callerPercent),
    ...(targets.spillOverFile
      ? line("Its spilled bytes over the file's", spilled / statSync(file).size, targets.spillOverFile)
      : []),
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
