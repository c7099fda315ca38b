// Formats batches as CSV or NDJSON, by a kernel that can stop in the middle of a row.

import { nodesOf, storeTypeTree, typeTreeBytes } from "../../../columns/type-tree.ts";
import { rootOf, type Schema } from "../../../columns/types.ts";
import * as layout from "../../../kernels/layout/text.ts";
import { GREATEST_POWER, LEAST_POWER, POWER_SIZE } from "../../../kernels/layout/text.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";

export interface CsvOutputDialect {
  /** One ASCII character. */
  readonly delimiter: string;
  readonly header: boolean;
  /** Undefined escapes just what a spreadsheet would run. */
  readonly escapeFormulas: boolean | undefined;
  readonly bom: boolean;
}

export type OutputDialect = CsvOutputDialect | "ndjson";

const POWERS_BYTES = (GREATEST_POWER - LEAST_POWER + 1) * POWER_SIZE;

let table: Uint8Array | undefined;

function leadingBits(exponent: number): bigint {
  const shift = 8 * POWER_SIZE - 1 - Math.floor(exponent * Math.log2(10));
  const scaled = (tens: number, twos: number): bigint =>
    (10n ** BigInt(Math.max(tens, 0))) << BigInt(Math.max(twos, 0));
  const denominator = scaled(-exponent, -shift);
  return (scaled(exponent, shift) + denominator - 1n) / denominator;
}

function computeTable(): Uint8Array {
  const words = new BigUint64Array(POWERS_BYTES / 8);
  for (let exponent = LEAST_POWER; exponent <= GREATEST_POWER; exponent++) {
    const bits = leadingBits(exponent);
    words.set([bits, bits >> 64n], 2 * (exponent - LEAST_POWER));
  }
  return new Uint8Array(words.buffer);
}

/** Formatting floats needs them. They are computed, so that no other query has to load them. */
export function powersOfTen(): Uint8Array {
  table ??= computeTable();
  return table;
}

function storePowersOfTen(machine: Machine, address: number): void {
  machine.bytes(address, POWERS_BYTES).set(powersOfTen());
}

/** What all the tasks of one file share. */
export interface TextPlan {
  /** The type tree of a struct of the columns. */
  readonly tree: number;
  readonly powers: number;
  readonly delimiter: number;
  readonly escapes: number;
  readonly markedColumn: number;
  readonly hasOneColumn: boolean;
}

/** Rows that are still to be formatted. */
export interface RowsLeft {
  readonly batch: number;
  readonly row: number;
  readonly endRow: number;
  /** How much of the first row's text has been given already. */
  readonly skip: number;
}

function powersBytes(schema: Schema): number {
  return nodesOf(rootOf(schema)).some(({ type }) => type.kind === "float") ? POWERS_BYTES : 0;
}

function escapesOf(dialect: OutputDialect): number {
  if (dialect === "ndjson" || dialect.escapeFormulas === false) return layout.ESCAPE_NOTHING;
  return dialect.escapeFormulas ? layout.ESCAPE_LOOKALIKES : layout.ESCAPE_FORMULAS;
}

/** The kinds that a reader tells from text without a schema, and so takes `""` for null in. */
const INFERRED_KINDS = ["bool", "int", "float", "decimal", "date", "timestamp"];
const TEXT_KINDS = ["string", "binary"];

/** Where a row of nulls gets its `""`. In a file of one column a blank line is a null, so text need not change there. */
export function markedColumnOf(schema: Schema): number {
  const inferred = schema.findIndex(({ type }) => INFERRED_KINDS.includes(type.kind));
  if (inferred >= 0) return inferred;
  if (schema.length === 1) return layout.NO_COLUMN;
  return Math.max(
    schema.findIndex(({ type }) => !TEXT_KINDS.includes(type.kind)),
    0,
  );
}

export function textPlanBytes(schema: Schema): number {
  return powersBytes(schema) + typeTreeBytes(rootOf(schema));
}

export function storeTextPlan(
  machine: Machine,
  schema: Schema,
  dialect: OutputDialect,
  address: number,
): TextPlan {
  const tree = address + powersBytes(schema);
  if (tree > address) storePowersOfTen(machine, address);
  storeTypeTree(machine, rootOf(schema), tree);
  return {
    tree,
    powers: address,
    delimiter: dialect === "ndjson" ? layout.NO_DELIMITER : dialect.delimiter.charCodeAt(0),
    escapes: escapesOf(dialect),
    markedColumn: markedColumnOf(schema),
    hasOneColumn: schema.length === 1,
  };
}

/**
 * Formats rows until the block is full, which may be in the middle of one.
 *
 * Other readers lose some of this. To DuckDB and pyarrow, binary, durations and in CSV nested values are text, and
 * NDJSON's decimals go through a double. A float column of NDJSON that holds NaN is JSON to DuckDB, and pyarrow
 * refuses it.
 */
export function formatText(
  machine: Machine,
  plan: TextPlan,
  rows: RowsLeft,
  block: Extent,
): { text: Extent; left: RowsLeft } {
  const printer = block.address;
  machine.setU32(printer + layout.PRINTER_END, printer + block.size);
  machine.setU32(printer + layout.PRINTER_POWERS, plan.powers);
  machine.setU32(printer + layout.PRINTER_DELIMITER, plan.delimiter);
  machine.setU32(printer + layout.PRINTER_ESCAPES, plan.escapes);
  machine.setU32(printer + layout.PRINTER_MARKED_COLUMN, plan.markedColumn);
  machine.setU32(printer + layout.PRINTER_DROPS_POINT, 1);
  machine.setU32(printer + layout.PRINTER_HAS_ONE_COLUMN, Number(plan.hasOneColumn));
  machine.view.setFloat64(printer + layout.PRINTER_SKIP, rows.skip, true);
  const row = machine.kernels.printRows(printer, plan.tree, rows.batch, rows.row, rows.endRow);
  const address = printer + layout.PRINTER_TEXT;
  return {
    text: { address, size: machine.getU32(printer + layout.PRINTER_END) - address },
    left: { ...rows, row, skip: machine.view.getFloat64(printer + layout.PRINTER_SKIP, true) },
  };
}
