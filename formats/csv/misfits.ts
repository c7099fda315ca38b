// The messages for a cell that does not fit its column's type, or that made the column text, each with the option
// that mends it.

import { exactTypeName } from "../../columns/type-names.ts";
import type { Member } from "../../columns/types.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import { DECIMAL_COMMA, GENERAL_FLAGS, SEEN_VALUE } from "../../kernels/layout/text.ts";
import { SKIP_REMEDY } from "../text/bad-rows.ts";
import {
  addEvidence,
  type Basis,
  type Evidence,
  givenStyle,
  isMoment,
  isNumeric,
  isSurelyText,
  ORDER_SIGNS,
  readingOf,
  TEXT,
} from "./evidence.ts";
import type { Fields } from "./fields.ts";
import { isDate, isValue } from "./header.ts";
import { isFooterLabel } from "./totals.ts";

const SHOWN_CHARACTERS = 60;
const NO_SECOND_READ = "and a stream cannot be read again";

function shownCell(text: string): string {
  return JSON.stringify(text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text);
}

export function describeMisfit(text: string, { name, type }: Member): string {
  return `${shownCell(text)} in column ${JSON.stringify(name)} does not fit ${exactTypeName(type)}`;
}

function footerRemedy(text: string): string {
  return isFooterLabel(text) ? " If that line is a footer, pass over it with { footerRows }." : "";
}

export function misfit(fields: Fields, index: number, row: number, column: Member): SpillwayError {
  const text = fields.textAt(index, row);
  let spelling = "";
  if (isMoment(column.type)) spelling = ' say how dates are spelled, as in { dateFormat: "DD/MM/YYYY" },';
  else if (isNumeric(column.type) && /\d[.,]\d/.test(text)) spelling = " give its { decimalSeparator },";
  const remedy = `Give the column another type in { schema },${spelling} or list the value in { nullValues }.`;
  return fields.errorAt(
    index,
    row,
    `${describeMisfit(text, column)}. ${remedy}${footerRemedy(text)}${fields.dialect.checks ? "" : ` ${SKIP_REMEDY}`}`,
  );
}

/** For the first value of a stream that changes a column's reading. Names the type that suits all those seen. */
export function contradiction(
  fields: Fields,
  index: number,
  row: number,
  column: Member,
  basis: Basis,
): SpillwayError {
  const { evidence, conventions } = basis;
  const { type, style } = readingOf(basis, fields.observe(index, evidence, conventions.dateStyle));
  const wider = exactTypeName(type);
  // A type that is given is still spelled as the first rows have it.
  const unread = isNumeric(type) ? style & ~givenStyle(type, evidence, conventions) : 0;
  const isRespelled = isNumeric(type) ? unread !== 0 : wider === exactTypeName(column.type);
  const schema = (name: string): string => `schema: { ${JSON.stringify(column.name)}: "${name}" }`;
  const text = fields.textAt(index, row);
  let other = "";
  if (unread & DECIMAL_COMMA) other = `, or { decimalSeparator: ",", ${schema(wider)} }`;
  else if (isMoment(type) && isRespelled) other = ", or say how dates are spelled with { dateFormat }";
  else if (!isValue(text.trim())) other = ", or list the value in { nullValues }";
  return fields.errorAt(
    index,
    row,
    `${describeMisfit(text, column)} as its first rows have it, ${NO_SECOND_READ}. ` +
      `Pass { ${schema(isRespelled ? "string" : wider)} }${other}.${footerRemedy(text)}`,
  );
}

/** For a value of a stream that belies the conventions by which other columns have been read. */
export function lateSign(fields: Fields, index: number, row: number, signs: number): SpillwayError {
  const [what, option] =
    signs & ORDER_SIGNS ? ["order of day and month", "dateFormat"] : ["decimal mark", "decimalSeparator"];
  const problem = `${shownCell(fields.textAt(index, row))} has another ${what} than the first rows were read with`;
  return fields.errorAt(index, row, `${problem}, ${NO_SECOND_READ}. Pass { ${option} }.`);
}

/** As `$5`, `12 %`, `(7.50)` or `7.50-`. */
const DECORATED_NUMBER = /^[-(\p{Sc}\s]*\d[\d.,'\s]*[-)%\p{Sc}\s]*$/u;
/** A culprit that is cut to this is too long for `nullValues`. */
const KEPT_CHARACTERS = 257;

/** The first cell that made a column text. */
interface Culprit {
  readonly text: string;
  readonly isQuoted: boolean;
  readonly line: number;
  /** No other value, in this column or another, could have made up for it. */
  readonly isSure: boolean;
}

/** What some rows show of one file's column. */
export interface ColumnFinding {
  readonly evidence: Evidence;
  readonly culprit: Culprit | undefined;
}

export function addFinding(earlier: ColumnFinding, later: ColumnFinding): ColumnFinding {
  const isSurer = later.culprit?.isSure && !earlier.culprit?.isSure;
  const culprit = isSurer ? later.culprit : (earlier.culprit ?? later.culprit);
  return { evidence: addEvidence(earlier.evidence, later.evidence), culprit };
}

/** Adds these rows to a column's evidence, and gives the cell that has made it text, or surely so, if one has. */
export function observeWithCulprit(fields: Fields, column: number, basis: Basis): ColumnFinding {
  const { dateStyle } = basis.conventions;
  const evidence = fields.observe(column, basis.evidence, dateStyle);
  const isSure = isSurelyText(evidence);
  const isText = isSure
    ? isSurelyText
    : (found: Evidence): boolean =>
        (found[GENERAL_FLAGS] & SEEN_VALUE) !== 0 && readingOf(basis, found).type === TEXT;
  if (!isText(evidence) || isText(basis.evidence)) return { evidence, culprit: undefined };
  const row = fields.firstRowWhere(column, basis.evidence, dateStyle, isText);
  const text = fields.textAt(column, row).slice(0, KEPT_CHARACTERS);
  return {
    evidence,
    culprit: { text, isQuoted: fields.isQuotedAt(column, row), line: fields.lineOf(column, row), isSure },
  };
}

function remedyOf(name: string, { text, isQuoted, isSure }: Culprit): string {
  const cell = text.trim();
  const schema = `give its type in { schema: { ${JSON.stringify(name)}: … } }`;
  if (isFooterLabel(cell)) return "If that line is a footer, pass over it with { footerRows }.";
  if (isDate(cell) && /^\d{4}\D/.test(cell) && !isSure)
    return `To read it beside the values above, ${schema}.`;
  if (isDate(cell)) {
    const day =
      'Say how its dates are spelled, as in { dateFormat: "DD/MM/YYYY" } or { dateFormat: "MM/DD/YY" }';
    return isSure ? `${day}, or list one that is no date in { nullValues }.` : `${day}.`;
  }
  if (/^(?:\+|-?0)\d/.test(cell) && isValue(cell))
    return `A plus or a zero in front is kept. To read it as a number, ${schema}.`;
  if (/^-?[\d.,'\s]*\d[.,'\s]\d+$/.test(cell) || (!isSure && /^-?\d{1,3}$/.test(cell)))
    return `Say how its numbers are spelled with { decimalSeparator: "," } or { decimalSeparator: "." }, or ${schema}.`;
  if (!isSure || isValue(cell)) return `To read it beside the other values, ${schema}.`;
  if (DECORATED_NUMBER.test(cell))
    return "Take what is not the number off with replace(), and cast the rest.";
  if (isQuoted)
    return "Only a cell without quotes is null by { nullValues }, so read the column with TRY_CAST.";
  return text.length < KEPT_CHARACTERS
    ? `If that stands for no value, pass { nullValues: [${JSON.stringify(text)}] }.`
    : "If that line is not part of the table, pass over it with { skipRows }, { footerRows } or { comment }.";
}

export function describeCulprit(name: string, label: string, culprit: Culprit): string {
  const place = `line ${culprit.line} of ${label}`;
  return `Column ${JSON.stringify(name)} is text because of ${shownCell(culprit.text)} on ${place}. ${remedyOf(name, culprit)}`;
}
