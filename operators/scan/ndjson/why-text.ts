import type { DataType } from "../../../columns/types.ts";
import { typeOfJsonNumbers } from "../../../formats/json/numbers.ts";
import {
  type Cell,
  LIST,
  LONG_NUMBER,
  NUMBER,
  type Shape,
  STRING,
  STRUCT,
  typeOfShape,
} from "../../../formats/json/shape.ts";
import { schemaEntry } from "../inferred-columns.ts";

const FLOAT: DataType = { kind: "float", bits: 64 };
/** What a string of JSON may spell, and `schema` converts it to. */
const SPELLINGS: readonly (readonly [RegExp, DataType])[] = [
  [/^"-?\d+"$/, { kind: "int", bits: 64, signed: true }],
  [/^"-?\d*\.?\d+(?:e[-+]?\d+)?"$/i, FLOAT],
  [/^"\d{4}-\d\d-\d\d"$/, { kind: "date" }],
  [/^"\d{4}-\d\d-\d\d[T ]\d\d:/, { kind: "timestamp", unit: "us" }],
  [/^"(?:true|false)"$/, { kind: "bool" }],
];

function placeOf({ label, line }: Cell): string {
  return `line ${line} of ${label}`;
}

/** @param path the column, and then the fields on the way to the shape */
function whyLeafIsText({ kinds, firsts = new Map() }: Shape, path: readonly string[]): string {
  const convert = (type: DataType): string =>
    path.length === 1 ? `pass ${schemaEntry(path[0], type)}` : "give the column its type in schema";
  const others = [...firsts].flatMap(([kind, cell]) => (kind === STRING || kind === LONG_NUMBER ? [] : cell));
  // A string among other values is the odd one out even where it comes first.
  const odd = firsts.get(STRING) ?? others[1] ?? firsts.get(LONG_NUMBER) ?? others[0];
  const cause = `Column "${path.join(".")}" is text because of ${odd.text} on ${placeOf(odd)}`;
  if (kinds === NUMBER) return `${cause}, which no type holds exactly. To round it, ${convert(FLOAT)}.`;
  const beside = kinds === STRING ? "" : `, beside ${others[0].text} on ${placeOf(others[0])}`;
  const spelt = SPELLINGS.find(([pattern]) => pattern.test(odd.text))?.[1];
  const nested = kinds & (LIST | STRUCT);
  if (spelt && !nested) {
    const type = spelt.kind === "int" && kinds & NUMBER ? FLOAT : spelt;
    return `${cause}${beside}. To convert such strings, ${convert(type)}.`;
  }
  const skip = nested ? "" : ", or take such values as null with SQL's TRY_CAST";
  return `${cause}${beside}. Mend that line${skip}.`;
}

/** For a column, or else for the first of its fields that is text and has one of the names. */
export function whyText(
  shape: Shape,
  path: readonly string[],
  fields: readonly string[],
): string | undefined {
  if (shape.kinds === LIST || (shape.kinds === STRUCT && shape.isMap))
    return shape.item && whyText(shape.item, [...path, "item"], fields);
  if (shape.kinds !== STRUCT)
    return typeOfShape(shape, typeOfJsonNumbers).kind === "string" ? whyLeafIsText(shape, path) : undefined;
  return [...(shape.members ?? [])]
    .filter(([name]) => fields.includes(name))
    .map(([name, member]) => whyText(member, [...path, name], fields))
    .find(Boolean);
}
