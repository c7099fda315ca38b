import type { Measurement } from "../measure/measure-workload.ts";
import type { Outcome } from "../measure/trial.ts";
import { describePlan } from "../report/setting.ts";
import { ENGINE_TITLES, successes, summarize, timeRatio } from "../report/summarize.ts";
import { resultsTable } from "../report/table.ts";
import { totals } from "../report/totals.ts";
import { markdownTable } from "../support/markdown.ts";
import { formatMib, formatSeconds } from "../support/units.ts";
import type { Sweep, SweptLimit } from "./sweep.ts";
import { targetsTable } from "./targets.ts";

const MARKS = {
  "✗": "out of memory",
  "!": "another error",
  "†": "on one thread, after running out of memory",
  "‡": "only some runs finished",
};

export function sweepReport(sweep: Sweep, inDetail: boolean): string {
  const { plan, limits, machine } = sweep;
  const tables =
    inDetail || plan.toObjects || limits.length === 1
      ? limits.map((limit) => limitInDetail(sweep, limit))
      : [targetsTable(sweep), timesTable(sweep)];
  const limitBytes = limits.length === 1 ? limits[0].limitBytes : undefined;
  return [...tables, `${describePlan({ ...plan, limitBytes })}\n${machine}`].join("\n\n");
}

function limitInDetail({ plan, limits }: Sweep, { limitBytes, measurements }: SweptLimit): string {
  const heading = limits.length > 1 ? `Under ${formatMib(limitBytes)}:\n\n` : "";
  const table = heading + resultsTable(measurements, { ...plan, limitBytes });
  return plan.toObjects ? table : `${table}\n\n${totals(measurements, { ...plan, limitBytes })}`;
}

function timesTable({ plan: { engines, threads }, limits }: Sweep): string {
  const hasRatios = engines.length > 1;
  const cells = (measurement: Measurement): string[] => {
    const own = measurement[engines[0]];
    const summary = summarize(own);
    const time = marked(summary && formatSeconds(summary.elapsedMs), own, threads);
    return hasRatios
      ? [time, marked(timeRatio(measurement)?.toFixed(2), measurement.duckdb, threads)]
      : [time];
  };
  const table = markdownTable(
    [
      "workload",
      ...limits.flatMap(({ limitBytes }) => [formatMib(limitBytes), ...(hasRatios ? ["ratio"] : [])]),
    ],
    limits[0].measurements.map(({ workload }, index) => [
      workload,
      ...limits.flatMap(({ measurements }) => cells(measurements[index])),
    ]),
  );
  const ratios = hasRatios ? ", and that over DuckDB's. A mark in a ratio's column is about DuckDB." : ".";
  const key = Object.entries(MARKS).flatMap(([mark, meaning]) =>
    table.includes(mark) ? `${mark} ${meaning}.` : [],
  );
  return `${table}\n\n${ENGINE_TITLES[engines[0]]}'s time under each limit${ratios}\n${key.join(" ")}`.trimEnd();
}

function marked(figure: string | undefined, outcomes: Outcome[], threads: number): string {
  const finished = successes(outcomes);
  if (finished.length === 0) return outcomes.every(({ status }) => status === "out of memory") ? "✗" : "!";
  const retried = finished.some((run) => run.threads < threads) ? "†" : "";
  return `${retried}${finished.length < outcomes.length ? "‡" : ""} ${figure ?? "-"}`.trimStart();
}
