import { nodesOf, storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import { rootOf, type Schema } from "../../columns/types.ts";
import { NO_DELIMITER } from "../../kernels/layout/text-write.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Dialect } from "./dialect.ts";
import type { TextPlan } from "./format-text.ts";
import { POWERS_BYTES, storePowersOfTen } from "./powers-of-ten.ts";

function powersBytes(schema: Schema): number {
  return nodesOf(rootOf(schema)).some(({ type }) => type.kind === "float") ? POWERS_BYTES : 0;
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
    escapesFormulas: dialect !== "ndjson" && dialect.escapeFormulas,
    hasOneColumn: schema.length === 1,
  };
}
