// What `--stats` prints.

import { formatBytes } from "../../errors/messages.ts";
import { total } from "../../memory/sizes.ts";
import type { OperatorStats, QueryStats, WorkStats } from "../execution/stats.ts";
import type { Screen } from "./terminal.ts";
import { formatCount, formatDuration, printable } from "./terminal.ts";
import { fit, widestOf } from "./width.ts";

const HEADINGS = ["rows", "time", "peak memory", "spilled"];
const GAP = "  ";
/** With less room than this beside the figures, they go on a line of their own. */
const LEAST_LABEL_WIDTH = 24;

function figuresOf({ rows, elapsedMs, peakMemoryBytes, spilledBytes }: WorkStats): string[] {
  const spilled = spilledBytes > 0 ? formatBytes(spilledBytes) : "-";
  return [formatCount(rows), formatDuration(elapsedMs), formatBytes(peakMemoryBytes), spilled];
}

/** The lines that lead to each operator, which comes before its inputs. */
function branchesOf(operators: readonly OperatorStats[]): string[] {
  const goesOn: boolean[] = [];
  return operators
    .toReversed()
    .map(({ depth }) => {
      const trunks = Array.from({ length: depth - 1 }, (_, level) => (goesOn[level + 1] ? "│ " : "  "));
      const branch = depth === 0 ? "" : trunks.join("") + (goesOn[depth] ? "├ " : "└ ");
      goesOn.length = depth;
      goesOn[depth] = true;
      return branch;
    })
    .reverse();
}

export function statsTree(stats: QueryStats, screen: Screen, relabel: (text: string) => string): string {
  const { operators } = stats;
  const branches = branchesOf(operators);
  const steps = operators.map(
    ({ name, detail }, index) => branches[index] + printable(`${name}${detail && `: ${relabel(detail)}`}`),
  );
  const labels = ["operator", ...steps, "whole query"];
  const figures = [HEADINGS, ...operators.map(figuresOf), figuresOf(stats)];
  const widths = HEADINGS.map((_, column) => widestOf(figures.map((line) => line[column])));
  const room = screen.width - total(widths, (width) => width + GAP.length);
  const labelWidth = Math.min(widestOf(labels), room);
  const lines = labels.map((label, index) => {
    const cells = figures[index].map((figure, column) => figure.padStart(widths[column]));
    const line =
      room >= LEAST_LABEL_WIDTH
        ? [fit(label, labelWidth), ...cells].join(GAP)
        : `${fit(label, screen.width).trimEnd()}\n${cells.join(" ").padStart(screen.width)}`;
    return index === 0 ? screen.style("bold", line) : line;
  });
  if (stats.badRows > 0) lines.push(`bad rows skipped: ${formatCount(stats.badRows)}`);
  return `${lines.join("\n")}\n`;
}
