// Converts a column of split fields to its type.

import type { BatchBuilder } from "../../columns/batch.ts";
import { bitmapBytes, OFFSET_BYTES, offsetAt } from "../../columns/batch.ts";
import { type DataType, fractionDigitsOf, storageOf, widthOf } from "../../columns/types.ts";
import {
  TO_BOOL,
  TO_DATE,
  TO_DECIMAL,
  TO_FLOAT,
  TO_NULL,
  TO_SIGNED,
  TO_TIME,
  TO_TIMESTAMP,
  TO_UNSIGNED,
  TO_ZONED_TIMESTAMP,
  WORK_NULLS,
} from "../../kernels/layout/text.ts";
import { readGivenFloat } from "../text/floats.ts";
import type { CellFormat } from "./evidence.ts";
import type { Fields } from "./fields.ts";

interface Target {
  readonly kind: number;
  readonly precision?: number;
  readonly scale?: number;
}

/** For types of a fixed width. */
function targetOf(type: DataType): Target | undefined {
  switch (type.kind) {
    case "null":
      return { kind: TO_NULL };
    case "bool":
      return { kind: TO_BOOL };
    case "int":
      return { kind: type.signed ? TO_SIGNED : TO_UNSIGNED };
    case "float":
      return { kind: TO_FLOAT };
    case "decimal":
      return { ...type, kind: TO_DECIMAL };
    case "date":
      return { kind: TO_DATE };
    case "time":
      return { kind: TO_TIME, scale: 10 ** fractionDigitsOf(type.unit) };
    case "timestamp":
      return {
        kind: type.timezone ? TO_ZONED_TIMESTAMP : TO_TIMESTAMP,
        scale: 10 ** fractionDigitsOf(type.unit),
      };
    default:
      return undefined;
  }
}

export function canConvertTo(type: DataType): boolean {
  return targetOf(type) !== undefined || ["string", "binary", "uuid"].includes(type.kind);
}

/** Gives the first row that fails. */
function decideFloats(
  fields: Fields,
  column: number,
  notation: number,
  width: number,
  values: number,
): number | undefined {
  const { view } = fields.machine;
  for (const row of fields.undecidedRows()) {
    const value = readGivenFloat(fields.numberAt(column, row, notation), width);
    if (value === undefined) return row;
    if (width === 4) view.setFloat32(values + row * width, value, true);
    else view.setFloat64(values + row * width, value, true);
  }
  return undefined;
}

/** Adds a column to the batch. Gives the first row that does not fit its type, or else the number of rows. */
export function convertColumn(
  fields: Fields,
  column: number,
  { type, style }: CellFormat,
  batch: Pick<BatchBuilder, "take" | "next" | "setColumn">,
): number {
  const { machine, work, rows } = fields;
  const { kernels } = machine;
  const table = fields.tableOf(column);
  const target = targetOf(type);
  const validity = batch.take(bitmapBytes(rows));
  const offsets = target ? 0 : batch.take((rows + 1) * OFFSET_BYTES);
  const values = batch.next;
  let fitting = rows;
  if (target) {
    const { kind, precision = 0, scale = 0 } = target;
    const width = widthOf(storageOf({ type }));
    batch.take(rows * width);
    fitting = kernels.convertCsvValues(
      work,
      table,
      rows,
      kind,
      width,
      style,
      precision,
      scale,
      validity,
      values,
    );
    fitting = decideFloats(fields, column, style, width, values) ?? fitting;
  } else {
    if (type.kind === "uuid") fitting = kernels.convertCsvUuids(work, table, rows, validity, offsets, values);
    else {
      const [, quote, escapeMark] = fields.marks;
      const unescapes = fields.dialect.escapeFormulas && type.kind === "string";
      kernels.convertCsvStrings(work, table, rows, quote, escapeMark, unescapes, validity, offsets, values);
    }
    if (type.kind === "binary") kernels.unescapeCsvBytes(rows, offsets, values);
    batch.take(offsetAt(machine, offsets, fitting));
  }
  batch.setColumn(column, { validity: machine.getU32(work + WORK_NULLS) ? validity : 0, offsets, values });
  return fitting;
}
