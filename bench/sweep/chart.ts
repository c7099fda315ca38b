import { basename } from "node:path";
import type { EngineName, Outcome } from "../measure/trial.ts";
import { outputColumns } from "../queries/query.ts";
import { largestBy } from "../report/statistics.ts";
import { ENGINE_TITLES, successes, summarize } from "../report/summarize.ts";
import { countFinished, timeRatios } from "../report/totals.ts";
import { findWorkload } from "../workloads.ts";
import { drawPanel, marker, PANEL, type Panel, type Point } from "./panel.ts";
import { element, group, text } from "./svg.ts";
import type { Sweep } from "./sweep.ts";

/** The widest and a narrow one of each kind. They are named before the run, so that none is picked for its result. */
const SHOWN = ["sort10", "wide13", "sort1", "thin13"];

const COLUMNS = 3;
const MARGIN = 20;
const HEADER_HEIGHT = 76;
const FOOTER_HEIGHT = 50;

/** The background is the chart's own, since the page's theme need not be the system's. */
const STYLE = `
text { font-family: system-ui, "Segoe UI", Helvetica, Arial, sans-serif; font-size: 13px; fill: #1f2328 }
.strong { font-size: 15px; font-weight: 600 } .faint { font-size: 12px; fill: #59636e }
.middle { text-anchor: middle } .end { text-anchor: end }
.card { fill: #fff; stroke: #d1d9e0 } .grid { stroke: #d1d9e0 }
.spillway { fill: #0969da; stroke: #0969da; stroke-width: 2 }
.duckdb { fill: #c75c00; stroke: #c75c00; stroke-width: 2 }
.hollow { fill: #fff } .line { fill: none }
`;

function pointOf(outcomes: Outcome[], threads: number): Point {
  const summary = summarize(outcomes);
  if (!summary) return {};
  const atFirstTry = successes(outcomes).filter((run) => run.threads === threads);
  return { value: summary.elapsedMs / 1000, struggled: atFirstTry.length < outcomes.length };
}

function timePanel({ plan, limits }: Sweep, name: string, remark = ""): Panel {
  const query = findWorkload(name);
  const verb = query.kind === "sort" ? "sort" : "group";
  const keys = query.keys.length === 1 ? "1 key" : `${query.keys.length} keys`;
  const columns = outputColumns(query).length;
  const measured = limits.flatMap(
    ({ measurements }) => measurements.find(({ workload }) => workload === name) ?? [],
  );
  return {
    title: name + remark,
    subtitle: `${verb} ${columns === 1 ? "1 column" : `${columns} columns`} by ${keys}`,
    unit: " s",
    series: plan.engines.toReversed().map((engine) => ({
      engine,
      points: measured.map((measurement) => pointOf(measurement[engine], plan.threads)),
    })),
  };
}

function finishedPanel({ plan, limits }: Sweep): Panel {
  return {
    title: "Workloads finished",
    subtitle: `of all ${limits[0].measurements.length}; higher is better`,
    unit: "",
    series: plan.engines.toReversed().map((engine) => ({
      engine,
      points: limits.map(({ measurements }) => ({ value: countFinished(measurements, engine) })),
    })),
  };
}

/** No panel averages: the workloads that DuckDB finishes differ from one limit to the next. */
export function panelsOf(sweep: Sweep): Panel[] {
  const measured = sweep.limits[0].measurements.map(({ workload }) => workload);
  const ratios = timeRatios(sweep.limits.flatMap(({ measurements }) => measurements));
  const worst = ratios.length > 0 ? [largestBy(ratios, ({ ratio }) => ratio).workload] : [];
  const named = new Set([...SHOWN.filter((name) => measured.includes(name)), ...measured]);
  const shown = [...named].filter((name) => !worst.includes(name)).slice(0, SHOWN.length);
  return [
    ...shown.map((name) => timePanel(sweep, name)),
    ...worst.map((name) => timePanel(sweep, name, ": Spillway's worst ratio")),
    finishedPanel(sweep),
  ];
}

function legend({ plan, limits }: Sweep): string[] {
  const theirs = limits.flatMap(({ measurements }) => measurements.flatMap(({ duckdb }) => duckdb));
  const failure = theirs.some(({ status }) => status === "failed") ? "failed" : "out of memory";
  const entries: [x: number, engine: EngineName, point: Point, label: string][] = [
    [0, "spillway", { value: 0 }, ENGINE_TITLES.spillway],
    [100, "duckdb", { value: 0 }, ENGINE_TITLES.duckdb],
    [200, "duckdb", { value: 0, struggled: true }, "finished only on one thread, or in some runs"],
    [530, "duckdb", {}, failure],
  ];
  return entries
    .filter(([, engine]) => plan.engines.includes(engine))
    .flatMap(([x, engine, point, label]) => [marker(engine, x + 5, -4, point), text(x + 16, 0, label)]);
}

/** Time against memory limit as SVG: a panel for each of a few workloads, and one of how many finished. */
export function drawChart(sweep: Sweep): string {
  const { plan, machine } = sweep;
  const panels = panelsOf(sweep);
  const limits = sweep.limits.map(({ limitBytes }) => limitBytes);
  const width = COLUMNS * PANEL.width + 2 * MARGIN;
  const footer = HEADER_HEIGHT + Math.ceil(panels.length / COLUMNS) * PANEL.height;
  const height = footer + FOOTER_HEIGHT;
  const title = "Time against memory limit";
  const runs = plan.runs === 1 ? "one run" : `median of ${plan.runs} runs`;
  const method = `${basename(plan.file)}; ${plan.threads} threads; ${runs} in a fresh process. Each panel has its own scale.`;
  const parts = [
    element("title", {}, title),
    element("style", {}, STYLE),
    element("rect", { x: 0.5, y: 0.5, width: width - 1, height: height - 1, rx: 6, class: "card" }),
    text(MARGIN, 30, `${title}: lower is better`, "strong"),
    group(MARGIN, 54, legend(sweep)),
    ...panels.map((panel, index) =>
      group(
        MARGIN + (index % COLUMNS) * PANEL.width,
        HEADER_HEIGHT + Math.floor(index / COLUMNS) * PANEL.height,
        drawPanel(panel, limits),
      ),
    ),
    text(MARGIN, footer + 14, method, "faint"),
    text(MARGIN, footer + 32, machine, "faint"),
  ];
  const frame = {
    xmlns: "http://www.w3.org/2000/svg",
    viewBox: `0 0 ${width} ${height}`,
    width,
    height,
    role: "img",
  };
  return `${element("svg", frame, `\n${parts.join("\n")}\n`)}\n`;
}
