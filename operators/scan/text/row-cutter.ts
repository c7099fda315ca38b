import { lineAt } from "../../../formats/text/chunk.ts";
import { errorAtLine, UndecodableText } from "../../../formats/text/errors.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";

export const LINE_FEED = 10;
export const RETURN = 13;

export function isLineEnd(byte: number): boolean {
  return byte === LINE_FEED || byte === RETURN;
}

export interface Filled {
  readonly length: number;
  /** What comes after these bytes: more, nothing, more that has not arrived yet, or a failure. */
  readonly next: "more" | "end" | "late" | { readonly thrown: unknown };
}

/** One input's text, as valid UTF-8, on its way into the pool. One call at a time. */
export interface TextFeed {
  /** Never waits long for the caller, so that the target can soon be given back. */
  fill(target: Extent): Promise<Filled>;
  /** Takes back the last bytes that it gave. */
  unread(text: Extent): void;
  /** After "late", waits until more has arrived. */
  arrival(): Promise<void>;
  close(): Promise<void>;
}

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

  /**
   * A failure of the input is thrown only once the rows before it have been given.
   * @param enoughBytes no row that starts after these is given
   */
  async cut(target: Extent, enoughBytes = target.size): Promise<Cut> {
    const { address } = target;
    const { length, next } = await this.#feed.fill(target);
    const whole = this.#rowsIn({ address, size: length }, next);
    const size = this.#firstEndAfter(enoughBytes, { address, size: whole });
    this.#feed.unread({ address: address + size, size: length - size });
    const rows = { text: { address, size }, line: this.line, areLast: next === "end" && size === whole };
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
    return usable === size
      ? this.#lastEndIn(address, size)
      : this.#findRowsEnd(this.#machine, { address, size: usable });
  }

  #lastEndIn(address: number, size: number): number {
    // A line feed may follow, and belongs to the same line end.
    const endsInReturn = size > 0 && this.#machine.view.getUint8(address + size - 1) === RETURN;
    return this.#findRowsEnd(this.#machine, { address, size: size - Number(endsInReturn) });
  }

  /** Bisects whole rows. It looks just before their end first, since they are often only one. */
  #firstEndAfter(bytes: number, { address, size }: Extent): number {
    let [low, end] = [bytes, size];
    for (let middle = end - 1; middle > low; middle = Math.ceil((low + end - 1) / 2)) {
      const found = this.#lastEndIn(address, middle);
      if (found > bytes) end = found;
      else low = middle;
    }
    return end;
  }

  /** Takes back the last rows that were cut, but for their first `usedBytes`. */
  putBack(rows: Rows, usedBytes: number): void {
    const address = rows.text.address + usedBytes;
    this.#feed.unread({ address, size: rows.text.size - usedBytes });
    this.line = lineAt(this.#machine, rows, address);
  }
}
