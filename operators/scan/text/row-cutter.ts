import { lineAt } from "../../../formats/text/chunk.ts";
import { errorAtLine, UndecodableText } from "../../../formats/text/errors.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { Filled, TextFeed } from "./feed.ts";

export const LINE_FEED = 10;
export const RETURN = 13;

/** The length of the whole rows that the text begins with, line ends included; 0 if there is none. */
export type FindRowsEnd = (machine: Machine, text: Extent) => number;

export interface Rows {
  readonly text: Extent;
  readonly line: number;
  /** No row follows them. */
  readonly areLast: boolean;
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
  readonly #footerStart: (text: Uint8Array) => number;

  /** @param footerStart how much of the text is left if the input ends with it */
  constructor(
    machine: Machine,
    label: string,
    feed: TextFeed,
    findRowsEnd: FindRowsEnd,
    footerStart: (text: Uint8Array) => number,
  ) {
    this.#machine = machine;
    this.#label = label;
    this.#feed = feed;
    this.#findRowsEnd = findRowsEnd;
    this.#footerStart = footerStart;
  }

  /** A failure of the input is thrown only once the rows before it have been given. */
  async cut(target: Extent): Promise<Cut> {
    const { address } = target;
    const { length, next } = await this.#feed.fill(target);
    const size = this.#rowsIn({ address, size: length }, next);
    this.#feed.unread({ address: address + size, size: length - size });
    const rows = { text: { address, size }, line: this.line, areLast: next === "end" };
    this.line = lineAt(this.#machine, rows, address + size);
    if (size > 0) return rows;
    if (typeof next === "string") return next === "more" ? "long" : next;
    if (!(next.thrown instanceof UndecodableText)) throw next.thrown;
    throw errorAtLine(this.#label, lineAt(this.#machine, rows, address + length), next.thrown.message);
  }

  /** Lines that may turn out to be the footer are held back. */
  #rowsIn({ address, size }: Extent, next: Filled["next"]): number {
    const text = this.#machine.bytes(address, size);
    const usable = this.#footerStart(text);
    if (next === "end") return usable;
    // They are read again with each chunk, so they get a longer one once they are most of it.
    if (next === "more" && 2 * usable < size) return 0;
    // A line feed may follow, and belongs to the same line end.
    const endsInReturn = usable === size && text[size - 1] === RETURN;
    return this.#findRowsEnd(this.#machine, { address, size: usable - Number(endsInReturn) });
  }

  /** Takes back the last rows that were cut, but for their first `usedBytes`. */
  putBack(rows: Rows, usedBytes: number): void {
    const address = rows.text.address + usedBytes;
    this.#feed.unread({ address, size: rows.text.size - usedBytes });
    this.line = lineAt(this.#machine, rows, address);
  }
}
