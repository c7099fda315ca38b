import type { Extent } from "../../memory/free-list.ts";
import { KiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { BadRow } from "./errors.ts";

const ROWS_AT_ONCE = 256;
const SHOWN_ROW_BYTES = 64 * KiB;
const [LINE_FEED, RETURN] = Buffer.from("\n\r");

/** Bad rows in their order. Where they are only counted, there are only their positions in the input's text. */
export interface SkippedRows {
  readonly positions: readonly number[];
  readonly rows: readonly Omit<BadRow, "file">[];
}

/** Takes the bad rows out of a chunk in place, so that all that reads it afterwards sees the same good rows. */
export class Sieve {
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
    for (let at = start; at < end; at++) if (text[at] !== LINE_FEED && text[at] !== RETURN) text[at] = filler;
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
