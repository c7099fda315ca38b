import { errorAtLine } from "../../../formats/text/errors.ts";
import { MiB } from "../../../memory/sizes.ts";
import type { TextInput } from "./inputs.ts";
import { isLineEnd, LINE_FEED, RETURN } from "./row-cutter.ts";
import type { TextHead } from "./text-stream.ts";

// The lines that are passed over at the start and the end of an input.

/** A head is held outside the pool. */
export const LONGEST_HEAD = 16 * MiB;

export interface Footer {
  /** Empty lines at the very end are not among them, since editors and spreadsheets leave any number of those. */
  readonly lines: number;
  /** The ASCII characters that an empty line may have. */
  readonly fillers: string;
}

export const NO_FOOTER: Footer = { lines: 0, fillers: " \t" };

/** The length up to the last character of the last line that is not empty. */
export function filledLength(text: Uint8Array, { fillers }: Footer): number {
  return text.findLastIndex((byte) => !isLineEnd(byte) && !fillers.includes(String.fromCharCode(byte))) + 1;
}

/** Where the footer begins, if the text ends here. More text can only move that on. */
export function footerStart(text: Uint8Array, footer: Footer): number {
  if (footer.lines === 0) return text.length;
  let at = filledLength(text, footer);
  for (let line = 0; line < footer.lines && at > 0; line++) {
    if (line > 0) at -= text[at - 1] === LINE_FEED && text[at - 2] === RETURN ? 2 : 1;
    while (at > 0 && !isLineEnd(text[at - 1])) at--;
  }
  return at;
}

function afterLines(text: Uint8Array, lines: number): number {
  let at = 0;
  for (let line = 0; line < lines && at < text.length; line++) {
    while (at < text.length && !isLineEnd(text[at])) at++;
    at += text[at] === RETURN && text[at + 1] === LINE_FEED ? 2 : 1;
  }
  return Math.min(at, text.length);
}

/** A head without the footer, which has about `bytes` from `start`, the end of the skipped lines, on. */
export async function headWithin(
  input: TextInput,
  bytes: number,
  skipRows: number,
  footer: Footer,
): Promise<TextHead & { readonly start: number }> {
  for (let wanted = bytes, had = -1; ; wanted *= 2) {
    const { text, ...ending } = await input.head(wanted);
    const start = afterLines(text, skipRows);
    const end = Math.max(footerStart(text, footer), start);
    const isEnough =
      end - start >= bytes / 2 || end - start === text.length || ending.isWhole || ending.failure;
    const isStuck = text.length === had || text.length > LONGEST_HEAD;
    had = text.length;
    if (!isEnough && !isStuck) continue;
    if (isEnough || end > start) return { text: text.subarray(0, end), start, ...ending };
    const problem =
      "the lines to pass over are too many to find the table among them. Lower { skipRows } or { footerRows }.";
    throw errorAtLine(input.label, 1, problem);
  }
}
