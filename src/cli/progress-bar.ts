// The line that shows on a terminal while a query runs.

import { formatBytes } from "../../errors/messages.ts";
import type { OnProgress, Progress } from "../execution/stats.ts";
import { formatDuration, formatRoughCount, screenOf } from "./terminal.ts";

/** A query that ends sooner shows no bar. */
const QUIET_MS = 400;
const CLEAR_TO_END = "\x1b[K";
/** Room for the `^C` that the terminal echoes, which must not wrap: only one line is cleared. */
const MARGIN = 3;
const PHASE_WIDTH = "inferring".length;
const BAR_WIDTH = { least: 10, most: 40 };
/** What the widest figures take beside the bar. */
const FIGURES_WIDTH = 70;

function barOf(fraction: number, width: number): string {
  return "█".repeat(Math.floor(fraction * width)).padEnd(width, "░");
}

/** At most `width` columns. The fewer there are, the less is spelt out. */
export function progressLine(progress: Progress, width: number): string {
  const { phase, memoryBytes, spilledBytes, elapsedMs } = progress;
  const isReading = phase === "reading" || phase === "inferring";
  const fraction = isReading ? progress.fraction : undefined;
  const percent = fraction === undefined ? "" : `${Math.floor(fraction * 100)}%`.padStart(3);
  const barWidth = Math.min(width - FIGURES_WIDTH, BAR_WIDTH.most);
  const bar = fraction === undefined || barWidth < BAR_WIDTH.least ? "" : `${barOf(fraction, barWidth)} `;
  const rows = formatRoughCount(phase === "writing" ? progress.rows : progress.rowsRead);
  const [memory, spilled] = [memoryBytes, spilledBytes].map(formatBytes);
  const join = (gap: string, ...parts: string[]): string => parts.filter(Boolean).join(gap);
  const short = (bytes: string): string => bytes.replace(/(?<=\d\d)\.\d| |iB/g, "");

  const head = `${phase.padEnd(PHASE_WIDTH)} ${bar}${percent}`.trimEnd();
  const lines = [
    join("  ", head, `${rows} rows`, `mem ${memory}`, `spill ${spilled}`, formatDuration(elapsedMs)),
    join(" ", phase, percent, `${rows} rows`, `mem ${short(memory)}`, `spill ${short(spilled)}`),
    join(" ", phase, percent, rows, `mem ${short(memory)}`, `spill ${short(spilled)}`),
  ];
  return lines.find((line) => line.length <= width) ?? lines[lines.length - 1].slice(0, width);
}

/** One line, drawn over and over. The cursor is never hidden, so even a killed process leaves the terminal sound. */
export class ProgressBar {
  /** Unset where there is no terminal to draw on. */
  readonly onProgress: OnProgress | undefined;
  readonly #stream: NodeJS.WriteStream;
  #state: "unseen" | "shown" | "ended" = "unseen";

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    if (stream.isTTY && process.env.TERM !== "dumb") this.onProgress = (progress) => this.#draw(progress);
  }

  /** Wipes it for good. */
  end(): void {
    if (this.#state === "shown") this.#stream.write(`\r${CLEAR_TO_END}`);
    this.#state = "ended";
  }

  #draw(progress: Progress): void {
    if (this.#state === "ended" || progress.elapsedMs < QUIET_MS || progress.phase === "done") return;
    this.#state = "shown";
    const width = Math.max(screenOf(this.#stream).width - MARGIN, 0);
    this.#stream.write(`\r${progressLine(progress, width)}${CLEAR_TO_END}`);
  }
}
