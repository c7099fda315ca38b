import type { Measurement, Plan } from "../measure/measure-workload.ts";
import type { EngineName, Outcome } from "../measure/trial.ts";
import { markdownTable } from "../support/markdown.ts";
import { formatMib, formatSeconds } from "../support/units.ts";
import { ENGINE_TITLES, type Summary, successes, summarize, timeRatio } from "./summarize.ts";

const ABSENT = "-";

interface Column {
  title: string;
  cell(measurement: Measurement): string;
}

export function resultsTable(measurements: Measurement[], plan: Plan): string {
  const perEngine = (figure: string, cell: (outcomes: Outcome[]) => string): Column[] =>
    plan.engines.map((engine: EngineName) => ({
      title: `${ENGINE_TITLES[engine]} ${figure}`,
      cell: (measurement) => cell(measurement[engine]),
    }));
  const ratio: Column = {
    title: "ratio",
    cell: (measurement) => timeRatio(measurement)?.toFixed(2) ?? ABSENT,
  };
  const targetRatio = plan.targets?.worstRatio;
  const targets: Column[] =
    targetRatio === undefined
      ? []
      : [{ title: "target", cell: (measurement) => targetCell(timeRatio(measurement), targetRatio) }];
  const cpu: Column[] = [
    ...perEngine("CPU", (outcomes) => cpuCell(summarize(outcomes))),
    { title: "calling thread", cell: (measurement) => callerCell(summarize(measurement.spillway)) },
  ];
  const columns: Column[] = [
    { title: "workload", cell: (measurement) => measurement.workload },
    ...perEngine("time", (outcomes) => timeCell(outcomes, plan.threads)),
    ...(plan.engines.length > 1 ? [ratio, ...targets] : []),
    ...(plan.targets ? cpu : []),
    ...perEngine("RSS", (outcomes) => sizeCell(summarize(outcomes)?.peakRssBytes)),
    ...perEngine("spilled", (outcomes) => sizeCell(summarize(outcomes)?.spilledBytes)),
  ];
  return markdownTable(
    columns.map((column) => column.title),
    measurements.map((measurement) => columns.map((column) => column.cell(measurement))),
  );
}

/** Such as "1.20 s", "2.31 s (1 thread)", "2.31 s (1 thread in 2 of 3)" or "out of memory". */
export function timeCell(outcomes: Outcome[], threads: number): string {
  const summary = summarize(outcomes);
  if (!summary) return outcomes[0].status;
  const note = (label: string, runs: unknown[]): string[] => {
    if (runs.length === 0) return [];
    return [runs.length === outcomes.length ? label : `${label} in ${runs.length} of ${outcomes.length}`];
  };
  const retried = successes(outcomes).filter((run) => run.threads < threads);
  const outOfMemory = outcomes.filter((run) => run.status === "out of memory");
  const failed = outcomes.filter((run) => run.status === "failed");
  const notes = [
    ...note("1 thread", retried),
    ...note("out of memory", outOfMemory),
    ...note("failed", failed),
  ];
  return formatSeconds(summary.elapsedMs) + (notes.length > 0 ? ` (${notes.join(", ")})` : "");
}

function targetCell(ratio: number | undefined, target: number): string {
  if (ratio === undefined) return ABSENT;
  return `${target}: ${ratio <= target ? "met" : "missed"}`;
}

function cpuCell(summary: Summary | undefined): string {
  return summary ? formatSeconds(summary.cpuMs) : ABSENT;
}

function callerCell(summary: Summary | undefined): string {
  return summary?.callerCpuMs ? `${((100 * summary.callerCpuMs) / summary.cpuMs).toFixed(1)}%` : ABSENT;
}

function sizeCell(bytes: number | undefined): string {
  return bytes === undefined ? ABSENT : formatMib(bytes);
}
