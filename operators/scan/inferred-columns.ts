// What the sources share whose rows name their own columns: JSON, and JavaScript's objects.

import { exactTypeName } from "../../columns/type-names.ts";
import { type DataType, isNested, MAX_COLUMNS } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { isSparse, type RowShape, type TypeOfNumbers, typeOfShape } from "../../formats/json/shape.ts";
import type { GivenTypes, SourceColumn } from "./source.ts";

export const TOO_MANY_KEYS = `more than ${MAX_COLUMNS} different keys`;

/** Each row has a cell in every column, so more than these are refused where rows have under this part of them. */
const SPARSE_COLUMNS = { keys: 2000, part: 1 / 100 };

/** For a query of all the columns. */
export function refuseDataAsColumns(label: string, shape: RowShape, types: GivenTypes): void {
  const width = [...shape.columns.keys()].filter((name) => !types.has(name)).length;
  if (!shape.hasTooManyColumns && !isSparse(width, shape, SPARSE_COLUMNS)) return;
  const keys = shape.hasTooManyColumns
    ? TOO_MANY_KEYS
    : `more than ${SPARSE_COLUMNS.keys} different keys, and each has very few of them`;
  const remedy =
    "Name those that you need with select(), or put keys that are data under one key, where they become a map";
  throw new SpillwayError("INVALID_INPUT", `Cannot read ${label}: its rows have ${keys}. ${remedy}.`);
}

export function schemaEntry(name: string, type: DataType): string {
  return `{ schema: { ${JSON.stringify(name)}: ${JSON.stringify(exactTypeName(type))} } }`;
}

function tooManyFields(name: string): SourceColumn {
  const asMap = schemaEntry(name, { kind: "map", key: { kind: "string" }, value: { kind: "string" } });
  return {
    name,
    unsupported: `its objects have ${TOO_MANY_KEYS}. Give it a map in schema, such as ${asMap}`,
  };
}

/** The columns that were seen, in that order, and then those that only `schema` names. */
export function columnsOfShape(
  shape: RowShape,
  typeOfNumbers: TypeOfNumbers,
  types: GivenTypes,
): SourceColumn[] {
  const columns = new Map<string, SourceColumn>();
  shape.findMaps();
  for (const [name, column] of shape.columns) {
    const type = typeOfShape(column, typeOfNumbers);
    columns.set(name, column.fields === Infinity && isNested(type) ? tooManyFields(name) : { name, type });
  }
  for (const [name, type] of types) columns.set(name, { name, type });
  return [...columns.values()];
}
