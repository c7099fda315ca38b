import { nodesOf, storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import { rootOf, type Schema } from "../../columns/types.ts";
import {
  ESCAPE_FORMULAS,
  ESCAPE_LOOKALIKES,
  ESCAPE_NOTHING,
  NO_COLUMN,
  NO_DELIMITER,
} from "../../kernels/layout/text-write.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Dialect } from "./dialect.ts";
import type { TextPlan } from "./format-text.ts";
import { POWERS_BYTES, storePowersOfTen } from "./powers-of-ten.ts";

function powersBytes(schema: Schema): number {
  return nodesOf(rootOf(schema)).some(({ type }) => type.kind === "float") ? POWERS_BYTES : 0;
}

function escapesOf(dialect: Dialect): number {
  if (dialect === "ndjson" || dialect.escapeFormulas === false) return ESCAPE_NOTHING;
  return dialect.escapeFormulas ? ESCAPE_LOOKALIKES : ESCAPE_FORMULAS;
}

/** The kinds that a reader tells from text without a schema, and so takes `""` for null in. */
const INFERRED_KINDS = ["bool", "int", "float", "decimal", "date", "timestamp"];
const TEXT_KINDS = ["string", "binary"];

/** Where a row of nulls gets its `""`. In a file of one column a blank line is a null, so text need not change there. */
function markedColumnOf(schema: Schema): number {
  const inferred = schema.findIndex(({ type }) => INFERRED_KINDS.includes(type.kind));
  if (inferred >= 0) return inferred;
  if (schema.length === 1) return NO_COLUMN;
  return Math.max(
    schema.findIndex(({ type }) => !TEXT_KINDS.includes(type.kind)),
    0,
  );
}

export function textPlanBytes(schema: Schema): number {
  return powersBytes(schema) + typeTreeBytes(rootOf(schema));
}

export function storeTextPlan(machine: Machine, schema: Schema, dialect: Dialect, address: number): TextPlan {
  const tree = address + powersBytes(schema);
  if (tree > address) storePowersOfTen(machine, address);
  storeTypeTree(machine, rootOf(schema), tree);
  return {
    tree,
    powers: address,
    delimiter: dialect === "ndjson" ? NO_DELIMITER : dialect.delimiter.charCodeAt(0),
    escapes: escapesOf(dialect),
    markedColumn: markedColumnOf(schema),
    hasOneColumn: schema.length === 1,
  };
}
