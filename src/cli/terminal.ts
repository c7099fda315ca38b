// Text for a terminal: figures, control characters and styles. Figures do without Intl, whose first use takes longer
// than a small query.

import { styleText } from "node:util";
import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";

export function formatCount(count: number): string {
  return String(count).replaceAll(/\B(?=(\d{3})+$)/g, ",");
}

/** As "950", "12.5k" or "6.0M". */
export function formatRoughCount(count: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), 4);
  return power === 0 ? String(count) : (count / 1000 ** power).toFixed(1) + " kMBT"[power];
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.floor(milliseconds)} ms`;
  const seconds = Math.floor(milliseconds / 1000);
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} min`;
}

/** What a terminal would obey, or what would reorder or break a line. */
const CONTROLS = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
const SHORT_ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function escaped(control: string): string {
  return SHORT_ESCAPES[control] ?? `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** The text as one line, with each control character spelt out as in JSON. */
export function printable(text: string): string {
  return text.replaceAll(CONTROLS, escaped);
}

/** As `printable`, but line feeds and tabs stay. */
export function printableLines(text: string): string {
  return text.replaceAll(CONTROLS, (control) => ("\n\t".includes(control) ? control : escaped(control)));
}

export interface Screen {
  readonly width: number;
  style(style: "bold" | "dim", text: string): string;
}

/** For what is not a terminal, or one that does not know its size. */
const USUAL_WIDTH = 120;

/** The stream as it is now. Node's `hasColors` heeds NO_COLOR and TERM. */
export function screenOf(stream: NodeJS.WriteStream): Screen {
  const hasColors = stream.isTTY && stream.hasColors();
  const givenWidth = Number.parseInt(process.env.COLUMNS ?? "", 10);
  return {
    width: stream.columns || (givenWidth > 0 ? givenWidth : USUAL_WIDTH),
    style: (style, text) => (hasColors ? styleText(style, text, { validateStream: false }) : text),
  };
}

/** Settles once the text is written, so that a full disk is no success. */
export async function writeStdout(text: string): Promise<void> {
  const cause = await new Promise((resolve) => process.stdout.write(text, resolve));
  if (cause)
    throw new SpillwayError("OUTPUT_IO", `Could not write the result: ${messageOf(cause)}`, { cause });
}

/** Whoever read the output has seen enough, as `head` does. */
export function isClosedPipe(thrown: unknown): boolean {
  const { code } = ((thrown as Error | undefined)?.cause ?? {}) as NodeJS.ErrnoException;
  return code === "EPIPE";
}
