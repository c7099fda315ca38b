// The options for reading CSV, and the dialect of one input once the rest has been detected.

import type { DataType } from "../../columns/types.ts";
import {
  MAY_NEVER_QUOTE,
  MOST_COMMENT_BYTES,
  NO_QUOTE,
  PADS_ROWS,
  SKIPS_ROWS,
} from "../../kernels/layout/text.ts";
import type { OnBadRow } from "../text/bad-rows.ts";
import type { TextEncoding } from "../text/decode.ts";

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
  /** Every column that is given no type is text. */
  readonly isAllText: boolean;
  /** The same object whenever one call's input is opened. */
  readonly identity: object;
  readonly encoding: TextEncoding | undefined;
}

/** The characters that give rows their shape. */
export interface CsvSyntax extends Pick<CsvSettings, "quote" | "escape" | "comment" | "keepEmptyRows"> {
  readonly delimiter: string;
}

/** A column whose type was given. A row is bad if its value there fits that type in none of the styles. */
export interface TypeCheck {
  readonly place: number;
  readonly name: string;
  readonly type: DataType;
  readonly styles: readonly number[];
}

/** How one input's rows are written. */
export interface CsvDialect
  extends CsvSyntax,
    Pick<CsvSettings, "nullValues" | "escapeFormulas" | "padRows"> {
  readonly fieldCount: number;
  /** How many empty fields may follow those, where rows end in a delimiter. */
  readonly spareFields: number;
  /** A space after a delimiter is part of it. */
  readonly isSpaced: boolean;
  /** Its writer may never quote, as many of tab-separated text do not. */
  readonly mayNeverQuote: boolean;
  /** Set where bad rows are skipped. */
  readonly checks: readonly TypeCheck[] | undefined;
}

/** In the order that the kernels take them. */
function marksOf(syntax: CsvSyntax): [delimiter: number, quote: number, escapeMark: number, comment: bigint] {
  const codeOf = (mark: string): number => (mark === "" ? NO_QUOTE : mark.charCodeAt(0));
  const comment = Buffer.alloc(MOST_COMMENT_BYTES);
  comment.write(syntax.comment ?? "");
  return [codeOf(syntax.delimiter), codeOf(syntax.quote), codeOf(syntax.escape), comment.readBigInt64LE()];
}

/** All that the kernels need to tell where rows end. */
export function rulesOf(
  dialect: CsvDialect,
): [...ReturnType<typeof marksOf>, columns: number, rules: number] {
  const { fieldCount, mayNeverQuote, padRows, checks } = dialect;
  const rules = (mayNeverQuote ? MAY_NEVER_QUOTE : 0) | (padRows ? PADS_ROWS : 0) | (checks ? SKIPS_ROWS : 0);
  return [...marksOf(dialect), fieldCount, rules];
}
