import { exactTypeName } from "../../columns/type-names.ts";
import type { Member } from "../../columns/types.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import { type Conventions, type Evidence, givenReading, inferReading, readsAlike } from "./evidence.ts";
import type { Fields } from "./fields.ts";

const SHOWN_CHARACTERS = 60;

function describe(fields: Fields, index: number, row: number, { name, type }: Member): string {
  const text = fields.textAt(index, row);
  const shown = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
  return `${JSON.stringify(shown)} in column ${JSON.stringify(name)} does not fit ${exactTypeName(type)}`;
}

export function misfit(fields: Fields, index: number, row: number, column: Member): SpillwayError {
  const isDate = column.type.kind === "date" || column.type.kind === "timestamp";
  const spelling = isDate ? ' say how dates are spelled, as in { dateFormat: "DD/MM/YYYY" },' : "";
  const remedy = `Give the column another type in { schema },${spelling} or list the value in { nullValues }.`;
  return fields.errorAt(index, row, `${describe(fields, index, row, column)}. ${remedy}`);
}

/** The first row whose value changes the column's reading, given that one does. */
export function firstContradiction(
  fields: Fields,
  index: number,
  known: Evidence,
  conventions: Conventions,
): number {
  let [row, last] = [0, fields.rows - 1];
  while (row < last) {
    const middle = (row + last) >> 1;
    if (readsAlike(known, fields.observe(index, known, conventions.dateStyle, middle + 1), conventions))
      row = middle + 1;
    else last = middle;
  }
  return row;
}

/** Names the first value that changes the column's reading, and the type that suits all those seen. */
export function contradiction(
  fields: Fields,
  index: number,
  column: Member,
  known: Evidence,
  conventions: Conventions,
): SpillwayError {
  const row = firstContradiction(fields, index, known, conventions);
  const { type, style } = inferReading(fields.observe(index, known, conventions.dateStyle), conventions);
  const wider = exactTypeName(type);
  // A type that is given is still spelled as the first rows have it.
  const isNumber = ["int", "float", "decimal"].includes(type.kind);
  const isRespelled = isNumber
    ? (style & ~givenReading(type, known, conventions).style) !== 0
    : wider === exactTypeName(column.type);
  const entry = `${JSON.stringify(column.name)}: "${isRespelled ? "string" : wider}"`;
  return fields.errorAt(
    index,
    row,
    `${describe(fields, index, row, column)} as its first rows have it, and a stream cannot be read again. ` +
      `Pass { schema: { ${entry} } }.`,
  );
}
