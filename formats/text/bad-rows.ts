// Rows of text that cannot be read. Where they are skipped, they are struck out of each chunk and each sample in
// place, before anything parses that.

import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Extent } from "../../memory/free-list.ts";
import { KiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { isLineEnd } from "./chunk.ts";

/** Bytes that do not decode. Whoever reads the text before them knows their line. */
export class UndecodableText extends Error {}

/** @param problem whole sentences, the first without its capital */
export function errorAtLine(label: string, line: number, problem: string): SpillwayError {
  return new SpillwayError("INVALID_INPUT", `Cannot read ${label}, line ${line}: ${problem}`);
}

/** A row that is ragged, malformed, or does not fit `schema`. */
export interface BadRow {
  readonly file: string;
  /** Where it begins, from 1. */
  readonly line: number;
  /** Without its line end. That of a very long row is cut short. */
  readonly text: string;
  readonly reason: string;
}

export type OnBadRow = "error" | "skip" | ((row: BadRow) => unknown);

export const SKIP_REMEDY = 'To leave such rows out, pass { onBadRow: "skip" }.';

const ROWS_AT_ONCE = 256;
const SHOWN_ROW_BYTES = 64 * KiB;

/** Bad rows in their order. Where they are only counted, there are only their positions in the input's text. */
export interface SkippedRows {
  readonly positions: readonly number[];
  readonly rows: readonly Omit<BadRow, "file">[];
}

/** Takes the bad rows out of a chunk in place, so that all that reads it afterwards sees the same good rows. */
export class BadRowFilter {
  readonly text: Buffer;
  readonly #machine: Machine;
  readonly #starts: number[] = [];
  readonly #descriptions: Map<number, Pick<BadRow, "text" | "reason">> | undefined;
  #taken = 0;
  /** Those before the last row that was taken. */
  #lines = 0;

  constructor(machine: Machine, { address, size }: Extent, describes: boolean) {
    this.text = Buffer.from(machine.view.buffer, address, size);
    this.#machine = machine;
    this.#descriptions = describes ? new Map() : undefined;
  }

  /** The most text like this whose bad rows are few enough for their descriptions to be collected young. */
  get fittingBytes(): number {
    return this.#descriptions?.size ? (ROWS_AT_ONCE * this.text.length) / this.#descriptions.size : Infinity;
  }

  get hasRows(): boolean {
    return this.#taken < this.#starts.length;
  }

  /** Overwrites all of the row but its line ends. */
  strike(start: number, end: number, filler: number, why: () => string): void {
    const { text } = this;
    this.#starts.push(start);
    this.#descriptions?.set(start, {
      text: text.toString("utf8", start, Math.min(end, start + SHOWN_ROW_BYTES)),
      reason: why(),
    });
    for (let at = start; at < end; at++) if (!isLineEnd(text[at])) text[at] = filler;
  }

  /** In order, those that begin before this offset and have not been taken. */
  *takeBefore(
    end: number,
    chunk: { readonly line: number; readonly position: number },
  ): Generator<SkippedRows> {
    const starts = this.#taken === 0 ? this.#starts.sort((a, b) => a - b) : this.#starts;
    while (starts[this.#taken] < end) {
      const [positions, rows]: [number[], Omit<BadRow, "file">[]] = [[], []];
      for (; starts[this.#taken] < end && positions.length < ROWS_AT_ONCE; this.#taken++) {
        const [last, start] = [starts[this.#taken - 1] ?? 0, starts[this.#taken]];
        positions.push(chunk.position + start);
        const description = this.#descriptions?.get(start);
        if (!description) continue;
        this.#lines += this.#machine.kernels.countLineEnds(this.text.byteOffset + last, start - last);
        rows.push({ line: chunk.line + this.#lines, text: description.text, reason: description.reason });
      }
      yield { positions, rows };
    }
  }
}
