// Expressions and values as text, for plans and errors.

import { typeName } from "../columns/type-names.ts";
import { type DataType, fractionDigitsOf, isNested } from "../columns/types.ts";
import { dateText, decimalText, timestampFormatter } from "../columns/value-text.ts";
import type { Expression, Value } from "./expression.ts";
import { scaleOf } from "./types/exact-types.ts";
import { intervalFromBytes, intervalText } from "./types/interval-text.ts";

const LONGEST_VALUE = 60;
/** Deeper and further parts are left out, so a description takes bounded time whatever the expression. */
const DEEPEST = 8;
const MOST_PARTS = 64;

export function describeValue(value: Value, type: DataType): string {
  if (value instanceof Uint8Array) {
    // Its bytes would say nothing to the reader.
    if (isNested(type)) return `a ${type.kind}`;
    if (type.kind === "interval") return intervalText(intervalFromBytes(value));
    const shown = Buffer.from(value.subarray(0, LONGEST_VALUE));
    const more = value.length > LONGEST_VALUE ? "…" : "";
    return type.kind === "string" ? JSON.stringify(`${shown}${more}`) : `0x${shown.toString("hex")}${more}`;
  }
  if (typeof value !== "bigint") return String(value);
  if (type.kind === "date") return dateText(Number(value));
  if (type.kind === "timestamp") return timestampFormatter(fractionDigitsOf(type.unit))(value);
  return "unit" in type ? `${value} ${type.unit}` : decimalText(value, scaleOf(type));
}

/** Text that is to stand for itself in a call's template. */
export function inTemplate(text: string): string {
  return text.replaceAll("$", () => "$$");
}

function describeAt(expression: Expression, depth: number, budget = { parts: MOST_PARTS }): string {
  if (expression.kind === "column") return expression.name;
  if (expression.kind === "constant") return describeValue(expression.value, expression.type);
  if (depth === DEEPEST || budget.parts-- <= 0) return "…";
  const inputs = expression.inputs.map((input) => describeAt(input, depth + 1, budget));
  if (expression.kind === "map") return `${expression.name}(${inputs.join(", ")})`;
  const { template, operation } = expression;
  if (template === undefined) return `${operation}(${inputs.join(", ")})`;
  return template.replaceAll(/\$(\d+|\$)/g, (_, index) => inputs[index] ?? index);
}

/** For plans and errors. A template in brackets loses them at the top. */
export function describe(expression: Expression): string {
  const text = describeAt(expression, 0);
  let top = expression;
  while (top.kind === "call" && top.template === "$0") top = top.inputs[0];
  return top.kind === "call" && top.template?.startsWith("(") ? text.slice(1, -1) : text;
}

/** As in `"price" (decimal(12,2))`, for an error about types. */
export function describeTyped(expression: Expression): string {
  const text = expression.kind === "column" ? `"${expression.name}"` : describe(expression);
  return `${text} (${typeName(expression.type)})`;
}
