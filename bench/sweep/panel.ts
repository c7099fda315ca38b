import type { EngineName } from "../measure/trial.ts";
import { MIB } from "../support/units.ts";
import { element, text } from "./svg.ts";

export const PANEL = { width: 280, height: 218 };

const PLOT = { left: 40, right: 262, top: 66, bottom: 180 };
/** Failures have no time, so they stand in a band above the scale. */
const FAILURE_HEIGHTS: Record<EngineName, number> = { duckdb: 50, spillway: 58 };
const INSET = 14;

export interface Point {
  /** Absent for a failure. */
  value?: number;
  /** It did not finish at the first try in every run. */
  struggled?: boolean;
}

export interface Panel {
  title: string;
  subtitle: string;
  unit: string;
  /** A point for each limit. */
  series: { engine: EngineName; points: Point[] }[];
}

/** The engines differ in shape as well as colour. */
export function marker(engine: EngineName, x: number, y: number, { value, struggled }: Point): string {
  if (value === undefined)
    return element("path", {
      d: `M${Math.round(x) - 5} ${y - 5}l10 10m0-10l-10 10`,
      class: `${engine} line`,
    });
  const classes = struggled ? `${engine} hollow` : engine;
  return engine === "spillway"
    ? element("circle", { cx: x, cy: y, r: 3.5, class: classes })
    : element("rect", { x: x - 3.5, y: y - 3.5, width: 7, height: 7, class: classes });
}

/** Round values from zero to at least `most`. */
function ticksUpTo(most: number): number[] {
  const magnitude = 10 ** Math.floor(Math.log10(most / 4));
  const step = magnitude * ([1, 2, 5].find((factor) => 4 * factor * magnitude >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) =>
    Number((index * step).toPrecision(3)),
  );
}

/** Limits are on a logarithmic scale, and values on a linear one from zero. */
export function drawPanel({ title, subtitle, unit, series }: Panel, limits: number[]): string[] {
  const ticks = ticksUpTo(
    Math.max(...series.flatMap(({ points }) => points.map(({ value }) => value ?? 0))) || 1,
  );
  const span = Math.log(limits[limits.length - 1] / limits[0]) || 1;
  const xs = limits.map(
    (limit) =>
      PLOT.left + INSET + ((PLOT.right - PLOT.left - 2 * INSET) * Math.log(limit / limits[0])) / span,
  );
  const yOf = (value: number): number =>
    PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / ticks[ticks.length - 1];
  const curve = (engine: EngineName, points: Point[]): string[] =>
    points.flatMap(({ value }, index) => {
      const next = points[index + 1]?.value;
      if (value === undefined || next === undefined) return [];
      const ends = { x1: xs[index], y1: yOf(value), x2: xs[index + 1], y2: yOf(next) };
      return element("line", { ...ends, class: engine });
    });
  return [
    text(0, 14, title, "strong"),
    text(0, 32, subtitle, "faint"),
    ...ticks.flatMap((tick) => [
      element("line", { x1: PLOT.left, y1: yOf(tick), x2: PLOT.right, y2: yOf(tick), class: "grid" }),
      text(PLOT.left - 6, yOf(tick) + 4, tick === 0 ? "0" : `${tick}${unit}`, "faint end"),
    ]),
    ...limits.map((limit, index) =>
      text(xs[index], PLOT.bottom + 18, `${Math.round(limit / MIB)}`, "faint middle"),
    ),
    text(PLOT.left - 6, PLOT.bottom + 18, "MiB", "faint end"),
    ...series.flatMap(({ engine, points }) => [
      ...curve(engine, points),
      ...points.map((point, index) =>
        marker(
          engine,
          xs[index],
          point.value === undefined ? FAILURE_HEIGHTS[engine] : yOf(point.value),
          point,
        ),
      ),
    ]),
  ];
}
