import type { Filled } from "../../../formats/text/chunk.ts";

export const LINE_FEED = 10;
export const RETURN = 13;

export function isLineEnd(byte: number): boolean {
  return byte === LINE_FEED || byte === RETURN;
}

interface Cutting {
  readonly next: Filled["next"];
  /** How much of the text is left if the input ends with it. Lines that may turn out to be the footer are held back. */
  readonly usable: number;
  /** No row that starts after these is given. */
  readonly enoughBytes: number;
  /** The length of the whole rows in so many of the first bytes, line ends included; 0 if there is none. */
  rowsEndIn(bytes: number): number;
}

/** The length of the chunk that the text begins with, and whether no row follows that. */
export function cutRows(
  text: Uint8Array,
  { next, usable, enoughBytes, rowsEndIn }: Cutting,
): { size: number; isLast: boolean } {
  // A line feed may follow, and belongs to the same line end.
  const lastEndIn = (bytes: number): number => rowsEndIn(bytes - Number(text[bytes - 1] === RETURN));
  // What is held back is read again with each chunk, so it gets a longer one once it is most of that.
  if (next === "more" && 2 * usable < text.length) return { size: 0, isLast: false };
  const whole = next === "end" ? usable : usable === text.length ? lastEndIn(usable) : rowsEndIn(usable);
  let [low, size] = [enoughBytes, whole];
  // The bisection looks just before the end first, since there is often only one row.
  for (let middle = size - 1; middle > low; middle = Math.ceil((low + size - 1) / 2)) {
    const found = lastEndIn(middle);
    if (found > enoughBytes) size = found;
    else low = middle;
  }
  return { size, isLast: next === "end" && size === whole };
}
