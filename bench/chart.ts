import { countFinished, FIGURES, linesOf, type Result } from "./figures.ts";
import { TITLES } from "./report.ts";
import { SUITES } from "./suites.ts";
import { formatMib } from "./support.ts";

// These colours have enough contrast on a white page and on a black one, so the chart needs no background.
const [TEXT, OURS, THEIRS] = ["#757d87", "#2f81f7", "#c27c0e"];
const [WIDTH, BARS_AT, BARS_WIDTH, ROW] = [760, 310, 330, 24];

type Bar = [length: number, figure: string, colour: string];

/** Spillway's time over DuckDB's in each timed suite, and what each engine finished in the others. */
export function drawChart(results: Result[]): string {
  const shapes: string[] = [];
  let y = 0;
  const text = (x: number, at: number, words: string, more = ""): number =>
    shapes.push(`<text x="${x}" y="${at}"${more}>${words}</text>`);
  function heading(words: string): void {
    y += ROW + (y > 0 ? 14 : 0);
    text(0, y - 6, words, ' font-weight="bold"');
  }
  function row(label: string, bars: Bar[]): void {
    y += 6;
    text(0, y + 9 * bars.length + 4, label);
    for (const [length, figure, colour] of bars) {
      const width = Math.round(length * BARS_WIDTH);
      shapes.push(`<path d="M${BARS_AT},${y + 2}h${width}v14h${-width}z" fill="${colour}"/>`);
      text(BARS_AT + width + 6, y + 14, figure);
      y += 18;
    }
  }
  const labelOf = ({ plan }: Result): string => `${SUITES[plan.suite].about}, ${formatMib(plan.limitBytes)}`;

  const ratios = results.flatMap((result) =>
    result.plan.baseScale !== undefined
      ? []
      : result.plan.clocks.flatMap((clock) => {
          const mean = FIGURES.mean[1](linesOf(result, clock), result.plan);
          return mean ? [{ label: `${labelOf(result)}, ${clock}`, ratio: mean.value }] : [];
        }),
  );
  const longest = Math.max(1, ...ratios.map(({ ratio }) => ratio));
  heading("Time, as a geometric mean: shorter is better");
  row(TITLES.duckdb, [[1 / longest, "1", THEIRS]]);
  for (const { label, ratio } of ratios) row(label, [[ratio / longest, ratio.toFixed(2), OURS]]);

  heading("Queries finished");
  for (const result of results.filter(({ plan }) => plan.verify || plan.baseScale !== undefined)) {
    const bars = result.plan.engines.map((engine): Bar => {
      const [count, all] = [countFinished(result, engine), result.measurements.length];
      return [count / all, `${TITLES[engine]} ${count}/${all}`, engine === "spillway" ? OURS : THEIRS];
    });
    row(labelOf(result), bars);
  }
  const frame = `viewBox="0 0 ${WIDTH} ${y + 8}" width="${WIDTH}" font-family="sans-serif" font-size="14" fill="${TEXT}"`;
  const title = "<title>Spillway beside DuckDB: time, and queries finished in little memory</title>";
  return `<svg xmlns="http://www.w3.org/2000/svg" ${frame}>\n${title}\n${shapes.join("\n")}\n</svg>\n`;
}
