import { SKIP_REMEDY } from "../text/errors.ts";
import type { Dialect, Syntax } from "./settings.ts";

// What is wrong with a row that does not split, and the options that may mend it.

const USUAL_COMMENT = /^(?:#|\/\/|--|%)/;
const BACKSLASH_REMEDY = 'pass { escape: "\\\\" } if a backslash escapes it';

export const ROWS_IN_QUOTES_PROBLEM = `a quote is closed only on a later line, and each of those lines would be a whole row. If quotes are only text, pass { quote: "" }. If it is one field, pass { quote: '"' }.`;

function quoteRemedy({ quote, escape: escapeMark }: Pick<Syntax, "quote" | "escape">): string {
  const other = escapeMark === quote ? `, or ${BACKSLASH_REMEDY}` : "";
  return `Write a quote within a field as ${escapeMark}${quote}${other}. If quotes are only text, pass { quote: "" }.`;
}

export function unclosedQuoteProblem(syntax: Pick<Syntax, "quote" | "escape">): string {
  return `a quote is never closed. ${quoteRemedy(syntax)}`;
}

export function textAfterQuoteProblem(syntax: Syntax): string {
  return `a quoted field is not closed, or text follows its closing quote. ${quoteRemedy(syntax)}`;
}

export function raggedReason(fields: number, fieldCount: number): string {
  return `the row has ${fields} ${fields === 1 ? "field" : "fields"}, not ${fieldCount}`;
}

/** @param start the first characters of the row */
export function raggedRowProblem(dialect: Dialect, fields: number, start: string): string {
  const { delimiter, quote, fieldCount } = dialect;
  const [comment] = USUAL_COMMENT.exec(start) ?? [];
  const hasOtherQuotes = quote !== "'" && `${delimiter}${start}`.includes(`${delimiter}'`);
  return [
    `${raggedReason(fields, fieldCount)}.`,
    `Quote any field that holds ${JSON.stringify(delimiter)}, or pass { delimiter } if that is not what parts them.`,
    "Lines below or above the table are passed over with { footerRows } or { skipRows }.",
    comment && `If it is a comment, pass { comment: "${comment}" }.`,
    quote !== "" && start.includes(quote) && quoteRemedy(dialect),
    hasOtherQuotes && `If apostrophes enclose its fields, pass { quote: "'" }.`,
    fields < fieldCount && "To fill short rows with nulls, pass { padRows: true }.",
    SKIP_REMEDY,
  ]
    .filter(Boolean)
    .join(" ");
}
