import type { Measurement } from "./case.ts";
import { type Clock, ENGINES, type EngineName, type Outcome } from "./case.ts";
import {
  countFinished,
  FIGURES,
  type FigureName,
  type Line,
  linesOf,
  type Result,
  type Summary,
  summarize,
  timeRatio,
} from "./figures.ts";
import { SUITES } from "./suites.ts";
import { formatMib } from "./support.ts";

export const TITLES: Record<EngineName, string> = { spillway: "Spillway", duckdb: "DuckDB" };
/** These are shown without a target too. */
const USUAL_FIGURES: FigureName[] = ["mean", "worst", "cpu", "growth", "reading", "rss"];

/** Markdown that reads well in a terminal. A column with nothing in it is left out. */
function table(rows: Record<string, string | undefined>[]): string {
  const names = Object.keys(rows[0]).filter((name) => rows.some((row) => row[name] !== undefined));
  const lines = [names, ...rows.map((row) => names.map((name) => row[name] ?? "-"))];
  const widths = names.map((_, column) => Math.max(...lines.map((cells) => cells[column].length)));
  lines.splice(
    1,
    0,
    widths.map((width) => "-".repeat(width)),
  );
  return lines
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}

function formatMs(ms: number): string {
  return `${ms.toFixed(ms < 20 ? 2 : 0)} ms`;
}

export function timeCell(outcomes: Outcome[], clock: Clock, threads: number): string | undefined {
  const summary = summarize(outcomes, clock);
  if (!summary) return outcomes.find(({ status }) => status !== "finished")?.status;
  return `${formatMs(summary.ms)}${summary.threads < threads ? " (1 thread)" : ""}`;
}

function caseRow(line: Line, measurement: Measurement, { plan }: Result, clock: Clock) {
  const mib = (summary: Summary | undefined, name: "rssBytes" | "poolBytes" | "spilledBytes") =>
    summary?.[name] === undefined ? undefined : formatMib(summary[name]);
  const { spillway, duckdb } = line;
  return {
    [clock]: line.name,
    [`at scale ${plan.baseScale}`]: timeCell(measurement.base, clock, plan.threads),
    Spillway: timeCell(measurement.spillway, clock, plan.threads),
    DuckDB: timeCell(measurement.duckdb, clock, plan.threads),
    ratio: timeRatio(line, plan)?.toFixed(2),
    reading: spillway?.reading === undefined ? undefined : formatMs(spillway.reading),
    rows: spillway?.rows?.toLocaleString("en-US"),
    "calling thread": spillway?.callerMs
      ? `${((100 * spillway.callerMs) / spillway.cpuMs).toFixed(0)}%`
      : undefined,
    pool: mib(spillway, "poolBytes"),
    RSS: mib(spillway, "rssBytes"),
    "DuckDB's RSS": mib(duckdb, "rssBytes"),
    spilled: mib(spillway, "spilledBytes"),
    "DuckDB spilled": mib(duckdb, "spilledBytes"),
  };
}

function figureRows(result: Result): Record<string, string | undefined>[] {
  const { plan, measurements, isStandard } = result;
  const suite = `${plan.suite}, ${formatMib(plan.limitBytes)}`;
  const verdict = (target: string, isMet: boolean): string =>
    `${target}: ${isStandard ? (isMet ? "met" : "missed") : "not judged"}`;
  const [ours, theirs] = ENGINES.map((engine) =>
    plan.engines.includes(engine) ? `${countFinished(result, engine)} of ${measurements.length}` : undefined,
  );
  const isWhole = countFinished(result, "spillway") === measurements.length;
  const figure = plan.verify ? "finished, Spillway with the right answer" : "finished";
  const finished = { suite, figure, Spillway: ours, DuckDB: theirs, target: ours && verdict("all", isWhole) };
  const figures = plan.clocks.flatMap((clock) =>
    (Object.keys(FIGURES) as FigureName[]).flatMap((name) => {
      const [label, compute] = FIGURES[name];
      const [found, most] = [compute(linesOf(result, clock), plan), SUITES[plan.suite].clocks[clock]?.[name]];
      if (!found || (most === undefined && !USUAL_FIGURES.includes(name))) return [];
      const target =
        most === undefined ? undefined : verdict(`at most ${most}`, isWhole && found.value <= most);
      return [
        { suite, figure: `${clock}: ${label}`, Spillway: `${found.value.toFixed(2)} (${found.of})`, target },
      ];
    }),
  );
  return [finished, ...figures];
}

/** A row for each case under each clock, and then the suite's figures beside their targets. */
export function report(result: Result): string {
  const { plan, measurements, machine } = result;
  const cases = plan.clocks.map((clock) =>
    table(linesOf(result, clock).map((line, place) => caseRow(line, measurements[place], result, clock))),
  );
  const setting = `${plan.tables ?? `Scale ${plan.scale}`}; threads: ${plan.threads}; processes: ${plan.processes}; warm runs: ${plan.warmRuns}.`;
  const title = `## ${plan.suite}: ${SUITES[plan.suite].about}`;
  return [title, ...cases, table(figureRows(result)), `${setting}\n${machine}\n`].join("\n\n");
}

/** Only the figures that have a target. */
export function targetsReport(results: Result[]): string {
  return `## Targets\n\n${table(results.flatMap(figureRows).filter(({ target }) => target))}`;
}
