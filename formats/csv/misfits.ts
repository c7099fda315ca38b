import { exactTypeName } from "../../columns/type-names.ts";
import type { Member } from "../../columns/types.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import { DECIMAL_COMMA } from "../../kernels/layout/csv.ts";
import { SKIP_REMEDY } from "../text/errors.ts";
import { type Basis, givenStyle, isMoment, isNumeric, ORDER_SIGNS, readingOf } from "./evidence.ts";
import type { Fields } from "./fields.ts";
import { isValue } from "./header.ts";
import { isFooterLabel } from "./totals.ts";

const SHOWN_CHARACTERS = 60;
const NO_SECOND_READ = "and a stream cannot be read again";

export function shownCell(text: string): string {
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
