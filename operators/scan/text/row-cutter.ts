import { lineAt } from "../../../formats/text/chunk.ts";
import { errorAtLine, UndecodableText } from "../../../formats/text/errors.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { TextFeed } from "./feed.ts";

export const LINE_FEED = 10;
export const RETURN = 13;

/** The length of the whole rows that the text begins with, line ends included; 0 if there is none. */
export type FindRowsEnd = (machine: Machine, text: Extent) => number;

export interface Rows {
  readonly text: Extent;
  readonly line: number;
}

/** Without rows, why: the input has ended, its next row has not arrived, or that row is longer than the target. */
export type Cut = Rows | "end" | "late" | "long";

/** Cuts one input into runs of whole rows, and counts its lines. One call at a time. */
export class RowCutter {
  /** Of the next row. */
  line = 1;

  readonly #machine: Machine;
  readonly #label: string;
  readonly #feed: TextFeed;
  readonly #findRowsEnd: FindRowsEnd;

  constructor(machine: Machine, label: string, feed: TextFeed, findRowsEnd: FindRowsEnd) {
    this.#machine = machine;
    this.#label = label;
    this.#feed = feed;
    this.#findRowsEnd = findRowsEnd;
  }

  /** A failure of the input is thrown only once the rows before it have been given. */
  async cut(target: Extent): Promise<Cut> {
    const { address } = target;
    const { length, next } = await this.#feed.fill(target);
    // A line feed may follow, and belongs to the same line end.
    const endsInReturn = length > 0 && this.#machine.view.getUint8(address + length - 1) === RETURN;
    const size =
      next === "end"
        ? length
        : this.#findRowsEnd(this.#machine, { address, size: length - Number(endsInReturn) });
    this.#feed.unread({ address: address + size, size: length - size });
    const rows = { text: { address, size }, line: this.line };
    this.line = lineAt(this.#machine, rows, address + size);
    if (size > 0) return rows;
    if (typeof next === "string") return next === "more" ? "long" : next;
    if (!(next.thrown instanceof UndecodableText)) throw next.thrown;
    throw errorAtLine(this.#label, lineAt(this.#machine, rows, address + length), next.thrown.message);
  }

  /** Takes back the last rows that were cut, but for their first `usedBytes`. */
  putBack(rows: Rows, usedBytes: number): void {
    const address = rows.text.address + usedBytes;
    this.#feed.unread({ address, size: rows.text.size - usedBytes });
    this.line = lineAt(this.#machine, rows, address);
  }
}
