import { MOST_COMMENT_BYTES, NO_QUOTE } from "../../kernels/layout/csv.ts";
import type { TextEncoding } from "../text/decode.ts";
import type { OnBadRow } from "../text/errors.ts";

/** The options for reading, checked. What is `undefined` is detected. */
export interface CsvSettings {
  /** That of the format, for when none is detected. */
  readonly usualDelimiter: string;
  readonly delimiter: string | undefined;
  /** Empty where nothing is quoted. */
  readonly quote: string;
  readonly isQuoteGiven: boolean;
  /** The quote itself, where it is doubled. */
  readonly escape: string;
  readonly comment: string | undefined;
  readonly header: boolean | undefined;
  readonly columns: readonly string[] | undefined;
  readonly nullValues: readonly string[];
  /** Flags of kernels/layout/text.ts. */
  readonly dateStyle: number | undefined;
  /** The same, for single columns. */
  readonly dateStyles: ReadonlyMap<string, number>;
  readonly decimalSeparator: "." | "," | undefined;
  readonly skipRows: number | undefined;
  readonly footerRows: number | undefined;
  readonly keepEmptyRows: boolean;
  readonly escapeFormulas: boolean;
  readonly onBadRow: OnBadRow;
  readonly padRows: boolean;
  readonly encoding: TextEncoding | undefined;
}

/** The characters that give rows their shape. */
export interface Syntax extends Pick<CsvSettings, "quote" | "escape" | "comment" | "keepEmptyRows"> {
  readonly delimiter: string;
}

/** How one input's rows are written. */
export interface Dialect extends Syntax, Pick<CsvSettings, "nullValues" | "escapeFormulas"> {
  readonly fieldCount: number;
  /** How many empty fields may follow those, where rows end in a delimiter. */
  readonly spareFields: number;
  /** A space after a delimiter is part of it. */
  readonly isSpaced: boolean;
  /** Its writer may never quote, as many of tab-separated text do not. */
  readonly doubtsQuotes: boolean;
}

/** In the order that the kernels take them. */
export function marksOf(
  syntax: Syntax,
): [delimiter: number, quote: number, escapeMark: number, comment: bigint] {
  const codeOf = (mark: string): number => (mark === "" ? NO_QUOTE : mark.charCodeAt(0));
  const comment = Buffer.alloc(MOST_COMMENT_BYTES);
  comment.write(syntax.comment ?? "");
  return [codeOf(syntax.delimiter), codeOf(syntax.quote), codeOf(syntax.escape), comment.readBigInt64LE()];
}
