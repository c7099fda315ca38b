import { MAX_COLUMNS } from "../../columns/limits.ts";
import type { Syntax } from "./settings.ts";

/** A row that is looked at to find an input's layout. */
export interface FirstRow {
  /** Without their quotes, or else without the spaces around them. */
  readonly cells: readonly string[];
  readonly areQuoted: readonly boolean[];
  /** Positions in bytes. */
  readonly start: number;
  readonly end: number;
  /** It has a quote that is not closed, or text after one that is. */
  readonly isBroken: boolean;
  /** It begins with a `#` that is not within quotes. */
  readonly isComment: boolean;
  /** A space follows each delimiter. Below the first row, a quoted or empty field need not have one. */
  readonly isSpaced: boolean;
}

const MOST_ROWS = 128;

export function filledCells({ cells }: FirstRow): number {
  return cells.filter((cell) => cell !== "").length;
}

export function widthWithoutEmptyEnd({ cells }: FirstRow): number {
  return cells.findLastIndex((cell) => cell !== "") + 1;
}

/** As a regular expression has them, a character for each byte. */
function patternOf(text: string): string {
  return Buffer.from(text).toString("hex").replace(/../g, "\\x$&");
}

/** Gives what a field has within quotes, or else all of it, and what ends it. */
function fieldPattern(syntax: Syntax): RegExp {
  const [mark, quote, other] = [syntax.delimiter, syntax.quote, syntax.escape].map(patternOf);
  const padding = syntax.delimiter === " " ? "" : " *";
  const run = `[^${quote}${other}]*`;
  const pair = other === quote ? quote + quote : `(?:${quote}${quote}|${other}[^])`;
  const quoted =
    quote === "" ? "(?!)()" : `${padding}${quote}(${run}(?:${pair}${run}){0,65536})${quote}${padding}`;
  return new RegExp(`(?:${quoted}|([^${mark}\\r\\n]*))(${mark}|\\r\\n?|\\n|$)`, "y");
}

/**
 * Splits as the kernels do, but takes rows of any width, and leaves out blank lines.
 *
 * @param text a character for each byte of UTF-8
 */
export function firstRows(
  text: string,
  from: number,
  syntax: Syntax,
  isWhole: boolean,
  skipsBroken = false,
): FirstRow[] {
  const { delimiter, quote, comment } = syntax;
  const field = fieldPattern(syntax);
  const [quoteMark, escapeMark] = [quote, syntax.escape].map(patternOf);
  const escaped = new RegExp(
    `${quoteMark}(?=${quoteMark})([^])|${escapeMark}([${quoteMark}${escapeMark}])`,
    "g",
  );
  const spaces = [" ", "\t"].filter((space) => space !== delimiter).join("");
  const blank = `[${patternOf(syntax.keepEmptyRows ? spaces : spaces + delimiter)}]*`;
  const commented = comment === undefined ? "" : `${patternOf(comment)}[^\\r\\n]*|`;
  const passedOver = new RegExp(`(?:${commented}${blank})(?:\\r\\n?|\\n|$)`, "y");
  const rows: FirstRow[] = [];
  field.lastIndex = from;
  while (rows.length < MOST_ROWS && field.lastIndex < text.length) {
    const start = field.lastIndex;
    passedOver.lastIndex = start;
    if (passedOver.test(text)) {
      field.lastIndex = passedOver.lastIndex;
      continue;
    }
    const cells: string[] = [];
    const areQuoted: boolean[] = [];
    let isBroken = false;
    let isSpaced = true;
    let ending = delimiter;
    while (ending === delimiter && cells.length <= MAX_COLUMNS) {
      const next = text.charAt(field.lastIndex);
      isSpaced &&=
        cells.length === 0 || next === " " || (rows.length > 0 && `${quote}\r\n${delimiter}`.includes(next));
      const [, quoted, plain = "", after] = field.exec(text) as (string | undefined)[];
      const cell = Buffer.from(quoted?.replace(escaped, "$1$2") ?? plain, "latin1").toString();
      cells.push(quoted === undefined ? cell.trim() : cell);
      areQuoted.push(quoted !== undefined);
      isBroken ||= plain[0] === quote && (delimiter !== "\t" || !plain.includes(quote, 1));
      ending = after ?? "";
    }
    const end = field.lastIndex;
    const isCut = (end === text.length && ending !== "\n") || (isBroken && rows.length > 0 && !skipsBroken);
    if (isCut && !isWhole) break;
    rows.push({ cells, areQuoted, start, end, isBroken, isComment: text[start] === "#", isSpaced });
  }
  return rows;
}
